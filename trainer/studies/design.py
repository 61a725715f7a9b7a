"""What the studies of sentences and of parts make of a user's conditions, factors and ratings."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from trainer.corpora.items import BAD, GOOD
from trainer.runs.job import Results
from trainer.score_names import widest_difference
from trainer.stats.correlation import correlate
from trainer.stats.factorial import cell_means, complete_items, factorial_tests
from trainer.stats.inference import MOST_CROSSED
from trainer.stats.units import content_of, distinct
from trainer.studies.statistics import by_model


def steps_between(items: pd.DataFrame, notice: Callable[[str], None]) -> list[tuple[str, str]]:
    """Returns the conditions to compare: each two that share items or, where many do, each with the first of them."""
    order = list(items["condition"].unique())
    conditions_of = defaultdict(set)
    for item_id, condition in zip(items["item_id"].tolist(), items["condition"].tolist(), strict=True):
        conditions_of[item_id].add(condition)
    partners: dict[str, set[str]] = defaultdict(set)
    for conditions in set(map(frozenset, conditions_of.values())):
        for condition in conditions:
            partners[condition] |= conditions

    place = {condition: number for number, condition in enumerate(order)}
    steps = []
    for second, shared in partners.items():
        earlier = sorted(place[condition] for condition in shared if place[condition] < place[second])
        compared = earlier if len(shared) <= MOST_CROSSED else earlier[:1]
        steps += [(first, place[second]) for first in compared]
    if any(len(shared) > MOST_CROSSED for shared in partners.values()):
        notice(
            f"More than {MOST_CROSSED} conditions share items, so each is tested only against the first of them. "
            "If they are several experiments, give each its own item ids; or test factors, with --columns.factors."
        )
    named = [(order[first], order[second]) for first, second in sorted(steps)]
    return [(BAD, GOOD) if step == (GOOD, BAD) else step for step in named]


class Factors:
    """Gathers the tests and the cell means of a factorial design, for one score or region after another."""

    def __init__(self, items: pd.DataFrame) -> None:
        """An item's `levels` say which cell it is in. Texts that are versions of one item are averaged."""
        cells = items.drop_duplicates(["item_id", "condition"]).set_index(["item_id", "condition"], drop=False)
        levels = pd.DataFrame(cells["levels"].tolist(), cells.index)
        versions = cells.get("version_of", cells["item_id"])
        self._levels = {str(factor): list(levels[factor].unique()) for factor in levels}
        self._cell_of = pd.concat([versions.where(versions != "", cells["item_id"]), levels], axis=1)
        self._n_items = self._cell_of.iloc[:, 0].nunique()
        self._means: list[dict[str, Any]] = []
        self.tests: list[dict[str, Any]] = []

    def add(self, rows: pd.DataFrame, method: str, **key: str) -> None:
        """Adds the tests of one score, from its rows under every model."""
        if not self._levels:
            return
        for model, model_rows in by_model(rows).items():
            values = self._by_cell(model_rows, method)
            complete = complete_items(values, self._levels)
            units = self._by_source(complete, model_rows)
            described = {"model": model, "method": method, **key}
            n_left_out = self._n_items - len(complete)
            widest = widest_difference(method)
            self.tests += factorial_tests(units, self._levels, widest, **described, n_left_out=n_left_out)
            for (level, *others), mean in zip(complete.columns, cell_means(units), strict=True):
                self._means.append(described | {"level": level, "other_levels": "/".join(others)} | mean)

    def write_to(self, results: Results) -> None:
        if not self.tests:
            return
        results.tables["cells"] = pd.DataFrame(self._means)
        results.facts["factors"] = list(self._levels)
        left_out = [test["n_left_out"] for test in self.tests]
        results.counts["factors"] = {"items": self._n_items, "with_a_missing_cell": max(left_out)}
        if min(left_out) == self._n_items:
            listed = "; ".join(f"{factor}: {', '.join(levels[:8])}" for factor, levels in self._levels.items())
            results.notices.append(f"No item stands in every cell, so no factor is tested. The levels are {listed}.")
        elif max(left_out):
            results.notices.append(
                f"Up to {max(left_out):,} of {self._n_items:,} item(s) lack a cell, and are left out of a test."
            )

    def _by_cell(self, rows: pd.DataFrame, column: str) -> pd.Series:
        """Returns a column's mean by item and by each factor's level."""
        cells = self._cell_of.loc[pd.MultiIndex.from_frame(rows[["item_id", "condition"]])]
        values = pd.Series(rows[column].to_numpy(), pd.MultiIndex.from_arrays(list(cells.to_numpy().T)))
        return values.groupby(level=list(range(cells.shape[1])), sort=False).mean()

    def _by_source(self, complete: pd.DataFrame, rows: pd.DataFrame) -> Any:
        """Returns an array of each independent source's mean in each cell, since an F test takes no clusters."""
        contents = rows.pivot(index="item_id", columns="condition", values="content").reindex(complete.index)
        items = complete.set_axis(range(complete.shape[1]), axis=1)
        items["content"] = content_of(pd.concat([items, contents], axis=1, ignore_index=True))
        items["source_id"] = rows.groupby("item_id")["source_id"].first()
        return distinct(items).groupby("source_id", sort=False).mean().to_numpy()


def add_correlations(results: Results, scored: Mapping[str, pd.DataFrame], items: pd.DataFrame, seed: int) -> None:
    """Adds the correlation of each score with each of the user's columns of ratings or times.

    `scored` has each method's rows, with their `score` and their `measures`. Rows that repeat each other, as those of
    several participants do, are one point at the mean of their values. `items` are those that were rated.
    """
    points = []
    for method, rows in scored.items():
        for model, model_rows in by_model(rows).items():
            measures = pd.DataFrame(model_rows["measures"].tolist(), model_rows.index)
            means = measures.groupby(model_rows["content"]).transform("mean")
            counted = distinct(model_rows)
            for column in means:
                key = {"model": model, "method": method, "column": column, "unit": counted["source_id"]}
                points.append(
                    pd.DataFrame(key | {"score": counted["score"], "value": means.loc[counted.index, column]})
                )
    if not points:
        return

    table = pd.concat(points, ignore_index=True)
    correlations = []
    for (model_name, method_name, column), rows in table.groupby(["model", "method", "column"], sort=False):
        cells = correlate(rows["score"].to_numpy(float), rows["value"].to_numpy(float), rows["unit"].to_numpy(), seed)
        correlations.append({"model": model_name, "method": method_name, "column": column} | cells)
        results.log(str(model_name), f"{method_name}/{column}/pearson", cells["pearson"])
    results.tables["correlations"] = pd.DataFrame(correlations)
    results.tables["points.parquet"] = table.dropna()

    for name, n_empty in pd.DataFrame(items["measures"].tolist()).isna().sum().items():
        results.counts.setdefault("correlate", {})[f"empty: {name}"] = int(n_empty)
        if n_empty:
            results.notices.append(f"'{name}' is empty in {n_empty:,} row(s), which are left out of its correlation.")

"""What the studies of sentences and of parts make of a user's conditions, factors and ratings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from trainer.corpora.items import BAD, GOOD
from trainer.runs.job import Results
from trainer.score_names import widest_difference
from trainer.stats.correlation import correlate
from trainer.stats.factorial import cell_means, complete_items, factorial_tests
from trainer.stats.inference import MOST_CROSSED
from trainer.studies.units import ItemUnits


def steps_between(scores: pd.DataFrame, notice: Callable[[str], None]) -> list[tuple[str, str]]:
    """Returns the conditions to compare: each two that share items or, where many do, each with the first of them."""
    place = {name: number for number, name in enumerate(scores["condition"].unique())}
    by_item = defaultdict(set)
    for item_id, condition in zip(scores["item_id"].tolist(), scores["condition"].tolist(), strict=True):
        by_item[item_id].add(condition)
    partners: dict[str, set[str]] = defaultdict(set)
    for conditions in set(map(frozenset, by_item.values())):
        for name in conditions:
            partners[name] |= conditions
    steps = []
    for second, shared in partners.items():
        earlier = sorted((name for name in shared if place[name] < place[second]), key=place.__getitem__)
        steps += [(first, second) for first in (earlier if len(shared) <= MOST_CROSSED else earlier[:1])]
    if any(len(shared) > MOST_CROSSED for shared in partners.values()):
        notice(
            f"More than {MOST_CROSSED} conditions share items, so each is tested only against the first of them. "
            "If they are several experiments, give each its own item ids; or test factors, with --columns.factors."
        )
    steps.sort(key=lambda step: (place[step[0]], place[step[1]]))
    return [(BAD, GOOD) if set(step) == {BAD, GOOD} else step for step in steps]


@dataclass
class Factors:
    """Gathers the tests and the cell means of one score or region after another."""

    cells: Mapping[tuple[str, str], Mapping[str, str]]  # the levels of each (item, condition)
    units: ItemUnits
    version_of: Mapping[str, str] = field(default_factory=dict)  # the item whose cells another's texts are in
    tests: list[dict[str, Any]] = field(default_factory=list)
    _means: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        found = pd.DataFrame(list(self.cells.values()))
        self._levels = {str(name): list(found[name].unique()) for name in found}
        self._items = len({self.version_of.get(item_id, item_id) for item_id, _ in self.cells})

    def add(self, by_model: pd.DataFrame, **key: str) -> None:
        """Adds one score's tests. `by_model` has a column for each model, and a row for each (item, condition)."""
        if not self._levels or by_model.empty:
            return
        conditions = list(by_model.index.unique(1))
        cells = [(self.version_of.get(row[0], row[0]), *self.cells[row].values()) for row in by_model.index]
        index = pd.MultiIndex.from_tuples(cells)
        by_model = by_model.set_axis(index).groupby(level=list(range(index.nlevels)), sort=False).mean()
        for model in by_model:
            complete = complete_items(by_model[model], self._levels)
            left_out = {"n_left_out": self._items - len(complete)}
            own = self.units.of_items(complete.set_axis(range(complete.shape[1]), axis=1), conditions)
            whole = complete.iloc[own.rows].groupby(own.sources, sort=False).mean()  # an F test takes no clusters
            widest = widest_difference(key["method"])
            self.tests += factorial_tests(whole.to_numpy(), self._levels, widest, model=model, **key, **left_out)
            for (level, *others), mean in zip(whole.columns, cell_means(whole.to_numpy()), strict=True):
                self._means.append({"model": model, **key, "level": level, "other_levels": "/".join(others)} | mean)

    def write_to(self, results: Results) -> None:
        if not self.tests:
            return
        results.tables["cells"] = pd.DataFrame(self._means)
        results.facts["factors"] = list(self._levels)
        fewest = min(row["n_left_out"] for row in self.tests)
        most = max(row["n_left_out"] for row in self.tests)
        results.counts["factors"] = {"items": self._items, "with_a_missing_cell": most}
        if fewest == self._items:
            levels = "; ".join(f"{name}: {', '.join(each[:8])}" for name, each in self._levels.items())
            results.notices.append(f"No item stands in every cell, so no factor is tested. The levels are {levels}.")
        elif most:
            results.notices.append(
                f"Up to {most:,} of {self._items:,} item(s) lack a cell, and are left out of a test."
            )


def add_correlations(
    results: Results, points: pd.DataFrame, measures: Iterable[Mapping[str, float]], seed: int
) -> None:
    """Adds the correlations of `points`, which has model, method, column, unit, score and value."""
    rows = [
        dict(zip(("model", "method", "column"), key, strict=True))
        | correlate(part["score"].to_numpy(float), part["value"].to_numpy(float), part["unit"].to_numpy(), seed)
        for key, part in points.groupby(["model", "method", "column"], sort=False)
    ]
    results.tables |= {"correlations": pd.DataFrame(rows), "points.parquet": points.dropna()}
    for row in rows:
        results.log(row["model"], f"{row['method']}/{row['column']}/pearson", row["pearson"])
    for name, empty in pd.DataFrame(list(measures)).isna().sum().items():
        results.counts.setdefault("correlate", {})[f"empty: {name}"] = int(empty)
        if empty:
            results.notices.append(f"'{name}' is empty in {empty:,} row(s), which are left out of its correlation.")

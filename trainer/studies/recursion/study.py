"""The recursion study: four artificial languages, from random tokens to nested brackets.

It has the paper's analyses, and harder tests of its claim that nested brackets are preferred to flat ones.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from trainer.config.evaluate import RecursionSettings
from trainer.corpora.items import item_rows
from trainer.errors import ClozeprobeError
from trainer.grammar.artificial import CORPORA, has_crossing_arcs, repeat_share, shape
from trainer.inputs.items import artificial_items, whole_item_contents
from trainer.models.encoding import TOO_LONG, encode
from trainer.models.model import LoadedModel
from trainer.pairs.margins import margins
from trainer.reporting.specs import select
from trainer.runs.job import Results
from trainer.runs.series import measures
from trainer.score_names import widest_difference
from trainer.stats.estimates import Estimate, count_estimated, differences, paired_test
from trainer.stats.inference import adjust, contrast_table, controlled_test, model_pairs, regression
from trainer.stats.units import distinct
from trainer.studies.base import Study, Tables
from trainer.studies.recursion.page import page
from trainer.studies.scores import Scores
from trainer.studies.statistics import Row, by_model, compare_conditions, score_columns, shared_rows

_BRACKETS = ("flat", "nested")
_EXTREMES = 10


class RecursionStudy(Study[RecursionSettings]):
    default_methods = ("itct", "causal")
    wandb_tables = (*Study.wandb_tables, "regressions", "extremes")
    page = staticmethod(page)

    def read_items(self) -> pd.DataFrame:
        return artificial_items(self.settings, self.inputs)

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        too_long: set[str] = set()
        for model in models:
            is_too_long = [text.status == TOO_LONG for text in encode(model, item_rows(self.items))]
            too_long.update(self.items.loc[is_too_long, "item_id"])
        self.items = self.items[~self.items["item_id"].isin(too_long)]
        self.inputs.counts["rows"] = {"too_long": len(too_long), "scored": len(self.items) // len(CORPORA)}
        if self.items.empty:
            raise ClozeprobeError("Every row is too long for one of the models.")
        if too_long:
            self.inputs.notice(f"{len(too_long):,} row(s) are too long for a model, and leave all four corpora.")
        return super().prepare(models)

    @staticmethod
    def with_contents(scores: pd.DataFrame) -> pd.DataFrame:
        """Short rows are often equal by chance, so two repeat each other only if they do in all four corpora."""
        return scores.assign(content=whole_item_contents(scores[["item_id", "condition", "text"]]))

    def analyse(self, items: pd.DataFrame, scores: Scores) -> Results:
        table = self.with_contents(scores.table)
        described = _describe_rows(table)
        steps = contrast_table(compare_conditions(table, list(itertools.pairwise(CORPORA))))
        # The paper's family is a model's three steps, whether or not each can be tested.
        steps["p_adjusted"] = (steps["p"] * (len(CORPORA) - 1)).clip(upper=1)

        harder_tests: list[Row] = []
        regressions: list[Row] = []
        extremes: list[Row] = []
        for method in score_columns(table):
            rows = shared_rows(table, method).merge(described, on="item_id")
            gains = margins(rows, method, *_BRACKETS)
            harder_tests += _harder_tests(gains, method, self.settings.reference)
            regressions += _regressions(rows, method)
            extremes += _extremes(gains, method)
        harder = adjust(contrast_table(harder_tests), ["analysis", "method"], "bonferroni")

        tables = {
            "contrasts": pd.concat([steps, harder], ignore_index=True),
            "regressions": pd.DataFrame(regressions),
            "extremes": pd.DataFrame(extremes),
        }
        counts = {"unchanged": int((~described["changed"]).sum()), "crossing": int(described["crossing"].sum())}
        return Results(tables, {"rows": counts})

    def headlines(self, tables: Tables) -> list[pd.DataFrame]:
        gains = select(tables["contrasts"], first="flat", second="nested")
        controlled = select(gains, analysis="repeats_controlled")
        return [
            measures(select(gains, analysis="conditions"), "nested − flat in {method}", "difference", null=0),
            measures(controlled, "nested − flat in {method} with repeats controlled", "difference", null=0),
        ]


def _describe_rows(scores: pd.DataFrame) -> pd.DataFrame:
    """Returns, for each distinct row, its flat and nested text, their repeats, and what the shuffle did."""
    texts = scores.drop_duplicates(["content", "condition"])
    rows = texts.pivot(index="item_id", columns="condition", values="text")[list(_BRACKETS)].reset_index()
    flat = rows["flat"].map(str.split)
    nested = rows["nested"].map(str.split)
    rows["flat_repeats"] = flat.map(repeat_share)
    rows["nested_repeats"] = nested.map(repeat_share)
    rows["more_repeats"] = rows["nested_repeats"] - rows["flat_repeats"]
    rows["changed"] = flat != nested
    rows["crossing"] = flat.map(has_crossing_arcs)
    return rows


def _harder_tests(gains: pd.DataFrame, method: str, reference: str | None) -> Iterator[Row]:
    """Yields the tests of nested less flat under each control: for each model, and between models."""

    def under_control(paired: pd.DataFrame) -> dict[str, Estimate]:
        return {
            "repeats_controlled": controlled_test(paired[paired["changed"]], "difference", "more_repeats"),
            "crossing_only": paired_test(paired[paired["crossing"]]),
        }

    key = {"method": method, "first": "flat", "second": "nested"}
    widest = widest_difference(method)
    for model, paired in by_model(gains).items():
        for analysis, test in under_control(paired).items():
            yield test.within(widest).row(analysis=analysis, model=model, **key)
    for first, second in model_pairs(list(gains["model"].unique()), reference):
        paired = differences(gains, "margin", "model", first, second)
        tests = {"interaction": paired_test(paired)}
        tests |= {f"interaction_{name}": test for name, test in under_control(paired).items()}
        for analysis, test in tests.items():
            yield test.within(2 * widest).row(analysis=analysis, model=second, reference=first, **key)


def _regressions(rows: pd.DataFrame, method: str) -> Iterator[Row]:
    for (model, model_rows), corpus in itertools.product(by_model(rows).items(), _BRACKETS):
        fit = regression(model_rows[model_rows["condition"] == corpus], f"{corpus}_repeats", method)
        yield {"model": model, "condition": corpus, "method": method} | fit


def _extremes(gains: pd.DataFrame, method: str) -> Iterator[Row]:
    """Yields, for each model, the rows where flat is furthest above nested."""
    for model, rows in by_model(gains).items():
        lowest = distinct(rows).sort_values(["margin", "item_id"]).head(_EXTREMES)
        for place, row in enumerate(lowest.to_dict("records")):
            cells = {
                "model": model,
                "method": method,
                "item_id": row["item_id"],
                "flat_minus_nested": 0 - row["margin"],
            }
            cells |= {f"{corpus}_shape": shape(row[corpus].split()) for corpus in _BRACKETS}
            cells |= {corpus: row[corpus] for corpus in _BRACKETS}
            yield cells | Estimate(n_estimated=count_estimated(lowest.iloc[[place]])).estimated_cell

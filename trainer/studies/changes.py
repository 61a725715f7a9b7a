"""Paired tests between two sets of scores on the same items: of two runs, or under two prompts."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd

from trainer.corpora.items import ALL, BAD, ENGLISH, GOOD, OTHER
from trainer.pairs.margins import margins
from trainer.score_names import widest_difference
from trainer.stats.estimates import differences, estimate, paired_test
from trainer.stats.inference import matched_models
from trainer.stats.units import linked_sources
from trainer.studies.statistics import Row, score_columns, shared_rows


def score_changes(first: pd.DataFrame, second: pd.DataFrame) -> Iterator[Row]:
    """Yields the tests of the change in each score, by condition."""
    for method in _shared_methods(first, second):
        before = shared_rows(first, method)
        after = shared_rows(second, method)
        changes = list(_changes(before, after, method))
        for condition, (key, paired) in itertools.product(first["condition"].unique(), changes):
            paired = paired[paired["condition"] == condition]
            if len(paired):
                test = paired_test(_linked(paired)).within(widest_difference(method))
                yield test.row(group=condition, method=method, **key)


def margin_changes(first: pd.DataFrame, second: pd.DataFrame, pairs: pd.DataFrame | None) -> Iterator[Row]:
    """Yields the tests of the change in the margins of good and bad pairs, or of these `pairs` by construction."""
    sides = (BAD, GOOD) if pairs is None else (OTHER, ENGLISH)
    for method in _shared_methods(first, second):
        before = margins(shared_rows(first, method), method, *sides)
        after = margins(shared_rows(second, method), method, *sides)
        for key, paired in _changes(before, after, "margin"):
            if pairs is None:
                paired = paired.assign(construction=ALL, original="")
            else:
                paired = paired.merge(pairs.reindex(columns=["item_id", "construction", "original"], fill_value=""))
            for construction, rows in paired.groupby("construction", sort=False):
                test = estimate(_linked(rows), "difference", strata="original")
                yield test.row(group=construction, method=f"{method} margin", **key)


def _changes(before: pd.DataFrame, after: pd.DataFrame, value: str) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yields, for each two models to compare, their names and the differences of their rows."""
    for reference, model in matched_models(before["model"].unique(), after["model"].unique()):
        sides = [before[before["model"] == reference].assign(side=1), after[after["model"] == model].assign(side=2)]
        rows = pd.concat(sides).filter(["side", "item_id", "condition", "source_id", "content", "estimated", value])
        if "estimated" in rows:
            rows["estimated"] = rows["estimated"].eq(True)  # one side alone may have the column
        yield {"model": model, "reference": reference}, differences(rows, value, "side", 1, 2)


def _linked(paired: pd.DataFrame) -> pd.DataFrame:
    """Gives one source to the rows that repeat each other on either side.

    Forty prompts for one pair, each set against the same other prompt, are still one pair.
    """
    for side in ("first_content", "second_content"):
        paired = paired.assign(source_id=linked_sources(paired[side], paired.get("source_id", paired["item_id"])))
    return paired


def _shared_methods(first: pd.DataFrame, second: pd.DataFrame) -> Collection[str]:
    return [method for method in score_columns(first) if method in second]

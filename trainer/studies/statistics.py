"""Summaries and comparisons of a table of scores, always over the items that every model scored."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.score_names import SCORES, is_score, widest_difference
from trainer.stats.estimates import compare, estimate
from trainer.stats.inference import model_pairs
from trainer.studies.units import ItemUnits

Row = dict[str, Any]
SUMMARY = ["model", "condition", "method", "n", "mean", "sd", "ci_low", "ci_high", "n_left_out", "pieces_per_word"]


def score_columns(scores: pd.DataFrame) -> list[str]:
    return [column for column in scores if is_score(column)]


def by_model(scores: pd.DataFrame, method: str) -> pd.DataFrame:
    """Returns one score as a column for each model that has it, over the (item, condition) rows that all have."""
    models = scores.loc[scores[method].notna(), "model"].unique()
    wide = scores.pivot(index=["item_id", "condition"], columns="model", values=method)
    return wide[models].dropna() if len(models) else wide.iloc[:0, :0]


def whole_and_per_piece(scores: pd.DataFrame) -> Iterator[tuple[str, bool, pd.DataFrame]]:
    """Yields each score by model, and each sum again per piece, since a sum falls with length."""
    for method in score_columns(scores):
        if (wide := by_model(scores, method)).empty:
            continue
        yield method, False, wide
        if method in SCORES and SCORES[method].adds_up_by_word:
            yield method, True, wide / by_model(scores, "n_tokens").reindex_like(wide)


def aligned(wide: pd.DataFrame, first: str, second: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the rows of two conditions, for the items that have both."""
    one, other = (in_condition(wide, condition) for condition in (first, second))
    return one.align(other, join="inner", axis=0)


def in_condition(wide: pd.DataFrame, condition: str) -> pd.DataFrame:
    return wide[wide.index.get_level_values("condition") == condition].droplevel("condition")


def summarise(scores: pd.DataFrame, units: ItemUnits) -> pd.DataFrame:
    rows = []
    shared = {method: by_model(scores, method) for method in score_columns(scores)}
    for (model, condition), part in scores.groupby(["model", "condition"], sort=False):
        for method, wide in shared.items():
            if model not in wide and not wide.columns.empty:
                continue
            values = in_condition(wide, condition)
            kept = part[part["item_id"].isin(values.index)]
            own = units.of_items(values.reindex(kept["item_id"]), [str(condition)])
            row = {"model": model, "condition": condition, "method": method, "n_left_out": len(part) - len(kept)}
            rows.append(row | _describe(kept.iloc[own.rows], own.sources, method) | {"n_repeats": own.repeats})
    frame = pd.DataFrame(rows)
    return frame.reindex(columns=[*SUMMARY, *(column for column in frame if column not in SUMMARY)])


def _describe(rows: pd.DataFrame, sources: np.ndarray, method: str) -> dict[str, Any]:
    values = rows[method]
    is_probability = widest_difference(method) == 1
    mean = estimate(values, sources).between(*((0, 1) if is_probability else (-math.inf, 0)))
    words = rows["text"].str.split().map(len).sum() if len(rows) else np.nan
    described = {
        "n": len(rows),
        "mean": mean.value,
        "sd": values.std(),
        "ci_low": mean.ci_low,
        "ci_high": mean.ci_high,
        "pieces_per_word": rows["n_tokens"].sum() / words,
    }
    if method.startswith("sampled"):
        described |= {"mean_exp": np.exp(values).mean(), "mean_piece_prob": rows[f"{method}_piece_prob"].mean()}
    if f"{method}_se" in rows:
        described["n_estimated"] = int(rows["estimated"].sum())
    return described


def count_estimates(
    scores: pd.DataFrame, method: str, items: pd.Index, models: Sequence[str], conditions: Sequence[str]
) -> dict[str, int]:
    """Returns the `n_estimated` cell of a test: how many of its items rest on sampled positions."""
    if f"{method}_se" not in scores:
        return {}
    used = scores["estimated"] & scores["model"].isin(models) & scores["condition"].isin(conditions)
    return {"n_estimated": int(items.isin(scores.loc[used, "item_id"]).sum())}


def compare_conditions(scores: pd.DataFrame, units: ItemUnits, steps: Sequence[tuple[str, str]]) -> list[Row]:
    rows = []
    for method in score_columns(scores):
        wide = by_model(scores, method)
        for model, (first, second) in itertools.product(wide, steps):
            one, other = aligned(wide, first, second)
            own = units.of_items(other - one, [first, second])
            test = compare(own.once(one[model]), own.once(other[model]), own.sources)
            key = {"model": model, "method": method, "first": first, "second": second}
            estimates = count_estimates(scores, method, one.index[own.rows], [model], [first, second])
            rows.append(test.within(widest_difference(method)).row(analysis="conditions", **key) | estimates)
    return rows


def compare_models(scores: pd.DataFrame, units: ItemUnits, reference: str | None) -> list[Row]:
    rows = []
    for method in score_columns(scores):
        wide = by_model(scores, method)
        for condition, (base, model) in itertools.product(
            scores["condition"].unique(), model_pairs(list(wide), reference)
        ):
            part = in_condition(wide, condition)
            own = units.of_items(part, [condition])
            test = compare(own.once(part[base]), own.once(part[model]), own.sources)
            key = {"model": model, "reference": base, "method": method, "first": base, "second": model}
            estimates = count_estimates(scores, method, part.index[own.rows], [base, model], [condition])
            rows.append(
                test.within(widest_difference(method)).row(analysis="models", group=condition, **key) | estimates
            )
    return rows

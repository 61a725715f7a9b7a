"""Summaries and comparisons of a table of scores, always over the items that every model scored."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.score_names import SCORES, is_score, score_range, widest_difference
from trainer.stats.estimates import compare, estimate
from trainer.stats.inference import model_pairs
from trainer.stats.units import content_of, distinct

Row = dict[str, Any]
_SUMMARY = ["model", "condition", "method", "n", "mean", "sd", "ci_low", "ci_high", "n_left_out", "pieces_per_word"]


def score_columns(scores: pd.DataFrame) -> list[str]:
    return [column for column in scores if is_score(column)]


def shared_rows(scores: pd.DataFrame, method: str) -> pd.DataFrame:
    """Returns the rows to estimate from: those that have this score under every model that has it at all.

    Their `content` is what the model read, unless the study has given them another.
    """
    rows = scores[scores[method].notna()]
    models_of_row = rows.groupby(["item_id", "condition"])["model"].transform("size")
    rows = rows[models_of_row == rows["model"].nunique()]
    read = ["content"] if "content" in rows else ["text", "context"]
    if method in SCORES and SCORES[method].over in ("target", "window"):
        read.append(method)  # one text may be scored on several stretches, and only its scores tell them apart
    rows = rows.assign(content=content_of(rows.filter(read)))
    return rows if f"{method}_se" in rows else rows.drop(columns="estimated", errors="ignore")


def by_model(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(model): model_rows for model, model_rows in rows.groupby("model", sort=False)}


def is_sum(method: str) -> bool:
    """Tells whether a score is a sum over the whole text, and so falls with its length."""
    return method in SCORES and SCORES[method].adds_up_by_word


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Returns summary.csv: each score's mean, by model and condition."""
    by_cell = {}
    for method in score_columns(scores):
        for (model, condition), rows in shared_rows(scores, method).groupby(["model", "condition"]):
            by_cell[model, condition, method] = rows

    summary = []
    for (model, condition), all_rows in scores.groupby(["model", "condition"], sort=False):
        for method in score_columns(scores):
            is_of_others = scores[method].notna().any() and scores.loc[scores["model"] == model, method].isna().all()
            if not is_of_others:
                rows = by_cell.get((model, condition, method), all_rows.iloc[:0])
                row = {"model": model, "condition": condition, "method": method}
                summary.append(row | _describe(rows, method) | {"n_left_out": len(all_rows) - len(rows)})
    table = pd.DataFrame(summary)
    return table.reindex(columns=[*_SUMMARY, *(column for column in table if column not in _SUMMARY)])


def compare_conditions(scores: pd.DataFrame, steps: Sequence[tuple[str, str]]) -> Iterator[Row]:
    """Yields each model's test of each step from a first condition to a second."""
    for method in score_columns(scores):
        models = by_model(shared_rows(scores, method))
        for (model, rows), (first, second) in itertools.product(models.items(), steps):
            test = compare(rows, method, "condition", first, second).within(widest_difference(method))
            yield test.row(analysis="conditions", model=model, method=method, first=first, second=second)


def compare_models(scores: pd.DataFrame, reference: str | None) -> Iterator[Row]:
    """Yields the tests between models, in each condition."""
    for method in score_columns(scores):
        rows = shared_rows(scores, method)
        pairs = model_pairs(list(rows["model"].unique()), reference)
        for condition, (first, second) in itertools.product(scores["condition"].unique(), pairs):
            test = compare(rows[rows["condition"] == condition], method, "model", first, second)
            key = {"model": second, "reference": first, "method": method, "first": first, "second": second}
            yield test.within(widest_difference(method)).row(analysis="models", group=condition, **key)


def _describe(rows: pd.DataFrame, method: str) -> Row:
    counted = distinct(rows)
    values = counted[method]
    lowest, highest = score_range(method)
    mean = estimate(counted, method).between(lowest, highest)
    n_words = sum(len(text.split()) for text in counted["text"])

    row = {"n": mean.n, "sd": values.std()} | mean.cells("mean")
    row["pieces_per_word"] = counted["n_tokens"].sum() / n_words if n_words else math.nan
    if method.startswith("sampled"):
        row["mean_exp"] = np.exp(values).mean()
        row["mean_piece_prob"] = counted[f"{method}_piece_prob"].mean()
    if f"{method}_se" in rows:
        row |= mean.estimated_cell
    row["n_repeats"] = len(rows) - len(counted)
    return row

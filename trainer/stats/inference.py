"""Tests and regressions. What the data cannot support is NaN, with a note that says why."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

from trainer.stats.estimates import ALPHA, FEW, ROUNDING, TOO_FEW, Estimate, estimate, note_if_few
from trainer.stats.rates import Tally
from trainer.stats.units import count_units

MOST_CROSSED = 6


def contrast_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    columns = list(Estimate().row())
    frame = pd.DataFrame(rows, columns=None if rows else columns)
    return frame[[*columns, *(column for column in frame if column not in columns)]]


def unpaired_test(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Tests second less first, by Welch's test."""
    of_first, of_second = estimate(first), estimate(second)
    fewest = min(len(first), len(second))
    result = Estimate(of_second.value - of_first.value, n=len(first) + len(second), note=note_if_few(fewest))
    if fewest < 2:
        return replace(result, note="not defined: fewer than two items")
    if not (of_first.se or of_second.se):
        return replace(result, note="not defined: zero variance")
    return result.with_error(of_second.se, of_second.df).with_variance(of_first.se**2, of_first.df)


def regression(x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Returns the least-squares slope of y on x."""
    if reason := _why_no_line(x, y):
        return {"n": len(x), **dict.fromkeys(("B", "t", "p", "r_squared"), math.nan), "note": reason}
    fit = _line(x, y)
    if _constant(fit.resid):
        note = "not defined: a perfect fit"
        return {"n": len(x), "B": fit.params[1], "t": math.nan, "p": math.nan, "r_squared": 1.0, "note": note}
    slope = {"B": fit.params[1], "t": fit.tvalues[1], "p": fit.pvalues[1]}
    return {"n": len(x), **slope, "r_squared": fit.rsquared, "note": ""}


def controlled_test(differences: np.ndarray, covariate: np.ndarray) -> Estimate:
    """Tests the difference that is left where the covariate is zero: a regression's intercept."""
    if reason := _why_no_line(covariate, differences):
        return Estimate(n=len(differences), note=reason)
    fit = _line(covariate, differences)
    result = Estimate(fit.params[0], n=len(differences))
    if _constant(fit.resid):
        return replace(result, note="not defined: a perfect fit")
    return result.with_error(fit.bse[0], fit.df_resid)


def adjust(
    contrasts: pd.DataFrame, families: list[str], method: Literal["holm", "bonferroni"] = "holm"
) -> pd.DataFrame:
    """Fills `p_adjusted` within each family of tests."""
    adjusted = pd.Series(math.nan, contrasts.index)
    for _, family in contrasts[contrasts["p"].notna()].groupby(families):
        # Not statsmodels' multipletests, which collects all garbage at each call: a third of a second beside torch.
        p = family["p"].astype(float).sort_values()
        adjusted[p.index] = (p * (np.arange(len(p), 0, -1) if method == "holm" else len(p))).cummax().clip(upper=1)
    return contrasts.assign(p_adjusted=adjusted)


def direction(row: Mapping[Any, Any]) -> int | None:
    """Returns 1 or -1 for a clear effect, 0 for none, and None where the data cannot tell."""
    if not math.isfinite(row["p_adjusted"]) or row["note"] == TOO_FEW or row["n_units"] < FEW:
        return None
    return 0 if row["p_adjusted"] >= ALPHA else 1 if row["difference"] > 0 else -1


def credit(differences: np.ndarray) -> np.ndarray:
    """Returns 1 for a pair won, 0 for one lost, and a half for a tie."""
    return (np.sign(differences) + 1) / 2


def accuracy(differences: np.ndarray, sources: np.ndarray | None = None) -> dict[str, Any]:
    """Returns the share of pairs won, with Wilson's interval, which stays honest near 100%."""
    units = np.arange(len(differences)) if sources is None else sources
    tally = Tally.of(credit(differences), units, len(differences))
    low, high = tally.interval
    ties = int((differences == 0).sum())
    row = {"n": len(differences), "accuracy": tally.rate, "ties": ties}
    return row | {"ci_low": low, "ci_high": high, "n_units": count_units(units)}


def _line(x: np.ndarray, y: np.ndarray) -> Any:
    return OLS(y, np.column_stack([np.ones(len(x)), x])).fit()


def _why_no_line(x: np.ndarray, y: np.ndarray) -> str:
    if len(x) < 3:
        return "not defined: fewer than three items"
    return "not defined: zero variance" if _constant(x) or _constant(y) else ""


def _constant(values: np.ndarray) -> bool:
    spread = np.ptp(values)
    return bool(spread <= ROUNDING * np.abs(values).max() or spread < 1e-14)


def model_pairs(models: Sequence[str], reference: str | None) -> list[tuple[str, str]]:
    """Returns each (reference, model) to compare: each model against the named one, or else every pair."""
    if reference in models:
        return [(str(reference), model) for model in models if model != reference]
    return list(itertools.combinations(models, 2))


def pairs_to_compare(names: Sequence[str]) -> list[tuple[str, str]]:
    """Returns each two of a few names or, of many, the first with each of the others."""
    return list(
        itertools.combinations(names, 2) if len(names) <= MOST_CROSSED else itertools.product(names[:1], names[1:])
    )

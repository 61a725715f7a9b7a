"""Tests beside those of a mean, corrections for many tests, and what may be concluded from one."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

from trainer.stats.estimates import ALPHA, FEW, ROUNDING, TOO_FEW, Estimate, count_estimated, estimate, note_if_few
from trainer.stats.rates import Tally
from trainer.stats.units import count_units, distinct

MOST_CROSSED = 6  # of more conditions, prompts or corpora than this, each is compared with the first alone


def contrast_table(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Returns rows of contrasts.csv as a table, with the columns that every test has first."""
    table = pd.DataFrame(list(rows))
    usual = list(Estimate().row())
    if table.empty:
        return pd.DataFrame(columns=usual)
    return table[[*usual, *(column for column in table if column not in usual)]]


def unpaired_test(first: pd.DataFrame, second: pd.DataFrame, value: str) -> Estimate:
    """Tests the second's mean less the first's, by Welch's test."""
    first_mean = estimate(first, value)
    second_mean = estimate(second, value)
    fewest = min(first_mean.n, second_mean.n)
    result = Estimate(second_mean.value - first_mean.value, n=first_mean.n + second_mean.n, note=note_if_few(fewest))
    if fewest < 2:
        return replace(result, note="not defined: fewer than two items")
    if not (first_mean.se or second_mean.se):
        return replace(result, note="not defined: zero variance")
    return result.with_error(second_mean.se, second_mean.df).with_variance(first_mean.se**2, first_mean.df)


def regression(rows: pd.DataFrame, x: str, y: str) -> dict[str, Any]:
    """Returns the least-squares slope of the column y on x."""
    rows = distinct(rows)
    cells: dict[str, Any] = {"n": len(rows), "B": math.nan, "t": math.nan, "p": math.nan, "r_squared": math.nan}
    cells["note"] = _why_no_line(rows[x], rows[y])
    cells |= Estimate(n_estimated=count_estimated(rows)).estimated_cell
    if cells["note"]:
        return cells
    fit = _line(rows[x], rows[y])
    if _is_constant(fit.resid):
        return cells | {"B": fit.params[1], "r_squared": 1.0, "note": "not defined: a perfect fit"}
    return cells | {"B": fit.params[1], "t": fit.tvalues[1], "p": fit.pvalues[1], "r_squared": fit.rsquared}


def controlled_test(rows: pd.DataFrame, value: str, covariate: str) -> Estimate:
    """Tests what is left of a value where the covariate is zero: a regression's intercept."""
    rows = distinct(rows)
    result = Estimate(n=len(rows), n_estimated=count_estimated(rows), note=_why_no_line(rows[covariate], rows[value]))
    if result.note:
        return result
    fit = _line(rows[covariate], rows[value])
    result = replace(result, value=fit.params[0])
    if _is_constant(fit.resid):
        return replace(result, note="not defined: a perfect fit")
    return result.with_error(fit.bse[0], fit.df_resid)


def credit(margins: Any) -> Any:
    """Returns 1 for a pair won, 0 for one lost, and a half for a tie."""
    return (np.sign(margins) + 1) / 2


def accuracy(pairs: pd.DataFrame) -> dict[str, Any]:
    """Returns the share of pairs whose `margin` is above zero, with Wilson's interval, which holds near 100%."""
    pairs = distinct(pairs)
    margins = pairs["margin"].to_numpy(float)
    units = pairs["source_id"].to_numpy() if "source_id" in pairs else np.arange(len(pairs))
    tally = Tally.of(credit(margins), units, len(pairs))
    low, high = tally.interval
    return {
        "n": len(pairs),
        "accuracy": tally.rate,
        "ties": int((margins == 0).sum()),
        "ci_low": low,
        "ci_high": high,
        "n_units": count_units(units),
    }


def adjust(
    contrasts: pd.DataFrame, families: list[str], method: Literal["holm", "bonferroni"] = "holm"
) -> pd.DataFrame:
    """Fills `p_adjusted`. The tests that agree in the columns `families` are corrected together."""
    adjusted = pd.Series(math.nan, contrasts.index)
    for _, family in contrasts[contrasts["p"].notna()].groupby(families):
        # Not statsmodels' multipletests, which collects all garbage at each call: a third of a second beside torch.
        p = family["p"].astype(float).sort_values()
        factors = np.arange(len(p), 0, -1) if method == "holm" else len(p)
        adjusted[p.index] = (p * factors).cummax().clip(upper=1)
    return contrasts.assign(p_adjusted=adjusted)


def clear_sign(contrast: Mapping[Any, Any]) -> int | None:
    """Returns 1 or -1 for a clear effect, 0 for none, and None where the data cannot tell."""
    if not math.isfinite(contrast["p_adjusted"]) or contrast["note"] == TOO_FEW or contrast["n_units"] < FEW:
        return None
    if contrast["p_adjusted"] >= ALPHA:
        return 0
    return 1 if contrast["difference"] > 0 else -1


def conclude(confirmed: bool, difference: float, ci90: tuple[float, float], smallest: float) -> str:
    """Returns the conclusion, given the smallest effect of interest. `confirmed` says that the difference is real.

    It is absent if its 90% interval lies within the smallest effect: two one-sided tests at .05.
    """
    if confirmed and abs(difference) >= smallest:
        return "accent" if difference > 0 else "reverse"
    low, high = ci90
    return "absent" if -smallest < low and high < smallest else "inconclusive"


def items_needed(n: int, detectable: float, smallest: float) -> float:
    """Returns about how many items would detect the smallest effect, to two digits, if `n` detect `detectable`."""
    needed = n * (detectable / smallest) ** 2
    return float(f"{needed:.2g}") if math.isfinite(needed) else math.nan


def model_pairs(models: Sequence[str], reference: str | None) -> list[tuple[str, str]]:
    """Returns each (reference, model) to compare: each model against the named one, or else every pair."""
    if reference is not None and reference in models:
        return [(reference, model) for model in models if model != reference]
    return list(itertools.combinations(models, 2))


def matched_models(first: Iterable[str], second: Iterable[str]) -> list[tuple[str, str]]:
    """Returns the models to compare between two runs: each with itself if they have the same, or else every pair."""
    first = list(first)
    second = list(second)
    if set(first) == set(second):
        return [(model, model) for model in first]
    return list(itertools.product(first, second))


def pairs_to_compare(names: Sequence[str]) -> list[tuple[str, str]]:
    """Returns each two of a few names or, of many, the first with each of the others."""
    if len(names) <= MOST_CROSSED:
        return list(itertools.combinations(names, 2))
    return [(names[0], name) for name in names[1:]]


def _line(x: pd.Series, y: pd.Series) -> Any:
    return OLS(y.to_numpy(float), np.column_stack([np.ones(len(x)), x.to_numpy(float)])).fit()


def _why_no_line(x: pd.Series, y: pd.Series) -> str:
    if len(x) < 3:
        return "not defined: fewer than three items"
    return "not defined: zero variance" if _is_constant(x.to_numpy()) or _is_constant(y.to_numpy()) else ""


def _is_constant(values: np.ndarray) -> bool:
    spread = np.ptp(values)
    return bool(spread <= ROUNDING * np.abs(values).max() or spread < 1e-14)

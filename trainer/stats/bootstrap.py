"""Estimates of what is no mean, such as a ratio, by a seeded bootstrap that resamples whole units."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from trainer.stats.estimates import ALPHA, FEW, ROUNDING, TOO_FEW, Estimate
from trainer.stats.units import count_units

RESAMPLES = 2000
_MOST_UNITS = 10_000
_UNDEFINED = "not defined: too few items, or zero variance"

Statistic = Callable[[np.ndarray], np.ndarray]


def bootstrap(
    terms: np.ndarray, statistic: Statistic, seed: int, units: np.ndarray, strata: Sequence[np.ndarray] = ()
) -> Estimate:
    """Returns the estimate of `statistic`, a function of the column sums of `terms`, which has a row for each item.

    The interval and p are the resamples' percentiles. Those are far too sure of a few units, so under 30 both come
    from a t on the resamples' standard error. `strata` mark the groups of rows that must each have that many.
    """
    fewest = min((count_units(units[inside]) for inside in strata), default=count_units(units))
    by_unit = pd.DataFrame(terms).groupby(units, sort=False).sum().to_numpy()
    with warnings.catch_warnings(action="ignore"):  # a group may be empty
        value = float(statistic(by_unit.sum(axis=0)))
        result = Estimate(value if math.isfinite(value) else math.nan, n=len(terms), n_units=len(by_unit))
        if fewest < 2 or math.isnan(result.value):
            return replace(result, note=_UNDEFINED)
        draws = _resample(by_unit, statistic, seed)
    if not np.isfinite(draws).all():  # some resample lacked a whole group
        return replace(result, note=_UNDEFINED)

    se = float(draws.std(ddof=1))
    if se <= ROUNDING:
        return replace(result, note=_UNDEFINED).with_error(0.0, fewest - 1)
    if fewest < FEW:
        return replace(result, note=TOO_FEW).with_error(se * math.sqrt(fewest / (fewest - 1)), fewest - 1)
    low, high = _percentile_interval(draws, ALPHA)
    ci90 = _percentile_interval(draws, 2 * ALPHA)
    return replace(result, ci_low=low, ci_high=high, ci90=ci90, p=_p_of_zero(value, draws), se=se, df=fewest - 1)


def ratios_of_means(
    values: np.ndarray, on_top: np.ndarray, weights: Sequence[float], seed: int, units: np.ndarray
) -> Estimate:
    """Returns a weighted sum of ratios. Each is a column's mean in the rows `on_top`, over its mean in the others."""
    strata = [on_top, ~on_top]
    columns = [np.ones(len(values)), *values.T]
    terms = np.column_stack([column * inside for column in columns for inside in strata])

    def statistic(sums: np.ndarray) -> np.ndarray:
        by_stratum = sums.reshape(len(columns), len(strata), *sums.shape[1:])
        means = by_stratum[1:] / by_stratum[0]
        return np.tensordot(weights, means[:, 0] / means[:, 1], 1)

    result = bootstrap(terms, statistic, seed, units, strata)
    return result.between(0, math.inf) if min(weights) > 0 else result


def _resample(by_unit: np.ndarray, statistic: Statistic, seed: int) -> np.ndarray:
    by_unit = by_unit[np.lexsort(by_unit.T)]  # so that the order of the input changes nothing
    if len(by_unit) > _MOST_UNITS:
        # Sums of units drawn at random are independent too. They move an interval's width by about 1%.
        blocks = np.random.default_rng(abs(seed)).permutation(len(by_unit)) % _MOST_UNITS
        by_unit = pd.DataFrame(by_unit).groupby(blocks).sum().to_numpy()

    def of_rows(rows: np.ndarray, axis: int) -> np.ndarray:
        return statistic(np.stack([column[rows].sum(axis=axis) for column in by_unit.T]))

    resampled = stats.bootstrap(
        (np.arange(len(by_unit)),),
        of_rows,
        n_resamples=RESAMPLES,
        batch=max(1, 2_000_000 // len(by_unit)),
        method="percentile",
        rng=np.random.default_rng(abs(seed)),
    )
    return np.asarray(resampled.bootstrap_distribution)


def _percentile_interval(draws: np.ndarray, alpha: float) -> tuple[float, float]:
    """Returns two of the draws themselves, so that counting those beyond zero gives a p that agrees."""
    low = np.quantile(draws, alpha / 2, method="lower")
    high = np.quantile(draws, 1 - alpha / 2, method="higher")
    return float(low), float(high)


def _p_of_zero(value: float, draws: np.ndarray) -> float:
    """Returns the two-sided p. Past the last draw, where counting cannot tell, a normal tail goes on."""
    beyond = int(min((draws <= 0).sum(), (draws >= 0).sum()))
    counted = min(1.0, 2 * (beyond + 1) / (len(draws) + 1))
    if beyond:
        return counted
    # Draws may be skewed, so the tail is as wide as their spread towards zero, if that is more than their SD.
    towards_zero = (abs(value) - np.percentile(np.abs(draws), 0.5)) / stats.norm.isf(0.005)
    return min(counted, 2 * float(stats.norm.sf(abs(value) / max(towards_zero, draws.std(ddof=1)))))

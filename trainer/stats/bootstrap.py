"""Seeded percentile bootstraps. Whole clusters are resampled, as items from one sentence are not independent."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

RESAMPLES = 2000
_MOST_CLUSTERS = 10_000


@dataclass(frozen=True)
class Estimate:
    value: float
    ci_low: float = math.nan
    ci_high: float = math.nan
    p: float = math.nan  # of being zero, from the same resamples, so that it agrees with the interval
    se: float = math.nan
    ci90: tuple[float, float] = (math.nan, math.nan)  # for two one-sided tests of equivalence

    def columns(self, name: str) -> dict[str, Any]:
        """Returns the value under this name, and the interval under NAME_ci_low and NAME_ci_high."""
        return {name: self.value, f"{name}_ci_low": self.ci_low, f"{name}_ci_high": self.ci_high}


def bootstrap(
    terms: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray], seed: int, clusters: np.ndarray | None = None
) -> Estimate:
    """Returns a 95% interval for `statistic`, a function of the column sums of `terms`, which has a row per item."""
    if clusters is not None:
        terms = pd.DataFrame(terms).groupby(clusters, sort=False).sum().to_numpy()
    terms = terms[np.lexsort(terms.T)]  # so that the order of the input changes nothing
    if len(terms) > _MOST_CLUSTERS:
        # Sums of clusters drawn at random are independent too. They move an interval's width by about 1%.
        blocks = np.random.default_rng(abs(seed)).permutation(len(terms)) % _MOST_CLUSTERS
        terms = pd.DataFrame(terms).groupby(blocks).sum().to_numpy()

    def resampled(rows: np.ndarray, axis: int) -> np.ndarray:
        return statistic(np.stack([column[rows].sum(axis=axis) for column in terms.T]))

    with warnings.catch_warnings(action="ignore"):
        value = float(statistic(terms.sum(axis=0)))
        if len(terms) < 2 or not math.isfinite(value):
            return Estimate(value if math.isfinite(value) else math.nan)
        draws = stats.bootstrap(
            (np.arange(len(terms)),),
            resampled,
            n_resamples=RESAMPLES,
            batch=max(1, 2_000_000 // len(terms)),
            method="percentile",
            rng=np.random.default_rng(abs(seed)),
        ).bootstrap_distribution
    if not np.isfinite(draws).all():  # some resample lacked a whole group
        return Estimate(value)
    low, high, low90, high90 = np.percentile(draws, [2.5, 97.5, 5, 95]).tolist()
    return Estimate(value, low, high, _p_of_zero(value, draws), float(draws.std(ddof=1)), (low90, high90))


def _p_of_zero(value: float, draws: np.ndarray) -> float:
    """Returns the two-sided p. Past the last draw, where counting cannot tell, a normal tail goes on."""
    beyond = int(min((draws <= 0).sum(), (draws >= 0).sum()))
    counted = min(1.0, 2 * (beyond + 1) / (len(draws) + 1))
    if beyond or not np.ptp(draws):
        return counted
    # Draws may be skewed, so the tail is as wide as their spread towards zero, if that is more than their SD.
    towards_zero = (abs(value) - np.percentile(np.abs(draws), 0.5)) / stats.norm.isf(0.005)
    return min(counted, 2 * float(stats.norm.sf(abs(value) / max(towards_zero, draws.std(ddof=1)))))


def mean(values: np.ndarray, seed: int, clusters: np.ndarray | None = None) -> Estimate:
    return mean_of_strata(values, np.zeros(len(values)), seed, clusters)


def mean_of_strata(values: np.ndarray, strata: np.ndarray, seed: int, clusters: np.ndarray | None = None) -> Estimate:
    """Returns the mean of the strata's means, so that each weighs the same whatever its size."""
    if not len(values):
        return Estimate(math.nan)
    members = [strata == stratum for stratum in np.unique(strata)]
    terms = np.column_stack([column for inside in members for column in (values * inside, inside)])
    return bootstrap(terms, lambda sums: (sums[::2] / sums[1::2]).mean(axis=0), seed, clusters)


def weighted_ratios(
    values: np.ndarray, on_top: np.ndarray, weights: Sequence[float], seed: int, clusters: np.ndarray
) -> Estimate:
    """Returns a weighted sum over the columns of `values` of the mean where `on_top` over the mean elsewhere."""
    return _weighted(values, [on_top, ~on_top], lambda means: means[:, 0] / means[:, 1], weights, seed, clusters)


def weighted_means(
    values: np.ndarray, strata: Sequence[np.ndarray], weights: Sequence[float], seed: int, clusters: np.ndarray
) -> Estimate:
    """Returns a weighted sum over the columns of `values` of the mean of the strata's means."""
    return _weighted(values, strata, lambda means: means.mean(axis=1), weights, seed, clusters)


def _weighted(
    values: np.ndarray,
    strata: Sequence[np.ndarray],
    combine: Callable[[np.ndarray], np.ndarray],
    weights: Sequence[float],
    seed: int,
    clusters: np.ndarray,
) -> Estimate:
    series = [np.ones(len(values)), *values.T]
    terms = np.column_stack([one * inside for one in series for inside in strata])

    def statistic(sums: np.ndarray) -> np.ndarray:
        by_stratum = sums.reshape(len(series), len(strata), *sums.shape[1:])
        return np.tensordot(weights, combine(by_stratum[1:] / by_stratum[0]), 1)

    return bootstrap(terms, statistic, seed, clusters)

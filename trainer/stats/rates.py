"""Proportions of sites that come in clusters, within which they are not independent."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from trainer.stats import bootstrap
from trainer.stats.inference import FEW, TOO_FEW, Contrast, bootstrap_test
from trainer.stats.meta import Pooled
from trainer.stats.units import count_units

_HALF = 0.5  # stands in for a count of nothing, whose log-odds would be infinite


@dataclass
class Tally:
    """Counts clusters, such as sentences, by their numbers of hits and of all sites, so that it stays small.

    A rate is of every occurrence. The copies of a sentence are one cluster, so they add no certainty.
    """

    clusters: Counter[tuple[int, int]]
    distinct_sites: int

    @classmethod
    def of(cls, hit: np.ndarray, clusters: np.ndarray, distinct_sites: int) -> "Tally":
        """Returns the tally of a row for each site. `distinct_sites` leaves out those in the copies of a sentence."""
        by_cluster = pd.Series(hit, dtype=int).groupby(clusters).agg(["sum", "size"])
        return cls(Counter(map(tuple, by_cluster.to_numpy().tolist())), distinct_sites)

    @property
    def n(self) -> int:
        return sum(sites * count for (_, sites), count in self.clusters.items())

    @property
    def hits(self) -> int:
        return sum(hits * count for (hits, _), count in self.clusters.items())

    @property
    def rate(self) -> float:
        return self.hits / self.n if self.n else math.nan

    @property
    def effective_n(self) -> float:
        """Returns how many independent sites would tell as much (Rao and Scott), and no more than there are."""
        rate, clusters = self.rate, self.clusters.total()
        if clusters < 2 or rate in (0, 1):
            return clusters
        squares = sum(count * (hits - rate * sites) ** 2 for (hits, sites), count in self.clusters.items())
        variance = clusters / (clusters - 1) * squares / self.n**2
        return min(self.distinct_sites, rate * (1 - rate) / variance if variance else math.inf)

    @property
    def interval(self) -> tuple[float, float]:
        """Returns Wilson's 95% interval."""
        if not self.n:
            return math.nan, math.nan
        low, high = proportion_confint(self.rate * self.effective_n, self.effective_n, method="wilson")
        return max(0.0, min(low, self.rate)), min(1.0, max(high, self.rate))


def compare_rates(first: Tally, second: Tally) -> Contrast:
    """Tests second minus first, with Newcombe's interval and the score test, both on the effective sizes."""
    n, difference = first.n + second.n, second.rate - first.rate
    if not (first.n and second.n):
        return Contrast(n, note="not defined: a corpus has no instance")
    (first_low, first_high), (second_low, second_high) = first.interval, second.interval
    low = difference - math.hypot(second.rate - second_low, first_high - first.rate)
    high = difference + math.hypot(second_high - second.rate, first.rate - first_low)
    one, other = first.effective_n, second.effective_n
    pooled = (first.rate * one + second.rate * other) / (one + other)
    z = difference / math.sqrt(pooled * (1 - pooled) * (1 / one + 1 / other)) if difference else 0.0
    note = TOO_FEW if min(first.clusters.total(), second.clusters.total()) < FEW else ""
    return Contrast(n, difference, low, high, p=2 * stats.norm.sf(abs(z)), note=note)


def paired_rates(first: np.ndarray, second: np.ndarray, clusters: np.ndarray, seed: int) -> Contrast:
    """Tests second minus first, where each has a row of (hits, sites) for every source. Both get the same resamples."""
    terms = np.column_stack([first, second])
    if not (first[:, 1].any() and second[:, 1].any()):
        return Contrast(int(terms[:, 1::2].sum()), note="not defined: a corpus has no instance")
    estimate = _resampled(terms, lambda sums: sums[2] / sums[3] - sums[0] / sums[1], seed, clusters)
    test = bootstrap_test(estimate, used := clusters[terms.any(1)], np.zeros(len(used)))
    return replace(test, n=int(terms[:, 1::2].sum())).within(1)


def log_odds_shift(first: np.ndarray, second: np.ndarray, clusters: np.ndarray, seed: int) -> bootstrap.Estimate:
    """Returns the mean over some kinds of second's log-odds less first's. Each is (sources, kinds, hits and sites)."""

    def shift(sums: np.ndarray) -> np.ndarray:
        hits, sites = np.moveaxis(sums.reshape(2, -1, 2, *sums.shape[1:]), 2, 0)
        log_odds = np.log(np.maximum(hits, _HALF) / np.maximum(sites - hits, _HALF))
        return np.asarray((log_odds[1] - log_odds[0]).mean(0))

    return _resampled(np.hstack([one.reshape(len(one), -1) for one in (first, second)]), shift, seed, clusters)


def _resampled(
    terms: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray], seed: int, clusters: np.ndarray
) -> bootstrap.Estimate:
    """Returns the bootstrap's estimate. Its percentiles are far too sure of a few clusters, which get a t instead."""
    estimate, units = bootstrap.bootstrap(terms, statistic, seed, clusters), count_units(clusters[terms.any(1)])
    if not 1 < units < FEW:
        return estimate
    test = Pooled(estimate.value, estimate.se * math.sqrt(units / (units - 1)), units - 1)
    return bootstrap.Estimate(test.value, *test.interval(), test.p, test.se, test.interval(0.9))


def common_odds_ratio(hit: np.ndarray, in_second: np.ndarray, strata: np.ndarray, clusters: np.ndarray) -> Contrast:
    """Tests the log of Mantel and Haenszel's odds ratio, from a row for each site. Its error is cluster-robust."""
    cell, stratum = 2 * in_second.astype(int) + hit, pd.factorize(strata)[0]
    counts = np.zeros((stratum.max(initial=0) + 1, 4))
    np.add.at(counts, (stratum, cell), 1)
    (first_miss, first_hit, second_miss, second_hit), size = counts.T, np.maximum(counts.sum(1), 1)
    above, below = second_hit * first_miss / size, second_miss * first_hit / size
    if not (above.any() and below.any()):
        return Contrast(len(hit), note="not defined: too few words have both forms")
    # What one more site in each of a stratum's cells would add to the log of the ratio.
    gains = np.column_stack(
        [second_hit / above.sum(), -second_miss / below.sum(), -first_hit / below.sum(), first_miss / above.sum()]
    )
    gains = (gains - (above / above.sum() - below / below.sum())[:, None]) / size[:, None]
    informative = (above + below > 0)[stratum]
    by_cluster = pd.Series(gains[stratum, cell][informative]).groupby(clusters[informative]).sum()
    value, units = math.log(above.sum() / below.sum()), len(by_cluster)
    se = float(by_cluster.std() * math.sqrt(units))
    if not se > 1e-9:
        return Contrast(len(hit), value, note="not defined: zero variance")
    test = Pooled(value, se, units - 1)
    return Contrast(
        len(hit), value, *test.interval(), value / se, test.p, note=TOO_FEW if units < FEW else "", n_units=units
    )

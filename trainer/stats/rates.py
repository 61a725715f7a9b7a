"""Proportions of sites that come in clusters, within which they are not independent."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from statsmodels.stats import proportion

from trainer.stats.bootstrap import bootstrap
from trainer.stats.estimates import ROUNDING, Estimate, note_if_few
from trainer.stats.units import count_units

_HALF = 0.5  # stands in for a count of nothing, whose log-odds would be infinite
_RESAMPLED = 2  # resamples of a count this large vary about as much as the count does


@dataclass
class Tally:
    """Counts clusters, such as sentences, by their numbers of hits and of all sites, so that it stays small.

    A rate is of every occurrence. The copies of a sentence are one cluster, so they add no certainty.
    """

    clusters: Counter[tuple[float, int]]
    distinct_sites: int

    @classmethod
    def of(cls, hit: np.ndarray, clusters: np.ndarray, distinct_sites: int) -> "Tally":
        """Returns the tally of a row for each site. `distinct_sites` leaves out those in the copies of a sentence."""
        by_cluster = pd.Series(hit, dtype=float).groupby(clusters).agg(["sum", "size"])
        return cls(Counter(zip(by_cluster["sum"].tolist(), by_cluster["size"].tolist(), strict=True)), distinct_sites)

    @property
    def n(self) -> int:
        return sum(sites * count for (_, sites), count in self.clusters.items())

    @property
    def hits(self) -> float:
        return sum(hits * count for (hits, _), count in self.clusters.items())

    @property
    def rate(self) -> float:
        return self.hits / self.n if self.n else math.nan

    @property
    def effective_n(self) -> float:
        """Returns how many independent sites would tell as much (Rao and Scott), and no more than there are."""
        rate = self.rate
        clusters = self.clusters.total()
        sizes = {sites for _, sites in self.clusters}
        are_independent = clusters == self.distinct_sites and len(sizes) == 1
        if clusters < 2 or are_independent or rate in (0, 1):
            return clusters
        squares = sum(count * (hits - rate * sites) ** 2 for (hits, sites), count in self.clusters.items())
        variance = clusters / (clusters - 1) * squares / self.n**2
        return min(self.distinct_sites, rate * (1 - rate) / variance if variance else math.inf)

    @property
    def interval(self) -> tuple[float, float]:
        """Returns Wilson's 95% interval."""
        if not self.n:
            return math.nan, math.nan
        low, high = proportion.proportion_confint(self.rate * self.effective_n, self.effective_n, method="wilson")
        return max(0.0, min(low, self.rate)), min(1.0, max(high, self.rate))


def compare_rates(first: Tally, second: Tally) -> Estimate:
    """Tests second less first, with Newcombe's interval and the score test, both on the effective sizes."""
    n = first.n + second.n
    if not (first.n and second.n):
        return Estimate(n=n, note="not defined: a corpus has no instance")
    counts = second.rate * second.effective_n, second.effective_n, first.rate * first.effective_n, first.effective_n
    low, high = proportion.confint_proportions_2indep(*counts, method="newcomb")
    difference = second.rate - first.rate
    with np.errstate(divide="ignore", invalid="ignore"):  # it also takes the ratio of the two rates
        p = proportion.test_proportions_2indep(*counts, method="score", correction=False).pvalue if difference else 1.0
    fewest = min(first.clusters.total(), second.clusters.total())
    return Estimate(difference, float(low), float(high), p=float(p), n=n, note=note_if_few(fewest))


def paired_rates(first: np.ndarray, second: np.ndarray, clusters: np.ndarray, seed: int) -> Estimate:
    """Tests second less first, where each has a row of (hits, sites) for every source. Both get the same resamples."""
    terms = np.column_stack([first, second])
    n_sites = int(terms[:, 1::2].sum())
    if not (first[:, 1].any() and second[:, 1].any()):
        return Estimate(n=n_sites, note="not defined: a corpus has no instance")
    has_sites = terms.sum(1) > 0
    result = bootstrap(terms, lambda sums: sums[2] / sums[3] - sums[0] / sums[1], seed, clusters, [has_sites])
    return replace(result, n=n_sites, n_units=count_units(clusters[has_sites])).within(1)


def log_odds_shift(first: np.ndarray, second: np.ndarray, clusters: np.ndarray, seed: int) -> Estimate:
    """Returns the mean over some kinds of second's log-odds less first's. Each is (sources, kinds, hits and sites)."""

    def shift(sums: np.ndarray) -> np.ndarray:
        hits, sites = np.moveaxis(sums.reshape(2, -1, 2, *sums.shape[1:]), 2, 0)
        log_odds = np.log(np.maximum(hits, _HALF) / np.maximum(sites - hits, _HALF))
        return np.asarray((log_odds[1] - log_odds[0]).mean(0))

    terms = np.hstack([counts.reshape(len(counts), -1) for counts in (first, second)])
    resampled = bootstrap(terms, shift, seed, clusters, [terms.sum(1) > 0])
    return resampled.with_variance(_variance_of_rare_forms(first, second), resampled.df)


def _variance_of_rare_forms(first: np.ndarray, second: np.ndarray) -> float:
    """Returns the variance of a mean shift that resampling misses: a form that is never seen is in no resample.

    Each such count adds its reciprocal, as in Woolf's interval for an odds ratio.
    """
    hits, sites = np.vstack([first.sum(0), second.sum(0)]).T
    counts = np.concatenate([hits, sites - hits])
    rare = np.maximum(counts[counts < _RESAMPLED], _HALF)
    n_kinds = first.shape[1]
    return float((1 / rare).sum() / n_kinds**2)


def common_odds_ratio(hit: np.ndarray, in_second: np.ndarray, strata: np.ndarray, clusters: np.ndarray) -> Estimate:
    """Tests the log of Mantel and Haenszel's odds ratio, from a row for each site. Its error is cluster-robust."""
    cell = 2 * in_second.astype(int) + hit
    stratum = pd.factorize(strata)[0]
    counts = np.zeros((stratum.max(initial=0) + 1, 4))
    np.add.at(counts, (stratum, cell), 1)
    first_miss, first_hit, second_miss, second_hit = counts.T
    size = np.maximum(counts.sum(1), 1)
    above = second_hit * first_miss / size
    below = second_miss * first_hit / size
    if not (above.any() and below.any()):
        return Estimate(n=len(hit), note="not defined: too few words have both forms")
    # What one more site in each of a stratum's cells would add to the log of the ratio.
    gains = np.column_stack(
        [second_hit / above.sum(), -second_miss / below.sum(), -first_hit / below.sum(), first_miss / above.sum()]
    )
    gains = (gains - (above / above.sum() - below / below.sum())[:, None]) / size[:, None]
    informative = (above + below > 0)[stratum]
    by_cluster = pd.Series(gains[stratum, cell][informative]).groupby(clusters[informative]).sum()
    value = math.log(above.sum() / below.sum())
    units = len(by_cluster)
    se = float(by_cluster.std() * math.sqrt(units))
    if not se > ROUNDING:
        return Estimate(value, n=len(hit), note="not defined: zero variance")
    return Estimate(value, n=len(hit), n_units=units, note=note_if_few(units)).with_error(se, units - 1)

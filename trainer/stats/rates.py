"""Proportions of sites that come in clusters, within which they are not independent."""

import math
from collections import Counter
from dataclasses import dataclass, field

from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from trainer.stats.inference import FEW, TOO_FEW, Contrast


@dataclass
class Tally:
    """Counts clusters, such as sentences, by their numbers of hits and of all sites, so that it stays small.

    A rate is of every occurrence. The copies of a sentence are one cluster, so they add no certainty.
    """

    clusters: Counter[tuple[int, int]] = field(default_factory=Counter)
    distinct_sites: int = 0

    def add(self, hits: int, sites: int, earlier_copies: int = 0) -> None:
        if not sites:
            return
        self.clusters[hits * (earlier_copies + 1), sites * (earlier_copies + 1)] += 1
        if earlier_copies:
            self.clusters[hits * earlier_copies, sites * earlier_copies] -= 1
        else:
            self.distinct_sites += sites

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

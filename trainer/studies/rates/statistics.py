"""From the sites to each corpus's rates, the differences between corpora, and a corpus's pull towards English."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import ALL
from trainer.pairs.swaps import varies
from trainer.stats.estimates import ALPHA, FEW, Estimate
from trainer.stats.inference import adjust, conclude, contrast_table
from trainer.stats.rates import Tally, common_odds_ratio, compare_rates, log_odds_shift, paired_rates

Row = dict[str, Any]
_RATES = "data construction n rate ci_low ci_high english_like sentences group".split()
_PULL = (
    "data reference scope n_cells pull ci_low ci_high drift detectable conclusion kind p p_adjusted n_units orders "
    "smallest_effect"
).split()
_LEMMAS = "first second construction lemma contribution first_english first_n second_english second_n".split()
_LEMMAS_KEPT = 10


def tally(sites: pd.DataFrame) -> Tally:
    return Tally.of(sites["english"].to_numpy(), sites["cluster"].to_numpy(), int((sites["repeat"] == 0).sum()))


def rate_table(
    sites: pd.DataFrame, corpora: Sequence[str], names: Sequence[str], groups: Sequence[str]
) -> pd.DataFrame:
    """Returns each corpus's rate of each construction. A group other than all has a row only where it has a site."""
    rows = []
    for group in groups:
        inside = sites if group == ALL else sites[sites["group"] == group]
        places = inside.groupby(["corpus", "construction"]).indices
        for corpus, name in itertools.product(corpora, names):
            if group == ALL or (corpus, name) in places:
                cell = inside.iloc[places.get((corpus, name), [])]
                counted = tally(cell)
                low, high = counted.interval
                row = {"data": corpus, "construction": name, "group": group, "sentences": cell["sentence"].nunique()}
                row |= {"n": counted.n, "english_like": int(counted.hits)}
                rows.append(row | {"rate": counted.rate, "ci_low": low, "ci_high": high})
    return pd.DataFrame(rows, columns=_RATES)


@dataclass(frozen=True)
class TwoCorpora:
    """The sites of two corpora, in one group or in all. If they are aligned, only of the sources that both have."""

    first: str
    second: str
    group: str
    sites: pd.DataFrame
    aligned: bool
    left_out: int  # sources that one of them lacks
    seed: int

    @classmethod
    def of(
        cls, first: str, second: str, group: str, sites: pd.DataFrame, segments: pd.DataFrame, seed: int
    ) -> "TwoCorpora":
        kept = segments["corpus"].isin([first, second]) & segments["filled"]
        kept &= group == ALL or segments["group"] == group
        aligned = "source" in segments
        left_out = 0
        if aligned:
            versions = segments["source"].map(segments.loc[kept, "source"].value_counts())
            left_out = int((kept & (versions == 1)).sum())
            kept &= versions == 2
        return cls(first, second, group, sites[kept.to_numpy()[sites["segment"]]], aligned, left_out, seed)

    def rate_test(self, name: str) -> Estimate:
        if not self.aligned:
            sites = self._of(name)
            in_second = sites["corpus"] == self.second
            return compare_rates(tally(sites[~in_second]), tally(sites[in_second]))
        first, second = self._counts([name])
        return paired_rates(first[:, 0], second[:, 0], np.arange(len(first)), self.seed)

    def test_by_word(self, name: str) -> Estimate:
        """Tests the difference with the word held constant, in log-odds."""
        sites = self._of(name)
        return common_odds_ratio(
            hit=sites["english"].to_numpy(),
            in_second=(sites["corpus"] == self.second).to_numpy(),
            strata=sites["lemma"].cat.codes.to_numpy(),
            clusters=sites["cluster"].to_numpy(),
        )

    def lemmas(self, name: str) -> Iterator[tuple[Any, ...]]:
        """Yields the words that add most to the difference in a rate, or take most from it. All would sum to it."""
        counts = self._of(name).groupby(["lemma", "corpus"], observed=True)["english"].agg(["sum", "size"])
        if counts.index.get_level_values("corpus").nunique() < 2:
            return
        hits = counts["sum"].unstack(fill_value=0)[[self.first, self.second]]
        sites = counts["size"].unstack(fill_value=0)[[self.first, self.second]]
        excess = (hits - sites * hits[self.first].sum() / sites[self.first].sum()) / sites.sum()
        added = excess[self.second] - excess[self.first]
        for lemma in added.abs().nlargest(_LEMMAS_KEPT).index:
            numbers = (table.loc[lemma, corpus] for corpus in (self.first, self.second) for table in (hits, sites))
            yield self.first, self.second, name, lemma, added[lemma], *numbers

    def pull(self, orders: Sequence[str], kind: str, scope: str) -> Row:
        """Returns the mean shift in the log-odds of English order, over the orders that both corpora have.

        Each order weighs the same, so one with a handful of sites could carry the mean. It is left out, unless all are.
        """
        orders = [name for name in orders if self._of(name)["corpus"].nunique() == 2]
        orders = [name for name in orders if self._of(name)["corpus"].value_counts().iloc[1] >= FEW] or orders
        row = {"data": self.second, "reference": self.first, "scope": scope, "kind": kind, "n_cells": len(orders)}
        if not orders:
            return row | {"n_units": 0, "ci90": (math.nan, math.nan)}
        first, second = self._counts(orders)
        shift = log_odds_shift(first, second, np.arange(len(first)), self.seed)
        row["n_units"] = min(int(counts.any((1, 2)).sum()) for counts in (first, second))
        row["orders"] = " ".join(orders)
        return row | shift.cells("pull") | {"p": shift.p, "detectable": shift.detectable, "ci90": shift.ci90}

    @cached_property
    def _places(self) -> dict[Any, Any]:
        return dict(self.sites.groupby("construction").indices)

    def _of(self, name: str) -> pd.DataFrame:
        return self.sites.iloc[self._places.get(name, [])]

    def _counts(self, names: Sequence[str]) -> np.ndarray:
        """Returns the hits and the sites, by corpus, cluster and name."""
        sites = pd.concat([self._of(name).assign(place=place) for place, name in enumerate(names)])
        cluster, distinct = pd.factorize(sites["cluster"])
        counts = np.zeros((2, len(distinct), len(names), 2))
        where = (sites["corpus"] == self.second).to_numpy(int), cluster, sites["place"].to_numpy()
        np.add.at(counts, where, np.column_stack([sites["english"], np.ones(len(sites))]))
        return counts


def contrasts(comparisons: Sequence[TwoCorpora], names: Sequence[str], orders: Sequence[str]) -> pd.DataFrame:
    """Returns the tests. Constructions, orders, groups and the tests by word are each a family of Holm's."""
    rows = []
    for name in names:
        for two in comparisons:
            key = {"first": two.first, "second": two.second, "n_left_out": two.left_out}
            if two.group != ALL:
                rows.append(
                    two.rate_test(name).row(analysis="groups", group=f"{name}/{two.group}", method="rate", **key)
                )
                continue
            analysis = "orders" if name in orders else "rates"
            rows.append(two.rate_test(name).row(analysis=analysis, group=name, method="rate", **key))
            rows.append(two.test_by_word(name).row(analysis="word_constant", group=name, method="log_odds", **key))
    return adjust(contrast_table(rows), ["analysis"]).sort_values(
        "analysis", key=lambda kind: kind != "rates", kind="stable"
    )


def lemma_table(comparisons: Sequence[TwoCorpora], names: Sequence[str]) -> pd.DataFrame:
    rows = [row for two in comparisons if two.group == ALL for name in names for row in two.lemmas(name)]
    return pd.DataFrame(rows, columns=_LEMMAS)


def varying_orders(rates: pd.DataFrame, reference: str, orders: Sequence[str]) -> list[str]:
    rows = rates[(rates["data"] == reference) & (rates["group"] == ALL) & rates["construction"].isin(orders)]
    return rows.loc[varies(rows["rate"]) & (rows["n"] >= FEW), "construction"].tolist()


def pull_table(comparisons: Sequence[TwoCorpora], orders: Sequence[str], smallest: float) -> pd.DataFrame:
    """Returns each corpus's pull over all the orders, in each, and in each group. Each kind is a family of Holm's."""
    rows = [two.pull(orders, ALL if two.group == ALL else "group", two.group) for two in comparisons]
    rows += [two.pull([name], "order", name) for two in comparisons if two.group == ALL for name in orders]
    table = adjust(pd.DataFrame(rows, columns=[*_PULL, "ci90"]), ["kind"])
    conclusions = [
        conclude(row["p_adjusted"] < ALPHA, row["pull"], row["ci90"], smallest)
        if row["n_units"] >= FEW
        else "inconclusive"
        for row in table.to_dict("records")
    ]
    return table.assign(conclusion=conclusions, smallest_effect=smallest)[_PULL]

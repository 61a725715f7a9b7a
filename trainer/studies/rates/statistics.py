"""From the sites to each corpus's rates, the differences between corpora, and a corpus's pull towards English."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import ALL
from trainer.pairs.cells import varies
from trainer.stats.estimates import ALPHA, FEW, Estimate
from trainer.stats.inference import adjust, contrast_table
from trainer.stats.rates import Tally, common_odds_ratio, compare_rates, log_odds_shift, paired_rates
from trainer.studies.conclusions import conclude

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
    rows = []
    for group in (ALL, *groups):
        inside = sites if group == ALL else sites[sites["group"] == group]
        cells = inside.groupby(["corpus", "construction"]).indices
        for key in ((corpus, name) for corpus in corpora for name in names if group == ALL or (corpus, name) in cells):
            own = inside.iloc[cells.get(key, [])]
            counted = tally(own)
            rows.append(
                (*key, counted.n, counted.rate, *counted.interval, counted.hits, own["sentence"].nunique(), group)
            )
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
        aligned, left_out = "source" in segments, 0
        if aligned:
            versions = segments["source"].map(segments.loc[kept, "source"].value_counts())
            kept, left_out = kept & (versions == 2), int((kept & (versions == 1)).sum())
        return cls(first, second, group, sites[kept.to_numpy()[sites["segment"]]], aligned, left_out, seed)

    def rate_test(self, name: str) -> Estimate:
        if not self.aligned:
            own = self._of(name)
            return compare_rates(*(tally(own[own["corpus"] == corpus]) for corpus in (self.first, self.second)))
        first, second = self._counts([name])
        return paired_rates(first[:, 0], second[:, 0], np.arange(len(first)), self.seed)

    def test_by_word(self, name: str) -> Estimate:
        """Tests the difference with the word held constant, in log-odds."""
        own = self._of(name)
        columns = own["english"], own["corpus"] == self.second, own["lemma"].cat.codes, own["cluster"]
        return common_odds_ratio(*(column.to_numpy() for column in columns))

    def lemmas(self, name: str) -> Iterator[tuple[Any, ...]]:
        """Yields the words that add most to the difference in a rate, or take most from it. All would sum to it."""
        counts = self._of(name).groupby(["lemma", "corpus"], observed=True)["english"].agg(["sum", "size"])
        if counts.index.get_level_values("corpus").nunique() < 2:
            return
        hits, sites = (counts[column].unstack(fill_value=0)[[self.first, self.second]] for column in counts)
        excess = (hits - sites * hits[self.first].sum() / sites[self.first].sum()) / sites.sum()
        added = excess[self.second] - excess[self.first]
        for lemma in added.abs().nlargest(_LEMMAS_KEPT).index:
            numbers = (table.loc[lemma, corpus] for corpus in (self.first, self.second) for table in (hits, sites))
            yield self.first, self.second, name, lemma, added[lemma], *numbers

    def pull(self, orders: Sequence[str], kind: str, scope: str) -> Row:
        """Returns the mean shift in the log-odds of English order, over the orders that both corpora have."""
        orders = [name for name in orders if self._of(name)["corpus"].nunique() == 2]
        row = {"data": self.second, "reference": self.first, "scope": scope, "kind": kind, "n_cells": len(orders)}
        if not orders:
            return row | {"n_units": 0, "ci90": (math.nan, math.nan)}
        first, second = self._counts(orders)
        units = min(int(one.any((1, 2)).sum()) for one in (first, second))
        found = log_odds_shift(first, second, np.arange(len(first)), self.seed)
        estimate = {"pull": found.value, "ci_low": found.ci_low, "ci_high": found.ci_high, "p": found.p}
        return (
            row
            | estimate
            | {"detectable": found.detectable, "n_units": units, "orders": " ".join(orders), "ci90": found.ci90}
        )

    @cached_property
    def _places(self) -> dict[Any, Any]:
        return dict(self.sites.groupby("construction").indices)

    def _of(self, name: str) -> pd.DataFrame:
        return self.sites.iloc[self._places.get(name, [])]

    def _counts(self, names: Sequence[str]) -> np.ndarray:
        """Returns the hits and the sites, by corpus, cluster and name."""
        own = pd.concat([self._of(name).assign(place=place) for place, name in enumerate(names)])
        cluster, distinct = pd.factorize(own["cluster"])
        counts = np.zeros((2, len(distinct), len(names), 2))
        where = (own["corpus"] == self.second).to_numpy(int), cluster, own["place"].to_numpy()
        np.add.at(counts, where, np.column_stack([own["english"], np.ones(len(own))]))
        return counts


def contrasts(comparisons: Sequence[TwoCorpora], names: Sequence[str], orders: Sequence[str]) -> pd.DataFrame:
    """Returns the tests. Constructions, orders, groups and the tests by word are each a family of Holm's."""
    rows = []
    for name in names:
        for one in comparisons:
            key = {"first": one.first, "second": one.second, "n_left_out": one.left_out}
            if one.group != ALL:
                rows.append(
                    one.rate_test(name).row(analysis="groups", group=f"{name}/{one.group}", method="rate", **key)
                )
                continue
            analysis = "orders" if name in orders else "rates"
            rows.append(one.rate_test(name).row(analysis=analysis, group=name, method="rate", **key))
            rows.append(one.test_by_word(name).row(analysis="word_constant", group=name, method="log_odds", **key))
    return adjust(contrast_table(rows), ["analysis"]).sort_values(
        "analysis", key=lambda kind: kind != "rates", kind="stable"
    )


def lemma_table(comparisons: Sequence[TwoCorpora], names: Sequence[str]) -> pd.DataFrame:
    rows = [row for one in comparisons if one.group == ALL for name in names for row in one.lemmas(name)]
    return pd.DataFrame(rows, columns=_LEMMAS)


def varying_orders(rates: pd.DataFrame, reference: str, orders: Sequence[str]) -> list[str]:
    own = rates[(rates["data"] == reference) & (rates["group"] == ALL) & rates["construction"].isin(orders)]
    return own.loc[own["rate"].map(varies) & (own["n"] >= FEW), "construction"].tolist()


def pull_table(comparisons: Sequence[TwoCorpora], orders: Sequence[str], smallest: float) -> pd.DataFrame:
    """Returns each corpus's pull over all the orders, in each, and in each group. Each kind is a family of Holm's."""
    rows = [one.pull(orders, ALL if one.group == ALL else "group", one.group) for one in comparisons]
    rows += [one.pull([name], "order", name) for one in comparisons if one.group == ALL for name in orders]
    table = adjust(pd.DataFrame(rows, columns=[*_PULL, "ci90"]), ["kind"])
    conclusions = [
        conclude(row["p_adjusted"] < ALPHA, row["pull"], row["ci90"], smallest)
        if row["n_units"] >= FEW
        else "inconclusive"
        for row in table.to_dict("records")
    ]
    return table.assign(conclusion=conclusions, smallest_effect=smallest)[_PULL]

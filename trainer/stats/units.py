"""The independent units of a test or an interval. Every analysis finds its units here, before it counts anything.

Rows with equal content repeat each other, and count once. Rows from one source are not independent, so a test clusters
by source, and a floor such as `FEW` counts sources.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True)
class Units:
    """The rows that count, and their sources."""

    rows: np.ndarray  # the place of the first row with each content
    sources: np.ndarray  # of those rows
    of_row: np.ndarray  # for every row, the number among `rows` of the one that it repeats or is

    @property
    def repeats(self) -> int:
        return len(self.of_row) - len(self.rows)

    @property
    def firsts(self) -> np.ndarray:
        """Returns, for every row, the place of the first row with its content."""
        return self.rows[self.of_row]

    def once(self, values: Any) -> np.ndarray:
        """Returns the values of the rows that count, from those of all rows."""
        return np.asarray(values)[self.rows]

    def mean(self, values: Any) -> np.ndarray:
        """Returns the mean of each row that counts and its repeats, as of an item's ratings. NaN is passed over."""
        return pd.Series(np.asarray(values, float)).groupby(self.of_row).mean().to_numpy()


def find_units(
    content: pd.DataFrame | Iterable[Hashable], sources: Iterable[Hashable] | None = None, apart: Any = None
) -> Units:
    """Returns the units of some rows. With no `sources`, each content is its own.

    Sources that share a content become one. Equal rows that differ in `apart`, as in their label, all count.
    """
    same = _codes(content)
    of_row = same if apart is None else _codes(pd.DataFrame({"content": same, "apart": _codes(apart)}))
    rows = np.unique(of_row, return_index=True)[1]
    if sources is None or not len(rows):
        return Units(rows, same[rows], of_row)
    source, names = pd.factorize(pd.Series(list(sources)))
    first_source = source[np.unique(same, return_index=True)[1]][same]
    links = sparse.coo_array((np.ones(len(source)), (source, first_source)), shape=(len(names), len(names)))
    joined = sparse.csgraph.connected_components(links, directed=False)[1]
    name_of_joined = names.to_numpy()[np.unique(joined, return_index=True)[1]]
    return Units(rows, name_of_joined[joined[source[rows]]], of_row)


def count_units(sources: Any) -> int:
    return len(pd.unique(np.asarray(sources)))


def repeats_notice(count: int, what: str, where: str = "mean, interval and test") -> str:
    """Returns the notice for rows that repeat others, or '' if there are none."""
    if not count:
        return ""
    return f"{count:,} {what} repeat an earlier one. Equal ones count once in every {where}."


def _codes(content: pd.DataFrame | Iterable[Hashable]) -> np.ndarray:
    """Numbers the distinct contents in the order in which they first occur."""
    if isinstance(content, pd.DataFrame):
        columns = content.set_axis(range(content.shape[1]), axis=1).reset_index(drop=True)
        return columns.groupby(list(columns), sort=False, dropna=False).ngroup().to_numpy()
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(one, len(numbers)) for one in content], int)

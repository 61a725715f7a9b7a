"""The independent units of a test or an interval.

Rows with an equal `content` repeat each other, and count once. Rows with one `source_id` are not independent, so a test
clusters by source, and a floor such as `FEW` counts sources.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


def content_of(columns: pd.DataFrame) -> np.ndarray:
    """Returns a number for each row, which is equal for two rows if all their cells are."""
    return pd.util.hash_pandas_object(columns, index=False).to_numpy()


def distinct(rows: pd.DataFrame, apart: str | None = None) -> pd.DataFrame:
    """Returns the rows that count: the first with each `content`, under the `source_id` that tests are to cluster by.

    Equal rows that differ in the column `apart`, such as a label, all count. The result has no `content`.
    """
    if "content" not in rows:
        return rows
    if not rows["content"].is_unique:
        rows = rows.assign(source_id=linked_sources(rows["content"], rows.get("source_id", rows["content"])))
        rows = rows.drop_duplicates(["content", apart] if apart else "content")
    return rows.drop(columns="content")


def linked_sources(contents: pd.Series, sources: pd.Series) -> np.ndarray:
    """Returns each row's source, with those that share a content made one, under the name of the first."""
    source, names = pd.factorize(sources)
    first_with_content = pd.Series(source).groupby(contents.to_numpy()).transform("first").to_numpy()
    links = sparse.coo_array((np.ones(len(source)), (source, first_with_content)), shape=(len(names), len(names)))
    _, component = sparse.csgraph.connected_components(links, directed=False)
    _, first_of_component = np.unique(component, return_index=True)
    return np.asarray(names)[first_of_component[component[source]]]


def count_units(sources: Any) -> int:
    return len(pd.unique(np.asarray(sources)))


def repeats_notice(count: int, what: str, where: str = "mean, interval and test") -> str:
    """Returns the notice for rows that repeat others, or '' if there are none."""
    if not count:
        return ""
    return f"{count:,} {what} repeat an earlier one. Equal ones count once in every {where}."

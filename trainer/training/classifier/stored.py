"""examples.csv: a run's examples with their splits, as it writes them and as a resumed run reads them back."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.corpora.items import Example
from trainer.runs.run import read_table

COLUMNS = ["split", "item_id", "source_id", "kind", "text", "label", "subject"]


def example_table(examples: Sequence[Example]) -> pd.DataFrame:
    """Returns the examples as a table, with the column `data` if a held-out split comes from several files."""
    table = pd.DataFrame({name: [getattr(example, name) for example in examples] for name in [*COLUMNS, "data"]})
    several = table[table["split"] != "train"].groupby("split")["data"].nunique().max() > 1
    return table if several else table.drop(columns="data")


def examples_of(table: pd.DataFrame) -> list[Example]:
    rows = table.filter([*COLUMNS, "data"]).to_dict("records")
    return [Example(**{str(name): cell for name, cell in row.items()}) for row in rows]


def hashed_rows(table: pd.DataFrame) -> Iterable[Any]:
    """Returns what the hash of a run's data is taken over."""
    return zip(*(table[name].tolist() for name in ("split", "item_id", "text", "label")), strict=True)


def read_examples(folder: Path) -> pd.DataFrame | None:
    """Returns a run's examples.csv, or None if it is missing or damaged."""
    try:
        table = read_table(folder / "examples.csv")
    except (OSError, ValueError):
        return None
    return table if set(COLUMNS) <= set(table) else None


def difference(before: pd.DataFrame, now: pd.DataFrame) -> str:
    """Says how two tables of examples differ, or returns ''. Order and sources decide the batches, so they count."""
    old, new = (list(table.filter([*COLUMNS, "fold"]).itertuples(index=False)) for table in (before, now))
    if set(old) != set(new):
        return f"{len({*new} - {*old}):,} example(s) are new or changed, and {len({*old} - {*new}):,} are gone"
    return "" if old == new else "its rows are in another order"

"""Items: the one table that readers and grammars hand to the modules and the studies.

It has a row for each text. A study may add columns of its own, such as a pair's `construction`, and they come back
beside the scores. Pairs and labelled examples are tables too, in the shape in which a run writes them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

Span = tuple[int, int]

ALL = "all"
GOOD = "good"
BAD = "bad"
OVERALL = "overall"  # the group of all pairs together
ENGLISH = "english"
OTHER = "other"
SIDES = (ENGLISH, OTHER)
CONTROL = "control"


@dataclass(frozen=True, slots=True)
class Item:
    """One row of the table of items. The sides of a pair share an `item_id`, and differ in `condition`."""

    item_id: str
    text: str
    condition: str = ALL
    context: str = ""  # seen by the model, never scored
    target: Span | None = None  # character offsets into `text`
    group: str = ""  # a paradigm, a construction or a kind of edit
    source_id: str = ""  # the sentence it was made from, where several items share one
    target_only: bool = False  # spares it the scores that cost a pass for every token
    window: Span | None = None  # where it differs from the other side of its pair
    prompt: str = ""  # the label of the prompt that made its context, where a run has several
    version_of: str = ""  # the item in whose cells it is one of several texts
    label: int | None = None  # 1 where its table says that it is acceptable
    cells: Mapping[str, str] = field(default_factory=dict)  # every column of the user's row, by name
    levels: Mapping[str, str] = field(default_factory=dict)  # of each factor
    measures: Mapping[str, float] = field(default_factory=dict)  # ratings or times; NaN where empty


_ITEM_TYPES = {column.name: column.type if column.type in (str, bool) else object for column in fields(Item)}
_SCORED_COLUMNS = ["item_id", "text", "condition", "context", "target", "group", "source_id", "target_only"]

# Each column of a table of pairs, with its default.
_PAIR_COLUMNS: dict[str, Any] = {
    "item_id": "",
    "language": "",
    "construction": "",
    "source_id": "",
    "original": "",  # "english" or "other": the side that was found in a corpus, where that is known
    ENGLISH: "",
    OTHER: "",
    "context": "",
    CONTROL: "",  # the shorter form, with a neutral word in the place of the extra one
    "person": "",
    "origin": "",  # such as "native" or "translated"
    "ratio_word": "",  # where one form has a word more: the word whose probability gives the corpus ratio
    "initial": False,  # the edit touches the start of the sentence, and so its capital
    "is_swap": False,  # it is one of the atlas's
    "targets": {},  # the span of `ratio_word`, by side
    "cells": {},  # the columns of the user's row that are none of these
}
# And of a table of the classifier's examples.
_EXAMPLE_COLUMNS: dict[str, Any] = {
    "split": "",  # "train", "val" or "test", where it is known
    "item_id": "",
    "source_id": "",
    "kind": "original",  # or the edit that made it
    "text": "",
    "label": 1,  # 1 is acceptable
    "subject": "",  # "dropped" or "overt" in this very text, where that is known
    "data": "",  # the file, the sheet or the language that it comes from
}


def item_table(items: Iterable[Item]) -> pd.DataFrame:
    rows = list(items)
    columns = {name: pd.Series([getattr(row, name) for row in rows], dtype=kind) for name, kind in _ITEM_TYPES.items()}
    return pd.DataFrame(columns)


def item_rows(items: pd.DataFrame) -> list[Item]:
    return list(map(Item, *(items[name].tolist() for name in _ITEM_TYPES)))


def hashed_rows(items: pd.DataFrame) -> Iterable[tuple[Any, ...]]:
    """Returns what a run's scores depend on, for each item. Stored runs hold a hash of it."""
    return zip(*(items[name].tolist() for name in _SCORED_COLUMNS), strict=True)


def pair_table(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Returns a table with a row for each sentence in an English-like form and in another."""
    return _table(list(rows), _PAIR_COLUMNS)


def example_table(rows: Iterable[Mapping[str, Any]], **more_columns: Any) -> pd.DataFrame:
    """Returns a table with a row for each labelled text."""
    return _table(list(rows), _EXAMPLE_COLUMNS | more_columns)


def _table(rows: list[Mapping[str, Any]], defaults: Mapping[str, Any]) -> pd.DataFrame:
    columns = {}
    for name, default in defaults.items():
        kind = object if isinstance(default, dict) else type(default)
        columns[name] = pd.Series([row.get(name, default) for row in rows], dtype=kind)
    return pd.DataFrame(columns)

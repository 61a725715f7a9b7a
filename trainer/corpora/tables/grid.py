"""Cells as a format's reader finds them, before any column has a meaning."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from trainer.corpora.decoding import MAX_LINE_CHARS
from trainer.corpora.words import final_break

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Unusable:
    """A cell that is an error only if its column is used."""

    cause: str
    shown: str = ""  # as text, for the output


class StoredNumber(str):
    """A number that its file held as a number, so that its point can only be a decimal one."""

    __slots__ = ()


Cell = str | Unusable
ABSENT = Unusable("is missing from this record.")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[Cell]
    fault: str = ""  # why the whole row cannot be read
    struck: frozenset[int] = frozenset()  # the places of the cells that are struck through
    breaks: Mapping[int, str] | None = None  # the line breaks that ended a cell, by its place; a context keeps them

    @property
    def texts(self) -> list[str]:
        return [cell if isinstance(cell, str) else "" for cell in self.cells]

    @property
    def is_blank(self) -> bool:
        return not self.fault and all(cell == "" or cell is ABSENT for cell in self.cells)


@dataclass(frozen=True)
class Grid:
    """A file, a sheet or a split."""

    name: str  # for messages
    rows: list[Row]
    header: list[str] | None = None  # where the format holds it apart from the rows
    part: str = ""  # the name of the sheet or split
    delimited: bool = False  # then a row of another width is a fault


def to_cell(value: object) -> Cell:
    """Returns a typed value as the text that a CSV file would hold."""
    if isinstance(value, Unusable):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, str):
        if len(value) > MAX_LINE_CHARS:
            return Unusable(
                f"has more than {MAX_LINE_CHARS:,} characters. Split it up.", _NOT_TEXT.sub("\ufffd", value)
            )
        if _NOT_TEXT.search(value):
            return Unusable("has a NUL or half of a Unicode character. Remove it.", _NOT_TEXT.sub("\ufffd", value))
        return unicodedata.normalize("NFC", value).strip()
    if isinstance(value, int | float):
        return StoredNumber(str(value).removesuffix(".0"))
    shown = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    return Unusable(f"holds a {type(value).__name__}, not text. Store it as text.", _NOT_TEXT.sub("\ufffd", shown))


def to_row(line: int, values: Iterable[object]) -> Row:
    values = list(values)
    return Row(line, [to_cell(value) for value in values], breaks=final_breaks(values))


def final_breaks(values: Sequence[object]) -> dict[int, str] | None:
    texts = ((place, value) for place, value in enumerate(values) if isinstance(value, str) and "\n" in value)
    return {place: end for place, text in texts if (end := final_break(text))} or None

"""Reads a cell as a label or a number, however people and their spreadsheets write them."""

import math
import re
from collections.abc import Sequence

from trainer.corpora.columns import TABLE_WORDS, fold

_WORDS = dict.fromkeys(TABLE_WORDS["acceptable"] + TABLE_WORDS["affirmative"], 1)
_WORDS |= dict.fromkeys(TABLE_WORDS["unacceptable"] + TABLE_WORDS["negative"], 0)
HIDDEN = {"-1", "-1.0"}  # benchmarks hide their test labels behind -1
_LABEL_NUMBER = re.compile(r"([01])(?:[.,]0+)?(?:[eE]\+?0+)?")
_WORD = re.compile(r"\w[\w -]*")  # `?yes` is a doubt, not a label
NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "–", "—"}
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")
# With decimals after them, or spaces between them, groups of thousands leave no doubt.
_THOUSANDS = re.compile(
    r"-?\d{1,3}(?:(,)\d{3})+\.\d+|-?\d{1,3}(?:(\.)\d{3})+,\d+|-?\d{1,3}(?:([\s'’])\d{3})+(?:[.,]\d+)?"
)
_HUNDREDS = re.compile(r"-?\d{3}")


def parse_label(cell: str) -> int | None:
    if number := _LABEL_NUMBER.fullmatch(cell):
        return int(number[1])
    return _WORDS.get(fold(cell)) if _WORD.fullmatch(cell) else None


def parse_number(cell: str) -> float | None:
    """Returns a cell's number: NaN for a missing value, and None for what is no number."""
    if cell.casefold() in _MISSING:
        return math.nan
    if grouped := _THOUSANDS.fullmatch(cell):
        cell = cell.replace(grouped[1] or grouped[2] or grouped[3], "")
    return float(cell.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(cell) else None


def groups_thousands(cells: Sequence[str]) -> bool:
    """Tells whether a column has 1,250 beside 980, and nothing to show that its comma is a decimal one."""
    with_comma = [cell for cell in cells if "," in cell]
    return bool(with_comma) and all(map(_GROUPED.fullmatch, with_comma)) and any(map(_HUNDREDS.fullmatch, cells))

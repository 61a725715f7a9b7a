"""Reads a cell as a label, a number or a list, however people and their programs write them."""

import ast
import json
import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

from trainer.corpora.columns import TABLE_WORDS, fold

_WORDS = dict.fromkeys(TABLE_WORDS["acceptable"] + TABLE_WORDS["affirmative"], 1)
_WORDS |= dict.fromkeys(TABLE_WORDS["unacceptable"] + TABLE_WORDS["negative"], 0)
HIDDEN = {"-1", "-1.0"}  # benchmarks hide their test labels behind -1
_LABEL_NUMBER = re.compile(r"([01])(?:[.,]0+)?(?:[eE]\+?0+)?")
_WORD = re.compile(r"\w[\w -]*")  # `?yes` is a doubt, not a label
NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "–", "—"}
_MAY_BE_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
# With decimals after them, or spaces between them, groups of thousands leave no doubt.
_THOUSANDS = re.compile(
    r"-?\d{1,3}(?:(,)\d{3})+\.\d+|-?\d{1,3}(?:(\.)\d{3})+,\d+|-?\d{1,3}(?:([\s'’])\d{3})+(?:[.,]\d+)?"
)
_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_LIST = re.compile(rf"\[\s*(?:{_STRING}[\s,]*)*\]|c\((?:{_STRING}[\s,]*)+\)")  # as JSON, Python, NumPy and R write one
_NESTED = re.compile(rf"\[\s*{_STRING}\s*,|(\[\s*[\[{{]|\{{)\s*{_STRING}\s*[:,\]]")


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


def doubtful_numbers(cells: Sequence[str]) -> set[str]:
    """Returns the cells of a column, such as 1.250 or 1,250, whose mark may well stand for thousands.

    That is so beside hundreds or beside the other mark, unless some cell shows that the mark is a decimal one.
    """
    doubtful: set[str] = set()
    numbers = {cell: abs(number) for cell in set(cells) if (number := parse_number(cell))}
    for mark, other in (".,", ",."):
        ending = {cell for cell in numbers if cell.rfind(mark) > cell.rfind(other)}  # which have it as their last mark
        others = (cell for cell in numbers if cell not in ending)
        if all(map(_MAY_BE_GROUPED.fullmatch, ending)) and any(
            other in cell or numbers[cell] >= 100 for cell in others
        ):
            doubtful |= ending
    return doubtful


def parse_list(cell: str) -> list[str] | None:
    """Returns the texts of a cell that holds a list of them, or None if it holds none."""
    if not _LIST.fullmatch(cell):
        return None

    def unquoted(string: str) -> str:
        with suppress(ValueError):
            return str(json.loads(string))
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(string))
        return string[1:-1]

    return [unquoted(string) for string in re.findall(_STRING, cell)]


def is_nested(cell: str) -> bool:
    """Tells whether a cell begins as a list or a record does, whatever follows."""
    return bool(_NESTED.match(cell))

"""Reads a table's rows as pairs of an English-like form and another."""

from collections.abc import Iterator
from typing import Any

from trainer.corpora.columns import fold
from trainer.corpora.items import ENGLISH, OTHER, SIDES, Pair
from trainer.corpora.log import UniqueIds
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.table import InputTable
from trainer.corpora.tables.values import parse_label
from trainer.corpora.words import word_spans

# Each column that can name the original, with its spellings.
_ORIGINALS = {
    "original": {"english": "english", "other": "other"},
    "direction": {"from_english": "english", "to_english": "other"},
}
_DETAILS = ("context", "control", "person", "origin", "language")


def table_pairs(table: InputTable, ids: UniqueIds) -> Iterator[Pair]:
    construction = "construction" if table.columns.group is None else "group"
    table.check("id", "source_id", "initial", construction, *_ORIGINALS, *_DETAILS)
    struck = table.struck_lines("id", *SIDES)
    if struck:
        table.log.notice(table.name, f"{len(struck):,} struck-through row(s) were left out, from line {min(struck)}.")
    # These sort the pairs, so an empty cell among filled ones would make up a group of its own.
    sorting = [role for role in ("language", construction) if any(table.values(role))]
    for row in (row for row in table.rows if row.line not in struck):
        with table.log.rejecting():
            for role in sorting:
                if not table.get(row, role):
                    cure = "Fill it in, as the other rows have one, or delete the row."
                    raise table.error(row, f"'{table.name_of(role)}' is empty. {cure}")
            english, other = (table.get(row, side) for side in SIDES)
            if not (english and other):
                raise table.error(row, f"'{OTHER if english else ENGLISH}' is empty. Fill it in, or delete the row.")
            if english.split() == other.split():
                raise table.error(row, "the two sides are the same. Change one, or delete the row.")
            details: dict[str, Any] = {role: table.get(row, role) for role in _DETAILS}
            details |= {"original": _original(table, row), "initial": _initial(table, row)}
            source_id, name = table.get(row, "source_id"), table.get(row, construction) or table.stem
            item_id, cells = ids.claim(table.row_id(row)), table.own_cells(row)
            if details["language"]:
                cells["language"] = details["language"]
            yield Pair(item_id, source_id or item_id, name, english, other, cells=cells, **details)


def _original(table: InputTable, row: Row) -> str:
    named: set[str] = set()
    for role, spellings in _ORIGINALS.items():
        if table.has(role):
            cell = table.get(row, role)
            sides = {side for spelling, side in spellings.items() if fold(spelling) == fold(cell)}
            if not sides and not (named and role == "direction"):  # beside `original`, it may mean something else
                found = repr(cell[:40]) if cell else "empty"
                raise table.error(row, f"'{role}' is {found}. Write {' or '.join(spellings)}.")
            named |= sides
    if len(named) > 1:
        raise table.error(row, "'original' and 'direction' disagree: to_english means that the original is other.")
    return named.pop() if named else ""


def _initial(table: InputTable, row: Row) -> bool:
    """Tells whether the edit is at the start: as the row says, or else by the first words of its two sides."""
    if not (cell := table.get(row, "initial")):
        texts = (table.get(row, side) for side in SIDES)
        return len({text[slice(*spans[0])] for text in texts if (spans := word_spans(text))}) > 1
    if (label := parse_label(cell)) is None:
        raise table.error(row, f"'initial' is '{cell[:40]}'. Write true or false.")
    return bool(label)

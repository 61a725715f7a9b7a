"""A table's rows as contrasts between an English-like form and another."""

from collections.abc import Iterator
from typing import Any

from trainer.corpora.columns import fold
from trainer.corpora.ids import UniqueIds
from trainer.corpora.items import ContrastRow
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.labels import parse_label
from trainer.corpora.tables.table import Table
from trainer.errors import InputError

SIDES = ("english", "other")
# Each column that can name the original, with its spellings.
_ORIGINALS = {
    "original": {"english": "english", "other": "other"},
    "direction": {"from_english": "english", "to_english": "other"},
}
_COPIED = ("context", "control", "person", "origin")


def table_contrasts(table: Table, ids: UniqueIds) -> Iterator[ContrastRow]:
    construction = "construction" if table.columns.group is None else "group"
    table.check("id", "source_id", "initial", construction, *_ORIGINALS, *_COPIED)
    struck = table.struck_lines("id", *SIDES)
    if struck:
        table.log.notice(table.name, f"{len(struck):,} struck-through row(s) were left out, from line {min(struck)}.")
    for row in table.rows:
        if row.line in struck:
            continue
        try:
            english, other = (table.get(row, side) for side in SIDES)
            if not (english and other):
                raise table.error(
                    row, f"'{'other' if english else 'english'}' is empty. Fill it in, or delete the row."
                )
            if english.split() == other.split():
                raise table.error(row, "the two sides are the same. Change one, or delete the row.")
            original, initial = _original(table, row), _initial(table, row)
            copied: dict[str, Any] = {role: table.get(row, role) for role in _COPIED}
            source_id, name = table.get(row, "source_id"), table.get(row, construction) or table.stem
            item_id = ids.claim(table.row_id(row))
        except InputError as error:
            table.log.reject(error)
            continue
        ids_and_sides = item_id, source_id or item_id, name, english, other
        yield ContrastRow(*ids_and_sides, original, initial=initial, cells=table.cells(row), **copied)


def _original(table: Table, row: Row) -> str:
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


def _initial(table: Table, row: Row) -> bool | None:
    if not (cell := table.get(row, "initial")):
        return None
    if (label := parse_label(cell)) is None:
        raise table.error(row, f"'initial' is '{cell[:40]}'. Write true or false.")
    return bool(label)

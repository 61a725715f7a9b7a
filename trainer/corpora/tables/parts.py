"""A table whose rows are the words or regions of its texts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainer.corpora.log import UniqueIds
from trainer.corpora.tables.design import DesignColumns
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.numbers import NumberColumn
from trainer.corpora.tables.table import InputTable
from trainer.errors import InputError


class _Part(NamedTuple):
    row: Row
    text: str
    position: float | None  # as its table numbers it
    measures: dict[str, float]


def table_parts(table: InputTable, ids: UniqueIds, prefix: str) -> list[dict[str, Any]]:
    """Returns a part for each row, in their order. Those with one `item_id` and `condition` make up a text.

    A part's `place` counts from 0 in its text, and its `region` sets it beside the parts of other texts.
    `prefix` goes before each id, where several tables may use the same ones.
    """
    table.check("id", "group", "context", "position", "region")
    if table.columns.id is None and not table.has("id"):
        raise InputError(
            table.name,
            None,
            "found no column that says which text a part belongs to. Name it with --columns.id NAME, "
            "or give --columns.id '' if the whole file is one text.",
        )
    design = DesignColumns(table)
    positions = _positions(table)
    texts: dict[tuple[str, str, str], list[_Part]] = defaultdict(list)
    for row in table.rows:
        with table.log.rejecting():
            given = table.get(row, "id") if table.has("id") else table.stem
            if not given:
                raise table.error(row, "the id is empty. Give every part of a text the same id.")
            # A column such as `category` may describe the word, so only one that is asked for divides the texts.
            group = table.get(row, "group") if table.columns.group else ""
            position = positions.get(row, needed=True) if positions else None
            part = _Part(row, table.get(row, "part"), position, design.measures(row))
            texts[group, given, design.condition(row)].append(part)

    item_ids: dict[tuple[str, str], str] = {}
    by_line = {}
    for (group, given, condition), parts in texts.items():
        if (group, given) not in item_ids:
            item_ids[group, given] = ids.claim("-".join(filter(None, [prefix, group, given])))
        of_text = {
            "item_id": item_ids[group, given],
            "condition": condition,
            "context": _context(table, given, [part.row for part in parts]),
            "levels": design.levels(parts[0].row),
        }
        for part, place in zip(parts, _places(table, given, parts), strict=True):
            of_row = {"text": part.text, "cells": table.cells(part.row), "measures": part.measures}
            by_line[part.row.line] = of_text | of_row | place
    _warn(table, len(texts))
    lone = [parts[0].row.line for parts in texts.values() if len(parts) == 1]
    if 0 < 2 * len(lone) <= len(texts):
        table.log.notice(
            table.name,
            f"{len(lone):,} row(s) are a text to themselves, the first at line {lone[0]}. If an id or a condition "
            "is mistyped there, correct it: the rest of its text is scored without it.",
        )
    return [by_line[line] for line in sorted(by_line)]


def _positions(table: InputTable) -> NumberColumn | None:
    """Returns the column that orders each text's parts. One with no digit in it means something else."""
    if not table.has("position"):
        return None
    name = table.name_of("position")
    if not any(character.isdecimal() for cell in table.values("position") for character in cell):
        table.log.notice(table.name, f"'{name}' holds no numbers, so the parts are read in the order of the rows.")
        table.ignore("position")
        return None
    table.note_roles(position=name)
    fix = "Number every part of a text. To read the parts in the order of the rows, rename or delete the column."
    return NumberColumn(table, name, table.place("position"), fix)


def _context(table: InputTable, given: str, rows: list[Row]) -> str:
    """Returns a text's context, which may stand in one of its rows or in all."""
    contexts = {context: row for row in reversed(rows) if (context := table.get(row, "context"))}
    if len(contexts) > 1:
        first, second = sorted(contexts.values(), key=lambda row: row.line)[:2]
        raise table.error(
            second,
            f"'{given}' has another '{table.name_of('context')}' at line {first.line}, and a text has one context. "
            "Make them the same, or ignore the column: --columns.context ''.",
        )
    return next(iter(contexts), "")


def _places(table: InputTable, given: str, parts: list[_Part]) -> Iterator[dict[str, Any]]:
    """Yields each part's place and region. Rows with one position, as of several readers, share a place."""
    positions = [part.position for part in parts if part.position is not None] or _counted(table, parts)
    places = {position: place for place, position in enumerate(sorted(set(positions)))}
    if max(places) - min(places) >= len(places) and not table.has("region"):
        table.log.notice(table.name, f"'{table.name_of('position')}' skips a number, so some text may lack a part.")
    first_at: dict[float, _Part] = {}
    for position, part in zip(positions, parts, strict=True):
        first = first_at.setdefault(position, part)
        if first.text != part.text:
            raise table.error(
                part.row,
                f"'{given}' has another part at this '{table.name_of('position')}', at line {first.row.line}. "
                "Name the columns that tell its texts apart with --columns.id, --columns.condition or --columns.group.",
            )
        yield {"place": places[position], "region": table.get(part.row, "region") or f"{position:g}"}


def _counted(table: InputTable, rows: list[_Part]) -> list[float]:
    """Numbers a text's rows in their order: afresh for each participant, if all of them have the same parts."""
    by_reader: dict[str, list[str]] = defaultdict(list)
    positions: list[float] = []
    for part in rows:
        read_so_far = by_reader[table.get(part.row, "reader")]
        read_so_far.append(part.text)
        positions.append(len(read_so_far))
    if len({tuple(parts) for parts in by_reader.values()}) == 1:
        return positions
    if len({parts[0] for parts in by_reader.values()}) == len(by_reader):  # the column means something else
        return [float(number) for number in range(1, len(rows) + 1)]
    raise table.error(
        rows[0].row,
        f"this text has other parts for each '{table.name_of('reader')}', so their places are not known. "
        "Add a column named position that numbers each text's parts.",
    )


def _warn(table: InputTable, texts: int) -> None:
    if texts == len(table.rows) > 1:
        table.log.notice(
            table.name, "every text has one part. Name the column that its parts share: --columns.id NAME."
        )
    elif table.columns.id is None:
        table.log.notice(table.name, f"rows with one '{table.name_of('id')}' are read as one text.")
    if table.log.skipped:
        table.log.notice(table.name, "a skipped row is missing from its text, which changes the scores around it.")

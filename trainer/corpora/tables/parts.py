"""A table whose rows are the words or regions of its texts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from trainer.corpora.items import PartRow, Passage
from trainer.corpora.log import UniqueIds
from trainer.corpora.tables.design import DesignColumns
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.numbers import NumberColumn
from trainer.corpora.tables.table import InputTable
from trainer.errors import InputError


class _Placed(NamedTuple):
    row: Row
    part: PartRow
    position: float | None


def table_passages(table: InputTable, ids: UniqueIds, numbers: Iterator[int], prefix: str) -> Iterator[Passage]:
    """Yields a text for the rows of each id and condition. Each row takes the next of `numbers`.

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
    design, positions = DesignColumns(table), _positions(table)
    texts: dict[tuple[str, str, str], list[_Placed]] = defaultdict(list)
    for row in table.rows:
        with table.log.rejecting():
            given = table.get(row, "id") if table.has("id") else table.stem
            if not given:
                raise table.error(row, "the id is empty. Give every part of a text the same id.")
            # A column such as `category` may describe the word, so only one that is asked for divides the texts.
            group = table.get(row, "group") if table.columns.group else ""
            position = positions.get(row, needed=True) if positions else None
            part = PartRow(next(numbers), table.get(row, "part"), 0, "", table.cells(row), design.measures(row))
            texts[group, given, design.condition(row)].append(_Placed(row, part, position))
    item_ids: dict[tuple[str, str], str] = {}
    for (group, given, condition), rows in texts.items():
        if (group, given) not in item_ids:
            item_ids[group, given] = ids.claim("-".join(filter(None, [prefix, group, given])))
        context, levels = _context(table, given, [one.row for one in rows]), design.levels(rows[0].row)
        yield Passage(item_ids[group, given], condition, group, context, levels, _in_order(table, given, rows))
    _warn(table, len(texts))
    lone = [rows[0].row.line for rows in texts.values() if len(rows) == 1]
    if 0 < 2 * len(lone) <= len(texts):
        table.log.notice(
            table.name,
            f"{len(lone):,} row(s) are a text to themselves, the first at line {lone[0]}. If an id or a condition "
            "is mistyped there, correct it: the rest of its text is scored without it.",
        )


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
    cure = "Number every part of a text. To read the parts in the order of the rows, rename or delete the column."
    return NumberColumn(table, name, table.place("position"), cure)


def _context(table: InputTable, given: str, rows: list[Row]) -> str:
    """Returns a text's context, which may stand in one of its rows or in all."""
    found = {context: row for row in reversed(rows) if (context := table.get(row, "context"))}
    if len(found) > 1:
        first, second = sorted(found.values(), key=lambda row: row.line)[:2]
        raise table.error(
            second,
            f"'{given}' has another '{table.name_of('context')}' at line {first.line}, and a text has one context. "
            "Make them the same, or ignore the column: --columns.context ''.",
        )
    return next(iter(found), "")


def _in_order(table: InputTable, given: str, rows: list[_Placed]) -> tuple[PartRow, ...]:
    """Returns each row with its place in the text. Rows with one position, as of several readers, share a place."""
    positions = [placed.position for placed in rows if placed.position is not None] or _counted(table, rows)
    places = {position: place for place, position in enumerate(sorted(set(positions)))}
    if max(places) - min(places) >= len(places) and not table.has("region"):
        table.log.notice(table.name, f"'{table.name_of('position')}' skips a number, so some text may lack a part.")
    seen: dict[float, tuple[Row, PartRow]] = {}
    placed = []
    for position, (row, part, _) in zip(positions, rows, strict=True):
        other_row, other = seen.setdefault(position, (row, part))
        if other.text != part.text:
            raise table.error(
                row,
                f"'{given}' has another part at this '{table.name_of('position')}', at line {other_row.line}. "
                "Name the columns that tell its texts apart with --columns.id, --columns.condition or --columns.group.",
            )
        region = table.get(row, "region") or f"{position:g}"
        placed.append(part._replace(place=places[position], region=region))
    return tuple(placed)


def _counted(table: InputTable, rows: list[_Placed]) -> list[float]:
    """Numbers a text's rows in their order: afresh for each participant, if all of them have the same parts."""
    by_reader: dict[str, list[str]] = defaultdict(list)
    positions: list[float] = []
    for row, part, _ in rows:
        read_so_far = by_reader[table.get(row, "reader")]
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

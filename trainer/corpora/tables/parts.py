"""A table whose rows are the words or regions of its texts."""

from collections import defaultdict
from collections.abc import Iterator

from trainer.corpora.columns import USUAL_NAMES
from trainer.corpora.items import PartRow, Passage
from trainer.corpora.log import UniqueIds
from trainer.corpora.tables.design import DesignColumns
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.table import InputTable
from trainer.corpora.tables.values import parse_number
from trainer.errors import InputError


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
    design = DesignColumns(table)
    if not all(cell and parse_number(cell) is not None for cell in table.values("position")):
        table.ignore("position")
    texts: dict[tuple[str, str, str], list[tuple[Row, PartRow]]] = defaultdict(list)
    for row in table.rows:
        with table.log.rejecting():
            given = table.get(row, "id") if table.has("id") else table.stem
            if not given:
                raise table.error(row, "the id is empty. Give every part of a text the same id.")
            # A column such as `category` may describe the word, so only one that is asked for divides the texts.
            group = table.get(row, "group") if table.columns.group else ""
            part = PartRow(next(numbers), table.get(row, "part"), 0, "", table.cells(row), design.measures(row))
            texts[group, given, design.condition(row)].append((row, part))
    item_ids: dict[tuple[str, str], str] = {}
    for (group, given, condition), rows in texts.items():
        if (group, given) not in item_ids:
            item_ids[group, given] = ids.claim("-".join(filter(None, [prefix, group, given])))
        first = rows[0][0]
        context, levels = table.get(first, "context"), design.levels(first)
        yield Passage(item_ids[group, given], condition, group, context, levels, _in_order(table, given, rows))
    _warn(table, len(texts))
    lone = [rows[0][0].line for rows in texts.values() if len(rows) == 1]
    if 0 < 2 * len(lone) <= len(texts):
        table.log.notice(
            table.name,
            f"{len(lone):,} row(s) are a text to themselves, the first at line {lone[0]}. If an id or a condition "
            "is mistyped there, correct it: the rest of its text is scored without it.",
        )


def _in_order(table: InputTable, given: str, rows: list[tuple[Row, PartRow]]) -> tuple[PartRow, ...]:
    """Returns each row with its place in the text. Rows with one position, as of several readers, share a place."""
    if table.has("position"):
        positions = [parse_number(table.get(row, "position")) or 0 for row, _ in rows]
    else:
        positions = list(range(1, len(rows) + 1))
    places = {position: place for place, position in enumerate(sorted(set(positions)))}
    if max(places) - min(places) >= len(places) and not table.has("region"):
        table.log.notice(table.name, f"'{table.name_of('position')}' skips a number, so some text may lack a part.")
    seen: dict[float, tuple[Row, PartRow]] = {}
    placed = []
    for position, (row, part) in zip(positions, rows, strict=True):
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


def _warn(table: InputTable, texts: int) -> None:
    if texts == len(table.rows) > 1:
        table.log.notice(
            table.name, "every text has one part. Name the column that its parts share: --columns.id NAME."
        )
    elif table.columns.id is None:
        table.log.notice(table.name, f"rows with one '{table.name_of('id')}' are read as one text.")
    if table.log.skipped:
        table.log.notice(table.name, "a skipped row is missing from its text, which changes the scores around it.")
    if not table.has("position") and any(map(table.has_names, USUAL_NAMES["reader"])):
        table.log.notice(
            table.name,
            "if it has a row for each participant, texts repeat their words. "
            "Add a column named position that numbers each text's parts, and they are scored once.",
        )

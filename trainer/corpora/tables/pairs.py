"""Reads a table's rows as pairs of an English-like form and another."""

from collections.abc import Iterator
from typing import Any

from trainer.corpora.columns import fold
from trainer.corpora.items import CONTROL, ENGLISH, OTHER, SIDES
from trainer.corpora.log import UniqueIds
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.table import InputTable
from trainer.corpora.tables.values import parse_label
from trainer.corpora.targets import occurrences
from trainer.corpora.words import word_spans

_DETAILS = ("context", CONTROL, "person", "origin", "language", "ratio_word")


def table_pairs(table: InputTable, ids: UniqueIds) -> Iterator[dict[str, Any]]:
    """Yields the rows of a table of pairs."""
    construction = "construction" if table.columns.group is None else "group"
    table.check("id", "source_id", "initial", "original", construction, *_DETAILS)
    struck = table.struck_lines("id", *SIDES)
    if struck:
        table.log.notice(table.name, f"{len(struck):,} struck-through row(s) were left out, from line {min(struck)}.")
    # These sort the pairs, so an empty cell among filled ones would make up a group of its own.
    sorting = [role for role in ("language", construction) if any(table.values(role))]
    for row in table.rows:
        if row.line in struck:
            continue
        with table.log.rejecting():
            for role in sorting:
                if not table.get(row, role):
                    fix = "Fill it in, as the other rows have one, or delete the row."
                    raise table.error(row, f"'{table.name_of(role)}' is empty. {fix}")
            pair: dict[str, Any] = _texts(table, row)
            pair["original"] = _original(table, row)
            pair["initial"] = _initial(table, row)
            source_id = table.get(row, "source_id")
            pair["construction"] = table.get(row, construction) or table.stem
            pair["item_id"] = ids.claim(table.row_id(row))
            pair["source_id"] = source_id or pair["item_id"]
            pair["cells"] = table.own_cells(row)
            if pair["language"]:
                pair["cells"]["language"] = pair["language"]
            yield pair


def _texts(table: InputTable, row: Row) -> dict[str, str]:
    texts = {role: table.get(row, role) for role in (*SIDES, *_DETAILS)}
    word = texts["ratio_word"]
    for side in SIDES:
        if not texts[side]:
            raise table.error(row, f"'{side}' is empty. Fill it in, or delete the row.")
        if word and not occurrences(texts[side].lower(), word.lower()):
            raise table.error(row, f"the ratio_word '{word}' is no word of '{side}'. Give one that both sides have.")
    if texts[ENGLISH].split() == texts[OTHER].split():
        raise table.error(row, "the two sides are the same. Change one, or delete the row.")
    return texts


def _original(table: InputTable, row: Row) -> str:
    cell = table.get(row, "original")
    if table.has("original") and fold(cell) not in SIDES:
        shown = repr(cell[:40]) if cell else "empty"
        raise table.error(row, f"'original' is {shown}. Write english or other.")
    return fold(cell)


def _initial(table: InputTable, row: Row) -> bool:
    """Tells whether the edit is at the start: as the row says, or else by the first words of its two sides."""
    cell = table.get(row, "initial")
    if not cell:
        texts = [table.get(row, side) for side in SIDES]
        first_words = {text[start:end] for text in texts for start, end in word_spans(text)[:1]}
        return len(first_words) > 1
    label = parse_label(cell)
    if label is None:
        raise table.error(row, f"'initial' is '{cell[:40]}'. Write true or false.")
    return bool(label)

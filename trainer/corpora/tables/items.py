"""A table's rows as items to score."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trainer.corpora.adjacent import Side, adjacent_pairs
from trainer.corpora.items import ALL, BAD, GOOD, Item, Span
from trainer.corpora.log import UniqueIds
from trainer.corpora.tables.design import DesignColumns
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.labelled import row_label
from trainer.corpora.tables.table import InputTable
from trainer.corpora.tables.values import parse_label
from trainer.corpora.targets import TargetError, locate
from trainer.errors import InputError

_TARGET_ROLES = ("target", "target_good", "target_bad", "target_start", "target_end")


def table_items(table: InputTable, ids: UniqueIds, labels: str = "") -> Iterator[Item]:
    """Yields each row's sentence, or the two sides of its pair. `labels` names a column of labels."""
    pairs = table.holds_pairs
    design = DesignColumns(table)
    _ignore_false_targets(table)
    table.check("id", "group", "context", "source_id")
    table.note_roles(label=labels)
    if table.columns.design and table.columns.context is None and any(table.values("context")):
        table.log.notice(
            table.name,
            f"the model reads '{table.name_of('context')}' before each text. To leave it out: --columns.context ''.",
        )
    aligned = not pairs and design.has_conditions and table.has("id")
    if table.columns.design and table.columns.design.factors and (not aligned or table.columns.pairs):
        raise InputError(
            table.name,
            None,
            "factors are tested within items, so --columns.factors needs one sentence a row, no --pairs, "
            "and the column that an item's rows share: --columns.id NAME.",
        )
    if pairs and (table.columns.pairs or table.columns.condition):
        table.log.notice(table.name, "has both sides of a pair in one row, so --pairs and conditions do not apply.")
    elif table.columns.pairs:
        yield from adjacent_pairs(_sides(table, design), table.columns.pairs, table.name, table.stem, ids, table.log)
        return
    if not pairs and design.has_conditions and not aligned:
        table.log.notice(table.name, "conditions are not paired, for want of an id column (--columns.id NAME).")
    alignment = _Alignment(table, design, ids) if aligned else None
    for row in table.sentence_rows():
        with table.log.rejecting():
            items = _pair(table, row) if pairs else [_item(table, row, "text", design.condition(row), "target")]
            cells = _own(table, design, row)
            if alignment:
                items = [alignment.placed(row, items[0])]
            item_id = items[0].item_id or ids.claim(table.row_id(row))
            label = parse_label(cells["cells"].get(labels, ""))
            yield from (replace(item, item_id=item_id, label=label, **cells) for item in items)


def _own(table: InputTable, design: DesignColumns, row: Row) -> dict[str, Any]:
    return {"cells": table.cells(row), "levels": design.levels(row), "measures": design.measures(row)}


def _sides(table: InputTable, design: DesignColumns) -> list[Side]:
    """Returns each row as one side of a pair. Any labels are used, since they catch a missing row."""
    labelled = table.columns.pairs == "labelled"
    unnamed = all(not name or name.isdecimal() for name in table.header)
    guess = table.layout.labels() if labelled or unnamed else None
    if table.columns.label is None and not table.has("label") and guess is not None:
        table.choose("label", guess)
    if labelled:
        table.require("label")
    elif table.columns.label is None and table.has("label"):
        cells = zip(table.rows, table.values("label"), strict=True)
        if odd := [row.line for row, cell in cells if parse_label(cell) is None]:
            table.log.notice(
                table.name, f"'{table.name_of('label')}' has no label at line {odd[0]}, so it does not check the pairs."
            )
            table.ignore("label")
    sides = []
    for row in table.all_rows:
        side = Side(row.line, None)
        with table.log.rejecting():
            if not row.fault:
                item = _item(table, row, "text", ALL, "target")
                item = replace(item, item_id=table.get(row, "id"), **_own(table, design, row))
                side = Side(row.line, item, row_label(table, row) if table.has("label") else None)
        sides.append(side)
    return sides


def _ignore_false_targets(table: InputTable) -> None:
    """Ignores a `target` column that holds no word to score, but our score, a class or a pair's edited word."""
    if table.columns.target is None and table.has_names("model", "item_id", "status"):
        for role in _TARGET_ROLES:
            table.ignore(role)
    if table.columns.target is None and table.has("target"):
        name = table.name_of("target")
        if _targets_are_labels(table):
            table.ignore("target")
            table.log.notice(table.name, "'target' holds labels, so it is not read as a word to score.")
        elif table.columns.good and any(table.values("target")) and not _targets_are_in(table, GOOD, BAD):
            table.ignore("target")
            table.log.notice(table.name, f"'{name}' is seldom a word of both sides, so it is not read as the target.")
    for role in _TARGET_ROLES:
        if table.columns.target == "" or not table.has(role):
            table.ignore(role)
        elif not any(table.values(role)):
            if role == "target" and table.columns.target:
                for row in table.rows:
                    table.get(row, role)  # which tells what it holds instead
                raise InputError(table.name, None, "the column of --columns.target is empty. Choose another.")
            if any(table.cells(row).get(table.name_of(role)) for row in table.rows):
                table.log.notice(table.name, f"'{table.name_of(role)}' holds no text, so it is not read as a target.")
            table.ignore(role)


def _targets_are_in(table: InputTable, *roles: str) -> bool:
    n_located = 0
    for target, *texts in zip(table.values("target"), *map(table.values, roles), strict=True):
        with suppress(TargetError):
            n_located += all(locate(text, target) for text in texts)
    return 2 * n_located >= len(table.rows)


def _targets_are_labels(table: InputTable) -> bool:
    targets = table.values("target")
    texts = table.values(GOOD if table.holds_pairs else "text")
    in_texts = all(target in text for target, text in zip(targets, texts, strict=True))
    return not in_texts and all(parse_label(target) is not None for target in targets)


def _pair(table: InputTable, row: Row) -> list[Item]:
    return [
        _item(table, row, side, side, f"target_{side}" if table.has(f"target_{side}") else "target")
        for side in (GOOD, BAD)
    ]


def _item(table: InputTable, row: Row, text_role: str, condition: str, target_role: str) -> Item:
    text = table.get(row, text_role)
    return Item(
        item_id="",
        text=text,
        condition=condition,
        context=table.get(row, "context"),
        target=_target(table, row, text, target_role) if text else None,
        group=table.get(row, "group") or (table.stem if condition in (GOOD, BAD) else ""),
        source_id=table.get(row, "source_id"),
    )


def _target(table: InputTable, row: Row, text: str, role: str) -> Span | None:
    start = table.get(row, "target_start")
    end = table.get(row, "target_end")
    if not (start or end or table.has(role)):
        return None
    try:
        return locate(text, table.get(row, role), start, end)
    except TargetError as error:
        raise table.error(row, str(error)) from None


class _Alignment:
    """Gives rows that share an id one item id. Ids may start again in each group.

    A row that repeats an item's condition and text, as for another participant, goes to a repeat of that item.
    In a design with factors so does a row with another text, and the item is then the source of its versions.
    """

    def __init__(self, table: InputTable, design: DesignColumns, ids: UniqueIds) -> None:
        self._table = table
        self._ids = ids
        rows = set(zip(table.values("id"), design.conditions(), *map(table.values, ("group", "text")), strict=True))
        self._by_group = len({row[:2] for row in rows}) < len({row[:3] for row in rows}) == len(rows)
        has_factors = bool(table.columns.design and table.columns.design.factors)
        self._has_versions = has_factors and not self._by_group and len({row[:2] for row in rows}) < len(rows)
        if self._has_versions:
            table.log.notice(table.name, "some items have several texts in one cell, which gets their mean.")
        self._item_ids: dict[tuple[str, int], str] = {}
        self._first: dict[tuple[str, str], tuple[int, str]] = {}
        self._repeats: Counter[tuple[str, str]] = Counter()

    def placed(self, row: Row, item: Item) -> Item:
        """Returns a row's item with its id."""
        key = self._key(row, item)
        item = replace(item, item_id=self._claim(row, item, key))
        if not self._has_versions:
            return item
        first_version = self._item_ids.get((key, 1), item.item_id)
        return replace(item, version_of=first_version, source_id=item.source_id or first_version)

    def _key(self, row: Row, item: Item) -> str:
        given = self._table.get(row, "id")
        if not given:
            raise self._table.error(row, "the id is empty. Give the conditions of one item the same id.")
        return f"{item.group}-{given}" if self._by_group else given

    def _claim(self, row: Row, item: Item, key: str) -> str:
        first_line, text = self._first.setdefault((key, item.condition), (row.line, item.text))
        if first_line != row.line and item.condition == ALL:
            return self._ids.claim(key)
        if text != item.text and not self._has_versions:
            raise self._table.error(
                row, f"'{key}' has the condition '{item.condition}' at line {first_line} too. Change an id."
            )
        self._repeats[key, item.condition] += 1
        if (repeat := (key, self._repeats[key, item.condition])) not in self._item_ids:
            self._item_ids[repeat] = self._ids.claim(key)
        return self._item_ids[repeat]

"""A table's rows as items to score."""

from collections.abc import Iterator
from dataclasses import replace

from trainer.corpora.ids import UniqueIds
from trainer.corpora.items import ALL, BAD, GOOD, Item, Span
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.labels import parse_label
from trainer.corpora.tables.table import Table
from trainer.corpora.targets import TargetError, locate
from trainer.errors import InputError

_TOTALS = ("total", "totals", "grand total", "sum", "suma", "mean", "average")
_TARGET_ROLES = ("target", "target_good", "target_bad", "target_start", "target_end")


def table_items(table: Table, ids: UniqueIds) -> Iterator[Item]:
    pairs = table.holds_pairs
    _ignore_false_targets(table)
    aligned = not pairs and table.has("condition") and table.has("id")
    if not pairs and table.has("condition") and not aligned:
        table.log.notice(table.name, "conditions are not paired, for want of an id column (--columns.id NAME).")
    table.check("id", "group", "context", "source_id")
    alignment = _Alignment(table, ids) if aligned else None
    for row in table.distinct_rows():
        try:
            items = _pair(table, row) if pairs else [_single(table, row)]
            item_id = alignment.claim(row, items[0]) if alignment else ids.claim(table.row_id(row))
        except InputError as error:
            table.log.reject(error)
            continue
        if row is table.rows[-1] and items[0].text.casefold().rstrip(":") in _TOTALS:
            table.log.notice(table.name, f"line {row.line} looks like a total, but is read as a sentence.")
        for item in items:
            yield replace(item, item_id=item_id)


def _ignore_false_targets(table: Table) -> None:
    """`target` is also a score in our own tables, and a class in many others."""
    if table.columns.target is None and table.has("target"):
        if table.has_names("model", "item_id", "status"):
            table.ignore("target")
        elif _targets_are_labels(table):
            table.ignore("target")
            table.log.notice(table.name, "'target' holds labels, so it is not read as a word to score.")
    for role in _TARGET_ROLES:
        if table.columns.target == "" or not any(table.values(role)):
            table.ignore(role)


def _targets_are_labels(table: Table) -> bool:
    targets, texts = table.values("target"), table.values(GOOD if table.holds_pairs else "text")
    in_texts = all(target in text for target, text in zip(targets, texts, strict=True))
    return not in_texts and all(parse_label(target) is not None for target in targets)


def _single(table: Table, row: Row) -> Item:
    condition = table.get(row, "condition") if table.has("condition") else ALL
    if not condition:
        raise table.error(row, "the condition is empty. Name one in every row.")
    return _item(table, row, "text", condition, "target")


def _pair(table: Table, row: Row) -> list[Item]:
    return [
        _item(table, row, side, side, f"target_{side}" if table.has(f"target_{side}") else "target")
        for side in (GOOD, BAD)
    ]


def _item(table: Table, row: Row, text_role: str, condition: str, target_role: str) -> Item:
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


def _target(table: Table, row: Row, text: str, role: str) -> Span | None:
    start, end = table.get(row, "target_start"), table.get(row, "target_end")
    if not (start or end or table.has(role)):
        return None
    try:
        return locate(text, table.get(row, role), start, end)
    except TargetError as error:
        raise table.error(row, str(error)) from None


class _Alignment:
    """Gives rows that share an id one item id. Ids may start again in each group."""

    def __init__(self, table: Table, ids: UniqueIds) -> None:
        self._table, self._ids = table, ids
        keys = set(zip(table.values("id"), table.values("condition"), table.values("group"), strict=True))
        self._by_group = len({key[:2] for key in keys}) < len(keys) == len(table.rows)
        self._item_ids: dict[str, str] = {}
        self._lines: dict[tuple[str, str], int] = {}

    def claim(self, row: Row, item: Item) -> str:
        given = self._table.get(row, "id")
        if not given:
            raise self._table.error(row, "the id is empty. Give the conditions of one item the same id.")
        key = f"{item.group}-{given}" if self._by_group else given
        first_line = self._lines.setdefault((key, item.condition), row.line)
        if first_line != row.line:
            if item.condition == ALL:
                return self._ids.claim(key)
            raise self._table.error(
                row, f"'{given}' has the condition '{item.condition}' at line {first_line} too. Change an id."
            )
        if key not in self._item_ids:
            self._item_ids[key] = self._ids.claim(key)
        return self._item_ids[key]

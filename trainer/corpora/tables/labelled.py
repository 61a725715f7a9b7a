"""A table's rows as labelled examples."""

import re
from collections.abc import Iterator
from typing import Any

from trainer.corpora.columns import fold
from trainer.corpora.items import BAD, GOOD
from trainer.corpora.log import UniqueIds
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.table import InputTable
from trainer.corpora.tables.values import HIDDEN, parse_label
from trainer.errors import InputError

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "dev", "valid", "validation", "development"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # InDomainTrain is three words


def table_examples(table: InputTable, ids: UniqueIds, context: bool) -> Iterator[dict[str, Any]]:
    """Yields the rows of a table of examples: one for each labelled row, and two for each pair."""
    pairs = table.holds_pairs
    table.check("id", "group", "source_id", "kind")
    named_split = _split_by_name(table)
    if not pairs and named_split != "test":
        table.require("label")
    hidden = set() if pairs else _hidden_splits(table, named_split)
    for row in table.sentence_rows():
        with table.log.rejecting():
            split = _split(table, row, named_split)
            if split in hidden:
                continue
            sides = {GOOD: 1, BAD: 0} if pairs else {"text": row_label(table, row)}
            texts = {side: table.get(row, side) for side in sides}
            if not all(texts.values()):
                raise table.error(row, "the text is empty. Fill it in, or delete the row.")
            source_id = table.get(row, "source_id")
            kind = table.get(row, "kind")
            kinds = {"text": kind or "original", GOOD: "original", BAD: kind or table.get(row, "group") or BAD}
            row_id = ids.claim(table.row_id(row))
            for side, label in sides.items():
                yield {
                    "item_id": ids.claim(f"{row_id}-{side}") if pairs else row_id,
                    "source_id": source_id or row_id,
                    "text": texts[side],
                    "context": table.get(row, "context") if context else "",
                    "label": label,
                    "kind": kinds[side],
                    "split": split,
                    "data": table.stem,
                    "item": "" if source_id else _item(table, row),
                }


def _item(table: InputTable, row: Row) -> str:
    """Returns the item that a row is a version of, or ''. Each paradigm of pairs may number its own."""
    item = table.get(row, "id")
    return f"{table.get(row, 'group')}:{item}" if item and table.holds_pairs else item


def row_label(table: InputTable, row: Row) -> int:
    cell = table.get(row, "label")
    if (label := parse_label(cell)) is None:
        raise table.error(
            row,
            f"the label is {repr(cell[:40]) if cell else 'empty'}. Use 1/0, true/false, yes/no, sí/no or "
            "acceptable/unacceptable, or choose another column with --columns.label NAME.",
        )
    return label


def label_column(table: InputTable) -> str:
    """Returns the name of the column of labels, or ''. One that holds anything else is no label column."""
    try:
        return _checked_label_column(table)
    except InputError as error:
        if table.columns.label:
            raise
        if not (table.columns.design and table.columns.design.correlate):  # then they are ratings, and are used
            table.log.notices.append(f"No labels are read. {error}")
        return ""


def _checked_label_column(table: InputTable) -> str:
    chosen = table.columns.label is not None
    if not chosen and table.has_names("p_acceptable", "status"):  # `predict` wrote it, and `label` is its guess
        return "gold"
    if table.holds_pairs or not table.has("label"):
        return ""
    name = table.name_of("label")
    for row, cell in zip(table.rows, table.values("label"), strict=True):
        if cell and cell not in HIDDEN and parse_label(cell) is None:
            if not chosen and name == table.name_of("target"):
                return ""
            fix = "Use 1/0 or acceptable/unacceptable, or choose another column with --columns.label NAME."
            raise table.error(row, f"'{name}' is {cell[:40]!r}, which is no label. {fix}")
    if not chosen and fold(name) != "label":
        table.log.notice(table.name, f"'{name}' is taken as the label; --columns.label chooses another.")
    return name


def _split(table: InputTable, row: Row, named_split: str) -> str:
    cell = table.get(row, "split")
    if cell and fold(cell) not in _SPLITS:
        raise table.error(
            row, f"the split is '{cell[:40]}'. Use train, dev or test, or ignore the column: --columns.split ''."
        )
    return _SPLITS[fold(cell)] if cell else named_split


def _split_by_name(table: InputTable) -> str:
    """Returns the split that the sheet, or else the file, is named after."""
    if table.columns.split == "":
        return ""
    has_column = table.has("split")
    for name in (table.part, table.stem):
        splits = {_SPLITS[word.lower()] for word in _NAME_WORD.findall(name) if word.lower() in _SPLITS}
        if len(splits) == 1:
            return splits.pop()
        if splits and not has_column:
            table.log.notice(table.name, "is named after several splits, so its rows are given none.")
    return ""


def _hidden_splits(table: InputTable, named_split: str) -> set[str]:
    """Returns the held-out splits with no labels. Benchmarks publish their test split so, or with -1 for each."""
    labels: dict[str, list[str]] = {"val": [], "test": []}
    for split, label in zip(table.values("split"), table.values("label"), strict=True):
        labels.get(_SPLITS.get(fold(split), named_split), []).append(label)
    hidden = set()
    for split, cells in labels.items():
        if cells and (HIDDEN.issuperset(cells) or not any(cells)):
            hidden.add(split)
            what = "the hidden label -1" if any(cells) else "no label"
            table.log.notice(table.name, f"{len(cells):,} {split} row(s) with {what} were left out.")
    return hidden

"""A table's rows as labelled examples."""

import re
from collections.abc import Iterator

from trainer.corpora.columns import fold
from trainer.corpora.ids import UniqueIds
from trainer.corpora.items import BAD, GOOD, Example
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.labels import HIDDEN, parse_label
from trainer.corpora.tables.table import Table
from trainer.errors import InputError

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "dev", "valid", "validation", "development"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # InDomainTrain is three words


def table_examples(table: Table, ids: UniqueIds) -> Iterator[Example]:
    pairs = table.holds_pairs
    if not pairs:
        table.require("label")
    table.check("id", "group", "source_id", "kind")
    named_split = _split_by_name(table)
    hidden = set() if pairs else _hidden_splits(table, named_split)
    for row in table.distinct_rows():
        try:
            split = _split(table, row, named_split)
            if split in hidden:
                continue
            sides = {GOOD: 1, BAD: 0} if pairs else {"text": row_label(table, row)}
            texts = {side: table.get(row, side) for side in sides}
            if not all(texts.values()):
                raise table.error(row, "the text is empty. Fill it in, or delete the row.")
            source_id, kind = table.get(row, "source_id"), table.get(row, "kind")
            kinds = {"text": kind or "original", GOOD: "original", BAD: kind or table.get(row, "group") or BAD}
            row_id = ids.claim(table.row_id(row))
        except InputError as error:
            table.log.reject(error)
            continue
        cells = table.cells(row)
        for side, label in sides.items():
            item_id = ids.claim(f"{row_id}-{side}") if pairs else row_id
            yield Example(item_id, source_id or row_id, texts[side], label, kinds[side], "", split, table.stem, cells)


def row_label(table: Table, row: Row) -> int:
    cell = table.get(row, "label")
    if (label := parse_label(cell)) is None:
        raise table.error(
            row,
            f"the label is {repr(cell[:40]) if cell else 'empty'}. Use 1/0, true/false, yes/no, sí/no or "
            "acceptable/unacceptable, or choose another column with --columns.label NAME.",
        )
    return label


def _split(table: Table, row: Row, named_split: str) -> str:
    cell = table.get(row, "split")
    if cell and fold(cell) not in _SPLITS:
        raise table.error(
            row, f"the split is '{cell[:40]}'. Use train, dev or test, or ignore the column: --columns.split ''."
        )
    return _SPLITS[fold(cell)] if cell else named_split


def _split_by_name(table: Table) -> str:
    """The split that the sheet, or else the file, is named after."""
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


def _hidden_splits(table: Table, named_split: str) -> set[str]:
    """Benchmarks such as GLUE publish a test split with -1 for every label."""
    labels: dict[str, list[str]] = {"val": [], "test": []}
    for split, label in zip(table.values("split"), table.values("label"), strict=True):
        labels.get(_SPLITS.get(fold(split), named_split), []).append(label)
    hidden = {split for split, cells in labels.items() if cells and HIDDEN.issuperset(cells)}
    for split in sorted(hidden):
        table.log.notice(table.name, f"{len(labels[split]):,} {split} row(s) with the hidden label -1 were left out.")
    return hidden

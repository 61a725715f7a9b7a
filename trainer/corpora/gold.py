"""The labels that a table gives its items, where it has any."""

from collections.abc import Sequence

from trainer.corpora.columns import Columns
from trainer.corpora.items import Item
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables.formats import read_tables
from trainer.corpora.tables.labels import parse_label

_UNLABELLED = ("", "-1", "-1.0")  # benchmarks hide their test labels behind -1


def gold_labels(items: Sequence[Item], sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[int | None]:
    """One for each item that was read from these sources. A column that holds anything else is no label column."""
    names: dict[tuple[str, ...], str] = {}  # of the label column, by the names of all the table's columns
    for source in (source for source in sources if source.kind in ("table", "hub")):
        for table in read_tables(source, columns, log.again()):
            if table.holds_pairs or not table.has("label"):
                continue
            name, cells = table.name_of("label"), zip(table.rows, table.values("label"), strict=True)
            if odd := next(((row, c) for row, c in cells if c not in _UNLABELLED and parse_label(c) is None), None):
                problem = f"'{name}' is {odd[1][:40]!r}, which is no label such as 1/0 or acceptable/unacceptable."
                if columns.label:
                    raise table.error(odd[0], f"{problem} Mend it, or choose another --columns.label.")
                if name != table.name_of("target"):
                    log.notice(table.name, f"at line {odd[0].line}, {problem} The column is not read as labels.")
            else:
                names |= {tuple(table.cells(row)): name for row in table.rows}
    return [parse_label(item.cells.get(names.get(tuple(item.cells), ""), "")) for item in items]

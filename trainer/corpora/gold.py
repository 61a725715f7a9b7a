"""The labels that a table gives its items, where it has any."""

from collections.abc import Sequence

from trainer.corpora.columns import Columns, fold
from trainer.corpora.items import Item
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables.formats import read_tables
from trainer.corpora.tables.labels import HIDDEN, parse_label
from trainer.corpora.tables.table import Table
from trainer.errors import InputError


def gold_labels(items: Sequence[Item], sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[int | None]:
    """One for each item that was read from these sources. A column that holds anything else is no label column."""
    names: dict[tuple[str, ...], str] = {}  # of the label column, by the names of all the table's columns
    for source in (source for source in sources if source.kind in ("table", "hub")):
        for table in read_tables(source, columns, log.again()):
            try:
                name = _label_column(table, log)
            except InputError as error:
                if columns.label:
                    raise
                if not (columns.design and columns.design.correlate):  # then they are ratings, and are used
                    log.notices.append(f"No labels are read. {error}")
                continue
            names |= {tuple(table.cells(row)): name for row in table.rows if name}
    return [parse_label(item.cells.get(names.get(tuple(item.cells), ""), "")) for item in items]


def _label_column(table: Table, log: ReadLog) -> str:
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
            cure = "Use 1/0 or acceptable/unacceptable, or choose another column with --columns.label NAME."
            raise table.error(row, f"'{name}' is {cell[:40]!r}, which is no label. {cure}")
    if not chosen and fold(name) != "label":
        log.notice(table.name, f"'{name}' is taken as the label; --columns.label chooses another.")
    return name

"""A source of any format, opened as tables."""

from collections.abc import Sequence

from trainer.corpora.columns import MAX_TITLE_ROWS, Columns, find_header
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables import delimited, hub, records, workbook
from trainer.corpora.tables.grid import Grid
from trainer.corpora.tables.layouts import NESTED, Layout
from trainer.corpora.tables.table import InputTable
from trainer.errors import InputError


def read_tables(source: Source, columns: Columns, log: ReadLog, needs: Sequence[str] = ()) -> list[InputTable]:
    """Returns a table for a file, or for each sheet or split. `needs` replaces the text or pair columns."""
    grids = [grid for grid in read_grids(source, columns, log) if not all(row.is_blank for row in grid.rows)]
    if not grids:
        log.notice(source.name, "has no rows.")
    headed = [grid for grid in grids if _has_header(grid, columns)]
    for grid in grids:
        if not headed and grid.header and Layout(grid.header, grid.rows).is_nested():
            raise InputError(source.name, None, NESTED)
        if headed and not _has_header(grid, columns):
            filled = sum(not row.is_blank for row in grid.rows)
            log.notice(grid.name, f"{filled:,} row(s) were left out: no header names a text column.")
    return [InputTable(source, grid, columns, log, needs) for grid in headed or grids]


def read_grids(source: Source, columns: Columns, log: ReadLog) -> list[Grid]:
    """Returns the cells of a file, or of each sheet or split, before any column has a meaning."""
    if log.encoding and (source.kind == "hub" or source.suffix in (".xlsx", ".xlsm", ".parquet")):
        log.notice(source.name, "holds its own encoding, so --encoding does not apply to it.")
    if source.kind == "hub":
        return hub.read_hub(source.path, source.name)
    if source.suffix in (".xlsx", ".xlsm"):
        return workbook.read_workbook(source, log)
    if source.suffix in (".jsonl", ".ndjson", ".json"):
        return records.read_json(source, log)
    if source.suffix == ".parquet":
        return [records.read_parquet(source)]
    return [delimited.read_delimited(source, columns, log)]


def _has_header(grid: Grid, columns: Columns) -> bool:
    top = [row for row in grid.rows if not row.is_blank][: MAX_TITLE_ROWS + 1]
    return find_header([grid.header] if grid.header else [row.texts for row in top], columns) is not None

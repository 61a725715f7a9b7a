"""Excel workbooks: one grid a visible sheet."""

import io
import warnings
import zipfile
from contextlib import closing, suppress
from typing import Any

from trainer.corpora import decoding
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables.grid import Cell, Grid, Row, Unusable, final_breaks, to_cell
from trainer.errors import InputError

_UNCOMPUTED = Unusable("is a formula with no stored result. Type the text, or open and save the file in Excel.")


def read_workbook(source: Source, log: ReadLog) -> list[Grid]:
    content = source.content()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        decoding.check_size(source.name, size, decoding.size_limit(len(content)))
        sheets = _sheets(content, source.name, log, results=False)
        # openpyxl shows a formula or its result, never both, and a missing result looks like a blank.
        if any(cell is _UNCOMPUTED for rows in sheets.values() for row in rows for cell in row.cells):
            for title, rows in _sheets(content, source.name, log, results=True).items():
                for row, results in zip(sheets[title], rows, strict=True):
                    pairs = zip(row.cells, results.cells, strict=True)
                    row.cells[:] = [result if cell is _UNCOMPUTED else cell for cell, result in pairs]
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error class for a damaged file
        raise InputError(
            source.name, None, f"is not a readable xlsx file ({error}). Save it again as xlsx or CSV."
        ) from None
    filled = {title: rows for title, rows in sheets.items() if not all(row.is_blank for row in rows)}
    return [
        Grid(f"{source.name}[{title}]" if len(filled) > 1 else source.name, rows, part=title)
        for title, rows in filled.items()
    ]


def _sheets(content: bytes, name: str, log: ReadLog, *, results: bool) -> dict[str, list[Row]]:
    import openpyxl

    sheets = {}
    with (
        warnings.catch_warnings(action="ignore"),  # they are about styles and extensions
        closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=results)) as book,
    ):
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                log.notice(name, f"the hidden sheet '{sheet.title}' was left out.")
                continue
            sheet.reset_dimensions()  # some programs store too small a size, which would cut the sheet
            sheets[sheet.title] = [_row(number, cells, results) for number, cells in enumerate(sheet.rows, 1)]
    return sheets


def _row(line: int, cells: Any, results: bool) -> Row:
    struck = frozenset(place for place, cell in enumerate(cells) if cell.value is not None and _is_struck(cell))
    breaks = final_breaks([cell.value for cell in cells])
    return Row(line, [_cell(cell, results) for cell in cells], struck=struck, breaks=breaks)


def _is_struck(cell: Any) -> bool:
    with suppress(IndexError):  # some programs write no styles
        return bool(cell.font.strike)
    return False


def _cell(cell: Any, results: bool) -> Cell:
    if cell.data_type == "f" or (results and cell.data_type == "n" and cell.value is None):
        return _UNCOMPUTED
    if cell.data_type == "e":
        return Unusable(f"shows the error {cell.value}. Type the text again, after an apostrophe.", cell.value)
    return to_cell(cell.value.replace("_x000D_", "") if isinstance(cell.value, str) else cell.value)

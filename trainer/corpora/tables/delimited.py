"""CSV and TSV: which delimiter, and whether quotes are syntax or text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from trainer.corpora.cells import unescape_cell
from trainer.corpora.columns import MAX_TITLE_ROWS, Columns, find_header, header_score
from trainer.corpora.decoding import MAX_LINE_CHARS
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables.grid import Grid, Row, final_breaks

_EXCEL_HINT = re.compile(r'"?sep=([,;\t|])"?', re.IGNORECASE)
_OTHER_SYNTAX = re.compile(r'[;"\t\n]')  # reasons to quote a cell, other than a comma
_BAD_QUOTE = 'a quote here is not closed at the end of its cell. Quote the whole cell, and write " as "".'


def read_delimited(source: Source, columns: Columns, log: ReadLog) -> Grid:
    limit = csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))
    try:
        return _read(source, columns, log)
    finally:
        csv.field_size_limit(limit)  # it is the whole process's


def _read(source: Source, columns: Columns, log: ReadLog) -> Grid:
    lines = list(source.lines(log))
    if hint := _EXCEL_HINT.fullmatch(lines[0] if lines else ""):
        delimiter = hint[1]
        width = 0
        lines[0] = ""
    else:
        delimiter, width = _choose_delimiter(lines, ",;\t|" if source.suffix == ".csv" else "\t,;|", columns)

    if width == 1 and source.suffix == ".csv":
        rows = _one_column(lines, source.name, log)
    elif width == 1 or delimiter == "\t":
        rows = _tab_separated(lines, source.name, log)
    else:
        rows = list(_split(lines, delimiter))
    if wrapped := [row.line for row in rows if any("\n" in cell for cell in row.texts)]:
        log.notice(
            source.name, f"{len(wrapped):,} row(s) have a quoted cell of several lines, the first at line {wrapped[0]}."
        )
    return Grid(source.name, rows[1:] if hint else rows, delimited=True)


def _choose_delimiter(lines: list[str], candidates: str, columns: Columns) -> tuple[str, int]:
    """Returns the delimiter that shows the best header or, with no header, splits most rows alike; and the width."""
    head = [line for line in lines if line.strip()][: MAX_TITLE_ROWS + 100]

    def merit(delimiter: str) -> tuple[int, float, int]:
        rows = [row.texts for row in _split(head, delimiter, quoted=delimiter != "\t")]
        if (place := find_header(rows, columns)) is not None:
            return header_score(rows[place], columns), len(rows[place]) > 1, len(rows[place])
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)
        if width <= 1 or 2 * count <= len(rows):
            return 0, 0, 1
        return 0, count / len(rows), width

    merits = {delimiter: merit(delimiter) for delimiter in candidates}
    best = max(candidates, key=lambda delimiter: merits[delimiter][:2])
    return best, merits[best][2]


def _one_column(lines: list[str], name: str, log: ReadLog) -> list[Row]:
    """Reads a CSV file of one column. Where its delimiter is a semicolon, Excel leaves the text's commas bare."""
    rows = list(_split(lines, ","))
    split_at = next((row.line for row in rows if len(row.cells) > 1), None)
    quotes_commas = any("," in cell and not _OTHER_SYNTAX.search(cell) for row in rows for cell in row.texts)
    if split_at is None or quotes_commas:
        return rows
    log.notice(name, f"has one column, so commas are read as part of the text, as at line {split_at}.")
    return list(_split(lines, "\t"))


def _tab_separated(lines: list[str], name: str, log: ReadLog) -> list[Row]:
    """Reads TSV. Excel, pandas and R add quoting, which most lacks, so it counts only where it is flawless."""
    bare = list(_split(lines, "\t", quoted=False))
    opening = [row for row in bare if any(cell.startswith('"') for cell in row.texts)]
    if not opening:
        return bare
    filled = [row for row in bare if not row.is_blank]
    always_quoted = len(opening) == len(filled) > 1
    quoted = list(_split(lines, "\t"))
    if always_quoted and any(row.fault for row in quoted):
        quoted = list(_split(lines, "\t", escape="\\"))  # as R's write.table does
    if not any(row.fault for row in quoted):
        if len(quoted) < len(bare):
            # Two stray quotes also join lines, but then each line has all its cells.
            joined = {row.line for row in bare} - {row.line for row in quoted}
            width = max(len(row.cells) for row in quoted)
            if any(len(row.cells) != width for row in [*opening, *(bare[line - 1] for line in joined)]):
                return quoted
        elif always_quoted or _needed_quoting(bare, quoted):
            return quoted
    log.notice(name, f"quotation marks are read as part of the text, as at line {opening[0].line}.")
    return bare


def _needed_quoting(bare: list[Row], quoted: list[Row]) -> bool:
    """Tells whether a writer had a reason for these quotes. Excel also quotes every cell with a comma."""
    if any(len(before.cells) != len(after.cells) for before, after in zip(bare, quoted, strict=True)):
        return True
    cells = [cell for row in bare for cell in row.texts]
    if any(cell.startswith('"') and '""' in cell for cell in cells):
        return True
    return all(cell.startswith('"') == ("," in cell) for cell in cells)


def _split(lines: list[str], delimiter: str, *, quoted: bool = True, escape: str | None = None) -> Iterator[Row]:
    """Yields the rows. Unless `quoted`, quotes are text. After a fault it goes on from the next line."""
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    start = 0
    while start < len(lines):
        rest = (lines[index] + "\n" for index in range(start, len(lines)))
        reader = csv.reader(
            rest, delimiter=delimiter, quoting=quoting, escapechar=escape, skipinitialspace=True, strict=True
        )
        offset = start
        try:
            for cells in reader:
                yield _row(start + 1, cells)
                start = offset + reader.line_num
        except csv.Error:
            start += 1
            yield Row(start, [], _BAD_QUOTE)


def _row(line: int, cells: list[str]) -> Row:
    return Row(line, [unescape_cell(cell.strip()) for cell in cells], breaks=final_breaks(cells))

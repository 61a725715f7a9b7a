"""Which row of a sheet or a delimited file is the header, and which rows fit it."""

from collections import Counter
from dataclasses import dataclass, replace

from trainer.corpora.columns import MAX_TITLE_ROWS, Columns, find_header, is_number
from trainer.corpora.log import ReadLog
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.layouts import CLASS_HEADING, SECTIONS, Layout
from trainer.corpora.tables.values import NUMBER, parse_label, parse_number
from trainer.errors import InputError

_COLA = ["source", "label", "mark", "sentence"]


@dataclass(frozen=True)
class Header:
    names: list[str]
    line: int | None = None  # None where the file has no such line


def split_header(rows: list[Row], columns: Columns, name: str, log: ReadLog) -> tuple[Header, list[Row]]:
    """Returns the header and the rows of data. `rows` has no blank one."""
    top = [row.texts for row in rows[: MAX_TITLE_ROWS + 1]]
    place = find_header(top, columns)
    if place is None:
        if CLASS_HEADING.fullmatch("".join(top[0])) and any(len(row.cells) > 1 for row in rows):
            raise InputError(name, rows[0].line, SECTIONS)
        if _numbers_the_columns(top[0]):
            return Header(top[0], rows[0].line), rows[1:]
        if 2 * sum(map(_is_cola, top)) >= len(top):
            title = next(n for n, cells in enumerate(top) if _is_cola(cells) or any(cells[2:]))
            if title:
                log.notice(name, f"{title} row(s) above the data at line {rows[title].line} were ignored.")
            return Header(_COLA + [""] * (len(top[title]) - len(_COLA))), rows[title:]
        if names := _implied_names(rows, columns):
            log.notice(name, f"has no known header, so line {rows[0].line} is read as data.")
            return Header(names), rows
        # No known name: the first full row is the best guess, and serves the message that follows.
        widths = [sum(map(bool, cells)) for cells in top]
        place = next(n for n, width in enumerate(widths) if width >= min(2, max(widths)))
        if place and (names := _implied_names(rows[place:], columns)):
            log.notice(name, f"has no known header, and {place} row(s) above line {rows[place].line} were ignored.")
            return Header(names), rows[place:]

    names = top[place]
    line = rows[place].line
    if place:
        log.notice(name, f"{place} row(s) above the header at line {line} were ignored.")
    body = [row for row in rows[place + 1 :] if row.cells != names or len(names) == 1]
    if repeats := len(rows) - place - 1 - len(body):
        log.notice(name, f"{repeats:,} repeat(s) of the header were ignored.")
    # R's write.table puts the row's number first, and gives that column no name.
    if body and all(len(row.cells) == len(names) + 1 and row.cells[0] == str(n) for n, row in enumerate(body, 1)):
        names = ["", *names]
    return Header(names, line), body


def mark_ragged(rows: list[Row], names: list[str]) -> list[Row]:
    """Gives a fault to each row with too many or too few cells, since its columns may have shifted."""
    named = max((n for n, name in enumerate(names, 1) if name), default=len(names))
    widths = {named, len(names)}
    # An empty last cell may be what a stray delimiter pushed out, unless every row has one.
    if len(rows) > 1 and len({len(row.cells) for row in rows}) == 1 and len(rows[0].cells) > named:
        widths.add(len(rows[0].cells))

    def checked(row: Row) -> Row:
        if row.fault or (len(row.cells) in widths and not any(row.cells[named:])):
            return row
        if len(row.cells) > named:
            cure = "Put quotes around text that holds the delimiter, and name every column."
        else:
            cure = "Add the missing cells, even if they are empty."
        return replace(row, fault=f"the row has {len(row.cells)} cell(s), not {named}. {cure}")

    return [checked(row) for row in rows]


def _is_cola(cells: list[str]) -> bool:
    """Tells whether a row is in CoLA's layout: source, label, the author's mark (such as `*`) and the sentence."""
    return (
        len(cells) >= 4
        and parse_label(cells[1]) is not None
        and not cells[2].strip("*?#%")
        and bool(cells[3])
        and not any(cells[4:])
    )


def _numbers_the_columns(cells: list[str]) -> bool:
    """Tells whether this is the header that pandas writes for a table that had none: 0, 1, 2."""
    numbers = [parse_number(cell) for cell in cells if cell]
    return len(cells) > 1 and numbers == list(range(len(numbers)))


def _implied_names(rows: list[Row], columns: Columns) -> list[str] | None:
    """Returns column names if the table has no header: it has a single column, or its first row is like the others."""
    widths = Counter(len(row.cells) for row in rows if not row.fault) or Counter([1])
    width = widths.most_common(1)[0][0]
    chosen = bool(columns.text or columns.good or columns.bad or columns.part)
    if not chosen and max(widths) == 1:
        return ["text"]
    if not all(map(is_number, columns.given.values())):
        return None
    first, below = rows[0].texts, [row.texts for row in rows[1 : MAX_TITLE_ROWS + 1] if len(row.cells) == width]
    # Above a column of numbers or labels, a word is a name, and one more such value shows that there are none.
    above = [cell for place, cell in enumerate(first[:width]) if below and all(_is_value(row[place]) for row in below)]
    if any(cell and not _is_value(cell) for cell in above):
        return None
    is_data = len(first) == width and (any(above) or any(cell.endswith((".", "?", "!", "。")) for cell in first))
    return [""] * width if chosen or (is_data and Layout(first, rows).sentences()) else None


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) or parse_label(cell) is not None

"""A grid with its header found, so that cells can be asked for by their role."""

import difflib
from collections.abc import Sequence

from trainer.corpora.columns import MAX_TITLE_ROWS, USUAL_NAMES, Columns, find_header, fold, is_number
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables import delimited, hub, records, workbook
from trainer.corpora.tables.grid import ABSENT, Grid, Row, Unusable
from trainer.corpora.tables.header import Header, mark_ragged, split_header
from trainer.errors import InputError, did_you_mean


def read_tables(source: Source, columns: Columns, log: ReadLog, needs: Sequence[str] = ()) -> list["Table"]:
    """One table for a file, or one for each of its sheets or splits. `needs` stands for a text or a pair."""
    grids = [grid for grid in _grids(source, columns, log) if not all(row.is_blank for row in grid.rows)]
    if not grids:
        log.notice(source.name, "has no rows.")
    headed = [grid for grid in grids if _has_header(grid, columns)]
    for grid in grids:
        if headed and not _has_header(grid, columns):
            log.notice(grid.name, f"{len(grid.rows):,} row(s) were left out: no header names a text column.")
    return [Table(source, grid, columns, log, needs) for grid in headed or grids]


def _grids(source: Source, columns: Columns, log: ReadLog) -> list[Grid]:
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


class Table:
    def __init__(self, source: Source, grid: Grid, columns: Columns, log: ReadLog, needs: Sequence[str]) -> None:
        self.name, self.part = grid.name, grid.part
        self.stem = source.stem if grid.name == source.name else f"{source.stem}-{grid.part}"
        self.columns, self.log = columns, log
        self._places: dict[str, int | None] = {}

        rows = [row for row in grid.rows if not row.is_blank]
        if blank := sum(row.is_blank for row in grid.rows if row.line < rows[-1].line):
            log.notice(self.name, f"{blank:,} blank row(s) were ignored.")
        if grid.header is None:
            header, rows = split_header(rows, columns, self.name, log)
        else:
            header = Header(grid.header)
        self.header, self._header_line = header.names, header.line
        self._names = [fold(name) for name in self.header]
        if not self.header and rows:
            raise self.error(rows[0], rows[0].fault or "the record has no fields.")
        # Columns come first: under a wrong header, every row would look ragged.
        for role in needs:
            self.require(role)
        self.holds_pairs = not needs and self._find_sentences()
        rows = mark_ragged(rows, self.header) if grid.delimited else rows
        for row in rows:
            if row.fault:
                log.reject(self.error(row, row.fault))
        self.rows = [row for row in rows if not row.fault]
        self._numbers = {row.line: number for number, row in enumerate(rows, 1)}

    def has(self, role: str) -> bool:
        return self._place(role) is not None

    def check(self, *roles: str) -> None:
        """Asking first makes a mistyped or doubled column a fault of the file, which is never skipped."""
        for role in roles:
            self._place(role)

    def struck_lines(self, *roles: str) -> set[int]:
        places = {self._place(role) for role in roles}
        return {row.line for row in self.rows if row.struck & places}

    def has_names(self, *names: str) -> bool:
        return all(fold(name) in self._names for name in names)

    def ignore(self, role: str) -> None:
        self._places[role] = None

    def require(self, role: str) -> None:
        if self.has(role):
            return
        near = [name for name in self.header if difflib.get_close_matches(fold(name), USUAL_NAMES[role], 1, 0.8)]
        hint = f"Did you mean '{near[0]}'?" if near else f"The columns are: {self._listed()}."
        if hasattr(self.columns, role):
            cure = f"Choose one with --columns.{role} NAME, or by its number from 1."
        else:
            cure = f"Name one '{role}' in the header."
        raise InputError(self.name, self._header_line, f"found no {role} column. {hint} {cure}")

    def get(self, row: Row, role: str) -> str:
        """The cell, or '' if the table has no such column."""
        place = self._place(role)
        cell = "" if place is None or place >= len(row.cells) else row.cells[place]
        if cell is ABSENT and role not in ("text", "good", "bad"):
            return ""
        if isinstance(cell, Unusable):
            assert place is not None
            raise self.error(row, f"'{self.header[place] or place + 1}' {cell.cause}")
        return cell

    def values(self, role: str) -> list[str]:
        """A whole column, with '' for a cell that cannot be used."""
        place = self._place(role)
        return ["" if place is None or place >= len(row.cells) else row.texts[place] for row in self.rows]

    def error(self, row: Row, message: str) -> InputError:
        return InputError(self.name, row.line, message)

    def _find_sentences(self) -> bool:
        """Whether a row has a good and a bad sentence. If not, it has a text column."""
        asked = self.columns.good or self.columns.bad
        both = not self.columns.text and self.has("good") and self.has("bad")
        if asked or (both and not self.has("text")):
            self.require("good")
            self.require("bad")
            return True
        self.require("text")
        if both:
            self.log.notice(self.name, "the text column is read. For pairs, give --columns.good NAME.")
        return False

    def row_id(self, row: Row) -> str:
        given = self.get(row, "id")
        if given and self.has_names("pairID", "UID"):  # BLiMP counts from 0 in each paradigm
            return f"{self.get(row, 'group') or self.stem}-{given}"
        return given or f"{self.stem}-{self._numbers[row.line]}"

    def distinct_rows(self) -> list[Row]:
        """The rows, without the repeats that our own outputs have for each model, seed or clause."""
        ours = self.has_names("model", "item_id", "text") or self.has_names("sent_id", "word_id", "text")
        if not ours:
            return self.rows
        first: dict[tuple[str, ...], Row] = {}
        for row, *key in zip(self.rows, *map(self.values, ("id", "condition", "text")), strict=True):
            first.setdefault(tuple(key), row)
        if repeats := len(self.rows) - len(first):
            self.log.notice(self.name, f"{repeats:,} row(s) that repeat an id and its text were left out.")
        return list(first.values())

    def _place(self, role: str) -> int | None:
        if role not in self._places:
            given = getattr(self.columns, role, None)
            self._places[role] = self._usual_place(role) if given is None else self._given_place(role, given)
        return self._places[role]

    def _usual_place(self, role: str) -> int | None:
        taken = {fold(name) for name in vars(self.columns).values() if name}
        found = [name for name in USUAL_NAMES[role] if name in self._names and name not in taken]
        if not found:
            return None
        place = self._only_place(found[0], role)
        if len(found) > 1 and role not in ("id", "group"):
            self.log.notice(
                self.name, f"'{self.header[place]}' is taken as the {role}; --columns.{role} chooses another."
            )
        return place

    def _given_place(self, role: str, given: str) -> int | None:
        if not given:
            return None
        if is_number(given):
            if 1 <= int(given) <= len(self.header):
                return int(given) - 1
            hint = f"Columns count from 1 to {len(self.header)}."
        elif self.header.count(given) == 1:
            return self.header.index(given)
        elif fold(given) and fold(given) in self._names:
            return self._only_place(fold(given), role)
        else:
            hint = did_you_mean(given, filter(None, self.header)) if any(self.header) else "There is no header."
        raise InputError(self.name, self._header_line, f"no column '{given}' for --columns.{role}. {hint}")

    def _only_place(self, name: str, role: str) -> int:
        place = self._names.index(name)
        if self._names.count(name) > 1:
            flag = f", or give a number after --columns.{role}" if hasattr(self.columns, role) else ""
            raise InputError(
                self.name, self._header_line, f"two columns are named '{self.header[place]}'. Rename one{flag}."
            )
        return place

    def _listed(self) -> str:
        return ", ".join(f"{n} '{name[:30]}'" for n, name in enumerate(self.header[:20], 1)) or "none"

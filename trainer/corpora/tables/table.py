"""A grid with its header found, so that cells can be asked for by their role."""

import difflib
from collections.abc import Sequence

from trainer.corpora.columns import TABLE_WORDS, USUAL_NAMES, Columns, fold, is_number
from trainer.corpora.log import ReadLog, UniqueIds
from trainer.corpora.sources import Source
from trainer.corpora.tables.grid import ABSENT, Grid, Row, Unusable, to_row
from trainer.corpora.tables.header import Header, mark_ragged, split_header
from trainer.corpora.tables.layouts import Layout
from trainer.corpora.tables.values import is_nested, parse_list
from trainer.corpora.words import joined, word_spans
from trainer.errors import InputError, did_you_mean

_SCORED = ("text", "good", "bad", "part", "english", "other", "control")


class InputTable:
    """A sheet or file of the user's. It finds the column for a role, such as `text`, and gives that cell of a row."""

    def __init__(self, source: Source, grid: Grid, columns: Columns, log: ReadLog, needs: Sequence[str]) -> None:
        self.name = grid.name
        self.part = grid.part
        self.stem = source.stem if grid.name == source.name else f"{source.stem}-{grid.part}"
        self.columns = columns
        self.log = log
        self._places: dict[str, int | None] = {}
        self._roles = log.roles.setdefault(self.name, {})

        rows = [row for row in grid.rows if not row.is_blank]
        if blank := sum(row.is_blank for row in grid.rows if row.line < rows[-1].line):
            log.notice(self.name, f"{blank:,} blank row(s) were ignored.")
        if grid.header is None:
            header, rows = split_header(rows, columns, self.name, log)
        else:
            header = Header(grid.header)
        self.header = header.names
        self._header_line = header.line
        self._names = [fold(name) for name in self.header]
        if not self.header and rows:
            raise self.error(rows[0], rows[0].fault or "the record has no fields.")
        self.layout = Layout(self.header, rows)
        # Our own tables end with the user's columns, whose names may differ from ours in case alone.
        self.is_ours = self.has_names("model", "item_id", "text") or self.has_names(
            "sent_id", "word_id", "text", "is_root"
        )
        # Columns come first: under a wrong header, every row would look ragged.
        for role in needs:
            self.require(role)
        self.holds_pairs = not needs and self._find_sentences()
        rows = mark_ragged(rows, self.header) if grid.delimited else rows
        for row in rows:
            if row.fault:
                log.reject(self.error(row, row.fault))
        self.rows = [row for row in rows if not row.fault]
        self.all_rows = rows  # with those that were skipped
        self._own_names = _distinct_names(self.header)
        top = self._header_line or 0
        self.lines = [row.line for row in grid.rows if row.line > top]  # of the rows of data, with the blank ones
        self._numbers = {row.line: number for number, row in enumerate(rows, 1)}

    def has(self, role: str) -> bool:
        return self._place(role) is not None

    def check(self, *roles: str) -> None:
        """Looks for these columns now, so that a mistyped or doubled one is refused and never skipped."""
        for role in roles:
            self._place(role)

    def struck_lines(self, *roles: str) -> set[int]:
        places = {self._place(role) for role in roles}
        return {row.line for row in self.rows if row.struck & places}

    def has_names(self, *names: str) -> bool:
        return all(fold(name) in self._names for name in names)

    def ignore(self, role: str) -> None:
        self._places[role] = None

    def choose(self, role: str, place: int) -> None:
        """Takes a column for a role because of what it holds, and gives a notice."""
        self._places[role] = place
        self.log.notice(self.name, f"column {place + 1} is taken as the {role}; --columns.{role} chooses another.")

    def require(self, role: str) -> None:
        if self.has(role):
            return
        fix = self.layout.advice(self.columns.design is not None) if role == "text" else ""
        near = [
            name
            for place, name in enumerate(self.header)
            if difflib.get_close_matches(fold(name), USUAL_NAMES[role], 1, 0.8)
            and not (role == "text" and (self.layout.is_numeric(place) or fix))
        ]
        hint = f"Did you mean '{near[0]}'?" if near else f"The columns are: {self.layout.listed()}."
        if not hasattr(self.columns, role):
            fix = f"Name one '{role}' in the header."
        elif not fix:
            fix = f"Choose one with --columns.{role} NAME, or by its number from 1."
        raise InputError(self.name, self._header_line, f"found no {role} column. {hint} {fix}")

    def find(self, flag: str, given: str) -> tuple[str, int]:
        """Returns the name and place of a column that a flag lists."""
        place = self._given_place(flag, given)
        return self._own_names[place] if is_number(given) else given, place

    def name_of(self, role: str) -> str:
        place = self._place(role)
        return "" if place is None else self._own_names[place]

    def get(self, row: Row, role: str) -> str:
        """Returns the cell, or '' if the table has no such column."""
        if (place := self._place(role)) is None:
            return ""
        self._roles.setdefault(role, self._own_names[place])
        if role == "context":
            return self._context(row, place)
        cell = self.at(row, place, needed=role in ("text", "good", "bad", "part"))
        if role in _SCORED and (parse_list(cell) or is_nested(cell)):
            raise self.error(row, f"'{self._own_names[place]}' holds a list, not text. Give each text its own row.")
        return cell

    def note_roles(self, **names: str) -> None:
        """Records the columns that play a part without being read by `get`, so that the user is told of them too."""
        self._roles |= {role: name for role, name in names.items() if name}

    def place(self, role: str) -> int:
        """Returns the place of a column that the table is known to have."""
        place = self._place(role)
        assert place is not None
        return place

    def at(self, row: Row, place: int, *, needed: bool = False) -> str:
        cell = row.cells[place] if place < len(row.cells) else ""
        if cell is ABSENT and not needed:
            return ""
        if isinstance(cell, Unusable):
            raise self.error(row, f"'{self.header[place] or place + 1}' {cell.cause}")
        return cell

    def values(self, role: str) -> list[str]:
        place = self._place(role)
        return [""] * len(self.rows) if place is None else self.column(place)

    def column(self, place: int) -> list[str]:
        """Returns a column's cells, with '' for one that cannot be used."""
        cells = (row.cells[place] if place < len(row.cells) else "" for row in self.rows)
        return [cell if isinstance(cell, str) else "" for cell in cells]

    def cells(self, row: Row) -> dict[str, str]:
        """Returns a row as it goes to the output. A column with no name counts only where it holds something."""
        texts = (cell if isinstance(cell, str) else cell.shown for cell in row.cells)
        named = zip(self.header, self._own_names, texts, strict=False)
        cells = {name: text for given, name, text in named if given or text}
        if row.breaks and (place := self._places.get("context")) is not None and place in row.breaks:
            cells[self._own_names[place]] = cells.get(self._own_names[place], "") + row.breaks[place]
        return cells

    def own_cells(self, row: Row) -> dict[str, str]:
        """Returns the cells of the columns that have played no part so far."""
        return {name: text for name, text in self.cells(row).items() if name not in self._roles.values()}

    def error(self, row: Row, message: str) -> InputError:
        return InputError(self.name, row.line, message)

    def _context(self, row: Row, place: int) -> str:
        """Returns a context as it was written, with a line break at its end. A list of sentences is joined."""
        name = self._own_names[place]
        cell = row.cells[place] if place < len(row.cells) else ""
        written = cell.shown if isinstance(cell, Unusable) else cell
        if (sentences := parse_list(written)) is not None:
            self.log.notice(self.name, f"'{name}' holds lists, whose texts are joined into one context.")
            return self.at(to_row(row.line, [""] * place + [joined(sentences)]), place)
        if is_nested(written):
            raise self.error(row, f"'{name}' holds records or a broken list. Write the context as plain text.")
        if end := (row.breaks or {}).get(place, ""):
            self.log.notice(self.name, f"a line break at the end of '{name}' is kept, and no space follows it.")
        return self.at(row, place) + end

    def _find_sentences(self) -> bool:
        """Tells whether a row has a good and a bad sentence. If not, it has a text column."""
        if self.columns.part:
            self.require("part")
            return False
        asked = self.columns.good or self.columns.bad
        both = not self.columns.text and self.has("good") and self.has("bad")
        if asked or (both and not self.has("text")):
            self.require("good")
            self.require("bad")
            return True
        if self.columns.pairs and not self.has("text") and len(places := self.layout.sentences()) == 1:
            self.choose("text", places[0])
        self.require("text")
        if self.columns.design and not self.is_ours and self.has("position") and (flags := self.layout.part_flags()):
            self.log.notice(self.name, f"each row is scored alone. If rows are words or regions, give {flags}.")
        if both:
            self.log.notice(self.name, "the text column is read. For pairs, give --columns.good NAME.")
        return False

    def row_id(self, row: Row) -> str:
        given = self.get(row, "id")
        if given and self.has_names("pairID", "UID"):  # BLiMP counts from 0 in each paradigm
            return f"{self.get(row, 'group') or self.stem}-{given}"
        return given or f"{self.stem}-{self._numbers[row.line]}"

    def sentence_rows(self) -> list[Row]:
        """Returns the rows to read: none that is struck through, is a total, or repeats one of our own output's."""
        role = "good" if self.holds_pairs else "text"
        rows = self._distinct_rows()
        if struck := self.struck_lines(role):
            self.log.notice(self.name, f"{len(struck):,} struck-through row(s) were left out, from line {min(struck)}.")
            rows = [row for row in rows if row.line not in struck]
        *texts, last = self.values(role) or [""]
        # In a list of single words, it may be one of them.
        if last.casefold().rstrip(":") in TABLE_WORDS["totals"] and any(len(word_spans(text)) > 1 for text in texts):
            self.log.notice(self.name, f"line {self.rows[-1].line} looks like a total, and was left out.")
            rows = [row for row in rows if row is not self.rows[-1]]
        return rows

    def _distinct_rows(self) -> list[Row]:
        """Returns the rows, without the repeats that our own outputs have for each model, seed or clause."""
        if not (self.is_ours or self.has_names("sent_id", "word_id", "text")):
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
            if given is None:
                self._places[role] = self._usual_place(role)
            else:
                self._places[role] = self._given_place(f"--columns.{role}", given) if given else None
        return self._places[role]

    def _usual_place(self, role: str) -> int | None:
        factors = self.columns.design.factors if self.columns.design else ()
        taken = {fold(name) for name in (*self.columns.given.values(), *factors)}
        usual = USUAL_NAMES[role]
        if role in ("id", "condition") and (self.columns.part or factors):
            usual = list(dict.fromkeys(USUAL_NAMES[f"passage_{role}"] + usual))
        matches = [name for name in usual if name in self._names and name not in taken]
        if not matches:
            return None
        flag = f"--columns.{role}" if hasattr(self.columns, role) else ""
        place = self._only_place(matches[0], flag)
        if len(matches) > 1 and flag and role not in ("id", "group") and not self.is_ours:
            self.log.notice(self.name, f"'{self.header[place]}' is taken as the {role}; {flag} chooses another.")
        return place

    def _given_place(self, flag: str, given: str) -> int:
        if is_number(given):
            place = int(given) - 1
            sentences = self.layout.sentences()
            if given in self.header and (named := self.header.index(given)) in sentences and place not in sentences:
                hint = f"A number counts columns from 1, so the one named '{given}' is {flag} {named + 1}."
                raise InputError(self.name, self._header_line, f"column {given} holds no sentences. {hint}")
            if 0 <= place < len(self.header):
                return place
            hint = f"Columns count from 1 to {len(self.header)}."
        elif self.header.count(given) == 1:
            return self.header.index(given)
        elif fold(given) and fold(given) in self._names:
            return self._only_place(fold(given), flag)
        else:
            hint = did_you_mean(given, filter(None, self.header)) if any(self.header) else "There is no header."
        raise InputError(self.name, self._header_line, f"no column '{given}' for {flag}. {hint}")

    def _only_place(self, name: str, flag: str) -> int:
        place = self._names.index(name)
        if self._names.count(name) > 1 and not self.is_ours:
            other_fix = f", or give a number after {flag}" if flag else ""
            raise InputError(
                self.name, self._header_line, f"two columns are named '{self.header[place]}'. Rename one{other_fix}."
            )
        return place


def _distinct_names(header: list[str]) -> list[str]:
    ids = UniqueIds()
    return [ids.claim(name or f"column_{number}") for number, name in enumerate(header, 1)]

"""What a table with no usual text column seems to hold, so that a message can offer a fix that works."""

import re
import shlex
from collections.abc import Sequence

import regex

from trainer.corpora.columns import USUAL_NAMES, fold
from trainer.corpora.tables.grid import Row, Unusable
from trainer.corpora.tables.values import NUMBER, parse_label, parse_list

CLASS_HEADING = re.compile(r"(un)?(grammatical|acceptable)( sentences)?\s*:", re.IGNORECASE)
SECTIONS = (
    "the sentences stand under headings such as 'Ungrammatical:', and this layout is not read. "
    "Make a table of it, with the columns text and label and one sentence a row."
)
NESTED = (
    "the sentences are nested inside its records, and this layout is not read. Make a table of it, with one "
    "sentence a row in a column named text; or, for SyntaxGym, with one region a row and the columns "
    "item_number, condition_name, region_number and content."
)
_SAMPLE = 200
_SENTENCE = regex.compile(r"\p{L}\S*\s+\S*\p{L}|\p{L}[.!?。！？]$|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}")


class Layout:
    """The first rows of a table, column by column."""

    def __init__(self, header: Sequence[str], rows: Sequence[Row]) -> None:
        self._header = header
        self._names = [fold(name) for name in header]
        self._rows = [row for row in rows[:_SAMPLE] if not row.fault]
        self._cells = [
            [row.texts[place] for row in self._rows if place < len(row.cells) and row.texts[place]]
            for place in range(len(header))
        ]

    def sentences(self) -> list[int]:
        """Returns the places of the columns that read like sentences, the longest first."""
        places = [
            place
            for place, cells in enumerate(self._cells)
            if 2 * sum(bool(_SENTENCE.search(cell)) for cell in cells) > len(self._rows)
            and 4 * len(set(cells)) > len(cells)
            and self._names[place] not in USUAL_NAMES["context"]
            and not any(map(parse_list, cells))
        ]
        return sorted(places, key=lambda place: -sum(map(len, self._cells[place])))

    def labels(self) -> int | None:
        """Returns the place of the last column that holds both labels and nothing else."""
        places = [place for place, cells in enumerate(self._cells) if set(map(parse_label, cells)) == {0, 1}]
        return places[-1] if places else None

    def is_numeric(self, place: int) -> bool:
        return bool(self._cells[place]) and all(NUMBER.fullmatch(cell) for cell in self._cells[place])

    def is_nested(self) -> bool:
        cells = (cell for row in self._rows for cell in row.cells if isinstance(cell, Unusable))
        return any(cell.shown.startswith(("[{", "{")) for cell in cells) and not self.sentences()

    def part_flags(self) -> str:
        """Returns the flags that read it as words or regions, if it has that shape."""
        part = self._named("part")
        text_id = self._named("passage_id")
        if part is None and self._named("position") is not None:
            part = self._named("text")
        if part is None or text_id is None or len(set(self._cells[text_id])) == len(self._cells[text_id]):
            return ""
        return f"--columns.part {self._flag(part)} --columns.id {self._flag(text_id)}"

    def advice(self, designs: bool) -> str:
        """Says where the sentences seem to be. `designs` tells whether the command reads parts and adjacent pairs."""
        if flags := self.part_flags():
            if designs:
                return f"A row seems to be one word or region of a text: give {flags}."
            return "A row seems to be one word or region of a text, and this command needs whole sentences."
        if not (places := self.sentences()):
            return ""
        first, *others = places
        single = f"--columns.text {self._flag(first)}"
        if others and self._are_alike(first, others[0]):
            good, bad = map(self._flag, sorted(places[:2]))
            return (
                f"Two columns seem to hold a pair: give --columns.good {good} --columns.bad {bad}, "
                f"or the reverse. To read one alone, give {single}."
            )
        seen = f"Column {first + 1} seems to hold the sentences, such as '{self._cells[first][0][:40]}': give {single}"
        if (label := self.labels()) is None:
            return f"{seen}."
        values = list(map(parse_label, self._cells[label]))
        if designs and all(value != other for value, other in zip(values[::2], values[1::2], strict=False)):
            seen += f" --columns.label {self._flag(label)} --pairs labelled"
            return f"{seen}, since good and bad rows alternate."
        return f"{seen}." if designs else f"{seen} --columns.label {self._flag(label)}."

    def listed(self) -> str:
        shown = [
            name or f"{cells[0][:20]}…" if cells else name
            for name, cells in zip(self._header, self._cells, strict=True)
        ]
        return ", ".join(f"{n} '{name[:30]}'" for n, name in enumerate(shown[:20], 1)) or "none"

    def _named(self, role: str) -> int | None:
        places = (self._names.index(name) for name in USUAL_NAMES[role] if name in self._names)
        return next((place for place in places if role not in ("part", "text") or not self.is_numeric(place)), None)

    def _flag(self, place: int) -> str:
        """Returns how a flag should name a column: by its name where that will do, and else by its number."""
        name = self._header[place]
        by_name = fold(name) and not name.isdecimal() and name[0] != "-" and self._header.count(name) == 1
        return shlex.quote(name) if by_name else str(place + 1)

    def _are_alike(self, place: int, other: int) -> bool:
        """Tells whether most rows have two texts that share most of their pairs of characters."""
        alike = 0
        for texts in zip(self._cells[place], self._cells[other], strict=False):
            first, second = ({text[n : n + 2] for n in range(len(text))} for text in texts)
            alike += 2 * len(first & second) > max(len(first), len(second))
        return 2 * alike > len(self._rows)

"""The usual names of a table's columns, and the user's overrides."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import yaml

from trainer import resources

MAX_TITLE_ROWS = 30

TABLE_WORDS = yaml.load(resources.TABLE_WORDS.read_text(encoding="utf-8"), yaml.BaseLoader)  # which keeps `no` as text
USUAL_NAMES: dict[str, list[str]] = TABLE_WORDS["columns"] | TABLE_WORDS["design_columns"]
_ANY_USUAL = {name for names in TABLE_WORDS["columns"].values() for name in names}
_SENTENCES = (("text",), ("good", "bad"), ("english", "other"))  # the roles that can hold a row's sentences


@dataclass(frozen=True)
class Design:
    """Says how the rows of an experiment hang together."""

    pairs: str | None = None  # "good-first", "bad-first" or "labelled": a pair's sides stand on adjacent rows
    factors: Sequence[str] = ()
    correlate: Sequence[str] = ()


@dataclass(frozen=True)
class Columns:
    """The columns that the user chose, each by its name or its number from 1. '' says that there is none."""

    text: str | None = None
    label: str | None = None
    split: str | None = None
    good: str | None = None
    bad: str | None = None
    target: str | None = None
    context: str | None = None
    group: str | None = None
    condition: str | None = None
    id: str | None = None
    part: str | None = None
    design: Design | None = None  # None in a command that reads neither designs nor parts

    @property
    def given(self) -> dict[str, str]:
        """Returns the columns that the user chose, by role."""
        return {role: name for role, name in vars(self).items() if name and isinstance(name, str)}

    @property
    def pairs(self) -> str | None:
        return self.design.pairs if self.design else None


def fold(name: str) -> str:
    """Returns a name without case, accents, spaces or punctuation: ` Sentence_Good ` is `sentencegood`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def header_score(cells: Iterable[str], columns: Columns) -> int:
    """Counts a row's known column names. The count is 0 unless they say where the sentences are."""
    names = {fold(cell) for cell in cells if len(cell) < 200 and not cell.endswith(".")} - {""}
    chosen = (columns.text, columns.good, columns.bad, columns.part)
    given = {fold(name) for name in chosen if name and not is_number(name)}
    if names & given or any(all(names.intersection(USUAL_NAMES[role]) for role in roles) for roles in _SENTENCES):
        return len(names & _ANY_USUAL) + 2 * len(names & given)
    return 0


def find_header(rows: Sequence[Iterable[str]], columns: Columns) -> int | None:
    """Returns the place of the header, which may have a title above it."""
    scores = [header_score(row, columns) for row in rows[: MAX_TITLE_ROWS + 1]]
    return scores.index(max(scores)) if any(scores) else None


def is_number(name: str) -> bool:
    return name.strip().isdecimal() and len(name) < 6

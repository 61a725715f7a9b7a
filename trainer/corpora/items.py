"""What readers and grammars hand to the studies."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

Span = tuple[int, int]

ALL = "all"
GOOD, BAD = "good", "bad"
OVERALL = "overall"  # the group of all pairs together
SIDES = ENGLISH, OTHER = "english", "other"
CONTROL = "control"
DIRECTION_OF = {OTHER: "to_english", ENGLISH: "from_english"}  # of an edit, by the side that was the original


def _from_the_row() -> Any:
    """Returns a field that comes along from a user's table, and has no say in a score."""
    return field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Item:
    """One text to score. The sides of a pair share an `item_id` and differ in `condition`."""

    item_id: str
    text: str
    condition: str = ALL
    context: str = ""  # seen by the model, never scored
    target: Span | None = None  # character offsets into `text`
    group: str = ""  # a paradigm, or a kind of edit
    source_id: str = ""  # the sentence it was made from, where several items share one
    target_only: bool = False  # spares it the scores that cost a pass for every piece
    window: Span | None = field(default=None, compare=False)  # where it differs from the other side of its pair
    version_of: str = field(default="", compare=False)  # the item in whose cells it is one of several texts
    label: int | None = field(default=None, compare=False)  # 1 where its table says that it is acceptable
    cells: Mapping[str, str] = _from_the_row()  # every column of its row, by name
    levels: Mapping[str, str] = _from_the_row()  # of each factor
    measures: Mapping[str, float] = _from_the_row()  # ratings or times; NaN where empty

    @property
    def content(self) -> tuple[Any, ...]:
        """Returns what is equal in two items that repeat each other."""
        return self.condition, self.context, self.text, self.target

    @property
    def identity(self) -> tuple[Any, ...]:
        """Returns the fields that a run's scores depend on. Stored runs hold a hash of them."""
        return tuple(getattr(self, each.name) for each in fields(self) if each.compare)


class PartRow(NamedTuple):
    """One row of a table of words or regions."""

    number: int  # among all the rows read
    text: str
    place: int  # among the parts of its text, from 0
    region: str  # what sets it beside the parts of other texts
    cells: Mapping[str, str]
    measures: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Passage:
    """One text that is given part by part."""

    item_id: str
    condition: str
    group: str
    context: str
    levels: Mapping[str, str]
    rows: tuple[PartRow, ...]

    @property
    def content(self) -> tuple[Any, ...]:
        """Returns what is equal in two passages that repeat each other."""
        return self.condition, self.context, *self.parts

    @property
    def cells(self) -> Mapping[str, str]:
        """Returns the cells of its first row."""
        return self.rows[0].cells

    @property
    def parts(self) -> list[str]:
        return [text for _, text in sorted({row.place: row.text for row in self.rows}.items())]


@dataclass(frozen=True, slots=True)
class Example:
    """One labelled text for the classifier."""

    item_id: str
    source_id: str
    text: str
    label: int  # 1 is acceptable
    kind: str = "original"  # or the edit that made it
    subject: str = ""  # "dropped" or "overt" in this very text, where known
    split: str = ""  # "train", "val" or "test", where given
    data: str = field(default="", compare=False)  # the file, sheet or data set split that it was read from
    item: str = field(default="", compare=False)  # the id that its table gave it, where that names no source


@dataclass(frozen=True, slots=True)
class Pair:
    """One sentence in an English-like form and in another. Targets are given where one form has a word more."""

    item_id: str
    source_id: str
    construction: str
    english: str
    other: str
    original: str = ""  # "english" or "other": the side that was found in a corpus, where known
    context: str = ""
    control: str = ""  # the shorter form with a neutral word in the place of the extra one
    person: str = ""
    initial: bool = False  # the edit touches the start of the sentence, and so its capital
    origin: str = ""  # such as "native" or "translated"
    targets: Mapping[str, Span] = field(default_factory=dict)  # by side
    language: str = ""  # where its table names one
    cells: Mapping[str, str] = _from_the_row()  # the columns of its row that are none of the above

    @property
    def direction(self) -> str:
        return DIRECTION_OF.get(self.original, "")


@dataclass(frozen=True, slots=True)
class Blank:
    """A text with ___ in it."""

    line: int
    text: str
    candidates: tuple[str, ...] = ()
    cells: Mapping[str, str] = _from_the_row()

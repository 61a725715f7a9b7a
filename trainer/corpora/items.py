"""What readers and grammars hand to the studies."""

from dataclasses import dataclass

Span = tuple[int, int]

ALL = "all"
GOOD, BAD = "good", "bad"
OVERALL = "overall"  # the group of all pairs together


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
    window: Span | None = None  # where it differs from the other side of its pair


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


@dataclass(frozen=True, slots=True)
class ContrastRow:
    """One row of an accent table: the same sentence in an English-like form and in another."""

    item_id: str
    source_id: str
    construction: str
    english: str
    other: str
    original: str = ""  # "english" or "other": the side that was found in a corpus, where known
    context: str = ""
    control: str = ""
    person: str = ""
    initial: bool | None = None  # whether the edit is at the start of the sentence
    origin: str = ""  # such as "native" or "translated"

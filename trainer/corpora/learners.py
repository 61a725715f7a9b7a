"""COWS-L2H: essays by learners of Spanish, in which annotators marked the subject pronouns that they would delete.

An annotation reads `[what was written]{its correction}<tag>`.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from trainer.corpora.columns import Columns, fold
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables.formats import read_grids
from trainer.errors import InputError

# Our name for each column that is read. The first annotator's is misspelt in the corpus.
_COLUMNS = {
    "id": "writer",
    "prompt": "topic",
    "quarter": "quarter",
    "course": "course",
    "essay": "essay",
    "updatedanntoationann1": "first",
    "updatedannotationann1": "first",
    "updatedannotationann2": "second",
    "corrected1": "corrected",
}
_REQUIRED = ("id", "prompt", "essay")
_SUPERFLUOUS = "<pr:su:pron>"
_ANNOTATION = re.compile(r"\[([^][{}]*)\]\s*\{([^][{}]*)\}\s*((?:<[^<>]*>)*)")
_BARE_TAG = re.compile(r"<\w+(:\w+)+>")
_MARKUP = re.compile(r"[][{}<>]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
# While a text is cut into sentences, these stand around each superfluous pronoun.
_OPEN = "\x01"
_CLOSE = "\x02"
_MARKED = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")


@dataclass(frozen=True)
class MarkedSentence:
    text: str  # as it was written
    superfluous: tuple[tuple[int, int], ...]  # where the marked pronouns stand in it
    previous: str

    @property
    def is_broken(self) -> bool:
        """Tells whether an annotation is mistyped, so that the learner's words cannot be told from it."""
        return bool(_MARKUP.search(self.text)) or _OPEN in self.text or _CLOSE in self.text


def is_learner_corpus(source: Source, log: ReadLog) -> bool:
    if not source.is_table or source.suffix not in (".csv", ".tsv"):
        return False
    header = fold(next(source.lines(log.again()), ""))
    return "essay" in header and any(name in header for name, role in _COLUMNS.items() if role == "first")


def read_essays(sources: Sequence[Source], log: ReadLog) -> pd.DataFrame:
    """Returns a row for each essay, with each annotator's version of it and its correction, where it has those."""
    essays = []
    for source in sources:
        [grid] = read_grids(source, Columns(text="essay"), log.again())
        header, *rows = (row for row in grid.rows if not row.is_blank)
        names = [fold(name) for name in header.texts]
        for name in _REQUIRED:
            if name not in names:
                raise InputError(source.name, header.line, f"lacks COWS-L2H's column '{name}'. Copy the file again.")
        for row in rows:
            if row.fault or len(row.cells) != len(names):
                fault = row.fault or f"the row has {len(row.cells)} cell(s), not {len(names)}. Copy the file again."
                log.reject(InputError(source.name, row.line, fault))
                continue
            essays.append(
                {_COLUMNS[name]: cell for name, cell in zip(names, row.texts, strict=True) if name in _COLUMNS}
            )
    table = pd.DataFrame(essays, columns=list(dict.fromkeys(_COLUMNS.values())), dtype="str").fillna("")
    table["course"] = table["course"].str.replace(r"(?<=[^\d\s])\s*(?=\d)", " ", regex=True)
    table["essay_id"] = table["topic"] + "." + table["quarter"] + "." + table["writer"]
    table["essay_id"] += table.groupby("essay_id").cumcount().map(lambda repeat: f"#{repeat + 1}" if repeat else "")
    return table.sort_values("essay_id", ignore_index=True)


def marked_sentences(annotated: str) -> Iterator[MarkedSentence]:
    """Yields an annotator's version of an essay as the learner wrote it, a sentence at a time."""

    def as_written(annotation: re.Match[str]) -> str:
        written, correction, tags = annotation.groups()
        is_superfluous = _SUPERFLUOUS in tags and written.strip() and not correction.strip()
        return f"{_OPEN}{written.strip()}{_CLOSE}" if is_superfluous else written

    text = _BARE_TAG.sub("", _ANNOTATION.sub(as_written, annotated))
    text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    previous = ""
    for sentence in _SENTENCE_END.split(" ".join(text.split())):
        spans = []
        for number, match in enumerate(_MARKED.finditer(sentence)):
            start = match.start() - 2 * number  # each earlier pronoun has two marks
            spans.append((start, start + len(match[1])))
        marked = MarkedSentence(_MARKED.sub(r"\1", sentence), tuple(spans), previous)
        if marked.text:
            yield marked
        previous = "" if marked.is_broken else marked.text

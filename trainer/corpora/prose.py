"""Any source as stretches of text for a parser."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.read import read_items
from trainer.corpora.sources import Source
from trainer.corpora.treebank import read_sentences

MAX_CHARS = 10_000  # the parser's memory grows with a stretch's length
_WRAPPED_AT = 55  # characters; a shorter line with no full stop is a title or an entry in a list
_ENDS = re.compile(r"[.!?…:。！？][\"'»”’)\]*_]*$")
_BULLET = re.compile(r"[-*•#–—]+ |\d+[.)] ")
_CUTS = (re.compile(r".*[.!?。！？] ?"), re.compile(r".* "), re.compile(r".*"))


class Stretch(NamedTuple):
    text: str
    name: str  # what its sentences' ids start with
    starts_document: bool
    is_sentence: bool = False  # then it is never split, and keeps its id


def stretches(source: Source, columns: Columns, log: ReadLog) -> Iterator[Stretch]:
    """A text file's paragraphs, a table's cells or a treebank's sentences, with single spaces between words."""
    if source.kind == "treebank":
        for sentence in read_sentences(source, log, need_trees=False):
            yield Stretch(" ".join(sentence.text.split()), sentence.sent_id, not sentence.previous, True)
        return
    documents: Iterable[tuple[str, Iterable[str]]]
    if source.kind == "text":
        documents = [(source.stem, source.lines(log))]
    else:
        documents = ((item.item_id, item.text.splitlines()) for item in read_items([source], columns, log))
    for name, lines in documents:
        for number, text in enumerate(paragraphs(lines)):
            yield Stretch(text, name, number == 0)


def paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Each line, joined to the next where it was broken in the middle of a sentence."""
    held = last = ""
    for raw in lines:
        line = " ".join(raw.split())
        goes_on = line[:1].islower() or (len(last) >= _WRAPPED_AT and not _ENDS.search(last))
        if held and not (line and goes_on and not _BULLET.match(line)):
            yield held
            held = ""
        held, last = f"{held} {line}".strip(), line
        while len(held) > MAX_CHARS:
            cut = next(found.end() for each in _CUTS if (found := each.match(held, 0, MAX_CHARS)))
            yield held[:cut].strip()
            held = held[cut:].strip()
    if held:
        yield held

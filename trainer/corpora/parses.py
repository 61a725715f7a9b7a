"""Turns running text into a treebank: it is cut into stretches, parsed once, and kept in the cache."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from trainer import resources
from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.parser import Parser, Stretch
from trainer.corpora.read import read_items
from trainer.corpora.sources import Source
from trainer.corpora.treebank import read_sentences
from trainer.errors import StorageError
from trainer.progress import ProgressBar

_FORMAT = 1  # raise it when the same text and parser would give another file


ShowProgress = Callable[[str], AbstractContextManager[ProgressBar]]
MAX_CHARS = 10_000  # the parser's memory grows with a stretch's length
_WRAPPED_AT = 55  # characters; a shorter line with no full stop is a title or an entry in a list
_ENDS = re.compile(r"[.!?…:。！？][\"'»”’)\]*_]*$")
_BULLET = re.compile(r"[-*•#–—]+ |\d+[.)] ")
_CUTS = (re.compile(r".*[.!?。！？] ?"), re.compile(r".* "), re.compile(r".*"))


def has_trees(source: Source, log: ReadLog) -> bool:
    if source.kind != "treebank":
        return False
    first = next(read_sentences(source, log.again(), need_trees=False), None)
    return first is None or any(word.head == 0 for word in first.words)


def parsed(source: Source, parser: Parser, columns: Columns, log: ReadLog, progress: ShowProgress) -> Source:
    """Returns the source under its own name, with its sentences read from the parse."""
    # Reading it through finds its faults before the slow work, and tells the same whether or not that is cached.
    digest, size = hashlib.sha256(f"{_FORMAT} {parser.signature}".encode()), 0
    for stretch in stretches(source, columns, log):
        digest.update(json.dumps(stretch).encode())
        size += len(stretch.text)
    if not size:
        raise log.nothing_read([source.name])
    folder = resources.cache_home() / "parses" / digest.hexdigest()[:32]
    if not any(folder.glob("*.conllu")):
        try:
            _parse(source, parser, columns, log.again(), folder, size, progress)
        except OSError as error:
            raise StorageError(
                f"The parse of {source.name} could not be stored in {folder.parent} ({error.strerror or error}). "
                "Set CLOZEPROBE_CACHE_DIR to a folder with room."
            ) from None
    parse = next(folder.glob("*.conllu"))
    return replace(source, kind="treebank", language=parse.stem, parse=parse)


def _parse(
    source: Source, parser: Parser, columns: Columns, log: ReadLog, folder: Path, size: int, progress: ShowProgress
) -> None:
    name = f"{parser.language}.conllu"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, progress(f"Parsing {source.name}") as bar:
        bar.start(size)
        with Path(scratch, name).open("w", encoding="utf-8", newline="\n") as file:
            for characters, sentences in parser.conllu(stretches(source, columns, log)):
                file.write(sentences)
                bar.advance(characters)
        with suppress(PermissionError):  # on Windows, another process has written it and is reading it
            Path(scratch, name).replace(folder / name)


def stretches(source: Source, columns: Columns, log: ReadLog) -> Iterator[Stretch]:
    """Yields a text file's paragraphs, a table's cells or a treebank's sentences, with single spaces between words."""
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
    """Yields each line, joined to the next where it was broken in the middle of a sentence."""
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

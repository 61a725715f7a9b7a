"""Turns running text into a treebank: it is cut into stretches, parsed once, and kept in the cache."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from trainer import resources
from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.parser import Parser, Stretch
from trainer.corpora.read import read_items
from trainer.corpora.sources import Source
from trainer.corpora.treebank import read_sentences
from trainer.errors import StorageError
from trainer.progress import ProgressBar

_FORMAT = 2  # raise it when the same text and parser would give another file


# How sentences are named: after their file or row; by the line or row where they start; or so, with no line joined.
Naming = Literal["by_name", "by_number", "by_line"]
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


def parsed(
    source: Source, parser: Parser, columns: Columns, log: ReadLog, progress: ShowProgress, naming: Naming = "by_name"
) -> Source:
    """Returns the source under its own name, with its sentences read from the parse."""
    # Reading it through finds its faults before the slow work, and tells the same whether or not that is cached.
    digest, size = hashlib.sha256(f"{_FORMAT} {parser.signature}".encode()), 0
    for stretch in stretches(source, columns, log, naming):
        digest.update(json.dumps(stretch).encode())
        size += len(stretch.text)
    if not size:
        raise log.nothing_read([source.name])
    folder = resources.cache_home() / "parses" / digest.hexdigest()[:32]
    if not any(folder.glob("*.conllu")):
        try:
            _parse(source.name, parser, stretches(source, columns, log.again(), naming), folder, size, progress)
        except OSError as error:
            raise StorageError(
                f"The parse of {source.name} could not be stored in {folder.parent} ({error.strerror or error}). "
                "Set CLOZEPROBE_CACHE_DIR to a folder with room."
            ) from None
    parse = next(folder.glob("*.conllu"))
    return replace(source, kind="treebank", language=parse.stem, parse=parse)


def _parse(
    label: str, parser: Parser, texts: Iterable[Stretch], folder: Path, size: int, progress: ShowProgress
) -> None:
    name = f"{parser.language}.conllu"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, progress(f"Parsing {label}") as bar:
        bar.start(size)
        with Path(scratch, name).open("w", encoding="utf-8", newline="\n") as file:
            for characters, sentences in parser.conllu(texts):
                file.write(sentences)
                bar.advance(characters)
        with suppress(PermissionError):  # on Windows, another process has written it and is reading it
            Path(scratch, name).replace(folder / name)


def stretches(source: Source, columns: Columns, log: ReadLog, naming: Naming) -> Iterator[Stretch]:
    """Yields a text file's paragraphs, a table's cells or a treebank's sentences, with single spaces between words."""
    if source.kind == "treebank":
        for sentence in read_sentences(source, log, need_trees=False):
            yield Stretch(" ".join(sentence.text.split()), sentence.sent_id, not sentence.previous, True)
    elif source.kind == "text":
        joined = 0
        for place, (first, last, text) in enumerate(paragraphs(source.lines(log), join=naming != "by_line")):
            yield Stretch(text, source.stem if naming == "by_name" else str(first), place == 0)
            joined += last - first
        if joined:
            log.notice(
                source.name,
                f"{joined:,} line(s) seem to go on from the one before, and are joined to it. If each line stands "
                "alone, put blank lines between them, or in `rates` give --rates.aligned.",
            )
    else:
        for number, item in enumerate(read_items([source], columns, log), 1):
            for place, (_, _, text) in enumerate(paragraphs(item.text.splitlines())):
                yield Stretch(text, item.item_id if naming == "by_name" else str(number), place == 0)


def paragraphs(lines: Iterable[str], join: bool = True) -> Iterator[tuple[int, int, str]]:
    """Yields each line, joined to the next where it was broken in a sentence, with its first and last number."""
    held, last, first, number = "", "", 0, 0
    for number, raw in enumerate(lines, 1):
        line = " ".join(raw.split())
        goes_on = join and (line[:1].islower() or (len(last) >= _WRAPPED_AT and not _ENDS.search(last)))
        if held and not (line and goes_on and not _BULLET.match(line)):
            yield first, number - 1, held
            held = ""
        first, held, last = first if held else number, f"{held} {line}".strip(), line
        while len(held) > MAX_CHARS:
            cut = next(found.end() for each in _CUTS if (found := each.match(held, 0, MAX_CHARS)))
            yield first, number, held[:cut].strip()
            first, held = number, held[cut:].strip()
    if held:
        yield first, number, held

"""Turns running text into a treebank: it is cut into stretches, parsed once, and kept in the cache."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from trainer import resources
from trainer.corpora.columns import Columns
from trainer.corpora.items import item_rows
from trainer.corpora.log import ReadLog
from trainer.corpora.parser import Parser, Stretch
from trainer.corpora.read import read_items
from trainer.corpora.sources import Source
from trainer.corpora.treebank import read_sentences
from trainer.corpora.wrapping import paragraphs, wrapping_width
from trainer.errors import StorageError
from trainer.progress import ProgressBar

_FORMAT = 2  # raise it when the same text and parser would give another file


# How sentences are named: after their file or row; by the line or row where they start; or so, with no line joined.
Naming = Literal["by_name", "by_number", "by_line"]
ShowProgress = Callable[[str], AbstractContextManager[ProgressBar]]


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
    digest = hashlib.sha256(f"{_FORMAT} {parser.signature}".encode())
    size = 0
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
        width = None if naming == "by_line" else wrapping_width(source.lines(log.again()))
        joined = 0
        for place, (first, last, text) in enumerate(paragraphs(source.lines(log), width)):
            yield Stretch(text, source.stem if naming == "by_name" else str(first), place == 0)
            joined += last - first
        if joined:
            log.notice(source.name, f"is wrapped at about {width} characters, so {joined:,} line break(s) are undone.")
    else:
        for number, item in enumerate(item_rows(read_items([source], columns, log)), 1):
            lines = item.text.splitlines()
            for place, (_, _, text) in enumerate(paragraphs(lines, wrapping_width(lines))):
                yield Stretch(text, item.item_id if naming == "by_name" else str(number), place == 0)

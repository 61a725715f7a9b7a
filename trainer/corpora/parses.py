"""Running text as a treebank: parsed once, and kept in the cache."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from trainer import resources
from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.parser import Parser
from trainer.corpora.prose import stretches
from trainer.corpora.sources import Source
from trainer.corpora.treebank import read_sentences
from trainer.errors import StorageError
from trainer.progress import ProgressBar

_FORMAT = 1  # raise it when the same text and parser would give another file


ShowProgress = Callable[[str], AbstractContextManager[ProgressBar]]


def has_trees(source: Source, log: ReadLog) -> bool:
    if source.kind != "treebank":
        return False
    first = next(read_sentences(source, log.again(), need_trees=False), None)
    return first is None or any(word.head == 0 for word in first.words)


def parsed(source: Source, parser: Parser, columns: Columns, log: ReadLog, progress: ShowProgress) -> Source:
    """The source under its own name, with its sentences read from the parse."""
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

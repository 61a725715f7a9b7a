"""A source for a model to answer, line by line; and the marks beside a file of its replies."""

from pathlib import Path

import pandas as pd

from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables.formats import read_tables
from trainer.corpora.treebank import read_sentences

REPEATS_SOURCE = "repeats_source"  # the status of a reply that is only its source again


def read_lines(source: Source, columns: Columns, log: ReadLog) -> list[dict[str, str]]:
    """Returns the `text` of each line, sentence or row, with a row's other cells. A blank one holds its place."""
    if source.kind == "treebank":
        sentences = read_sentences(source, log, need_trees=False)
        return [{"text": sentence.text, "context": sentence.previous} for sentence in sentences]
    if source.kind == "text":
        return [{"text": line.strip()} for line in source.lines(log)]

    lines = []
    for table in read_tables(source, columns, log, ["text"]):
        cells_at = {row.line: table.cells(row) | {"text": table.get(row, "text")} for row in table.sentence_rows()}
        last = max(cells_at, default=0)
        lines += [cells_at.get(line, {"text": ""}) for line in table.lines if line <= last]
    return lines


def marks_file(replies: Path) -> Path:
    """Returns where the marks on a text file of replies are kept."""
    return replies.with_name(f"{replies.name}.marked.csv")


def repeats_in(source: Source) -> set[int]:
    """Returns the numbers, from 1, of the lines that `write` marked as only repeating their source."""
    if source.path is None or not marks_file(source.path).is_file():
        return set()
    marks = pd.read_csv(marks_file(source.path), usecols=["line", "status"])
    return set(marks.loc[marks["status"] == REPEATS_SOURCE, "line"])

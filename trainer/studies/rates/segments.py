"""The corpora of a rates study, cut into segments: a text's lines, a table's rows or a treebank's sentences.

In aligned corpora, the segments with one number are versions of one source.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from trainer.config.evaluate import RatesSettings
from trainer.corpora.columns import fold
from trainer.corpora.items import ALL
from trainer.corpora.parses import has_trees
from trainer.corpora.read import read_items
from trainer.corpora.sources import Source
from trainer.corpora.treebank import read_sentences
from trainer.errors import ClozeprobeError, InputError
from trainer.runs.inputs import Inputs

_DOCUMENT_COLUMNS = ("document", "documentid", "doc", "docid")
_COLUMNS = ["corpus", "id", "filled", "text", "group", "document"]


@dataclass
class Segments:
    """`rows` has a row for each segment of each file in turn, and `starts` has where each file's begin."""

    rows: pd.DataFrame
    starts: dict[tuple[str, str], int] = field(default_factory=dict)  # by the name after --data, and the file's

    @property
    def corpora(self) -> list[str]:
        return list(self.rows["corpus"].unique())


def read_segments(corpora: Mapping[str, Sequence[Source]], options: RatesSettings, inputs: Inputs) -> Segments:
    """Returns the segments. If they are aligned, each has the number of its `source`, and a `cluster` to resample."""
    frames, starts, count = [], {}, 0
    for given, sources in corpora.items():
        for source in sources:
            frames.append(
                pd.DataFrame(_segments(given, source, len(corpora) == 1, options.aligned, inputs), columns=_COLUMNS)
            )
            starts[given, source.name], count = count, count + len(frames[-1])
            if not frames[-1]["filled"].any() and len(sources) == 1:
                raise inputs.log.nothing_read([given])
    rows = pd.concat(frames, ignore_index=True).astype({"filled": bool})
    rows["line"] = rows.groupby("corpus").cumcount() + 1
    if options.aligned:
        rows["source"] = _align(rows, inputs)
        if options.documents:
            rows[["group", "document"]] = _documents(options.documents, rows, inputs)
        rows["cluster"] = _clusters(rows)
    elif options.documents:
        raise ClozeprobeError("--rates.documents is for corpora whose lines match. Give --rates.aligned too.")
    return Segments(rows, starts)


def _segments(given: str, source: Source, alone: bool, aligned: bool, inputs: Inputs) -> Iterator[tuple[object, ...]]:
    """A text is kept as its hash, so that memory does not grow with it."""
    log = inputs.log.again()
    if source.kind == "treebank":
        for sentence in read_sentences(source, log, need_trees=has_trees(source, log)):
            yield given, sentence.sent_id, True, hash(sentence.text), "", ""
    elif source.kind == "text":
        yield from ((given, "", bool(line.strip()), hash(line.strip()), "", "") for line in source.lines(log))
    else:
        items = read_items([source], inputs.columns, log)
        has_ids = any("id" in roles for roles in log.roles.values())
        is_split = len({item.condition for item in items}) > 1 and aligned
        for item in items:
            corpus = (item.condition if alone else f"{given}:{item.condition}") if is_split else given
            document = next((cell for name, cell in item.cells.items() if fold(name) in _DOCUMENT_COLUMNS), "")
            group = "" if item.group in (ALL, source.stem) else item.group
            yield corpus, item.item_id if has_ids else "", bool(item.text.strip()), hash(item.text), group, document


def _align(rows: pd.DataFrame, inputs: Inputs) -> pd.Series:
    """Returns each segment's source: by its id where the corpora have the same ones, or else by its place."""
    (first, own), *others = by_corpus = [(str(name), part) for name, part in rows.groupby("corpus", sort=False)]
    has_ids = rows["id"].ne("").all() and not rows.duplicated(["corpus", "id"]).any()
    if has_ids and all(part["id"].isin(own["id"]).any() for _, part in others):
        return pd.Series(pd.factorize(rows["id"])[0])
    # Blank lines at the very end may be an editor's, or a last translation that came out empty.
    longest, length = max(
        ((name, part.loc[part["filled"], "line"].max()) for name, part in by_corpus), key=lambda one: one[1]
    )
    for name, part in by_corpus:
        if len(part) < length:
            raise InputError(
                name,
                None,
                f"has {len(part):,} line(s), but {longest} has {length:,}. Aligned corpora must match line by line: "
                "put an empty line where a segment is missing, or leave out --rates.aligned.",
            )
    if has_ids:
        inputs.notice(f"The other corpora do not have the ids of {first}, so they are aligned by their order.")
    return rows["line"] - 1


def _documents(name: str, rows: pd.DataFrame, inputs: Inputs) -> np.ndarray:
    """Returns each segment's group and document, from a file with a line for each source."""
    if not (path := Path(name).expanduser()).is_file():
        raise InputError(
            name, None, "no such file. --rates.documents takes one with a line for each line of the corpora."
        )
    lines, count = list(Source(path, name, "text").lines(inputs.log)), rows.loc[rows["filled"], "source"].max() + 1
    while len(lines) > count and not lines[-1].strip():
        lines.pop()
    if not count <= len(lines) <= rows["source"].max() + 1:
        raise InputError(
            name,
            None,
            f"has {len(lines):,} line(s), but the corpora have {count:,}. Give one for each, with no header.",
        )
    cells = [[cell.strip() for cell in line.strip().split("\t")] for line in lines]
    for number, own in enumerate(cells, 1):
        if len(own) != len(cells[0]) or len(own) > 2 or not all(own):
            raise InputError(
                name, number, "should have a document's id, or a group, a tab and the id, as all lines do."
            )
    found = np.array([["", *own][-2:] for own in cells] + [["", ""]], object)
    return found[np.minimum(rows["source"], len(cells))]


def _clusters(rows: pd.DataFrame) -> pd.Series:
    """Returns what is resampled whole: a document or, with none, the sources whose first version is the same."""
    firsts = rows[rows["filled"]].drop_duplicates("source").set_index("source")
    keys = firsts["document"].where(firsts["document"] != "", firsts["text"])
    return rows["source"].map(pd.Series(pd.factorize(keys)[0], firsts.index)).fillna(-1).astype(int)

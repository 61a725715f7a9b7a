"""The corpora of a rates study, cut into segments: a text's lines, a table's rows or a treebank's sentences.

In aligned corpora, the segments with one number are versions of one source.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from trainer.config.evaluate import RatesOptions
from trainer.corpora.columns import fold
from trainer.corpora.items import ALL, item_rows
from trainer.corpora.lines import REPEATS_SOURCE, repeats_in
from trainer.corpora.parses import has_trees
from trainer.corpora.read import read_items
from trainer.corpora.sources import Source
from trainer.corpora.tables.formats import read_tables
from trainer.corpora.treebank import read_sentences
from trainer.errors import ClozeprobeError, InputError
from trainer.inputs.reading import Inputs
from trainer.studies.rates.documents import read_documents

_DOCUMENT_COLUMNS = ("document", "documentid", "doc", "docid")
_COLUMNS = ["corpus", "id", "filled", "text", "group", "document", "blanks_before", "blanks_after"]


@dataclass
class Segments:
    """`rows` has a row for each segment of each file in turn, and `starts` has where each file's begin."""

    rows: pd.DataFrame
    starts: dict[tuple[str, str], int] = field(default_factory=dict)  # by the name after --data, and the file's

    @property
    def corpora(self) -> list[str]:
        return list(self.rows["corpus"].unique())


def read_segments(corpora: Mapping[str, Sequence[Source]], options: RatesOptions, inputs: Inputs) -> Segments:
    """Returns the segments. If they are aligned, each has the number of its `source`, and a `cluster` to resample."""
    frames: list[pd.DataFrame] = []
    starts = {}
    for given, sources in corpora.items():
        for source in sources:
            starts[given, source.name] = sum(map(len, frames))
            segments = _segments(given, source, len(corpora) == 1, options.aligned, inputs)
            frames.append(pd.DataFrame(segments, columns=_COLUMNS))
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
            yield given, sentence.sent_id, True, hash(sentence.text), "", "", 0, 0
    elif source.kind == "text":
        repeats = repeats_in(source)
        _tell_of_repeats(len(repeats), source, inputs)
        for number, line in enumerate(source.lines(log), 1):
            yield given, "", bool(line.strip()) and number not in repeats, hash(line.strip()), "", "", 0, 0
    else:
        items = item_rows(read_items([source], inputs.columns, log))
        has_ids = any("id" in roles for roles in log.roles.values())
        is_split = len({item.condition for item in items}) > 1 and aligned
        blanks = [] if is_split or not aligned else _blank_rows(source, inputs)
        if len(blanks) != len(items):
            blanks = [(0, 0)] * len(items)
        for item, around in zip(items, blanks, strict=True):
            corpus = (item.condition if alone else f"{given}:{item.condition}") if is_split else given
            document = next((cell for name, cell in item.cells.items() if fold(name) in _DOCUMENT_COLUMNS), "")
            group = "" if item.group in (ALL, source.stem) else item.group
            item_id = item.item_id if has_ids else ""
            is_filled = bool(item.text.strip()) and item.cells.get("status") != REPEATS_SOURCE
            yield corpus, item_id, is_filled, hash(item.text), group, document, *around
        _tell_of_repeats(sum(item.cells.get("status") == REPEATS_SOURCE for item in items), source, inputs)


def _tell_of_repeats(count: int, source: Source, inputs: Inputs) -> None:
    """A line that a model only copied is in the source's language, and would pass for English order."""
    if count:
        inputs.notice(
            f"{source.name}: {count:,} line(s) are marked as only repeating their source, and count as empty."
        )


def _blank_rows(source: Source, inputs: Inputs) -> list[tuple[int, int]]:
    """Returns, for each row of a table, the empty or skipped rows just before it; and for the last, those after it."""
    counts: list[tuple[int, int]] = []
    for table in read_tables(source, inputs.columns, inputs.log.again()):
        kept = np.flatnonzero(np.isin(table.lines, [row.line for row in table.sentence_rows()]))
        before = np.diff(kept, prepend=-1) - 1
        after = np.where(kept == kept.max(initial=0), len(table.lines) - 1 - kept, 0)
        counts += zip(before.tolist(), after.tolist(), strict=True)
    return counts


def _align(rows: pd.DataFrame, inputs: Inputs) -> pd.Series:
    """Returns each segment's source: by its id where the corpora have the same ones, or else by its place."""
    (first, first_rows), *others = [(str(name), part) for name, part in rows.groupby("corpus", sort=False)]
    has_ids = rows["id"].ne("").all() and not rows.duplicated(["corpus", "id"]).any()
    if has_ids and all(part["id"].isin(first_rows["id"]).any() for _, part in others):
        return pd.Series(pd.factorize(rows["id"])[0])
    # An empty row of a table holds its place, as an empty line does. If the corpora then differ, it may be decoration.
    by_corpus = rows["corpus"]
    with_blanks = (1 + rows["blanks_before"] + rows["blanks_after"]).groupby(by_corpus).cumsum()
    fault = _mismatch(rows, with_blanks - rows["blanks_after"], with_blanks)
    if not fault:
        rows["line"] = with_blanks - rows["blanks_after"]
    elif _mismatch(rows, rows["line"], rows["line"]):
        raise fault
    if has_ids:
        inputs.notice(f"The other corpora do not have the ids of {first}, so they are aligned by their order.")
    return rows["line"] - 1


def _mismatch(rows: pd.DataFrame, lines: pd.Series, extents: pd.Series) -> InputError | None:
    """Returns the fault if one corpus ends before another's last filled line.

    Blank lines at the very end may be an editor's, or a last translation that came out empty.
    """
    last_filled = lines[rows["filled"]].groupby(rows["corpus"], sort=False).max()
    for name, length in extents.groupby(rows["corpus"], sort=False).max().items():
        if length < last_filled.max():
            return InputError(
                str(name),
                None,
                f"has {length:,} line(s), but {last_filled.idxmax()} has {last_filled.max():,}. Aligned corpora must "
                "match line by line: put an empty line where a segment is missing, or leave out --rates.aligned.",
            )
    return None


def _documents(name: str, rows: pd.DataFrame, inputs: Inputs) -> np.ndarray:
    """Returns each segment's group and document, from a file with a line for each source."""
    fewest = rows.loc[rows["filled"], "source"].max() + 1
    most = (rows["source"] + rows["blanks_after"]).max() + 1
    documents = read_documents(name, fewest, most, inputs.log)
    return np.array([*documents, ("", "")], object)[np.minimum(rows["source"], len(documents))]


def _clusters(rows: pd.DataFrame) -> pd.Series:
    """Returns what is resampled whole: a document or, with none, a source.

    Each group may number its own documents. A source whose first version repeats another's goes with that one.
    """
    firsts = rows[rows["filled"]].drop_duplicates("source").set_index("source")
    documents = firsts["document"].where(firsts["document"] != "", firsts["text"])
    groups = firsts["group"].where(firsts["document"] != "", "")
    clusters = firsts.groupby([groups, documents], sort=False).ngroup()
    clusters = clusters.groupby(firsts["text"]).transform("first")
    return rows["source"].map(clusters).fillna(-1).astype(int)

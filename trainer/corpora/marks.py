"""The marks with which linguists judge a sentence, as in *The baker sleep. They tell the label, so they go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
import regex

from trainer.corpora.items import BAD, GOOD, Item, Span
from trainer.corpora.log import ReadLog

MARK = "judgment_mark"  # the column that keeps it
_REGION = r"(?<![\w*])\*([^\s*](?:[^*]*[^\s*])?)\*(?![\w*])"
STARRED_REGION = regex.compile(_REGION)
_BOLD = r"\*\*+[^*]+\*\*"
_BEFORE_A_SENTENCE = r"""\s*(?=[\p{L}\p{N}\p{Ps}\p{Pi}"'¿¡„])"""
_OPENING = regex.compile(rf"^(?!{_REGION}|{_BOLD})(?:[*＊∗⁎?？]{{1,3}}|\([*?]{{1,2}}\)){_BEFORE_A_SENTENCE}")
# Each of these can be ordinary text, so it is a mark only if unacceptable sentences alone have it.
_DOUBTFUL = (regex.compile(rf"^[#%!]{_BEFORE_A_SENTENCE}"), regex.compile(r"\s+[*＊]+(?!\S)|[*＊]"))


@dataclass(frozen=True)
class Marks:
    """What counts as a mark of judgment in some texts."""

    pattern: regex.Pattern[str] = _OPENING

    @classmethod
    def among(cls, texts: Sequence[str], labels: Sequence[int | None]) -> "Marks":
        acceptable = [text for text, label in zip(texts, labels, strict=True) if label == 1]
        telling = [mark for mark in _DOUBTFUL if acceptable and not any(map(mark.search, acceptable))]
        return cls(regex.compile("|".join(mark.pattern for mark in (_OPENING, *telling))))

    def removed(self, text: str) -> str:
        return self.pattern.sub("", text).strip() or text

    def moved(self, span: Span, text: str) -> Span:
        """Returns where a span of the text lies once its marks are gone."""
        marks = [mark.span() for mark in self.pattern.finditer(text)]
        start, end = (edge - sum(max(0, min(stop, edge) - first) for first, stop in marks) for edge in span)
        return start, end


def mark_cell(line: str) -> dict[str, str]:
    """Returns a line's mark, if it has one, as a cell for the output. A table's row keeps its own cells."""
    mark = _OPENING.match(line)
    return {MARK: mark[0].strip()} if mark else {}


def unmarked_items(items: Sequence[Item], file: str, log: ReadLog) -> list[Item]:
    """Returns the items without their marks. Where each has stars around one region, that is its target."""
    if items and all(not item.target and len(STARRED_REGION.findall(item.text)) == 1 for item in items):
        log.notice(file, "each text has stars around one region, which is read as its target.")
        items = [_with_starred_target(item) for item in items]
    starred = [region[0] for item in items if (region := STARRED_REGION.search(item.text))]
    if starred:  # they may be emphasis, so they stay
        log.notice(
            file,
            f"{len(starred):,} text(s) have stars around a region, as in '{starred[0][:60]}', and the stars are scored "
            "as text. To score the region, star one in every text, or name it in a `target` column.",
        )
    labels = [{GOOD: 1, BAD: 0}.get(item.condition, item.label) for item in items]
    marks = Marks.among([item.text for item in items], labels)
    unmarked = [
        replace(
            item,
            text=marks.removed(item.text),
            target=item.target and marks.moved(item.target, item.text),
            context=_OPENING.sub("", item.context),
        )
        for item in items
    ]
    _tell([item.text for item, plain in zip(items, unmarked, strict=True) if item != plain], file, log)
    return unmarked


def without_marks(table: pd.DataFrame, columns: Sequence[str], file: str, log: ReadLog) -> pd.DataFrame:
    """Returns a table with no marks in these columns. Its labels, if it has any, tell what else is a mark."""
    marks = Marks.among(table["text"].tolist(), table["label"].tolist()) if "label" in table else Marks()
    written = table[list(columns)]
    unmarked = written.map(marks.removed).astype("str")
    _tell(written.to_numpy()[(written != unmarked).to_numpy()].tolist(), file, log)
    return table.assign(**unmarked)


def _with_starred_target(item: Item) -> Item:
    region = STARRED_REGION.search(item.text)
    assert region is not None
    text = item.text[: region.start()] + region[1] + item.text[region.end() :]
    return replace(item, text=text, target=(region.start(), region.start() + len(region[1])))


def _tell(marked: Sequence[str], file: str, log: ReadLog) -> None:
    if marked:
        log.notice(file, f"{len(marked):,} text(s) are read without their mark of judgment, as in '{marked[0][:60]}'.")

"""Finds what is read as it was written, and is probably not meant so."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from trainer.corpora.clitics import split_words
from trainer.corpora.items import GOOD, Item

_STARRED_REGION = re.compile(r"(?<![\w*])\*[^\s*](?:[^*]*[^\s*])?\*(?![\w*])")
_JUDGMENT = re.compile(r"(?:\*|\?\?|\?\*)\s?[¿¡]?[^\W\d]")


def doubts_about_texts(items: Sequence[Item]) -> Iterator[str]:
    """Yields a notice for each kind of mark or seam that changes the scores of some items."""
    starred = [match[0] for item in items if (match := _STARRED_REGION.search(item.text))]
    if starred:
        yield (
            f"{len(starred):,} text(s) have stars around a region, as in '{starred[0][:60]}', and the stars are scored "
            "as text. To score the region, give a table with no stars in `text`, and the region in a `target` column."
        )
    judged = [item.text for item in items if _JUDGMENT.match(item.text) and not _STARRED_REGION.match(item.text)]
    if judged:
        yield (
            f"{len(judged):,} text(s) begin with a mark of judgment, as in '{judged[0][:60]}', which is scored as "
            "text. Delete the marks, and put the judgments in a `label` column."
        )
    if split := split_words((item.context, item.text) for item in items):
        yield (
            f'{len(split):,} text(s) get a space after their context that people do not write, as in "{split[0]}". '
            "Put the whole word in the text."
        )


def pooled_groups(by_file: Mapping[str, Sequence[Item]]) -> Iterator[str]:
    """Yields a notice if a group of pairs has several files, which then get no results of their own."""
    files = defaultdict(list)
    for file, items in by_file.items():
        for group in dict.fromkeys(item.group for item in items if item.condition == GOOD):
            files[group].append(file)
    if pooled := [group for group, names in files.items() if len(names) > 1]:
        first, second, *_ = files[pooled[0]]
        yield (
            f"{len(pooled):,} group(s) pool several files, as '{pooled[0]}' does {first} and {second}. "
            "For a row for each file, give --columns.group ''."
        )

"""Finds what is read as it was written, and is probably not meant so."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from trainer.corpora.items import GOOD, Item
from trainer.corpora.marks import STARRED_REGION


def starred_regions(items: Sequence[Item]) -> Iterator[str]:
    """Yields a notice if only some texts have stars around a region. They may be emphasis, so they stay."""
    starred = [match[0] for item in items if (match := STARRED_REGION.search(item.text))]
    if starred:
        yield (
            f"{len(starred):,} text(s) have stars around a region, as in '{starred[0][:60]}', and the stars are scored "
            "as text. To score the region, star one in every text, or name it in a `target` column."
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

"""Rows with one item id are versions of one sentence, so they share a source and stay on one side of a split."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from trainer.corpora.items import Example

_LAST_NUMBER = re.compile(r"(\d{1,9})\D*$")
_DENSE = 0.9  # rows dealt at random into two halves leave each with three quarters of the items


def with_item_sources(examples: Sequence[Example]) -> list[Example]:
    """Returns the examples, with those of one item under the source of its first.

    Files and splits that each number their items from the start have nothing in common by that.
    """
    items_of_part = defaultdict(set)
    for example in examples:
        if example.item:
            items_of_part[example.data, example.split].add(example.item)
    numbered_afresh = {part for part, items in items_of_part.items() if _counts_from_the_start(items)}
    if len(numbered_afresh) < 2:
        numbered_afresh = set()

    source_of_item: dict[object, str] = {}
    sourced = []
    for example in examples:
        if example.item:
            part = example.data, example.split
            item = (part, example.item) if part in numbered_afresh else example.item
            example = replace(example, source_id=source_of_item.setdefault(item, example.source_id))
        sourced.append(example)
    return sourced


def _counts_from_the_start(items: Collection[str]) -> bool:
    matches = [_LAST_NUMBER.search(item) for item in items]
    numbers = {int(match[1]) for match in matches if match}
    return all(matches) and min(numbers) <= 1 and len(numbers) >= _DENSE * max(numbers)

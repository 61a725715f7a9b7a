"""Train, val and test: by source sentence, with no text in two of them."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from trainer.corpora.items import Example
from trainer.seeding import seeded_order

SPLITS = ("train", "val", "test")


def split_afresh(examples: Sequence[Example], fractions: Mapping[str, float], seed: int) -> list[Example]:
    """Gives each held-out split its fraction of every class, and the rest to train."""
    linked = DisjointSet([key for e in examples for key in (("source", e.source_id), ("text", e.text))])
    for example in examples:
        linked.merge(("source", example.source_id), ("text", example.text))
    members: dict[object, list[Example]] = defaultdict(list)
    for example in examples:
        members[linked["text", example.text]].append(example)
    # A family is named by its text, so that the order of the rows changes nothing.
    strata: dict[frozenset[int], dict[str, list[Example]]] = defaultdict(dict)
    for family in members.values():
        strata[frozenset(e.label for e in family)][min(e.text for e in family)] = family

    split_of: dict[str, str] = {}
    for families in strata.values():
        waiting = seeded_order(families, seed, "split")
        total = sum(map(len, families.values()))
        for split, fraction in fractions.items():
            wanted = max(1, round(fraction * total)) if fraction else 0
            while wanted > 0 and len(waiting) > 1:
                family = families[waiting.pop()]
                split_of |= {example.text: split for example in family}
                wanted -= len(family)
    return [replace(example, split=split_of.get(example.text, "train")) for example in examples]


def overlaps(examples: Sequence[Example]) -> dict[tuple[str, str], int]:
    """Counts the distinct texts that each two splits have in common, where they have any."""
    texts = {split: {e.text for e in examples if e.split == split} for split in SPLITS}
    counts = {(a, b): len(texts[a] & texts[b]) for a, b in itertools.combinations(SPLITS, 2)}
    return {splits: count for splits, count in counts.items() if count}

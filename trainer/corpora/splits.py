"""Train, val and test: by source sentence, with no text in two of them."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import regex
from scipy.cluster.hierarchy import DisjointSet

from trainer.corpora.items import Example
from trainer.seeding import seeded_order

SPLITS = ("train", "val", "test")
_SPACE_OR_PUNCTUATION = regex.compile(r"[\s\p{P}\p{Cf}]+")


def wording(text: str) -> str:
    """Returns what two copies of a sentence share, though they differ in case, spacing or punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _SPACE_OR_PUNCTUATION.sub("", folded) or text


def split_afresh(examples: Sequence[Example], fractions: Mapping[str, float], seed: int) -> list[Example]:
    """Gives each held-out split its fraction of every class, and the rest to train. Equal rows count once."""
    # A family is named by its text, so that the order of the rows changes nothing.
    strata: dict[frozenset[int], dict[str, list[Example]]] = defaultdict(dict)
    for family in _families(examples):
        labels = frozenset(example.label for example in family)
        strata[labels][min(example.text for example in family)] = family

    split_of: dict[str, str] = {}
    for families in strata.values():
        waiting = seeded_order(families, seed, "split")
        total = sum(map(_size, families.values()))
        for split, fraction in fractions.items():
            wanted = max(1, round(fraction * total)) if fraction else 0
            while wanted > 0 and len(waiting) > 1:
                family = families[waiting.pop()]
                split_of |= {example.text: split for example in family}
                wanted -= _size(family)
    return [replace(example, split=split_of.get(example.text, "train")) for example in examples]


def without_leaks(examples: Sequence[Example]) -> list[Example]:
    """Returns the examples of given splits, less those whose text or source is also in a later split."""
    last_of_text: dict[str, int] = defaultdict(int)
    last_of_source: dict[str, int] = defaultdict(int)
    rows = [(example, wording(example.text), SPLITS.index(example.split)) for example in examples]
    for example, text, stage in rows:
        last_of_text[text] = max(last_of_text[text], stage)
        last_of_source[example.source_id] = max(last_of_source[example.source_id], stage)
    return [
        example for example, text, stage in rows if stage == last_of_text[text] == last_of_source[example.source_id]
    ]


def _families(examples: Sequence[Example]) -> list[list[Example]]:
    """Returns the sets of examples that a shared source or a shared text holds together."""
    linked = DisjointSet()
    for example in examples:
        source, text = ("source", example.source_id), ("text", wording(example.text))
        linked.add(source)
        linked.add(text)
        linked.merge(source, text)
    families: dict[object, list[Example]] = defaultdict(list)
    for example in examples:
        families[linked["source", example.source_id]].append(example)
    return list(families.values())


def _size(family: Sequence[Example]) -> int:
    return len({(example.text, example.label) for example in family})

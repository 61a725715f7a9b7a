"""The pairs and the unedited sentences of one construction, and the items that a model scores for them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import pandas as pd

from trainer.corpora.items import CONTROL, SIDES, Item, Pair, Span
from trainer.corpora.words import UNSPACED, edit_windows
from trainer.grammar.constructions import ConstructionKind
from trainer.pairs.swapped import swapped_spans
from trainer.seeding import sample_evenly
from trainer.stats.units import Units, count_units, find_units

NATURAL_ENGLISH, NATURAL_OTHER = "natural_english", "natural_other"
_COLUMNS = (
    "item_id construction source_id direction initial person english other control context origin original".split()
)


@dataclass(frozen=True, slots=True)
class NaturalSentence:
    """An unedited sentence with one occurrence of a construction. The corpus ratio scores its target word."""

    item_id: str
    source_id: str
    text: str
    english_like: bool
    target: Span
    context: str
    origin: str = ""
    cells: Mapping[str, str] = field(default_factory=dict, compare=False)  # it is from no table


@dataclass(frozen=True)
class PairSet:
    """What the data gave for one construction. A table gives pairs alone."""

    name: str
    english_form: str  # a phrase for the report
    pairs: list[Pair]
    kind: ConstructionKind = "order"
    natural: list[NaturalSentence] = field(default_factory=list)
    corpus_rate: float | None = None  # of the English-like form, at all its sites in native sentences
    skipped: dict[str, int] = field(default_factory=dict)  # the sites that gave no pair, by reason
    warnings: list[str] = field(default_factory=list)
    shows_context: bool = False  # whether a model reads each sentence's context before it
    swaps: bool = False  # the atlas's pairs, of any languages and orders

    @property
    def differ_in_length(self) -> bool:
        """Tells whether the two sides of most pairs have different numbers of words."""
        return 2 * sum(_length(pair.english) != _length(pair.other) for pair in self.pairs) > len(self.pairs)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Returns a row for each pair."""
        rows = [[getattr(pair, name) for name in _COLUMNS] for pair in self.pairs]
        table = pd.DataFrame(rows, columns=_COLUMNS).astype({"initial": bool})
        return table.assign(language=[pair.language for pair in self.pairs]) if self.swaps else table

    @cached_property
    def windows(self) -> dict[str, dict[str, Span]]:
        """Returns, by item id and side, the stretch of text in which a pair's two sides differ."""
        spans = (swapped_spans(one) if self.swaps else edit_windows(one.english, one.other) for one in self.pairs)
        return {pair.item_id: dict(zip(SIDES, own, strict=True)) for pair, own in zip(self.pairs, spans, strict=True)}

    @cached_property
    def units(self) -> Units:
        """Returns the units among the pairs. A context tells two pairs apart only if the model reads it."""
        content = [(one.english, one.other, one.context if self.shows_context else "") for one in self.pairs]
        return find_units(content, [one.source_id for one in self.pairs], [one.original for one in self.pairs])

    def without_repeats(self) -> Self:
        """Returns the set as it is analysed: each pair once, under the source that tests are to cluster by."""
        kept = zip(self.units.rows.tolist(), self.units.sources.tolist(), strict=True)
        return replace(self, pairs=[replace(self.pairs[row], source_id=source) for row, source in kept])

    def count(self, original: str) -> int:
        """Returns how many independent sources have a pair with this original."""
        originals = self.units.once([pair.original for pair in self.pairs])
        return count_units(self.units.sources[originals == original])

    def at_most_words(self, most: int | None) -> Self:
        return replace(self, pairs=[pair for pair in self.pairs if not most or _length(pair.english) <= most])

    def pair_items(self) -> list[Item]:
        """Returns an item for each side of each pair, and for its control. The side is the item's condition."""
        return [
            Item(
                pair.item_id,
                text,
                side,
                pair.context if self.shows_context else "",
                pair.targets.get(side),
                self.name,
                pair.source_id,
                window=self.windows[pair.item_id].get(side),
                cells=pair.cells,
            )
            for pair in self.pairs
            for side in (*SIDES, CONTROL)
            if (text := getattr(pair, side))
        ]

    def natural_items(self) -> list[Item]:
        """Returns an item for each unedited sentence, of which only the target is scored."""
        return [
            Item(
                one.item_id,
                one.text,
                NATURAL_ENGLISH if one.english_like else NATURAL_OTHER,
                one.context if self.shows_context else "",
                one.target,
                self.name,
                one.source_id,
                target_only=True,
            )
            for one in self.natural
        ]


def sample_sets(sets: Sequence[PairSet], pairs: int | None, natural: int | None, seed: int) -> list[PairSet]:
    """Keeps so many pairs and natural sentences in all.

    Rare forms are the scarce evidence, so the sample takes evenly from each construction's directions and forms.
    A pair that is kept keeps its repeats.
    """
    distinct = ((one.name, pair.original, pair.item_id) for one in sets for pair in one.without_repeats().pairs)
    kept_pairs = _sample(distinct, pairs, seed)
    sites = ((one.name, str(site.english_like), site.item_id) for one in sets for site in one.natural)
    kept_sites = _sample(sites, natural, seed)
    return [
        replace(
            one,
            pairs=[
                pair
                for pair, first in zip(one.pairs, one.units.firsts, strict=True)
                if one.pairs[first].item_id in kept_pairs
            ],
            natural=[site for site in one.natural if site.item_id in kept_sites],
        )
        for one in sets
    ]


def _sample(entries: Iterable[tuple[str, str, str]], size: int | None, seed: int) -> set[str]:
    strata = defaultdict(list)
    for construction, form, item_id in entries:
        strata[construction, form].append(item_id)
    return sample_evenly((strata[key] for key in sorted(strata)), size, seed)


def _length(text: str) -> float:
    """Counts words. Two characters of a script with no spaces count as one."""
    return max(len(text.split()), len(UNSPACED.findall(text)) / 2)

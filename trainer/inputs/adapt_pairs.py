"""Chooses the construction to train on, splits its pairs by source, and picks the side of each that is trained on."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import pandas as pd

from trainer.config.train import TrainSettings
from trainer.corpora.items import ENGLISH, OTHER, SIDES, Example
from trainer.corpora.splits import split_afresh
from trainer.errors import ClozeprobeError
from trainer.grammar.catalog import CONSTRUCTIONS
from trainer.grammar.language import load_language
from trainer.grammar.orders import load_orders, names_orders
from trainer.inputs.reading import Inputs
from trainer.pairs.cells import pairs_of, sample_cells
from trainer.pairs.read import pairs_from_tables
from trainer.pairs.sets import PairSet, sample_sets
from trainer.seeding import seeded_order
from trainer.stats.units import find_units, repeats_notice

ATLAS = "atlas"
PAIR_COLUMNS = ["item_id", "construction", "source_id", *SIDES, "original", "language"]
_FEWEST = 16


@dataclass(frozen=True)
class SplitPairs:
    """The pairs of an `adapt` fit."""

    table: pd.DataFrame  # every pair, with its `split`, in the order of the ids
    test: PairSet  # the held-out ones, each once

    @property
    def train(self) -> pd.DataFrame:
        return self.table[self.table["split"] == "train"]


def choose_pairs(settings: TrainSettings, inputs: Inputs) -> PairSet:
    """Returns the pairs to train on and to test."""
    pairs = _chosen_pairs(settings, inputs)
    inputs.report()
    if settings.adapt.keep_written and not all(pair.original for pair in pairs.pairs):
        raise ClozeprobeError("--adapt.keep-written needs to know what was written. Add an `original` column.")
    return pairs


def split_set(pairs: PairSet, unreadable: Collection[str], settings: TrainSettings) -> SplitPairs:
    """Returns the pairs in their splits, less those of the sources that a model cannot read."""
    table = pairs.table.filter(PAIR_COLUMNS)
    table = split_pairs(table[~table["source_id"].isin(unreadable)], settings)
    table = table.sort_values("item_id")  # whatever the input's order
    by_id = {pair.item_id: pair for pair in pairs.pairs}
    held_out = [by_id[item_id] for item_id in table.query("split == 'test'")["item_id"]]
    return SplitPairs(table, replace(pairs, pairs=held_out).without_repeats())


def _chosen_pairs(settings: TrainSettings, inputs: Inputs) -> PairSet:
    """Returns the named construction's pairs; else the atlas's, or the order's with most in its rarer direction."""

    def merit(one: PairSet) -> tuple[bool, int, int]:
        return bool(one.pairs) and not one.differ_in_length, min(map(one.count, SIDES)), len(one.pairs)

    wanted = settings.adapt.construction
    inputs.resolve(nested=True)
    if wanted == ATLAS or _is_for_atlas(wanted, inputs):
        return _atlas_pairs(settings, inputs)
    if not (found := inputs.pair_sets([wanted] if wanted else None, settings.seed)):
        raise ClozeprobeError("This language has no construction. Give a YAML file with --adapt.construction.")
    chosen = max(found, key=merit)
    if len(found) > 1:
        names = ", ".join(one.name for one in found)
        inputs.notice(f"Training on {chosen.name}. --adapt.construction chooses among: {names}.")
    inputs.log.notices += chosen.warnings
    if settings.adapt.max_pairs:
        inputs.notice("--adapt.max-pairs is ignored: it is for the atlas's pairs. Use --limit.")
    return sample_sets([_short(chosen, settings, inputs)], settings.limit, 0, settings.seed)[0]


def _is_for_atlas(wanted: str | None, inputs: Inputs) -> bool:
    """Tells whether an order is named, or the data is of several languages or is what `clozeprobe pairs` wrote.

    `adjective` is also a construction with rules, and a user's own table may call a construction `subject`.
    """
    if wanted and (wanted in CONSTRUCTIONS or not names_orders(wanted)):
        return False
    if not inputs.has_tables():
        return bool(wanted) or len({load_language(source.language).code for source in inputs.sources} - {""}) > 1
    pairs = pairs_from_tables(inputs.sources, inputs.columns, inputs.log.again())
    languages, found = {pair.language for pair in pairs}, {pair.construction for pair in pairs}
    is_ours = len(languages) > 1 or any(pair.item_id.startswith(f"{pair.language}:") for pair in pairs)
    return is_ours and "" not in languages and bool(found & (load_orders().keys() - CONSTRUCTIONS.keys()))


def _atlas_pairs(settings: TrainSettings, inputs: Inputs) -> PairSet:
    """Returns the pairs of every cell. The held-out ones are to give tilts, so the directions are never evened out."""
    wanted = settings.adapt.construction
    cells = inputs.cells([wanted] if wanted and wanted != ATLAS else None, settings.adapt.max_pairs, settings.seed)
    pairs = [replace(pair, context="") for pair in pairs_of(cells)]
    found = _short(PairSet(wanted or ATLAS, "English order", pairs, swaps=True), settings, inputs)
    languages = len({cell.language for cell in cells})
    inputs.terminal.status(f"The atlas's pairs: {len(cells):,} cell(s) of {languages:,} language(s)")
    return replace(found, pairs=sample_cells(found.pairs, settings.limit, settings.seed))


def _short(found: PairSet, settings: TrainSettings, inputs: Inputs) -> PairSet:
    short = found.at_most_words(settings.adapt.max_words)
    inputs.counts[found.name] = {"pairs": len(found.pairs), "over_max_words": len(found.pairs) - len(short.pairs)}
    inputs.notice(repeats_notice(short.units.repeats, "pair(s)", "test"))
    return short


def split_pairs(pairs: pd.DataFrame, settings: TrainSettings) -> pd.DataFrame:
    """Adds the column `split`. Each direction gives its share to the test, and no source is on both sides."""
    sentences = [
        Example(row["item_id"], row["source_id"], row[side], int(row["original"] == ENGLISH))
        for row in pairs.to_dict("records")
        for side in SIDES
    ]
    drawn = split_afresh(sentences, {"test": settings.test_fraction}, settings.seed)
    table = pairs.assign(split=[one.split for one in drawn[::2]])
    if (count := len(find_units(table[list(SIDES)]).rows)) < _FEWEST or table["split"].nunique() < 2:
        raise ClozeprobeError(
            f"{count} usable pair(s) from {table['source_id'].nunique()} source(s) are too few to train on and "
            f"test. It takes {_FEWEST} pairs, and a few hundred for a clear answer. Give more data, another "
            "--adapt.construction, or a higher --limit or --adapt.max-words."
        )
    return table


def training_texts(train: pd.DataFrame, share: float, seed: int, keep_written: bool = False) -> list[str]:
    """Returns one side of each pair. A higher share only turns more of them, and as many of each direction.

    With `keep_written`, an English-like original is never turned, so a share of 0 is the text as it was written.
    """
    english = set(train.loc[train["original"] == ENGLISH, "item_id"] if keep_written else ())
    for _, ids in train.groupby("original")["item_id"]:
        english.update(seeded_order(ids, seed, "share")[: round(share * len(ids))])
    return train[ENGLISH].where(train["item_id"].isin(english), train[OTHER]).tolist()

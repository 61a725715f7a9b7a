"""Chooses the construction to train on, splits its pairs by source, and picks the side of each that is trained on."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from trainer.config.train import AdaptSettings
from trainer.corpora.items import ENGLISH, OTHER, SIDES
from trainer.corpora.splits import draw_splits
from trainer.errors import ClozeprobeError
from trainer.grammar.language import load_language
from trainer.grammar.orders import load_orders, names_orders
from trainer.inputs import learners
from trainer.inputs.pairs import read_constructions, read_swaps
from trainer.inputs.reading import Inputs
from trainer.pairs.constructions import read_named_pairs
from trainer.pairs.swaps import CELL, sample_across_cells
from trainer.pairs.table import at_most_words, count_sources, differ_in_length, distinct_pairs, sample_pairs
from trainer.seeding import seeded_order
from trainer.stats.units import repeats_notice

ATLAS = "atlas"
_FEWEST = 16


def choose_pairs(
    settings: AdaptSettings, inputs: Inputs, order_names: Mapping[str, str] | None = None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Returns the pairs to train on and to test, and what a run's record says of them.

    `order_names` gives an order the name that it had when a resumed run began. Its pairs' ids hold that name.
    """
    wanted = settings.adapt.construction
    inputs.resolve(nested=True)
    facts: dict[str, Any]
    if learners.are_essays(inputs):
        if wanted not in (None, learners.CONSTRUCTION):
            raise ClozeprobeError("The learners' essays give pairs of one kind. Leave out --adapt.construction.")
        facts = {"construction": learners.CONSTRUCTION, "corpus_rate": None}
        pairs = _short(learners.learner_pairs(inputs), learners.CONSTRUCTION, settings, inputs)
        pairs = sample_pairs(pairs, settings.limit, settings.seed)
    elif wanted == ATLAS or _is_for_atlas(wanted, inputs):
        facts = {"construction": wanted or ATLAS, "corpus_rate": None}
        pairs = _atlas_pairs(settings, inputs, order_names or {})
        # The held-out pairs are to give tilts, so their originals are never evened out.
        pairs = sample_across_cells(_short(pairs, wanted or ATLAS, settings, inputs), settings.limit, settings.seed)
    else:
        pairs, facts = _construction_pairs(settings, inputs)
        pairs = sample_pairs(_short(pairs, facts["construction"], settings, inputs), settings.limit, settings.seed)
    inputs.report()
    if settings.adapt.keep_written and (pairs["original"] == "").any():
        raise ClozeprobeError("--adapt.keep-written needs to know what was written. Add an `original` column.")
    return pairs, facts


def split_pairs(pairs: pd.DataFrame, unreadable: Collection[str], settings: AdaptSettings) -> pd.DataFrame:
    """Returns the pairs with their `split`, in the order of their ids, less those of the `unreadable` sources.

    Each side as the original gives its share to the test, and no source is in both splits.
    """
    pairs = pairs[~pairs["source_id"].isin(unreadable)].sort_values("item_id", ignore_index=True)
    is_english = (pairs["original"] == ENGLISH).astype(int)
    sentences = pd.concat([pairs.assign(text=pairs[side], label=is_english) for side in SIDES], ignore_index=True)
    pairs["split"] = draw_splits(sentences, {"test": settings.test_fraction}, settings.seed)
    # A sentence that is the same in both forms can be trained on, and tells nothing in a test.
    pairs = pairs[(pairs["split"] == "train") | (pairs[ENGLISH] != pairs[OTHER])]

    count = len(pairs.drop_duplicates(list(SIDES)))
    if count < _FEWEST or pairs["split"].nunique() < 2:
        raise ClozeprobeError(
            f"{count} usable pair(s) from {pairs['source_id'].nunique()} source(s) are too few to train on and "
            f"test. It takes {_FEWEST} pairs, and a few hundred for a clear answer. Give more data, another "
            "--adapt.construction, or a higher --limit or --adapt.max-words."
        )
    return pairs


def held_out(pairs: pd.DataFrame) -> pd.DataFrame:
    """Returns the pairs of the test split, each once."""
    return distinct_pairs(pairs[pairs["split"] == "test"])


def training_texts(train: pd.DataFrame, share: float, seed: int, keep_written: bool = False) -> list[str]:
    """Returns one side of each pair. A higher share only turns more of them, and as many with each original.

    With `keep_written`, an English-like original is never turned, so a share of 0 is the text as it was written.
    """
    english = set(train.loc[train["original"] == ENGLISH, "item_id"] if keep_written else ())
    for _, ids in train.groupby("original")["item_id"]:
        english.update(seeded_order(ids, seed, "share")[: round(share * len(ids))])
    return train[ENGLISH].where(train["item_id"].isin(english), train[OTHER]).tolist()


def _construction_pairs(settings: AdaptSettings, inputs: Inputs) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Returns the named construction's pairs; or else those of the word order with most of its rarer original."""
    wanted = settings.adapt.construction
    built = read_constructions(inputs, [wanted] if wanted else None, settings.seed)
    pairs_of = {name: built.pairs[built.pairs["construction"] == name] for name in built.constructions.index}

    def merit(name: str) -> tuple[bool, int, int]:
        pairs = pairs_of[name].assign(context="")
        is_order = len(pairs) > 0 and not differ_in_length(pairs)
        return is_order, min(count_sources(pairs).values()), len(pairs)

    name = max(pairs_of, key=merit)
    if len(pairs_of) > 1:
        inputs.notice(f"Training on {name}. --adapt.construction chooses among: {', '.join(pairs_of)}.")
    if settings.adapt.max_pairs:
        inputs.notice("--adapt.max-pairs is ignored: it is for the atlas's pairs. Use --limit.")
    described = built.constructions.loc[name].to_dict()
    inputs.log.notices += described["warnings"]
    rate = None if math.isnan(described["corpus_rate"]) else described["corpus_rate"]
    return pairs_of[name], {"construction": name, "corpus_rate": rate}


def _is_for_atlas(wanted: str | None, inputs: Inputs) -> bool:
    """Tells whether an order is named, or the data is of several languages or is what `clozeprobe pairs` wrote.

    A user's own table may call a construction `subject`.
    """
    if wanted and not names_orders(wanted):
        return False
    if not inputs.has_tables():
        codes = {load_language(source.language).code for source in inputs.sources}
        return bool(wanted) or len(codes - {""}) > 1
    pairs = read_named_pairs(inputs.sources, inputs.columns, inputs.log.again())
    has_our_ids = (pairs["item_id"].str.partition(":")[0] == pairs["language"]).any()
    is_ours = has_our_ids or pairs["language"].nunique() > 1
    return bool(is_ours and (pairs["language"] != "").all() and pairs["construction"].isin(load_orders()).any())


def _atlas_pairs(settings: AdaptSettings, inputs: Inputs, order_names: Mapping[str, str]) -> pd.DataFrame:
    wanted = settings.adapt.construction
    orders = [wanted] if wanted and wanted != ATLAS else None
    pairs = read_swaps(inputs, orders, settings.adapt.max_pairs, settings.seed)
    for name, earlier_name in order_names.items():
        pairs["item_id"] = pairs["item_id"].str.replace(f":{name}:", f":{earlier_name}:")
        pairs["construction"] = pairs["construction"].replace(name, earlier_name)
    n_cells = len(pairs.drop_duplicates(CELL))
    inputs.terminal.status(f"The atlas's pairs: {n_cells:,} cell(s) of {pairs['language'].nunique():,} language(s)")
    return pairs


def _short(pairs: pd.DataFrame, name: str, settings: AdaptSettings, inputs: Inputs) -> pd.DataFrame:
    """Returns the pairs that are short enough, with no context, which a fit never reads."""
    short = at_most_words(pairs, settings.adapt.max_words).assign(context="")
    inputs.counts[name] = {"pairs": len(pairs), "over_max_words": len(pairs) - len(short)}
    inputs.notice(repeats_notice(len(short) - len(distinct_pairs(short)), "pair(s)", "test"))
    return short

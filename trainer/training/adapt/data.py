"""Chooses the construction to train on, splits its pairs by source, and picks the side of each that is trained on."""

import pandas as pd

from trainer.config.train import TrainSettings
from trainer.corpora.items import ENGLISH, OTHER, SIDES, Example
from trainer.corpora.splits import split_afresh
from trainer.errors import ClozeprobeError
from trainer.pairs.sets import PairSet, sample_sets
from trainer.runs.inputs import Inputs
from trainer.seeding import seeded_order
from trainer.stats.units import find_units, repeats_notice

_FEWEST = 16


def choose_pairs(settings: TrainSettings, inputs: Inputs) -> PairSet:
    """Returns the pairs of the named construction, or else of the word order with most in its rarer direction."""

    def merit(one: PairSet) -> tuple[bool, int, int]:
        return bool(one.pairs) and not one.differ_in_length, min(map(one.count, SIDES)), len(one.pairs)

    wanted = settings.adapt.construction
    if not (found := inputs.pair_sets([wanted] if wanted else None, settings.seed)):
        raise ClozeprobeError("This language has no construction. Give a YAML file with --adapt.construction.")
    chosen = max(found, key=merit)
    if len(found) > 1:
        names = ", ".join(one.name for one in found)
        inputs.notice(f"Training on {chosen.name}. --adapt.construction chooses among: {names}.")
    inputs.log.notices += chosen.warnings
    short = chosen.at_most_words(settings.adapt.max_words)
    inputs.counts[chosen.name] = {"pairs": len(chosen.pairs), "over_max_words": len(chosen.pairs) - len(short.pairs)}
    inputs.notice(repeats_notice(short.units.repeats, "pair(s)", "test"))
    return sample_sets([short], settings.limit, 0, settings.seed)[0]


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


def training_texts(train: pd.DataFrame, share: float, seed: int) -> list[str]:
    """Returns one side of each pair. A higher share only turns more of them, and as many of each direction."""
    english: set[str] = set()
    for _, ids in train.groupby("original")["item_id"]:
        english.update(seeded_order(ids, seed, "share")[: round(share * len(ids))])
    return train[ENGLISH].where(train["item_id"].isin(english), train[OTHER]).tolist()

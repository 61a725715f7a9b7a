"""What is done with any table of pairs: count it, sample it, and turn it into items to score."""

import pandas as pd

from trainer.corpora.items import CONTROL, ENGLISH, OTHER, SIDES, Item, Span, item_table
from trainer.corpora.words import UNSPACED, differing_spans, edit_windows
from trainer.seeding import sample_evenly
from trainer.stats.units import content_of, distinct

# What an item keeps of its pair, for the analysis.
_CARRIED = ["item_id", "language", "construction", "original", "origin", "person", "initial"]


def distinct_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """Returns each pair once, under the source that tests are to cluster by."""
    return distinct(pairs.assign(content=_content(pairs)), apart="original")


def count_sources(pairs: pd.DataFrame) -> dict[str, int]:
    """Returns how many independent sources have each side as their original."""
    counted = distinct_pairs(pairs)
    return {side: counted.loc[counted["original"] == side, "source_id"].nunique() for side in SIDES}


def differ_in_length(pairs: pd.DataFrame) -> bool:
    """Tells whether the two sides of most pairs have different numbers of words."""
    differs = pairs[ENGLISH].map(_count_words) != pairs[OTHER].map(_count_words)
    return bool(2 * differs.sum() > len(pairs))


def at_most_words(pairs: pd.DataFrame, most: int | None) -> pd.DataFrame:
    return pairs if most is None else pairs.loc[[_count_words(text) <= most for text in pairs[ENGLISH]]]


def sample_pairs(pairs: pd.DataFrame, size: int | None, seed: int) -> pd.DataFrame:
    """Returns a seeded sample of so many distinct pairs, with their repeats.

    Rare forms are the scarce evidence, so it takes evenly from each construction and each side as the original.
    """
    key = pairs.assign(content=_content(pairs)).groupby(["content", "original"])["item_id"].transform("first")
    firsts = pairs[pairs["item_id"] == key]
    strata = firsts.groupby(["construction", "original"])["item_id"]
    return pairs[key.isin(sample_evenly((ids for _, ids in strata), size, seed))]


def pair_items(pairs: pd.DataFrame) -> pd.DataFrame:
    """Returns an item for each side of each pair, and for its control. The side is the item's condition."""
    items = []
    for pair in pairs.to_dict("records"):
        windows = dict(zip(SIDES, _windows(pair[ENGLISH], pair[OTHER], pair["is_swap"]), strict=True))
        targets = windows if pair["is_swap"] else pair["targets"]
        for side in (*SIDES, CONTROL):
            if pair[side] and (side != CONTROL or not pair["is_swap"]):
                items.append(
                    Item(
                        item_id=pair["item_id"],
                        text=pair[side],
                        condition=side,
                        context=pair["context"],
                        target=targets.get(side),
                        group=pair["construction"],
                        source_id=pair["source_id"],
                        window=windows.get(side),
                        cells=pair["cells"],
                    )
                )
    return item_table(items).merge(pairs[_CARRIED], on="item_id", how="left")


def _windows(english: str, other: str, is_swap: bool) -> tuple[Span, Span]:
    """Returns the stretch of each side in which the two differ. A swap's has no neighbouring words, if it can."""
    in_english, in_other = differing_spans(english, other) if is_swap else (None, None)
    return (in_english, in_other) if in_english and in_other else edit_windows(english, other)


def _content(pairs: pd.DataFrame) -> pd.Series:
    return pd.Series(content_of(pairs[["construction", *SIDES, "context"]]), pairs.index)


def _count_words(text: str) -> float:
    """Two characters of a script with no spaces count as one word."""
    return max(len(text.split()), len(UNSPACED.findall(text)) / 2)

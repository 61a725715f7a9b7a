"""Train, val and test: by source sentence, with no text in two of them."""

import re
import unicodedata
from collections.abc import Mapping

import pandas as pd
import regex

from trainer.seeding import seeded_order
from trainer.stats.units import linked_sources

SPLITS = ("train", "val", "test")
_SPACE_OR_PUNCTUATION = regex.compile(r"[\s\p{P}\p{Cf}]+")
_LAST_NUMBER = re.compile(r"(\d{1,9})\D*$")
_DENSE = 0.9  # rows dealt at random into two halves leave each with three quarters of the items


def wording(text: str) -> str:
    """Returns what two copies of a sentence share, though they differ in case, spacing or punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _SPACE_OR_PUNCTUATION.sub("", folded) or text


def draw_splits(examples: pd.DataFrame, fractions: Mapping[str, float], seed: int) -> pd.Series:
    """Returns each example's split. A held-out one gets its fraction of every class, and train gets the rest.

    A family is the examples that a shared source or a shared text holds together, and it goes to one split.
    """
    family = linked_sources(examples["text"].map(wording), examples["source_id"])
    rows = examples[["text", "label"]].assign(family=family).drop_duplicates().sort_values("text")
    by_family = rows.groupby("family")
    families = pd.DataFrame(
        {
            "name": by_family["text"].first(),  # so that the order of the rows changes nothing
            "size": by_family.size(),
            "classes": by_family["label"].min() + by_family["label"].max(),
        }
    )
    split_of: dict[str, str] = {}
    for _, stratum in families.groupby("classes"):
        sizes = dict(zip(stratum["name"], stratum["size"], strict=True))
        waiting = seeded_order(sizes, seed, "split")
        for split, fraction in fractions.items():
            wanted = max(1, round(fraction * stratum["size"].sum())) if fraction else 0
            while wanted > 0 and len(waiting) > 1:
                name = waiting.pop()
                split_of[name] = split
                wanted -= sizes[name]
    splits = [split_of.get(name, "train") for name in families["name"].loc[family].tolist()]
    return pd.Series(splits, examples.index, dtype="str")


def without_leaks(examples: pd.DataFrame) -> pd.DataFrame:
    """Returns the examples of given splits, less those whose text or source is also in a later split."""
    stage = examples["split"].map(SPLITS.index)
    last_of_text = stage.groupby(examples["text"].map(wording)).transform("max")
    last_of_source = stage.groupby(examples["source_id"]).transform("max")
    return examples[(stage == last_of_text) & (stage == last_of_source)]


def with_item_sources(examples: pd.DataFrame) -> pd.DataFrame:
    """Puts the rows of one `item` under the source of its first, since they are versions of one sentence.

    Files and splits that each number their items from the start have nothing in common by that.
    """
    named = examples[examples["item"] != ""]
    parts = named.groupby(["data", "split"])
    numbered_afresh = [number for number, (_, part) in enumerate(parts) if _counts_from_the_start(part["item"])]
    part_number = parts.ngroup()
    scope = part_number.where(part_number.isin(numbered_afresh) & (len(numbered_afresh) > 1), -1)

    examples = examples.drop(columns="item")
    examples.loc[named.index, "source_id"] = named.groupby([scope, "item"])["source_id"].transform("first")
    return examples


def _counts_from_the_start(items: pd.Series) -> bool:
    matches = [_LAST_NUMBER.search(item) for item in items.unique()]
    numbers = {int(match[1]) for match in matches if match}
    return all(matches) and min(numbers) <= 1 and len(numbers) >= _DENSE * max(numbers)

"""From one model's scores on pairs to its margins, its preference for the English-like form, and its skill.

A model favours any original over its edit, so every mean here weighs the two directions of edit equally.
"""

import math

import numpy as np
import pandas as pd

from trainer.corpora.items import ENGLISH, OTHER, SIDES
from trainer.corpora.words import window_words
from trainer.pairs.sets import PairSet
from trainer.stats.bootstrap import bootstrap
from trainer.stats.estimates import Estimate, estimate
from trainer.stats.inference import credit

PAIR_SCORES = ("pll_edit", "causal")  # a masked model has the one, and a causal model the other


def measure_margins(
    pairs: PairSet, scores: pd.DataFrame, method: str, words: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Returns a row for each pair, by item id, from one model's rows of scores.csv.

    `margin` is the English-like side's score less the other's. `log_prob` and `characters` are those of the original's
    window, or of both windows where the original is not known. A causal score is of the whole text, so its windows
    are added up from `words`. What was not scored is NaN.
    """
    table = pairs.table.set_index("item_id")

    def by_side(rows: pd.DataFrame, column: str) -> pd.DataFrame:
        sums = rows.groupby(["item_id", "condition"])[column].sum(min_count=1).unstack("condition")
        return sums.reindex(index=table.index, columns=list(SIDES)).astype(float)

    spans = {
        (pair.item_id, side): window_words(getattr(pair, side), pairs.windows[pair.item_id][side])
        for pair in pairs.pairs
        for side in SIDES
    }
    whole = windows = by_side(scores, method)
    if method == "causal" and words is not None:
        places = words[["item_id", "condition", "start", "end"]].itertuples(index=False)
        inside = [(start, end) in spans.get((item_id, side), ()) for item_id, side, start, end in places]
        windows = by_side(words[np.array(inside, bool)], "log_prob_sum")
    characters = np.reshape([sum(end - start for start, end in each) for each in spans.values()], (-1, 2))
    counted = np.column_stack([table["original"] != OTHER, table["original"] != ENGLISH])
    return table[["source_id", "original"]].assign(
        margin=whole[ENGLISH] - whole[OTHER],
        log_prob=np.where(counted, windows, 0).sum(1),
        characters=np.where(counted, characters, 0).sum(1),
    )


def preference(margins: pd.DataFrame) -> Estimate:
    """Returns the mean margin, in nats a pair."""
    return estimate(margins["margin"], margins["source_id"], margins["original"])


def preference_change(after: pd.DataFrame, before: pd.DataFrame) -> Estimate:
    """Returns how much higher one model's preference is than another's on the same pairs."""
    return preference(before.assign(margin=after["margin"] - before["margin"]))


def share_won(margins: pd.DataFrame) -> float:
    """Returns the share of pairs whose English-like side scores higher."""
    return preference(margins.assign(margin=credit(margins["margin"]))).value


def skill(margins: pd.DataFrame) -> float:
    """Returns the log-probability per character of the originals' windows."""
    totals = margins.dropna(subset="log_prob").groupby("original")[["log_prob", "characters"]].sum()
    return float((totals["log_prob"] / totals["characters"]).mean())


def skill_change(after: pd.DataFrame, before: pd.DataFrame, seed: int) -> Estimate:
    """Returns how much more skill one model has than another on the same pairs."""
    series = after["log_prob"] - before["log_prob"], before["characters"]
    strata = directions(before)
    terms = np.column_stack([column * inside for inside in strata for column in series])
    return bootstrap(terms, lambda sums: (sums[::2] / sums[1::2]).mean(0), seed, before["source_id"].to_numpy(), strata)


def auc(margins: pd.DataFrame) -> float:
    """Returns how well the margins tell which side of a pair is the original."""
    from sklearn.metrics import roc_auc_score  # slow to import, and most runs need none of it

    english = margins["original"] == ENGLISH
    return float(roc_auc_score(english, margins["margin"])) if english.nunique() == 2 else math.nan


def directions(margins: pd.DataFrame) -> list[np.ndarray]:
    """Returns, for each direction of edit that occurs, which rows have it."""
    originals = margins["original"].to_numpy()
    return [originals == side for side in np.unique(originals)]

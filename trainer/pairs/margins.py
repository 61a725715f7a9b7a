"""From scores on pairs to margins, a model's preference for the English-like form, and its skill.

A model favours any original over its edit, so every mean here gives the two sides equal weight as the original.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from trainer.corpora.items import ENGLISH, OTHER, SIDES
from trainer.corpora.words import window_words
from trainer.stats.bootstrap import bootstrap
from trainer.stats.estimates import Estimate, differences, estimate
from trainer.stats.inference import credit

PAIR_SCORES = {"masked": "pll_edit", "causal": "causal"}  # by the kind of model
# A masked model's two directions should agree, and do not, so their mean is much less noisy than either.
SWAP_SCORES = {"masked": ["target", "target_r2l"], "causal": ["causal"]}


def mean_score(scores: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """Returns the scores with the mean of these methods in the first one's place."""
    return scores.assign(**{methods[0]: scores[list(methods)].mean(axis=1, skipna=False)})


def margins(scores: pd.DataFrame, method: str, first: str = OTHER, second: str = ENGLISH) -> pd.DataFrame:
    """Returns a row for each model and item. Its `margin` is the second condition's score less the first's."""
    paired = differences(scores, method, "condition", first, second)
    return paired.assign(margin=paired["difference"])


def preference(pairs: pd.DataFrame, value: str = "margin") -> Estimate:
    """Returns the mean margin, in nats a pair."""
    return estimate(pairs, value, strata="original")


def share_won(pairs: pd.DataFrame) -> Estimate:
    """Returns the share of pairs whose English-like side scores higher."""
    return preference(pairs.assign(won=credit(pairs["margin"])), "won")


def auc(pairs: pd.DataFrame) -> float:
    """Returns how well the margins tell which side of a pair is the original."""
    from sklearn.metrics import roc_auc_score  # slow to import, and most runs need none of it

    is_english = pairs["original"] == ENGLISH
    return float(roc_auc_score(is_english, pairs["margin"])) if is_english.nunique() == 2 else math.nan


def original_windows(scores: pd.DataFrame, words: pd.DataFrame, method: str) -> pd.DataFrame:
    """Returns, by item id, the `log_prob` and the `characters` of the window in each pair's original, under one model.

    Where the original is not known, both windows count. A causal score is of the whole text, so there a window's is
    added up from `words`.
    """
    is_original = (scores["condition"] == scores["original"]) | (scores["original"] == "")
    rows = scores[is_original & scores["condition"].isin(SIDES)]
    keys = list(zip(rows["item_id"], rows["condition"], strict=True))
    spans = dict(zip(keys, map(window_words, rows["text"], rows["window"]), strict=True))
    rows = rows.assign(characters=[sum(end - start for start, end in spans[key]) for key in keys])

    if method == "causal":
        places = words[["item_id", "condition", "start", "end"]].itertuples(index=False)
        is_inside = [(start, end) in spans.get((item_id, side), ()) for item_id, side, start, end in places]
        sums = words[np.array(is_inside, bool)].groupby(["item_id", "condition"])["log_prob_sum"].sum(min_count=1)
        rows["log_prob"] = sums.reindex(keys).to_numpy()
    else:
        rows["log_prob"] = rows[method]

    by_pair = rows.groupby("item_id", sort=False)
    totals = by_pair[["log_prob", "characters"]].sum(skipna=False)
    return by_pair[["source_id", "original"]].first().join(totals)


def skill(windows: pd.DataFrame) -> float:
    """Returns the log-probability per character of the originals' windows."""
    totals = windows.dropna(subset="log_prob").groupby("original")[["log_prob", "characters"]].sum()
    return float((totals["log_prob"] / totals["characters"]).mean())


def skill_change(after: pd.DataFrame, before: pd.DataFrame, seed: int) -> Estimate:
    """Returns how much more skill one model has than another on the same pairs."""
    gains = after["log_prob"] - before["log_prob"]
    strata = by_original(before)
    terms = np.column_stack([column * inside for inside in strata for column in (gains, before["characters"])])

    def mean_gain(sums: np.ndarray) -> np.ndarray:
        return (sums[::2] / sums[1::2]).mean(0)

    return bootstrap(terms, mean_gain, seed, before["source_id"].to_numpy(), strata)


def by_original(pairs: pd.DataFrame) -> list[np.ndarray]:
    """Returns, for each side that is the original of some pair, which rows have it."""
    originals = pairs["original"].to_numpy()
    return [originals == side for side in np.unique(originals)]

"""One construction's items, and what any model's scores on them come to: a preference and a skill."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from trainer.corpora.items import Item
from trainer.corpora.words import window_words
from trainer.stats import bootstrap
from trainer.studies.accent.material import ENGLISH, NATURAL_ENGLISH, ORIGINAL_SIDE, OTHER, Material
from trainer.studies.scores import Scores

PAIR_SCORES = ("pll_edit", "causal")  # a masked model has the one, and a causal model the other


@dataclass(frozen=True)
class Reading:
    """One model's scores, by item id."""

    values: pd.Series  # a pair's margin for the English-like side; for a corpus ratio, a word's probability
    windows: pd.Series  # the log-probability of each original sentence's window


class Evidence:
    """Where the two forms differ in length, the preference is the corpus ratio. Otherwise it is the pairs' margin."""

    def __init__(self, name: str, material: Material, items: Sequence[Item]) -> None:
        self.name, self.is_ratio = name, material.kinds[name] == "presence"
        original = {pair.pair_id: ORIGINAL_SIDE.get(pair.direction) for own, pair in material.pairs if own == name}
        sides = [item for item in items if item.group == name and item.window]
        natural = [item for item in items if item.group == name and item.target_only]
        self.originals = [item for item in sides if item.condition == original[item.item_id]]
        self.is_directed = None not in original.values()
        self.items = [*self.originals, *natural] if self.is_ratio else sides
        units = natural if self.is_ratio else [item for item in sides if item.condition == ENGLISH]
        self.units = pd.DataFrame(
            {
                "english": [
                    one.condition == NATURAL_ENGLISH if self.is_ratio else original[one.item_id] == ENGLISH
                    for one in units
                ],
                "source_id": [one.source_id for one in units],
                "origin": [material.origins.get(one.source_id, "") for one in units],
            },
            index=[one.item_id for one in units],
        ).astype({"english": bool})
        self._words = {one.item_id: window_words(one.text, one.window or (0, 0)) for one in self.originals}
        self._sides = pd.Series({one.item_id: one.condition for one in self.originals}, dtype="str")
        self._characters = pd.Series(
            {key: sum(b - a for a, b in words) for key, words in self._words.items()}, dtype=float
        )

    def read(self, scores: Scores, model: str, method: str) -> Reading:
        table = scores.table[(scores.table["model"] == model) & (scores.table["group"] == self.name)]
        sides = {side: table[table["condition"] == side].set_index("item_id")[method] for side in (ENGLISH, OTHER)}
        if self.is_ratio:
            natural = table[table["condition"].str.startswith("natural")].set_index("item_id")
            values = np.exp(natural["target"]) if len(natural) else pd.Series(dtype=float)
        else:
            values = sides[ENGLISH] - sides[OTHER]
        if method == "causal":
            windows = self._in_windows(scores.words[scores.words["model"] == model])
        else:
            windows = self._of_originals(table).set_index("item_id")[method]
        return Reading(values.dropna(), windows.dropna())

    def skill(self, reading: Reading, on: pd.Index) -> float:
        """Log-probability per character of these originals' windows, with the directions weighed equally."""
        on = on.intersection(reading.windows.index)
        totals, characters = (each[on].groupby(self._sides[on]).sum() for each in (reading.windows, self._characters))
        return float((totals / characters).mean())

    def preference(self, values: pd.DataFrame, weights: Sequence[float], seed: int) -> bootstrap.Estimate:
        """A weighted sum of the preferences of several models, a column each, on the same resamples."""
        units = self.units.loc[values.index]
        if self.is_directed and units["english"].nunique() < 2:
            return bootstrap.Estimate(math.nan)
        forms = [units["english"].to_numpy() == form for form in sorted(set(units["english"]), reverse=True)]
        series = [np.ones(len(units)), *values.to_numpy().T]
        terms = np.column_stack([one * form for one in series for form in forms])

        def statistic(sums: np.ndarray) -> np.ndarray:
            by_form = sums.reshape(len(series), len(forms), *sums.shape[1:])
            means = by_form[1:] / by_form[0]
            return np.tensordot(weights, means[:, 0] / means[:, 1] if self.is_ratio else means.mean(axis=1), 1)

        return bootstrap.bootstrap(terms, statistic, seed, units["source_id"].to_numpy())

    def auc(self, values: pd.Series) -> float:
        """How well the margins tell which side of a pair is the original."""
        english = self.units.loc[values.index, "english"]
        return math.nan if self.is_ratio or english.nunique() < 2 else float(roc_auc_score(english, values))

    def _of_originals(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["condition"] == rows["item_id"].map(self._sides)]

    def _in_windows(self, words: pd.DataFrame) -> pd.Series:
        words = self._of_originals(words)
        inside = [(start, end) in self._words[key] for key, start, end in words[["item_id", "start", "end"]].to_numpy()]
        return words.loc[np.array(inside, bool)].groupby("item_id")["log_prob"].sum()


def side_by_side(readings: Mapping[str, Reading] | Sequence[Reading]) -> pd.DataFrame:
    """A column for each, over the items that all have scored."""
    named = readings if isinstance(readings, Mapping) else dict(enumerate(readings))
    return pd.DataFrame({name: one.values for name, one in named.items()}).dropna()

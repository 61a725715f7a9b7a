"""Several models' preferences and skills on one construction, over the items that all of them have scored."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import ENGLISH
from trainer.pairs import margins
from trainer.pairs.sets import NATURAL_ENGLISH, NATURAL_OTHER, PairSet
from trainer.stats.bootstrap import ratios_of_means
from trainer.stats.estimates import Estimate, estimate
from trainer.studies.scores import Scores


class ConstructionScores:
    """The scores of the models that share a method. Controls are added later, and are read on the same items.

    Where the two forms differ in length, the preference is the corpus ratio. Otherwise it is the mean margin.
    """

    def __init__(self, pairs: PairSet, method: str, models: Sequence[str], scores: Scores, seed: int) -> None:
        self.pairs, self.method, self.models, self.seed = pairs, method, models, seed
        self.is_ratio = pairs.kind == "presence"
        self.has_originals = all(pair.original for pair in pairs.pairs)
        self.margins: dict[str, pd.DataFrame] = {}
        self._values: dict[str, pd.Series] = {}  # each pair's margin; for a ratio, each natural word's probability
        for model in models:
            self.add(model, scores)
        if self.is_ratio:
            units = {one.item_id: (one.english_like, one.source_id, one.origin) for one in pairs.natural}
        else:
            units = {one.item_id: (one.original == ENGLISH, one.source_id, one.origin) for one in pairs.pairs}
        table = pd.DataFrame(list(units.values()), list(units), ["english", "source_id", "origin"])
        # What the preference is taken over, and the pairs that skill is.
        self.units = table.astype({"english": bool}).loc[self.values(models).index]
        self.originals = pd.DataFrame({model: self.margins[model]["log_prob"] for model in models}).dropna().index

    @property
    def measure(self) -> str:
        return "corpus_ratio" if self.is_ratio else self.method

    def add(self, model: str, scores: Scores) -> None:
        rows = scores.table[(scores.table["model"] == model) & (scores.table["group"] == self.pairs.name)]
        self.margins[model] = margins.measure_margins(self.pairs, rows, self.method, scores.words_of(model))
        natural = rows[rows["condition"].isin([NATURAL_ENGLISH, NATURAL_OTHER])].set_index("item_id")
        if self.is_ratio:
            self._values[model] = np.exp(natural["target"]) if len(natural) else pd.Series(dtype=float)
        else:
            self._values[model] = self.margins[model]["margin"]

    def values(self, models: Sequence[str]) -> pd.DataFrame:
        """Returns a column for each model, and a row for each unit that all of them have scored."""
        return pd.concat([self._values[model].rename(model) for model in models], axis=1).dropna()

    def skill(self, model: str) -> float:
        return margins.skill(self.margins[model].loc[self.originals]) if self.has_originals else math.nan

    def preference(self, values: pd.DataFrame, weights: Sequence[float]) -> Estimate:
        """Returns a weighted sum of the preferences in the columns of `values`."""
        units = self.units.loc[values.index]
        if self.has_originals and units["english"].nunique() < 2:
            return Estimate()
        english, sources = units["english"].to_numpy(), units["source_id"].to_numpy()
        if self.is_ratio:
            return ratios_of_means(values.to_numpy(), english, weights, self.seed, sources)
        return estimate(values.to_numpy() @ np.array(weights), sources, english)

    def describe(self, model: str) -> dict[str, Any]:
        """Returns a model's row of skill.csv."""
        preference = self.preference(self.values([model]).loc[self.units.index], [1])
        return {
            "construction": self.pairs.name,
            "auc": math.nan if self.is_ratio else margins.auc(self.margins[model].loc[self.units.index]),
            "log_prob_per_character": self.skill(model),
            "preference": preference.value,
            "corpus_rate": math.nan if self.pairs.corpus_rate is None else self.pairs.corpus_rate,
            "ci_low": preference.ci_low,
            "ci_high": preference.ci_high,
            "method": self.measure,
        }

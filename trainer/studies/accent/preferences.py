"""Several models' preferences and skills on one construction, over the items that all of them have scored."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import ENGLISH, SIDES
from trainer.pairs import margins
from trainer.pairs.constructions import NATURAL
from trainer.stats.bootstrap import ratios_of_means
from trainer.stats.estimates import Estimate, estimate
from trainer.stats.units import distinct
from trainer.studies.scores import Scores
from trainer.studies.statistics import shared_rows


class Preferences:
    """The scores of the models of one kind. Controls are added later, and are read on the same items.

    Where the two forms differ in length, the preference is the corpus ratio. Otherwise it is the mean margin.
    """

    def __init__(self, construction: str, items: pd.DataFrame, scores: Scores, method: str, is_ratio: bool, seed: int):
        """`items` are the construction's, and `method` is the score of pairs that these models have."""
        self.construction = construction
        self.items = items
        self.method = method
        self.is_ratio = is_ratio
        self.seed = seed
        self.has_originals = bool((items["original"] != "").all())
        self.models = scores.models
        self.windows: dict[str, pd.DataFrame] = {}  # by model
        self._values: dict[str, pd.Series] = {}  # each pair's margin; for a ratio, each natural word's probability
        for model in self.models:
            self.add(model, scores.where("model", model))

        rows = scores.table[scores.table["construction"] == construction]
        pairs = self._counted(margins.margins(shared_rows(rows, method), method))
        self.pair_ids = pairs.index  # what skill is taken over
        self.units = self._counted(shared_rows(_natural(rows), "target")) if is_ratio else pairs  # and preference

    @property
    def measure(self) -> str:
        return "corpus_ratio" if self.is_ratio else self.method

    def add(self, model: str, scores: Scores) -> None:
        """Takes up one model's scores."""
        rows = scores.table[scores.table["construction"] == self.construction]
        self.windows[model] = margins.original_windows(rows, scores.words, self.method)
        if self.is_ratio:
            self._values[model] = _natural(rows).set_index("item_id")["target"].map(math.exp)
        else:
            self._values[model] = margins.margins(rows, self.method).set_index("item_id")["margin"]

    def original_items(self) -> pd.DataFrame:
        return self.items[self.items["condition"] == self.items["original"]]

    def control_items(self) -> tuple[pd.DataFrame, list[str]]:
        """Returns what a control must score for its skill and its preference, and by which methods."""
        if self.is_ratio:
            return pd.concat([self.original_items(), _natural(self.items)]), [self.method, "target"]
        return self.items[self.items["condition"].isin(SIDES)], [self.method]

    def values(self, models: Sequence[str], units: pd.DataFrame) -> np.ndarray:
        """Returns an array with a row for each of these units, and a column for each model."""
        return np.column_stack([self._values[model].reindex(units.index).to_numpy(float) for model in models])

    def skill(self, model: str) -> float:
        return margins.skill(self.windows[model].loc[self.pair_ids]) if self.has_originals else math.nan

    def preference(self, values: np.ndarray, weights: Sequence[float], units: pd.DataFrame) -> Estimate:
        """Returns a weighted sum of the preferences in the columns of `values`."""
        if self.has_originals and units["original"].nunique() < 2:
            return Estimate()
        if self.is_ratio:
            is_english = (units["original"] == ENGLISH).to_numpy()
            return ratios_of_means(values, is_english, weights, self.seed, units["source_id"].to_numpy())
        return estimate(units.assign(margin=values @ np.array(weights)), "margin", strata="original")

    def describe(self, model: str) -> dict[str, Any]:
        """Returns a model's row of skill.csv."""
        values = self.values([model], self.units)
        row = {"construction": self.construction, "method": self.measure, "log_prob_per_character": self.skill(model)}
        row["auc"] = math.nan if self.is_ratio else margins.auc(self.units.assign(margin=values[:, 0]))
        return row | self.preference(values, [1], self.units).cells("preference")

    def _counted(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Returns the items that count, by their ids. Every model has the same."""
        rows = distinct(rows[rows["model"] == self.models[0]], apart="original")
        return rows.set_index("item_id")[["source_id", "original", "origin"]]


def _natural(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["condition"].isin(NATURAL.values())]

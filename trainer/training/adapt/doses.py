"""From each model's scores on the held-out pairs to its preference, its skill, and the share that would cure it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import Item
from trainer.corpora.words import edit_windows, window_words
from trainer.stats import bootstrap
from trainer.stats.inference import credit
from trainer.training.adapt.pairs import ENGLISH, OTHER, SIDES

Row = dict[str, Any]


class HeldOut:
    """The held-out pairs. Each direction weighs the same, and a source is resampled whole."""

    def __init__(self, pairs: pd.DataFrame, seed: int) -> None:
        self.pairs, self._seed = pairs, seed
        self._directions, self._sources = pairs["original"].to_numpy(), pairs["source_id"].to_numpy()
        self._members = [self._directions == direction for direction in np.unique(self._directions)]
        self.items = [
            Item(row["item_id"], row[side], side, window=window)
            for row in pairs.to_dict("records")
            for side, window in zip(SIDES, edit_windows(row[ENGLISH], row[OTHER]), strict=True)
        ]
        words = (window_words(item.text, item.window or (0, 0)) for item in self.items)
        self.characters = np.reshape([sum(end - start for start, end in spans) for spans in words], (-1, 2))

    def by_pair(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Each pair's margin, and the log-probability and length of its original's window (both, if it has none)."""
        log_probs = scores["pll_edit"].to_numpy().reshape(-1, 2)
        original = np.column_stack([self._directions != OTHER, self._directions != ENGLISH])
        return self.pairs[["item_id", "source_id", "original"]].assign(
            margin=log_probs[:, 0] - log_probs[:, 1],
            log_prob=(log_probs * original).sum(1),
            characters=(self.characters * original).sum(1),
        )

    def describe(self, scored: pd.DataFrame) -> Row:
        margins = scored["margin"].to_numpy()
        preference = self._mean(margins)
        row = {"preference": preference.value, "ci_low": preference.ci_low, "ci_high": preference.ci_high}
        skill = self._skill(scored["log_prob"].to_numpy(), scored).value
        return row | {"n": len(margins), "share_won": self._mean(credit(margins)).value, "skill": skill}

    def change(self, scored: pd.DataFrame, start: pd.DataFrame) -> Row:
        """From the starting model, pair by pair."""
        margins, log_probs = ((scored[name] - start[name]).to_numpy() for name in ("margin", "log_prob"))
        return _columns("change", self._mean(margins)) | _columns("skill_change", self._skill(log_probs, start))

    def excess(self, scored: pd.DataFrame, reference: pd.DataFrame) -> Row:
        return _columns("excess", self._mean((scored["margin"] - reference["margin"]).to_numpy()))

    def cure(self, by_share: Mapping[float, Sequence[pd.DataFrame]], reference: pd.DataFrame) -> Row:
        """Where the line through the doses meets the reference's preference. Beyond the doses it is not extended."""
        shares = sorted(by_share)
        gaps = [np.mean([one["margin"] - reference["margin"] for one in by_share[share]], 0) for share in shares]
        terms = np.column_stack([column * inside for inside in self._members for column in (1, *gaps)])

        def excesses(sums: np.ndarray) -> np.ndarray:
            by_direction = sums.reshape(len(self._members), len(shares) + 1, *sums.shape[1:])
            return (by_direction[:, 1:] / by_direction[:, :1]).mean(0)

        def meeting(sums: np.ndarray) -> np.ndarray:
            return np.apply_along_axis(lambda y: np.interp(0, np.maximum.accumulate(y), shares), 0, excesses(sums))

        first, *_, last = observed = excesses(terms.sum(0))
        if not first <= 0 <= last or first == last:
            outcome = "above" if min(observed) > 0 else "below" if max(observed) < 0 else "unclear"
            return {"outcome": outcome, **_columns("english_share", bootstrap.Estimate(np.nan))}
        estimate = bootstrap.bootstrap(terms, meeting, self._seed, self._sources)
        return {"outcome": "met", **_columns("english_share", estimate)}

    def _mean(self, values: np.ndarray) -> bootstrap.Estimate:
        return bootstrap.mean_of_strata(values, self._directions, self._seed, self._sources)

    def _skill(self, log_probs: np.ndarray, scored: pd.DataFrame) -> bootstrap.Estimate:
        terms = np.column_stack([one * inside for inside in self._members for one in (log_probs, scored["characters"])])
        return bootstrap.bootstrap(terms, lambda sums: (sums[::2] / sums[1::2]).mean(0), self._seed, self._sources)


def _columns(name: str, estimate: bootstrap.Estimate) -> Row:
    return {name: estimate.value, f"{name}_ci_low": estimate.ci_low, f"{name}_ci_high": estimate.ci_high}

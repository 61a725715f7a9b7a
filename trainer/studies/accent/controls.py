"""Makes the controls: copies of the better model, with as much noise in their weights as makes them as weak."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from trainer.pairs import margins
from trainer.seeding import sample_evenly
from trainer.studies.accent.preferences import Preferences
from trainer.studies.scores import Scores

COPIES = 3
_SAMPLE = 64  # originals on which the noise is searched for
_FIRST_NOISE = 0.25
_MOST_NOISE = 8.0
_MOST_STEPS = 8
_NEAR = 0.02  # the share of the wanted skill by which a copy may miss it


@dataclass(frozen=True)
class NoisyCopy:
    of: str
    noise: float
    number: int  # from 1; each has other noise, and none that of the user's own `noisy:` model

    @property
    def model(self) -> str:
        """Returns the name that loads it."""
        return f"noisy:{self.noise:g}#{self.number}:{self.of}"

    @property
    def label(self) -> str:
        """Returns the name that the tables give it and its fellows."""
        return f"noisy:{self.noise:g}:{self.of}"


class Controls:
    """Scores copies and adds them to one construction's preferences. Each is scored once, however often it is used."""

    def __init__(
        self,
        preferences: Preferences,
        score: Callable[[str, pd.DataFrame, Sequence[str]], Scores],
        levels: Sequence[float],
    ) -> None:
        """`levels` are those of noise to try. With none, the level is found by bisection."""
        self.preferences = preferences
        self.copies: list[NoisyCopy] = []
        self._score = score
        self._levels = levels
        self._skill_on_sample: dict[NoisyCopy, float] = {}

    def add(self, copy: NoisyCopy) -> NoisyCopy:
        if copy not in self.copies:
            items, methods = self.preferences.control_items()
            self.preferences.add(copy.model, self._score(copy.model, items, methods))
            self.copies.append(copy)
        return copy

    def matching(self, better: str, weaker: str) -> list[NoisyCopy]:
        """Returns copies of the better model, at the level of noise that comes nearest to the weaker's skill."""

        def miss(level: float) -> float:
            copy = self.add(NoisyCopy(better, level, 1))
            return abs(self.preferences.skill(copy.model) - self.preferences.skill(weaker))

        noise = min(self._levels, key=miss) if self._levels else self._bisect(better, weaker)
        return [self.add(NoisyCopy(better, noise, number)) for number in range(1, COPIES + 1)]

    def _bisect(self, better: str, weaker: str) -> float:
        """Searches for the level of noise on a sample of the originals."""
        preferences = self.preferences
        windows = preferences.windows[weaker].loc[preferences.pair_ids]
        ids = sample_evenly((rows.index for _, rows in windows.groupby("original")), _SAMPLE, preferences.seed)
        wanted = margins.skill(windows[windows.index.isin(ids)])
        originals = preferences.original_items()
        sample = originals[originals["item_id"].isin(ids)]

        low = 0.0
        high = math.inf
        noise = _FIRST_NOISE
        misses: dict[float, float] = {}
        while len(misses) < _MOST_STEPS and noise not in misses:
            misses[noise] = self._sample_skill(NoisyCopy(better, noise, 1), sample) - wanted
            if abs(misses[noise]) <= _NEAR * abs(wanted):
                break
            if misses[noise] > 0:
                low = noise
            else:
                high = noise
            noise = min(2 * noise, _MOST_NOISE) if high == math.inf else (low + high) / 2
            noise = round(noise, 3)
        return min(misses, key=lambda level: abs(misses[level]))

    def _sample_skill(self, copy: NoisyCopy, sample: pd.DataFrame) -> float:
        if copy not in self._skill_on_sample:
            method = self.preferences.method
            scores = self._score(copy.model, sample, [method])
            self._skill_on_sample[copy] = margins.skill(margins.original_windows(scores.table, scores.words, method))
        return self._skill_on_sample[copy]

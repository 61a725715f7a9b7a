"""Makes the controls: copies of the better model, with as much noise in their weights as makes them as weak."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trainer.corpora.items import SIDES, Item
from trainer.pairs import margins
from trainer.seeding import sample_evenly
from trainer.studies.accent.preferences import ConstructionScores
from trainer.studies.scores import Scores

COPIES = 3
_SAMPLE = 64  # originals on which the noise is searched for
_FIRST_NOISE, _MOST_NOISE, _STEPS = 0.25, 8.0, 8
_NEAR = 0.02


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
    """Scores copies and adds them to one construction's scores. Each is scored once, however often it is asked for."""

    def __init__(
        self, scores: ConstructionScores, score: Callable[[str, Sequence[Item], Sequence[str]], Scores]
    ) -> None:
        self._scores, self._score = scores, score
        self._skill_on_sample: dict[NoisyCopy, float] = {}
        self.copies: list[NoisyCopy] = []

    def add(self, copy: NoisyCopy) -> NoisyCopy:
        if copy not in self.copies:
            scores = self._scores
            if scores.is_ratio:
                items, methods = [*self._originals(), *scores.pairs.natural_items()], [scores.method, "target"]
            else:
                items, methods = (
                    [item for item in scores.pairs.pair_items() if item.condition in SIDES],
                    [scores.method],
                )
            scores.add(copy.model, self._score(copy.model, items, methods))
            self.copies.append(copy)
        return copy

    def matching(self, better: str, weaker: str, levels: Sequence[float]) -> list[NoisyCopy]:
        """Returns copies at the level of noise that comes nearest to the weaker's skill: one of `levels`, or any."""

        def gap(level: float) -> float:
            return abs(self._scores.skill(self.add(NoisyCopy(better, level, 1)).model) - self._scores.skill(weaker))

        noise = min(levels, key=gap) if levels else self._bisect(better, weaker)
        return [self.add(NoisyCopy(better, noise, number)) for number in range(1, COPIES + 1)]

    def _bisect(self, better: str, weaker: str) -> float:
        """Searches for the level of noise on a sample of the originals."""
        scores = self._scores
        shared = scores.margins[weaker].loc[scores.originals]
        ids = sample_evenly((part.index for _, part in shared.groupby("original")), _SAMPLE, scores.seed)
        sample = [item for item in self._originals() if item.item_id in ids]
        wanted = margins.skill(shared[shared.index.isin(ids)])
        low, high, noise = 0.0, math.inf, _FIRST_NOISE
        gaps: dict[float, float] = {}
        while len(gaps) < _STEPS and noise not in gaps:
            if (copy := NoisyCopy(better, noise, 1)) not in self._skill_on_sample:
                found = self._score(copy.model, sample, [scores.method])
                measured = margins.measure_margins(scores.pairs, found.table, scores.method, found.words)
                self._skill_on_sample[copy] = margins.skill(measured)
            gaps[noise] = self._skill_on_sample[copy] - wanted
            if abs(gaps[noise]) <= _NEAR * abs(wanted):
                break
            low, high = (noise, high) if gaps[noise] > 0 else (low, noise)
            noise = round(min(2 * noise, _MOST_NOISE) if high == math.inf else (low + high) / 2, 3)
        return min(gaps, key=lambda level: abs(gaps[level]))

    def _originals(self) -> list[Item]:
        side_of = {pair.item_id: pair.original for pair in self._scores.pairs.pairs}
        return [item for item in self._scores.pairs.pair_items() if item.condition == side_of[item.item_id]]

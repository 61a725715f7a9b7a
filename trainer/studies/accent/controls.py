"""Copies of the better model, made as weak as the other by noise in their weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from trainer.corpora.items import Item
from trainer.seeding import sample_evenly
from trainer.studies.accent.evidence import Evidence, Reading
from trainer.studies.scores import Scores

COPIES = 3
_SAMPLE = 64  # originals on which the noise is searched for
_FIRST_NOISE, _MOST_NOISE, _STEPS = 0.25, 8.0, 8
_NEAR = 0.02


@dataclass(frozen=True)
class Copy:
    of: str
    noise: float
    number: int  # from 1; each has other noise, and none that of the user's own `noisy:` model
    reading: Reading

    @property
    def name(self) -> str:
        return f"noisy:{self.noise:g}:{self.of}"


class Controls:
    """Each copy is scored once, however many comparisons it serves."""

    def __init__(self, evidence: Evidence, method: str, scores: Scores, originals: pd.Index, seed: int) -> None:
        self._evidence, self._method, self._scores, self._originals = evidence, method, scores, originals
        self._seed = seed
        self._tried: dict[tuple[str, float], float] = {}  # a copy's skill on the sample
        self.made: dict[tuple[str, float, int], Copy] = {}

    def copy(self, model: str, noise: float, number: int) -> Copy:
        if (key := (model, noise, number)) not in self.made:
            self.made[key] = Copy(*key, self._read(*key, self._evidence.items))
        return self.made[key]

    def matching(self, better: str, weaker: Reading, levels: Sequence[float]) -> list[Copy]:
        """At the level of noise that comes nearest to the weaker's skill: one of `levels`, or any."""
        skill = self._evidence.skill

        def gap(level: float) -> float:
            return abs(skill(self.copy(better, level, 1).reading, self._originals) - skill(weaker, self._originals))

        noise = min(levels, key=gap) if levels else self._search(better, weaker)
        return [self.copy(better, noise, number) for number in range(1, COPIES + 1)]

    def _search(self, better: str, weaker: Reading) -> float:
        """Bisection, on a sample of the originals."""
        originals = [item for item in self._evidence.originals if item.item_id in self._originals]
        by_side = pd.Series([item.item_id for item in originals]).groupby([item.condition for item in originals])
        ids = pd.Index(sorted(sample_evenly((part for _, part in by_side), _SAMPLE, self._seed)))
        sample, wanted = [item for item in originals if item.item_id in ids], self._evidence.skill(weaker, ids)
        low, high, noise = 0.0, math.inf, _FIRST_NOISE
        gaps: dict[float, float] = {}
        while len(gaps) < _STEPS and noise not in gaps:
            if (better, noise) not in self._tried:
                self._tried[better, noise] = self._evidence.skill(self._read(better, noise, 1, sample), ids)
            gaps[noise] = self._tried[better, noise] - wanted
            if abs(gaps[noise]) <= _NEAR * abs(wanted):
                break
            low, high = (noise, high) if gaps[noise] > 0 else (low, noise)
            noise = round(min(2 * noise, _MOST_NOISE) if high == math.inf else (low + high) / 2, 3)
        return min(gaps, key=lambda level: abs(gaps[level]))

    def _read(self, model: str, noise: float, number: int, items: Sequence[Item]) -> Reading:
        name = f"noisy:{noise:g}#{number}:{model}"
        methods = [self._method, *["target"] * self._evidence.is_ratio]
        return self._evidence.read(self._scores.score_another(name, items, methods), name, self._method)

"""The scores. Each says which pieces it needs under which masking, and reduces their log-probabilities."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from trainer.corpora.items import Item
from trainer.corpora.words import window_words
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.score_names import MASKINGS, METHODS, SCORES, Kind, Mark
from trainer.scoring.encoding import Encoded
from trainer.scoring.loading import LoadedModel
from trainer.seeding import rng_for


def hidden_pieces(masking: str, encoded: Encoded, piece: int) -> range:
    def place(mark: Mark) -> int:
        if mark in ("word", "next_word"):
            assert encoded.word_ids is not None
            return int(np.searchsorted(encoded.word_ids, encoded.word_ids[piece] + (mark == "next_word")))
        return (encoded.target or range(0)).stop if mark == "after_target" else piece + (mark == "next_piece")

    return range(*map(place, MASKINGS[masking]))


@dataclass(frozen=True)
class Score:
    column: str
    masking: str
    pieces: Callable[[Encoded, Item], Sequence[int]]  # none if the item cannot have this score
    reduce: Callable[[np.ndarray, int], tuple[float, ...]]  # the score, then one value for each extra
    extras: tuple[str, ...] = ()
    estimable: bool = False
    whole_sentence: bool = False  # it asks for every piece, so words can be read from it

    @property
    def columns(self) -> list[str]:
        return [self.column, *(f"{self.column}_{extra}" for extra in self.extras)]


def check_methods(methods: Sequence[str], k: Sequence[int], max_positions: int | None) -> None:
    for method in methods:
        if method not in METHODS:
            raise ClozeprobeError(f"There is no method '{method}'. {did_you_mean(method, METHODS)}")
    if not methods:
        raise ClozeprobeError(f"Name at least one method: {', '.join(METHODS)}.")
    if "sampled" in methods and (not k or min(k) < 1):
        raise ClozeprobeError("k counts the positions that `sampled` draws, so each k must be 1 or more.")
    if max_positions is not None and max_positions < 2:
        raise ClozeprobeError("max_positions must be 2 or more: one position gives no standard error.")


def why_unsuited(method: str, model: LoadedModel) -> str:
    if model.kind not in METHODS[method]:
        suited = ", ".join(name for name, kinds in METHODS.items() if model.kind in kinds)
        return f"{model.name} is a {model.kind} language model, so it has no {method} score. It has: {suited}."
    if SCORES[method].needs_offsets and not model.tokenizer.is_fast:
        return f"{model.name} has a tokenizer that gives no character offsets, which {method} needs. Use pll."
    return ""


def define_scores(
    methods: Sequence[str], kind: Kind, k: Sequence[int], seed: int, max_positions: int | None
) -> list[Score]:
    def defined(name: str) -> list[Score]:
        method = SCORES[name]
        masking, reduce = method.maskings[kind], _sum if method.reduce == "sum" else _mean_probability
        if method.over == "sample":
            draws = {f"{name}_k{size}": partial(_exactly, size, seed) for size in k}
            return [Score(column, masking, pieces, reduce, ("piece_prob",)) for column, pieces in draws.items()]
        if method.over != "sentence":
            return [Score(name, masking, _target_pieces if method.over == "target" else _window_pieces, reduce)]
        # A causal model gives every position in one pass, so sampling would save nothing.
        cap = None if masking == "causal" else max_positions
        pieces, extras = partial(_at_most, cap, seed), ("se",) if cap else ()
        return [Score(name, masking, pieces, _total if method.reduce == "sum" else reduce, extras, bool(cap), True)]

    return [score for name in dict.fromkeys(methods) for score in defined(name)]


def _drawn(count: int, seed: int, encoded: Encoded, text: str) -> list[int]:
    """The start of one seeded shuffle, so a larger draw reuses the work of a smaller one."""
    order = list(range(encoded.n_tokens))
    rng_for(seed, "positions", text).shuffle(order)
    return sorted(order[:count])


def _at_most(cap: int | None, seed: int, encoded: Encoded, item: Item) -> Sequence[int]:
    if item.target_only:
        return ()
    if cap is None or encoded.n_tokens <= cap:
        return range(encoded.n_tokens)
    return _drawn(cap, seed, encoded, item.text)


def _exactly(count: int, seed: int, encoded: Encoded, item: Item) -> Sequence[int]:
    return _drawn(count, seed, encoded, item.text) if encoded.n_tokens >= count and not item.target_only else ()


def _target_pieces(encoded: Encoded, item: Item) -> Sequence[int]:
    return encoded.target or ()


def _window_pieces(encoded: Encoded, item: Item) -> Sequence[int]:
    if item.window is None or item.target_only or encoded.spans is None:
        return ()
    words = window_words(item.text, item.window)
    spans = enumerate(encoded.spans.tolist())
    return [i for i, (start, end) in spans if any(start < stop and max(end, start + 1) > go for go, stop in words)]


def _mean_probability(log_probs: np.ndarray, n_tokens: int) -> tuple[float, float]:
    probabilities = np.exp(log_probs)
    return probabilities.mean(), _error_of_mean(probabilities, n_tokens)


def _total(log_probs: np.ndarray, n_tokens: int) -> tuple[float, float]:
    return log_probs.sum() * (n_tokens / len(log_probs)), n_tokens * _error_of_mean(log_probs, n_tokens)


def _sum(log_probs: np.ndarray, n_tokens: int) -> tuple[float, float]:
    return log_probs.sum(), np.exp(log_probs).mean()


def _error_of_mean(sample: np.ndarray, population: int) -> float:
    """The standard error of a mean over a sample drawn without replacement."""
    if len(sample) == population:
        return 0.0
    return math.sqrt(sample.var(ddof=1) / len(sample) * (1 - len(sample) / population))

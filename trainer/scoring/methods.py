"""The scores. Each says which pieces it needs under which masking, and reduces their log-probabilities."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from trainer.corpora.items import Item
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.score_names import METHODS, Kind
from trainer.scoring.encoding import Encoded
from trainer.scoring.loading import LoadedModel
from trainer.seeding import rng_for

_NEED_OFFSETS = ("pll_word_l2r", "pll_whole_word", "target")
DEFAULT_METHODS = ("itct", "pll", "sampled", "causal")  # a model gets those that suit it


def _word_of(encoded: Encoded, piece: int) -> range:
    assert encoded.word_ids is not None
    word = encoded.word_ids[piece]
    return range(*np.searchsorted(encoded.word_ids, [word, word + 1]))


# The pieces to hide while one piece is predicted.
MASKINGS: dict[str, Callable[[Encoded, int], range]] = {
    "single": lambda encoded, piece: range(piece, piece + 1),
    "word_l2r": lambda encoded, piece: range(piece, _word_of(encoded, piece).stop),
    "whole_word": _word_of,
    "target": lambda encoded, piece: range(piece, (encoded.target or range(0)).stop),
    "causal": lambda encoded, piece: range(0),
}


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
    if method in _NEED_OFFSETS and not model.tokenizer.is_fast:
        return f"{model.name} has a tokenizer that gives no character offsets, which {method} needs. Use pll."
    return ""


def define_scores(
    methods: Sequence[str], kind: Kind, k: Sequence[int], seed: int, max_positions: int | None
) -> list[Score]:
    def whole(column: str, masking: str, reduce: Callable[..., tuple[float, ...]]) -> Score:
        # A causal model gives every position in one pass, so sampling would save nothing.
        cap = None if masking == "causal" else max_positions
        pieces, extras = partial(_at_most, cap, seed), ("se",) if cap else ()
        return Score(column, masking, pieces, reduce, extras, estimable=bool(cap), whole_sentence=True)

    definitions = {
        "itct": [whole("itct", "single", _mean_probability)],
        "pll": [whole("pll", "single", _total)],
        "pll_word_l2r": [whole("pll_word_l2r", "word_l2r", _total)],
        "pll_whole_word": [whole("pll_whole_word", "whole_word", _total)],
        "causal": [whole("causal", "causal", _total)],
        "target": [Score("target", "target" if kind == "masked" else "causal", _target_pieces, _sum)],
        "sampled": [
            Score(f"sampled_k{size}", "single", partial(_exactly, size, seed), _sum, ("piece_prob",))
            for size in dict.fromkeys(k)
        ],
    }
    return [score for method in dict.fromkeys(methods) for score in definitions[method]]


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

"""From the table of scores to what each needs: which tokens under which masking, and how they are reduced."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from trainer.score_names import REDUCTIONS, SCORES, Kind
from trainer.scoring.tokens import Tokens

# It takes the tokens' log-probabilities, each token's item, and each item's count of tokens. It returns the items'
# scores and, if its reduction is estimable, their standard errors.
Reduce = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, ...]]


@dataclass(frozen=True)
class ScoreDefinition:
    column: str
    masking: str
    tokens: Callable[[Tokens], np.ndarray]  # whether each counts; an item with none has no score
    reduce: Reduce
    extras: tuple[str, ...] = ()
    estimable: bool = False
    whole_sentence: bool = False  # it asks for every token, so words can be read from it

    @property
    def columns(self) -> list[str]:
        return [self.column, *(f"{self.column}_{extra}" for extra in self.extras)]


def define_scores(
    methods: Sequence[str], kind: Kind, k: Sequence[int], seed: int, max_positions: int | None
) -> list[ScoreDefinition]:
    """Returns a definition for each column of scores that these methods give under this kind of model."""
    definitions = []
    for name in dict.fromkeys(methods):
        method = SCORES[name]
        masking = method.maskings[kind]
        reduce = _REDUCE[method.reduce]
        match method.over:
            case "sample":
                reduce = partial(_with_mean_probability, reduce)
                for size in k:
                    tokens = partial(_exactly, size, seed)
                    definitions.append(ScoreDefinition(f"{name}_k{size}", masking, tokens, reduce, ("piece_prob",)))
            case "target":
                definitions.append(ScoreDefinition(name, masking, Tokens.in_target, reduce))
            case "window":
                definitions.append(ScoreDefinition(name, masking, Tokens.in_window, reduce))
            case "sentence":
                # A causal model gives every position in one pass, so sampling would save nothing.
                is_sampled = bool(max_positions) and masking != "causal" and REDUCTIONS[method.reduce].estimable
                definition = ScoreDefinition(
                    column=name,
                    masking=masking,
                    tokens=partial(_at_most, max_positions if is_sampled else None, seed),
                    reduce=_estimated_sum if reduce is _sum else reduce,
                    extras=("se",) if is_sampled else (),
                    estimable=is_sampled,
                    whole_sentence=True,
                )
                definitions.append(definition)
    return definitions


def _at_most(cap: int | None, seed: int, tokens: Tokens) -> np.ndarray:
    return tokens.in_sentence() & (cap is None or tokens.drawn(cap, seed))


def _exactly(count: int, seed: int, tokens: Tokens) -> np.ndarray:
    return _at_most(count, seed, tokens) & (tokens.counts >= count)[tokens.item]


def _mean_probability(log_probs: np.ndarray, item: np.ndarray, n_tokens: np.ndarray) -> tuple[np.ndarray, ...]:
    return _mean(np.exp(log_probs), item, n_tokens)


def _estimated_sum(log_probs: np.ndarray, item: np.ndarray, n_tokens: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns each item's sum, scaled up from the tokens that were drawn to all of them, and its standard error."""
    scale = n_tokens / np.bincount(item)
    return np.bincount(item, log_probs) * scale, _mean(log_probs, item, n_tokens)[1] * n_tokens


def _sum(log_probs: np.ndarray, item: np.ndarray, n_tokens: np.ndarray) -> tuple[np.ndarray, ...]:
    return (np.bincount(item, log_probs),)


def _with_mean_probability(
    reduce: Reduce, log_probs: np.ndarray, item: np.ndarray, n_tokens: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Returns each item's score, and the mean probability of its tokens."""
    return reduce(log_probs, item, n_tokens)[0], np.bincount(item, np.exp(log_probs)) / np.bincount(item)


def _mean(sample: np.ndarray, item: np.ndarray, population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each item's mean, and its standard error for a sample drawn without replacement."""
    size = np.bincount(item)
    mean = np.bincount(item, sample) / size
    variance = np.bincount(item, (sample - mean[item]) ** 2) / np.maximum(size - 1, 1)
    return mean, np.sqrt(variance / size * (1 - size / population))


_REDUCE: dict[str, Reduce] = {"sum": _sum, "mean_probability": _mean_probability}

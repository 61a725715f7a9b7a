"""The table of scores. Settings, statistics and scoring all read it, so a new score is a new row."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from trainer.errors import ClozeprobeError, did_you_mean

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["masked", "causal"]
PREFERENCE = "held_out/preference"  # the key under which a fit logs its mean margin on held-out pairs

# What is hidden while a token is predicted: stretches from one of these marks up to another. The marks that end in
# `_inside` stop at the edges of the target. A causal model hides nothing.
Mark = Literal["token", "next_token", "word", "next_word", "target", "after_target", "word_inside", "next_word_inside"]
MASKINGS: dict[str, tuple[tuple[Mark, Mark], ...]] = {
    "word_l2r": (("token", "next_word"),),
    "single": (("token", "next_token"),),
    "whole_word": (("word", "next_word"),),
    "target": (("token", "after_target"),),
    "target_r2l": (("token", "next_word_inside"), ("target", "word_inside")),
    "causal": (("token", "token"),),
}


@dataclass(frozen=True)
class Reduction:
    """How the tokens' log-probabilities become one score. Its function is in `scoring/methods.py`."""

    lowest: float = -math.inf  # an interval is cut to this range
    highest: float = math.inf
    estimable: bool = False  # a sample of the positions gives it with no bias, so --max-positions applies


REDUCTIONS = {
    "sum": Reduction(highest=0, estimable=True),
    "mean_probability": Reduction(lowest=0, highest=1, estimable=True),
}


@dataclass(frozen=True)
class Method:
    maskings: dict[Kind, str]  # for each kind of model that has this score
    over: Literal["sentence", "sample", "target", "window"] = "sentence"  # the tokens that count
    reduce: str = "sum"  # one of REDUCTIONS
    default: bool = False

    @property
    def needs_offsets(self) -> bool:
        by_word = any("next_word" in stretch for masking in self.maskings.values() for stretch in MASKINGS[masking])
        return by_word or self.over in ("target", "window")

    @property
    def adds_up_by_word(self) -> bool:
        return self.over == "sentence" and self.reduce == "sum"


SCORES: dict[str, Method] = {
    "itct": Method({"masked": "single"}, reduce="mean_probability", default=True),
    "pll": Method({"masked": "single"}, default=True),
    "pll_word_l2r": Method({"masked": "word_l2r"}, default=True),
    "pll_whole_word": Method({"masked": "whole_word"}),
    "pll_edit": Method({"masked": "word_l2r"}, over="window"),
    "sampled": Method({"masked": "single"}, over="sample", default=True),
    "target": Method({"masked": "target", "causal": "causal"}, over="target"),
    "target_r2l": Method({"masked": "target_r2l"}, over="target"),
    "causal": Method({"causal": "causal"}, default=True),
}

# Each method, and the kinds of language model that have it.
METHODS: dict[str, tuple[Kind, ...]] = {name: tuple(method.maskings) for name, method in SCORES.items()}
DEFAULT_METHODS = tuple(name for name, method in SCORES.items() if method.default)  # a model gets those that suit it
# The score that words.csv adds up to, by masking. Of those that were computed, the first is used: with its later
# tokens visible, a long word looks too likely.
WORD_METHODS = {
    masking: name
    for masking in MASKINGS
    for name, method in SCORES.items()
    if method.adds_up_by_word and masking in method.maskings.values()
}


def is_score(column: str) -> bool:
    """Tells whether a column holds a score, such as `pll` or `sampled_k5`, and not an extra such as `pll_se`."""
    return method_of(column) in SCORES


def method_of(column: str) -> str:
    """Returns the method behind a column of scores: `sampled` for `sampled_k5`."""
    return re.sub(r"_k\d+$", "", column)


def metric_key(column: str, condition: str) -> str:
    """Returns the start of the keys under which a score is logged: `itct`, or in a condition `itct/nested`."""
    return column if condition == "all" else f"{column}/{condition}"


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


def score_range(column: str) -> tuple[float, float]:
    """Returns the lowest and the highest value that a column can have."""
    reduction = REDUCTIONS[SCORES[method_of(column)].reduce] if is_score(column) else Reduction()
    return reduction.lowest, reduction.highest


def widest_difference(column: str) -> float:
    """Returns how far apart two values of a score can lie."""
    lowest, highest = score_range(column)
    return highest - lowest


def scores_first(table: "pd.DataFrame") -> "pd.DataFrame":
    """Returns rows of scores.csv with their columns in order: what was scored, the scores, and the rest."""
    described = ["model", "item_id", "condition", "text", "status", "n_tokens", "n_unknown"]
    return table.filter(list(dict.fromkeys([*described, *filter(is_score, table), *table])))

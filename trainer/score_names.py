"""The names of the scores. Settings, statistics and reports need them, and load no model."""

import re
from typing import Literal

Kind = Literal["masked", "causal"]

# Each method, and the kinds of language model that have it.
METHODS: dict[str, tuple[Kind, ...]] = {
    "itct": ("masked",),
    "pll": ("masked",),
    "pll_word_l2r": ("masked",),
    "pll_whole_word": ("masked",),
    "sampled": ("masked",),
    "target": ("masked", "causal"),
    "causal": ("causal",),
}


def is_score(column: str) -> bool:
    """Whether a column holds a score, such as `pll` or `sampled_k5`, and not an extra such as `pll_se`."""
    return re.sub(r"_k\d+$", "", column) in METHODS

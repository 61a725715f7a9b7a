"""How well a score separates acceptable sentences from the others, with no threshold."""

import math
from typing import Any

import numpy as np
from scipy import special, stats

from trainer.stats.inference import FEW, TOO_FEW


def auroc(scores: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """With DeLong's 95% interval, taken on the logit scale so that it stays between 0 and 1."""
    good, ranks = labels == 1, stats.rankdata(scores)
    row = {"n": len(scores), "n_acceptable": int(good.sum())} | dict.fromkeys(("auroc", "ci_low", "ci_high"), math.nan)
    if good.all() or not good.any():
        return row | {"note": "not defined: one class"}
    # For each sentence, the share of the other class that scores lower.
    beaten = [(ranks[side] - stats.rankdata(scores[side])) / (~side).sum() for side in (good, ~good)]
    area, fewer = float(beaten[0].mean()), min(map(len, beaten))
    if fewer > 1 and (error := math.sqrt(sum(side.var(ddof=1) / len(side) for side in beaten))):
        low, high = special.expit(stats.norm.interval(0.95, special.logit(area), error / (area * (1 - area))))
        row |= {"ci_low": low, "ci_high": high}
    return row | {"auroc": area, "note": TOO_FEW if fewer < FEW else ""}

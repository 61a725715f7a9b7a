"""A tilt: the shift in a model's log-odds that would make it choose a form as often as the corpus has it.

If a model has learnt from text with e^δ times the form's odds, δ is what this finds.
"""

import math

import numpy as np
import pandas as pd
from scipy import optimize, special

from trainer.stats.estimates import Estimate

LEAST_AUC = 0.65  # a model that hardly tells which form was written in a language has no accent in it
_FEW_ERRORS = 5


def find_tilt(
    log_odds: np.ndarray, is_written: np.ndarray, sources: np.ndarray, weights: np.ndarray | None = None
) -> tuple[Estimate, pd.Series]:
    """Returns the tilt with its cluster-robust error, and what each source adds to that error.

    Each site has the model's `log_odds` of the form, and whether the form `is_written` there. In a sample, `weights`
    says how many sites each stands for. Where the form is always or never written, there is no tilt.
    """
    weights = np.ones(len(log_odds)) if weights is None else weights
    rate = np.average(is_written, weights=weights) if len(weights) else 0
    if rate in (0, 1):
        return Estimate(), pd.Series(math.nan, [""])

    def excess(shift: float) -> float:
        return float(np.average(special.expit(log_odds - shift), weights=weights) - rate)

    corpus_log_odds = special.logit(rate)
    tilt = optimize.brentq(excess, log_odds.min() - corpus_log_odds - 1, log_odds.max() - corpus_log_odds + 1)
    chosen = special.expit(log_odds - tilt)
    information = max(weights @ (chosen * (1 - chosen)), 1e-12)
    influence = pd.Series(weights * (chosen - is_written) / information).groupby(sources).sum()
    # A model that is nearly always right makes too few errors to measure them by. It gets those that it expects.
    variance = max(influence @ influence, min(information, _FEW_ERRORS) / information**2)
    return Estimate(tilt, se=math.sqrt(variance)), influence

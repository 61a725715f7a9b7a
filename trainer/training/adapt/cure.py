"""Finds the English share at which a model would have its reference's preference."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.pairs.margins import by_original
from trainer.stats.bootstrap import bootstrap
from trainer.stats.estimates import Estimate


def find_cure(by_share: Mapping[float, Sequence[pd.DataFrame]], reference: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Returns where the line through the shares that were tried meets the reference. It is not extended beyond them.

    `by_share` has the margins of each fit at each share, and `reference` those of the reference model.
    """
    shares = sorted(by_share)
    # (shares, seeds, pairs)
    gaps = np.array([[margins["margin"] - reference["margin"] for margins in by_share[share]] for share in shares])
    members = by_original(reference)

    def terms_of(gaps_by_share: np.ndarray) -> np.ndarray:
        return np.column_stack([column * inside for inside in members for column in (1, *gaps_by_share)])

    def excesses(sums: np.ndarray) -> np.ndarray:
        by_stratum = sums.reshape(len(members), len(shares) + 1, *sums.shape[1:])
        return (by_stratum[:, 1:] / by_stratum[:, :1]).mean(0)

    def meeting(sums: np.ndarray) -> np.ndarray:
        return np.apply_along_axis(lambda y: np.interp(0, np.maximum.accumulate(y), shares), 0, excesses(sums))

    terms = terms_of(gaps.mean(1))
    observed = excesses(terms.sum(0))
    if not observed[0] <= 0 <= observed[-1] or observed[0] == observed[-1]:
        outcome = "above" if min(observed) > 0 else "below" if max(observed) < 0 else "unclear"
        return {"outcome": outcome} | Estimate().columns("english_share")
    by_seed = [meeting(terms_of(own_gaps).sum(0)) for own_gaps in gaps.swapaxes(0, 1)]
    cure = bootstrap(terms, meeting, seed, reference["source_id"].to_numpy(), members).over_seeds(by_seed)
    return {"outcome": "met"} | cure.between(shares[0], shares[-1]).columns("english_share")

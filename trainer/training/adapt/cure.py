"""Finds the English share at which a model would have its reference's preference."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.pairs.margins import directions
from trainer.stats import bootstrap


def find_cure(by_share: Mapping[float, Sequence[pd.DataFrame]], reference: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Returns where the line through the shares that were tried meets the reference. It is not extended beyond them.

    `by_share` has the margins of each fit at each share, and `reference` those of the reference model.
    """
    shares, members = sorted(by_share), directions(reference)
    gaps = [np.mean([one["margin"] - reference["margin"] for one in by_share[share]], 0) for share in shares]
    terms = np.column_stack([column * inside for inside in members for column in (1, *gaps)])

    def excesses(sums: np.ndarray) -> np.ndarray:
        by_direction = sums.reshape(len(members), len(shares) + 1, *sums.shape[1:])
        return (by_direction[:, 1:] / by_direction[:, :1]).mean(0)

    def meeting(sums: np.ndarray) -> np.ndarray:
        return np.apply_along_axis(lambda y: np.interp(0, np.maximum.accumulate(y), shares), 0, excesses(sums))

    first, *_, last = observed = excesses(terms.sum(0))
    if not first <= 0 <= last or first == last:
        outcome = "above" if min(observed) > 0 else "below" if max(observed) < 0 else "unclear"
        return {"outcome": outcome} | bootstrap.Estimate(np.nan).columns("english_share")
    estimate = bootstrap.bootstrap(terms, meeting, seed, reference["source_id"].to_numpy())
    return {"outcome": "met"} | estimate.columns("english_share")

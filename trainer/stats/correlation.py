"""Scores against what people did."""

import math
from typing import Any

import numpy as np
from scipy import stats

from trainer.stats.bootstrap import bootstrap
from trainer.stats.estimates import FEW, TOO_FEW, Estimate
from trainer.stats.units import count_units


def correlate(x: np.ndarray, y: np.ndarray, clusters: np.ndarray, seed: int) -> dict[str, Any]:
    """Returns Pearson's r and Spearman's rho over the rows that have both values. Whole clusters are resampled."""
    both = np.isfinite(x) & np.isfinite(y)
    x = x[both]
    y = y[both]
    clusters = clusters[both]
    pearson = spearman = Estimate(math.nan)
    if len(x) < 3:
        note = "not defined: fewer than three items"
    elif np.ptp(x) == 0 or np.ptp(y) == 0:
        note = "not defined: zero variance"
    else:
        pearson = _pearson(x, y, clusters, seed)
        spearman = _pearson(stats.rankdata(x), stats.rankdata(y), clusters, seed)
        note = ""
        if (units := count_units(clusters)) < FEW:
            pearson = _no_narrower_than_fisher(pearson, units)
            spearman = _no_narrower_than_fisher(spearman, units)
            note = TOO_FEW
    return {
        "n": len(x),
        "pearson": pearson.value,
        "spearman": spearman.value,
        "ci_low": pearson.ci_low,
        "ci_high": pearson.ci_high,
        "spearman_ci_low": spearman.ci_low,
        "spearman_ci_high": spearman.ci_high,
        "n_left_out": int((~both).sum()),
        "note": note,
    }


def _no_narrower_than_fisher(r: Estimate, units: int) -> Estimate:
    """Widens an interval to cover Fisher's, which allows for the skew of a correlation from a few units."""
    if units <= 3:
        return Estimate(r.value)
    half = stats.norm.isf(0.025) / math.sqrt(units - 3)
    low, high = np.tanh(np.arctanh(np.clip(r.value, -1 + 1e-12, 1 - 1e-12)) + np.array([-half, half]))
    return Estimate(r.value, float(np.fmin(low, r.ci_low)), float(np.fmax(high, r.ci_high))).within(1)


def _pearson(x: np.ndarray, y: np.ndarray, clusters: np.ndarray, seed: int) -> Estimate:
    def from_sums(sums: np.ndarray) -> np.ndarray:
        mean_x, mean_y, xx, yy, xy = sums[1:] / sums[0]
        return np.clip((xy - mean_x * mean_y) / np.sqrt((xx - mean_x**2) * (yy - mean_y**2)), -1, 1)

    x = (x - x.mean()) / x.std()
    y = (y - y.mean()) / y.std()
    return bootstrap(np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y]), from_sums, seed, clusters)

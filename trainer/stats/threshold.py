"""Where to cut a score into two classes."""

import numpy as np


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """The cut with the highest MCC, midway between two scores. It is 0 unless another does better."""
    distinct = np.unique(scores.astype(float))
    cuts = np.append((distinct[1:] + distinct[:-1]) / 2, 0.0)
    good, bad = np.sort(scores[labels == 1]), np.sort(scores[labels == 0])
    fn, tn = (np.searchsorted(side, cuts, "right").astype(float) for side in (good, bad))
    tp, fp = len(good) - fn, len(bad) - tn
    mcc = (tp * tn - fp * fn) / np.sqrt(np.maximum(1, (tp + fp) * (tn + fn) * len(good) * len(bad)))
    best = cuts[mcc == mcc.max()]
    return float(best[np.abs(best).argmin()])

"""Measures of a two-class classifier, and of a score that is used as one."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from trainer.stats.estimates import FEW, TOO_FEW
from trainer.stats.units import count_units

MEASURES = {"accuracy": "accuracy", "mcc": "MCC", "f1": "F1", "auroc": "AUROC"}  # and how each is shown


def accepts(probabilities: Any) -> Any:
    return probabilities > 0.5


def measure(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    from sklearn import metrics  # slow to import, and most runs need none of it

    predicted = accepts(probabilities).astype(int)
    tn, fp, fn, tp = metrics.confusion_matrix(labels, predicted, labels=[0, 1]).ravel().tolist()
    both_classes = len(set(labels)) == 2
    return {
        "n": len(labels),
        "accuracy": (tp + tn) / len(labels),
        "mcc": metrics.matthews_corrcoef(labels, predicted) if both_classes else math.nan,
        "f1": metrics.f1_score(labels, predicted, zero_division=math.nan),
        "auroc": metrics.roc_auc_score(labels, probabilities) if both_classes else math.nan,
        "tn": tn,
        "fp": fp,
        "fn": fn,
        "tp": tp,
        "one_class": len(set(predicted)) == 1,
    }


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """Returns the cut with the highest MCC, midway between two scores. It is 0 unless another does better."""
    distinct = np.unique(scores.astype(float))
    cuts = np.append((distinct[1:] + distinct[:-1]) / 2, 0.0)
    good = np.sort(scores[labels == 1])
    bad = np.sort(scores[labels == 0])
    fn = np.searchsorted(good, cuts, "right").astype(float)
    tn = np.searchsorted(bad, cuts, "right").astype(float)
    tp = len(good) - fn
    fp = len(bad) - tn
    mcc = (tp * tn - fp * fn) / np.sqrt(np.maximum(1, (tp + fp) * (tn + fn) * len(good) * len(bad)))
    best = cuts[mcc == mcc.max()]
    return float(best[np.abs(best).argmin()])


def auroc(scores: np.ndarray, labels: np.ndarray, sources: np.ndarray | None = None) -> dict[str, Any]:
    """Returns the AUROC with DeLong's 95% interval, taken on the logit scale so that it stays within 0 to 1.

    Where items share a source, the variance is Obuchowski's (1997), which is DeLong's for clusters.
    """
    good = labels == 1
    ranks = stats.rankdata(scores)
    row = {"n": len(scores), "n_positive": int(good.sum())} | dict.fromkeys(("auroc", "ci_low", "ci_high"), math.nan)
    if good.all() or not good.any():
        return row | {"note": "not defined: one class"}
    source = np.arange(len(scores)) if sources is None else pd.factorize(sources)[0]
    # For each sentence, the share of the other class that scores lower.
    beaten = [(ranks[side] - stats.rankdata(scores[side])) / (~side).sum() for side in (good, ~good)]
    area = float(beaten[0].mean())
    counts = [count_units(source[side]) for side in (good, ~good)]
    if min(counts) > 1:
        gains, losses = (
            np.bincount(source[side], shares - shares.mean(), source.max() + 1)
            / len(shares)
            * math.sqrt(count / (count - 1))
            for side, shares, count in zip((good, ~good), beaten, counts, strict=True)
        )
        if error := math.sqrt(((gains - losses) ** 2).sum()):
            low, high = special.expit(stats.norm.interval(0.95, special.logit(area), error / (area * (1 - area))))
            row |= {"ci_low": low, "ci_high": high}
    return row | {"auroc": area, "note": TOO_FEW if min(counts) < FEW else ""}

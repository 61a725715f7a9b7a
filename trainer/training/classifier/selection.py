"""Folds, and the choice among swept settings. Neither looks at a test result."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from trainer.config.train import ClassifierSettings
from trainer.corpora.splits import draw_splits
from trainer.errors import ClozeprobeError, FitDiverged
from trainer.training.fits import FitResult, FitSpec

_MEASURES = ("epoch", "val_loss", "val_accuracy", "val_mcc")


def folds(examples: pd.DataFrame, settings: ClassifierSettings) -> list[pd.DataFrame]:
    """Returns the examples as each fold splits them: stratified, grouped by source, and each tested once."""
    if not settings.folds:
        return [examples]
    dealt = []
    untested = examples
    for folds_left in range(settings.folds, 0, -1):
        tested = untested
        if folds_left > 1:
            tested = untested[draw_splits(untested, {"test": 1 / folds_left}, settings.seed) == "test"]
        untested = untested.drop(tested.index)
        splits = draw_splits(examples.drop(tested.index), {"val": settings.val_fraction}, settings.seed + folds_left)
        dealt.append(examples.assign(split=splits.reindex(examples.index, fill_value="test")))
        if dealt[-1]["split"].nunique() < 3:
            raise ClozeprobeError(
                f"{examples['source_id'].nunique()} source(s) are too few to fill {settings.folds} folds, "
                "each with its own train and val splits. Give fewer --folds, or more data."
            )
    return dealt


def sweep_table(tried: Sequence[FitResult | FitSpec]) -> pd.DataFrame:
    """Returns each fit at the epoch that it kept. One that failed has only its settings."""

    def row(fit: FitResult | FitSpec) -> dict[str, Any]:
        if isinstance(fit, FitSpec):
            return fit.key | fit.varied | dict.fromkeys(_MEASURES, math.nan) | {"folder": "", "status": "failed"}
        measures = {name: fit.epochs[fit.chosen_epoch - 1][name] for name in _MEASURES}
        return fit.spec.key | fit.spec.varied | measures | {"folder": fit.folder, "status": "ok"}

    return pd.DataFrame(map(row, tried)).astype({"epoch": "Int64"})


def best_setting(finished: Sequence[FitResult], failed: Sequence[FitSpec], select: str) -> list[FitResult]:
    """Returns the seeds of the setting that did best on average, among one model's fits on one fold.

    Loss decides a tie. A setting that failed under any seed is passed over.
    """
    failed_settings = [spec.varied for spec in failed]
    fits = [fit for fit in finished if fit.spec.varied not in failed_settings]
    if not fits:
        raise FitDiverged("The loss is not a number at every setting of the sweep. Try lower values of lr.")
    settings = pd.Series([str(fit.spec.varied) for fit in fits])
    means = sweep_table(fits).groupby(settings, sort=False)[["val_mcc", "val_loss"]].mean()
    means["val_mcc"] = -means["val_mcc"].round(6)  # so that the best comes first
    order = ["val_loss"] if select == "val_loss" else ["val_mcc", "val_loss"]
    best = means.sort_values(order, kind="stable").index[0]
    return [fit for fit in fits if str(fit.spec.varied) == best]

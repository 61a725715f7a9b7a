"""Folds, and the choice among swept settings. Neither looks at a test result."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from trainer.config.train import TrainSettings
from trainer.corpora.items import Example
from trainer.corpora.splits import split_afresh
from trainer.errors import ClozeprobeError, FitDiverged
from trainer.training.fits import FitResult, FitSpec

_MEASURES = ("epoch", "val_loss", "val_accuracy", "val_mcc")


def folds(examples: list[Example], settings: TrainSettings) -> list[list[Example]]:
    """Returns the examples as each fold splits them: stratified, grouped by source, and each tested once."""
    if not settings.folds:
        return [examples]
    untested, found = examples, []
    for left in range(settings.folds, 0, -1):
        drawn = split_afresh(untested, {"test": 1 / left}, settings.seed)
        tested = {one.item_id for one in drawn if one.split == "test" or left == 1}
        untested = [one for one in untested if one.item_id not in tested]
        rest = [one for one in examples if one.item_id not in tested]
        carved = iter(split_afresh(rest, {"val": settings.val_fraction}, settings.seed + left))
        found.append([replace(one, split="test") if one.item_id in tested else next(carved) for one in examples])
        if len({one.split for one in found[-1]}) < 3:
            raise ClozeprobeError(
                f"{len({one.source_id for one in examples})} source(s) are too few to fill {settings.folds} folds, "
                "each with its own train and val splits. Give fewer --folds, or more data."
            )
    return found


def sweep_table(tried: Sequence[FitResult | FitSpec]) -> pd.DataFrame:
    """Returns each fit at the epoch that it kept. One that failed has only its settings."""

    def row(fit: FitResult | FitSpec) -> dict[str, Any]:
        if isinstance(fit, FitSpec):
            return fit.key | fit.varied | dict.fromkeys(_MEASURES, math.nan) | {"folder": "", "status": "failed"}
        measures = {name: fit.epochs[fit.chosen_epoch - 1][name] for name in _MEASURES}
        return fit.spec.key | fit.spec.varied | measures | {"folder": fit.folder, "status": "ok"}

    return pd.DataFrame(map(row, tried)).astype({"epoch": "Int64"})


def best_setting(tried: Sequence[FitResult], failed: Sequence[FitSpec] = ()) -> list[FitResult]:
    """Returns the seeds of the setting that did best on average, among one model's fits on one fold.

    Loss decides a tie. A setting that failed under any seed is passed over.
    """
    if not (tried := [fit for fit in tried if all(fit.spec.varied != spec.varied for spec in failed)]):
        raise FitDiverged("The loss is not a number at every setting of the sweep. Try lower values of lr.")
    settings = [str(fit.spec.varied) for fit in tried]
    means = sweep_table(tried).groupby(pd.Series(settings), sort=False)[["val_mcc", "val_loss"]].mean()
    order = ["val_loss"] if tried[0].spec.settings.select == "val_loss" else ["val_mcc", "val_loss"]
    best = means.assign(val_mcc=-means["val_mcc"].round(6)).sort_values(order, kind="stable").index[0]
    return [fit for fit, setting in zip(tried, settings, strict=True) if setting == best]

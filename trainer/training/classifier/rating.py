"""Gives a trained classifier's probability that each text is acceptable."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pytorch_lightning as pl

from trainer.datamodules.classifier import ClassifierDataModule, as_dataset
from trainer.models.encoding import OK, Encoded
from trainer.models.model import LoadedModel
from trainer.modules.classifier import Classifier
from trainer.modules.fine_tuning import Hyperparameters
from trainer.progress import ProgressBar
from trainer.runtime.lightning import make_trainer, quiet_lightning
from trainer.runtime.processes import gather


def rate(
    model: LoadedModel,
    texts: Sequence[Encoded],
    trainer_options: Mapping[str, Any],
    progress: ProgressBar | None = None,
) -> list[float]:
    """Returns each text's probability of being acceptable. It is NaN for a text that the model cannot read whole."""
    ids = {row: one.ids for row, one in enumerate(texts) if one.status == OK}
    collector = _Collector(progress)
    if progress:
        progress.start(len(ids))
    if ids:
        data = ClassifierDataModule(model.tokenizer.pad_token_id, as_dataset(list(ids.values()), [0] * len(ids)))
        with quiet_lightning():
            trainer = make_trainer(trainer_options, [collector])
            trainer.predict(Classifier(model.network, Hyperparameters()), data, return_predictions=False)
    by_place = {place: p for share in gather(collector.probabilities) for place, p in share.items()}
    by_row = {row: by_place[place] for place, row in enumerate(ids)}
    return [by_row.get(row, math.nan) for row in range(len(texts))]


class _Collector(pl.Callback):
    def __init__(self, progress: ProgressBar | None) -> None:
        self.probabilities: dict[int, float] = {}
        self._progress = progress

    def on_predict_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self.probabilities |= outputs
        if self._progress:
            self._progress.advance(len(outputs))

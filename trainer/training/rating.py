"""Which texts a model can read, and a trained classifier's probability that each is acceptable."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pytorch_lightning as pl

from trainer.datamodules.classifier import ClassifierDataModule, as_dataset
from trainer.models.encoding import OK, Encoded, accent_warning, encode_texts
from trainer.models.loading import LoadedModel
from trainer.modules.classifier import Classifier
from trainer.modules.fine_tuning import Hyperparameters
from trainer.progress import ProgressBar
from trainer.runs.intake import Intake
from trainer.runtime.lightning import make_trainer, quiet_lightning
from trainer.runtime.processes import gather


def rate(
    model: LoadedModel,
    texts: Sequence[Encoded],
    trainer_options: Mapping[str, Any],
    progress: ProgressBar | None = None,
) -> list[float]:
    """NaN for a text that the model cannot read whole."""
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


def unreadable_sources(models: Sequence[LoadedModel], texts: Sequence[tuple[str, str]], intake: Intake) -> set[str]:
    """Of (source, text) pairs, the sources with a text that some model cannot read whole. They are counted aloud."""
    sentences, unreadable = [text for _, text in texts], {}
    for model in models:
        for (source, _), encoded in zip(texts, encode_texts(model, sentences), strict=True):
            if encoded.status != OK:
                unreadable[source] = encoded.status
        intake.notice(accent_warning(model, sentences))
    if left_out := Counter(unreadable[source] for source, _ in texts if source in unreadable):
        intake.counts["left_out"] = dict(left_out)
        listed = ", ".join(f"{count:,} {status}" for status, count in left_out.items())
        intake.notice(f"Examples left out for every model, as none is ever cut: {listed}.")
    return set(unreadable)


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

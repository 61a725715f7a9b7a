"""Gives a trained classifier's probability that each text is acceptable."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pytorch_lightning as pl
from pytorch_lightning.loggers import Logger

from trainer.corpora.items import example_table
from trainer.datamodules.acceptability import AcceptabilityDataModule
from trainer.models.encoding import OK, encode_texts
from trainer.models.model import LoadedModel
from trainer.modules.classifier import AcceptabilityClassifier
from trainer.progress import Progress
from trainer.runtime.lightning import make_trainer, quiet_lightning
from trainer.runtime.processes import gather


def rate(
    model: LoadedModel,
    texts: Sequence[str],
    trainer_options: Mapping[str, Any],
    progress: Progress,
    test: pd.DataFrame | None = None,
    loggers: Sequence[Logger] = (),
) -> dict[str, float]:
    """Returns the probability of each text that the model can read whole, and of each example in `test`.

    The module logs its measures on those examples to the loggers.
    """
    test = example_table([]) if test is None else test
    tested = set(test["text"])
    others = [text for text in dict.fromkeys(texts) if text not in tested]
    others = [text for text, encoded in zip(others, encode_texts(model, others), strict=True) if encoded.status == OK]
    progress.start(len(tested) + len(others))

    collector = _Collector(progress)
    module = AcceptabilityClassifier(model, lr=0.0)
    data = AcceptabilityDataModule.from_examples(test, model, predict=others)
    trainer = make_trainer(trainer_options, [collector], loggers)
    with quiet_lightning():
        if tested:
            trainer.test(module, data, verbose=False)
        if others:
            trainer.predict(module, data, return_predictions=False)
    return {text: probability for share in gather(collector.probabilities) for text, probability in share.items()}


class _Collector(pl.Callback):
    def __init__(self, progress: Progress) -> None:
        self.probabilities: dict[str, float] = {}
        self._progress = progress

    def on_predict_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self.probabilities |= dict(zip(outputs["text"], outputs["p_acceptable"], strict=True))
        if len(outputs):
            self._progress.advance(len(outputs) * trainer.world_size)

    on_test_batch_end = on_predict_batch_end

"""`Trainer.predict` over a `FrozenLM`, for a run that also writes the scores of tokens and words."""

import signal
import threading
from collections.abc import Sequence

import pytorch_lightning as pl

from trainer.corpora.items import Item
from trainer.datamodules.cloze import ClozeDataModule, TextBatch
from trainer.modules.frozen import FrozenLM
from trainer.progress import Progress
from trainer.runtime.lightning import quiet_lightning
from trainer.runtime.processes import gather
from trainer.scoring import ItemScores


class DetailedLM(FrozenLM):
    """Keeps all that it finds of a batch, where a `FrozenLM` gives the rows of scores.csv alone."""

    progress = Progress()
    scored: ItemScores
    rows: Sequence[int]

    def setup(self, stage: str) -> None:
        super().setup(stage)
        self._on_sigterm = signal.getsignal(signal.SIGTERM)

    def on_predict_start(self) -> None:
        # Lightning has put in a handler of its own, under which `kill` would be ignored.
        if self._on_sigterm is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._on_sigterm)

    def predict_step(self, batch: TextBatch | Sequence[str], batch_idx: int, dataloader_idx: int = 0) -> bool:
        assert isinstance(batch, TextBatch)
        self.scored = self.score(batch.items, self.progress, word_ends=True)
        self.rows = batch.rows
        return True


def predict_items(frozen: DetailedLM, items: Sequence[Item], trainer: pl.Trainer) -> ItemScores:
    """Returns the scores of all the items, which the Trainer's processes share among them."""
    if not items:
        return frozen.score(items, word_ends=True)
    # In one batch, equal inputs are computed once and the time that is left is known from the start.
    with quiet_lightning():
        trainer.predict(frozen, ClozeDataModule(items, batch_size=len(items)), return_predictions=False)
    if trainer.world_size == 1:  # a caller's own process group is none of ours
        return frozen.scored
    return frozen.scored.joined(items, gather(frozen.scored.share(frozen.rows)))

"""Saving a fit as it goes: one checkpoint to resume from, and the best model so far."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytorch_lightning as pl

from trainer.errors import StorageError, cause_of
from trainer.interrupts import Deferral, Interrupted
from trainer.modules.history import History
from trainer.modules.runtime import gather


class Keeper(pl.Callback):
    """Goes after the History. A signal waits for the end of the step, so that there is something whole to save."""

    def __init__(self, folder: Path, history: History, export: Callable[[Path], None], minutes: float) -> None:
        self.checkpoint = folder / "last.ckpt"
        self._folder, self._history, self._export, self._minutes = folder, history, export, minutes
        self._signals = Deferral()
        self._saved_at = time.monotonic()

    @property
    def best(self) -> Path:
        return self._folder / f"epoch-{self._history.chosen}"

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        self._signals.begin()

    def on_train_batch_end(self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        stepped = (batch_idx + 1) % trainer.accumulate_grad_batches == 0
        last = batch_idx + 1 == trainer.num_training_batches or trainer.global_step == trainer.max_steps
        if stepped and not last:  # the last is saved once it has been validated
            signal, due = self._agree()
            if signal or due:
                self._save(trainer)
            if signal:
                raise Interrupted(signal)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if self._history.chosen == len(self._history.epochs) and trainer.is_global_zero:
            self._guarded(lambda: self._export(self.best))
        ended = trainer.should_stop or trainer.global_step == trainer.max_steps
        if not ended and len(self._history.epochs) < trainer.max_epochs:
            self._save(trainer)
            if signal := self._agree()[0]:
                raise Interrupted(signal)

    def pending_signal(self) -> int:
        """One that came too late to stop the fit."""
        return self._agree()[0]

    def _agree(self) -> tuple[int, bool]:
        votes = gather((self._signals.signal_number, time.monotonic() - self._saved_at >= 60 * self._minutes))
        return max(signal for signal, _ in votes), votes[0][1]

    def _save(self, trainer: Any) -> None:
        partial = self.checkpoint.with_suffix(".partial")
        self._guarded(lambda: trainer.save_checkpoint(partial, weights_only=False), partial)
        if trainer.is_global_zero:
            partial.replace(self.checkpoint)
            # Only now: until this moment, the checkpoint before it could need an earlier best.
            for old in self._folder.glob("epoch-*"):
                if old != self.best:
                    shutil.rmtree(old)
        self._saved_at = time.monotonic()

    def _guarded(self, write: Callable[[], None], leftover: Path | None = None) -> None:
        try:
            write()
        except Exception as error:  # torch and safetensors each have their own error for a full disk
            if leftover:
                leftover.unlink(missing_ok=True)
            raise StorageError(
                f"Cannot save in {self._folder} ({cause_of(error)}). What was saved before is intact. "
                "If the disk is full, free some space and add --resume."
            ) from error

"""The record of a fit: its losses and times, and which epoch to keep."""

import math
import time
from collections.abc import Callable
from typing import Any

import pytorch_lightning as pl

from trainer.errors import ClozeprobeError, FitDiverged
from trainer.progress import ProgressBar
from trainer.runtime.devices import is_out_of_memory

Row = dict[str, Any]


class HistoryCallback(pl.Callback):
    """Its state is saved in checkpoints, so a resumed fit has the whole record."""

    state_key = "History"  # stored checkpoints have its state under this name

    def __init__(
        self,
        select: str,
        patience: int | None,
        progress: ProgressBar,
        tell: Callable[[Row], None],
        watch: tuple[Callable[[], Row], int | None] | None = None,
    ) -> None:
        """`watch` is a further measure, and the steps between two takings of it; by default a quarter of the fit."""
        self._watch, self._planned = watch, 0
        self._select, self._patience, self._progress, self._tell = select, patience, progress, tell
        self.steps: list[Row] = []
        self.epochs: list[Row] = []
        self._seconds = 0.0  # of training, in this epoch
        self._since = time.monotonic()

    @property
    def chosen(self) -> int:
        """Returns the best epoch so far, from 1. Loss decides between equal or undefined MCCs."""
        if self._select == "last" or not self.epochs:
            return len(self.epochs)

        def merit(row: Row) -> tuple[float, float]:
            mcc = row.get("val_mcc", math.nan) if self._select == "val_mcc" else math.nan
            return 0.0 if math.isnan(mcc) else mcc, -row["val_loss"]

        return int(max(self.epochs, key=merit)["epoch"])

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self.steps, "epochs": self.epochs, "seconds": self._seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.steps, self.epochs, self._seconds = (state_dict["steps"], state_dict["epochs"], state_dict["seconds"])

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        for row in in_order(self.steps, self.epochs):
            self._tell(row)
        planned = trainer.estimated_stepping_batches * trainer.accumulate_grad_batches
        self._planned = min(planned, abs(trainer.max_epochs) * trainer.num_training_batches)
        self._progress.start(self._planned - len(self.steps))

    def on_train_batch_start(self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int) -> None:
        self._since = time.monotonic()

    def on_train_batch_end(self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        # Lightning has divided the loss by the number of batches that make a step.
        loss = float(trainer.strategy.reduce(outputs["loss"].clone())) * trainer.accumulate_grad_batches
        if not math.isfinite(loss):
            raise FitDiverged("The training loss is not a number. Lower --lr, or train in float32.")
        self._seconds += time.monotonic() - self._since
        self.steps.append({"epoch": len(self.epochs) + 1, "step": len(self.steps) + 1, "loss": loss})
        if self._watch:
            measure, every = self._watch
            if len(self.steps) in (1, self._planned) or not len(self.steps) % (every or -(-self._planned // 4)):
                self.steps[-1] |= measure()
        self._tell(self.steps[-1])
        self._progress.advance(1)
        trainer.should_stop |= trainer.global_step == trainer.max_steps  # else the last steps are never validated
        self._since = time.monotonic()

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        epoch = len(self.epochs) + 1
        losses = [row["loss"] for row in self.steps if row["epoch"] == epoch]
        times = {"train_seconds": self._seconds, "val_seconds": time.monotonic() - self._since}
        row = {"epoch": epoch, "train_loss": math.fsum(losses) / len(losses), **pl_module.validation_results()}
        if not math.isfinite(row["val_loss"]):
            raise FitDiverged("The validation loss is not a number. Lower --lr, or train in float32.")
        self.epochs.append(row | times)
        self._seconds = 0.0
        self._tell(self.epochs[-1])
        if self._patience and epoch - self.chosen >= self._patience:
            trainer.should_stop = True

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        if isinstance(exception, RuntimeError) and is_out_of_memory(exception):
            raise ClozeprobeError(
                "Training ran out of memory. Start again with half the --batch-size and twice the "
                "--trainer.accumulate_grad_batches, which takes steps of the same size, or with "
                "--trainer.accelerator cpu."
            ) from exception


def in_order(steps: list[Row], epochs: list[Row]) -> list[Row]:
    """Returns each epoch's steps, and then the epoch."""
    return sorted([*steps, *epochs], key=lambda row: row["epoch"])

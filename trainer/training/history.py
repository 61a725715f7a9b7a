"""The record of a fit, from what its module logs: its losses and times, and which epoch to keep."""

import math
import time
from collections.abc import Callable
from typing import Any

import pytorch_lightning as pl

from trainer.errors import ClozeprobeError, FitDiverged
from trainer.progress import Progress
from trainer.runtime.devices import is_out_of_memory
from trainer.score_names import PREFERENCE

Row = dict[str, Any]
# The key under which each column of steps.csv and of metrics.csv is logged.
STEP_KEYS = {"loss": "train/loss"}
EPOCH_KEYS = {
    "train_loss": "train/epoch_loss",
    "val_loss": "val/loss",
    "val_accuracy": "val/accuracy",
    "val_mcc": "val/mcc",
    "threshold": "val/threshold",
}


class HistoryCallback(pl.Callback):
    """Keeps a row for each step and each epoch. They are saved in checkpoints, so a resumed fit has them all.

    `on_epoch` is given each epoch's row. An AccentMonitor must come before this callback, which keeps what it logs.
    """

    state_key = "History"  # stored checkpoints have its state under this name

    def __init__(self, select: str, progress: Progress, on_epoch: Callable[[Row], None]) -> None:
        self.steps: list[Row] = []
        self.epochs: list[Row] = []
        self._select = select
        self._progress = progress
        self._on_epoch = on_epoch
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
        self.steps = state_dict["steps"]
        self.epochs = state_dict["epochs"]
        self._seconds = state_dict["seconds"]

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        for row in self.epochs:
            self._on_epoch(row)
        for logger in trainer.loggers:
            log_history(logger, self.steps, self.epochs, trainer.accumulate_grad_batches)
        planned = trainer.estimated_stepping_batches * trainer.accumulate_grad_batches
        planned = min(planned, abs(trainer.max_epochs) * trainer.num_training_batches)
        self._progress.start(planned - len(self.steps))

    def on_train_batch_start(self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int) -> None:
        self._since = time.monotonic()

    def on_train_batch_end(self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        loss = float(trainer.callback_metrics["train/loss"])
        if not math.isfinite(loss):
            raise FitDiverged("The training loss is not a number. Lower --lr, or train in float32.")
        self._seconds += time.monotonic() - self._since
        self.steps.append({"epoch": len(self.epochs) + 1, "step": len(self.steps) + 1, "loss": loss})
        if (preference := trainer.callback_metrics.pop(PREFERENCE, None)) is not None:  # so that it counts once
            self.steps[-1]["preference"] = float(preference)
        self._progress.advance(1)
        trainer.should_stop |= trainer.global_step == trainer.max_steps  # else the last steps are never validated
        self._since = time.monotonic()

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        epoch = len(self.epochs) + 1
        losses = [row["loss"] for row in self.steps if row["epoch"] == epoch]
        times = {"train_seconds": self._seconds, "val_seconds": time.monotonic() - self._since}
        logged = trainer.callback_metrics
        row = {"epoch": epoch} | {column: float(logged[key]) for column, key in EPOCH_KEYS.items() if key in logged}
        row["train_loss"] = math.fsum(losses) / len(losses)  # with the steps from before a resume
        row = {column: row[column] for column in ("epoch", *EPOCH_KEYS) if column in row}
        if not math.isfinite(row["val_loss"]):
            raise FitDiverged("The validation loss is not a number. Lower --lr, or train in float32.")
        self.epochs.append(row | times)
        self._seconds = 0.0
        self._on_epoch(self.epochs[-1])

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        if isinstance(exception, RuntimeError) and is_out_of_memory(exception):
            raise ClozeprobeError(
                "Training ran out of memory. Start again with half the --batch-size and twice the "
                "--trainer.accumulate_grad_batches, which takes steps of the same size, or with "
                "--trainer.accelerator cpu."
            ) from exception


def log_history(logger: Any, steps: list[Row], epochs: list[Row], batches_a_step: int) -> None:
    """Gives a logger the rows of a fit from before it was resumed, under the keys that the module logs."""
    last_step_of = {row["epoch"]: row["step"] for row in steps}
    rows = [(row["step"], row, STEP_KEYS) for row in steps]
    rows += [(last_step_of[row["epoch"]], row, EPOCH_KEYS) for row in epochs]
    for batch, row, keys in sorted(rows, key=lambda entry: entry[0]):
        values = {key: row[column] for column, key in keys.items() if column in row}
        logger.log_metrics(values | {"epoch": row["epoch"] - 1}, (batch - 1) // batches_a_step)
        if "preference" in row:  # it is measured after its step
            logger.log_metrics({PREFERENCE: row["preference"]}, (batch - 1) // batches_a_step + 1)

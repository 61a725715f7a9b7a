"""Saving a fit as it goes: one checkpoint to resume from, and the best model so far."""

import hashlib
import shutil
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins import TorchCheckpointIO

from trainer import migrate
from trainer.errors import InputError, StorageError, cause_of
from trainer.runtime.interrupts import Deferral, Interrupted
from trainer.runtime.processes import gather
from trainer.training.history import HistoryCallback


class MigratingCheckpointIO(TorchCheckpointIO):
    """Brings a checkpoint up to date as Lightning reads it. `datamodule` is the name of that class."""

    def __init__(self, datamodule: str, patience: int | None) -> None:
        self._datamodule = datamodule
        self._patience = patience

    def load_checkpoint(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        checkpoint: dict[str, Any] = super().load_checkpoint(*args, **kwargs)
        migrate.checkpoint(checkpoint, self._datamodule, self._patience, torch.tensor)
        return checkpoint


class CheckpointCallback(pl.Callback):
    """Saves checkpoints and the best model. A signal waits for the end of the step, so that what is saved is whole.

    ModelCheckpoint would not serve: it saves between the batches of one step, whose gradients a resume then loses; it
    cannot break a tie in MCC by the loss; and its best model is a checkpoint three times the size of the weights.
    This must come after the HistoryCallback, which chooses the best epoch, and after EarlyStopping.
    """

    state_key = "Keeper"  # stored checkpoints have its state under this name

    def __init__(self, folder: Path, history: HistoryCallback, minutes: float) -> None:
        self.checkpoint = folder / "last.ckpt"
        self._folder = folder
        self._history = history
        self._minutes = minutes
        self._signals = Deferral()
        self._saved_at = time.monotonic()
        self._digests: dict[str, str] = {}  # of the best model's files, by their paths in the folder

    @property
    def best(self) -> Path:
        return self._folder / f"epoch-{self._history.chosen}"

    def resume_from(self) -> Path | None:
        """Returns the checkpoint, if any, once it and the best model are found whole. Every process must ask."""
        exists = self.checkpoint.is_file()
        exists, damaged = gather((exists, self._damaged_file() if exists else None))[0]
        if damaged:
            fix = (
                f"Delete the folder {self._folder} and add --resume: this fit starts again, and finished ones are kept."
            )
            raise InputError(str(damaged), None, f"is damaged or missing, so this fit cannot go on. {fix}")
        return self.checkpoint if exists else None

    def state_dict(self) -> dict[str, Any]:
        return {"digests": self._digests}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._digests = state_dict["digests"]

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
            self._guarded(lambda: self._keep_best(pl_module))
        ended = trainer.should_stop or trainer.global_step == trainer.max_steps
        if not ended and len(self._history.epochs) < trainer.max_epochs:
            self._save(trainer)
            if signal := self._agree()[0]:
                raise Interrupted(signal)

    def pending_signal(self) -> int:
        """Returns the number of a signal that came too late to stop the fit, or 0."""
        return self._agree()[0]

    def _damaged_file(self) -> Path | None:
        """Returns the first damaged file, or None. The checksums are in the checkpoint, so one rename replaces both."""
        try:
            with zipfile.ZipFile(self.checkpoint) as archive:  # torch writes a CRC for each record, and checks none
                if archive.testzip():
                    return self.checkpoint
            states = torch.load(self.checkpoint, map_location="meta", weights_only=True)["callbacks"]
        except Exception:  # a damaged archive can fail in any way
            return self.checkpoint
        for name, digest in migrate.best_model_digests(states).items():
            if not (path := self._folder / name).is_file() or _digest(path) != digest:
                return path
        return None

    def _keep_best(self, module: Any) -> None:
        module.save_pretrained(self.best)
        self._digests = {
            f"{self.best.name}/{path.name}": _digest(path) for path in self.best.iterdir() if path.is_file()
        }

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


class StepExports(pl.Callback):
    """Exports the model to `step-N` before training, every so many steps, and after the last."""

    def __init__(self, folder: Path, every_n_steps: int) -> None:
        self._folder = folder
        self._every_n_steps = every_n_steps

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        if trainer.global_step == 0:
            self._export(trainer, pl_module)

    def on_train_batch_end(self, trainer: Any, pl_module: Any, *args: Any) -> None:
        if trainer.global_step % self._every_n_steps == 0:
            self._export(trainer, pl_module)

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        self._export(trainer, pl_module)

    def _export(self, trainer: Any, module: Any) -> None:
        target = self._folder / f"step-{trainer.global_step}"
        if trainer.is_global_zero and not target.exists():  # a resumed fit comes to the same weights
            partial = self._folder / ".partial" / "model"  # too deep to be taken for a checkpoint
            module.save_pretrained(partial)
            partial.rename(target)
            partial.parent.rmdir()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

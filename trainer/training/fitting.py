"""One fit of any kind, from its last checkpoint to its exported folder."""

import gc
import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pytorch_lightning as pl
from pytorch_lightning.callbacks import EarlyStopping
from pytorch_lightning.loggers import Logger

from trainer import migrate
from trainer.config.train import TrainSettings
from trainer.errors import ClozeprobeError, FitDiverged, InputError
from trainer.inputs.reading import Inputs
from trainer.models.adapters import find_adapter
from trainer.models.encoding import OK, accent_warning, encode_texts
from trainer.models.files import revision_of
from trainer.models.layers import count_layers
from trainer.models.model import LoadedModel, parse_name
from trainer.models.opening import find_checkpoint
from trainer.modules.fine_tuning import FineTuningModule
from trainer.reporting import files
from trainer.reporting.cells import display_name, fixed, folder_names
from trainer.runs.folder import delete
from trainer.runs.job import RunContext
from trainer.runtime import interrupts
from trainer.runtime.lightning import make_trainer, quiet_lightning
from trainer.runtime.named import named_callbacks
from trainer.runtime.processes import gather
from trainer.training.checkpoints import CheckpointCallback, MigratingCheckpointIO, StepExports
from trainer.training.fits import FitResult, FitSpec
from trainer.training.history import HistoryCallback, Row, log_history

_RECORD = "training.json"


@dataclass(frozen=True)
class FitSetup:
    """The module and the data that Lightning fits."""

    module: FineTuningModule
    data: pl.LightningDataModule
    select: str = "last"  # the measure by which an epoch is kept
    patience: int | None = None
    monitor: pl.Callback | None = None  # it logs the held-out preference as the model learns
    export_every: int | None = None  # in steps


def module_options(spec: FitSpec) -> dict[str, Any]:
    """Returns the arguments that every module takes from a fit's settings."""
    settings = spec.settings
    names = {"lr", "eps", "weight_decay", "warmup", "freeze", "dropout", "gradient_checkpointing"}
    lora = {f"lora_{name}": value for name, value in settings.lora}
    return settings.model_dump(include=names) | lora | {"seed": spec.seed}


def check_trainable(model: LoadedModel, settings: TrainSettings) -> None:
    """Refuses a model that cannot learn in this way, or that an adapter could not name as its base."""
    name = parse_name(model.name)
    rank = settings.lora.rank
    if rank and (name.random or name.noise or name.gguf or name.layer is not None):
        raise ClozeprobeError(
            f"An adapter needs a base that peft can load, which {model.name} is not. Leave out --lora.rank."
        )
    if not rank and model.quantization and not name.gguf:
        raise ClozeprobeError(f"{model.name} is quantized, so its own weights cannot learn. Give --lora.rank.")
    if rank and (adapter := find_adapter(model.name)):
        if adapter.is_classifier != (settings.job == "classifier") or adapter.settings.get("peft_type") != "LORA":
            raise ClozeprobeError(
                f"{model.name} is an adapter of another kind. Train its base, or leave out --lora.rank."
            )
        own_rank = adapter.settings.get("r")
        if own_rank != rank:
            raise ClozeprobeError(
                f"{model.name} is an adapter of rank {own_rank}, and would go on learning. Give that rank."
            )


def check_layers(model: str, freeze: int | None, layers: int | None = None) -> None:
    """Refuses a count of layers that the model lacks, from its configuration alone."""
    n_layers = count_layers(find_checkpoint(model).config)
    for key, count, most in (("layers", layers, n_layers), ("freeze", freeze, layers or n_layers)):
        if count and count > most:
            raise ClozeprobeError(f"{key} is {count}, but {model} has {most} layer(s). Lower --{key}.")


def fit(spec: FitSpec, setup: Callable[[], FitSetup], context: RunContext) -> FitResult:
    """Trains a model, unless the run did before it was resumed. A new fit's wandb run is left open."""
    varied = "".join(f"-{key}{value}" for key, value in spec.varied.items())
    name = f"{folder_names(spec.settings.models)[spec.model]}{varied}-seed{spec.seed}"
    folder = f"models/{name}"
    scratch = f"checkpoints/{name}"
    signal = 0  # one that came while the last step was saved
    if gather((context.folder.path / folder / _RECORD).is_file())[0]:
        context.terminal.status(f"{name} is trained already.")
        context.tracker.finish()
    else:
        context.tracker.start(spec.model, spec.seed, spec.varied)
        if context.is_global_zero:
            context.folder.claim(scratch)
        try:
            history, best, signal = _train(spec, setup(), context.folder.path / scratch, context)
        except FitDiverged:
            context.tracker.finish(exit_code=1)
            if context.is_global_zero:  # resumed, it would only diverge again
                delete(context.folder.path, [scratch])
            raise
        gc.collect()  # a Trainer and its module refer to each other, and hold the weights
        if context.is_global_zero:
            history_rows = {"chosen_epoch": history.chosen, "steps": history.steps, "epochs": history.epochs}
            described = {"revision": revision_of(best), "context": dict(spec.settings).get("context", False)}
            files.write_text(best / _RECORD, json.dumps(spec.key | history_rows | described))
            context.folder.adopt(best, folder)
        gather(None)  # the others wait for that
    if context.is_global_zero:
        delete(context.folder.path, [scratch])
    if signal:
        raise interrupts.Interrupted(signal)
    return _read(spec, folder, context.folder.path / folder / _RECORD)


def logger_of(done: FitResult, context: RunContext) -> list[Logger]:
    """Returns the loggers of a finished fit. If it ended before a resume, its run is made again from its record."""
    spec = done.spec
    if not context.tracker.is_open:
        for logger in context.tracker.start(spec.model, spec.seed, spec.varied):
            log_history(logger, done.steps, done.epochs, spec.settings.trainer.get("accumulate_grad_batches", 1))
    context.tracker.summarise({"chosen_epoch": done.chosen_epoch})
    return context.tracker.loggers


def _train(spec: FitSpec, setup: FitSetup, scratch: Path, context: RunContext) -> tuple[HistoryCallback, Path, int]:
    def show(row: Row) -> None:
        shown = [f"train loss {row['train_loss']:.3e}", f"val loss {row['val_loss']:.3e}"]
        if "val_mcc" in row:
            shown += [f"val accuracy {row['val_accuracy']:.3f}", f"val MCC {fixed(row['val_mcc'], 3)}"]
        context.terminal.status(f"  epoch {row['epoch']}: {', '.join(shown)}")

    settings = spec.settings
    with context.terminal.progress(f"Training {display_name(spec.model)}, {spec.described}") as bar:
        history = HistoryCallback(setup.select, bar, show)
        checkpoints = CheckpointCallback(scratch, history, settings.checkpoint_minutes)
        resumed = checkpoints.resume_from()
        named = named_callbacks(settings.trainer, context.tracker.lightning_folder)
        monitors = [setup.monitor] if setup.monitor else []
        exports = _step_exports(f"steps/{scratch.name}", setup.export_every, context)
        callbacks = [*monitors, history, *_early_stopping(setup), *named, *exports, checkpoints]
        trainer = make_trainer(settings.lightning, callbacks, context.tracker.loggers)
        trainer.strategy.checkpoint_io = MigratingCheckpointIO(type(setup.data).__qualname__, setup.patience)
        with interrupts.handled(), quiet_lightning():
            trainer.fit(setup.module, setup.data, ckpt_path=resumed, weights_only=True)
    return history, checkpoints.best, checkpoints.pending_signal()


def _step_exports(folder: str, every_n_steps: int | None, context: RunContext) -> list[StepExports]:
    if not every_n_steps:
        return []
    if context.is_global_zero:
        context.folder.claim(folder)
    return [StepExports(context.folder.path / folder, every_n_steps)]


def _early_stopping(setup: FitSetup) -> list[EarlyStopping]:
    if not setup.patience:
        return []
    setup.data.setup("fit")
    has_mcc = len(set(setup.data.val_dataset[:]["label"])) == 2
    monitor, mode = ("val/mcc", "max") if setup.select == "val_mcc" and has_mcc else ("val/loss", "min")
    return [EarlyStopping(monitor, mode=mode, patience=setup.patience, check_on_train_epoch_end=True)]


def _read(spec: FitSpec, folder: str, path: Path) -> FitResult:
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        revision = revision_of(path.parent)  # its predictions are made anew from these files
        stored = migrate.fit_record(json.loads(path.read_text(encoding="utf-8")), revision)
        if (stored["model"], stored["seed"], stored["revision"]) == (spec.model, spec.seed, revision):
            return FitResult(spec, folder, stored["chosen_epoch"], stored["steps"], stored["epochs"])
    problem = "is damaged, or is from another run. Delete this folder and add --resume, and it is trained again."
    raise InputError(str(path.parent), None, problem)


def unreadable_sources(models: Sequence[LoadedModel], texts: pd.DataFrame, inputs: Inputs) -> set[str]:
    """Returns each `source_id` that has a `text` which some model cannot read whole, and gives a notice of them."""
    sentences = texts["text"].tolist()
    status_of = {}
    for model in models:
        for source, encoded in zip(texts["source_id"], encode_texts(model, sentences), strict=True):
            if encoded.status != OK:
                status_of[source] = encoded.status
        inputs.notice(accent_warning(model, sentences))
    left_out = Counter(status_of[source] for source in texts["source_id"] if source in status_of)
    if left_out:
        inputs.counts["left_out"] = dict(left_out)
        listed = ", ".join(f"{count:,} {status}" for status, count in left_out.items())
        inputs.notice(f"Examples left out for every model, as none is ever cut: {listed}.")
    return set(status_of)

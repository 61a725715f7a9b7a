"""One fit of any kind, from its last checkpoint to its exported folder."""

import gc
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pytorch_lightning as pl

from trainer.config.train import TrainSettings
from trainer.errors import ClozeprobeError, FitDiverged, InputError, ModelRefused
from trainer.models.adapters import find_adapter
from trainer.models.encoding import OK, accent_warning, encode_texts
from trainer.models.files import revision_of
from trainer.models.loading import export, load_classifier, load_language_model, load_with_lora
from trainer.models.lora import Lora
from trainer.models.merging import is_apart
from trainer.models.model import LoadedModel, parse_name
from trainer.models.opening import find_checkpoint
from trainer.modules.fine_tuning import FineTuningModule, Hyperparameters
from trainer.reporting import files
from trainer.reporting.cells import display_name, fixed, folder_names
from trainer.runs.folder import delete
from trainer.runs.inputs import Inputs
from trainer.runs.job import RunContext
from trainer.runtime import interrupts
from trainer.runtime.lightning import make_trainer, quiet_lightning
from trainer.runtime.processes import gather
from trainer.training.checkpoints import CheckpointCallback
from trainer.training.fits import FitResult, FitSpec
from trainer.training.history import HistoryCallback, Row, in_order

_RECORD = "training.json"


@dataclass(frozen=True)
class FitSetup:
    """The module and the data that Lightning fits, and the function that saves the model to a folder."""

    module: FineTuningModule
    data: pl.LightningDataModule
    export: Callable[[Path], None]
    watch: Callable[[], Row] | None = None  # measures the model as it learns


def hyperparameters_of(settings: TrainSettings, seed: int) -> Hyperparameters:
    steps = settings.lr, settings.eps, settings.weight_decay, settings.warmup
    return Hyperparameters(*steps, seed, settings.freeze, settings.dropout, settings.gradient_checkpointing)


def load_to_train(spec: FitSpec, labels: list[str] | None = None) -> tuple[LoadedModel, Callable[[Path], None]]:
    """Returns a fit's language model or, with labels, its classifier; and the function that saves what it learns."""
    options, adapter = spec.settings.lora, None
    if options.rank:
        lora = Lora(options.rank, options.alpha or 2 * options.rank, options.dropout, options.modules)
        model, adapter = load_with_lora(spec.model, lora, spec.seed, labels)
    elif labels:
        model = load_classifier(spec.model, labels, spec.seed)
    else:
        model = load_language_model(spec.model, spec.settings.seed)
    if not adapter and is_apart(model.network):
        raise ModelRefused(f"{spec.model} is an adapter that cannot be merged, so only it can learn. Give --lora.rank.")
    return model, partial(export, model, adapter=adapter)


def check_trainable(model: LoadedModel, settings: TrainSettings) -> None:
    """Refuses a model that cannot learn in this way, or that an adapter could not name as its base."""
    name, rank = parse_name(model.name), settings.lora.rank
    if rank and (name.random or name.noise or name.gguf):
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
        if (own := adapter.settings.get("r")) != rank:
            raise ClozeprobeError(
                f"{model.name} is an adapter of rank {own}, and would go on learning. Give that rank."
            )


def check_layers(model: str, settings: TrainSettings) -> None:
    """Refuses a count of layers that the model lacks, from its configuration alone."""
    config = find_checkpoint(model).config.get_text_config()
    for key, most in (("layers", config.num_hidden_layers), ("freeze", settings.layers or config.num_hidden_layers)):
        if (getattr(settings, key) or 0) > most:
            raise ClozeprobeError(f"{key} is {getattr(settings, key)}, but {model} has {most} layer(s). Lower --{key}.")


def fit(spec: FitSpec, setup: Callable[[], FitSetup], context: RunContext) -> FitResult:
    """Trains a model, unless the run did before it was resumed. A new fit's wandb run is left open."""
    varied = "".join(f"-{key}{value}" for key, value in spec.varied.items())
    name = f"{folder_names(spec.settings.models)[spec.model]}{varied}-seed{spec.seed}"
    folder, scratch, signal = f"models/{name}", f"checkpoints/{name}", 0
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
            files.write_text(best / _RECORD, json.dumps(spec.key | history_rows | {"revision": revision_of(best)}))
            context.folder.adopt(best, folder)
        gather(None)  # the others wait for that
    if context.is_global_zero:
        delete(context.folder.path, [scratch])
    if signal:
        raise interrupts.Interrupted(signal)
    return _read(spec, folder, context.folder.path / folder / _RECORD)


def log_results(done: FitResult, results: Mapping[str, Any], context: RunContext) -> None:
    """Logs results to the fit's wandb run. One that has ended, as before a resume, is logged again from its record."""
    spec = done.spec
    if not context.tracker.is_open:
        context.tracker.start(spec.model, spec.seed, spec.varied)
        for row in in_order(done.steps, done.epochs):
            _track(row, context)
    context.tracker.log({**results, "chosen_epoch": done.chosen_epoch})


def _train(spec: FitSpec, setup: FitSetup, scratch: Path, context: RunContext) -> tuple[HistoryCallback, Path, int]:
    def tell(row: Row) -> None:
        _track(row, context)
        if "step" not in row:
            shown = [f"train loss {row['train_loss']:.3e}", f"val loss {row['val_loss']:.3e}"]
            if "val_mcc" in row:
                shown += [f"val accuracy {row['val_accuracy']:.3f}", f"val MCC {fixed(row['val_mcc'], 3)}"]
            context.terminal.status(f"  epoch {row['epoch']}: {', '.join(shown)}")

    settings, told = spec.settings, (f"{key} {value}" for key, value in (spec.varied | {"seed": spec.seed}).items())
    with context.terminal.progress(f"Training {display_name(spec.model)}, {', '.join(told)}") as bar:
        watch = setup.watch and (setup.watch, settings.adapt.watch_every)
        history = HistoryCallback(settings.select, settings.patience, bar, tell, watch)
        checkpoints = CheckpointCallback(scratch, history, setup.export, settings.checkpoint_minutes)
        resumed, trainer = checkpoints.resume_from(), make_trainer(settings.lightning, [history, checkpoints])
        with interrupts.handled(), quiet_lightning():
            trainer.fit(setup.module, setup.data, ckpt_path=resumed, weights_only=True)
    return history, checkpoints.best, checkpoints.pending_signal()


def _track(row: Row, context: RunContext) -> None:
    if "step" in row:
        watched = {"held_out/preference": row["preference"]} if "preference" in row else {}
        context.tracker.log({"step": row["step"], "train/loss": row["loss"], **watched})
    else:
        context.tracker.log({key if key == "epoch" else f"epoch/{key}": value for key, value in row.items()})


def _read(spec: FitSpec, folder: str, path: Path) -> FitResult:
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        stored = json.loads(path.read_text(encoding="utf-8"))
        # Its predictions are made anew from these files. A fit of 0.1.0 has no hash of them.
        intact = stored.get("revision") in (None, revision_of(path.parent))
        if intact and (stored["model"], stored["seed"]) == (spec.model, spec.seed):
            return FitResult(spec, folder, stored["chosen_epoch"], stored["steps"], stored["epochs"])
    problem = "is damaged, or is from another run. Delete this folder and add --resume, and it is trained again."
    raise InputError(str(path.parent), None, problem)


def unreadable_sources(models: Sequence[LoadedModel], texts: Sequence[tuple[str, str]], inputs: Inputs) -> set[str]:
    """Returns the sources of the (source, text) pairs that some model cannot read whole, and gives a notice of them."""
    sentences, unreadable = [text for _, text in texts], {}
    for model in models:
        for (source, _), encoded in zip(texts, encode_texts(model, sentences), strict=True):
            if encoded.status != OK:
                unreadable[source] = encoded.status
        inputs.notice(accent_warning(model, sentences))
    if left_out := Counter(unreadable[source] for source, _ in texts if source in unreadable):
        inputs.counts["left_out"] = dict(left_out)
        listed = ", ".join(f"{count:,} {status}" for status, count in left_out.items())
        inputs.notice(f"Examples left out for every model, as none is ever cut: {listed}.")
    return set(unreadable)

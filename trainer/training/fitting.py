"""One fit of any kind, from its last checkpoint to its exported folder."""

import gc
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytorch_lightning as pl

from trainer import interrupts
from trainer.config.train import TrainSettings
from trainer.errors import ClozeprobeError, InputError
from trainer.modules.checkpoints import Keeper
from trainer.modules.history import History, Row, in_order
from trainer.modules.runtime import gather, make_trainer, quiet_lightning
from trainer.modules.tuning import Recipe, Tuner
from trainer.reporting import files
from trainer.reporting.cells import display_names, fixed, folder_names
from trainer.runs.folder import delete
from trainer.runs.job import Bench
from trainer.scoring.identity import revision_of
from trainer.scoring.loading import load_config
from trainer.training.fits import Fit, Plan

_RECORD = "training.json"


@dataclass(frozen=True)
class Lesson:
    module: Tuner
    data: pl.LightningDataModule
    export: Callable[[Path], None]


def recipe_of(settings: TrainSettings, seed: int) -> Recipe:
    steps = settings.lr, settings.eps, settings.weight_decay, settings.warmup
    return Recipe(*steps, seed, settings.freeze, settings.dropout)


def check_recipe(model: str, settings: TrainSettings) -> None:
    """Before any training, from the model's configuration alone."""
    config = load_config(model)
    for key, most in (("layers", config.num_hidden_layers), ("freeze", settings.layers or config.num_hidden_layers)):
        if (getattr(settings, key) or 0) > most:
            raise ClozeprobeError(f"{key} is {getattr(settings, key)}, but {model} has {most} layer(s). Lower --{key}.")


def fit(plan: Plan, lesson: Callable[[], Lesson], bench: Bench) -> Fit:
    """Trains a model, unless the run did before it was resumed. A new fit's wandb run is left open."""
    varied = "".join(f"-{key}{value}" for key, value in plan.varied.items())
    name = f"{folder_names(plan.settings.models)[plan.model]}{varied}-seed{plan.seed}"
    folder, scratch, signal = f"models/{name}", f"checkpoints/{name}", 0
    if gather((bench.folder.path / folder / _RECORD).is_file())[0]:
        bench.terminal.status(f"{name} is trained already.")
        bench.tracker.finish()
    else:
        bench.tracker.start(plan.model, plan.seed, plan.varied)
        if bench.leads:
            bench.folder.claim(scratch)
        history, best, signal = _train(plan, lesson(), bench.folder.path / scratch, bench)
        gc.collect()  # a Trainer and its module refer to each other, and hold the weights
        if bench.leads:
            course = {"chosen_epoch": history.chosen, "steps": history.steps, "epochs": history.epochs}
            files.write_text(best / _RECORD, json.dumps(plan.key | course | {"revision": revision_of(best)}))
            bench.folder.adopt(best, folder)
        gather(None)  # the others wait for that
    if bench.leads:
        delete(bench.folder.path, [scratch])
    if signal:
        raise interrupts.Interrupted(signal)
    return _read(plan, folder, bench.folder.path / folder / _RECORD)


def log_results(done: Fit, results: Mapping[str, Any], bench: Bench) -> None:
    """Into the fit's wandb run. One that has ended, as before a resume, is logged again from its record."""
    plan = done.plan
    if not bench.tracker.is_open:
        bench.tracker.start(plan.model, plan.seed, plan.varied)
        for row in in_order(done.steps, done.epochs):
            _track(row, bench)
    bench.tracker.log({**results, "chosen_epoch": done.chosen_epoch})


def _train(plan: Plan, lesson: Lesson, scratch: Path, bench: Bench) -> tuple[History, Path, int]:
    def tell(row: Row) -> None:
        _track(row, bench)
        if "step" not in row:
            shown = [f"train loss {row['train_loss']:.3e}", f"val loss {row['val_loss']:.3e}"]
            if "val_mcc" in row:
                shown += [f"val accuracy {row['val_accuracy']:.3f}", f"val MCC {fixed(row['val_mcc'], 3)}"]
            bench.terminal.status(f"  epoch {row['epoch']}: {', '.join(shown)}")

    settings, told = plan.settings, (f"{key} {value}" for key, value in (plan.varied | {"seed": plan.seed}).items())
    with bench.terminal.progress(f"Training {display_names([plan.model])[plan.model]}, {', '.join(told)}") as bar:
        history = History(settings.select, settings.patience, bar, tell)
        keeper = Keeper(scratch, history, lesson.export, settings.checkpoint_minutes)
        resumed, trainer = keeper.resume_from(), make_trainer(settings.lightning, [history, keeper])
        with interrupts.handled(), quiet_lightning():
            trainer.fit(lesson.module, lesson.data, ckpt_path=resumed, weights_only=True)
    return history, keeper.best, keeper.pending_signal()


def _track(row: Row, bench: Bench) -> None:
    if "step" in row:
        bench.tracker.log({"step": row["step"], "train/loss": row["loss"]})
    else:
        bench.tracker.log({key if key == "epoch" else f"epoch/{key}": value for key, value in row.items()})


def _read(plan: Plan, folder: str, path: Path) -> Fit:
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        stored = json.loads(path.read_text(encoding="utf-8"))
        # Its predictions are made anew from these files. A fit of 0.1.0 has no hash of them.
        intact = stored.get("revision") in (None, revision_of(path.parent))
        if intact and (stored["model"], stored["seed"]) == (plan.model, plan.seed):
            return Fit(plan, folder, stored["chosen_epoch"], stored["steps"], stored["epochs"])
    problem = "is damaged, or is from another run. Delete this folder and add --resume, and it is trained again."
    raise InputError(str(path.parent), None, problem)

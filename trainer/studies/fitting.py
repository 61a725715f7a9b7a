"""One fit: a model and a seed, from its last checkpoint to its exported folder."""

import gc
import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from datasets import Dataset

from trainer import interrupts
from trainer.config.settings import TrainSettings
from trainer.corpora.items import Example
from trainer.datamodules.labelled import LabelledSentences, as_dataset
from trainer.errors import InputError
from trainer.modules.checkpoints import Keeper
from trainer.modules.classifier import LABELS, Classifier, Recipe
from trainer.modules.history import History, Row, in_order
from trainer.modules.runtime import gather, make_trainer, quiet_lightning
from trainer.reporting import files
from trainer.reporting.cells import display_names, fixed, short_names
from trainer.scoring.encoding import encode_texts
from trainer.scoring.loading import LoadedModel, export, load_classifier, load_trained_classifier
from trainer.stats.classification import MEASURES, measure
from trainer.studies.rating import rate
from trainer.studies.session import Session

_RECORD = "training.json"


@dataclass
class Fit:
    model: str
    seed: int
    chosen_epoch: int
    steps: list[Row]
    epochs: list[Row]
    p_acceptable: list[float]  # for the held-out examples, in order


class Fitter:
    def __init__(self, settings: TrainSettings, session: Session, examples: Sequence[Example]) -> None:
        self._settings, self._session = settings, session
        self._train, self._val = ([e for e in examples if e.split == split] for split in ("train", "val"))
        self._held_out = [example for example in examples if example.split != "train"]

    def fit(self, model: LoadedModel, seed: int) -> Fit:
        session, name = self._session, _folder_names(self._settings.models)[model.name] + f"-seed{seed}"
        exported, scratch = (session.folder.path / room / name for room in ("models", "checkpoints"))
        if gather((exported / _RECORD).is_file())[0]:
            session.terminal.status(f"{name} is trained already.")
            fit = _read(exported / _RECORD)
        else:
            session.tracker.start(model.name, seed)
            fit = self._fit(model.name, seed, scratch, exported)
            self._log_results(fit)
        if session.leads:
            shutil.rmtree(scratch, ignore_errors=True)
            if scratch.parent.is_dir() and not any(scratch.parent.iterdir()):
                scratch.parent.rmdir()
        return fit

    def replay(self, fit: Fit) -> None:
        """Logs a fit that was finished before this run was resumed."""
        self._session.tracker.start(fit.model, fit.seed)
        for row in in_order(fit.steps, fit.epochs):
            self._log(row)
        self._log_results(fit)

    def _fit(self, name: str, seed: int, scratch: Path, exported: Path) -> Fit:
        settings, session = self._settings, self._session
        history, best, signal = self._train_network(name, seed, scratch)
        gc.collect()
        gather(None)  # the first process has written the best model
        # From the exported folder, so that these are the numbers that its user will get.
        trained = load_trained_classifier(str(best))
        held_out = encode_texts(trained, [example.text for example in self._held_out])
        probabilities = rate(trained, held_out, settings.trainer)
        fit = Fit(name, seed, history.chosen, history.steps, history.epochs, probabilities)
        del trained
        if session.leads:
            files.write_text(best / _RECORD, json.dumps(asdict(fit)))
            exported.parent.mkdir(exist_ok=True)
            best.rename(exported)
        if signal:
            raise interrupts.Interrupted(signal)
        return fit

    def _train_network(self, name: str, seed: int, scratch: Path) -> tuple[History, Path, int]:
        settings, model = self._settings, load_classifier(name, LABELS, seed)
        data = LabelledSentences(
            model.tokenizer.pad_token_id,
            _dataset(model, self._val),
            _dataset(model, self._train),
            settings.batch_size,
            seed,
            self._class_weights(),
        )
        module = Classifier(
            model.network, Recipe(settings.lr, settings.eps, settings.weight_decay, settings.warmup, seed)
        )
        options = {"max_epochs": settings.epochs, "gradient_clip_val": settings.clip, **settings.trainer}
        with self._session.terminal.progress(f"Training {display_names([name])[name]}, seed {seed}") as bar:
            history = History(settings.select, settings.patience, bar, self._log)
            keeper = Keeper(scratch, history, partial(export, model), settings.checkpoint_minutes)
            resumed = keeper.resume_from()
            with interrupts.handled(), quiet_lightning():
                make_trainer(options, [history, keeper]).fit(module, data, ckpt_path=resumed, weights_only=True)
        return history, keeper.best, keeper.pending_signal()

    def _class_weights(self) -> tuple[float, float]:
        good = sum(example.label for example in self._train)
        bad = len(self._train) - good
        return (1 / bad, 1 / good) if self._settings.class_weights and good and bad else (1.0, 1.0)

    def _log(self, row: Row) -> None:
        if "step" in row:
            self._session.tracker.log({"step": row["step"], "train/loss": row["loss"]})
            return
        self._session.tracker.log({key if key == "epoch" else f"epoch/{key}": value for key, value in row.items()})
        self._session.terminal.status(
            f"  epoch {row['epoch']}: train loss {row['train_loss']:.3e}, val loss {row['val_loss']:.3e}, "
            f"val accuracy {row['val_accuracy']:.3f}, val MCC {fixed(row['val_mcc'], 3)}"
        )

    def _log_results(self, fit: Fit) -> None:
        split = self._session.record["reported_split"]
        rated = [(e.label, p) for e, p in zip(self._held_out, fit.p_acceptable, strict=True) if e.split == split]
        measured = measure(*map(np.array, zip(*rated, strict=True)))
        self._session.tracker.log(
            {f"{split}/{name}": measured[name] for name in MEASURES} | {"chosen_epoch": fit.chosen_epoch}
        )


def _dataset(model: LoadedModel, examples: Sequence[Example]) -> Dataset:
    encoded = encode_texts(model, [example.text for example in examples])
    labels, sources = [example.label for example in examples], [example.source_id for example in examples]
    return as_dataset([one.ids for one in encoded], labels, sources)


def _read(path: Path) -> Fit:
    try:
        return Fit(**json.loads(path.read_text(encoding="utf-8")))
    except (ValueError, TypeError):
        raise InputError(str(path), None, "is damaged. Delete its folder, and that model is trained again.") from None


def _folder_names(models: Sequence[str]) -> dict[str, str]:
    """A safe name for each model's folder, and no two alike."""
    names = [
        re.sub(r"[^\w.-]+", "-", short_names([model])[model], flags=re.ASCII).strip(".-")[-80:] or "model"
        for model in models
    ]
    folded = [name.casefold() for name in names]
    distinct = len(set(folded)) == len(folded)
    return {
        model: name if distinct else f"{place}-{name}"
        for place, (model, name) in enumerate(zip(models, names, strict=True), 1)
    }

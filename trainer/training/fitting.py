"""One fit: a model and a seed, from its last checkpoint to its exported folder."""

import gc
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from datasets import Dataset

from trainer import interrupts
from trainer.config.train import TrainSettings
from trainer.corpora.items import Example
from trainer.datamodules.labelled import LabelledSentences, as_dataset
from trainer.errors import InputError
from trainer.modules.checkpoints import Keeper
from trainer.modules.classifier import LABELS, Classifier, Recipe
from trainer.modules.history import History, Row, in_order
from trainer.modules.runtime import gather, make_trainer, quiet_lightning
from trainer.reporting import files
from trainer.reporting.cells import display_names, fixed, folder_names
from trainer.runs.folder import delete
from trainer.runs.job import Bench
from trainer.scoring.encoding import encode_texts
from trainer.scoring.loading import LoadedModel, export, load_classifier, load_trained_classifier
from trainer.stats.classification import MEASURES, measure
from trainer.training.rating import rate

_RECORD = "training.json"


@dataclass
class Fit:
    model: str
    seed: int
    chosen_epoch: int
    steps: list[Row]
    epochs: list[Row]
    p_acceptable: list[float]  # for the held-out examples, in order
    item_ids: list[str] | None = None  # theirs; a fit of 0.1.0 has none


class Fitter:
    def __init__(self, settings: TrainSettings, bench: Bench, examples: Sequence[Example]) -> None:
        self._settings, self._bench = settings, bench
        self._train, self._val = ([e for e in examples if e.split == split] for split in ("train", "val"))
        self._held_out = [example for example in examples if example.split != "train"]

    def fit(self, model: LoadedModel, seed: int) -> Fit:
        bench, name = self._bench, folder_names(self._settings.models)[model.name] + f"-seed{seed}"
        exported, scratch = (bench.folder.path / room / name for room in ("models", "checkpoints"))
        if gather((exported / _RECORD).is_file())[0]:
            bench.terminal.status(f"{name} is trained already.")
            fit = self._finished(exported / _RECORD, model.name, seed)
        else:
            bench.tracker.start(model.name, seed)
            if bench.leads:
                bench.folder.claim(f"checkpoints/{name}")
            fit = self._fit(model.name, seed, scratch, exported)
            self._log_results(fit)
        if bench.leads:
            delete(bench.folder.path, [f"checkpoints/{name}"])
        return fit

    def replay(self, fit: Fit) -> None:
        """Logs a fit that was finished before this run was resumed."""
        self._bench.tracker.start(fit.model, fit.seed)
        for row in in_order(fit.steps, fit.epochs):
            self._log(row)
        self._log_results(fit)

    def _finished(self, path: Path, model: str, seed: int) -> Fit:
        """A fit from before the run was resumed, if its predictions are those of this model on these examples."""
        ids = [example.item_id for example in self._held_out]
        with suppress(ValueError, TypeError):
            fit = Fit(**json.loads(path.read_text(encoding="utf-8")))
            if (fit.model, fit.seed, len(fit.p_acceptable)) == (model, seed, len(ids)) and fit.item_ids in (None, ids):
                return fit
        problem = "is damaged, or is from another run. Delete its folder, and that model is trained again."
        raise InputError(str(path), None, problem)

    def _fit(self, name: str, seed: int, scratch: Path, exported: Path) -> Fit:
        settings, bench = self._settings, self._bench
        history, best, signal = self._train_network(name, seed, scratch)
        gc.collect()
        gather(None)  # the first process has written the best model
        # From the exported folder, so that these are the numbers that its user will get.
        trained = load_trained_classifier(str(best))
        held_out = encode_texts(trained, [example.text for example in self._held_out])
        probabilities = rate(trained, held_out, settings.trainer)
        fit = Fit(
            name,
            seed,
            history.chosen,
            history.steps,
            history.epochs,
            probabilities,
            [e.item_id for e in self._held_out],
        )
        del trained
        if bench.leads:
            files.write_text(best / _RECORD, json.dumps(asdict(fit)))
            bench.folder.adopt(best, f"models/{exported.name}")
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
        with self._bench.terminal.progress(f"Training {display_names([name])[name]}, seed {seed}") as bar:
            history = History(settings.select, settings.patience, bar, self._log)
            keeper = Keeper(scratch, history, partial(export, model), settings.checkpoint_minutes)
            resumed = keeper.resume_from()
            with interrupts.handled(), quiet_lightning(), torch.random.fork_rng(devices=[]):
                make_trainer(settings.lightning, [history, keeper]).fit(
                    module, data, ckpt_path=resumed, weights_only=True
                )
        return history, keeper.best, keeper.pending_signal()

    def _class_weights(self) -> tuple[float, float]:
        good = sum(example.label for example in self._train)
        bad = len(self._train) - good
        return (1 / bad, 1 / good) if self._settings.class_weights and good and bad else (1.0, 1.0)

    def _log(self, row: Row) -> None:
        if "step" in row:
            self._bench.tracker.log({"step": row["step"], "train/loss": row["loss"]})
            return
        self._bench.tracker.log({key if key == "epoch" else f"epoch/{key}": value for key, value in row.items()})
        self._bench.terminal.status(
            f"  epoch {row['epoch']}: train loss {row['train_loss']:.3e}, val loss {row['val_loss']:.3e}, "
            f"val accuracy {row['val_accuracy']:.3f}, val MCC {fixed(row['val_mcc'], 3)}"
        )

    def _log_results(self, fit: Fit) -> None:
        split = self._bench.record.facts["reported_split"]
        rated = [(e.label, p) for e, p in zip(self._held_out, fit.p_acceptable, strict=True) if e.split == split]
        measured = measure(*map(np.array, zip(*rated, strict=True)))
        self._bench.tracker.log(
            {f"{split}/{name}": measured[name] for name in MEASURES} | {"chosen_epoch": fit.chosen_epoch}
        )


def _dataset(model: LoadedModel, examples: Sequence[Example]) -> Dataset:
    encoded = encode_texts(model, [example.text for example in examples])
    labels, sources = [example.label for example in examples], [example.source_id for example in examples]
    return as_dataset([one.ids for one in encoded], labels, sources)

"""Fine-tunes each model with each seed, fold and swept setting, and sets the chosen ones against the baselines."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.corpora.splits import SPLITS
from trainer.errors import ClozeprobeError, FitDiverged
from trainer.inputs.examples import check_splits, training_examples
from trainer.models.encoding import encode_texts
from trainer.models.model import LoadedModel
from trainer.runs.job import Results, RunContext
from trainer.runs.record import Record, hash_of_rows
from trainer.training.classifier import selection, stored
from trainer.training.classifier.baselines import FROZEN
from trainer.training.classifier.page import page
from trainer.training.classifier.results import ClassifierOutput, results
from trainer.training.fits import FitResult, FitSpec, TrainingJob


class ClassifierJob(TrainingJob[ClassifierOutput]):
    uses = (
        *TrainingJob.uses,
        *"select patience class_weights layers max_pieces choose_threshold frozen_baseline".split(),
        *"one_class shuffle_words folds sweep".split(),
    )
    wandb_tables = ("summary", "contrasts", "pairs", "results", "breakdown", "sweep")
    page = staticmethod(page)

    def read_data(self) -> None:
        self._examples, self._pronoun_pairs = training_examples(self.settings, self.inputs)
        self._select = self.settings.select
        self._begun_with: pd.DataFrame | None = None
        has_test = self.settings.folds or any(example.split == "test" for example in self._examples)
        if not has_test:
            self._select = "last"

    def go_on_from(self, folder: Path, earlier: Record) -> None:
        """Keeps the splits and the choice of epoch that the run began with, if its data files are the same."""
        self._select = earlier.facts["select"]
        table = stored.read_examples(folder)
        same_files = [file.sha256 for file in earlier.data] == [source.sha256() for source in self.inputs.sources]
        if same_files and table is not None and hash_of_rows(stored.hashed_rows(table)) == earlier.data_hash:
            self._begun_with = table

    def open_model(self, model: str) -> LoadedModel:
        from trainer.models.opening import as_classifier
        from trainer.training.fitting import check_layers, check_trainable

        opened = as_classifier(model, ["0", "1"]).model
        check_trainable(opened, self.settings)
        for varied in self.settings.sweep.grid():
            check_layers(model, self.settings.with_values(varied))
        return opened

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        self._leave_out_unreadable(models)
        settings, inputs = self.settings, self.inputs
        self._deal_folds()
        if self._begun_with is not None and stored.difference(self._begun_with, self._table):
            self._use_examples(self._begun_with)
        if self._select != settings.select and settings.lightning["max_epochs"] != 1:
            inputs.notice("There is no test split, so val is what is reported. It chooses no epoch: the last is kept.")
        sizes, first = Counter(self._folds[0]["split"]), " in the first fold" if settings.folds else ""
        inputs.counts[f"splits{first}"] = {split: sizes[split] for split in SPLITS}
        if self._training_labels() == {0}:
            inputs.notice("Every training example is unacceptable, so no rule can be learnt. Check the labels.")
        listed = ", ".join(f"{sizes[split]:,} {split}" for split in SPLITS if sizes[split])
        inputs.terminal.status(f"Examples{first}: {listed}")
        self._has_frozen = {model.name: self._check(model) for model in models}
        return stored.hashed_rows(self._table)

    def facts(self) -> dict[str, Any]:
        one_class = self._training_labels() == {1}
        return {"one_class": one_class, "reported_split": self._reported_split(), "select": self._select}

    def data_change(self, earlier: Path) -> str:
        if (before := stored.read_examples(earlier)) is None:
            return "the files differ, and there is no examples.csv to compare them with"
        return stored.difference(before, self._table)

    def run_model(self, model: LoadedModel, context: RunContext) -> ClassifierOutput:
        from trainer.training import fitting
        from trainer.training.classifier.setup import fit_setup, frozen_baseline

        if context.is_global_zero:
            context.folder.write("examples.csv", self._table)
        settings, output, split = self.settings, ClassifierOutput(), self._reported_split()
        for number, examples in enumerate(self._folds, 1):
            fold, tried, failed = {"fold": number} if settings.folds else {}, [], []
            for varied in settings.sweep.grid():
                for seed in settings.seeds:
                    spec = FitSpec(
                        model.name, seed, settings.with_values(varied | {"select": self._select}), varied | fold
                    )
                    try:
                        tried.append(fitting.fit(spec, partial(fit_setup, spec, examples), context))
                    except FitDiverged as error:
                        if not varied:
                            raise
                        failed.append(spec)
                        told = ", ".join(f"{key} {value}" for key, value in (spec.varied | {"seed": seed}).items())
                        self.inputs.caution(f"{model.name} failed at {told}, so that setting is not chosen. {error}")
                    if not varied:
                        self._test(tried[-1], examples, output, context)
                    else:
                        context.tracker.set_aside(str(spec))  # it may yet be chosen, and get the test result
            if settings.sweep.swept:
                output.tried += [*tried, *failed]
                for fit in selection.best_setting(tried, failed):
                    context.tracker.take_up(str(fit.spec))
                    self._test(fit, examples, output, context)
                context.tracker.finish_those_aside()
            if self._has_frozen[model.name]:
                rated = frozen_baseline(model.name, examples, split, settings, self.inputs)
                output.frozen.append(rated.assign(model=FROZEN + model.name, seed=settings.seed, **fold))
        return output

    def collect_results(self, outputs: list[ClassifierOutput], context: RunContext) -> Results:
        return results(self.settings, context.record, self._folds, outputs)

    def _test(self, fit: FitResult, examples: pd.DataFrame, output: ClassifierOutput, context: RunContext) -> None:
        """Rates the held-out texts with the exported folder, so that these are the numbers that its user will get."""
        from trainer.models.loading import load_trained_classifier
        from trainer.training.classifier.rating import rate
        from trainer.training.fitting import logger_of

        held_out = examples[examples["split"] != "train"]
        reported = held_out[held_out["split"] == self._reported_split()]
        pairs = self._pronoun_pairs[self._pronoun_pairs["source_id"].isin(reported["source_id"])]
        texts = [*held_out["text"], *pairs["overt"], *pairs["dropped"]]
        test = stored.examples_of(held_out[held_out["split"] == "test"])
        model = load_trained_classifier(str(context.folder.path / fit.folder))
        with self.inputs.terminal.progress("Rating") as bar:
            rated = rate(model, texts, self.settings.trainer, bar, test, logger_of(fit, context))

        key = fit.spec.key | {name: value for name, value in fit.spec.varied.items() if name == "fold"}
        output.fits.append(fit)
        output.predictions.append(held_out.assign(**key, p_acceptable=held_out["text"].map(rated)))
        sides = {f"p_{side}": pairs[side].map(rated) for side in ("overt", "dropped")}
        output.pronouns.append(pairs.assign(**key, **sides).dropna())
        context.tracker.log_examples(held_out.assign(p_acceptable=held_out["text"].map(rated)))
        context.tracker.log_model(fit.folder)

    def _deal_folds(self) -> None:
        self._folds = [stored.example_table(examples) for examples in selection.folds(self._examples, self.settings)]
        self._table = self._folds[0]
        if self.settings.folds:
            tested = (fold[fold["split"] == "test"].assign(fold=number) for number, fold in enumerate(self._folds, 1))
            self._table = pd.concat(tested).sort_index()

    def _use_examples(self, table: pd.DataFrame) -> None:
        """Takes the examples of a resumed run, whose fits have already learnt from its training split."""
        self._examples = stored.examples_of(table)
        self._deal_folds()
        if stored.difference(table, self._table):
            raise ClozeprobeError(
                "The folds that this run began with cannot be dealt again. Start it with --overwrite."
            )
        self.inputs.caution(
            "This run keeps the examples and splits that it began with, which may flatter it. "
            "A new run would read or split its data otherwise: CHANGELOG.md says how."
        )

    def _reported_split(self) -> str:
        return "test" if (self._table["split"] == "test").any() else "val"

    def _training_labels(self) -> set[int]:
        return set(self._folds[0].query("split == 'train'")["label"])

    def _check(self, model: LoadedModel) -> bool:
        """Refuses a length that leaves nothing to train on, and tells whether the frozen baseline is to be scored."""
        from trainer.datamodules.acceptability import short_enough
        from trainer.models.loading import open_language_model

        if limit := min(self.settings.sweep.max_pieces or [self.settings.max_pieces or 0]):
            kept = []
            for fold in self._folds:
                train = fold[fold["split"] == "train"]
                lengths = [text.n_tokens for text in encode_texts(model, train["text"].tolist())]
                kept.append(len(short_enough(train.assign(n_tokens=lengths), limit, model.name)))
            self.inputs.counts[model.name] = {f"training examples of at most {limit} pieces": kept[0]}
        if self.settings.frozen_baseline:
            try:
                open_language_model(model.name)
                return True
            except ClozeprobeError as error:
                self.inputs.notice(f"There is no frozen baseline: {error}")
        return False

    def _leave_out_unreadable(self, models: Sequence[LoadedModel]) -> None:
        """Drops each source with a text that some model cannot read, so that every model gets the same examples."""
        from trainer.training.fitting import unreadable_sources

        examples = self._examples
        unreadable = unreadable_sources(models, [(one.source_id, one.text) for one in examples], self.inputs)
        self._examples = [example for example in examples if example.source_id not in unreadable]
        if not self.settings.folds:
            check_splits(self._examples)

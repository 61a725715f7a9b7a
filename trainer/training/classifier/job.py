"""Fine-tunes each model with each seed, fold and swept setting, and sets the chosen ones against the baselines."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.config.train import ClassifierSettings
from trainer.corpora.splits import SPLITS
from trainer.errors import ClozeprobeError, FitDiverged
from trainer.inputs.examples import as_read, training_examples
from trainer.inputs.splits import check_splits
from trainer.models.encoding import encode_texts
from trainer.models.model import LoadedModel
from trainer.reporting.page import Row
from trainer.reporting.specs import select
from trainer.runs.job import Results, RunContext
from trainer.runs.record import Record, hash_of_rows
from trainer.runs.run import Run, read_table
from trainer.stats.inference import matched_models
from trainer.training.classifier import selection
from trainer.training.classifier.baselines import FROZEN
from trainer.training.classifier.page import page
from trainer.training.classifier.results import ClassifierOutput, results
from trainer.training.classifier.statistics import accuracy_gain, without_repeats
from trainer.training.classifier.transfer import Transfer
from trainer.training.fits import FitResult, FitSpec, TrainingJob

_EXAMPLE = ["split", "item_id", "source_id", "kind", "text", "label", "subject"]  # the columns of examples.csv
_RATED = {"text": "p_acceptable", "overt": "p_overt", "dropped": "p_dropped"}


class ClassifierJob(TrainingJob[ClassifierSettings, ClassifierOutput]):
    wandb_tables = ("summary", "contrasts", "pairs", "results", "breakdown", "sweep", "transfer")
    page = staticmethod(page)

    def read_data(self) -> None:
        found = training_examples(self.settings, self.inputs)
        self._examples = found.examples
        self._pronoun_pairs = found.pronoun_pairs
        self._agreement = found.agreement
        self._transfer = Transfer(found, self.settings, self.inputs)
        has_test = self.settings.folds or (self._examples["split"] == "test").any()
        self._select = self.settings.select if has_test else "last"
        self._begun_with: pd.DataFrame | None = None

    def go_on_from(self, folder: Path, earlier: Record) -> None:
        """Keeps the splits and the choice of epoch that the run began with, if its data files are the same."""
        self._select = earlier.facts["select"]
        examples = _stored_examples(folder)
        same_files = [file.sha256 for file in earlier.data] == [source.sha256() for source in self.inputs.sources]
        if same_files and examples is not None and hash_of_rows(_hashed_rows(examples)) == earlier.data_hash:
            self._begun_with = examples

    def open_model(self, name: str) -> LoadedModel:
        from trainer.models.opening import as_classifier
        from trainer.training.fitting import check_layers, check_trainable

        model = as_classifier(name, ["0", "1"]).model
        check_trainable(model, self.settings)
        for varied in self.settings.sweep.grid():
            settings = self.settings.with_values(varied)
            check_layers(name, settings.freeze, settings.layers)
        return model

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        from trainer.training.fitting import unreadable_sources

        # Every model gets the same examples, so a text that one cannot read is lost to all.
        unreadable = unreadable_sources(models, self._examples.assign(text=as_read(self._examples)), self.inputs)
        examples = self._examples[~self._examples["source_id"].isin(unreadable)]
        if not self.settings.folds:
            check_splits(examples)
        self._deal_folds(examples)
        if self._begun_with is not None and _difference(self._begun_with, self._table):
            self._take_up(self._begun_with)
        self._announce()
        self._has_frozen = {}
        for model in models:
            self._count_short_examples(model)
            self._has_frozen[model.name] = self._has_frozen_baseline(model)
        return _hashed_rows(self._table)

    def facts(self) -> dict[str, Any]:
        one_class = self._training_labels() == {1}
        facts = {"one_class": one_class, "reported_split": self._reported_split(), "select": self._select}
        return facts | self._transfer.facts | ({"annotators": self._agreement} if self._agreement else {})

    def data_change(self, earlier: Path) -> str:
        before = _stored_examples(earlier)
        if before is None:
            return "the files differ, and there is no examples.csv to compare them with"
        return _difference(before, self._table)

    def run_model(self, model: LoadedModel, context: RunContext) -> ClassifierOutput:
        from trainer.training.classifier.setup import frozen_baseline

        if context.is_global_zero:
            context.folder.write("examples.csv", self._table)
        output = ClassifierOutput()
        for number, examples in enumerate(self._folds, 1):
            fold = {"fold": number} if self.settings.folds else {}
            if self.settings.sweep.swept:
                self._sweep(model.name, fold, examples, output, context)
            else:
                for seed in self.settings.seeds:
                    spec = FitSpec(model.name, seed, self.settings, fold)
                    self._test(self._fit(spec, self.settings, examples, context), examples, output, context)
            if self._has_frozen[model.name]:
                rated = frozen_baseline(model.name, examples, self._reported_split(), self.settings, self.inputs)
                output.frozen.append(rated.assign(model=FROZEN + model.name, seed=self.settings.seed, **fold))
        return output

    def collect_results(self, outputs: list[ClassifierOutput], context: RunContext) -> Results:
        return results(self.settings, context.record, self._folds, outputs)

    @classmethod
    def compare_runs(cls, first: Run, second: Run) -> Iterator[Row]:
        split = first.record.facts["reported_split"]
        before = without_repeats(select(first.tables["predictions"], split=split))
        after = without_repeats(select(second.tables["predictions"], split=split))
        for reference, model in matched_models(before["model"].unique(), after["model"].unique()):
            test = accuracy_gain(before[before["model"] == reference], after[after["model"] == model])
            yield test.within(1).row(group=split, model=model, reference=reference, method="accuracy")

    def _fit(
        self, spec: FitSpec, settings: ClassifierSettings, examples: pd.DataFrame, context: RunContext
    ) -> FitResult:
        from trainer.training.classifier.setup import fit_setup
        from trainer.training.fitting import fit

        return fit(spec, partial(fit_setup, spec, settings, examples, self._select), context)

    def _sweep(
        self, model: str, fold: dict[str, int], examples: pd.DataFrame, output: ClassifierOutput, context: RunContext
    ) -> None:
        """Fits every swept setting, and tests the one that does best on validation."""
        finished = []
        failed = []
        for varied, seed in itertools.product(self.settings.sweep.grid(), self.settings.seeds):
            settings = self.settings.with_values(varied)
            spec = FitSpec(model, seed, settings, varied | fold)
            try:
                finished.append(self._fit(spec, settings, examples, context))
            except FitDiverged as error:
                failed.append(spec)
                self.inputs.caution(f"{model} failed at {spec.described}, so that setting is not chosen. {error}")
            context.tracker.set_aside(str(spec))  # it may yet be chosen, and get the test result

        output.tried += [*finished, *failed]
        for result in selection.best_setting(finished, failed, self._select):
            context.tracker.take_up(str(result.spec))
            self._test(result, examples, output, context)
        context.tracker.finish_those_aside()

    def _test(self, result: FitResult, examples: pd.DataFrame, output: ClassifierOutput, context: RunContext) -> None:
        """Rates the held-out texts with the exported folder, so that these are the numbers that its user will get."""
        from trainer.models.loading import load_trained_classifier
        from trainer.training.classifier.rating import rate
        from trainer.training.fitting import logger_of

        held_out = examples[examples["split"] != "train"]
        reported = held_out[held_out["split"] == self._reported_split()]
        pairs = self._pronoun_pairs[self._pronoun_pairs["source_id"].isin(reported["source_id"])]
        tested = [held_out, pairs, self._transfer.examples, self._transfer.pronoun_pairs]
        texts = [text for rows in tested for column in _RATED if column in rows for text in as_read(rows, column)]
        test = held_out.assign(text=as_read(held_out)).drop(columns="context", errors="ignore").query("split == 'test'")
        model = load_trained_classifier(str(context.folder.path / result.folder))
        with self.inputs.terminal.progress("Rating") as bar:
            probabilities = rate(model, texts, self.settings.trainer, bar, test, logger_of(result, context))
        held_out, pairs, other_examples, other_pairs = (_rated(rows, probabilities) for rows in tested)

        key = result.spec.key | {name: value for name, value in result.spec.varied.items() if name == "fold"}
        output.fits.append(result)
        output.predictions.append(held_out.assign(**key))
        output.pronouns.append(pairs.assign(**key))
        if self._transfer.is_wanted:
            examples_rated = self._transfer.with_held_out(held_out.loc[reported.index], other_examples)
            output.transfer.append(examples_rated.assign(**key))
            output.transfer_pronouns.append(self._transfer.with_held_out(pairs, other_pairs).assign(**key))
        context.tracker.log_examples(held_out)
        context.tracker.log_model(result.folder)

    def _deal_folds(self, examples: pd.DataFrame) -> None:
        """Sets `_folds`, the examples as each fold splits them, and `_table`, which is examples.csv."""
        self._folds = []
        for fold in selection.folds(examples.reset_index(drop=True), self.settings):
            files_of_split = fold[fold["split"] != "train"].groupby("split")["data"].nunique() if "data" in fold else []
            has_several = max(files_of_split, default=0) > 1
            self._folds.append(fold.filter([*_EXAMPLE, "context", "topic", *(["data"] if has_several else [])]))
        self._table = self._folds[0]
        if self.settings.folds:
            tested = [fold[fold["split"] == "test"].assign(fold=number) for number, fold in enumerate(self._folds, 1)]
            self._table = pd.concat(tested).sort_index()

    def _take_up(self, examples: pd.DataFrame) -> None:
        """Takes the examples of a resumed run, whose fits have already learnt from its training split."""
        self._deal_folds(examples)
        if _difference(examples, self._table):
            raise ClozeprobeError(
                "The folds that this run began with cannot be dealt again. Start it with --overwrite."
            )
        self.inputs.caution(
            "This run keeps the examples and splits that it began with, which may flatter it. "
            "A new run would read or split its data otherwise: CHANGELOG.md says how."
        )

    def _announce(self) -> None:
        inputs = self.inputs
        if self._select != self.settings.select and self.settings.epochs > 1:
            inputs.notice("There is no test split, so val is what is reported. It chooses no epoch: the last is kept.")
        if self._training_labels() == {0}:
            inputs.notice("Every training example is unacceptable, so no rule can be learnt. Check the labels.")
        where = " in the first fold" if self.settings.folds else ""
        sizes = {split: int((self._folds[0]["split"] == split).sum()) for split in SPLITS}
        inputs.counts[f"splits{where}"] = sizes
        listed = ", ".join(f"{size:,} {split}" for split, size in sizes.items() if size)
        inputs.terminal.status(f"Examples{where}: {listed}")

    def _reported_split(self) -> str:
        return "test" if (self._table["split"] == "test").any() else "val"

    def _training_labels(self) -> set[int]:
        return set(self._folds[0].query("split == 'train'")["label"])

    def _count_short_examples(self, model: LoadedModel) -> None:
        """Counts what --max-pieces leaves to train on, and refuses a length that leaves nothing."""
        from trainer.datamodules.acceptability import short_enough

        limit = min(self.settings.sweep.max_pieces or [self.settings.max_pieces or 0])
        counts = []
        for fold in self._folds if limit else ():
            train = fold[fold["split"] == "train"]
            lengths = [text.n_tokens for text in encode_texts(model, train["text"].tolist())]
            counts.append(len(short_enough(train.assign(n_tokens=lengths), limit, model.name)))
        if counts:
            self.inputs.counts[model.name] = {f"training examples of at most {limit} tokens": counts[0]}

    def _has_frozen_baseline(self, model: LoadedModel) -> bool:
        from trainer.models.loading import open_language_model

        if not self.settings.frozen_baseline:
            return False
        try:
            open_language_model(model.name)
        except ClozeprobeError as error:
            self.inputs.notice(f"There is no frozen baseline: {error}")
            return False
        return True


def _hashed_rows(examples: pd.DataFrame) -> Iterable[Any]:
    columns = examples.filter(["split", "item_id", "text", "label", "context"])
    return zip(*(columns[name].tolist() for name in columns), strict=True)


def _rated(rows: pd.DataFrame, probabilities: dict[str, float]) -> pd.DataFrame:
    """Returns the rows with the probability of each of their texts, less those that the model could not read."""
    rated = {name: as_read(rows, column).map(probabilities) for column, name in _RATED.items() if column in rows}
    return rows.assign(**rated).dropna(subset=list(rated))


def _stored_examples(folder: Path) -> pd.DataFrame | None:
    """Returns a run's examples.csv, or None if it is missing or damaged."""
    try:
        examples = read_table(folder / "examples.csv")
    except (OSError, ValueError):
        return None
    return examples if set(_EXAMPLE) <= set(examples) else None


def _difference(before: pd.DataFrame, now: pd.DataFrame) -> str:
    """Says how two tables of examples differ, or returns ''. Order and sources decide the batches, so they count."""
    old = list(before.filter([*_EXAMPLE, "context", "fold"]).itertuples(index=False))
    new = list(now.filter([*_EXAMPLE, "context", "fold"]).itertuples(index=False))
    if set(old) != set(new):
        return f"{len(set(new) - set(old)):,} example(s) are new or changed, and {len(set(old) - set(new)):,} are gone"
    return "" if old == new else "its rows are in another order"

"""Fine-tunes each model with each seed, and sets them against the baselines."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from trainer.config.train import TrainSettings
from trainer.corpora.splits import SPLITS
from trainer.reporting import files
from trainer.runs.job import Bench, Job, Results
from trainer.training.examples import check_splits, training_examples
from trainer.training.page import page
from trainer.training.results import results

if TYPE_CHECKING:
    from trainer.scoring.loading import LoadedModel
    from trainer.training.fitting import Fit

_EXAMPLE_COLUMNS = ["split", "item_id", "source_id", "kind", "text", "label", "subject"]


class Classification(Job[TrainSettings, list["Fit"]]):
    command = "train"
    uses = tuple(
        "limit trainer epochs batch_size lr eps weight_decay warmup clip select patience class_weights seeds one_class "
        "shuffle_words checkpoint_minutes resume".split()
    )
    compared = ("summary", "contrasts", "pairs", "results", "breakdown")
    saved = "The run is saved up to its last step."
    page = staticmethod(page)

    def read(self) -> None:
        self._examples = training_examples(self.settings, self.intake)
        for notice in self.settings.overruled():
            self.intake.notice(notice)

    def open(self, model: str) -> "LoadedModel":
        from trainer.scoring.loading import open_classifier

        return open_classifier(model)

    def prepare(self, models: Sequence["LoadedModel"]) -> Iterable[Any]:
        self._leave_out_unreadable(models)
        examples, intake = self._examples, self.intake
        self._table = pd.DataFrame({name: [getattr(one, name) for one in examples] for name in _EXAMPLE_COLUMNS})
        sizes = Counter(example.split for example in examples)
        intake.counts["splits"] = {split: sizes[split] for split in SPLITS}
        if self._training_labels() == {0}:
            intake.notice("Every training example is unacceptable, so no rule can be learnt. Check the labels.")
        intake.terminal.status(
            "Examples: " + ", ".join(f"{sizes[split]:,} {split}" for split in SPLITS if sizes[split])
        )
        return ((one.split, one.item_id, one.text, one.label) for one in examples)

    def facts(self) -> dict[str, Any]:
        tested = any(example.split == "test" for example in self._examples)
        return {"one_class": self._training_labels() == {1}, "reported_split": "test" if tested else "val"}

    def change_since(self, earlier: Path) -> str:
        """The order of the examples and their sources decide the batches, so those count as well."""
        try:
            before = files.read_table(earlier / "examples.csv")[_EXAMPLE_COLUMNS]
        except (OSError, ValueError, KeyError):
            return "the files differ, and there is no examples.csv to compare them with"
        old, new = (list(table.itertuples(index=False)) for table in (before, self._table))
        if set(old) != set(new):
            return f"{len({*new} - {*old}):,} example(s) are new or changed, and {len({*old} - {*new}):,} are gone"
        return "" if old == new else "its rows are in another order"

    def work(self, model: "LoadedModel", bench: Bench) -> list["Fit"]:
        from trainer.training.fitting import Fitter

        if bench.leads:
            bench.folder.write("examples.csv", self._table)
        fitter = Fitter(self.settings, bench, self._examples)
        return [fitter.fit(model, seed) for seed in self.settings.seeds]

    def conclude(self, outcomes: list[list["Fit"]], bench: Bench) -> Results:
        from trainer.training.fitting import Fitter

        fits = [fit for by_seed in outcomes for fit in by_seed]
        if not bench.tracker.is_open:
            Fitter(self.settings, bench, self._examples).replay(fits[-1])
        return results(self.settings, bench.record, self._table, fits)

    def _training_labels(self) -> set[int]:
        return {example.label for example in self._examples if example.split == "train"}

    def _leave_out_unreadable(self, models: Sequence["LoadedModel"]) -> None:
        """Every model gets the same examples, so one that any of them cannot read leaves with its pair."""
        from trainer.scoring.encoding import OK, accent_warning, encode_texts

        examples, unreadable = self._examples, {}
        texts = [example.text for example in examples]
        for model in models:
            for example, encoded in zip(examples, encode_texts(model, texts), strict=True):
                if encoded.status != OK:
                    unreadable[example.source_id] = encoded.status
            self.intake.notice(accent_warning(model, texts))
        if left_out := Counter(unreadable[e.source_id] for e in examples if e.source_id in unreadable):
            self.intake.counts["left_out"] = dict(left_out)
            listed = ", ".join(f"{count:,} {status}" for status, count in left_out.items())
            self.intake.notice(f"Examples left out for every model, as none is ever cut: {listed}.")
        self._examples = [example for example in examples if example.source_id not in unreadable]
        check_splits(self._examples)

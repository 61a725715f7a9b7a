"""Trains each model at each English share, and scores the held-out pairs before and after."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trainer.config.train import AdaptSettings
from trainer.corpora.items import CONTROL, ENGLISH, OTHER, SIDES, item_rows
from trainer.corpora.words import window_words
from trainer.errors import ClozeprobeError
from trainer.inputs.adapt_pairs import choose_pairs, held_out, split_pairs
from trainer.models.model import LoadedModel
from trainer.pairs import margins
from trainer.pairs.swaps import items_to_score
from trainer.pairs.table import count_sources, differ_in_length, pair_items, sample_pairs
from trainer.reporting.cells import display_name
from trainer.runs.job import Results, RunContext
from trainer.runs.record import Record
from trainer.runs.scoring import score_items
from trainer.stats.estimates import FEW, Estimate
from trainer.training.adapt.cure import find_cure
from trainer.training.adapt.page import page
from trainer.training.fits import FitResult, FitSpec, TrainingJob, history_tables, signatures

if TYPE_CHECKING:
    from trainer.scoring import ItemScores
    from trainer.training.fitting import FitSetup

_PAIR = ["item_id", "construction", "source_id", *SIDES, "original"]
_MARGINS = ["model", "english_share", "seed", "item_id", "source_id", "original", "margin", "log_prob", "characters"]


@dataclass(frozen=True)
class AdaptOutput:
    """One model's margins on the held-out pairs: as it was, and after each fit."""

    model: str
    start: pd.DataFrame
    fits: list[tuple[FitResult, pd.DataFrame]]


class AdaptJob(TrainingJob[AdaptSettings, AdaptOutput]):
    """A dose is a share of English-like sentences. The cure is the dose that gives the reference's preference."""

    wandb_tables = ("doses", "start", "cure")
    page = staticmethod(page)

    def read_data(self) -> None:
        self._pairs, self._facts = choose_pairs(self.settings, self.inputs)
        split_pairs(self._pairs, (), self.settings)  # to refuse too few before any model is fetched

    def go_on_from(self, folder: Path, earlier: Record) -> None:
        order_names = earlier.facts.get("order_names")
        if order_names and self._pairs["is_swap"].any() and not self.inputs.has_tables():
            self._pairs, self._facts = choose_pairs(self.settings, self.inputs, order_names)
            self._facts["order_names"] = order_names

    def open_model(self, name: str) -> LoadedModel:
        from trainer.training.fitting import check_layers, check_trainable

        model = _open(name)
        check_trainable(model, self.settings)
        check_layers(name, self.settings.freeze)
        return model

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        from trainer.training.fitting import unreadable_sources

        reference = self.settings.adapt.reference
        readers = [*models, _open(reference)] if reference else models
        if reference and len({model.kind for model in readers}) > 1:
            raise ClozeprobeError(f"Masked and causal models have no one scale, so all must be of {reference}'s kind.")
        texts = pd.concat([self._pairs.assign(text=self._pairs[side]) for side in SIDES])
        self._pairs = split_pairs(self._pairs, unreadable_sources(readers, texts, self.inputs), self.settings)
        self._test = held_out(self._pairs).assign(**{CONTROL: ""})
        for item in item_rows(pair_items(self._test)):
            if item.window and not window_words(item.text, item.window):
                raise ClozeprobeError(
                    f"The sides of '{item.item_id}' differ in no word. Change one, or delete the row."
                )

        sizes = {split: int((self._pairs["split"] == split).sum()) for split in ("train", "test")}
        self.inputs.counts["splits"] = sizes
        self.inputs.terminal.status(f"Pairs: {sizes['train']:,} train, {sizes['test']:,} test")
        self._caution()
        return self._pairs[[*self._columns, "split"]].itertuples(index=False)

    def facts(self) -> dict[str, Any]:
        return self._facts

    def run_model(self, model: LoadedModel, context: RunContext) -> AdaptOutput:
        from trainer.training.fitting import fit, logger_of

        name = display_name(model.name)
        output = AdaptOutput(model.name, self._score(model.name, name), [])
        for share in self.settings.adapt.shares:
            for seed in self.settings.seeds:
                spec = FitSpec(model.name, seed, self.settings, {"english_share": share})
                result = fit(spec, partial(self._setup, spec), context)
                scored = self._score(str(context.folder.path / result.folder), f"{name} at share {share:g}")
                output.fits.append((result, scored))
                logger_of(result, context)
                context.tracker.log({f"test/{key}": value for key, value in _describe(scored).items()})
                context.tracker.log_examples(self._examples(scored))
                context.tracker.log_model(result.folder)
        return output

    def collect_results(self, outputs: list[AdaptOutput], context: RunContext) -> Results:
        reference = self.settings.adapt.reference
        frozen = {output.model: output.start for output in outputs}
        if reference:
            frozen[reference] = self._score(reference, display_name(reference))

        doses = []
        all_margins = [scored.assign(model=model) for model, scored in frozen.items()]
        for output in outputs:
            for result, scored in output.fits:
                key = {"model": output.model, **result.spec.varied, "seed": result.spec.seed}
                dose = key | _describe(scored) | {"folder": result.folder}
                dose |= _change(scored, output.start).columns("change")
                dose |= margins.skill_change(scored, output.start, self.settings.seed).columns("skill_change")
                if reference:
                    dose |= _change(scored, frozen[reference]).columns("excess")
                doses.append(dose)
                all_margins.append(scored.assign(**key))

        fits = [result for output in outputs for result, _ in output.fits]
        tables = history_tables(fits)
        tables["doses"] = pd.DataFrame(doses)
        tables["start"] = pd.DataFrame({"model": model} | _describe(scored) for model, scored in frozen.items())
        tables["margins"] = pd.concat(all_margins).reset_index().astype({"seed": "Int64"})[_MARGINS]
        tables["train_pairs"] = self._for_evaluate(self._pairs[self._pairs["split"] == "train"])
        tables["test_pairs"] = self._for_evaluate(self._test)
        if reference and len(self.settings.adapt.shares) > 1:
            tables["cure"] = pd.DataFrame(self._cure(output, frozen[reference], tables["doses"]) for output in outputs)

        results = Results(tables, signatures=signatures(fits, context.record, "adapt"))
        for output in outputs:
            start = _describe(output.start)
            results.logged[output.model] = {f"test/{name}": start[name] for name in ("preference", "skill")}
            results.examples[output.model] = self._examples(output.start)
        return results

    @property
    def _columns(self) -> list[str]:
        """Returns the columns that say what a pair is. Only the atlas's are of several languages."""
        return [*_PAIR, "language"] if self._pairs["is_swap"].any() else _PAIR

    def _cure(self, output: AdaptOutput, reference: pd.DataFrame, doses: pd.DataFrame) -> dict[str, Any]:
        by_share: dict[float, list[pd.DataFrame]] = {}
        for result, scored in output.fits:
            by_share.setdefault(result.spec.varied["english_share"], []).append(scored)
        row: dict[str, Any] = {"model": output.model, "reference": self.settings.adapt.reference}
        row |= find_cure(by_share, reference, self.settings.seed)
        cost = doses[doses["model"] == output.model].groupby("english_share")["skill_change"].mean()
        return row | {"skill_change": np.interp(row["english_share"], cost.index, cost)}

    def _setup(self, spec: FitSpec) -> "FitSetup":
        from trainer.datamodules.adapt import AdaptDataModule
        from trainer.modules.language_model import LanguageModel
        from trainer.monitor.callback import AccentMonitor
        from trainer.training.fitting import FitSetup, module_options

        options = self.settings.adapt
        module = LanguageModel(spec.model, weights_seed=self.settings.seed, **module_options(spec))
        data = AdaptDataModule.from_pairs(
            self._pairs,
            module.loaded,
            english_share=spec.varied["english_share"],
            keep_written=options.keep_written,
            mask_rate=options.mask_rate,
            batch_size=self.settings.batch_size,
        )
        monitor = None
        if options.watch_pairs:
            watched = sample_pairs(self._test.assign(construction=""), options.watch_pairs, self.settings.seed)
            monitor = AccentMonitor.from_pairs(watched, every_n_steps=options.watch_every, first_step=1)
        # No epoch is chosen, so the held-out pairs can give the validation loss too.
        return FitSetup(module, data, select="last", monitor=monitor, export_every=options.save_every)

    def _score(self, name: str, label: str) -> pd.DataFrame:
        """Returns a model's margins on the held-out pairs."""
        items, methods = items_to_score(self._test, _open(name))
        scored = score_items(name, items, methods, self.settings, self.inputs, label=f"Scoring with {label}")
        return _margins(items, scored, methods)

    def _examples(self, scored: pd.DataFrame) -> pd.DataFrame:
        return self._test[["item_id", *SIDES, "original"]].join(scored["margin"], on="item_id")

    def _for_evaluate(self, pairs: pd.DataFrame) -> pd.DataFrame:
        pairs = pairs[pairs[ENGLISH] != pairs[OTHER]]
        return pairs[[column for column in [*self._columns, "ratio_word"] if (pairs[column] != "").all()]]

    def _caution(self) -> None:
        n_english, n_other = count_sources(self._test).values()
        if differ_in_length(self._for_evaluate(self._pairs)):
            self.inputs.caution(
                "The forms differ in length, and a longer one scores lower. Read the change, not the preference."
            )
        if not (n_english and n_other):
            self.inputs.caution(
                "The held-out pairs are not known to have originals of both forms, and a model favours any original "
                "over its edit. Read the change, not the preference."
            )
        elif min(n_english, n_other) < FEW:
            self.inputs.caution(
                f"Of the held-out sources {n_english} are English-like and {n_other} are not. A conclusion takes "
                f"{FEW} of each: give more data, or a higher --test-fraction."
            )


def _open(name: str) -> LoadedModel:
    from trainer.models.loading import open_language_model

    model = open_language_model(name)
    model.refuse_if_it_reads_a_source("adapt")
    if not model.tokenizer.is_fast:
        raise ClozeprobeError(f"{name} has a tokenizer that gives no character offsets, which adapt needs.")
    return model


def _margins(items: pd.DataFrame, scored: "ItemScores", methods: list[str]) -> pd.DataFrame:
    """Returns each pair's margin and its original's window, by item id."""
    method = methods[0]
    scores = items.drop(columns="target").assign(**{method: margins.mean_score(scored.scores(), methods)[method]})
    windows = margins.original_windows(scores, scored.words(), method)
    return windows.join(margins.margins(scores, method).set_index("item_id")["margin"])


def _describe(scored: pd.DataFrame) -> dict[str, Any]:
    row = margins.preference(scored).cells("preference")
    return row | {"n": len(scored), "share_won": margins.share_won(scored).value, "skill": margins.skill(scored)}


def _change(after: pd.DataFrame, before: pd.DataFrame) -> Estimate:
    """Returns how much higher one model's preference is than another's on the same pairs."""
    return margins.preference(before.assign(margin=after["margin"] - before["margin"]))

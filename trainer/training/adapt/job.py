"""Trains each model at each English share, and scores the held-out pairs before and after."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trainer.corpora.items import SIDES, Item
from trainer.corpora.words import window_words
from trainer.errors import ClozeprobeError
from trainer.inputs.adapt_pairs import PAIR_COLUMNS, choose_pairs, split_pairs, split_set
from trainer.models.model import LoadedModel
from trainer.pairs import margins
from trainer.pairs.sets import PairSet, sample_sets
from trainer.pairs.swapped import SWAP_SCORES, swap_items
from trainer.reporting.cells import display_name
from trainer.runs.job import Results, RunContext
from trainer.runs.scoring import score_items
from trainer.stats.estimates import FEW
from trainer.training.adapt.cure import find_cure
from trainer.training.adapt.page import page
from trainer.training.fits import FitResult, FitSpec, TrainingJob, history_tables, signatures

if TYPE_CHECKING:
    from trainer.modules.language_model import LanguageModel
    from trainer.scoring import ItemScores
    from trainer.training.fitting import FitSetup


@dataclass(frozen=True)
class AdaptOutput:
    """One model's margins on the held-out pairs: as it was, and after each fit."""

    model: str
    start: pd.DataFrame
    fits: list[tuple[FitResult, pd.DataFrame]]


class AdaptJob(TrainingJob[AdaptOutput]):
    """A dose is a share of English-like sentences. The cure is the dose that gives the reference's preference."""

    uses = (*TrainingJob.uses, "adapt", "test_fraction")
    wandb_tables = ("doses", "start", "cure")
    page = staticmethod(page)

    def read_data(self) -> None:
        self._pairs = choose_pairs(self.settings, self.inputs)
        split_pairs(self._pairs.table, self.settings)  # to refuse too few before any model is fetched

    def open_model(self, model: str) -> LoadedModel:
        from trainer.training.fitting import check_layers, check_trainable

        opened = _open(model)
        check_trainable(opened, self.settings)
        check_layers(model, self.settings.with_values({"layers": None}))
        return opened

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        from trainer.training.fitting import unreadable_sources

        table, inputs, reference = self._pairs.table, self.inputs, self.settings.adapt.reference
        readers = [*models, *([_open(reference)] if reference else [])]
        if len({model.kind for model in readers}) > 1 and reference:
            raise ClozeprobeError(f"Masked and causal models have no one scale, so all must be of {reference}'s kind.")
        texts = [(row["source_id"], row[side]) for row in table.to_dict("records") for side in SIDES]
        self._split = split_set(self._pairs, unreadable_sources(readers, texts, inputs), self.settings)
        table, self._test = self._split.table, self._split.test
        for item in self._test.pair_items():
            if item.window and not window_words(item.text, item.window):
                raise ClozeprobeError(
                    f"The sides of '{item.item_id}' differ in no word. Change one, or delete the row."
                )
        sizes = {split: int((table["split"] == split).sum()) for split in ("train", "test")}
        inputs.counts["splits"] = sizes
        inputs.terminal.status(f"Pairs: {sizes['train']:,} train, {sizes['test']:,} test")
        self._caution()
        return table.itertuples(index=False)

    def facts(self) -> dict[str, Any]:
        return {"construction": self._pairs.name, "corpus_rate": self._pairs.corpus_rate}

    def run_model(self, model: LoadedModel, context: RunContext) -> AdaptOutput:
        from trainer.training.fitting import fit, logger_of

        # No epoch is chosen, so the held-out pairs can give the validation loss too.
        settings, name = self.settings.with_values({"select": "last", "patience": None}), display_name(model.name)
        output = AdaptOutput(model.name, self._score(model.name, name), [])
        for share in settings.adapt.shares:
            for seed in settings.seeds:
                spec = FitSpec(model.name, seed, settings, {"english_share": share})
                done = fit(spec, partial(self._setup, spec), context)
                scored = self._score(str(context.folder.path / done.folder), f"{name} at share {share:g}")
                output.fits.append((done, scored))
                measures = {f"test/{key}": value for key, value in self._describe(scored).items()}
                logger_of(done, context)
                context.tracker.log(measures)
                context.tracker.log_examples(self._examples(scored))
                context.tracker.log_model(done.folder)
        return output

    def collect_results(self, outputs: list[AdaptOutput], context: RunContext) -> Results:
        reference, seed = self.settings.adapt.reference, self.settings.seed
        fits = [fit for one in outputs for fit, _ in one.fits]
        frozen = {one.model: one.start for one in outputs}
        if reference:
            frozen[reference] = self._score(reference, display_name(reference))
        doses, by_pair = [], [scored.assign(model=name) for name, scored in frozen.items()]
        for one in outputs:
            for fit, scored in one.fits:
                key = {"model": one.model, **fit.spec.varied, "seed": fit.spec.seed}
                row = key | self._describe(scored) | {"folder": fit.folder}
                row |= margins.preference_change(scored, one.start).columns("change")
                row |= margins.skill_change(scored, one.start, seed).columns("skill_change")
                if reference:
                    row |= margins.preference_change(scored, frozen[reference]).columns("excess")
                doses.append(row)
                by_pair.append(scored.assign(**key))
        tables = history_tables(fits) | {
            "doses": pd.DataFrame(doses),
            "start": pd.DataFrame({"model": name} | self._describe(scored) for name, scored in frozen.items()),
            "margins": pd.concat(by_pair).reset_index().astype({"seed": "Int64"})[[*key, "item_id", *scored]],
            "train_pairs": _for_evaluate(self._split.train),
            "test_pairs": _for_evaluate(self._test.table),
        }
        if reference and len(self.settings.adapt.shares) > 1:
            tables["cure"] = pd.DataFrame(self._cure(one, frozen[reference], tables["doses"]) for one in outputs)
        results = Results(tables, signatures=signatures(fits, context.record, "adapt"))
        for row in tables["start"].to_dict("records")[: len(outputs)]:
            results.logged[row["model"]] = {f"test/{name}": row[name] for name in ("preference", "skill")}
            results.examples[row["model"]] = self._examples(frozen[row["model"]])
        return results

    def _cure(self, output: AdaptOutput, reference: pd.DataFrame, doses: pd.DataFrame) -> dict[str, Any]:
        by_share: dict[float, list[pd.DataFrame]] = {}
        for fit, scored in output.fits:
            by_share.setdefault(fit.spec.varied["english_share"], []).append(scored)
        row = {"model": output.model, "reference": self.settings.adapt.reference}
        found = find_cure(by_share, reference, self.settings.seed)
        cost = doses[doses["model"] == output.model].groupby("english_share")["skill_change"].mean()
        return row | found | {"skill_change": np.interp(found["english_share"], cost.index, cost)}

    def _setup(self, spec: FitSpec) -> "FitSetup":
        from trainer.datamodules.adapt import AdaptDataModule
        from trainer.modules.language_model import LanguageModel
        from trainer.training.fitting import FitSetup, module_options

        settings = spec.settings
        module = LanguageModel(spec.model, weights_seed=settings.seed, **module_options(spec))
        data = AdaptDataModule(
            self._split,
            module.loaded,
            spec.varied["english_share"],
            keep_written=settings.adapt.keep_written,
            mask_rate=settings.adapt.mask_rate,
            batch_size=settings.batch_size,
        )
        return FitSetup(module, data, partial(self._preference, module) if settings.adapt.watch_pairs else None)

    def _score(self, name: str, label: str) -> pd.DataFrame:
        """Returns a model's margins on the held-out pairs."""
        items, method = _items(self._test, _open(name))
        scored = score_items(name, items, [method], self.settings, self.inputs, label=f"Scoring with {label}")
        return _margins(self._test, scored, method)

    def _preference(self, module: "LanguageModel") -> float:
        """Returns the preference of a model in the middle of its fit, on the same few held-out pairs each time."""
        from trainer.modules.frozen import FrozenLM

        [sample] = sample_sets([self._test], self.settings.adapt.watch_pairs, 0, self.settings.seed)
        items, method = _items(sample, module.loaded)
        frozen = FrozenLM(module.loaded, method)
        frozen.warn = lambda notice: None
        by_pair = _margins(sample, frozen.score(items), method)
        return float(by_pair.groupby("original")["margin"].mean().mean())

    def _examples(self, scored: pd.DataFrame) -> pd.DataFrame:
        return self._test.table[["item_id", *SIDES, "original"]].join(scored["margin"], on="item_id")

    def _describe(self, scored: pd.DataFrame) -> dict[str, Any]:
        preference = margins.preference(scored)
        row = {"preference": preference.value, "ci_low": preference.ci_low, "ci_high": preference.ci_high}
        return row | {"n": len(scored), "share_won": margins.share_won(scored), "skill": margins.skill(scored)}

    def _caution(self) -> None:
        counts, caution = [self._test.count(side) for side in SIDES], self.inputs.caution
        if self._pairs.differ_in_length:
            caution("The forms differ in length, and a longer one scores lower. Read the change, not the preference.")
        if not all(counts):
            caution(
                "The held-out pairs are not known to have originals of both forms, and a model favours any original "
                "over its edit. Read the change, not the preference."
            )
        elif min(counts) < FEW:
            caution(
                f"Of the held-out sources {counts[0]} are English-like and {counts[1]} are not. A verdict takes "
                f"{FEW} of each: give more data, or a higher --test-fraction."
            )


def _open(name: str) -> LoadedModel:
    from trainer.models.loading import open_language_model

    model = open_language_model(name)
    if not model.tokenizer.is_fast:
        raise ClozeprobeError(f"{name} has a tokenizer that gives no character offsets, which adapt needs.")
    return model


def _items(pairs: PairSet, model: LoadedModel) -> tuple[list[Item], str]:
    """Returns what a model scores of some pairs, and by which method. The atlas's are scored as that study does."""
    if pairs.swaps:
        return swap_items(pairs.pairs, model), SWAP_SCORES[model.kind]
    sides = [item for item in pairs.pair_items() if item.condition in SIDES]
    return sides, "pll_edit" if model.kind == "masked" else "causal"


def _margins(pairs: PairSet, scored: "ItemScores", method: str) -> pd.DataFrame:
    return margins.measure_margins(pairs, scored.scores(), method, scored.words())


def _for_evaluate(table: pd.DataFrame) -> pd.DataFrame:
    return table[[name for name in PAIR_COLUMNS if name in table and table[name].ne("").all()]]

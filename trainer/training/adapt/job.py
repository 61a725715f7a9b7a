"""Trains each model at each English share, and scores the held-out pairs before and after."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trainer.corpora.items import ENGLISH, OTHER, SIDES
from trainer.corpora.words import window_words
from trainer.errors import ClozeprobeError
from trainer.models.encoding import encode_texts
from trainer.models.model import LoadedModel
from trainer.pairs import margins
from trainer.pairs.swapped import SWAP_SCORES, swap_items
from trainer.reporting.cells import display_name
from trainer.runs.job import Results, RunContext
from trainer.runs.scoring import scoring_with
from trainer.stats.inference import FEW
from trainer.training.adapt.cure import find_cure
from trainer.training.adapt.data import choose_pairs, split_pairs, training_texts
from trainer.training.adapt.page import page
from trainer.training.fits import FitResult, FitSpec, TrainingJob, history_tables, signatures

if TYPE_CHECKING:
    from trainer.training.fitting import FitSetup


_PAIR_COLUMNS = ["item_id", "construction", "source_id", *SIDES, "original", "language"]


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
        self.inputs.report()
        if self.settings.adapt.keep_written and not all(pair.original for pair in self._pairs.pairs):
            raise ClozeprobeError("--adapt.keep-written needs to know what was written. Add an `original` column.")
        split_pairs(self._pairs.table, self.settings)  # to refuse too few before any model is fetched

    def open_model(self, model: str) -> LoadedModel:
        from trainer.training.fitting import check_layers

        opened = _open_masked(model)
        check_layers(model, self.settings.with_values({"layers": None}))
        return opened

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        from trainer.training.fitting import unreadable_sources

        table, inputs, reference = self._pairs.table.filter(_PAIR_COLUMNS), self.inputs, self.settings.adapt.reference
        readers = [*models, *([_open_masked(reference)] if reference else [])]
        texts = [(row["source_id"], row[side]) for row in table.to_dict("records") for side in SIDES]
        table = table[~table["source_id"].isin(unreadable_sources(readers, texts, inputs))]
        self._table = table = split_pairs(table, self.settings).sort_values("item_id")  # whatever the input's order
        by_id = {pair.item_id: pair for pair in self._pairs.pairs}
        held_out = [by_id[key] for key in table.query("split == 'test'")["item_id"]]
        self._test = replace(self._pairs, pairs=held_out).without_repeats()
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
        from trainer.training.fitting import fit, log_results

        # No epoch is chosen, so the held-out pairs can give the validation loss too.
        settings, name = self.settings.with_values({"select": "last", "patience": None}), display_name(model.name)
        output = AdaptOutput(model.name, self._score(model.name, name), [])
        for share in settings.adapt.shares:
            for seed in settings.seeds:
                spec = FitSpec(model.name, seed, settings, {"english_share": share})
                done = fit(spec, partial(self._setup, spec), context)
                scored = self._score(str(context.folder.path / done.folder), f"{name} at share {share:g}")
                output.fits.append((done, scored))
                if context.tracker.is_open:
                    log_results(done, {f"test/{key}": value for key, value in self._describe(scored).items()}, context)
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
                row |= margins.preference_change(scored, one.start, seed).columns("change")
                row |= margins.skill_change(scored, one.start, seed).columns("skill_change")
                if reference:
                    row |= margins.preference_change(scored, frozen[reference], seed).columns("excess")
                doses.append(row)
                by_pair.append(scored.assign(**key))
        tables = history_tables(fits) | {
            "doses": pd.DataFrame(doses),
            "start": pd.DataFrame({"model": name} | self._describe(scored) for name, scored in frozen.items()),
            "margins": pd.concat(by_pair).reset_index().astype({"seed": "Int64"})[[*key, "item_id", *scored]],
            "train_pairs": _for_evaluate(self._table[self._table["split"] == "train"]),
            "test_pairs": _for_evaluate(self._test.table),
        }
        if reference and len(self.settings.adapt.shares) > 1:
            tables["cure"] = pd.DataFrame(self._cure(one, frozen[reference], tables["doses"]) for one in outputs)
        results = Results(tables, signatures=signatures(fits, context.record, "adapt"))
        for row in tables["start"].to_dict("records")[: len(outputs)]:
            results.logged[row["model"]] = {f"test/{name}": row[name] for name in ("preference", "skill")}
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
        from trainer.datamodules.masked_lm import MaskedLMDataModule, as_dataset
        from trainer.models.loading import export, load_language_model
        from trainer.modules.masked_lm import MaskedLM
        from trainer.training.fitting import FitSetup, hyperparameters_of

        settings, test, model = spec.settings, self._test.table, load_language_model(spec.model, self.settings.seed)
        train = self._table[self._table["split"] == "train"]
        texts = training_texts(train, spec.varied["english_share"], spec.seed, settings.adapt.keep_written)
        originals = test[ENGLISH].where(test["original"] == ENGLISH, test[OTHER]).tolist()
        held_out, trained_on = (as_dataset(encode_texts(model, side)) for side in (originals, texts))
        data = MaskedLMDataModule(
            model.tokenizer, held_out, trained_on, settings.batch_size, spec.seed, settings.adapt.mask_rate
        )
        return FitSetup(MaskedLM(model.network, hyperparameters_of(settings, spec.seed)), data, partial(export, model))

    def _score(self, name: str, label: str) -> pd.DataFrame:
        """Returns a model's margins on the held-out pairs. The atlas's are scored as that study scores them."""
        test = self._test
        with scoring_with(name, self.settings, self.inputs, label=f"Scoring with {label}") as (engine, bar):
            if test.swaps:
                items, method = swap_items(test.pairs, engine.model), SWAP_SCORES[engine.model.kind]
            else:
                items, method = [item for item in test.pair_items() if item.condition in SIDES], "pll_edit"
            return margins.measure_margins(test, engine.score(items, [method], bar).scores(), method)

    def _describe(self, scored: pd.DataFrame) -> dict[str, Any]:
        preference, won = (measure(scored, self.settings.seed) for measure in (margins.preference, margins.share_won))
        row = {"preference": preference.value, "ci_low": preference.ci_low, "ci_high": preference.ci_high}
        return row | {"n": len(scored), "share_won": won.value, "skill": margins.skill(scored)}

    def _caution(self) -> None:
        counts, caution = [self._test.count(side) for side in SIDES], self.inputs.caution
        if self._pairs.differ_in_length:
            caution("The forms differ in length, which a masked LM cannot weigh. Read the change, not the preference.")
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


def _open_masked(name: str) -> LoadedModel:
    from trainer.models.loading import open_language_model

    model = open_language_model(name)
    if model.kind != "masked":
        raise ClozeprobeError(f"{name} is not a masked language model, which adapt needs. Give one such as BERT.")
    if reason := model.why_no_score("pll_edit"):
        raise ClozeprobeError(reason)
    return model


def _for_evaluate(table: pd.DataFrame) -> pd.DataFrame:
    return table[[name for name in _PAIR_COLUMNS if name in table and table[name].ne("").all()]]

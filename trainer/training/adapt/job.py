"""Trains each model at each English share, and scores the held-out pairs before and after."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trainer.config.train import TrainSettings
from trainer.errors import ClozeprobeError
from trainer.reporting.cells import display_name
from trainer.runs.job import Bench, Job, Results
from trainer.runs.scoring import scoring_with
from trainer.stats.inference import FEW
from trainer.training.adapt import pairs
from trainer.training.adapt.doses import HeldOut
from trainer.training.adapt.page import page
from trainer.training.adapt.pairs import ENGLISH, OTHER, SIDES
from trainer.training.fits import FIT_SETTINGS, FitResult, FitSpec, course_tables, signatures

if TYPE_CHECKING:
    from trainer.models.loading import LoadedModel
    from trainer.training.fitting import FitSetup


@dataclass(frozen=True)
class Response:
    """One model's scores by pair: as it was, and after each fit."""

    model: str
    start: pd.DataFrame
    fits: list[tuple[FitResult, pd.DataFrame]]


class Adapt(Job[TrainSettings, Response]):
    command = "train"
    uses = (*FIT_SETTINGS, "adapt", "test_fraction")
    compared = ("doses", "start", "cure")
    saved = "The run is saved up to its last step."
    page = staticmethod(page)

    def read(self) -> None:
        self._pairs = pairs.read_pairs(self.settings, self.intake)
        self.intake.report()
        pairs.split(self._pairs.table, self.settings)  # to refuse too few before any model is fetched
        for notice in self.settings.overruled():
            self.intake.notice(notice)

    def open(self, model: str) -> "LoadedModel":
        from trainer.training.fitting import check_recipe

        opened = _open_masked(model)
        check_recipe(model, self.settings.with_values({"layers": None}))
        return opened

    def prepare(self, models: Sequence["LoadedModel"]) -> Iterable[Any]:
        from trainer.training.rating import unreadable_sources

        table, intake, reference = self._pairs.table, self.intake, self.settings.adapt.reference
        readers = [*models, *([_open_masked(reference)] if reference else [])]
        texts = [(row["source_id"], row[side]) for row in table.to_dict("records") for side in SIDES]
        table = table[~table["source_id"].isin(unreadable_sources(readers, texts, intake))]
        self._table = table = pairs.split(table, self.settings).sort_values("item_id")  # whatever the input's order
        self._test = HeldOut(table[table["split"] == "test"], self.settings.seed)
        if len(wordless := self._test.pairs["item_id"][~self._test.characters.all(1)]):
            raise ClozeprobeError(
                f"The sides of '{wordless.iloc[0]}' differ in no word. Change one, or delete the row."
            )
        sizes = {split: int((table["split"] == split).sum()) for split in ("train", "test")}
        intake.counts["splits"] = sizes
        intake.terminal.status(f"Pairs: {sizes['train']:,} train, {sizes['test']:,} test")
        self._caution()
        return table.itertuples(index=False)

    def facts(self) -> dict[str, Any]:
        return {"construction": self._table["construction"].iloc[0], "corpus_rate": self._pairs.corpus_rate}

    def work(self, model: "LoadedModel", bench: Bench) -> Response:
        from trainer.training.fitting import fit, log_results

        # No epoch is chosen, so the held-out pairs can give the validation loss too.
        settings, name = self.settings.with_values({"select": "last", "patience": None}), display_name(model.name)
        response = Response(model.name, self._score(model.name, name), [])
        for share in settings.adapt.shares:
            for seed in settings.seeds:
                spec = FitSpec(model.name, seed, settings, {"english_share": share})
                done = fit(spec, partial(self._setup, spec), bench)
                scored = self._score(str(bench.folder.path / done.folder), f"{name} at share {share:g}")
                response.fits.append((done, scored))
                if bench.tracker.is_open:
                    log_results(done, {f"test/{key}": v for key, v in self._test.describe(scored).items()}, bench)
        return response

    def conclude(self, outcomes: list[Response], bench: Bench) -> Results:
        test, reference = self._test, self.settings.adapt.reference
        fits = [fit for one in outcomes for fit, _ in one.fits]
        frozen = {one.model: one.start for one in outcomes}
        if reference:
            frozen[reference] = self._score(reference, display_name(reference))
        doses, by_pair = [], [scored.assign(model=name) for name, scored in frozen.items()]
        for one in outcomes:
            for fit, scored in one.fits:
                key = {"model": one.model, **fit.spec.varied, "seed": fit.spec.seed}
                row = key | test.describe(scored) | {"folder": fit.folder} | test.change(scored, one.start)
                doses.append(row | (test.excess(scored, frozen[reference]) if reference else {}))
                by_pair.append(scored.assign(**key))
        tables = course_tables(fits) | {
            "doses": pd.DataFrame(doses),
            "start": pd.DataFrame({"model": name} | test.describe(scored) for name, scored in frozen.items()),
            "margins": pd.concat(by_pair).astype({"seed": "Int64"})[[*key, *scored]],
            "train_pairs": _for_evaluate(self._table[self._table["split"] == "train"]),
            "test_pairs": _for_evaluate(test.pairs),
        }
        if reference and len(self.settings.adapt.shares) > 1:
            tables["cure"] = pd.DataFrame(self._cure(one, frozen[reference], tables["doses"]) for one in outcomes)
        results = Results(tables, signatures=signatures(fits, bench.record, "adapt"))
        for row in tables["start"].to_dict("records")[: len(outcomes)]:
            results.logged[row["model"]] = {f"test/{name}": row[name] for name in ("preference", "skill")}
        return results

    def _cure(self, response: Response, reference: pd.DataFrame, doses: pd.DataFrame) -> dict[str, Any]:
        by_share: dict[float, list[pd.DataFrame]] = {}
        for fit, scored in response.fits:
            by_share.setdefault(fit.spec.varied["english_share"], []).append(scored)
        row = {"model": response.model, "reference": self.settings.adapt.reference}
        found = self._test.cure(by_share, reference)
        cost = doses[doses["model"] == response.model].groupby("english_share")["skill_change"].mean()
        return row | found | {"skill_change": np.interp(found["english_share"], cost.index, cost)}

    def _setup(self, spec: FitSpec) -> "FitSetup":
        from trainer.datamodules.masked_lm import MaskedLMDataModule, as_dataset
        from trainer.models.encoding import encode_texts
        from trainer.models.loading import export, load_language_model
        from trainer.modules.masked_lm import MaskedLM
        from trainer.training.fitting import FitSetup, hyperparameters_of

        settings, test, model = spec.settings, self._test.pairs, load_language_model(spec.model, self.settings.seed)
        train = self._table[self._table["split"] == "train"]
        texts = pairs.dosed(train, spec.varied["english_share"], spec.seed)
        originals = test[ENGLISH].where(test["original"] == ENGLISH, test[OTHER]).tolist()
        held_out, dosed = (as_dataset(encode_texts(model, side)) for side in (originals, texts))
        data = MaskedLMDataModule(
            model.tokenizer, held_out, dosed, settings.batch_size, spec.seed, settings.adapt.mask_rate
        )
        return FitSetup(MaskedLM(model.network, hyperparameters_of(settings, spec.seed)), data, partial(export, model))

    def _score(self, name: str, label: str) -> pd.DataFrame:
        with scoring_with(name, self.settings, self.intake, label=f"Scoring with {label}") as (engine, bar):
            return self._test.by_pair(engine.score(self._test.items, ["pll_edit"], bar).scores())

    def _caution(self) -> None:
        originals, caution = self._test.pairs["original"], self.intake.caution
        counts = [int((originals == side).sum()) for side in SIDES]
        if self._pairs.differ_in_length:
            caution("The forms differ in length, which a masked LM cannot weigh. Read the change, not the preference.")
        if not all(counts):
            caution(
                "The held-out pairs are not known to have originals of both forms, and a model favours any original "
                "over its edit. Read the change, not the preference."
            )
        elif min(counts) < FEW:
            caution(
                f"Of the held-out originals {counts[0]} are English-like and {counts[1]} are not. A verdict takes "
                f"{FEW} of each: give more data, or a higher --test-fraction."
            )


def _open_masked(name: str) -> "LoadedModel":
    from trainer.models.loading import open_language_model

    model = open_language_model(name)
    if model.kind != "masked":
        raise ClozeprobeError(f"{name} is not a masked language model, which adapt needs. Give one such as BERT.")
    if reason := model.why_no_score("pll_edit"):
        raise ClozeprobeError(reason)
    return model


def _for_evaluate(table: pd.DataFrame) -> pd.DataFrame:
    return table[[name for name in pairs.COLUMNS if table[name].ne("").all()]]

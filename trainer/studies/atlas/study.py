"""The atlas study: it makes each cell's pairs, has them scored, and pools the tilts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.config.evaluate import AtlasSettings
from trainer.corpora.cells import with_own_columns
from trainer.corpora.items import ALL, ENGLISH, SIDES, item_rows
from trainer.errors import ClozeprobeError, InputError, did_you_mean
from trainer.inputs.items import prompts_use_context
from trainer.inputs.pairs import read_swaps
from trainer.models.encoding import encode
from trainer.models.model import LoadedModel
from trainer.pairs.margins import SWAP_SCORES, margins, mean_score
from trainer.pairs.swaps import CELL, sample_across_cells, spelt_by, varies
from trainer.pairs.table import differ_in_length, pair_items
from trainer.reporting.cells import display_name
from trainer.reporting.page import Row
from trainer.reporting.specs import select
from trainer.runs.job import Results, RunContext
from trainer.runs.record import Record
from trainer.runs.series import measures
from trainer.stats.estimates import Estimate
from trainer.stats.inference import matched_models
from trainer.stats.units import repeats_notice
from trainer.studies.atlas.finding import against
from trainer.studies.atlas.page import page
from trainer.studies.atlas.pull import CORPUS, PooledCells, pull_table
from trainer.studies.atlas.tilts import difference_table, tilt_table
from trainer.studies.base import ScoringJob, Tables
from trainer.studies.scores import Scores
from trainer.studies.statistics import by_model

_PAIR = ["item_id", *CELL, "source_id", "original"]
_MOST_UNKNOWN = 0.2  # of a language's tokens


class AtlasStudy(ScoringJob[AtlasSettings]):
    wandb_tables = ("pull", "tilts", "differences", "orders_left_out")
    page = staticmethod(page)

    def read_items(self) -> pd.DataFrame:
        settings = self.settings
        self.inputs.resolve(nested=True)
        pairs = read_swaps(self.inputs, settings.atlas.orders, settings.atlas.max_pairs, settings.seed)
        self.inputs.report()
        if pairs.empty:
            raise ClozeprobeError(
                "The data gives no pair. Give a treebank with text and trees that is no translation, or other "
                "--atlas.orders."
            )
        self._cells = pairs.drop_duplicates(CELL)[[*CELL, "n_found", "found_rate"]]
        self._languages = self.inputs.language_names(self._cells["language"].unique())
        for language, model in settings.atlas.monolingual:
            if language not in self._languages:
                hint = did_you_mean(language, self._languages)
                raise ClozeprobeError(f"{model} is the reference for '{language}', which has no pairs here. {hint}")

        is_varying = varies(pairs["found_rate"])
        if settings.atlas.varying_only and is_varying.any():  # where no order varies, the fixed ones are all there is
            pairs = pairs[is_varying]
        n_repeats = int((pairs["copies"] - 1).sum())
        pairs = sample_across_cells(pairs, settings.limit, settings.seed)
        if self.inputs.has_tables():
            self._check_table(pairs)
            self.inputs.notice(repeats_notice(n_repeats, "pair(s)", "tilt, and are scored once"))
        self._announce(pairs)
        self._pairs = pairs
        return pair_items(pairs if settings.context or prompts_use_context(settings) else pairs.assign(context=""))

    def model_names(self) -> list[str]:
        monolingual = [model for _, model in self.settings.atlas.monolingual]
        return list(dict.fromkeys([*self.settings.models, *monolingual]))

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        if not any(model.name in self.settings.models for model in models):
            raise ClozeprobeError("None of --models could be downloaded. Check the network, or give --models FOLDER.")
        n_directions = 2 if self.settings.atlas.both_directions else 1
        self._methods_of = {model.name: SWAP_SCORES[model.kind][:n_directions] for model in models}
        for model in models:
            if reason := model.why_no_score(self._methods_of[model.name][0]):
                raise ClozeprobeError(reason)
        return super().prepare(models)

    def hashed_rows(self, items: pd.DataFrame) -> Iterable[Any]:
        contexts = items.loc[items["condition"] == ENGLISH, "context"].to_numpy()
        return self._pairs[[*_PAIR, *SIDES]].assign(context=contexts).itertuples(index=False)

    def facts(self) -> dict[str, Any]:
        return {"languages": self._languages}

    def run_model(self, model: LoadedModel, context: RunContext) -> Scores:
        items = self._readable(model)
        if items.empty:
            raise ClozeprobeError(f"{model.name} has no pair to score. The notes above say why.")
        return self.score(model.name, items, self._methods_of[model.name])

    def results(self, items: pd.DataFrame, scores: Scores, record: Record) -> Results:
        least_pairs = self.settings.atlas.min_pairs
        margins_of = {}
        for model, rows in by_model(scores.table).items():
            methods = self._methods_of[model]
            margins_of[model] = margins(mean_score(rows, methods), methods[0])[["model", *_PAIR, "margin"]]
        all_margins = pd.concat(margins_of.values(), ignore_index=True)
        if all_margins.empty:
            raise ClozeprobeError("No pair has both its scores, so there is no result. The notes above say why.")
        against_corpus = {
            model: PooledCells(model, CORPUS, tilt_table(rows, least_pairs)) for model, rows in margins_of.items()
        }
        tilts = pd.concat(cells.with_drift_taken_out() for cells in against_corpus.values())
        differences = {}
        for model, reference, language in self._against(scores.models):
            rows = margins_of[model]
            rows = rows[rows["language"] == language] if language else rows
            differences[model, reference, language] = difference_table(rows, margins_of[reference], least_pairs)

        tables = {"tilts": self._with_unscored(tilts, scores.models)} | self._pulls(against_corpus, differences)
        if differences:
            tables["differences"] = pd.concat(differences.values(), ignore_index=True)
        tables["margins"] = all_margins
        tables["scores"] = scores.written()
        tables["tokens.parquet"] = scores.tokens
        tables["matched_pairs"] = with_own_columns(self._pairs[[*_PAIR, *SIDES]], self._pairs["cells"].tolist())

        results = Results(tables)
        results.add_examples(all_margins.merge(self._pairs[["item_id", *SIDES]], on="item_id"))
        for model in scores.models:
            results.signatures.append(
                self.signature(record, items, model, ",".join(["atlas", *self._methods_of[model]]))
            )
        for row in tilts.dropna(subset="tilt").to_dict("records"):
            results.log(row["model"], f"tilt/{row['language']}/{row['construction']}", row["tilt"], charted=False)
        for row in tables["pull"].query("kind != 'language'").dropna(subset="pull").to_dict("records"):
            key = f"pull/{display_name(row['reference'])}/{row['scope']}"
            results.log(row["model"], key, row["pull"], charted=row["kind"] == ALL)
        return results

    def headlines(self, tables: Tables) -> list[pd.DataFrame]:
        """Returns the pull against each reference; or, where the cells are too few for one, their tilts."""
        pulls = select(tables["pull"], kind=ALL).sort_values("reference", key=lambda names: names == CORPUS)
        if pulls["pull"].isna().all():
            return [measures(tables["tilts"], "tilt of {construction} in {language}", "tilt", null=0)]
        return [measures(pulls, lambda row: f"pull against {display_name(against(row))}", "pull", null=0)]

    @classmethod
    def compare_tables(cls, first: Tables, second: Tables, settings: Mapping[str, Any]) -> Iterator[Row]:
        """Tests the change in each model's pull."""
        before = by_model(first["margins"])
        after = by_model(second["margins"])
        for reference, model in matched_models(first["pull"]["model"].unique(), second["pull"]["model"].unique()):
            cells = difference_table(after[model], before[reference], settings["atlas"]["min_pairs"])
            row = next(PooledCells(model, reference, cells).scopes())
            note = "" if np.isfinite(row["p"]) else "not defined: too few cells, or no difference"
            test = Estimate(row["pull"], row["ci_low"], row["ci_high"], p=row["p"], n=row["n_cells"], note=note)
            yield test.row(group=ALL, model=model, reference=reference, method="pull")

    def _check_table(self, pairs: pd.DataFrame) -> None:
        if (pairs["original"] == "").any():
            raise InputError(
                ", ".join(source.name for source in self.inputs.sources),
                None,
                "needs an `original` column, which says whether english or other was written: the atlas holds a model "
                "against the corpus's rate. Add it, or use --study accent.",
            )
        self.inputs.caution(
            "These pairs come from a table. A tilt holds only if they were chosen with no regard to which side was "
            "written."
        )
        if differ_in_length(pairs):
            self.inputs.caution(
                "The two sides of most pairs differ in length, so a tilt also measures the cost of a word."
            )

    def _announce(self, pairs: pd.DataFrame) -> None:
        """Tells the user what the pairs are, before any is scored."""
        status = self.inputs.terminal.status
        cells = self._cells.merge(pairs.groupby(CELL).size().rename("n").reset_index(), how="left")
        scored = cells.dropna(subset="n")
        for language in self._languages:
            rows = scored[scored["language"] == language].to_dict("records")
            counts = ", ".join(f"{row['construction']} {row['n']:,.0f}" for row in rows)
            if counts:
                status(f"  {language}: {counts}")
            else:
                self.inputs.notice(f"'{language}' has no pair to score, as no order varies in it. It is left out.")
        n_languages = scored["language"].nunique()
        self.inputs.counts["atlas"] = {"languages": n_languages, "cells": len(scored), "pairs": len(pairs)}
        n_fixed = (cells["n"].isna() & ~varies(cells["found_rate"])).sum()
        fixed = f" In {n_fixed:,} more cell(s) the order is fixed." if n_fixed else ""
        status(f"To score: {len(pairs):,} pairs in {len(scored):,} cell(s) of {n_languages:,} language(s).{fixed}")

    def _readable(self, model: LoadedModel) -> pd.DataFrame:
        """Returns the items of the languages that this model is for, and that its tokenizer can spell."""
        items = self.items
        if model.name not in self.settings.models:
            own_languages = [language for language, name in self.settings.atlas.monolingual if name == model.name]
            items = items[items["language"].isin(own_languages)]
        items = spelt_by(items, model)
        encoded = encode(model, item_rows(items))
        counts = items[["language"]].assign(
            tokens=[text.n_tokens for text in encoded], unknown=[text.n_unknown for text in encoded]
        )
        totals = counts.groupby("language", sort=False).sum()
        unknown = totals["unknown"] / totals["tokens"]
        unspelt = unknown[unknown > _MOST_UNKNOWN]
        for language, share in unspelt.items():
            self.inputs.caution(
                f"{model.name} cannot spell {self._languages[str(language)]}: {share:.0%} of the tokens are unknown. "
                "That language is left out for it."
            )
        return items[~items["language"].isin(unspelt.index)]

    def _against(self, scored: list[str]) -> Iterator[tuple[str, str, str]]:
        """Yields each model with a model to hold it against, and with that one's language if it is monolingual."""
        chosen = self.settings.reference
        if chosen and chosen not in scored:
            self.inputs.caution(f"{chosen} has no scores, so the models are held against the corpus alone.")
        for model in self.settings.models:
            for language, reference in [("", chosen or ""), *self.settings.atlas.monolingual]:
                if model in scored and reference in scored and reference != model:
                    yield model, reference, language

    def _pulls(
        self, corpus: Mapping[str, PooledCells], differences: Mapping[tuple[str, str, str], pd.DataFrame]
    ) -> dict[str, pd.DataFrame]:
        comparisons = [corpus[model] for model in self.settings.models if model in corpus]
        monolingual = []
        for (model, reference, language), cells in differences.items():
            comparison = PooledCells(model, reference, cells)
            if not language:
                comparisons.append(comparison)
            elif model in corpus:
                monolingual.append(comparison.in_one_language(language, corpus[model]))

        smallest = self.settings.atlas.smallest_effect
        pulls = [row for comparison in comparisons for row in comparison.scopes()]
        left_out = [row for comparison in comparisons for row in comparison.without_each_order()]
        return {
            "pull": pull_table(pulls + monolingual, smallest),
            "orders_left_out": pull_table(left_out, smallest).drop(columns=["kind", "p_adjusted"]),
        }

    def _with_unscored(self, tilts: pd.DataFrame, models: Iterable[str]) -> pd.DataFrame:
        """Adds what the corpus has in each cell, and a row for each cell of a model's languages that was not scored."""
        cells = pd.DataFrame({"model": list(models)}).merge(self._cells, how="cross")
        is_own = [key in self.settings.atlas.monolingual for key in zip(cells["language"], cells["model"], strict=True)]
        table = cells[cells["model"].isin(self.settings.models) | np.array(is_own)].merge(tilts, how="left")
        table = table.fillna({"n": 0, "n_sources": 0, "corpus_rate": table["found_rate"], "pooled": False})
        return table.astype({"n": int, "n_sources": int, "pooled": bool})[[*tilts, "n_found", "found_rate"]]

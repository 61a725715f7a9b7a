"""The atlas study: it makes each cell's pairs, has them scored, and pools the tilts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from trainer.corpora.cells import with_own_columns
from trainer.corpora.items import ENGLISH, OTHER, SIDES, Item
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.models.encoding import Encoded, encode
from trainer.models.model import LoadedModel
from trainer.pairs.cells import pair_table
from trainer.pairs.swapped import SWAP_SCORES, swap_items
from trainer.progress import duration
from trainer.reporting.cells import display_name
from trainer.runs.job import Results, RunContext
from trainer.runs.scoring import score_items
from trainer.studies.atlas.data import choose_pairs, language_names
from trainer.studies.atlas.page import page
from trainer.studies.atlas.pull import CORPUS, PooledCells, pull_table
from trainer.studies.atlas.tilts import CELL, difference_table, tilt_table
from trainer.studies.base import ScoringJob
from trainer.studies.scores import Scores, report_unscored

_MOST_UNKNOWN = 0.2  # of a language's pieces


class AtlasStudy(ScoringJob[Scores]):
    uses = ("atlas", "limit")
    wandb_tables = ("pull", "tilts", "differences", "orders_left_out")
    page = staticmethod(page)

    def read_data(self) -> None:
        self._cells, self._pairs = choose_pairs(self.settings, self.inputs)
        if not (self.settings.context or self.settings.prompt):
            self._pairs = [replace(pair, context="") for pair in self._pairs]
        self.inputs.use(context=any(pair.context for pair in self._pairs))
        self._pairs = self.prompted(self._pairs)
        self._languages = language_names(self._cells, self.inputs)
        self._monolingual = self.settings.atlas.monolingual
        for language, model in self._monolingual:
            if language not in self._languages:
                hint = did_you_mean(language, self._languages)
                raise ClozeprobeError(f"{model} is the reference for '{language}', which has no pairs here. {hint}")

    def model_names(self) -> list[str]:
        return list(dict.fromkeys([*self.settings.models, *(model for _, model in self._monolingual)]))

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        from trainer.scoring import multiplications, multiplications_a_second

        if not any(model.name in self.settings.models for model in models):
            raise ClozeprobeError("None of --models could be downloaded. Check the network, or give --models FOLDER.")
        self.inputs.use(reference=len(self.settings.models) > 1)
        self._items, times, rate = {}, [], multiplications_a_second(self.settings.trainer)
        for model in models:
            if reason := model.why_no_score(SWAP_SCORES[model.kind]):
                raise ClozeprobeError(reason)
            self._items[model.name], encoded = self._readable(model)
            times.append(f"{duration(max(1, multiplications(model, encoded) / rate))} for {display_name(model.name)}")
        self.inputs.terminal.status(f"Expected time: about {', '.join(times)}; less if scores are in the cache.")
        rows = zip(pair_table(self._pairs).itertuples(index=False), self._pairs, strict=True)
        return ((*row, pair.context) for row, pair in rows)

    def facts(self) -> dict[str, Any]:
        return {"languages": self._languages}

    def run_model(self, model: LoadedModel, context: RunContext) -> Scores:
        if not (items := self._items[model.name]):
            raise ClozeprobeError(f"{model.name} has no pair to score. The notes above say why.")
        scored = score_items(model.name, items, [SWAP_SCORES[model.kind]], self.settings, self.inputs)
        scores = Scores.of(scored)
        for problem in scored.diagnose():
            self.inputs.caution(problem)
        report_unscored(model.name, scores.table, items, self.inputs)
        return scores

    def collect_results(self, outputs: list[Scores], context: RunContext) -> Results:
        options, pairs = self.settings.atlas, pair_table(self._pairs)
        by_model = {one.models[0]: _margins(one, pairs) for one in outputs}
        margins, scores = pd.concat(by_model.values(), ignore_index=True), Scores.joined(outputs)
        if margins.empty:
            raise ClozeprobeError("No pair has both its scores, so there is no result. The notes above say why.")
        tilts = tilt_table(margins, options.min_pairs)
        against = list(self._against(list(by_model)))
        differences = [
            difference_table(
                ours[ours["language"] == language] if language else ours, by_model[base], options.min_pairs
            )
            for model, base, language in against
            for ours in [by_model[model]]
        ]
        tables = {"tilts": self._with_unscored(tilts, by_model)} | self._pulls(tilts, against, differences)
        if differences:
            tables["differences"] = pd.concat(differences, ignore_index=True)
        written = with_own_columns(scores.table, [item.cells for name in by_model for item in self._items[name]])
        tables |= {"margins": margins, "scores": written, "tokens.parquet": scores.tokens}
        results = Results(tables | {"matched_pairs": with_own_columns(pairs, [pair.cells for pair in self._pairs])})
        results.add_examples(margins.merge(pairs[["item_id", *SIDES]], on="item_id"))
        results.signatures = [self.signature(context, one.models[0], f"atlas,{_method(one)}") for one in outputs]
        for row in tilts.dropna(subset="tilt").to_dict("records"):
            results.log(row["model"], f"tilt/{row['language']}/{row['construction']}", row["tilt"], charted=False)
        for row in tables["pull"].query("kind != 'language'").dropna(subset="pull").to_dict("records"):
            key = f"pull/{display_name(row['reference'])}/{row['scope']}"
            results.log(row["model"], key, row["pull"], charted=row["kind"] == "all")
        return results

    def _readable(self, model: LoadedModel) -> tuple[list[Item], list[Encoded]]:
        """Returns the items of the languages that this model is for, and that its tokenizer can spell."""
        own = {language for language, name in self._monolingual if name == model.name}
        pairs = [pair for pair in self._pairs if model.name in self.settings.models or pair.language in own]
        items, languages = swap_items(pairs, model), [pair.language for pair in pairs for _ in SIDES]
        encoded, pieces, unknown = encode(model, items), Counter[str](), Counter[str]()
        for language, one in zip(languages, encoded, strict=True):
            pieces[language] += one.n_tokens
            unknown[language] += one.n_unknown
        lost = [language for language in pieces if unknown[language] > _MOST_UNKNOWN * pieces[language]]
        for language in lost:
            self.inputs.caution(
                f"{model.name} cannot spell {self._languages[language]}: {unknown[language] / pieces[language]:.0%} "
                "of the pieces are unknown. That language is left out for it."
            )
        kept = [place for place, language in enumerate(languages) if language not in lost]
        return [items[place] for place in kept], [encoded[place] for place in kept]

    def _against(self, scored: list[str]) -> Iterator[tuple[str, str, str]]:
        """Yields each model with a model to hold it against, and with that one's language if it is monolingual."""
        chosen = self.settings.reference
        if chosen and chosen not in scored:
            self.inputs.caution(f"{chosen} has no scores, so the models are held against the corpus alone.")
        for model in (model for model in self.settings.models if model in scored):
            for language, base in [("", chosen), *self._monolingual]:
                if base and base in scored and base != model:
                    yield model, base, language

    def _pulls(
        self, tilts: pd.DataFrame, against: list[tuple[str, str, str]], differences: list[pd.DataFrame]
    ) -> dict[str, pd.DataFrame]:
        by_model = tilts.groupby("model", sort=False)
        corpus = {str(model): PooledCells(str(model), CORPUS, own[own["pooled"]]) for model, own in by_model}
        whole, monolingual = [corpus[model] for model in self.settings.models if model in corpus], []
        for (model, base, language), cells in zip(against, differences, strict=True):
            comparison = PooledCells(model, base, cells[cells["pooled"]])
            if not language:
                whole.append(comparison)
            elif model in corpus:
                monolingual.append(comparison.in_one_language(language, corpus[model]))
        smallest = self.settings.atlas.smallest_effect
        return {
            "pull": pull_table([*(row for one in whole for row in one.scopes()), *monolingual], smallest),
            "orders_left_out": pull_table([row for one in whole for row in one.without_each_order()], smallest).drop(
                columns=["kind", "p_adjusted"]
            ),
        }

    def _with_unscored(self, tilts: pd.DataFrame, models: Iterable[str]) -> pd.DataFrame:
        """Adds what the corpus has in each cell, and a row for each cell of a model's languages that was not scored."""
        found = [
            (model, cell.language, cell.order, cell.found, cell.rate)
            for model in models
            for cell in self._cells
            if model in self.settings.models or (cell.language, model) in self._monolingual
        ]
        table = pd.DataFrame(found, columns=["model", *CELL, "n_found", "found_rate"]).merge(tilts, "left")
        table = table.fillna({"n": 0, "n_sources": 0, "corpus_rate": table["found_rate"], "pooled": False})
        return table.astype({"n": int, "n_sources": int, "pooled": bool})[[*tilts, "n_found", "found_rate"]]


def _method(scores: Scores) -> str:
    return next(method for method in SWAP_SCORES.values() if method in scores.table)


def _margins(scores: Scores, pairs: pd.DataFrame) -> pd.DataFrame:
    """Returns the English order's score less the other's, for each pair that has both."""
    sides = scores.table.pivot(index="item_id", columns="condition", values=_method(scores))
    margins = pairs.drop(columns=list(SIDES)).assign(margin=pairs["item_id"].map(sides[ENGLISH] - sides[OTHER]))
    margins.insert(0, "model", scores.models[0])
    return margins.dropna(subset="margin")

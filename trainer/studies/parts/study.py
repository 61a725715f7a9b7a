"""A table with one word or region a row. Each text is scored once, and each row gets its share."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from trainer.corpora.cells import with_own_columns
from trainer.corpora.read import read_passages
from trainer.errors import ClozeprobeError
from trainer.inputs.items import design_columns
from trainer.models.model import LoadedModel
from trainer.runs.job import Results, RunContext
from trainer.runs.scoring import score_parts
from trainer.stats.units import count_units, find_units
from trainer.studies.base import ScoringJob
from trainer.studies.design import add_correlations
from trainer.studies.parts.page import page
from trainer.studies.parts.statistics import SURPRISAL, add_regions

_FEWEST_TEXTS = 10  # a bootstrap over fewer says nothing


class PartsStudy(ScoringJob[pd.DataFrame]):
    uses = ("correlate", "join_clitics")
    wandb_tables = ("regions", "contrasts", "correlations")
    page = staticmethod(page)

    def read_data(self) -> None:
        settings, inputs = self.settings, self.inputs
        if not settings.columns.part:
            raise ClozeprobeError("Name the column that holds each word or region: --columns.part NAME.")
        inputs.resolve()
        inputs.use_columns("part", "factors", "id", "condition", "group", "context")
        passages = read_passages(inputs.sources, design_columns(inputs.columns, settings), inputs.log)
        self._passages = self.prompted(self.limited(passages))
        rows = [(row, number, passage) for number, passage in enumerate(self._passages) for row in passage.rows]
        rows.sort(key=lambda entry: entry[0].number)
        self._rows = [row for row, _, _ in rows]
        self._keys = pd.DataFrame(
            [(each.item_id, each.condition, row.region, number, row.place) for row, number, each in rows],
            columns=["item_id", "condition", "region", "passage", "place"],
        )

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        self._methods = {model.name: model.word_method for model in models}
        return ((each.item_id, each.condition, each.context, each.parts) for each in self._passages)

    def run_model(self, model: LoadedModel, context: RunContext) -> pd.DataFrame:
        # A context is one more part, whose score nobody asks for.
        texts = [[passage.context, *passage.parts] for passage in self._passages]
        scored = score_parts(model.name, texts, self.settings, self.inputs)
        places = zip(self._keys["passage"], self._keys["place"], strict=True)
        table = self._keys.assign(model=model.name, log_prob=[float(scored[n][place + 1]) for n, place in places])
        empty = sum(not row.text for row in self._rows)
        unscored = int(table["log_prob"].isna().sum()) - empty
        self.inputs.counts[model.name] = {"rows": len(table), "empty": empty, "unscored": unscored}
        if unscored:
            self.inputs.notice(
                f"Under {model.name}, {unscored:,} part(s) have no score: no piece starts in them, "
                "or their text holds one of the model's special tokens."
            )
        return table.assign(**{SURPRISAL: -table["log_prob"] / math.log(2)})

    def collect_results(self, outputs: list[pd.DataFrame], context: RunContext) -> Results:
        table = pd.concat(outputs, ignore_index=True)
        cells = [row.cells for row in self._rows] * len(outputs)
        written = with_own_columns(table[["model", "item_id", "log_prob", SURPRISAL]], cells)
        results = Results({"parts": written, "parts.parquet": written})
        results.add_examples(
            written.assign(condition=table["condition"], text=[row.text for row in self._rows] * len(outputs))
        )
        add_regions(results, table.drop_duplicates(["model", "passage", "place"]), self._passages)
        if self.settings.correlate:
            self._correlate(results, outputs)
        clitics = "joined" if self.settings.join_clitics else "apart"
        results.signatures = [
            self.signature(context, model, f"parts,{self._methods[model]}", clitics=clitics)
            for model in table["model"].unique()
        ]
        results.facts["masked"] = [model for model, method in self._methods.items() if method != "causal"]
        return results

    def _correlate(self, results: Results, outputs: list[pd.DataFrame]) -> None:
        """Adds the correlations. A part with several rows, as one for each reader, has their mean value."""
        measures, places = [row.measures for row in self._rows], self._keys["place"]
        texts = find_units(each.content[1:] for each in self._passages).of_row[self._keys["passage"]]
        units = find_units(texts, self._keys["item_id"], apart=places)
        sources = pd.Series(units.sources)
        if count_units(sources) < _FEWEST_TEXTS:
            sources = sources + ":" + pd.Series(units.once(places)).astype(str)
            results.notices.append(f"With under {_FEWEST_TEXTS} items, a correlation's interval resamples their parts.")
        shared = pd.concat([each[SURPRISAL] for each in outputs], axis=1).notna().all(axis=1)
        points = [
            pd.DataFrame(
                {"model": units.once(each["model"]), "method": SURPRISAL, "column": name, "unit": sources}
                | {"score": units.once(each[SURPRISAL].where(shared)), "value": units.mean(values)}
            )
            for each in outputs
            for name, values in pd.DataFrame(measures).items()
        ]
        add_correlations(results, pd.concat(points, ignore_index=True), measures, self.settings.seed)

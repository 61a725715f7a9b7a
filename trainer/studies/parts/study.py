"""A table with one word or region a row. Each text is scored once, and each row gets the surprisal of its words."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from trainer.config.evaluate import PartsSettings
from trainer.corpora.cells import with_own_columns
from trainer.corpora.columns import Design
from trainer.corpora.items import ALL
from trainer.corpora.read import read_parts
from trainer.errors import ClozeprobeError
from trainer.inputs.items import limited
from trainer.models.model import LoadedModel
from trainer.reporting.page import Row
from trainer.reporting.specs import select
from trainer.runs.job import Results, RunContext
from trainer.runs.record import Record
from trainer.runs.scoring import score_parts
from trainer.runs.series import measures
from trainer.stats.estimates import compare, estimate
from trainer.stats.inference import adjust, contrast_table
from trainer.stats.units import content_of, distinct
from trainer.studies.base import ScoringJob, Tables
from trainer.studies.design import Factors, add_correlations, steps_between
from trainer.studies.parts.page import page
from trainer.studies.scores import Scores
from trainer.studies.statistics import by_model

SURPRISAL = "surprisal_bits"
_TEXT = ["prompt", "item_id", "condition"]  # the columns that the parts of one text share
_MEAN = ["n", "mean", "ci_low", "ci_high"]
_FEWEST_TEXTS = 10  # a bootstrap over fewer says nothing


class PartsStudy(ScoringJob[PartsSettings]):
    """Its items are the user's rows, each with its `place` in a text."""

    wandb_tables = ("regions", "contrasts", "correlations")
    page = staticmethod(page)

    def read_items(self) -> pd.DataFrame:
        settings = self.settings
        if not settings.columns.part:
            raise ClozeprobeError("Name the column that holds each word or region: --columns.part NAME.")
        design = Design(factors=settings.columns.factors, correlate=settings.correlate)
        columns = replace(self.inputs.columns, part=settings.columns.part, design=design)
        parts = read_parts(self.inputs.resolve(), columns, self.inputs.log)
        return limited(parts, settings, self.inputs).assign(prompt="")

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        self._method_of = {model.name: model.word_method for model in models}
        return super().prepare(models)

    def hashed_rows(self, items: pd.DataFrame) -> Iterable[Any]:
        return _texts(items)[["item_id", "condition", "context", "parts"]].itertuples(index=False)

    def run_model(self, model: LoadedModel, context: RunContext) -> Scores:
        texts = _texts(self.items)
        # Part 0 is the context, whose score nobody asks for.
        with_contexts = [[before, *parts] for before, parts in zip(texts["context"], texts["parts"], strict=True)]
        log_probs = score_parts(model.name, with_contexts, self.settings, self.inputs)

        text_of_row = self.items.groupby(_TEXT, sort=False).ngroup().to_numpy()
        table = self.items.assign(model=model.name, source_id=self.items["item_id"])
        table["content"] = content_of(pd.DataFrame({"parts": list(map(repr, with_contexts))}))[text_of_row]
        places = zip(text_of_row, table["place"], strict=True)
        table["log_prob"] = [float(log_probs[text][place + 1]) for text, place in places]
        table[SURPRISAL] = -table["log_prob"] / math.log(2)

        n_empty = int((table["text"] == "").sum())
        n_unscored = int(table["log_prob"].isna().sum()) - n_empty
        self.inputs.counts[model.name] = {"rows": len(table), "empty": n_empty, "unscored": n_unscored}
        if n_unscored:
            self.inputs.notice(
                f"Under {model.name}, {n_unscored:,} part(s) have no score: no token starts in them, "
                "or their text holds one of the model's special tokens."
            )
        return Scores(table, tokens=pd.DataFrame(), words=pd.DataFrame())

    def results(self, items: pd.DataFrame, scores: Scores, record: Record) -> Results:
        table = scores.table
        written = with_own_columns(table[["model", "item_id", "log_prob", SURPRISAL]], table["cells"].tolist())
        results = Results({"parts": written, "parts.parquet": written})
        results.add_examples(written.assign(condition=table["condition"], text=table["text"]))

        # A table may repeat a part for each reader. It counts once.
        parts = table.drop_duplicates(["model", *_TEXT, "place"])
        _add_means(results, parts)
        if items["condition"].nunique() > 1:
            _add_regions(results, parts)
        if self.settings.correlate:
            _add_correlations(results, items, table, self.settings.seed)

        clitics = "joined" if self.settings.join_clitics else "apart"
        for model in scores.models:
            method = f"parts,{self._method_of[model]}"
            results.signatures.append(self.signature(record, items, model, method, clitics=clitics))
        results.facts["masked"] = [model for model, method in self._method_of.items() if method != "causal"]
        return results

    def headlines(self, tables: Tables) -> list[pd.DataFrame]:
        steps = select(tables.get("contrasts", contrast_table([])), analysis="conditions")
        return [
            measures(steps, "{second} − {first} in surprisal at {region}", "difference", null=0),
            measures(tables["surprisal"], "mean surprisal in bits", "mean"),
        ]

    @classmethod
    def compare_tables(cls, first: Tables, second: Tables, settings: Mapping[str, Any]) -> Iterator[Row]:
        """Tests the change in each item's mean surprisal. Items with equal surprisals on both sides are repeats."""

        def by_item(parts: pd.DataFrame) -> pd.Series:
            return parts.groupby(["model", "item_id"], sort=False)[SURPRISAL].mean()

        means = pd.DataFrame({"first": by_item(first["parts"]), "second": by_item(second["parts"])}).dropna()
        means["content"] = content_of(means.round(9))
        means["change"] = means["second"] - means["first"]
        for model, rows in means.groupby(level="model", sort=False):
            yield estimate(rows, "change").row(group=ALL, model=model, reference=model, method=SURPRISAL)


def _texts(items: pd.DataFrame) -> pd.DataFrame:
    """Returns a row for each text, with its `parts` in their order. Its context is that of its first row."""
    texts = items.drop_duplicates(_TEXT).set_index(_TEXT)[["context"]]
    parts = items.drop_duplicates([*_TEXT, "place"]).sort_values("place", kind="stable")
    texts["parts"] = parts.astype({"text": object}).groupby(_TEXT)["text"].agg(list)
    return texts.reset_index()


def _with_part_content(parts: pd.DataFrame) -> pd.DataFrame:
    """Returns the parts with their place in their `content`, so that a text's parts do not count as repeats."""
    return parts.assign(content=content_of(parts[["content", "place"]]))


def _mean(rows: pd.DataFrame) -> dict[str, Any]:
    mean = estimate(rows, SURPRISAL).between(0, math.inf)
    return {"n": mean.n} | mean.cells("mean")


def _add_means(results: Results, parts: pd.DataFrame) -> None:
    means = []
    for model, rows in by_model(parts.dropna(subset=SURPRISAL)).items():
        mean = _mean(_with_part_content(rows))
        means.append({"model": model} | mean)
        results.log(model, f"{SURPRISAL}/mean", mean["mean"])
    results.tables["surprisal"] = pd.DataFrame(means, columns=["model", *_MEAN])


def _add_regions(results: Results, parts: pd.DataFrame) -> None:
    """Adds the means and tests of each region, the sum of its parts, over the texts that every model scored."""
    key = ["region", "model", "item_id", "condition", "source_id", "content"]
    regions = parts.groupby(key, sort=False)[SURPRISAL].sum(min_count=1).dropna().reset_index()
    n_models = regions.groupby(["region", "item_id", "condition"])["model"].transform("size")
    regions = regions[n_models == parts["model"].nunique()]
    rows_of_region = dict(iter(regions.groupby("region")))

    steps = steps_between(parts, results.notices.append)
    factors = Factors(parts)
    means = []
    tests = []
    for region in parts.groupby("region", sort=False)["place"].mean().sort_values(kind="stable").index:
        region_rows = rows_of_region.get(region, regions.iloc[:0])
        factors.add(region_rows, SURPRISAL, region=region)
        for model in parts["model"].unique():
            rows = region_rows[region_rows["model"] == model]
            for condition in parts["condition"].unique():
                cell = {"model": model, "condition": condition, "region": region}
                means.append(cell | _mean(rows[rows["condition"] == condition]))
            for first, second in steps:
                step = {"model": model, "method": SURPRISAL, "first": first, "second": second, "region": region}
                tests.append(compare(rows, SURPRISAL, "condition", first, second).row(analysis="conditions", **step))

    contrasts = adjust(contrast_table(tests + factors.tests), ["analysis"])
    if "region" in contrasts:
        contrasts.insert(list(contrasts).index("n"), "region", contrasts.pop("region"))  # it is part of the key
    results.tables["regions"] = pd.DataFrame(means, columns=["model", "condition", "region", *_MEAN])
    results.tables["contrasts"] = contrasts
    factors.write_to(results)

    lengths = parts.groupby(["item_id", "condition"])["place"].max()
    n_uneven = int((lengths.groupby("item_id").nunique() > 1).sum())
    if n_uneven and parts["region"].str.isdecimal().all():
        results.notices.append(
            f"In {n_uneven:,} item(s) the conditions have different numbers of parts, which are compared by number. "
            "To compare them by name, add a column named region."
        )


def _add_correlations(results: Results, items: pd.DataFrame, scores: pd.DataFrame, seed: int) -> None:
    rows = _with_part_content(scores)
    if distinct(rows)["source_id"].nunique() < _FEWEST_TEXTS:
        rows["source_id"] += ":" + rows["place"].astype("str")
        results.notices.append(f"With under {_FEWEST_TEXTS} items, a correlation's interval resamples their parts.")
    is_shared = rows[SURPRISAL].notna().groupby(rows["content"]).transform("all")
    add_correlations(results, {SURPRISAL: rows.assign(score=rows[SURPRISAL].where(is_shared))}, items, seed)

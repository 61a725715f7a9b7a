"""Scores of any sentences or minimal pairs."""

import pandas as pd

from trainer.config.evaluate import CorruptionsSettings, SentencesSettings
from trainer.corpora.items import BAD, GOOD, OVERALL, Item, item_table
from trainer.inputs.examples import generated_examples
from trainer.inputs.items import sentence_items
from trainer.reporting.specs import fill, select
from trainer.runs.job import Results
from trainer.runs.series import measures
from trainer.stats.inference import adjust, contrast_table
from trainer.studies.base import M, Study, Tables
from trainer.studies.design import Factors, steps_between
from trainer.studies.scores import Scores
from trainer.studies.sentences.page import page
from trainer.studies.sentences.statistics import against_labels, correlate_ratings, judge_pairs
from trainer.studies.statistics import compare_conditions, compare_models, score_columns, shared_rows


class _AnyTexts(Study[M]):
    """Makes of the items whatever they allow: tests of conditions, pairs, labels, factors and ratings."""

    page = staticmethod(page)

    def methods(self) -> list[str]:
        if self.settings.methods is not None:
            return self.settings.methods
        are_pairs = set(self.items["condition"]) == {GOOD, BAD}
        has_design = any(self.items["levels"]) or any(self.items["measures"])
        masked = ["pll_word_l2r", "pll"] if are_pairs or has_design else ["itct", "pll", "pll_word_l2r", "sampled"]
        target = ["target"] if self.items["target"].notna().any() else []
        return [*masked, "causal", *target]

    def analyse(self, items: pd.DataFrame, scores: Scores) -> Results:
        table = scores.table
        reference = self.settings.reference
        steps = steps_between(items, self.inputs.notice)
        tests = [*compare_conditions(table, steps), *compare_models(table, reference)]
        results = Results(against_labels(table))
        if (BAD, GOOD) in steps:
            results.tables["pairs"], between_models = judge_pairs(table, reference)
            tests += between_models

        factors = Factors(items)
        for method in score_columns(table):
            factors.add(shared_rows(table, method), method)
        results.tables["contrasts"] = adjust(contrast_table(tests + factors.tests), ["analysis", "method"])
        factors.write_to(results)
        if any(items["measures"]):
            correlate_ratings(results, items, table, self.settings.seed)
        return results

    def headlines(self, tables: Tables) -> list[pd.DataFrame]:
        if "pairs" in tables:
            return [measures(select(tables["pairs"], group=OVERALL), "accuracy by {method}", "accuracy", null=0.5)]
        steps = select(tables["contrasts"], analysis="conditions")
        return [
            measures(steps, "{second} − {first} in {method}", "difference", null=0),
            measures(
                tables["summary"], lambda row: f"mean {row['method']}" + fill(" in {condition:part}", row), "mean"
            ),
        ]


class SentencesStudy(_AnyTexts[SentencesSettings]):
    def read_items(self) -> pd.DataFrame:
        return sentence_items(self.settings, self.inputs)


class CorruptionsStudy(_AnyTexts[CorruptionsSettings]):
    """The classifier's good and bad examples, as minimal pairs that are grouped by the kind of the edit."""

    def read_items(self) -> pd.DataFrame:
        self.inputs.resolve()
        examples, _ = generated_examples(self.settings, self.inputs)
        good = examples[examples["label"] == 1].set_index("source_id")["text"]
        items = []
        for bad in examples[examples["label"] == 0].to_dict("records"):
            source_id = bad["source_id"]
            for condition, text in ((GOOD, good[source_id]), (BAD, bad["text"])):
                items.append(Item(source_id, text, condition, group=bad["kind"], source_id=source_id))
        return item_table(items)

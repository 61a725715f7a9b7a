"""Scores of any sentences or minimal pairs."""

from trainer.corpora.items import BAD, GOOD, Item
from trainer.inputs.items import sentence_items
from trainer.runs.job import Results
from trainer.stats.inference import adjust, contrast_table
from trainer.studies.base import Study
from trainer.studies.design import Factors, steps_between
from trainer.studies.scores import Scores
from trainer.studies.sentences.accuracy import judge_pairs
from trainer.studies.sentences.page import page
from trainer.studies.sentences.statistics import against_labels, correlate_ratings
from trainer.studies.statistics import by_model, compare_conditions, compare_models, score_columns


class SentencesStudy(Study):
    page = staticmethod(page)

    def read_items(self) -> list[Item]:
        return sentence_items(self.settings, self.inputs)

    def methods(self) -> list[str]:
        items = self.items
        if self.settings.methods is not None:
            return self.settings.methods
        paired = {item.condition for item in items} == {GOOD, BAD}
        designed = any(item.levels or item.measures for item in items)
        masked = ["pll_word_l2r", "pll"] if paired or designed else ["itct", "pll", "pll_word_l2r", "sampled"]
        return [*masked, "causal", *(["target"] if any(item.target for item in items) else [])]

    def analyse(self, scores: Scores) -> Results:
        table, units = scores.table, self.units(scores)
        steps, reference = steps_between(table, self.inputs.notice), self.settings.reference
        rows = compare_conditions(table, units, steps) + compare_models(table, units, reference)
        tables = against_labels(table, units, self.items)
        if (BAD, GOOD) in steps:
            tables["pairs"], between_models = judge_pairs(table, units, reference)
            rows += between_models
        levels = {(item.item_id, item.condition): item.levels for item in self.items}
        factors = Factors(levels, units, {item.item_id: item.version_of for item in self.items if item.version_of})
        for method in score_columns(table) if self.settings.columns.factors else ():
            factors.add(by_model(table, method), method=method)
        results = Results(tables | {"contrasts": adjust(contrast_table(rows + factors.tests), ["analysis", "method"])})
        factors.write_to(results)
        if any(item.measures for item in self.items):
            correlate_ratings(results, table, units, self.items, self.settings.seed)
        return results

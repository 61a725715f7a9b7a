"""Scores of any sentences or minimal pairs."""

from trainer.corpora.items import ALL, BAD, GOOD, Item
from trainer.corpora.read import read_items
from trainer.errors import ClozeprobeError
from trainer.runs.job import Results
from trainer.stats.inference import adjust, contrast_table
from trainer.studies.base import Study
from trainer.studies.design import Factors, design_columns, steps_between
from trainer.studies.scores import Scores
from trainer.studies.sentences.accuracy import judge_pairs
from trainer.studies.sentences.page import page
from trainer.studies.sentences.statistics import against_labels, correlate_ratings
from trainer.studies.statistics import by_model, compare_conditions, compare_models, score_columns


class SentencesStudy(Study):
    page = staticmethod(page)

    def read_items(self) -> list[Item]:
        settings, inputs = self.settings, self.inputs
        sources = inputs.resolve()
        trees = [source for source in sources if source.kind == "treebank"]
        inputs.use(rule=True, subjects=settings.rule and trees, context=trees)
        inputs.use_columns("text", "good", "bad", "target", "context", "group", "condition", "id")
        if settings.rule and len(trees) < len(sources):
            if trees:
                raise ClozeprobeError(f"The {settings.rule} rule needs trees, so give treebanks alone, or none.")
            inputs.notice(f"The {settings.rule} rule needs a treebank, so every sentence is scored.")
        if settings.rule and trees:
            items = self._by_subject(settings.rule)
        else:
            inputs.used |= {"pairs", "correlate", "columns.factors"}
            inputs.use_columns("label")
            columns = design_columns(inputs.columns, settings)
            items = read_items(sources, columns, inputs.log, context=self.reads_previous, labels=not settings.pairs)
        self.check_contexts(item.context for item in items)
        return self.prompted(self.limited(items))

    def _by_subject(self, rule: str) -> list[Item]:
        settings, inputs = self.settings, self.inputs
        items = [
            Item(
                each.sentence.sent_id,
                each.sentence.text,
                each.label if len(settings.subjects) > 1 else ALL,
                each.sentence.previous if self.reads_previous else "",
            )
            for each in inputs.labelled_sentences(rule)
            if each.label in settings.subjects
        ]
        if not items:
            inputs.report()
            wanted = " or ".join(settings.subjects)
            raise ClozeprobeError(f"The {rule} rule labels no sentence {wanted}. `clozeprobe extract` shows why.")
        return items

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

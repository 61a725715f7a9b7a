"""Scores of any sentences or minimal pairs."""

from collections.abc import Sequence

from trainer.corpora.gold import gold_labels
from trainer.corpora.items import ALL, BAD, GOOD, Item
from trainer.corpora.read import read_items
from trainer.errors import ClozeprobeError
from trainer.runs.job import Results
from trainer.stats.inference import adjust, contrast_table
from trainer.stats.scores import by_model, compare_conditions, compare_models, judge_pairs, score_columns
from trainer.studies.base import Study
from trainer.studies.design import Factors, design_columns, steps_between
from trainer.studies.scores import Scores
from trainer.studies.sentences.labels import against_labels
from trainer.studies.sentences.page import page
from trainer.studies.sentences.ratings import correlate_ratings


class Sentences(Study):
    page = staticmethod(page)
    _gold: Sequence[int | None] = ()  # each item's label

    def items(self) -> list[Item]:
        settings, intake = self.settings, self.intake
        sources = intake.resolve()
        trees = [source for source in sources if source.kind == "treebank"]
        intake.use(rule=True, subjects=settings.rule and trees, context=trees)
        intake.use_columns("text", "good", "bad", "target", "context", "group", "condition", "id")
        if settings.rule and len(trees) < len(sources):
            if trees:
                raise ClozeprobeError(f"The {settings.rule} rule needs trees, so give treebanks alone, or none.")
            intake.notice(f"The {settings.rule} rule needs a treebank, so every sentence is scored.")
        if settings.rule and trees:
            return self.limited(self._by_subject(settings.rule))
        intake.used |= {"pairs", "correlate", "columns.factors"}
        intake.use_columns("label")
        columns = design_columns(intake.columns, settings)
        items = self.limited(read_items(sources, columns, intake.log, context=settings.context))
        if not settings.pairs:
            self._gold = gold_labels(items, sources, columns, intake.log)
        return items

    def _by_subject(self, rule: str) -> list[Item]:
        settings, intake = self.settings, self.intake
        items = [
            Item(
                each.sentence.sent_id,
                each.sentence.text,
                each.label if len(settings.subjects) > 1 else ALL,
                each.sentence.previous if settings.context else "",
            )
            for each in intake.clauses(intake.language(settings.language), rule)
            if each.label in settings.subjects
        ]
        if not items:
            intake.report()
            wanted = " or ".join(settings.subjects)
            raise ClozeprobeError(f"The {rule} rule labels no sentence {wanted}. `clozeprobe extract` shows why.")
        return items

    def methods(self, items: Sequence[Item]) -> list[str]:
        if self.settings.methods is not None:
            return self.settings.methods
        paired = {item.condition for item in items} == {GOOD, BAD}
        designed = any(item.levels or item.measures for item in items)
        masked = ["pll", "pll_word_l2r"] if paired or designed else ["itct", "pll", "sampled"]
        return [*masked, "causal", *(["target"] if any(item.target for item in items) else [])]

    def analyse(self, scored: Scores) -> Results:
        scores = scored.table
        steps, reference = steps_between(scores), self.settings.reference
        rows = compare_conditions(scores, steps) + compare_models(scores, reference)
        tables = against_labels(scores, self._items, self._gold)
        if (BAD, GOOD) in steps:
            tables["pairs"], between_models = judge_pairs(scores, reference)
            rows += between_models
        factors = Factors({(item.item_id, item.condition): item.levels for item in self._items})
        for method in score_columns(scores) if self.settings.columns.factors else ():
            factors.add(by_model(scores, method), method=method)
        results = Results(tables | {"contrasts": adjust(contrast_table(rows + factors.tests), ["analysis", "method"])})
        factors.write_to(results)
        if any(item.measures for item in self._items):
            correlate_ratings(results, scores, self._items, self.settings.seed)
        return results

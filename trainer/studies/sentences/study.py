"""Scores of any sentences or minimal pairs."""

import itertools
from collections.abc import Sequence

import pandas as pd

from trainer.corpora.items import ALL, BAD, GOOD, Item
from trainer.corpora.read import read_items
from trainer.errors import ClozeprobeError
from trainer.runs.job import Results
from trainer.stats.inference import adjust, contrast_table
from trainer.stats.scores import compare_conditions, compare_models, judge_pairs
from trainer.studies.base import Study
from trainer.studies.scores import Scores
from trainer.studies.sentences.page import page

_MOST_CONDITIONS_CROSSED = 6


class Sentences(Study):
    page = staticmethod(page)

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
        return self.limited(read_items(sources, intake.columns, intake.log, context=settings.context))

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
        masked = ["pll", "pll_word_l2r"] if paired else ["itct", "pll", "sampled"]
        return [*masked, "causal", *(["target"] if any(item.target for item in items) else [])]

    def analyse(self, scored: Scores) -> Results:
        scores = scored.table
        steps, reference = _steps(scores), self.settings.reference
        rows = compare_conditions(scores, steps) + compare_models(scores, reference)
        tables = {}
        if (BAD, GOOD) in steps:
            tables["pairs"], between_models = judge_pairs(scores, reference)
            rows += between_models
        return Results(tables | {"contrasts": adjust(contrast_table(rows), ["analysis", "method"])})


def _steps(scores: pd.DataFrame) -> list[tuple[str, str]]:
    """The conditions to compare: each two that share items or, of many, each with the first."""
    ids = {str(name): set(part) for name, part in scores.groupby("condition", sort=False)["item_id"]}
    names = list(ids)
    few = len(names) <= _MOST_CONDITIONS_CROSSED
    steps = itertools.combinations(names, 2) if few else itertools.product(names[:1], names[1:])
    return [(BAD, GOOD) if {a, b} == {BAD, GOOD} else (a, b) for a, b in steps if ids[a] & ids[b]]

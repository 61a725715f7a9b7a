"""Scores a study's items with each model in turn."""

from collections.abc import Callable, Sequence

import pandas as pd

from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.items import BAD, Item
from trainer.errors import ClozeprobeError
from trainer.models.encoding import OK, TOO_LONG, encode
from trainer.models.loading import LoadedModel
from trainer.progress import duration
from trainer.runs.intake import Intake
from trainer.runs.scoring import scoring_with
from trainer.score_names import SCORES
from trainer.scoring import ItemScores
from trainer.studies.scores import Scores

_LONG_SECONDS = 20


class Scoring:
    def __init__(
        self,
        settings: EvaluateSettings,
        intake: Intake,
        models: Sequence[LoadedModel],
        wanted: Sequence[str],
        named: Sequence[str],
    ) -> None:
        self._settings, self._intake, self._models = settings, intake, models
        self._check_methods(wanted, named)
        self.methods = {model.name: [one for one in wanted if not model.why_no_score(one)] for model in models}
        computed = {method for methods in self.methods.values() for method in methods}
        intake.used |= {"methods", "no_cache", "batch_tokens"}
        intake.use(k="sampled" in computed, cache=not settings.no_cache, reference=len(models) > 1)
        intake.use(max_positions=any(SCORES[one].over == "sentence" for one in computed - {"causal"}))

    def too_long(self, items: Sequence[Item]) -> set[str]:
        """The ids of the items that some model cannot take."""
        found = (zip(items, encode(model, items), strict=True) for model in self._models)
        return {item.item_id for pairs in found for item, encoded in pairs if encoded.status == TOO_LONG}

    def score(self, model: LoadedModel, items: Sequence[Item]) -> Scores:
        later = len(self._models) - 1 - [each.name for each in self._models].index(model.name)

        def forecast(seconds: float) -> None:
            if seconds * (later + 1) >= _LONG_SECONDS:
                rest = f", and about {duration(seconds * (later + 1))} with the rest if they are as large"
                shorter = (
                    "--max-positions N and --limit N make"
                    if "max_positions" in self._intake.used
                    else "--limit N makes"
                )
                self._intake.terminal.status(
                    f"Estimated time: {duration(seconds)} for this model{rest * bool(later)}. {shorter} it shorter."
                )

        scored, problems = self._run(model.name, items, self.methods[model.name], forecast)
        with self._intake.terminal.step("Adding up the scores"):
            scores = self._tables(scored)
            for finding in problems:
                self._intake.caution(finding)
        self._count(model.name, scores.table, items)
        return scores

    def _score_another(self, name: str, items: Sequence[Item], methods: Sequence[str]) -> Scores:
        return self._tables(self._run(name, items, methods)[0])

    def _run(
        self,
        name: str,
        items: Sequence[Item],
        methods: Sequence[str],
        forecast: Callable[[float], None] | None = None,
    ) -> tuple[ItemScores, list[str]]:
        settings = self._settings
        with scoring_with(name, settings, self._intake, quiet=not forecast, forecast=forecast) as (engine, bar):
            scored = engine.score(items, methods, bar, k=settings.k, max_positions=settings.max_positions)
        return scored, engine.diagnose(scored)

    def _tables(self, scored: ItemScores) -> Scores:
        items = scored.items
        table = scored.scores().assign(
            group=[item.group for item in items], source_id=[item.source_id or item.item_id for item in items]
        )
        if any(item.context for item in items):
            table["context"] = [item.context for item in items]
        if any(item.condition == BAD for item in items):
            table["identical"] = scored.identical()
        return Scores(table, scored.tokens(), scored.words(), self.methods, self._score_another)

    def _check_methods(self, wanted: Sequence[str], named: Sequence[str]) -> None:
        """Masked and causal models can share a run, if each has a method and each named method has a model."""
        for model in self._models:
            if all(reasons := [model.why_no_score(method) for method in named or wanted]):
                raise ClozeprobeError(reasons[0])
        for method in named:
            if all(reasons := [model.why_no_score(method) for model in self._models]):
                raise ClozeprobeError(reasons[0])
            for reason in reasons:
                self._intake.notice(reason)

    def _count(self, name: str, scores: pd.DataFrame, items: Sequence[Item]) -> None:
        notice = self._intake.notice
        counts = {str(status): int(count) for status, count in scores["status"].value_counts().items()}
        if unscored := ", ".join(f"{count:,} {status}" for status, count in counts.items() if status != OK):
            notice(f"{name} gives no scores to some rows: {unscored}. Nothing is ever cut to fit.")
        if unknown := int(scores["n_unknown"].sum()):
            notice(f"{name} reads {unknown:,} piece(s) as unknown. They are scored as that token.")
        if "target" in scores:
            targeted = scores[[item.target is not None for item in items]]
            if lost := int((targeted["target"].isna() & (targeted["status"] == OK)).sum()):
                notice(f"Under {name}, a piece crosses the edge of {lost:,} target(s), which get no score.")
        self._intake.counts[name] = counts | {"unknown_pieces": unknown}

"""Scores a study's items with each model in turn."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from trainer.corpora.items import BAD, Item
from trainer.errors import ClozeprobeError
from trainer.modules.engine import Engine
from trainer.reporting.cells import display_names, duration
from trainer.resources import cache_home
from trainer.scoring.encoding import OK, TOO_LONG, encode
from trainer.scoring.loading import LoadedModel, open_language_model
from trainer.scoring.methods import check_methods, define_scores, why_unsuited
from trainer.studies import zero_shot_results
from trainer.studies.study import Study

_LONG_SECONDS = 20


def score_study(study: Study, items: list[Item]) -> None:
    settings, session = study.settings, study.session
    wanted = study.methods(items)
    check_methods(wanted, settings.k, settings.max_positions)
    if "target" in wanted and not any(item.target for item in items):
        raise ClozeprobeError("The target score needs a table with a `target` column, which names a word in each row.")
    models = session.admit(open_language_model)
    methods = _methods_by_model(study, wanted, models)
    items = study.keep(items, _too_long(models, items) if study.drops_long_items else set())
    session.describe_data(item.identity for item in items)

    saved = "No scores are cached." if settings.no_cache else "The scores so far are in the cache."
    with session.running(saved):
        results = session.each_model(models, lambda model: _score(study, items, model, methods[model.name], models))
        if session.leads:
            zero_shot_results.write(study, results)


def _methods_by_model(study: Study, wanted: list[str], models: list[LoadedModel]) -> dict[str, list[str]]:
    """Masked and causal models can share a run, if each has a method and each named method has a model."""
    named = study.settings.methods or []
    for model in models:
        if all(reasons := [why_unsuited(method, model) for method in named or wanted]):
            raise ClozeprobeError(reasons[0])
    for method in named:
        if all(reasons := [why_unsuited(method, model) for model in models]):
            raise ClozeprobeError(reasons[0])
        for reason in filter(None, reasons):
            study.intake.notice(reason)
    return {model.name: [method for method in wanted if not why_unsuited(method, model)] for model in models}


def _too_long(models: list[LoadedModel], items: list[Item]) -> set[str]:
    found = (zip(items, encode(model, items), strict=True) for model in models)
    return {item.item_id for pairs in found for item, encoded in pairs if encoded.status == TOO_LONG}


def _score(
    study: Study, items: list[Item], model: LoadedModel, methods: list[str], models: list[LoadedModel]
) -> zero_shot_results.Tables:
    settings, session, name = study.settings, study.session, model.name
    later = len(models) - 1 - [each.name for each in models].index(name)

    def forecast(seconds: float) -> None:
        if seconds * (later + 1) >= _LONG_SECONDS:
            rest = f", and about {duration(seconds * (later + 1))} with the rest if they are as large" if later else ""
            session.terminal.status(
                f"Estimated time: {duration(seconds)} for this model{rest}. "
                "--max-positions N and --limit N make it shorter."
            )

    cache = None if settings.no_cache else Path(settings.cache or cache_home() / "scores").expanduser()
    engine = Engine(name, settings.seed, settings.trainer, cache, settings.batch_tokens, study.intake.notice)
    definitions = define_scores(methods, model.kind, settings.k, settings.seed, settings.max_positions)
    with session.terminal.progress(f"Scoring with {display_names([name])[name]}", forecast) as bar:
        scored = engine.score(items, definitions, bar)
    scores = scored.scores().assign(
        group=[item.group for item in items], source_id=[item.source_id or item.item_id for item in items]
    )
    if any(item.context for item in items):
        scores["context"] = [item.context for item in items]
    if any(item.condition == BAD for item in items):
        scores["identical"] = scored.identical()
    _count(study, name, scores, items)
    k = ",".join(map(str, settings.k)) if "sampled" in methods else None
    session.record["signatures"].append(
        session.signature(name, ",".join(methods), k=k, positions=settings.max_positions)
    )
    return scores, scored.tokens(), scored.words()


def _count(study: Study, name: str, scores: pd.DataFrame, items: Sequence[Item]) -> None:
    counts = {str(status): int(count) for status, count in scores["status"].value_counts().items()}
    if unscored := ", ".join(f"{count:,} {status}" for status, count in counts.items() if status != OK):
        study.intake.notice(f"{name} gives no scores to some rows: {unscored}. Nothing is ever cut to fit.")
    if unknown := int(scores["n_unknown"].sum()):
        study.intake.notice(f"{name} reads {unknown:,} piece(s) as unknown. They are scored as that token.")
    if "target" in scores:
        targeted = scores[[item.target is not None for item in items]]
        if lost := int((targeted["target"].isna() & (targeted["status"] == OK)).sum()):
            study.intake.notice(f"Under {name}, a piece crosses the edge of {lost:,} target(s), which get no score.")
    study.intake.counts[name] = counts | {"unknown_pieces": unknown}

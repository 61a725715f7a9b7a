"""Frozen scores inside a training run: of the model before it was trained, or of one that has been."""

import gc
from collections.abc import Sequence

import pandas as pd

from trainer.config.train import TrainSettings
from trainer.corpora.items import Item
from trainer.modules.engine import Engine
from trainer.resources import cache_home
from trainer.runs.intake import Intake
from trainer.scoring.methods import define_scores


def frozen_scores(
    name: str, label: str, items: Sequence[Item], method: str, settings: TrainSettings, intake: Intake
) -> pd.DataFrame:
    """A row for each item, in order. They are cached as `evaluate` caches them."""
    engine = Engine(name, settings.seed, settings.trainer, cache_home() / "scores", None, intake.notice)
    definitions = define_scores([method], engine.model.kind, (), settings.seed, None)
    with intake.terminal.progress(f"Scoring with {label}") as bar:
        scores = engine.score(items, definitions, bar).scores()
    del engine
    gc.collect()
    return scores

"""Runs a `FrozenLM` for a command, with that command's settings, notices and progress bar.

Its functions import torch when they are called, so that a bad file is refused before that wait.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from trainer.config.evaluate import PartsSettings
from trainer.config.settings import FillSettings, ModelRunSettings
from trainer.corpora.items import item_rows
from trainer.inputs.reading import Inputs
from trainer.inputs.slots import LanguageSlots
from trainer.reporting.cells import display_name
from trainer.runtime.environment import environment_kept

if TYPE_CHECKING:
    import pytorch_lightning as pl

    from trainer.runs.predicting import DetailedLM
    from trainer.scoring import ItemScores, SlotWords


def score_items(
    model: str,
    items: pd.DataFrame,
    methods: Sequence[str],
    settings: ModelRunSettings,
    inputs: Inputs,
    *,
    label: str = "",
    quiet: bool = False,
    forecast: Callable[[float], None] | None = None,
) -> "ItemScores":
    """Returns a model's scores of the items, on every process. A `quiet` model gives no notices."""
    from trainer.runs.predicting import predict_items

    label = label or f"Scoring with {display_name(model)}"
    with (
        _loaded(model, methods, settings, inputs, quiet) as (frozen, trainer),
        inputs.terminal.progress(label, forecast) as frozen.progress,
    ):
        return predict_items(frozen, item_rows(items), trainer)


def score_parts(
    model: str, texts: Sequence[Sequence[str]], settings: PartsSettings, inputs: Inputs
) -> list[np.ndarray]:
    """Returns the log-probability of each word or region of each text, on every process."""
    from trainer.datamodules.batches import Process
    from trainer.datamodules.cloze import share_of_rows
    from trainer.runtime.processes import gather

    with (
        _loaded(model, None, settings, inputs) as (frozen, trainer),
        inputs.terminal.progress(f"Scoring with {display_name(model)}") as bar,
        frozen.running() as engine,
    ):
        rows = share_of_rows(range(len(texts)), Process.of(trainer))
        mine = engine.score_parts([texts[row] for row in rows], bar, join_clitics=settings.join_clitics)
    by_row = dict(zip(rows, mine, strict=True))
    for share in gather(by_row) if trainer.world_size > 1 else ():
        by_row |= share
    return [by_row[row] for row in range(len(texts))]


def score_slots(
    model: str, languages: Sequence[LanguageSlots], settings: ModelRunSettings, inputs: Inputs
) -> dict[str, pd.DataFrame]:
    """Returns how much a model wants each word in each language's slots, on every process."""
    from trainer import scoring
    from trainer.runtime.processes import gather

    tables = {}
    with _loaded(model, None, settings, inputs) as (frozen, trainer), frozen.running() as engine:
        for language in languages[trainer.global_rank :: trainer.world_size]:
            with inputs.terminal.progress(f"Scoring {language.code} with {display_name(model)}") as bar:
                tables[language.code] = scoring.score_slots(engine, language.slots, slot_words(language), bar)
    for share in gather(tables) if trainer.world_size > 1 else ():
        tables |= share
    return tables


def slot_words(language: LanguageSlots) -> "SlotWords":
    from trainer.scoring import SlotWords

    return SlotWords(
        language=language.code,
        pronouns=language.pronouns,
        other_words=language.other_words,
        leaners=language.attested.leaners,
        capitalised=language.attested.capitalised,
    )


def fill_in(model: str, blanks: pd.DataFrame, top: int, settings: FillSettings, inputs: Inputs) -> pd.DataFrame:
    """Returns a row for each text and filler of its blank."""
    from trainer.scoring import fill_blanks

    with (
        _loaded(model, None, settings, inputs) as (frozen, _),
        inputs.terminal.progress(f"Filling with {display_name(model)}") as bar,
        frozen.running() as engine,
    ):
        return fill_blanks(engine, blanks["text"].tolist(), blanks["candidates"].tolist(), top, bar)


@contextmanager
def _loaded(
    model: str,
    methods: Sequence[str] | None,
    settings: ModelRunSettings | FillSettings,
    inputs: Inputs,
    quiet: bool = False,
) -> Iterator[tuple["DetailedLM", "pl.Trainer"]]:
    """Yields a module with its weights loaded, and its Trainer. It frees the weights afterwards."""
    from trainer.runs.predicting import DetailedLM
    from trainer.runtime.lightning import make_trainer

    frozen = DetailedLM(model, methods, **settings.scoring_options)
    frozen.warn = (lambda notice: None) if quiet else inputs.notice
    try:
        with environment_kept():
            trainer = make_trainer(getattr(settings, "trainer", {}))
            frozen.load_for(trainer)
            yield frozen, trainer
    finally:
        frozen.unload()

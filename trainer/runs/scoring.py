"""Loads a model for a command, with that command's settings, notices and progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from trainer.config.settings import FillSettings, RunSettings
from trainer.progress import ProgressBar
from trainer.reporting.cells import display_name
from trainer.runs.inputs import Inputs

if TYPE_CHECKING:
    from trainer.scoring import Engine


@contextmanager
def scoring_with(
    model: str,
    settings: RunSettings | FillSettings,
    inputs: Inputs,
    *,
    label: str = "",
    quiet: bool = False,
    forecast: Callable[[float], None] | None = None,
) -> Iterator[tuple["Engine", ProgressBar]]:
    """Yields an engine and its progress bar, and frees the weights afterwards. A `quiet` engine gives no notices."""
    from trainer.scoring import Engine

    engine = Engine(model, (lambda message: None) if quiet else inputs.notice, **settings.engine_options)
    try:
        with inputs.terminal.progress(label or f"Scoring with {display_name(model)}", forecast) as bar:
            yield engine, bar
    finally:
        engine.unload()

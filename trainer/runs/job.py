"""What `life.conduct` asks of a study or of training, and what it gives them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import pandas as pd

from trainer.config.settings import RunSettings
from trainer.reporting.page import Page
from trainer.reporting.terminal import Terminal
from trainer.runs.folder import RunFolder
from trainer.runs.intake import Intake
from trainer.runs.record import Counts, Record
from trainer.runs.run import Run
from trainer.runs.tracking import Tracker

if TYPE_CHECKING:
    from trainer.models.loading import LoadedModel

S = TypeVar("S", bound=RunSettings)
T = TypeVar("T")


@dataclass
class Results:
    tables: dict[str, pd.DataFrame]  # by file name; with no ending, it is CSV
    counts: Counts = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # for run.json, and so for the page
    signatures: list[str] = field(default_factory=list)
    logged: dict[str, dict[str, Any]] = field(default_factory=dict)  # for wandb: by model, then by key
    bars: dict[str, dict[str, float]] = field(default_factory=dict)  # for wandb: by measure, then by model

    def log(self, model: str, key: str, value: float, charted: bool = True) -> None:
        self.logged.setdefault(model, {})[key] = value
        if charted:
            self.bars.setdefault(key, {})[model] = value


@dataclass(frozen=True)
class Bench:
    """The place of work, once a run has its folder."""

    record: Record
    terminal: Terminal
    folder: RunFolder
    tracker: Tracker
    leads: bool  # only the first process writes


class Job(ABC, Generic[S, T]):
    """The methods are called in the order in which they stand. T is what one model gives."""

    command: ClassVar[str] = "evaluate"
    uses: ClassVar[tuple[str, ...]] = ()  # the settings that it always honours; `accent` covers `accent.*`
    compared: ClassVar[tuple[str, ...]] = ()  # the tables that go to wandb
    needs_models: ClassVar[bool] = True
    saved = "Nothing was written."  # what an interrupted user is told

    def __init__(self, name: str, settings: S, intake: Intake) -> None:
        self.name, self.settings, self.intake = name, settings, intake

    @abstractmethod
    def read(self) -> None:
        """Reads the data. It imports no torch, so that a bad file is refused at once."""

    def open(self, model: str) -> "LoadedModel":
        """Fetches and checks a model, without its weights."""
        raise NotImplementedError

    @abstractmethod
    def prepare(self, models: Sequence["LoadedModel"]) -> Iterable[Any]:
        """The rows that the models will see. Their hash tells whether two runs have the same data."""

    def facts(self) -> dict[str, Any]:
        """What run.json should say from the start."""
        return {}

    def change_since(self, earlier: Path) -> str:
        """For a resumed run with the same rows from other files: what else has changed, if anything."""
        return ""

    def work(self, model: "LoadedModel", bench: Bench) -> T:
        raise NotImplementedError

    @abstractmethod
    def conclude(self, outcomes: list[T], bench: Bench) -> Results:
        """From what the models that did not fail gave. Every process comes here."""

    @staticmethod
    @abstractmethod
    def page(run: Run) -> Page:
        """From the run's folder alone, so that it can be shown again with no model."""

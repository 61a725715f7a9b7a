"""The interface between `runner.run_job` and a study or a training job."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import pandas as pd

from trainer.config.settings import RunSettings
from trainer.inputs.reading import Inputs
from trainer.models.model import LoadedModel
from trainer.reporting.page import Page, Row
from trainer.reporting.terminal import Terminal
from trainer.runs.folder import RunFolder
from trainer.runs.record import Counts, Record
from trainer.runs.run import Run

if TYPE_CHECKING:
    from trainer.runs.tracking import Tracker

S = TypeVar("S", bound=RunSettings)
T = TypeVar("T")


@dataclass
class Results:
    """Holds all that a job has to write and to log."""

    tables: dict[str, pd.DataFrame]  # by file name; with no ending, it is CSV
    counts: Counts = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # for run.json, and so for the page
    signatures: list[str] = field(default_factory=list)
    logged: dict[str, dict[str, Any]] = field(default_factory=dict)  # for wandb: by model, then by key
    bars: dict[str, dict[str, float]] = field(default_factory=dict)  # for wandb: by measure, then by model
    examples: dict[str, pd.DataFrame] = field(default_factory=dict)  # for --wandb.examples: by model

    def add_examples(self, table: pd.DataFrame, by: str = "model") -> None:
        self.examples |= {str(name): rows for name, rows in table.groupby(by, sort=False)}

    def log(self, model: str, key: str, value: float, charted: bool = True) -> None:
        self.logged.setdefault(model, {})[key] = value
        if charted:
            self.bars.setdefault(key, {})[model] = value


@dataclass(frozen=True)
class RunContext:
    """What a job can use once its run has a folder."""

    record: Record
    terminal: Terminal
    folder: RunFolder
    tracker: "Tracker"
    is_global_zero: bool  # as in Lightning: only the first process writes


class Job(ABC, Generic[S, T]):
    """A study or a training job. `run_job` calls its methods in the order in which they stand here.

    S is its class of settings, and T is what `run_model` returns for one model.
    """

    command: ClassVar[str] = "evaluate"
    wandb_tables: tuple[str, ...] = ()
    interrupted_note = "Nothing was written."  # tells an interrupted user what is kept

    def __init__(self, settings: S, inputs: Inputs) -> None:
        self.name = settings.job_name
        self.settings = settings
        self.inputs = inputs

    @abstractmethod
    def read_data(self) -> None:
        """Reads the data. It imports no torch, so that a bad file is refused at once."""

    def go_on_from(self, folder: Path, earlier: Record) -> None:
        """May take up what the run in a folder began with. It is called only where that run is to go on."""

    def model_names(self) -> list[str]:
        """Returns the models to open and run."""
        return getattr(self.settings, "models", [])

    def open_model(self, name: str) -> LoadedModel:
        """Fetches and checks a model, and returns it without its weights."""
        from trainer.models.loading import open_language_model

        return open_language_model(name)

    @abstractmethod
    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        """Returns the rows that the models will see. Their hash tells whether two runs have the same data."""

    def facts(self) -> dict[str, Any]:
        """Returns what run.json should say from the start, beside its usual keys."""
        return {}

    def data_change(self, earlier: Path) -> str:
        """Says how the data differs from that of the run in a folder, where its hash would not show it; or ''."""
        return ""

    def run_model(self, model: LoadedModel, context: RunContext) -> T:
        """Scores or trains one model. If it raises, the run goes on with the others."""
        raise NotImplementedError

    @abstractmethod
    def collect_results(self, outputs: list[T], context: RunContext) -> Results:
        """Returns the run's tables, from the output of each model that did not fail. Every process calls it."""

    def headlines(self, tables: Mapping[str, pd.DataFrame]) -> list[pd.DataFrame]:
        """Returns the `series.measures` that a series of models is to be drawn by, the main one first."""
        raise NotImplementedError

    @staticmethod
    @abstractmethod
    def page(run: Run) -> Page:
        """Builds the report from the run's folder alone, so that it can be shown again with no model."""

    @classmethod
    def report(cls, run: Run) -> Page:
        """Returns a run's whole report, which is its page unless it has several."""
        return cls.page(run)

    @classmethod
    def compare_runs(cls, first: Run, second: Run) -> Iterable[Row]:
        """Yields the tests of the second run's results less the first's. The two have the same data."""
        return ()

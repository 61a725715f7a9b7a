"""A run's loggers: a WandbLogger for each model or fit, and any that the config names. wandb never costs a result."""

import os
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pytorch_lightning.loggers import Logger, WandbLogger

from trainer.errors import cause_of
from trainer.reporting.cells import folder_names
from trainer.runs import wandb_content as content
from trainer.runs.folder import RunFolder
from trainer.runs.wandb_session import WandbSession
from trainer.runtime.named import named_loggers

# These go in a run's summary and get no panel, so that the panels are the results.
_DETAILS = ("/n", "/sd", "/ci_low", "/ci_high")
_EXAMPLE_FILES = ("examples.csv", "scores.csv", "parts.csv", "sites.csv", "train_pairs.csv", "test_pairs.csv")


class GuardedWandbLogger(WandbLogger):
    """Logs to a run that has been started, and reports a fault in place of raising it in the middle of a fit."""

    def __init__(self, run: Any, guard: Callable[[], Any]) -> None:
        super().__init__(experiment=run)
        self._guard = guard

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        defined = {key: value for key, value in metrics.items() if not pd.isna(value)}
        with self._guard():
            super().log_metrics(defined, step)


@dataclass
class _Loggers:
    """Those of one model or fit."""

    name: str
    named: list[Logger]
    wandb: GuardedWandbLogger | None = None


class Tracker:
    """Holds the loggers of the present model or fit. They stay open until the next's start, for the comparison."""

    def __init__(self, folder: RunFolder, notice: Callable[[str], None], enabled: bool, temporary: bool) -> None:
        """Logs nothing to wandb for a `temporary` folder, which will be deleted, unless it is to go online."""
        self._folder = folder
        self._notice = notice
        self._enabled = enabled
        self._temporary = temporary
        self._settings = folder.record.settings
        options = self._settings["wandb"]
        mode = (options["mode"] or os.environ.get("WANDB_MODE")) if enabled else "disabled"
        if temporary and mode != "online":
            if options["mode"] == "offline":
                notice("wandb keeps offline logs in the run folder, so it needs `out`.")
            mode = "disabled"
        self._session = WandbSession(folder.path, options, mode, notice)
        self._present: _Loggers | None = None
        self._aside: dict[str, _Loggers] = {}
        self._offline: list[str] = []
        self._address = ""

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self.close(exit_code=int(failure is not None))

    @property
    def is_open(self) -> bool:
        return self._present is not None

    @property
    def loggers(self) -> list[Logger]:
        if self._present is None:
            return []
        return [*filter(None, [self._present.wandb]), *self._present.named]

    def start(self, subject: str, seed: int | None = None, varied: Mapping[str, Any] | None = None) -> list[Logger]:
        """Starts and returns the loggers of a model, a corpus or a fit. `varied` sets a fit apart from its fellows."""
        self.finish()
        record = self._folder.record
        varied = varied or {}
        description = content.description(record, subject, seed, varied)
        subjects = list(dict.fromkeys([*(entry.model for entry in record.models), subject]))
        name = folder_names(subjects)[subject] + "".join(f"-{key}{value}" for key, value in varied.items())
        self._present = _Loggers(name if seed is None else f"{name}-seed{seed}", [])
        self._present.named = named_loggers(self._settings["trainer"], self.lightning_folder)
        for logger in self._present.named:
            logger.log_hyperparams(description["config"])
        with self._guarded():
            if self._session.is_enabled():
                self._folder.claim("wandb")
                self._present.wandb = GuardedWandbLogger(self._new_run(description), self._guarded)
        return self.loggers

    def lightning_folder(self) -> Path:
        """Returns where the present model's or fit's other loggers and callbacks write."""
        if self._enabled:
            self._folder.claim("lightning")
        return self._folder.path / "lightning" / (self._present.name if self._present else "")

    def log(self, values: Mapping[str, Any]) -> None:
        """Logs final results. An array goes to wandb alone, as a histogram."""
        arrays = {key: value for key, value in values.items() if isinstance(value, np.ndarray)}
        numbers = {key: value for key, value in values.items() if key not in arrays and not pd.isna(value)}
        self.summarise({key: value for key, value in numbers.items() if key.endswith(_DETAILS)})
        for logger in self.loggers:
            logger.log_metrics({key: value for key, value in numbers.items() if not key.endswith(_DETAILS)})
        with self._wandb_run() as run:
            spread = {key: array for key, array in arrays.items() if array.size and np.ptp(array) > 1e-9}
            if run and spread:
                run.log({key: self._session.wandb.Histogram(array, num_bins=32) for key, array in spread.items()})

    def summarise(self, values: Mapping[str, Any]) -> None:
        with self._wandb_run() as run:
            if run:
                run.summary.update(dict(values))

    def log_examples(self, examples: pd.DataFrame) -> None:
        """Logs a row for each example, if the user has asked for that."""
        with self._wandb_run() as run:
            if run and self._settings["wandb"]["examples"] and len(examples):
                if len(examples) > content.MAX_ROWS:
                    self._notice(f"A wandb table holds {content.MAX_ROWS:,} rows, so it has a sample of the examples.")
                run.log({"examples": content.table(self._session.wandb, content.with_example_ids(examples))})

    def log_model(self, folder: str) -> None:
        """Logs an exported model as an artifact, if the user has asked for that."""
        self._log_artifact(Path(folder).name, "model", sorted((self._folder.path / folder).iterdir()))

    def log_comparison(self, bars: Mapping[str, Mapping[str, float]], tables: Mapping[str, pd.DataFrame]) -> None:
        """Logs the charts and tables of all the models to the last run, with the run folder's files if asked for."""
        with self._wandb_run() as run:
            if run:
                logged = content.bar_charts(self._session.wandb, bars)
                for name, frame in tables.items():
                    if len(frame) > content.MAX_ROWS:
                        self._notice(f"{name}.csv has more rows than a wandb table holds, so it is not logged.")
                    elif len(frame):
                        logged[f"comparison/{name}"] = content.table(self._session.wandb, frame)
                run.log(logged)
        record = self._folder.record
        names = [name for name in record.files if "/" not in name and name.endswith((".csv", ".yaml"))]
        examples = [self._folder.path / name for name in names if name in _EXAMPLE_FILES]
        results = [self._folder.path / name for name in names if name not in _EXAMPLE_FILES]
        self._log_artifact(f"{record.study}-examples", "dataset", examples)
        self._log_artifact(f"{record.study}-results", "results", results)

    def log_series(self, series: pd.DataFrame) -> None:
        """Logs each measure of a series as a curve, in a run of its own."""
        self.start("series")
        with self._wandb_run() as run:
            if run and len(series):
                run.define_metric(content.SERIES_X, hidden=True)
                run.define_metric("series/*", step_metric=content.SERIES_X)
                for values in content.series_rows(series):
                    run.log(values)
                run.log({"comparison/series": content.table(self._session.wandb, series)})

    def set_aside(self, key: str) -> None:
        """Keeps the present loggers open while others start, since they may have more to log."""
        if self._present:
            self._aside[key] = self._present
            self._present = None

    def take_up(self, key: str) -> None:
        """Goes on with loggers that were set aside. If there are none, none is open."""
        self.finish()
        self._present = self._aside.pop(key, None)

    def finish(self, exit_code: int = 0) -> None:
        present = self._present
        self._present = None
        if present:
            self._finish(present, exit_code)

    def finish_those_aside(self) -> None:
        while self._aside:
            self._finish(self._aside.popitem()[1], 0)

    def close(self, exit_code: int = 0) -> None:
        self.finish_those_aside()
        self.finish(exit_code)
        with self._guarded():
            self._session.close()

    def whereabouts(self) -> str:
        if self._offline and not self._temporary:
            folder = shlex.quote(str(Path(self._offline[0]).parent))
            runs = shlex.quote(self._offline[0]) if len(self._offline) == 1 else f"{folder}/offline-run-*"
            return f"wandb logged offline. To upload: wandb sync {runs}"
        return f"wandb: {self._address}" if self._address else ""

    def _new_run(self, description: Mapping[str, Any]) -> Any:
        run = self._session.new_run(**description)
        if run.offline:
            self._offline.append(os.path.relpath(run.settings.sync_dir))
        else:
            self._address = run.project_url
        # WandbLogger does this for a run that it starts itself, but it would take over a run of the caller's.
        run.define_metric(content.STEP, hidden=True)
        run.define_metric("epoch", hidden=True)
        for curves in ("train/*", "val/*", "held_out/*"):
            run.define_metric(curves, step_metric=content.STEP, step_sync=True)
        return run

    def _log_artifact(self, name: str, kind: str, files: list[Path]) -> None:
        with self._wandb_run() as run:
            if run and self._settings["wandb"]["artifacts"] and files:
                run.log_artifact(content.artifact(self._session.wandb, name, kind, files))

    def _finish(self, loggers: _Loggers, exit_code: int) -> None:
        for logger in loggers.named:
            logger.finalize("failed" if exit_code else "success")
        if loggers.wandb:
            with self._guarded():
                loggers.wandb.experiment.finish(exit_code=exit_code)

    @contextmanager
    def _wandb_run(self) -> Iterator[Any]:
        """Yields the present wandb run, or None, to a block whose faults are only reported."""
        is_working = self._present and self._present.wandb and self._session.mode != "disabled"
        with self._guarded():
            yield self.loggers[0].experiment if is_working else None

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except Exception as error:
            if self._session.mode != "disabled":
                self._notice(f"wandb failed ({cause_of(error)}). The run goes on, and its folder has every result.")
            self._session.mode = "disabled"

"""Whole runs from Python. The commands are these same jobs, with a terminal."""

import os
import pkgutil
import signal
import tempfile
import threading
from pathlib import Path
from typing import Any

from trainer.config.evaluate import STUDIES
from trainer.config.files import flattened, load_run_settings
from trainer.config.settings import RunSettings
from trainer.config.train import JOBS
from trainer.corpora.frames import with_frames_saved
from trainer.errors import ClozeprobeError, explain_os_error
from trainer.inputs.reading import Inputs
from trainer.models.model import remote_code
from trainer.reporting.terminal import Terminal
from trainer.resources import cache_home
from trainer.runs.job import Job
from trainer.runs.run import Run, finished_record
from trainer.runs.runner import run_job
from trainer.runs.series import with_series_models
from trainer.runtime.environment import environment_kept
from trainer.runtime.interrupts import Interrupted

# Runs share torch's random state, and the process's environment.
_ONE_AT_A_TIME = threading.RLock()


def evaluate(config: str | os.PathLike[str] | None = None, *, progress: bool = True, **settings: Any) -> Run:
    """Runs a study with frozen models, as `evaluate.py` does.

    `config` is a preset or a YAML file. Any setting overrides it, a section as a dict: `accent={"max_pairs": 100}`.
    `data` may be a DataFrame. There is no run folder unless `out` names one.
    With `progress`, notices and progress go to stderr.
    """
    return _run("evaluate", config, settings, progress)


def train(config: str | os.PathLike[str] | None = None, *, progress: bool = True, **settings: Any) -> Run:
    """Fine-tunes, as `train.py` does, with the arguments of `evaluate`. The models are kept only with `out`."""
    return _run("train", config, settings, progress)


def load_run(path: str | os.PathLike[str]) -> Run:
    """Returns the finished run in a folder. It needs no model."""
    folder = Path(path).expanduser()
    record = finished_record(folder)
    return Run(folder, record, job_class(record.study).report)


def job_for(settings: RunSettings, terminal: Terminal) -> Job[Any, Any]:
    """Returns the study or the training job that the settings ask for."""
    settings = with_series_models(settings)
    return job_class(settings.job_name)(settings, Inputs(settings, terminal))


def job_class(name: str) -> type[Job[Any, Any]]:
    """Returns the class of a study or a training job, by the name in a run's record."""
    kinds = {kind().job_name: kind for kind in [*STUDIES.values(), *JOBS.values()]}
    if name not in kinds:
        raise ClozeprobeError(f"This clozeprobe has no study '{name}'. Open the run with the one that made it.")
    return pkgutil.resolve_name(kinds[name].job_class)


def _run(command: str, config: str | os.PathLike[str] | None, given: dict[str, Any], progress: bool) -> Run:
    terminal = Terminal(quiet=not progress)
    config = None if config is None else os.fspath(config)
    try:
        with _ONE_AT_A_TIME, environment_kept(), tempfile.TemporaryDirectory(prefix="clozeprobe-") as scratch:
            if "data" in given:  # a run that is kept needs its data for as long as its config.yaml is to work
                folder = cache_home() / "frames" if given.get("out") else Path(scratch)
                given = given | {"data": with_frames_saved(given["data"], folder)}
            settings = load_run_settings(command, config, flattened(given))
            with remote_code(getattr(settings, "trust_remote_code", False)):
                run = run_job(job_for(settings, terminal), terminal, from_python=True)
    except Interrupted as stop:
        signal.raise_signal(stop.signal_number)  # it waited for a fit to be saved, and is now the caller's
        raise KeyboardInterrupt from None
    except OSError as error:
        raise ClozeprobeError(explain_os_error(error)) from error
    assert run is not None
    return run

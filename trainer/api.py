"""Whole runs from Python. The commands are these same jobs, with a terminal."""

import os
import pkgutil
import signal
import tempfile
import threading
from functools import partial
from pathlib import Path
from typing import Any

from trainer.comparison.prompts import BY_PROMPT, PromptedJob, prompts_page
from trainer.config.evaluate import EvaluateSettings
from trainer.config.files import flattened, load_settings
from trainer.config.settings import RunSettings
from trainer.config.train import TrainSettings
from trainer.corpora.frames import with_frames_saved
from trainer.errors import ClozeprobeError, explain_os_error
from trainer.inputs.reading import Inputs
from trainer.models.model import remote_code
from trainer.reporting.terminal import Terminal
from trainer.resources import cache_home
from trainer.runs.job import Job
from trainer.runs.run import Run, finished_record
from trainer.runs.runner import run_job
from trainer.runtime.environment import environment_kept
from trainer.runtime.interrupts import Interrupted
from trainer.studies import STUDIES, check_study
from trainer.training import JOBS

# Runs share torch's random state, and the process's environment.
_ONE_AT_A_TIME = threading.RLock()


def evaluate(config: str | os.PathLike[str] | None = None, *, progress: bool = True, **settings: Any) -> Run:
    """Runs a study with frozen models, as `evaluate.py` does.

    `config` is a preset or a YAML file. Any setting overrides it, a section as a dict: `accent={"max_pairs": 100}`.
    `data` may be a DataFrame. There is no run folder unless `out` names one.
    With `progress`, notices and progress go to stderr.
    """
    return _run(EvaluateSettings, "evaluate", config, settings, progress)


def train(config: str | os.PathLike[str] | None = None, *, progress: bool = True, **settings: Any) -> Run:
    """Fine-tunes, as `train.py` does, with the arguments of `evaluate`. The models are kept only with `out`."""
    return _run(TrainSettings, "train", config, settings, progress)


def load_run(path: str | os.PathLike[str]) -> Run:
    """Returns the finished run in a folder. It needs no model."""
    record = finished_record(folder := Path(path).expanduser())
    page = _job_class(record.study).page
    return Run(folder, record, partial(prompts_page, page) if BY_PROMPT in record.facts else page)


def job_for(settings: RunSettings, terminal: Terminal) -> Job[Any, Any]:
    """Returns the study or the training job that the settings ask for."""
    kind, inputs = _job_class(settings.job_name), Inputs(settings, terminal)
    if isinstance(settings, EvaluateSettings) and len(settings.prompt) > 1 and getattr(kind, "takes_context", False):
        return PromptedJob(kind, settings, inputs)
    job: Job[Any, Any] = kind(settings.job_name, settings, inputs)
    return job


def _job_class(name: str) -> Any:
    if name not in JOBS:
        check_study(name)
    return pkgutil.resolve_name((JOBS | STUDIES)[name])


def _run(
    kind: type[RunSettings], command: str, config: str | os.PathLike[str] | None, given: dict[str, Any], progress: bool
) -> Run:
    terminal = Terminal(quiet=not progress)
    try:
        with _ONE_AT_A_TIME, environment_kept(), tempfile.TemporaryDirectory(prefix="clozeprobe-") as scratch:
            if "data" in given:  # a run that is kept needs its data for as long as its config.yaml is to work
                folder = cache_home() / "frames" if given.get("out") else Path(scratch)
                given = given | {"data": with_frames_saved(given["data"], folder)}
            settings = load_settings(kind, command, None if config is None else os.fspath(config), flattened(given))
            with remote_code(settings.trust_remote_code):
                run = run_job(job_for(settings, terminal), terminal, from_python=True)
    except Interrupted as stop:
        signal.raise_signal(stop.signal_number)  # it waited for a fit to be saved, and is now the caller's
        raise KeyboardInterrupt from None
    except OSError as error:
        raise ClozeprobeError(explain_os_error(error)) from error
    assert run is not None
    return run

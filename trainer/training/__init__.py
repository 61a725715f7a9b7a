"""What `train` runs: examples, fits and results."""

from typing import Any

from trainer.config.settings import RunSettings
from trainer.runs.job import Job
from trainer.training.classification import Classification

JOBS: dict[str, type[Job[Any, Any]]] = {"classification": Classification}


def job_name(settings: RunSettings) -> str:
    return "classification"

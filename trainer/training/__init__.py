"""What `train` runs: examples, fits and results."""

from typing import Any

from trainer.config.settings import RunSettings
from trainer.config.train import TrainSettings
from trainer.runs.job import Job
from trainer.training.adapt.job import Adapt
from trainer.training.classification import Classification

JOBS: dict[str, type[Job[Any, Any]]] = {"classification": Classification, "adapt": Adapt}


def job_name(settings: RunSettings) -> str:
    return "adapt" if isinstance(settings, TrainSettings) and settings.job == "adapt" else "classification"

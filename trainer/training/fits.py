"""What training jobs share: their base class, the description and the result of a fit, and its tables and curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from trainer.config.train import TrainSettings
from trainer.inputs.reading import Inputs
from trainer.reporting import plots
from trainer.reporting.page import Plot
from trainer.runs.job import Job
from trainer.runs.record import Record
from trainer.runs.run import Run

T = TypeVar("T")
_FIT_COLUMNS = ("english_share", "fold", "seed")  # what tells the fits of one model apart in metrics.csv


class TrainingJob(Job[TrainSettings, T]):
    """A job of `train`. Its `run_model` calls `fitting.fit` for each fit that it wants."""

    command = "train"
    uses: tuple[str, ...] = (
        *"epochs batch_size lr eps weight_decay warmup clip freeze dropout seeds".split(),
        *"limit trainer checkpoint_minutes resume lora gradient_checkpointing".split(),
    )
    interrupted_note = "The run is saved up to its last step."

    def __init__(self, name: str, settings: TrainSettings, inputs: Inputs) -> None:
        super().__init__(name, settings, inputs)
        inputs.log.notices += settings.overruled()


@dataclass(frozen=True)
class FitSpec:
    """Names one fit that is to be run: a model, a seed and its settings."""

    model: str
    seed: int
    settings: TrainSettings
    varied: dict[str, Any]  # what sets it apart from the model's other fits: swept settings, a fold or a share

    @property
    def key(self) -> dict[str, Any]:
        return {"model": self.model, "seed": self.seed}


@dataclass(frozen=True)
class FitResult:
    """A finished fit: where its model is, and its history."""

    spec: FitSpec
    folder: str  # inside the run's
    chosen_epoch: int
    steps: list[dict[str, Any]]
    epochs: list[dict[str, Any]]


def history_tables(fits: Sequence[FitResult]) -> dict[str, pd.DataFrame]:
    return {
        "metrics": pd.DataFrame(
            fit.spec.key | row | {"chosen": row["epoch"] == fit.chosen_epoch} | fit.spec.varied
            for fit in fits
            for row in fit.epochs
        ),
        "steps": pd.DataFrame(fit.spec.key | row | fit.spec.varied for fit in fits for row in fit.steps),
    }


def signatures(fits: Sequence[FitResult], record: Record, method: str) -> list[str]:
    def signature(spec: FitSpec) -> str:
        settings = spec.settings
        recipe = {"epochs": settings.lightning["max_epochs"], "steps": settings.trainer.get("max_steps")}
        recipe |= {"lr": settings.lr, "layers": settings.layers, "freeze": settings.freeze, "folds": settings.folds}
        recipe["lora"] = settings.lora.rank
        return record.signature(spec.model, method, **recipe, fits=",".join(map(str, settings.seeds)))

    return list(dict.fromkeys(signature(fit.spec) for fit in fits))


def loss_curves(runs: Mapping[str, Run]) -> Plot:
    """Returns the curves of each labelled run, overlaid."""
    panels = {
        "loss": plots.CurvePanel("Training loss", "step", {}, may_be_log=True),
        "val_loss": plots.CurvePanel("Validation loss", "epoch", {}, may_be_log=True),
        "val_mcc": plots.CurvePanel("Validation MCC", "epoch", {}),
    }
    for label, run in runs.items():
        for column, panel in panels.items():
            frame = run.tables["steps" if panel.x_label == "step" else "metrics"]
            apart = [key for key in _FIT_COLUMNS if key in frame and frame[key].nunique() > 1]
            fits = frame.dropna(subset=column).groupby(["model", *apart], sort=False) if column in frame else ()
            for (model, *values), part in fits:
                told = (f"{key.removeprefix('english_')} {value}" for key, value in zip(apart, values, strict=True))
                name = ", ".join(filter(None, [label, run.names[str(model)], *told]))
                smooth = part[column].rolling(max(1, len(part) // 40), min_periods=1).mean()
                panel.lines[name] = part[panel.x_label].tolist(), smooth.tolist()
    figure = plots.curves([panel for panel in panels.values() if panel.lines])
    return Plot("loss", "Learning curves", figure, "A curve of 80 steps or more is a running mean.")

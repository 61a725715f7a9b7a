"""What training jobs share: their base class, the description and the result of a fit, and its tables and curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from trainer.config.train import TrainSettings
from trainer.inputs.reading import Inputs
from trainer.reporting import plots
from trainer.reporting.page import Plot
from trainer.reporting.references import cite
from trainer.runs.description import listed
from trainer.runs.job import Job
from trainer.runs.record import Record
from trainer.runs.run import Run

S = TypeVar("S", bound=TrainSettings)
T = TypeVar("T")
_FIT_COLUMNS = ("english_share", "fold", "seed")  # what tells the fits of one model apart in metrics.csv


class TrainingJob(Job[S, T]):
    """A job of `train`. Its `run_model` calls `fitting.fit` for each fit that it wants."""

    command = "train"
    interrupted_note = "The run is saved up to its last step."

    def __init__(self, settings: S, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        inputs.log.notices += settings.notices()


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

    @property
    def described(self) -> str:
        return ", ".join(f"{key} {value}" for key, value in (self.varied | {"seed": self.seed}).items())


@dataclass(frozen=True)
class FitResult:
    """A finished fit: where its model is, and its history."""

    spec: FitSpec
    folder: str  # inside the run's
    chosen_epoch: int
    steps: list[dict[str, Any]]
    epochs: list[dict[str, Any]]


def history_tables(fits: Sequence[FitResult]) -> dict[str, pd.DataFrame]:
    """Returns metrics.csv, with a row for each epoch of each fit, and steps.csv."""
    epochs = []
    steps = []
    for fit in fits:
        spec = fit.spec
        epochs += [spec.key | row | {"chosen": row["epoch"] == fit.chosen_epoch} | spec.varied for row in fit.epochs]
        steps += [spec.key | row | spec.varied for row in fit.steps]
    return {"metrics": pd.DataFrame(epochs), "steps": pd.DataFrame(steps)}


def signatures(fits: Sequence[FitResult], record: Record, method: str) -> list[str]:
    def signature(spec: FitSpec) -> str:
        settings = spec.settings
        recipe = {"epochs": settings.epochs, "steps": settings.trainer.get("max_steps")}
        recipe |= {key: dict(settings).get(key) for key in ("lr", "layers", "freeze", "folds")}
        recipe["lora"] = settings.lora.rank
        recipe["fits"] = ",".join(map(str, settings.seeds))
        return record.signature(spec.model, method, **recipe)

    return list(dict.fromkeys(signature(fit.spec) for fit in fits))


def recipe(run: Run) -> str:
    """Returns the sentences of a methods paragraph that say how a run's models were trained."""
    config = run.config
    if "lr" not in config:
        return ""
    swept = {key: values for key, values in config.get("sweep", {}).items() if values}

    def value(key: str) -> str:
        return " or ".join(f"{tried:g}" for tried in swept.get(key) or [config[key]])

    lora = config.get("lora", {}).get("rank")
    trained = f"a low-rank adapter (LoRA) of rank {lora}" if lora else "each model"
    rise = f"began at {value('lr')}"
    if config["warmup"] or "warmup" in swept:
        rise = f"rose to {value('lr')} over a share of {value('warmup')} of the steps"
    clipping = f"gradients were clipped at {value('clip')}" if config["clip"] else "no gradient was clipped"
    epochs = "1 epoch" if value("epochs") == "1" else f"{value('epochs')} epochs"
    seeds = ("seeds " if config["seeds"][1:] else "seed ") + listed(map(str, config["seeds"]))
    sentences = [
        f"We trained {trained} with AdamW {cite('loshchilov2019')} for {epochs}, in batches of "
        f"{value('batch_size')}, with the {seeds}. The learning rate {rise}, and fell linearly to 0. "
        f"Weight decay was {value('weight_decay')}, and {clipping}."
    ]
    if config.get("layers"):
        sentences.append(f"Only the lowest {value('layers')} layers were kept.")
    if config.get("freeze") is not None:
        layers = f" and the lowest {value('freeze')} layers" if config["freeze"] else ""
        sentences.append(f"The embeddings{layers} were frozen.")
    if config.get("dropout") is False:
        sentences.append("Dropout was off.")
    if config.get("trainer"):
        options = ", ".join(f"{key}={option}" for key, option in config["trainer"].items())
        sentences.append(f"Lightning's Trainer had {options}.")
    if swept:
        sentences.append(f"We chose {', '.join(swept)} on the validation split.")
    return " ".join(sentences)


def loss_curves(runs: Mapping[str, Run]) -> Plot:
    """Returns the curves of each labelled run, overlaid."""
    panels = {
        "loss": plots.CurvePanel("Training loss", "step", {}, may_be_log=True),
        "val_loss": plots.CurvePanel("Validation loss", "epoch", {}, may_be_log=True),
        "val_mcc": plots.CurvePanel("Validation MCC", "epoch", {}),
    }
    for label, run in runs.items():
        for column, panel in panels.items():
            history = run.shown("steps" if panel.x_label == "step" else "metrics")
            if column not in history:
                continue
            apart = [key for key in _FIT_COLUMNS if key in history and history[key].nunique() > 1]
            for (model, *values), rows in history.dropna(subset=column).groupby(["model", *apart], sort=False):
                details = [f"{key.removeprefix('english_')} {value}" for key, value in zip(apart, values, strict=True)]
                name = ", ".join(filter(None, [label, str(model), *details]))
                smooth = rows[column].rolling(max(1, len(rows) // 40), min_periods=1).mean()
                panel.lines[name] = rows[panel.x_label].tolist(), smooth.tolist()
    figure = plots.curves([panel for panel in panels.values() if panel.lines])
    return Plot("loss", "Learning curves", figure, "A curve of 80 steps or more is a running mean.")

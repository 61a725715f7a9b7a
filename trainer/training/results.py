"""The tables of a training run."""

from typing import TYPE_CHECKING

import pandas as pd

from trainer.config.train import TrainSettings
from trainer.runs.job import Results
from trainer.runs.record import Record
from trainer.stats import classification
from trainer.stats.baselines import predict_baselines

if TYPE_CHECKING:
    from trainer.training.fitting import Fit

_PREDICTIONS = "model seed split item_id kind text label p_acceptable source_id subject".split()


def results(settings: TrainSettings, record: Record, examples: pd.DataFrame, fits: list["Fit"]) -> Results:
    train, held_out = examples[examples["split"] == "train"], examples[examples["split"] != "train"]

    def rated(model: str, seed: int, probabilities: object) -> pd.DataFrame:
        return held_out.assign(model=model, seed=seed, p_acceptable=probabilities)[_PREDICTIONS]

    predictions = pd.concat([rated(fit.model, fit.seed, fit.p_acceptable) for fit in fits], ignore_index=True)
    guesses = predict_baselines(train["text"].tolist(), train["label"].tolist(), held_out["text"].tolist())
    baselines = pd.concat([rated(name, settings.seed, found) for name, found in guesses.items()], ignore_index=True)
    everyone = pd.concat([predictions, baselines], ignore_index=True)
    split = record.facts["reported_split"]
    reported, measured = everyone[everyone["split"] == split], classification.results(everyone)
    tables = {
        "metrics": pd.DataFrame(
            {"model": fit.model, "seed": fit.seed, **row, "chosen": row["epoch"] == fit.chosen_epoch}
            for fit in fits
            for row in fit.epochs
        ),
        "steps": pd.DataFrame({"model": fit.model, "seed": fit.seed, **row} for fit in fits for row in fit.steps),
        "predictions": predictions,
        "baselines": baselines,
        "results": measured,
        "summary": classification.summarise(measured),
        "breakdown": classification.breakdown(everyone),
        "contrasts": classification.contrasts(reported, settings.seed),
    }
    if len(pairs := _pairs(held_out[held_out["split"] == split])):
        tables["test_pairs"] = pairs
        tables["pairs"] = classification.pair_accuracy(reported[reported["source_id"].isin(pairs["item_id"])])

    recipe = {
        "epochs": settings.lightning["max_epochs"],
        "steps": settings.trainer.get("max_steps"),
        "lr": settings.lr,
        "fits": ",".join(map(str, settings.seeds)),
    }
    signatures = [record.signature(model, "classifier", **recipe) for model in dict.fromkeys(f.model for f in fits)]
    means = measured[measured["split"] == split].groupby("model", sort=False)[list(classification.MEASURES)].mean()
    return Results(tables, signatures=signatures, bars={f"{split}/{name}": means[name].to_dict() for name in means})


def _pairs(examples: pd.DataFrame) -> pd.DataFrame:
    """The sources with one good and one bad example, as a table that `evaluate` reads."""
    single = examples[~examples.duplicated(["source_id", "label"], keep=False)]
    good, bad = (single[single["label"] == label] for label in (1, 0))
    both = good[["source_id", "text"]].merge(bad[["source_id", "text", "kind"]], on="source_id")
    return both.set_axis(["item_id", "good", "bad", "group"], axis=1)

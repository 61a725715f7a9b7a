"""The tables of a training run."""

from typing import TYPE_CHECKING

import pandas as pd

from trainer.config.settings import TrainSettings
from trainer.stats import classification
from trainer.stats.baselines import predict_baselines
from trainer.studies.session import Session

if TYPE_CHECKING:
    from trainer.studies.fitting import Fit

_PREDICTIONS = "model seed split item_id kind text label p_acceptable source_id subject".split()


def write(settings: TrainSettings, session: Session, examples: pd.DataFrame, fits: list["Fit"]) -> None:
    train, held_out = examples[examples["split"] == "train"], examples[examples["split"] != "train"]

    def rated(model: str, seed: int, probabilities: object) -> pd.DataFrame:
        return held_out.assign(model=model, seed=seed, p_acceptable=probabilities)[_PREDICTIONS]

    predictions = pd.concat([rated(fit.model, fit.seed, fit.p_acceptable) for fit in fits], ignore_index=True)
    guesses = predict_baselines(train["text"].tolist(), train["label"].tolist(), held_out["text"].tolist())
    baselines = pd.concat([rated(name, settings.seed, found) for name, found in guesses.items()], ignore_index=True)
    everyone = pd.concat([predictions, baselines], ignore_index=True)
    split = session.record["reported_split"]
    reported, results = everyone[everyone["split"] == split], classification.results(everyone)
    tables = {
        "metrics": pd.DataFrame(
            {"model": fit.model, "seed": fit.seed, **row, "chosen": row["epoch"] == fit.chosen_epoch}
            for fit in fits
            for row in fit.epochs
        ),
        "steps": pd.DataFrame({"model": fit.model, "seed": fit.seed, **row} for fit in fits for row in fit.steps),
        "predictions": predictions,
        "baselines": baselines,
        "results": results,
        "summary": classification.summarise(results),
        "breakdown": classification.breakdown(everyone),
        "contrasts": classification.contrasts(reported, settings.seed),
    }
    if len(pairs := _pairs(held_out[held_out["split"] == split])):
        tables["test_pairs"] = pairs
        tables["pairs"] = classification.pair_accuracy(reported[reported["source_id"].isin(pairs["item_id"])])
    for name, frame in tables.items():
        session.folder.write(f"{name}.csv", frame)

    recipe = {"epochs": settings.epochs, "lr": settings.lr, "fits": ",".join(map(str, settings.seeds))}
    models = dict.fromkeys(fit.model for fit in fits)
    session.record["signatures"] += [session.signature(model, "classifier", **recipe) for model in models]
    means = results[results["split"] == split].groupby("model", sort=False)[list(classification.MEASURES)].mean()
    session.tracker.log_comparison({f"{split}/{name}": means[name].to_dict() for name in means})


def _pairs(examples: pd.DataFrame) -> pd.DataFrame:
    """The sources with one good and one bad example, as a table that `evaluate` reads."""
    single = examples[~examples.duplicated(["source_id", "label"], keep=False)]
    good, bad = (single[single["label"] == label] for label in (1, 0))
    both = good[["source_id", "text"]].merge(bad[["source_id", "text", "kind"]], on="source_id")
    return both.set_axis(["item_id", "good", "bad", "group"], axis=1)

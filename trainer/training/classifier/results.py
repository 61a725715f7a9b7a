"""The tables of a classifier's run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pandas as pd

from trainer.config.train import ClassifierSettings
from trainer.runs.job import Results
from trainer.runs.record import Record
from trainer.stats.classification import MEASURES
from trainer.stats.units import repeats_notice
from trainer.training.classifier import statistics
from trainer.training.classifier.baselines import TOPIC, predict_baselines, predict_by_topic
from trainer.training.classifier.selection import sweep_table
from trainer.training.classifier.transfer import transfer_table
from trainer.training.fits import FitResult, FitSpec, history_tables, signatures

_PREDICTIONS = "model seed split item_id kind text label p_acceptable source_id subject fold data context topic".split()
_PRONOUNS = "model seed item_id source_id edit overt dropped p_overt p_dropped fold context".split()
_LANGUAGES = ["train_language", "test_language", "tested_on"]


@dataclass
class ClassifierOutput:
    """The fits and predictions of one model. The first three lists have an entry for each fit that was tested."""

    fits: list[FitResult] = field(default_factory=list)
    predictions: list[pd.DataFrame] = field(default_factory=list)
    pronouns: list[pd.DataFrame] = field(default_factory=list)
    transfer: list[pd.DataFrame] = field(default_factory=list)  # these two only where there are several languages
    transfer_pronouns: list[pd.DataFrame] = field(default_factory=list)
    frozen: list[pd.DataFrame] = field(default_factory=list)
    tried: list[FitResult | FitSpec] = field(default_factory=list)  # every fit of a sweep; a failed one has no result


def results(
    settings: ClassifierSettings, record: Record, folds: list[pd.DataFrame], outputs: list[ClassifierOutput]
) -> Results:
    """Returns the run's tables. `folds` has the examples as each fold splits them."""
    split = record.facts["reported_split"]
    fits = [fit for output in outputs for fit in output.fits]
    predictions = _stacked((frame for output in outputs for frame in output.predictions), _PREDICTIONS)
    pronouns = _stacked((frame for output in outputs for frame in output.pronouns), _PRONOUNS)
    frozen = [frame for output in outputs for frame in output.frozen]
    baselines = _stacked([*_baselines(folds, settings), *frozen], _PREDICTIONS)
    everyone = pd.concat([predictions, baselines], ignore_index=True)
    measured = statistics.results(everyone)
    # Each example is tested in one fold, so together the folds are one test split.
    reported = everyone[everyone["split"] == split].drop(columns="fold", errors="ignore")
    tables = history_tables(fits) | {
        "predictions": predictions,
        "baselines": baselines,
        "results": measured,
        "summary": statistics.summarise(measured),
        "breakdown": statistics.breakdown(reported if settings.folds else everyone),
        "contrasts": statistics.contrasts(reported, pronouns),
    }
    if len(pronouns):
        tables["pronoun_pairs"] = pronouns
    if outputs[0].transfer:
        rated = _stacked((frame for output in outputs for frame in output.transfer), [*_PREDICTIONS, *_LANGUAGES])
        paired = _stacked(
            (frame for output in outputs for frame in output.transfer_pronouns), [*_PRONOUNS, *_LANGUAGES]
        )
        tables |= {"transfer": transfer_table(rated, paired), "transfer_predictions": rated, "transfer_pairs": paired}
    pairs = _pairs(pd.concat([fold[fold["split"] == split] for fold in folds]))
    if len(pairs) and "annotators" not in record.facts:  # two sentences of one learner are no minimal pair
        tables["test_pairs"] = pairs
        tables["pairs"] = statistics.pair_accuracy(reported[reported["source_id"].isin(pairs["item_id"])])
    if settings.sweep.swept:
        sweep = sweep_table([fit for output in outputs for fit in output.tried])
        tables["sweep"] = sweep.assign(chosen=sweep["folder"].isin([fit.folder for fit in fits]))

    tested = reported.drop_duplicates("item_id")
    n_repeats = len(tested) - len(statistics.without_repeats(tested))
    means = measured[measured["split"] == split].groupby("model", sort=False)[list(MEASURES)].mean()
    return Results(
        tables,
        notices=[repeats_notice(n_repeats, f"{split} example(s)", "measure and test")],
        signatures=signatures(fits, record, "classifier"),
        bars={f"{split}/{name}": means[name].to_dict() for name in means},
    )


def _stacked(frames: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(frames, ignore_index=True).filter(columns)


def _baselines(folds: list[pd.DataFrame], settings: ClassifierSettings) -> Iterator[pd.DataFrame]:
    for number, examples in enumerate(folds, 1):
        train = examples[examples["split"] == "train"]
        held_out = examples[examples["split"] != "train"]
        key = {"seed": settings.seed} | ({"fold": number} if settings.folds else {})
        guesses = predict_baselines(train["text"].tolist(), train["label"].tolist(), held_out["text"].tolist())
        if "topic" in examples:
            guesses[TOPIC] = predict_by_topic(train, held_out)
        for name, probabilities in guesses.items():
            yield held_out.assign(model=name, p_acceptable=probabilities, **key)


def _pairs(examples: pd.DataFrame) -> pd.DataFrame:
    """Returns the sources with one good and one bad example, as a table that `evaluate` reads."""
    single = examples[~examples.duplicated(["source_id", "label"], keep=False)]
    good = single[single["label"] == 1]
    bad = single[single["label"] == 0]
    both = good[["source_id", "text"]].merge(bad[["source_id", "text", "kind"]], on="source_id")
    return both.set_axis(["item_id", "good", "bad", "group"], axis=1)

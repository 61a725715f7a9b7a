"""How well classifiers did on held-out examples: overall, by kind of example, and against each other."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from trainer.corpora.items import BAD, GOOD, OVERALL
from trainer.pairs.margins import margins
from trainer.stats.classification import MEASURES, accepts, measure
from trainer.stats.estimates import Estimate, compare, estimate
from trainer.stats.inference import accuracy, adjust, contrast_table, model_pairs, unpaired_test
from trainer.stats.units import content_of, distinct
from trainer.training.classifier.baselines import FROZEN, is_baseline

_FIT = ["model", "seed", "split"]


def without_repeats(predictions: pd.DataFrame) -> pd.DataFrame:
    """Returns the predictions of the examples that count in a test, under the sources that it is to cluster by."""
    examples = predictions.drop_duplicates("item_id").sort_values("item_id")  # the same choice in any two runs
    counted = distinct(examples.assign(content=examples["text"]), apart="label")
    source_of = counted.set_index("item_id")["source_id"]
    kept = predictions[predictions["item_id"].isin(source_of.index)]
    return kept.assign(source_id=kept["item_id"].map(source_of))


def measure_distinct(predictions: pd.DataFrame) -> dict[str, Any]:
    """Returns the measures of one fit's predictions, in which equal examples count once."""
    counted = predictions.drop_duplicates(["text", "label"])
    return measure(counted["label"].to_numpy(), counted["p_acceptable"].to_numpy())


def results(predictions: pd.DataFrame) -> pd.DataFrame:
    key = [name for name in [*_FIT, "fold"] if name in predictions]
    return pd.DataFrame(
        dict(zip(key, fit, strict=True)) | measure_distinct(part) for fit, part in predictions.groupby(key, sort=False)
    )


def breakdown(predictions: pd.DataFrame) -> pd.DataFrame:
    """Returns the same measures by subject, file, topic and kind.

    A kind of error is measured with the positives of its sources.
    """
    rows = []
    for fit, part in predictions.groupby(_FIT, sort=False):
        key = dict(zip(_FIT, fit, strict=True))
        for subject, alike in part[part["subject"] != ""].groupby("subject"):
            rows.append(key | {"by": "subject", "group": subject} | measure_distinct(alike))
        for column in ("data", "topic"):
            if column in part and part[column].nunique() > 1:
                for name, alike in part.groupby(column):
                    rows.append(key | {"by": column, "group": name} | measure_distinct(alike))
        if part["kind"].nunique() > 1:
            for kind, alike in part.groupby("kind"):
                if not alike["label"].any():
                    partners = part[(part["label"] == 1) & part["source_id"].isin(alike["source_id"])]
                    alike = pd.concat([alike, partners])
                rows.append(key | {"by": "kind", "group": kind} | measure_distinct(alike))
    return pd.DataFrame(rows, columns=None if rows else [*_FIT, "by", "group", "n", *MEASURES])


def pair_accuracy(predictions: pd.DataFrame) -> pd.DataFrame:
    """Returns how often the good side of a generated pair is rated higher, as frozen models are judged."""
    sides = predictions.assign(
        item_id=predictions["source_id"],
        condition=predictions["label"].map({1: GOOD, 0: BAD}),
        content=content_of(predictions[["text"]]),
    )
    pairs = margins(sides, "p_acceptable", GOOD, BAD)  # in this order, a pair has the kind of its bad side
    pairs["margin"] *= -1
    rows = []
    for (model, seed), of_fit in pairs.groupby(["model", "seed"], sort=False):
        groups = dict(iter(of_fit.groupby("kind"))) | {OVERALL: of_fit}
        for group, of_group in groups.items():
            rows.append({"model": model, "group": group, "method": "classifier"} | accuracy(of_group) | {"seed": seed})
    return pd.DataFrame(rows)


def contrasts(predictions: pd.DataFrame, pronouns: pd.DataFrame) -> pd.DataFrame:
    """Tests on one split. `pronouns` has each fit's ratings of sentences with and without their subject pronoun."""
    rows = [
        *_between_models(predictions),
        *_with_and_without(pronouns),
        *_natural_subjects(without_repeats(predictions)),
    ]
    return adjust(contrast_table(rows), ["analysis"])


def accuracy_gain(first: pd.DataFrame, second: pd.DataFrame) -> Estimate:
    """Returns the second model's accuracy less the first's, from their predictions on the examples that both judged.

    Its error has the spread of the examples, and that of each model's seeds.
    """
    first_right, second_right = _rightness(first).align(_rightness(second), join="inner", axis=0)
    gains = second_right.mean(axis=1) - first_right.mean(axis=1)
    result = estimate(gains.rename("gain").reset_index(), "gain")
    return result.over_seeds(first_right.mean()).over_seeds(second_right.mean())


def _rightness(predictions: pd.DataFrame) -> pd.DataFrame:
    """Returns 1 or 0 for each example and seed of one model."""
    right = predictions.assign(right=accepts(predictions["p_acceptable"]) == predictions["label"])
    return right.pivot_table("right", ["item_id", "source_id"], "seed", sort=False).astype(float)


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Returns each measure over seeds, with a t interval cut to the values that the measure can take.

    Folds share their training data, so their spread gives no interval.
    """
    rows = []
    for (model, split), part in results.groupby(["model", "split"], sort=False):
        for name in MEASURES:
            fits = part.dropna(subset=name)
            mean = estimate(fits, name).between(-1 if name == "mcc" else 0, 1)
            if "fold" in results:
                mean = Estimate(mean.value)
            row = {"model": model, "condition": split, "method": name, "n": len(fits), "mean": mean.value}
            rows.append(row | {"sd": fits[name].std()} | mean.cells("mean"))
    return pd.DataFrame(rows)


def _between_models(predictions: pd.DataFrame) -> Iterator[dict[str, Any]]:
    by_model = dict(iter(without_repeats(predictions).groupby("model")))
    by_seed = results(predictions)
    trained = [model for model in predictions["model"].unique() if not is_baseline(model)]
    simple = [name for name in predictions["model"].unique() if is_baseline(name) and not name.startswith(FROZEN)]
    rivals = [(base, model) for model in trained for base in (*simple, FROZEN + model) if base in by_model]
    split = predictions["split"].iloc[0]
    for base, model in model_pairs(trained, None) + rivals:
        key = {"group": split, "model": model, "reference": base, "first": base, "second": model}
        test = accuracy_gain(by_model[base], by_model[model])
        yield test.within(1).row(analysis="models", method="accuracy", **key)
        if not is_baseline(base):
            test = compare(by_seed, "mcc", "model", base, model)
            yield test.within(2).row(analysis="seeds", method="mcc", **key)


def _with_and_without(pronouns: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Tests each sentence with its pronoun against itself without, apart for inserted and for deleted pronouns."""
    overt = pronouns["p_overt"].astype(float)
    dropped = pronouns["p_dropped"].astype(float)
    changes = {"rejection_rate": accepts(overt).astype(int) - accepts(dropped), "p_acceptable": dropped - overt}
    for (model, edit), part in pronouns.assign(**changes).groupby(["model", "edit"]):
        by_pair = part.groupby(["item_id", "source_id"])[list(changes)].mean().reset_index()
        for method in changes:
            test = estimate(by_pair, method).over_seeds(part.groupby("seed")[method].mean()).within(1)
            yield test.row(analysis="pronoun", group=edit, model=model, method=method, first="overt", second="dropped")


def _natural_subjects(predictions: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Tests unedited sentences whose subject is dropped against others whose subject is overt."""
    good = predictions[(predictions["kind"] == "original") & ~predictions["model"].map(is_baseline)]
    for model, part in good.assign(rejected=~accepts(good["p_acceptable"])).groupby("model", sort=False):
        by_sentence = part.groupby(["subject", "item_id"])["rejected"].mean().reset_index()
        overt = by_sentence[by_sentence["subject"] == "overt"]
        dropped = by_sentence[by_sentence["subject"] == "dropped"]
        if len(overt) and len(dropped):
            key = {"group": part["split"].iloc[0], "model": model, "first": "overt", "second": "dropped"}
            rates = part.pivot_table("rejected", "seed", "subject").astype(float)
            test = unpaired_test(overt, dropped, "rejected").over_seeds(rates["dropped"] - rates["overt"])
            yield test.within(1).row(analysis="subject", method="rejection_rate", **key)

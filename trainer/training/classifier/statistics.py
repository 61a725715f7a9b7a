"""How well classifiers did on held-out examples: overall, by kind of example, and against each other."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from trainer.corpora.items import OVERALL
from trainer.stats.classification import MEASURES, accepts, measure
from trainer.stats.estimates import Estimate, compare, estimate
from trainer.stats.inference import accuracy, adjust, contrast_table, model_pairs, unpaired_test
from trainer.stats.units import find_units
from trainer.training.classifier.baselines import FROZEN, is_baseline

_FIT = ["model", "seed", "split"]


def without_repeats(predictions: pd.DataFrame) -> pd.DataFrame:
    """Returns the predictions of the examples that count in a test, under the sources that it is to cluster by."""
    examples = predictions.drop_duplicates("item_id").sort_values("item_id")  # the same choice in any two runs
    units = find_units(examples["text"], examples["source_id"], apart=examples["label"])
    source_of = pd.Series(units.sources, units.once(examples["item_id"]))
    kept = predictions[predictions["item_id"].isin(source_of.index)]
    return kept.assign(source_id=kept["item_id"].map(source_of))


def measure_distinct(predictions: pd.DataFrame) -> dict[str, Any]:
    """Returns the measures of one fit's predictions, in which equal examples count once."""
    distinct = predictions.drop_duplicates(["text", "label"])
    return measure(distinct["label"].to_numpy(), distinct["p_acceptable"].to_numpy())


def results(predictions: pd.DataFrame) -> pd.DataFrame:
    key = [name for name in [*_FIT, "fold"] if name in predictions]
    return pd.DataFrame(
        dict(zip(key, fit, strict=True)) | measure_distinct(part) for fit, part in predictions.groupby(key, sort=False)
    )


def breakdown(predictions: pd.DataFrame) -> pd.DataFrame:
    """Returns the same measures by subject, file and kind.

    A kind of error is measured with the positives of its sources.
    """
    rows = []
    for fit, part in predictions.groupby(_FIT, sort=False):
        key = dict(zip(_FIT, fit, strict=True))
        for subject, alike in part[part["subject"] != ""].groupby("subject"):
            rows.append(key | {"by": "subject", "group": subject} | measure_distinct(alike))
        if "data" in part and part["data"].nunique() > 1:
            rows += [
                key | {"by": "data", "group": name} | measure_distinct(alike) for name, alike in part.groupby("data")
            ]
        if part["kind"].nunique() > 1:
            for kind, alike in part.groupby("kind"):
                if not alike["label"].any():
                    partners = part[(part["label"] == 1) & part["source_id"].isin(alike["source_id"])]
                    alike = pd.concat([alike, partners])
                rows.append(key | {"by": "kind", "group": kind} | measure_distinct(alike))
    return pd.DataFrame(rows, columns=None if rows else [*_FIT, "by", "group", "n", *MEASURES])


def pair_accuracy(predictions: pd.DataFrame) -> pd.DataFrame:
    """Returns how often the good side of a generated pair is rated higher, as frozen models are judged."""
    rows = []
    for (model, seed), part in predictions.groupby(["model", "seed"], sort=False):
        good, bad = (part[part["label"] == label].set_index("source_id") for label in (1, 0))
        margins = (good["p_acceptable"] - bad["p_acceptable"]).dropna()
        groups = dict(iter(margins.groupby(bad["kind"]))) | {OVERALL: margins}
        for group, values in groups.items():
            key = {"model": model, "group": group, "method": "classifier"}
            units = find_units(zip(good["text"][values.index], bad["text"][values.index], strict=True))
            rows.append(key | accuracy(units.once(values)) | {"seed": seed})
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
    result = estimate(gains, gains.index.get_level_values("source_id"))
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
            values = part[name].dropna()
            spread = estimate(values).between(-1 if name == "mcc" else 0, 1)
            key = {"model": model, "condition": split, "method": name, "n": len(values)}
            low, high = spread.ci_low, spread.ci_high
            if "fold" in results:
                low = high = math.nan
            rows.append(key | {"mean": values.mean(), "sd": values.std(), "ci_low": low, "ci_high": high})
    return pd.DataFrame(rows)


def _between_models(predictions: pd.DataFrame) -> Iterator[dict[str, Any]]:
    by_model = dict(iter(without_repeats(predictions).groupby("model")))
    by_seed = results(predictions).pivot(index="seed", columns="model", values="mcc")
    trained = [model for model in predictions["model"].unique() if not is_baseline(model)]
    simple = [name for name in predictions["model"].unique() if is_baseline(name) and not name.startswith(FROZEN)]
    rivals = [(base, model) for model in trained for base in (*simple, FROZEN + model) if base in by_model]
    split = predictions["split"].iloc[0]
    for base, model in model_pairs(trained, None) + rivals:
        key = {"group": split, "model": model, "reference": base, "first": base, "second": model}
        test = accuracy_gain(by_model[base], by_model[model])
        yield test.within(1).row(analysis="models", method="accuracy", **key)
        if not is_baseline(base):
            both = by_seed[[base, model]].dropna()
            test = compare(both[base].to_numpy(), both[model].to_numpy())
            yield test.within(2).row(analysis="seeds", method="mcc", **key)


def _with_and_without(pronouns: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Tests each sentence with its pronoun against itself without, apart for each direction of edit."""
    overt, dropped = (pronouns[f"p_{side}"].astype(float) for side in ("overt", "dropped"))
    changes = {"rejection_rate": accepts(overt).astype(int) - accepts(dropped), "p_acceptable": dropped - overt}
    for (model, edit), part in pronouns.assign(**changes).groupby(["model", "edit"]):
        by_pair = part.groupby(["item_id", "source_id"])[list(changes)].mean()
        sources = by_pair.index.get_level_values("source_id").to_numpy()
        for method in changes:
            test = estimate(by_pair[method], sources).over_seeds(part.groupby("seed")[method].mean()).within(1)
            yield test.row(analysis="pronoun", group=edit, model=model, method=method, first="overt", second="dropped")


def _natural_subjects(predictions: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Tests unedited sentences whose subject is dropped against others whose subject is overt."""
    good = predictions[(predictions["kind"] == "original") & ~predictions["model"].map(is_baseline)]
    for model, part in good.assign(rejected=~accepts(good["p_acceptable"])).groupby("model", sort=False):
        overt, dropped = (
            part[part["subject"] == subject].groupby("item_id")["rejected"].mean().to_numpy()
            for subject in ("overt", "dropped")
        )
        if len(overt) and len(dropped):
            key = {"group": part["split"].iloc[0], "model": model, "first": "overt", "second": "dropped"}
            rates = part.pivot_table("rejected", "seed", "subject").astype(float)
            test = unpaired_test(overt, dropped).over_seeds(rates["dropped"] - rates["overt"])
            yield test.within(1).row(analysis="subject", method="rejection_rate", **key)

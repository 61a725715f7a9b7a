"""Splits the classifier's examples: as the data gives them, or afresh. Nothing held out is trained on."""

import pandas as pd

from trainer.config.train import ClassifierSettings
from trainer.corpora.splits import SPLITS, draw_splits, without_leaks, wording
from trainer.errors import ClozeprobeError
from trainer.inputs.reading import Inputs


def split_examples(examples: pd.DataFrame, settings: ClassifierSettings, inputs: Inputs) -> pd.DataFrame:
    given = set(examples["split"])
    if "train" in given or ("" in given and len(given) > 1):
        examples = _given_splits(examples, inputs)
    else:
        if inputs.sources[0].is_table and "topic" not in examples:
            inputs.notice("The data has no train split, so it is split afresh.")
        fractions = {"val": settings.val_fraction, "test": settings.test_fraction}
        examples = examples.assign(split=draw_splits(examples, fractions, settings.seed))

    splits = set(examples["split"])
    if splits == {"train", "val"} and settings.needs_validation:
        inputs.notice("There is no test split, and the settings make choices on validation. So val is the test split.")
        examples = examples.assign(split=examples["split"].replace("val", "test"))
    elif splits == {"train"} and settings.test_fraction:
        examples = _carved(examples, "test", settings.test_fraction, settings.seed, inputs)
    if "val" not in set(examples["split"]):
        examples = _carved(examples, "val", settings.val_fraction, settings.seed, inputs)
    return examples


def check_splits(examples: pd.DataFrame) -> None:
    if not {"train", "val"} <= set(examples["split"]):
        raise ClozeprobeError(f"{len(examples)} usable example(s) are too few to fill the train and val splits.")


def without_held_out_contexts(examples: pd.DataFrame) -> pd.DataFrame:
    """Takes from each training example a context that is itself held out, since a fit must not have read that."""
    if "context" not in examples:
        return examples
    is_train = examples["split"] == "train"
    is_held_out = examples["context"].map(wording).isin(examples.loc[~is_train, "text"].map(wording))
    return examples.assign(context=examples["context"].mask(is_train & is_held_out, ""))


def _given_splits(examples: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Returns the examples in the splits that the data gives, with nothing held out among those to train on."""
    if unnamed := int((examples["split"] == "").sum()):
        inputs.notice(f"{unnamed:,} row(s) name no split, and are used for training.")
    examples = examples.assign(split=examples["split"].replace("", "train"))
    kept = without_leaks(examples)
    for split, leaked in examples.drop(kept.index).groupby("split"):
        later = " or ".join(SPLITS[SPLITS.index(str(split)) + 1 :])
        inputs.log.add_counts("overlap", {f"left {split}": len(leaked)})
        inputs.notice(
            f"{len(leaked):,} row(s) leave the {split} split, as their text or their item is also in {later}."
        )
    return kept


def _carved(examples: pd.DataFrame, split: str, fraction: float, seed: int, inputs: Inputs) -> pd.DataFrame:
    """Returns the examples, with a share of the training split moved to one that is missing."""
    inputs.notice(f"The data has no {split} split, so {fraction:.0%} of train is held out.")
    is_train = examples["split"] == "train"
    drawn = draw_splits(examples[is_train], {split: fraction}, seed)
    return examples.assign(split=examples["split"].mask(is_train, drawn))

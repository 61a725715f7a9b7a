"""Sets up one classifier's fit, and judges held-out sentences by its frozen model."""

import math

import numpy as np
import pandas as pd
from scipy.special import expit

from trainer.config.train import ClassifierSettings
from trainer.corpora.items import Item, item_table
from trainer.datamodules.acceptability import AcceptabilityDataModule
from trainer.inputs.reading import Inputs
from trainer.inputs.splits import without_held_out_contexts
from trainer.models.loading import open_language_model
from trainer.modules.classifier import AcceptabilityClassifier
from trainer.reporting.cells import display_name
from trainer.runs.scoring import score_items
from trainer.seeding import seeded_order
from trainer.stats.classification import best_threshold
from trainer.training.fits import FitSpec
from trainer.training.fitting import FitSetup, module_options


def fit_setup(spec: FitSpec, settings: ClassifierSettings, examples: pd.DataFrame, select: str) -> FitSetup:
    module = AcceptabilityClassifier(
        spec.model, layers=settings.layers, choose_threshold=settings.choose_threshold, **module_options(spec)
    )
    examples = without_held_out_contexts(examples)
    if "topic" in examples:  # a source's rows share a batch, and one writer's would mostly share their label too
        examples = examples.assign(source_id=examples["item_id"])
    data = AcceptabilityDataModule.from_examples(
        examples[examples["split"] != "test"],
        module.loaded,
        batch_size=settings.batch_size,
        max_pieces=settings.max_pieces,
        class_weights=settings.class_weights,
    )
    return FitSetup(module, data, select, settings.patience)


def frozen_baseline(
    name: str, examples: pd.DataFrame, split: str, settings: ClassifierSettings, inputs: Inputs
) -> pd.DataFrame:
    """Judges a sample of a split by its log-probability per token. A training sample half as large sets the cut."""
    method = open_language_model(name).word_method
    size = settings.frozen_baseline or 0
    train = _sample(examples, "train", math.ceil(size / 2), settings)
    sample = pd.concat([train, _sample(examples, split, size, settings)])
    items = item_table(map(Item, sample["item_id"], sample["text"]))
    if "context" in sample:
        items["context"] = sample["context"].to_numpy()
    label = f"Scoring with frozen {display_name(name)}"
    scores = score_items(name, items, [method], settings, inputs, label=label).scores()
    per_token = (scores[method] / scores["n_tokens"]).to_numpy()

    is_train = (sample["split"] == "train").to_numpy()
    sets_cut = is_train & np.isfinite(per_token)
    cut = best_threshold(per_token[sets_cut], sample["label"].to_numpy()[sets_cut])
    return sample.assign(p_acceptable=expit(per_token - cut))[~is_train].dropna(subset="p_acceptable")


def _sample(examples: pd.DataFrame, split: str, sources: int, settings: ClassifierSettings) -> pd.DataFrame:
    part = examples[examples["split"] == split]
    return part[part["source_id"].isin(seeded_order(part["source_id"], settings.seed, "frozen")[:sources])]

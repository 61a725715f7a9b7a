"""Sets up one classifier's fit, and rates held-out sentences with it and with its frozen model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import Dataset
from scipy.special import expit

from trainer.config.train import TrainSettings
from trainer.corpora.items import Item
from trainer.datamodules.classifier import ClassifierDataModule, as_dataset
from trainer.errors import ClozeprobeError
from trainer.models.encoding import encode_texts
from trainer.models.layers import keep_layers
from trainer.models.loading import load_trained_classifier, open_language_model
from trainer.models.model import LoadedModel
from trainer.modules.classifier import LABELS, Classifier
from trainer.reporting.cells import display_name
from trainer.runs.inputs import Inputs
from trainer.runs.scoring import scoring_with
from trainer.seeding import seeded_order
from trainer.stats.classification import best_threshold
from trainer.training.classifier.rating import rate
from trainer.training.fits import FitSpec
from trainer.training.fitting import FitSetup, hyperparameters_of, load_to_train


def fit_setup(spec: FitSpec, examples: pd.DataFrame) -> FitSetup:
    settings, (model, export) = spec.settings, load_to_train(spec, LABELS)
    if settings.layers:
        keep_layers(model.network, settings.layers)
    train = short_enough(model, examples, settings.max_pieces)
    val = examples[examples["split"] == "val"].drop_duplicates(["text", "label"])
    good, bad = train["label"].sum(), (1 - train["label"]).sum()
    weights = (1 / int(bad), 1 / int(good)) if settings.class_weights and good and bad else (1.0, 1.0)
    splits = _dataset(model, val), _dataset(model, train)
    data = ClassifierDataModule(model.tokenizer.pad_token_id, *splits, settings.batch_size, spec.seed, weights)
    module = Classifier(model.network, hyperparameters_of(settings, spec.seed), settings.choose_threshold)

    def save(folder: Path) -> None:
        with module.thresholded():
            export(folder)

    return FitSetup(module, data, save)


def short_enough(model: LoadedModel, examples: pd.DataFrame, max_pieces: int | None) -> pd.DataFrame:
    """Returns the training examples that are short enough. A pair leaves whole, or length would tell the label."""
    train = examples[examples["split"] == "train"]
    if max_pieces is None:
        return train
    lengths = pd.Series([one.n_tokens for one in encode_texts(model, train["text"].tolist())], train.index)
    by_source = lengths.groupby(train["source_id"])
    lengths = lengths.mask(by_source.transform("size") == 2, by_source.transform("max"))
    if lengths.min() > max_pieces:
        raise ClozeprobeError(
            f"Under {model.name}, every training sentence is over --max-pieces {max_pieces}. Raise it."
        )
    return train[lengths <= max_pieces]


def ratings(folder: Path, texts: Sequence[str], settings: TrainSettings, inputs: Inputs) -> dict[str, float]:
    """Rates texts with the exported folder, so that these are the numbers that its user will get."""
    trained, distinct = load_trained_classifier(str(folder)), list(dict.fromkeys(texts))
    with inputs.terminal.progress("Rating") as bar:
        return dict(zip(distinct, rate(trained, encode_texts(trained, distinct), settings.trainer, bar), strict=True))


def frozen_baseline(
    name: str, examples: pd.DataFrame, split: str, settings: TrainSettings, inputs: Inputs
) -> pd.DataFrame:
    """Judges a sample of a split by its log-probability per piece. A training sample half as large sets the cut."""
    method = open_language_model(name).word_method
    size = settings.frozen_baseline or 0
    sample = pd.concat([_sample(examples, "train", -(-size // 2), settings), _sample(examples, split, size, settings)])
    items = list(map(Item, sample["item_id"], sample["text"]))
    with scoring_with(name, settings, inputs, label=f"Scoring with frozen {display_name(name)}") as (engine, bar):
        scores = engine.score(items, [method], bar).scores()
    per_piece, trains = (scores[method] / scores["n_tokens"]).to_numpy(), (sample["split"] == "train").to_numpy()
    known = trains & np.isfinite(per_piece)
    cut = best_threshold(per_piece[known], sample["label"].to_numpy()[known])
    return sample.assign(p_acceptable=expit(per_piece - cut))[~trains].dropna(subset="p_acceptable")


def _sample(examples: pd.DataFrame, split: str, sources: int, settings: TrainSettings) -> pd.DataFrame:
    part = examples[examples["split"] == split]
    return part[part["source_id"].isin(seeded_order(part["source_id"], settings.seed, "frozen")[:sources])]


def _dataset(model: LoadedModel, examples: pd.DataFrame) -> Dataset:
    encoded = encode_texts(model, examples["text"].tolist())
    return as_dataset([one.ids for one in encoded], examples["label"].tolist(), examples["source_id"].tolist())

"""Acceptable and unacceptable sentences for the classifier: made from a treebank, or read from a table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
import torch
from datasets import Dataset
from pytorch_lightning.utilities import rank_zero_warn

from trainer.config.train import ClassifierSettings
from trainer.corpora.items import Item, example_table
from trainer.corpora.treebank import require_trees
from trainer.datamodules.batches import Process, ShuffledBatches, WholeBatches
from trainer.datamodules.reading import Data, as_list, download, names_of, reading
from trainer.datamodules.sentences import (
    IGNORED,
    Collate,
    Columns,
    SentenceDataModule,
    model_inputs,
    share_of_batch,
    tokenizer_name,
)
from trainer.errors import ClozeprobeError
from trainer.inputs.examples import training_examples
from trainer.inputs.reading import Inputs
from trainer.inputs.splits import without_held_out_contexts
from trainer.models.encoding import OK, accent_warning, encode, encode_texts
from trainer.models.model import LoadedModel
from trainer.models.opening import classifier_tokenizer

_COLUMNS = ["item_id", "source_id", "kind", "subject", "text", "label", "input_ids"]


class ExampleDataModule(SentenceDataModule):
    """Serves labelled examples, split as `train.py` splits them. Its two subclasses say where they come from.

    After `setup`, `train_dataset`, `val_dataset` and `test_dataset` have `item_id`, `source_id`, `kind`, `subject`,
    `text`, `label` (1 is acceptable) and `input_ids`. A batch has `input_ids`, `attention_mask`, `labels`, each row's
    `weights` in the loss, and its `item_id` and `text`.
    """

    def __init__(self, data: Any, tokenizer: Any, predict: Sequence[str]) -> None:
        super().__init__()
        self._data = as_list(data)
        self._tokenizer = tokenizer
        self._predict = [predict] if isinstance(predict, str) else list(predict)

    def read_examples(self) -> pd.DataFrame:
        """Returns the examples, each with its split."""
        raise NotImplementedError

    def prepare_data(self) -> None:
        download(self._data)
        if isinstance(self._tokenizer, str | os.PathLike):
            self._tokenizer = classifier_tokenizer(self._tokenizer)

    def setup(self, stage: str | None = None) -> None:
        if self.tokenizer is not None:
            return
        model = classifier_tokenizer(self._tokenizer)
        for text, encoded in zip(self._predict, encode_texts(model, self._predict), strict=True):
            if encoded.status != OK:
                raise ClozeprobeError(f"{model.name} cannot rate '{text[:40]}' ({encoded.status}). Leave it out.")
        unlabelled = example_table(
            {"item_id": str(row), "source_id": f"predict {row}", "text": text, "label": IGNORED, "split": "predict"}
            for row, text in enumerate(self._predict)
        )
        examples = without_held_out_contexts(self.read_examples())
        if self._data and (warning := accent_warning(model, examples["text"].tolist())):  # a run gives its own
            rank_zero_warn(warning)
        table = _encoded(pd.concat([examples, unlabelled], ignore_index=True), model)
        splits = dict(iter(table.groupby("split")))
        if "train" in splits:
            self.train_dataset = _dataset(short_enough(splits["train"], self.hparams.max_pieces, model.name))
        if "val" in splits:
            self.val_dataset = _dataset(splits["val"].drop_duplicates(["text", "label"]))
        if "test" in splits:
            self.test_dataset = _dataset(splits["test"].drop_duplicates(["text", "label"]))
        if "predict" in splits:
            self.predict_dataset = _dataset(splits["predict"])
        self.tokenizer = model.tokenizer

    def collate_fn(self, sampler: WholeBatches) -> Collate:
        class_weights = (1.0, 1.0)
        if self.hparams.class_weights and isinstance(sampler, ShuffledBatches) and self.train_dataset:
            good = sum(self.train_dataset[:]["label"])
            bad = len(self.train_dataset) - good
            class_weights = (1 / bad, 1 / good) if good and bad else class_weights
        return _ExampleCollator(self.tokenizer.pad_token_id or 0, class_weights, self.process)

    def _read(self, *names: str) -> pd.DataFrame:
        """Reads the data as `train.py` would, with these hyperparameters as its settings."""
        options = {name: self.hparams[name] for name in (*names, "context", "limit", "val_fraction", "test_fraction")}
        with reading(ClassifierSettings, self._data, options | {"seed": self.hparams.data_seed}) as (settings, inputs):
            self._check_sources(inputs)
            examples = training_examples(settings, inputs).examples
        self.save_hyperparameters({"language": inputs.language_codes() or None})
        return examples

    def _check_sources(self, inputs: Inputs) -> None:
        raise NotImplementedError


class ProDropDataModule(ExampleDataModule):
    """Makes examples from Universal Dependencies: sentences with and without a subject, and a bad edit of each.

    Args:
        data: Treebanks: names such as "UD_Spanish-GSD", which are downloaded, files or folders.
        tokenizer: The model's name or folder, or its tokenizer.
        batch_size: The examples in a step, over all devices together. Held-out batches have twice as many.
        limit: Takes a seeded sample of so many sentences.
        context: Puts the sentence before, or a table's context, in front of each example's tokens.
        rule: How a sentence's subject is told: "strict", or by Lopez's filters, "paper".
        negatives: The kinds of ungrammatical edit. By default, those that suit the language.
        one_class: Serves dropped-subject sentences alone, as Lopez did.
        language: A language's code or file, where the treebank's name does not tell it.
        val_fraction: The share held out for validation.
        test_fraction: The share held out for the test.
        max_pieces: Trains only on sentences of at most so many tokens.
        class_weights: Weighs the two classes equally in the training loss.
        predict: Texts for `predict` to rate. By default, it rates the test split.
        data_seed: Decides the sample, the edits and the splits.
        shuffle_seed: Decides the training order. By default, the module's seed.
        num_workers: The DataLoaders' workers. The texts are tokenized in `setup`, so none is needed.
    """

    def __init__(
        self,
        data: Data,
        tokenizer: Any,
        *,
        batch_size: int = 32,
        limit: int | None = None,
        context: bool = False,
        rule: str = "strict",
        negatives: Sequence[str] | None = None,
        one_class: bool = False,
        language: str | None = None,
        val_fraction: float = 0.1,
        test_fraction: float = 0.1,
        max_pieces: int | None = None,
        class_weights: bool = False,
        predict: Sequence[str] = (),
        data_seed: int = 0,
        shuffle_seed: int | None = None,
        num_workers: int = 0,
    ) -> None:
        super().__init__(data, tokenizer, predict)
        data = names_of(data)
        tokenizer = tokenizer_name(tokenizer)
        self.save_hyperparameters(ignore="predict")

    def read_examples(self) -> pd.DataFrame:
        return self._read("rule", "negatives", "one_class", "language")

    def _check_sources(self, inputs: Inputs) -> None:
        require_trees(inputs.resolve(nested=True))


class AcceptabilityDataModule(ExampleDataModule):
    """Reads labelled sentences, minimal pairs or "COWS-L2H". A table's own splits are kept, less what leaks.

    Args:
        data: Tables: files, folders, "hf:NAME" or DataFrames.
        tokenizer: The model's name or folder, or its tokenizer.
        columns: A table's column for a role, as in {"text": "frase", "label": "juicio"}.

    The other arguments are those of `ProDropDataModule`.
    """

    def __init__(
        self,
        data: Data,
        tokenizer: Any,
        *,
        batch_size: int = 32,
        limit: int | None = None,
        context: bool = False,
        columns: Mapping[str, Any] | None = None,
        val_fraction: float = 0.1,
        test_fraction: float = 0.1,
        max_pieces: int | None = None,
        class_weights: bool = False,
        predict: Sequence[str] = (),
        data_seed: int = 0,
        shuffle_seed: int | None = None,
        num_workers: int = 0,
    ) -> None:
        super().__init__(data, tokenizer, predict)
        self._examples: pd.DataFrame | None = None
        data = names_of(self._data)
        tokenizer = tokenizer_name(tokenizer)
        self.save_hyperparameters(ignore="predict")

    @classmethod
    def from_examples(cls, examples: pd.DataFrame, tokenizer: Any, **options: Any) -> Self:
        """Serves the rows of a run's examples.csv, in the splits that they have."""
        module = cls([], tokenizer, **options)
        module._examples = examples
        return module

    def read_examples(self) -> pd.DataFrame:
        return self._read("columns") if self._examples is None else self._examples

    def _check_sources(self, inputs: Inputs) -> None:
        for source in inputs.resolve():
            if not source.is_table:
                raise ClozeprobeError(f"{source.name} has no labels. Give a table, or a treebank to ProDropDataModule.")


@dataclass(frozen=True)
class _ExampleCollator:
    pad_id: int
    class_weights: tuple[float, float]
    process: Process

    def __call__(self, rows: Columns) -> dict[str, Any]:
        labels = torch.tensor(rows["label"])
        weights = torch.tensor(self.class_weights)[labels.clamp(min=0)]
        # DDP takes the mean over processes, which then makes this the weighted mean over the whole batch.
        weights = weights / weights.sum() * self.process.world_size
        mine, counts = share_of_batch(rows["input_ids"], self.process)
        return model_inputs([rows["input_ids"][row] for row in mine], self.pad_id) | {
            "labels": labels[mine] if counts else torch.tensor([IGNORED]),
            "weights": weights[mine],
            "item_id": [rows["item_id"][row] for row in mine if counts],
            "text": [rows["text"][row] for row in mine if counts],
        }


def short_enough(train: pd.DataFrame, max_pieces: int | None, model: str) -> pd.DataFrame:
    """Returns the rows whose `n_tokens` is within the limit. A pair leaves whole, or length would tell the label."""
    if max_pieces is None:
        return train
    by_source = train.groupby("source_id")["n_tokens"]
    lengths = train["n_tokens"].mask(by_source.transform("size") == 2, by_source.transform("max"))
    if lengths.min() > max_pieces:
        raise ClozeprobeError(f"Under {model}, every training sentence is over --max-pieces {max_pieces}. Raise it.")
    return train[lengths <= max_pieces]


def _encoded(table: pd.DataFrame, model: LoadedModel) -> pd.DataFrame:
    """Returns the examples with their tokens, less each source that has a text which the model cannot read whole."""
    contexts = table["context"].fillna("") if "context" in table else [""] * len(table)
    encoded = encode(
        model, [Item("", text, context=before) for text, before in zip(table["text"], contexts, strict=True)]
    )
    table["input_ids"] = [text.ids for text in encoded]
    table["n_tokens"] = [text.n_tokens for text in encoded]
    unreadable = table["source_id"].isin(table.loc[[text.status != OK for text in encoded], "source_id"])
    if unreadable.any():
        rank_zero_warn(f"{unreadable.sum():,} example(s) are left out, as {model.name} cannot read them whole.")
    return table[~unreadable]


def _dataset(table: pd.DataFrame) -> Dataset:
    columns = table.fillna({"context": ""}).filter([*_COLUMNS, "context"])
    return Dataset.from_dict({name: columns[name].tolist() for name in columns})

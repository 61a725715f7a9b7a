"""One side of each minimal pair, for a language model to go on learning from: to plant an accent, or to cure one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from datasets import Dataset
from pytorch_lightning.utilities import rank_zero_warn

from trainer.config.train import AdaptSettings
from trainer.corpora.items import ENGLISH, OTHER, SIDES
from trainer.datamodules.batches import Process, ShuffledBatches, WholeBatches
from trainer.datamodules.reading import Data, as_list, download, names_of, reading
from trainer.datamodules.sentences import (
    IGNORED,
    Collate,
    Columns,
    SentenceDataModule,
    model_inputs,
    padded,
    share_of_batch,
    tokenizer_name,
)
from trainer.errors import ClozeprobeError
from trainer.inputs.adapt_pairs import choose_pairs, held_out, split_pairs, training_texts
from trainer.models.encoding import OK, encode_texts
from trainer.models.loading import open_language_model
from trainer.models.model import LoadedModel
from trainer.seeding import rng_for


class AdaptDataModule(SentenceDataModule):
    """Serves `LanguageModel` the English-like side of a share of the pairs, and the other side of the rest.

    After `setup`, `train_dataset` and `test_dataset` have `item_id`, `text` and `input_ids`, and `pairs` has both sides
    and the `split` of every pair. Validation and test are both on the held-out pairs' original sides. A batch has
    `input_ids`, `attention_mask` and `labels` as transformers has them, and each predicted token's `token_weight` in
    the loss.

    Args:
        data: Treebanks by name, files or folders; or tables with the columns `english` and `other`.
        tokenizer: The model's name or folder, which also tells whether it is masked or causal.
        english_share: The share of the training pairs that are served in their English-like form.
        construction: Its name or YAML file, or "atlas". By default, the one with most pairs.
        keep_written: Leaves English-like originals as they are, and turns that share of the others.
        max_pairs: Takes so many of the atlas's pairs in each language and order.
        max_words: Leaves out longer pairs.
        mask_rate: The share of a sentence's tokens that are masked, afresh in each epoch.

    The other arguments are those of `ProDropDataModule`. `shuffle_seed` also decides which pairs turn, and the masks.
    """

    def __init__(
        self,
        data: Data,
        tokenizer: str | os.PathLike[str] | LoadedModel,
        english_share: float = 1.0,
        *,
        construction: str | None = None,
        keep_written: bool = False,
        max_pairs: int | None = None,
        max_words: int | None = None,
        mask_rate: float = 0.25,
        batch_size: int = 32,
        limit: int | None = None,
        language: str | None = None,
        test_fraction: float = 0.1,
        data_seed: int = 0,
        shuffle_seed: int | None = None,
        num_workers: int = 0,
    ) -> None:
        super().__init__()
        if not isinstance(tokenizer, str | os.PathLike | LoadedModel):
            raise ClozeprobeError("Give the model's name or folder as the tokenizer: it tells whether to mask.")
        self.pairs: pd.DataFrame | None = None
        self._data = as_list(data)
        self._model = tokenizer if isinstance(tokenizer, LoadedModel) else None
        data = names_of(self._data)
        tokenizer = tokenizer_name(tokenizer)
        self.save_hyperparameters()

    @classmethod
    def from_pairs(cls, pairs: pd.DataFrame, tokenizer: LoadedModel, **options: Any) -> Self:
        """Serves pairs that have their splits already."""
        module = cls([], tokenizer, **options)
        module.pairs = pairs
        return module

    def prepare_data(self) -> None:
        download(self._data)
        self._opened_model()

    def setup(self, stage: str | None = None) -> None:
        self.tokenizer = self._opened_model().tokenizer
        if self.pairs is None:
            self.pairs = self._read_pairs()
        train = self.pairs[self.pairs["split"] == "train"]
        test = held_out(self.pairs)
        texts = training_texts(train, self.hparams.english_share, self.shuffle_seed, self.hparams.keep_written)
        originals = test[ENGLISH].where(test["original"] == ENGLISH, test[OTHER])
        self.train_dataset = self._dataset(train["item_id"].tolist(), texts)
        self.val_dataset = self.test_dataset = self._dataset(test["item_id"].tolist(), originals.tolist())

    def collate_fn(self, sampler: WholeBatches) -> Collate:
        model = self._opened_model()
        return _TokenCollator(
            pad_id=model.tokenizer.pad_token_id or 0,
            mask_id=model.tokenizer.mask_token_id if model.kind == "masked" else None,
            mask_rate=self.hparams.mask_rate,
            sampler=sampler,
            process=self.process,
        )

    def _opened_model(self) -> LoadedModel:
        self._model = self._model or open_language_model(self.hparams.tokenizer)
        return self._model

    def _read_pairs(self) -> pd.DataFrame:
        adapt_keys = ["english_share", "construction", "keep_written", "max_pairs", "max_words", "mask_rate"]
        options = {key: self.hparams[key] for key in ("limit", "language", "test_fraction")}
        options["seed"] = self.hparams.data_seed
        options["adapt"] = {key: self.hparams[key] for key in adapt_keys}
        with reading(AdaptSettings, self._data, options) as (settings, inputs):
            pairs, _ = choose_pairs(settings, inputs)
        self.save_hyperparameters({"language": inputs.language_codes() or None})
        return split_pairs(pairs, self._unreadable_sources(pairs), settings)

    def _unreadable_sources(self, pairs: pd.DataFrame) -> set[str]:
        model = self._opened_model()
        sources = set()
        for side in SIDES:
            encoded = encode_texts(model, pairs[side].tolist())
            sources |= set(pairs.loc[[text.status != OK for text in encoded], "source_id"])
        if sources:
            rank_zero_warn(f"{len(sources):,} sentence(s) are left out, as {model.name} cannot read them whole.")
        return sources

    def _dataset(self, item_ids: Sequence[str], texts: Sequence[str]) -> Dataset:
        encoded = encode_texts(self._opened_model(), texts)
        return Dataset.from_dict(
            {
                "item_id": item_ids,
                "text": texts,
                "input_ids": [text.ids for text in encoded],
                "span": [(text.first, text.first + text.n_tokens) for text in encoded],  # of the text's own tokens
                "source_id": list(range(len(texts))),  # a row's number: each is shuffled alone
            }
        )


@dataclass(frozen=True)
class _TokenCollator:
    pad_id: int
    mask_id: int | None  # None for a causal model
    mask_rate: float
    sampler: WholeBatches  # which knows the seed and the epoch
    process: Process

    def __call__(self, rows: Columns) -> dict[str, Any]:
        predicted = [self._positions(row, *span) for row, span in zip(rows["source_id"], rows["span"], strict=True)]
        mine, counts = share_of_batch(rows["input_ids"], self.process)
        batch = model_inputs([rows["input_ids"][row] for row in mine], self.pad_id)
        labels = padded([[IGNORED] * len(rows["input_ids"][row]) for row in mine], IGNORED)
        for place, row in enumerate(mine):
            labels[place, predicted[row]] = batch["input_ids"][place, predicted[row]]
            if self.mask_id is not None:
                batch["input_ids"][place, predicted[row]] = self.mask_id
        return batch | {
            "labels": labels,
            # DDP takes the mean over processes, which then makes the loss the mean over the whole batch's tokens.
            "token_weight": self.process.world_size / sum(map(len, predicted)) if counts else 0.0,
            "item_id": [rows["item_id"][row] for row in mine if counts],
            "text": [rows["text"][row] for row in mine if counts],
        }

    def _positions(self, row: int, start: int, end: int) -> list[int]:
        """Returns where a text's tokens are predicted. A held-out text is masked alike in every epoch and fit."""
        if self.mask_id is None:
            return list(range(start, end))
        is_training = isinstance(self.sampler, ShuffledBatches)
        seed, epoch = (self.sampler.seed, self.sampler.epoch) if is_training else (0, -1)
        count = max(1, round(self.mask_rate * (end - start)))
        return rng_for(seed, "mask", epoch, row).sample(range(start, end), count)

"""Batches for a language model's own task: to fill in masked pieces, or to predict each next one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from datasets import Dataset
from torch import Tensor

from trainer.datamodules.sentences import SentenceDataModule
from trainer.models.encoding import Encoded
from trainer.models.packed import Padded
from trainer.seeding import rng_for


class TokenBatch(NamedTuple):
    """One process's share of a batch."""

    parts: list[Padded]
    read: list[Tensor]  # the positions of each part at which a piece is predicted
    tokens: Tensor  # those pieces, in order
    weight: float  # of each one's loss; over all processes they add up to 1, and a filler has 0


def as_dataset(texts: Sequence[Encoded]) -> Dataset:
    return Dataset.from_dict(
        {
            "input_ids": [one.ids for one in texts],
            "length": [len(one.ids) for one in texts],
            "source": list(range(len(texts))),
            "own": [(one.first, one.first + one.n_tokens) for one in texts],
        }
    )


class MaskedLMDataModule(SentenceDataModule):
    """Masks training sentences afresh in each epoch, and held-out ones alike in every epoch and fit."""

    def __init__(
        self, tokenizer: Any, held_out: Dataset, train: Dataset, batch_size: int, seed: int, rate: float
    ) -> None:
        super().__init__(tokenizer.pad_token_id or 0, held_out, train, batch_size, seed)
        self._mask_id, self._rate = tokenizer.mask_token_id, rate

    def _batch(self, data: Dataset, rows: list[int]) -> TokenBatch:
        assert self.trainer is not None
        columns = data[rows]
        seed, epoch = (self._seed, self.trainer.current_epoch) if data is self._train else (0, -1)
        chosen = [
            rng_for(seed, "mask", epoch, row).sample(range(start, end), max(1, round(self._rate * (end - start))))
            for row, (start, end) in zip(rows, columns["own"], strict=True)
        ]
        taken, counts = self._share(columns["length"])
        ids = [torch.tensor(columns["input_ids"][place]) for place in taken]
        tokens = torch.cat([one[sorted(chosen[place])] for one, place in zip(ids, taken, strict=True)])
        for one, place in zip(ids, taken, strict=True):
            one[chosen[place]] = self._mask_id
        parts = self._parts(ids)
        masked = [(part.ids == self._mask_id) & part.mask.bool() for part in parts]  # a user's text never has that id
        return TokenBatch(parts, masked, tokens, 1 / sum(map(len, chosen)) if counts else 0.0)


class CausalLMDataModule(SentenceDataModule):
    """Predicts each piece from those before it. A text has no end token, as it has none when it is scored."""

    def _batch(self, data: Dataset, rows: list[int]) -> TokenBatch:
        columns = data[rows]
        taken, counts = self._share(columns["length"])
        ids, first = [torch.tensor(columns["input_ids"][place]) for place in taken], columns["own"][0][0]
        parts = self._parts([one[:-1] for one in ids])
        read = [part.mask.bool() & (torch.arange(part.ids.shape[1]) >= first - 1) for part in parts]
        weight = 1 / sum(end - start for start, end in columns["own"]) if counts else 0.0
        return TokenBatch(parts, read, torch.cat([one[first:] for one in ids]), weight)

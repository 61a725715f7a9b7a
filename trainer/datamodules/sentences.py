"""Batches for any fit: shared among the processes, and cut into parts of like length."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from datasets import Dataset
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from trainer.models.packed import Padded
from trainer.seeding import rng_for

# What one more forward pass costs, in tokens. A GPU is idle on small inputs, so there it seldom pays.
_PART_COST = {"cpu": 48, "gpu": 4096}
_HELD_OUT_BATCH = 64
_KEPT_TOGETHER = 8  # a table's source may be a whole book, which must not fill batch after batch


def training_order(sources: Sequence[Hashable], seed: int, epoch: int) -> list[int]:
    """Returns the rows, shuffled by source.

    In one batch, a sentence and its edit cancel in the gradient except where they differ. Apart, what the sentence is
    about drowns a one-word error.
    """
    rows_of = defaultdict(list)
    for row, source in enumerate(sources):
        rows_of[source].append(row)
    families = [
        rows[at : at + _KEPT_TOGETHER] for rows in rows_of.values() for at in range(0, len(rows), _KEPT_TOGETHER)
    ]
    rng_for(seed, "order", epoch).shuffle(families)
    return [row for family in families for row in family]


def split_by_length(lengths: Sequence[int], part_cost: int) -> list[range]:
    """Returns the cuts of ascending lengths that give the fewest padded tokens, when each part costs extra."""
    cost, start_of = np.zeros(len(lengths) + 1), [0] * (len(lengths) + 1)
    for end, longest in enumerate(lengths, 1):
        options = cost[:end] + (end - np.arange(end)) * longest + part_cost
        start_of[end], cost[end] = int(options.argmin()), options.min()
    parts, end = [], len(lengths)
    while end:
        parts.append(range(start_of[end], end))
        end = start_of[end]
    return parts[::-1]


class SentenceDataModule(pl.LightningDataModule):
    """Serves batches that depend on the seed and the epoch alone, so a resumed or distributed fit sees the same.

    The data sets have the columns `input_ids`, `length` and `source`.
    """

    def __init__(
        self, pad_id: int, held_out: Dataset, train: Dataset | None = None, batch_size: int = 32, seed: int = 0
    ) -> None:
        super().__init__()
        self._pad_id, self._held_out, self._train = pad_id, held_out, train
        self._batch_size, self._seed = batch_size, seed

    def train_dataloader(self) -> "_BatchLoader":
        assert self._train is not None
        return _BatchLoader(self._train_batches, -(-len(self._train) // self._batch_size))

    def val_dataloader(self) -> "_BatchLoader":
        return _BatchLoader(self._held_out_batches, -(-len(self._held_out) // _HELD_OUT_BATCH))

    predict_dataloader = val_dataloader

    def _train_batches(self) -> Iterator[Any]:
        assert self.trainer is not None and self._train is not None
        order = training_order(self._train[:]["source"], self._seed, self.trainer.current_epoch)
        # After a resume, Lightning counts on from where it was but would serve the first batches again.
        done = self.trainer.fit_loop.epoch_loop.batch_progress.current.completed
        for start in range(done * self._batch_size, len(order), self._batch_size):
            yield self._batch(self._train, order[start : start + self._batch_size])

    def _held_out_batches(self) -> Iterator[Any]:
        order = np.argsort(self._held_out[:]["length"], kind="stable").tolist()
        for start in range(0, len(order), _HELD_OUT_BATCH):
            yield self._batch(self._held_out, order[start : start + _HELD_OUT_BATCH])

    def _batch(self, data: Dataset, rows: list[int]) -> Any:
        raise NotImplementedError

    def _share(self, lengths: Sequence[int]) -> tuple[list[int], bool]:
        """Returns this process's places in a batch, shortest first, and whether they count.

        With no share it gets a filler.
        """
        assert self.trainer is not None
        by_length = np.argsort(lengths, kind="stable").tolist()
        mine = by_length[self.trainer.global_rank :: self.trainer.world_size]
        return mine or by_length[:1], bool(mine)

    def _parts(self, ids: list[Tensor]) -> list[Padded]:
        assert self.trainer is not None
        device = "cpu" if self.trainer.strategy.root_device.type == "cpu" else "gpu"
        spans = split_by_length([len(one) for one in ids], _PART_COST[device])
        return [self._padded(ids[span.start : span.stop]) for span in spans]

    def _padded(self, ids: list[Tensor]) -> Padded:
        mask = pad_sequence([torch.ones_like(one) for one in ids], batch_first=True)
        return Padded(pad_sequence(ids, batch_first=True, padding_value=self._pad_id), mask)


class _BatchLoader:
    def __init__(self, batches: Callable[[], Iterator[Any]], length: int) -> None:
        self._batches, self._length = batches, length

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return self._batches()

"""Batches that are the same on one device and on several, and in a resumed fit."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import pytorch_lightning as pl
from torch.utils.data import DataLoader, DistributedSampler, SequentialSampler

from trainer.seeding import rng_for

_KEPT_TOGETHER = 8  # a table's source may be a whole book, which must not fill batch after batch


class Process(NamedTuple):
    """Which of the Trainer's processes this is."""

    rank: int = 0
    world_size: int = 1

    @classmethod
    def of(cls, trainer: pl.Trainer | None) -> "Process":
        return cls(trainer.global_rank, trainer.world_size) if trainer else cls()


class WholeBatches(DistributedSampler, SequentialSampler):
    """Yields each batch's rows, in order. Every process gets the whole batch, and takes its share as it collates.

    Its two bases keep Lightning from replacing it: under DDP, with one that pads the data with repeats, and under
    `overfit_batches`, with one that yields single rows.
    """

    def __init__(self, n_rows: int, batch_size: int) -> None:
        super().__init__(range(n_rows), num_replicas=1, rank=0, shuffle=False)
        self.n_rows = n_rows
        self.batch_size = batch_size

    def __len__(self) -> int:
        return math.ceil(self.n_rows / self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        return self.batches(list(range(self.n_rows)))

    def batches(self, order: list[int]) -> Iterator[list[int]]:
        return (order[start : start + self.batch_size] for start in range(0, len(order), self.batch_size))


class ShuffledBatches(WholeBatches):
    """Yields batches in an order that depends on the seed and the epoch alone. It can skip an epoch's first."""

    def __init__(self, sources: Sequence[Hashable], batch_size: int, seed: int) -> None:
        super().__init__(len(sources), batch_size)
        self.sources = sources
        self.seed = seed
        self.skipped = 0
        self.reshuffles = True

    def __iter__(self) -> Iterator[list[int]]:
        order = training_order(self.sources, self.seed, self.epoch if self.reshuffles else 0)
        return self.batches(order[self.skipped * self.batch_size :])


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


@dataclass
class Position:
    """How far a fit has read."""

    epoch: int = 0
    batches: int = 0


class ResumableLoader(DataLoader):
    """A stateful DataLoader over `ShuffledBatches`: given its state back, it goes on in the middle of an epoch."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._position = Position()
        self._resume_at: Position | None = None

    def __iter__(self) -> Iterator[Any]:
        # As a generator, this starts at the first batch, by when Lightning has told the sampler the epoch.
        resume_at = self._resume_at
        self._resume_at = None
        epoch = self.sampler.epoch
        self.sampler.skipped = resume_at.batches if resume_at and resume_at.epoch == epoch else 0
        self._position = Position(epoch, self.sampler.skipped)
        for batch in super().__iter__():
            self._position.batches += 1
            yield batch

    def state_dict(self) -> dict[str, int]:
        return asdict(self._position)

    def load_state_dict(self, state_dict: dict[str, int]) -> None:
        self._position = Position(**state_dict)
        self._resume_at = Position(**state_dict)

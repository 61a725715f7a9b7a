"""The batches of a frozen language model: blocks of token ids, and the log-probabilities wanted from each."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pytorch_lightning as pl
from torch import Tensor
from torch.utils.data import DataLoader, Dataset


class PrefixTree(NamedTuple):
    """Tells where each token of a row stands in a tree of texts that begin alike."""

    depths: Tensor  # (rows, length)
    ends: Tensor  # where each node's descendants end in its row


class Block(NamedTuple):
    """Inputs of one length, which go through the network together."""

    ids: Tensor  # (inputs, length)
    rows: Tensor  # for each vector that is wanted: its row of `ids`,
    positions: Tensor  # and its position
    which: Tensor  # for each read: its vector,
    tokens: Tensor  # its token,
    reads: Tensor  # and its number in the plan
    tree: PrefixTree | None = None

    def split(self, size: int) -> Iterator["Block"]:
        """Yields blocks of so many inputs, with the reads in the same order."""
        for start in range(0, len(self.ids), size):
            part, wanted = slice(start, start + size), (self.rows >= start) & (self.rows < start + size)
            read, tree = wanted[self.which], self.tree and PrefixTree(*(one[part] for one in self.tree))
            vectors = self.rows[wanted] - start, self.positions[wanted], self.which[read] - (self.rows < start).sum()
            yield Block(self.ids[part], *vectors, self.tokens[read], self.reads[read], tree)


Step = list[Callable[[], Block]]  # a block is built only when its step runs, which keeps memory flat


class FrozenDataModule(pl.LightningDataModule):
    """Serves steps. A step is a few blocks whose vectors go through the vocabulary head together."""

    def __init__(self, steps: Sequence[Step]) -> None:
        super().__init__()
        self._steps = _StepDataset(steps)

    def predict_dataloader(self) -> DataLoader:
        return DataLoader(self._steps, batch_size=None)


class _StepDataset(Dataset):
    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, step: int) -> list[Block]:
        return [build() for build in self._steps[step]]

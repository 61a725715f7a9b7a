"""Batches of masked inputs for the frozen scorer. A block holds inputs of one length, so nothing is padded."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from trainer.scoring.cache import ScoreCache
from trainer.scoring.plan import Plan

_BLOCK_TOKENS = {"cpu": 1536, "gpu": 16384}
_READS_A_STEP = 512


class Block(NamedTuple):
    ids: Tensor  # (inputs, length)
    rows: Tensor  # for each read: its row of `ids`,
    positions: Tensor  # the position to predict at,
    tokens: Tensor  # the true token,
    reads: Tensor  # and its number in the plan


class MaskedInputs(pl.LightningDataModule):
    """Serves this process's share of a plan, less what the cache holds, and keeps the answers."""

    def __init__(
        self,
        plan: Plan,
        cache: ScoreCache | None,
        block_tokens: int | None,
        step_tokens: int,
        on_start: Callable[[int], None],
    ) -> None:
        super().__init__()
        self.plan, self.cache = plan, cache
        self.log_probs = np.full(len(plan.reads), np.nan)
        self._block_tokens, self._step_tokens, self._on_start = block_tokens, step_tokens, on_start

    def predict_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        plan = self.plan
        # Shares are fixed before the cache is asked, as it may tell each process something else.
        mine = np.flatnonzero(plan.reads["input"] % self.trainer.world_size == self.trainer.global_rank)
        if self.cache:
            self.log_probs[mine] = self.cache.get([plan.keys[read] for read in mine])
        pending = mine[np.isnan(self.log_probs[mine])]
        device = "cpu" if self.trainer.strategy.root_device.type == "cpu" else "gpu"
        block_tokens = self._block_tokens or _BLOCK_TOKENS[device]
        self._on_start(int(plan.inputs["length"][np.unique(plan.reads["input"][pending])].sum()))
        return DataLoader(_Steps(plan, pending, block_tokens, self._step_tokens), batch_size=None)

    def record(self, reads: np.ndarray, log_probs: np.ndarray) -> None:
        self.log_probs[reads] = log_probs
        if self.cache:
            self.cache.put([self.plan.keys[read] for read in reads], log_probs.tolist())


class _Steps(Dataset):
    """A step is a few blocks whose rows go through the head together."""

    def __init__(self, plan: Plan, pending: np.ndarray, block_tokens: int, step_tokens: int) -> None:
        self._plan = plan
        self._steps: list[list[np.ndarray]] = [[]]  # Lightning needs one on every process, even if empty
        tokens = reads = 0
        for block, size in _blocks(plan, pending, block_tokens):
            if tokens and (tokens + size > step_tokens or reads >= _READS_A_STEP):
                self._steps.append([])
                tokens = reads = 0
            self._steps[-1].append(block)
            tokens, reads = tokens + size, reads + len(block)

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, step: int) -> list[Block]:
        return [self._build(reads) for reads in self._steps[step]]

    def _build(self, numbers: np.ndarray) -> Block:
        reads = self._plan.reads[numbers]
        inputs, rows = np.unique(reads["input"], return_inverse=True)
        arrays = self._plan.masked_ids(inputs), rows, reads["position"], reads["token"], numbers
        return Block(*(torch.from_numpy(array.astype(np.int64)) for array in arrays))


def _blocks(plan: Plan, pending: np.ndarray, budget: int) -> Iterator[tuple[np.ndarray, int]]:
    """The reads of each block, and its size in tokens. Long inputs go first, so a lack of memory shows early."""
    inputs = plan.reads["input"][pending]
    lengths = plan.inputs["length"][inputs]
    order = np.lexsort((inputs, -lengths))
    pending, inputs, lengths = pending[order], inputs[order], lengths[order]
    first_reads = np.flatnonzero(np.diff(inputs, prepend=-1))
    bounds = np.append(first_reads, len(pending))
    for length in np.unique(lengths)[::-1].tolist():
        alike = np.flatnonzero(lengths[first_reads] == length)
        for part in np.array_split(alike, -(-len(alike) // max(1, budget // length))):
            yield pending[bounds[part[0]] : bounds[part[-1] + 1]], len(part) * length

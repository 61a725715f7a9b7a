"""Batches for the frozen scorer. Plain inputs go in blocks of one length; a causal model's prefixes go in trees."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from trainer.scoring.cache import ScoreCache
from trainer.scoring.fast.tree import Tree, cut_into_rows, lay_out, shared_lengths
from trainer.scoring.plan import Plan

_NEIGHBOURS = 32  # items that go to one process, as they tend to share their prefixes
_MOST_PADDING = 1 / 8


@dataclass(frozen=True)
class Sizes:
    block_tokens: int
    step_tokens: int
    step_reads: int
    reach: int  # the longest row that may be a tree


class Block(NamedTuple):
    ids: Tensor  # (inputs, length)
    rows: Tensor  # for each vector that is wanted: its row of `ids`,
    positions: Tensor  # and its position
    which: Tensor  # for each read: its vector,
    tokens: Tensor  # its token,
    reads: Tensor  # and its number in the plan
    tree: Tree | None = None

    def split(self, size: int) -> Iterator["Block"]:
        """Blocks of so many inputs, with the reads in the same order."""
        for start in range(0, len(self.ids), size):
            part, wanted = slice(start, start + size), (self.rows >= start) & (self.rows < start + size)
            read, tree = wanted[self.which], self.tree and Tree(*(one[part] for one in self.tree))
            vectors = self.rows[wanted] - start, self.positions[wanted], self.which[read] - (self.rows < start).sum()
            yield Block(self.ids[part], *vectors, self.tokens[read], self.reads[read], tree)


class _Planned(NamedTuple):
    build: Callable[[], Block]
    tokens: int
    reads: int


class MaskedInputs(pl.LightningDataModule):
    """Serves this process's share of a plan, less what the cache holds, and keeps the answers."""

    def __init__(
        self, plan: Plan, causal: bool, cache: ScoreCache | None, sizes: Sizes, on_start: Callable[[int], None]
    ) -> None:
        super().__init__()
        self.plan, self.cache = plan, cache
        self.log_probs = np.full(len(plan.reads), np.nan)
        self._causal, self._sizes, self._on_start = causal, sizes, on_start

    def predict_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        plan, sizes = self.plan, self._sizes
        # Shares are fixed before the cache is asked, as it may tell each process something else.
        share = plan.reads["item"] // _NEIGHBOURS if self._causal else plan.inputs
        mine = np.flatnonzero(share % self.trainer.world_size == self.trainer.global_rank)
        if self.cache:
            self.log_probs[mine] = self.cache.get(plan.keys[mine].tolist())
        pending = mine[np.isnan(self.log_probs[mine])]
        if self._causal:
            blocks = list(_causal_blocks(plan, pending, sizes))
        else:
            blocks = list(_plain_blocks(plan, pending, plan.inputs[pending], plan.reads["length"][pending], sizes))
        self._on_start(sum(block.tokens for block in blocks))
        return DataLoader(_Steps(blocks, sizes), batch_size=None)

    def record(self, reads: np.ndarray, log_probs: np.ndarray) -> None:
        self.log_probs[reads] = log_probs
        if self.cache:
            self.cache.put(self.plan.keys[reads].tolist(), log_probs.tolist())


class _Steps(Dataset):
    """A step is a few blocks whose vectors go through the head together."""

    def __init__(self, blocks: list[_Planned], sizes: Sizes) -> None:
        self._steps: list[list[_Planned]] = [[]]  # Lightning needs one on every process, even if empty
        tokens = reads = 0
        for block in blocks:
            if tokens and (tokens + block.tokens > sizes.step_tokens or reads >= sizes.step_reads):
                self._steps.append([])
                tokens = reads = 0
            self._steps[-1].append(block)
            tokens, reads = tokens + block.tokens, reads + block.reads

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, step: int) -> list[Block]:
        return [block.build() for block in self._steps[step]]


def _plain_blocks(
    plan: Plan, pending: np.ndarray, inputs: np.ndarray, lengths: np.ndarray, sizes: Sizes
) -> Iterator[_Planned]:
    """Long inputs go first, so that a lack of memory shows early."""

    def build(numbers: np.ndarray, inputs: np.ndarray, length: int) -> Block:
        _, firsts, rows = np.unique(inputs, return_index=True, return_inverse=True)
        reads = plan.reads[numbers[firsts]]
        reads["length"] = length
        return _block(plan, plan.masked_ids(reads), numbers, rows, plan.reads["position"][numbers])

    order = np.lexsort((inputs, -lengths))
    pending, inputs, lengths = pending[order], inputs[order], lengths[order]
    bounds = np.append(np.flatnonzero(np.diff(inputs, prepend=-1)), len(pending))
    input_lengths = lengths[bounds[:-1]]
    for length in np.unique(input_lengths)[::-1].tolist():
        alike = np.flatnonzero(input_lengths == length)
        for part in np.array_split(alike, -(-len(alike) // max(1, sizes.block_tokens // length))):
            own = slice(bounds[part[0]], bounds[part[-1] + 1])
            yield _Planned(partial(build, pending[own], inputs[own], length), len(part) * length, own.stop - own.start)


def _causal_blocks(plan: Plan, pending: np.ndarray, sizes: Sizes) -> Iterator[_Planned]:
    """An item runs up to the last position that is read from it: in a tree, unless that is out of the path's reach."""
    pieces, items = plan.pieces, plan.reads["item"][pending]
    needed = np.zeros(len(pieces.items), int)
    np.maximum.at(needed, items, plan.reads["length"][pending])
    plain = needed[items] > sizes.reach
    yield from _plain_blocks(plan, pending[plain], items[plain], needed[items[plain]], sizes)

    def ids_of(item: int) -> np.ndarray:
        return pieces.encoded[item].ids[: needed[item]]

    def build(rows: list[range], width: int) -> Block:
        laid, numbers, nodes = [], [], []
        for row in rows:
            arrays, paths = lay_out([ids_of(ordered[place]).tolist() for place in row], width)
            own = [reads_of(ordered[place]) for place in row]
            laid.append(arrays)
            numbers.append(np.concatenate(own))
            nodes += [path[plan.reads["position"][reads]] for path, reads in zip(paths, own, strict=True)]
        ids, depths, ends = np.stack(laid, 1)
        in_row = np.repeat(np.arange(len(rows)), [len(one) for one in numbers])
        block = _block(plan, ids, np.concatenate(numbers), in_row, np.concatenate(nodes))
        return block._replace(tree=Tree(torch.from_numpy(depths), torch.from_numpy(ends)))

    def reads_of(item: int) -> np.ndarray:
        return by_item[bounds[item] : bounds[item + 1]]

    by_item = pending[~plain][np.argsort(items[~plain], kind="stable")]
    bounds = np.searchsorted(plan.reads["item"][by_item], np.arange(len(needed) + 1))
    ordered = sorted(np.flatnonzero(np.diff(bounds)).tolist(), key=lambda item: ids_of(item).tobytes())
    shared = shared_lengths(ids_of(item).tolist() for item in ordered)
    rows = sorted(cut_into_rows(needed[ordered].tolist(), shared, sizes.reach), key=lambda row: row[1])
    while rows:
        width, taken = rows[-1][1], [rows.pop()[0]]
        while rows and (len(taken) + 1) * width <= sizes.block_tokens and rows[-1][1] >= width * (1 - _MOST_PADDING):
            taken.append(rows.pop()[0])
        yield _Planned(partial(build, taken, width), len(taken) * width, len(taken) * width)


def _block(plan: Plan, ids: np.ndarray, numbers: np.ndarray, rows: np.ndarray, positions: np.ndarray) -> Block:
    vectors, which = np.unique(rows * ids.shape[1] + positions, return_inverse=True)
    order = np.argsort(which, kind="stable")
    arrays = ids, *np.divmod(vectors, ids.shape[1]), which[order], plan.reads["token"][numbers[order]], numbers[order]
    return Block(*(torch.from_numpy(array.astype(np.int64)) for array in arrays))

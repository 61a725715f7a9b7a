"""Packs a plan into batches. Plain inputs go in blocks of one length; a causal model's prefixes go in trees."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from trainer.scoring.blocks import Block, PrefixTree, Step
from trainer.scoring.fast.tree import cut_into_rows, lay_out, shared_lengths
from trainer.scoring.plan import Plan

_MOST_PADDING = 1 / 8


@dataclass(frozen=True)
class BatchSizes:
    block_tokens: int
    step_tokens: int
    step_reads: int
    reach: int  # the longest row that may be a tree


class _PlannedBlock(NamedTuple):
    build: Callable[[], Block]
    tokens: int
    reads: int


def make_steps(plan: Plan, pending: np.ndarray, causal: bool, sizes: BatchSizes) -> tuple[list[Step], int]:
    """Returns the steps that compute the pending reads, and how many tokens they hold."""
    if causal:
        blocks = list(_causal_blocks(plan, pending, sizes))
    else:
        blocks = list(_plain_blocks(plan, pending, plan.inputs[pending], plan.reads["length"][pending], sizes))
    steps: list[Step] = []
    tokens = reads = 0
    for block in blocks:
        if not steps or tokens + block.tokens > sizes.step_tokens or reads >= sizes.step_reads:
            steps.append([])
            tokens = reads = 0
        steps[-1].append(block.build)
        tokens, reads = tokens + block.tokens, reads + block.reads
    return steps, sum(block.tokens for block in blocks)


def _plain_blocks(
    plan: Plan, pending: np.ndarray, inputs: np.ndarray, lengths: np.ndarray, sizes: BatchSizes
) -> Iterator[_PlannedBlock]:
    """Yields blocks of one length each. Long inputs go first, so that a lack of memory shows early."""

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
            yield _PlannedBlock(
                partial(build, pending[own], inputs[own], length), len(part) * length, own.stop - own.start
            )


def _causal_blocks(plan: Plan, pending: np.ndarray, sizes: BatchSizes) -> Iterator[_PlannedBlock]:
    """Yields blocks of prefix trees, or plain ones for items too long for a tree. Each runs up to its last read."""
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
        return block._replace(tree=PrefixTree(torch.from_numpy(depths), torch.from_numpy(ends)))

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
        yield _PlannedBlock(partial(build, taken, width), len(taken) * width, len(taken) * width)


def _block(plan: Plan, ids: np.ndarray, numbers: np.ndarray, rows: np.ndarray, positions: np.ndarray) -> Block:
    vectors, which = np.unique(rows * ids.shape[1] + positions, return_inverse=True)
    order = np.argsort(which, kind="stable")
    arrays = ids, *np.divmod(vectors, ids.shape[1]), which[order], plan.reads["token"][numbers[order]], numbers[order]
    return Block(*(torch.from_numpy(array.astype(np.int64)) for array in arrays))

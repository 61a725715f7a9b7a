"""Packs a plan into batches. Plain inputs go in blocks of one length; a causal model's prefixes go in trees."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from trainer.scoring.blocks import NO_TOKEN, Block, PrefixTree, Step
from trainer.scoring.fast.tree import cut_into_rows, lay_out, shared_lengths
from trainer.scoring.plan import Plan

_MOST_PADDING = 1 / 8


@dataclass(frozen=True)
class BatchSizes:
    block_tokens: int
    step_tokens: int
    step_predictions: int
    reach: int  # the longest row that may be a tree


class _PlannedBlock(NamedTuple):
    build: Callable[[], Block]
    tokens: int
    predictions: int


class _Row(NamedTuple):
    """Items that go through the network as one tree."""

    items: list[int]
    width: int  # the tree's nodes
    cost: int  # those, and the tokens of its source


def make_steps(plan: Plan, pending: np.ndarray, causal: bool, sizes: BatchSizes) -> tuple[list[Step], int]:
    """Returns the steps that compute the pending predictions, and how many tokens they hold."""
    if causal:
        blocks = list(_causal_blocks(plan, pending, sizes))
    else:
        blocks = list(_plain_blocks(plan, pending, plan.inputs[pending], plan.predictions["length"][pending], sizes))
    steps: list[Step] = []
    tokens = predictions = 0
    for block in blocks:
        if not steps or tokens + block.tokens > sizes.step_tokens or predictions >= sizes.step_predictions:
            steps.append([])
            tokens = predictions = 0
        steps[-1].append(block.build)
        tokens += block.tokens
        predictions += block.predictions
    return steps, sum(block.tokens for block in blocks)


def _plain_blocks(
    plan: Plan, pending: np.ndarray, inputs: np.ndarray, lengths: np.ndarray, sizes: BatchSizes
) -> Iterator[_PlannedBlock]:
    """Yields blocks of one length each. Long inputs go first, so that a lack of memory shows early."""

    def build(numbers: np.ndarray, inputs: np.ndarray, length: int) -> Block:
        _, firsts, rows = np.unique(inputs, return_index=True, return_inverse=True)
        predictions = plan.predictions[numbers[firsts]]
        predictions["length"] = length
        return _block(plan, plan.masked_ids(predictions), numbers, rows, plan.predictions["position"][numbers])

    order = np.lexsort((inputs, -lengths))
    pending = pending[order]
    inputs = inputs[order]
    lengths = lengths[order]
    bounds = np.append(np.flatnonzero(np.diff(inputs, prepend=-1)), len(pending))
    input_lengths = lengths[bounds[:-1]]
    for length in np.unique(input_lengths)[::-1].tolist():
        alike = np.flatnonzero(input_lengths == length)
        inputs_per_block = max(1, sizes.block_tokens // (length + plan.tokens.longest_source))
        for part in np.array_split(alike, math.ceil(len(alike) / inputs_per_block)):
            start = bounds[part[0]]
            stop = bounds[part[-1] + 1]
            builder = partial(build, pending[start:stop], inputs[start:stop], length)
            yield _PlannedBlock(builder, tokens=len(part) * length, predictions=stop - start)


def _causal_blocks(plan: Plan, pending: np.ndarray, sizes: BatchSizes) -> Iterator[_PlannedBlock]:
    """Yields blocks of prefix trees, or plain ones for items too long for a tree. Each stops at its last target."""
    tokens = plan.tokens
    items = plan.predictions["item"][pending]
    needed = np.zeros(len(tokens.items), int)
    np.maximum.at(needed, items, plan.predictions["length"][pending])
    plain = needed[items] > sizes.reach
    yield from _plain_blocks(plan, pending[plain], items[plain], needed[items[plain]], sizes)

    def ids_of(item: int) -> np.ndarray:
        return tokens.encoded[item].ids[: needed[item]]

    def build(rows: list[_Row]) -> Block:
        width = max(row.width for row in rows)
        laid = []
        numbers = []
        nodes = []
        for row in rows:
            arrays, paths = lay_out([ids_of(item).tolist() for item in row.items], width)
            row_predictions = [predictions_of(item) for item in row.items]
            laid.append(arrays)
            numbers.append(np.concatenate(row_predictions))
            nodes += [
                path[plan.predictions["position"][predictions]]
                for path, predictions in zip(paths, row_predictions, strict=True)
            ]
        ids, depths, ends = np.stack(laid, 1)
        in_row = np.repeat(np.arange(len(rows)), [len(row_numbers) for row_numbers in numbers])
        block = _block(plan, ids, np.concatenate(numbers), in_row, np.concatenate(nodes))
        return block._replace(tree=PrefixTree(torch.from_numpy(depths), torch.from_numpy(ends)))

    def predictions_of(item: int) -> np.ndarray:
        return by_item[bounds[item] : bounds[item + 1]]

    by_item = pending[~plain][np.argsort(items[~plain], kind="stable")]
    bounds = np.searchsorted(plan.predictions["item"][by_item], np.arange(len(needed) + 1))
    rows = sorted(_tree_rows(plan, np.flatnonzero(np.diff(bounds)).tolist(), ids_of, sizes), key=lambda row: row.cost)
    while rows:
        cost = rows[-1].cost
        taken = [rows.pop()]
        while rows and (len(taken) + 1) * cost <= sizes.block_tokens and rows[-1].cost >= cost * (1 - _MOST_PADDING):
            taken.append(rows.pop())
        n_nodes = len(taken) * max(row.width for row in taken)
        yield _PlannedBlock(partial(build, taken), tokens=n_nodes, predictions=n_nodes)


def _tree_rows(plan: Plan, items: list[int], ids_of: Callable[[int], np.ndarray], sizes: BatchSizes) -> Iterator[_Row]:
    """Yields rows of items that begin alike. An encoder-decoder's row has one source, which is encoded once for it."""

    def source_of(item: int) -> bytes:
        return plan.tokens.encoded[item].source.tobytes()

    items = sorted(items, key=lambda item: (source_of(item), ids_of(item).tobytes()))
    for source, of_source in itertools.groupby(items, source_of):
        ordered = list(of_source)
        lengths = [len(ids_of(item)) for item in ordered]
        shared = shared_lengths(ids_of(item).tolist() for item in ordered)
        source_length = len(plan.tokens.encoded[ordered[0]].source)
        for places, width in cut_into_rows(lengths, shared, sizes.reach, only_if_full=bool(source)):
            yield _Row(ordered[places.start : places.stop], width, width + source_length)


def _block(plan: Plan, ids: np.ndarray, numbers: np.ndarray, rows: np.ndarray, positions: np.ndarray) -> Block:
    """Returns the block for the predictions with these `numbers` in the plan, each at a row and position of `ids`."""
    length = ids.shape[1]
    vectors, vector_index = np.unique(rows * length + positions, return_inverse=True)
    order = np.argsort(vector_index, kind="stable")
    return Block(
        input_ids=_tensor(ids),
        rows=_tensor(vectors // length),
        positions=_tensor(vectors % length),
        vector_index=_tensor(vector_index[order]),
        target_ids=_tensor(plan.predictions["token"][numbers[order]]),
        plan_index=_tensor(numbers[order]),
        source_ids=_sources(plan, numbers, rows) if plan.tokens.longest_source else None,
    )


def _sources(plan: Plan, numbers: np.ndarray, rows: np.ndarray) -> torch.Tensor:
    """Returns the source of each row, given the predictions in it."""
    _, firsts = np.unique(rows, return_index=True)
    sources = [_tensor(plan.tokens.encoded[item].source) for item in plan.predictions["item"][numbers[firsts]]]
    return torch.nn.utils.rnn.pad_sequence(sources, batch_first=True, padding_value=NO_TOKEN)


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array.astype(np.int64))

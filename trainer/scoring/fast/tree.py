"""Causal models: texts that begin alike go through as one tree, so that each distinct prefix is computed once.

A row holds a tree's nodes in depth-first order. A node has its depth for a position, and attends to its ancestors.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation

from trainer.models.linear import FastLinears
from trainer.scoring.blocks import PrefixTree
from trainer.scoring.forward import SplitPath, replaced

_SHORTEST_ROW = 128  # attention costs the square of a row, and each new row repeats a prefix
_LONGEST_ROW = 2048
_MOST_REPEATED = 1 / 16
# A tree's mask would override these limits on how far a model attends.
_LIMITS = ("window", "window_size", "attention_chunk_size", "original_max_position_embeddings")


class TreePath(SplitPath):
    def __init__(self, network: Any, max_length: int) -> None:
        super().__init__(network)
        settings = network.config.get_text_config().to_dict()
        settings |= settings.get("rope_parameters") or {}
        limits = [value for key, value in settings.items() if key.endswith(_LIMITS) and type(value) is int]
        self.reach = min([max_length, *(limit for limit in limits if limit > 0)])

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor, tree: PrefixTree | None = None) -> Tensor:
        given = {"attention_mask": torch.ones_like(ids)}
        if tree is not None:
            given = {"attention_mask": tree_mask(tree, self.network.dtype), "position_ids": tree.depths}
        with fast_layers(self.network):
            output = self.network.base_model(input_ids=ids, use_cache=False, **given)
        return output.last_hidden_state.to(ids.device)[rows, positions]


def tree_mask(tree: PrefixTree, dtype: torch.dtype) -> Tensor:
    """Returns what is added to attention's scores, so that a node sees its ancestors alone: (rows, 1, nodes, nodes)."""
    node = torch.arange(tree.ends.shape[1], device=tree.ends.device)
    unseen = (node[:, None] < node) | (node[:, None] >= tree.ends[:, None, None, :])
    return torch.zeros_like(unseen, dtype=dtype).masked_fill_(unseen, torch.finfo(dtype).min)


@contextmanager
def fast_layers(network: Any) -> Iterator[None]:
    with ExitStack() as stack, FastLinears():
        for module in network.modules():
            if isinstance(module, NewGELUActivation):  # it spells the same function out in eight steps
                stack.enter_context(replaced(module, nn.GELU("tanh").forward))
        yield


def shared_lengths(sequences: Iterable[list[int]]) -> list[int]:
    """Returns how many ids each sequence shares with the one before it."""
    shared: list[int] = []
    before: list[int] = []
    for ids in sequences:
        unlike = (place for place, (token_id, other) in enumerate(zip(ids, before, strict=False)) if token_id != other)
        shared.append(next(unlike, min(len(ids), len(before))))
        before = ids
    return shared


def cut_into_rows(
    lengths: Sequence[int], shared: Sequence[int], reach: int, only_if_full: bool = False
) -> Iterator[tuple[range, int]]:
    """Yields the sorted sequences of each row, and its count of nodes. A row ends where little has to be repeated."""
    first = size = 0
    for place, (length, common) in enumerate(zip(lengths, shared, strict=True)):
        full = size + length - common > min(reach, max(_LONGEST_ROW, 2 * length))
        is_cheap_to_cut = size >= _SHORTEST_ROW and common <= _MOST_REPEATED * size
        if size and (full or (is_cheap_to_cut and not only_if_full)):
            yield range(first, place), size
            first = place
            size = 0
        size += length - common if size else length
    if size:
        yield range(first, len(lengths)), size


def lay_out(sequences: Sequence[list[int]], width: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """Returns one row's ids, depths and ends, and each sequence's nodes. A node of padding is its own tree."""
    row = np.stack([np.full(width, sequences[0][0]), np.zeros(width, int), np.arange(1, width + 1)])
    paths = []
    path = np.empty(0, int)
    size = 0
    for ids, common in zip(sequences, shared_lengths(sequences), strict=True):
        new = np.arange(size, size + len(ids) - common)
        path = np.concatenate([path[:common], new])
        size += len(new)
        row[0, new] = ids[common:]
        row[1, new] = np.arange(common, len(ids))
        row[2, path] = size
        paths.append(path)
    return row, paths

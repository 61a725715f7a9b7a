"""Blocks of token ids, with the log-probabilities wanted from each; and running them through a network."""

import math
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor

from trainer.errors import ClozeprobeError
from trainer.runtime.devices import is_out_of_memory

NO_TOKEN = -1


class PrefixTree(NamedTuple):
    """Tells where each token of a row stands in a tree of texts that begin alike."""

    depths: Tensor  # (rows, length)
    ends: Tensor  # where each node's descendants end in its row


class Block(NamedTuple):
    """Inputs of one length, which go through the network together.

    The network gives a vector at some of their positions. A prediction is the log-probability of one target token,
    from one of those vectors.
    """

    input_ids: Tensor  # (inputs, length)
    rows: Tensor  # (vectors,): the input of each vector
    positions: Tensor  # (vectors,): its position there
    vector_index: Tensor  # (predictions,): the vector of each prediction
    target_ids: Tensor  # (predictions,)
    plan_index: Tensor  # (predictions,): its place in the plan
    tree: PrefixTree | None = None
    source_ids: Tensor | None = None  # (inputs, source length): for an encoder-decoder, with NO_TOKEN after each

    def to(self, device: torch.device) -> "Block":
        tree = self.tree and PrefixTree(self.tree.depths.to(device), self.tree.ends.to(device))
        moved = {name: value.to(device) for name, value in self._asdict().items() if isinstance(value, Tensor)}
        return self._replace(**moved, tree=tree)

    def split(self, size: int) -> Iterator["Block"]:
        """Yields blocks of `size` inputs, with the predictions in the same order."""
        for start in range(0, len(self.input_ids), size):
            inputs = slice(start, start + size)
            vectors = (self.rows >= start) & (self.rows < start + size)
            predictions = vectors[self.vector_index]
            n_earlier_vectors = (self.rows < start).sum()
            yield Block(
                input_ids=self.input_ids[inputs],
                rows=self.rows[vectors] - start,
                positions=self.positions[vectors],
                vector_index=self.vector_index[predictions] - n_earlier_vectors,
                target_ids=self.target_ids[predictions],
                plan_index=self.plan_index[predictions],
                tree=self.tree and PrefixTree(self.tree.depths[inputs], self.tree.ends[inputs]),
                source_ids=None if self.source_ids is None else self.source_ids[inputs],
            )


Step = list[Callable[[], Block]]  # a block is built only when its step runs, which keeps memory flat


class BlockRunner:
    """Takes masked inputs and returns the log-probabilities of the true tokens. It halves a batch that does not fit.

    `path` runs the network: its `body` gives vectors, and its `head` turns them into log-probabilities.
    """

    def __init__(self, name: str, path: Any) -> None:
        self.name = name
        self.path = path
        self.token_classes: Tensor | None = None  # (vocab_size, n_classes), where a prediction asks for a class
        self._halvings = 0

    def __call__(self, blocks: list[Block]) -> Tensor:
        """Returns the log-probability of each of the blocks' predictions, in order."""
        while blocks:
            try:
                return torch.cat([self._log_probs(group) for group in self._groups(blocks)])
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if self._halvings and max(len(block.rows) for block in blocks) >> self._halvings <= 1:
                    self._halvings = 0
                    raise ClozeprobeError(
                        f"{self.name} runs out of memory even on the smallest batch. "
                        "Try --trainer.precision bf16-true, or a device with more memory."
                    ) from error
            self._halvings += 1
            if (device := blocks[0].input_ids.device.type) in ("cuda", "mps"):
                getattr(torch, device).empty_cache()
        return torch.empty(0)

    def _groups(self, blocks: list[Block]) -> list[list[Block]]:
        if not self._halvings:
            return [blocks]
        return [[part] for block in blocks for part in block.split(max(1, len(block.input_ids) >> self._halvings))]

    def _log_probs(self, blocks: list[Block]) -> Tensor:
        vectors = torch.cat([self._body(block) for block in blocks])
        starts = accumulate((len(block.rows) for block in blocks), initial=0)
        vector_index = torch.cat([block.vector_index + start for block, start in zip(blocks, starts, strict=False)])
        target_ids = torch.cat([block.target_ids for block in blocks])

        # The head's logits are the largest thing in memory, so it takes the vectors in equal chunks.
        most_rows = max(1, self.path.head_rows >> self._halvings)
        n_chunks = math.ceil(len(vectors) / most_rows)
        size = math.ceil(len(vectors) / n_chunks)
        chunks = []
        for start in range(0, len(vectors), size):
            in_chunk = (vector_index >= start) & (vector_index < start + size)
            chunk = vectors[start : start + size]
            chunks.append(
                self.path.head(chunk, vector_index[in_chunk] - start, target_ids[in_chunk], self.token_classes)
            )
        log_probs = torch.cat(chunks)
        if not log_probs.isfinite().all():
            raise ClozeprobeError(f"{self.name} gave a score that is not a number. Check its weights and precision.")
        return log_probs

    def _body(self, block: Block) -> Tensor:
        source = {} if block.source_ids is None else {"source_ids": block.source_ids}
        return self.path.body(block.input_ids, block.rows, block.positions, block.tree, **source)

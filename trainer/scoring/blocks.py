"""Blocks of token ids, with the log-probabilities wanted from each; and running them through a network."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor

from trainer.errors import ClozeprobeError
from trainer.runtime.devices import is_out_of_memory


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

    def to(self, device: torch.device) -> "Block":
        tree = self.tree and PrefixTree(self.tree.depths.to(device), self.tree.ends.to(device))
        moved = {name: value.to(device) for name, value in self._asdict().items() if name != "tree"}
        return Block(**moved, tree=tree)

    def split(self, size: int) -> Iterator["Block"]:
        """Yields blocks of so many inputs, with the reads in the same order."""
        for start in range(0, len(self.ids), size):
            part, wanted = slice(start, start + size), (self.rows >= start) & (self.rows < start + size)
            read, tree = wanted[self.which], self.tree and PrefixTree(*(one[part] for one in self.tree))
            vectors = self.rows[wanted] - start, self.positions[wanted], self.which[read] - (self.rows < start).sum()
            yield Block(self.ids[part], *vectors, self.tokens[read], self.reads[read], tree)


Step = list[Callable[[], Block]]  # a block is built only when its step runs, which keeps memory flat


class BlockRunner:
    """Takes masked inputs and returns the log-probabilities of the true tokens. It halves a batch that does not fit.

    `path` runs the network: its `body` gives vectors, and its `head` turns them into log-probabilities.
    """

    def __init__(self, name: str, path: Any) -> None:
        self.name = name
        self.path = path
        self.token_classes: Tensor | None = None  # (vocab_size, n_classes), where a read asks for a class
        self._halvings = 0

    def __call__(self, blocks: list[Block]) -> Tensor:
        """Returns the log-probability of each of the blocks' reads, in order."""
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
            if (device := blocks[0].ids.device.type) in ("cuda", "mps"):
                getattr(torch, device).empty_cache()
        return torch.empty(0)

    def _groups(self, blocks: list[Block]) -> list[list[Block]]:
        if not self._halvings:
            return [blocks]
        return [[part] for block in blocks for part in block.split(max(1, len(block.ids) >> self._halvings))]

    def _log_probs(self, blocks: list[Block]) -> Tensor:
        vectors = torch.cat([self._body(block) for block in blocks])
        starts = accumulate((len(block.rows) for block in blocks), initial=0)
        which = torch.cat([block.which + start for block, start in zip(blocks, starts, strict=False)])
        tokens, found = torch.cat([block.tokens for block in blocks]), []
        parts = -(-len(vectors) // max(1, self.path.head_rows >> self._halvings))
        size = -(-len(vectors) // parts)
        for start in range(0, len(vectors), size):
            own = (which >= start) & (which < start + size)
            found.append(
                self.path.head(vectors[start : start + size], which[own] - start, tokens[own], self.token_classes)
            )
        log_probs = torch.cat(found)
        if not log_probs.isfinite().all():
            raise ClozeprobeError(f"{self.name} gave a score that is not a number. Check its weights and precision.")
        return log_probs

    def _body(self, block: Block) -> Tensor:
        return self.path.body(block.ids, block.rows, block.positions, block.tree)

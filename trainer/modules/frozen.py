"""A frozen language model, as a LightningModule that only predicts."""

from itertools import accumulate
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from trainer.datamodules.frozen import Block
from trainer.errors import ClozeprobeError
from trainer.runtime.devices import is_out_of_memory


class FrozenLM(pl.LightningModule):
    """Takes masked inputs and returns the log-probabilities of the true tokens. It halves a batch that does not fit.

    `path` runs the network: its `body` gives vectors, and its `head` turns them into log-probabilities.
    """

    def __init__(self, name: str, path: Any) -> None:
        super().__init__()
        # The network is no submodule, or Lightning would move it on each call, and round its rotary frequencies.
        self.name, self.path = name, path
        self.classes: Tensor | None = None  # of tokens, where a read asks for one
        self._halvings = 0

    def predict_step(self, blocks: list[Block], batch_idx: int) -> Tensor:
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
            found.append(self.path.head(vectors[start : start + size], which[own] - start, tokens[own], self.classes))
        log_probs = torch.cat(found)
        if not log_probs.isfinite().all():
            raise ClozeprobeError(f"{self.name} gave a score that is not a number. Check its weights and precision.")
        return log_probs

    def _body(self, block: Block) -> Tensor:
        return self.path.body(block.ids, block.rows, block.positions, block.tree)

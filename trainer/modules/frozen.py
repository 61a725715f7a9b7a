"""The frozen scorer: masked inputs in, log-probabilities of the true pieces out."""

import signal
import threading
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from trainer.datamodules.masked import Block
from trainer.errors import ClozeprobeError
from trainer.modules.devices import is_out_of_memory
from trainer.scoring.fast import fastest_path
from trainer.scoring.loading import LoadedModel


class FrozenScorer(pl.LightningModule):
    def __init__(self, model: LoadedModel) -> None:
        super().__init__()
        # The network is no submodule, or Lightning would move it on each call, and round its rotary frequencies.
        self.name, self.path = model.name, fastest_path(model)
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
            if self.device.type in ("cuda", "mps"):
                getattr(torch, self.device.type).empty_cache()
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


class Recorder(pl.Callback):
    """Hands each step's answers to the datamodule as they come, so an interrupted run keeps them."""

    def __init__(self, advance: Callable[[int], None]) -> None:
        self._advance = advance
        self._on_sigterm = signal.getsignal(signal.SIGTERM)

    def on_predict_start(self, trainer: Any, pl_module: Any) -> None:
        # Lightning has put in a handler of its own, under which `kill` would be ignored.
        if self._on_sigterm is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._on_sigterm)

    def on_predict_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Tensor, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        if batch:
            reads = torch.cat([block.reads for block in batch])
            trainer.datamodule.record(reads.cpu().numpy(), outputs.cpu().double().numpy())
            self._advance(sum(block.ids.numel() for block in batch))

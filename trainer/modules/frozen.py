"""The frozen scorer: masked inputs in, log-probabilities of the true pieces out."""

import signal
import threading
from collections.abc import Callable
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from trainer.datamodules.masked import Block
from trainer.errors import ClozeprobeError
from trainer.scoring.forward import fastest_path
from trainer.scoring.loading import LoadedModel

_HEAD_ROWS = 256  # 256 MB of logits, for a vocabulary of 250,000 taken whole


class FrozenScorer(pl.LightningModule):
    def __init__(self, model: LoadedModel) -> None:
        super().__init__()
        # The network is no submodule, or Lightning would move it on each call, and round its rotary frequencies.
        self.name, self.path = model.name, fastest_path(model)
        self._halvings = 0

    def predict_step(self, blocks: list[Block], batch_idx: int) -> Tensor:
        while True:
            try:
                return self._log_probs(blocks)
            except torch.OutOfMemoryError as error:
                if max(len(part.rows) for part in blocks) >> self._halvings <= 1:
                    raise ClozeprobeError(
                        f"{self.name} runs out of GPU memory on a single sentence. Try --trainer.accelerator cpu."
                    ) from error
            self._halvings += 1
            torch.cuda.empty_cache()

    def _log_probs(self, blocks: list[Block]) -> Tensor:
        if not blocks:
            return torch.empty(0)
        vectors = torch.cat([self._body(block) for block in blocks])
        tokens = torch.cat([block.tokens for block in blocks])
        parts = -(-len(tokens) // max(1, _HEAD_ROWS >> self._halvings))
        log_probs = torch.cat(list(map(self.path.head, vectors.tensor_split(parts), tokens.tensor_split(parts))))
        if not log_probs.isfinite().all():
            raise ClozeprobeError(f"{self.name} gave a score that is not a number. Check its weights and precision.")
        return log_probs

    def _body(self, block: Block) -> Tensor:
        size = max(1, len(block.ids) >> self._halvings)
        vectors = []
        for start in range(0, len(block.ids), size):
            inside = (block.rows >= start) & (block.rows < start + size)
            ids = block.ids[start : start + size]
            vectors.append(self.path.body(ids, block.rows[inside] - start, block.positions[inside]))
        return torch.cat(vectors)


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

"""The acceptability classifier: a pretrained encoder, fine-tuned under a two-class head."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.nn import functional
from torchmetrics import MeanMetric
from torchmetrics.classification import BinaryAccuracy, BinaryConfusionMatrix, BinaryMatthewsCorrCoef
from transformers import get_linear_schedule_with_warmup

from trainer.datamodules.labelled import Batch, Part
from trainer.errors import ClozeprobeError
from trainer.modules.packed import can_be_packed, packed_logits, padded_logits
from trainer.scoring.linear import FastLinears
from trainer.seeding import rng_for

LABELS = ["unacceptable", "acceptable"]


@dataclass(frozen=True)
class Recipe:
    lr: float = 2e-5
    eps: float = 1e-8
    weight_decay: float = 0.0
    warmup: float = 0.0
    seed: int = 0


class Classifier(pl.LightningModule):
    def __init__(self, network: Any, recipe: Recipe) -> None:
        super().__init__()
        self.network, self._recipe = network, recipe
        self._embedding_gradient: Tensor | None = None
        self.val_loss, self.val_accuracy = MeanMetric(nan_strategy="disable"), BinaryAccuracy()
        self.val_mcc, self.val_confusion = BinaryMatthewsCorrCoef(), BinaryConfusionMatrix()

    def forward(self, batch: Batch) -> Tensor:
        with FastLinears():
            return self._logits(self.network, batch.parts).float()

    @cached_property
    def _logits(self) -> Callable[[Any, list[Part]], Tensor]:
        return packed_logits if can_be_packed(self.network) else padded_logits

    def on_train_start(self) -> None:
        self.network.train()  # it is loaded with dropout off, and Lightning leaves it so
        embedding = self.network.get_input_embeddings()
        if self.device.type == "cpu" and self.trainer.world_size == 1 and isinstance(embedding, torch.nn.Embedding):
            # Else each part would allocate a gradient as large as the vocabulary. Their rows go into this one.
            embedding.sparse, self._embedding_gradient = True, torch.empty_like(embedding.weight)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        # Dropout depends on the step alone, so a resumed fit ends where an unbroken one does.
        step = self.current_epoch, batch_idx, self.global_rank
        torch.manual_seed(rng_for(self._recipe.seed, "dropout", *step).getrandbits(63))
        losses = functional.cross_entropy(self(batch), batch.labels, reduction="none")
        return (losses * batch.weights).sum() * self.trainer.world_size  # DDP takes the processes' mean

    def on_before_backward(self, loss: Tensor) -> None:
        weight = self.network.get_input_embeddings().weight
        if self._embedding_gradient is not None and weight.grad is None:
            weight.grad = self._embedding_gradient.zero_()

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        logits = self(batch)
        if batch.rows[0] >= 0:
            self.val_loss.update(functional.cross_entropy(logits, batch.labels, reduction="none"))
            for metric in (self.val_accuracy, self.val_mcc, self.val_confusion):
                metric.update((logits[:, 1] > logits[:, 0]).long(), batch.labels)

    def validation_results(self) -> dict[str, float]:
        """Over the whole split and every process. Starts the count afresh."""
        metrics = self.val_loss, self.val_accuracy, self.val_mcc, self.val_confusion
        loss, accuracy, mcc, confusion = (metric.compute() for metric in metrics)
        for metric in metrics:
            metric.reset()
        if not math.isfinite(loss):
            raise ClozeprobeError("The validation loss is not a number. Lower --lr, or train in float32.")
        # torchmetrics gives a perfect MCC where the labels have one class, and near 0 where the predictions do.
        defined = math.nan if not confusion.sum(1).all() else float(mcc) if confusion.sum(0).all() else 0.0
        return {"val_loss": float(loss), "val_accuracy": float(accuracy), "val_mcc": defined}

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[int, float]:
        probabilities = self(batch).cpu().double().softmax(-1)[:, 1]
        return dict(zip(batch.rows.tolist(), probabilities.tolist(), strict=True))

    def configure_optimizers(self) -> Any:
        recipe, steps = self._recipe, int(self.trainer.estimated_stepping_batches)
        weights = list(self.network.parameters())
        groups = [
            {"params": [weight for weight in weights if weight.dim() > 1], "weight_decay": recipe.weight_decay},
            {"params": [weight for weight in weights if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        # In mixed precision Lightning refuses to clip before a fused step. None leaves foreach on; False would not.
        fused = None if "mixed" in self.trainer.precision else True
        optimizer = torch.optim.AdamW(groups, lr=recipe.lr, eps=recipe.eps, fused=fused)
        schedule = get_linear_schedule_with_warmup(optimizer, math.ceil(recipe.warmup * steps), steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

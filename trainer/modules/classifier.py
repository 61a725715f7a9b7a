"""The acceptability classifier: a pretrained model, fine-tuned under a two-class head."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchmetrics import MeanMetric
from torchmetrics.classification import BinaryAccuracy, BinaryConfusionMatrix, BinaryMatthewsCorrCoef

from trainer.datamodules.classifier import LabelledBatch
from trainer.errors import ClozeprobeError
from trainer.models.linear import FastLinears
from trainer.models.packed import Padded, can_be_packed, packed_logits, padded_logits
from trainer.modules.fine_tuning import FineTuningModule, Hyperparameters
from trainer.runtime.processes import gather
from trainer.stats.classification import best_threshold

LABELS = ["unacceptable", "acceptable"]


class Classifier(FineTuningModule):
    def __init__(self, network: Any, hyperparameters: Hyperparameters, choose_threshold: bool = False) -> None:
        super().__init__(network, hyperparameters)
        self._choose_threshold = choose_threshold
        if choose_threshold and self._head().bias is None:
            raise ClozeprobeError("This model's head has no bias to hold a threshold. Give --choose-threshold false.")
        self._threshold = 0.0  # in log-odds
        self._validated: list[tuple[Tensor, Tensor]] = []  # the log-odds and labels of each batch
        self._embedding_gradient: Tensor | None = None
        self.val_loss, self.val_accuracy = MeanMetric(nan_strategy="disable"), BinaryAccuracy()
        self.val_mcc, self.val_confusion = BinaryMatthewsCorrCoef(), BinaryConfusionMatrix()

    def forward(self, batch: LabelledBatch) -> Tensor:
        with FastLinears():
            return self._logits(self.network, batch.parts).float()

    @cached_property
    def _logits(self) -> Callable[[Any, list[Padded]], Tensor]:
        return (
            packed_logits
            if not self._hyperparameters.gradient_checkpointing and can_be_packed(self.network)
            else padded_logits
        )

    def on_train_start(self) -> None:
        super().on_train_start()
        embedding = self.network.get_input_embeddings()
        alone = self.device.type == "cpu" and self.trainer.world_size == 1
        if alone and isinstance(embedding, torch.nn.Embedding) and embedding.weight.requires_grad:
            # Else each part would allocate a gradient as large as the vocabulary. Their rows go into this one.
            embedding.sparse, self._embedding_gradient = True, torch.empty_like(embedding.weight)

    def loss(self, batch: LabelledBatch) -> Tensor:
        return (functional.cross_entropy(self(batch), batch.labels, reduction="none") * batch.weights).sum()

    def on_before_backward(self, loss: Tensor) -> None:
        weight = self.network.get_input_embeddings().weight
        if self._embedding_gradient is not None and weight.grad is None:
            weight.grad = self._embedding_gradient.zero_()

    def validation_step(self, batch: LabelledBatch, batch_idx: int) -> None:
        logits = self(batch)
        if batch.rows[0] >= 0:
            self.val_loss.update(functional.cross_entropy(logits, batch.labels, reduction="none"))
            self._validated.append((logits[:, 1] - logits[:, 0], batch.labels))

    def validation_results(self) -> dict[str, float]:
        if self._choose_threshold:
            mine = [torch.stack([odds, labels.float()]).cpu().numpy() for odds, labels in self._validated]
            self._threshold = best_threshold(*np.hstack([batch for share in gather(mine) for batch in share]))
        for odds, labels in self._validated:
            for metric in (self.val_accuracy, self.val_mcc, self.val_confusion):
                metric.update((odds > self._threshold).long(), labels)
        metrics = self.val_loss, self.val_accuracy, self.val_mcc, self.val_confusion
        loss, accuracy, mcc, confusion = (metric.compute() for metric in metrics)
        for metric in metrics:
            metric.reset()
        self._validated = []
        # torchmetrics gives a perfect MCC where the labels have one class, and near 0 where the predictions do.
        defined = math.nan if not confusion.sum(1).all() else float(mcc) if confusion.sum(0).all() else 0.0
        chosen = {"threshold": (1 + math.tanh(self._threshold / 2)) / 2} if self._choose_threshold else {}
        return {"val_loss": float(loss), "val_accuracy": float(accuracy), "val_mcc": defined, **chosen}

    @contextmanager
    def thresholded(self) -> Iterator[None]:
        """Moves the chosen threshold into the head's bias, so that any program that loads the model decides by it."""
        if not self._threshold:
            yield
            return
        bias = self._head().bias.data
        before = bias.clone()
        bias[1] -= self._threshold
        try:
            yield
        finally:
            bias.copy_(before)

    def predict_step(self, batch: LabelledBatch, batch_idx: int) -> dict[int, float]:
        probabilities = self(batch).cpu().double().softmax(-1)[:, 1]
        return dict(zip(batch.rows.tolist(), probabilities.tolist(), strict=True))

    def _head(self) -> torch.nn.Linear:
        return [part for part in self.network.modules() if isinstance(part, torch.nn.Linear)][-1]

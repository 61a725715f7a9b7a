"""A masked or a causal language model that goes on learning."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torchmetrics import MeanMetric

from trainer.datamodules.language_model import TokenBatch
from trainer.models.linear import FastLinears
from trainer.models.properties import plain_inputs
from trainer.modules.fine_tuning import FineTuningModule, Hyperparameters


class LanguageModel(FineTuningModule):
    def __init__(self, network: Any, hyperparameters: Hyperparameters) -> None:
        is_frozen = not any(weight.requires_grad for weight in network.parameters())  # as it is loaded for scoring
        super().__init__(network.requires_grad_(True) if is_frozen else network, hyperparameters)
        self.val_loss = MeanMetric(nan_strategy="disable")

    def forward(self, batch: TokenBatch) -> Tensor:
        """Returns the loss of each piece that is predicted."""
        logits = []
        for part, read in zip(batch.parts, batch.read, strict=True):
            # The head has another name in each family, so cut what the body hands to it.
            with self.network.base_model.register_forward_hook(partial(_keep, read)), FastLinears():
                logits.append(self.network(**plain_inputs(self.network, part.ids, part.mask)).logits[0])
        return functional.cross_entropy(torch.cat(logits).float(), batch.tokens, reduction="none")

    def loss(self, batch: TokenBatch) -> Tensor:
        return self(batch).sum() * batch.weight

    def validation_step(self, batch: TokenBatch, batch_idx: int) -> None:
        losses = self(batch)
        if batch.weight:
            self.val_loss.update(losses)

    def validation_results(self) -> dict[str, float]:
        loss = float(self.val_loss.compute())
        self.val_loss.reset()
        return {"val_loss": loss}


def _keep(read: Tensor, body: Any, inputs: Any, output: Any) -> None:
    output.last_hidden_state = output.last_hidden_state[read][None]

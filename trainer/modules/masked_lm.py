"""A masked language model that goes on learning."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torchmetrics import MeanMetric

from trainer.datamodules.masked_lm import MaskedBatch
from trainer.models.linear import FastLinears
from trainer.modules.fine_tuning import FineTuningModule, Hyperparameters


class MaskedLM(FineTuningModule):
    def __init__(self, network: Any, hyperparameters: Hyperparameters) -> None:
        super().__init__(network.requires_grad_(True), hyperparameters)  # it is loaded frozen, for scoring
        self.val_loss = MeanMetric(nan_strategy="disable")

    def forward(self, batch: MaskedBatch) -> Tensor:
        """Returns the loss of each masked piece."""
        logits = []
        for part, masked in zip(batch.parts, batch.masked, strict=True):
            # The head has another name in each family, so cut what the body hands to it.
            with self.network.base_model.register_forward_hook(partial(_keep, masked)), FastLinears():
                logits.append(self.network(input_ids=part.ids, attention_mask=part.mask).logits[0])
        return functional.cross_entropy(torch.cat(logits).float(), batch.tokens, reduction="none")

    def loss(self, batch: MaskedBatch) -> Tensor:
        return self(batch).sum() * batch.weight

    def validation_step(self, batch: MaskedBatch, batch_idx: int) -> None:
        losses = self(batch)
        if batch.weight:
            self.val_loss.update(losses)

    def validation_results(self) -> dict[str, float]:
        loss = float(self.val_loss.compute())
        self.val_loss.reset()
        return {"val_loss": loss}


def _keep(masked: Tensor, body: Any, inputs: Any, output: Any) -> None:
    output.last_hidden_state = output.last_hidden_state[masked][None]

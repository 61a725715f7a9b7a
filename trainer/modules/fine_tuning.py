"""What every fit shares: its hyperparameters, its optimizer, and dropout that survives a resume."""

import math
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor
from transformers import get_linear_schedule_with_warmup
from transformers.modeling_layers import GradientCheckpointingLayer

from trainer.errors import ClozeprobeError
from trainer.models.layers import frozen_parts
from trainer.models.linear import FastLinears
from trainer.seeding import rng_for


@dataclass(frozen=True)
class Hyperparameters:
    lr: float = 2e-5
    eps: float = 1e-8
    weight_decay: float = 0.0
    warmup: float = 0.0
    seed: int = 0
    freeze: int | None = None  # the embeddings, and this many layers above them
    dropout: bool = True
    gradient_checkpointing: bool = False


class FineTuningModule(pl.LightningModule):
    """Fine-tunes a network with AdamW. A subclass gives a batch's loss, and its measures on the validation split."""

    def __init__(self, network: Any, hyperparameters: Hyperparameters) -> None:
        super().__init__()
        self.network, self._hyperparameters = network, hyperparameters
        for part in frozen_parts(network, hyperparameters.freeze):
            part.requires_grad_(False)
        self._has_adapter = any(".lora_" in key for key, _ in network.named_parameters())
        self.strict_loading = not self._has_adapter  # a checkpoint leaves out the frozen base
        if hyperparameters.gradient_checkpointing:
            # The second pass must take the same kernels as the first.
            options = {"use_reentrant": False, "context_fn": lambda: (nullcontext(), FastLinears())}
            if not network.supports_gradient_checkpointing:
                raise ClozeprobeError("This model cannot compute its layers again. Leave out --gradient-checkpointing.")
            network.activation_checkpointing_enable(options)

    def loss(self, batch: Any) -> Tensor:
        """Returns this process's part of the whole batch's loss."""
        raise NotImplementedError

    def validation_results(self) -> dict[str, float]:
        """Returns the measures over the whole validation split and every process, and starts the count afresh."""
        raise NotImplementedError

    def on_train_start(self) -> None:
        self.network.train(self._hyperparameters.dropout)  # it is loaded with dropout off, and Lightning leaves it so
        for layer in self.network.modules():
            if isinstance(layer, GradientCheckpointingLayer) and layer.gradient_checkpointing:
                layer.training = True  # which it asks for, dropout or none

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self._has_adapter:
            learnt = {key for key, weight in self.named_parameters() if weight.requires_grad}
            checkpoint["state_dict"] = {key: one for key, one in checkpoint["state_dict"].items() if key in learnt}

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        # Dropout depends on the step alone, so a resumed fit ends where an unbroken one does.
        step = self.current_epoch, batch_idx, self.global_rank
        torch.manual_seed(rng_for(self._hyperparameters.seed, "dropout", *step).getrandbits(63))
        return self.loss(batch) * self.trainer.world_size  # DDP takes the processes' mean

    def configure_optimizers(self) -> Any:
        hyperparameters, steps = self._hyperparameters, int(self.trainer.estimated_stepping_batches)
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        groups = [
            {
                "params": [weight for weight in weights if weight.dim() > 1],
                "weight_decay": hyperparameters.weight_decay,
            },
            {"params": [weight for weight in weights if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        # In mixed precision Lightning refuses to clip before a fused step. None leaves foreach on; False would not.
        fused = None if "mixed" in self.trainer.precision else True
        optimizer = torch.optim.AdamW(groups, lr=hyperparameters.lr, eps=hyperparameters.eps, fused=fused)
        schedule = get_linear_schedule_with_warmup(optimizer, math.ceil(hyperparameters.warmup * steps), steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

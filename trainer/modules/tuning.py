"""What every fit shares: its recipe, its optimizer, and dropout that survives a resume."""

import math
from dataclasses import dataclass
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor
from transformers import get_linear_schedule_with_warmup

from trainer.errors import ClozeprobeError
from trainer.seeding import rng_for


@dataclass(frozen=True)
class Recipe:
    lr: float = 2e-5
    eps: float = 1e-8
    weight_decay: float = 0.0
    warmup: float = 0.0
    seed: int = 0
    freeze: int | None = None  # the embeddings, and this many layers above them
    dropout: bool = True


class Tuner(pl.LightningModule):
    """A subclass gives the loss of a batch, and what it measures on the validation split."""

    def __init__(self, network: Any, recipe: Recipe) -> None:
        super().__init__()
        self.network, self._recipe = network, recipe
        for part in _frozen_parts(network, recipe.freeze):
            part.requires_grad_(False)

    def loss(self, batch: Any) -> Tensor:
        """This process's part of the whole batch's loss."""
        raise NotImplementedError

    def validation_results(self) -> dict[str, float]:
        """Over the whole split and every process. Starts the count afresh."""
        raise NotImplementedError

    def on_train_start(self) -> None:
        self.network.train(self._recipe.dropout)  # it is loaded with dropout off, and Lightning leaves it so

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        # Dropout depends on the step alone, so a resumed fit ends where an unbroken one does.
        step = self.current_epoch, batch_idx, self.global_rank
        torch.manual_seed(rng_for(self._recipe.seed, "dropout", *step).getrandbits(63))
        return self.loss(batch) * self.trainer.world_size  # DDP takes the processes' mean

    def configure_optimizers(self) -> Any:
        recipe, steps = self._recipe, int(self.trainer.estimated_stepping_batches)
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        groups = [
            {"params": [weight for weight in weights if weight.dim() > 1], "weight_decay": recipe.weight_decay},
            {"params": [weight for weight in weights if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        # In mixed precision Lightning refuses to clip before a fused step. None leaves foreach on; False would not.
        fused = None if "mixed" in self.trainer.precision else True
        optimizer = torch.optim.AdamW(groups, lr=recipe.lr, eps=recipe.eps, fused=fused)
        schedule = get_linear_schedule_with_warmup(optimizer, math.ceil(recipe.warmup * steps), steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def _frozen_parts(network: Any, freeze: int | None) -> list[torch.nn.Module]:
    if freeze is None:
        return []
    embeddings = getattr(network.base_model, "embeddings", network.get_input_embeddings())
    return [embeddings, *(_layers(network, "freeze")[:freeze] if freeze else ())]


def keep_layers(network: Any, count: int) -> None:
    """Takes off the layers above, in the configuration too, so that the saved model loads as any other."""
    del _layers(network, "layers")[count:]
    network.config.num_hidden_layers = count
    if kinds := getattr(network.config, "layer_types", None):
        network.config.layer_types = kinds[:count]


def _layers(network: Any, setting: str) -> torch.nn.ModuleList:
    depth = network.config.num_hidden_layers
    for part in network.base_model.modules():
        if isinstance(part, torch.nn.ModuleList) and len(part) == depth:
            return part
    raise ClozeprobeError(f"This model has no stack of separate layers, so {setting} cannot be set.")

"""What the modules that learn have in common: their optimizer, their checkpoints, and seeded dropout."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor
from torchmetrics import MeanMetric
from transformers import get_constant_schedule, get_linear_schedule_with_warmup
from transformers.modeling_layers import GradientCheckpointingLayer

from trainer.config.train import FULL_LR, LORA_LR
from trainer.datamodules.sentences import SentenceDataModule
from trainer.errors import ClozeprobeError, ModelRefused
from trainer.models.layers import frozen_parts
from trainer.models.linear import FastLinears
from trainer.models.loading import export
from trainer.models.lora import LearningAdapter, Lora
from trainer.models.merging import is_apart
from trainer.models.model import LoadedModel
from trainer.seeding import rng_for


class FineTuningModule(pl.LightningModule):
    """Fine-tunes a transformers network with AdamW, at a rate that rises for `warmup` and then falls linearly to 0.

    A subclass saves its hyperparameters, calls `set_network`, and gives a batch's `loss`. The loss of each batch is
    logged as `train/loss`, and an epoch's mean as `train/epoch_loss`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.train_loss = MeanMetric(nan_strategy="disable", dist_sync_on_step=True)

    def set_network(self, loaded: LoadedModel, adapter: LearningAdapter | None) -> None:
        """Takes the network to train. With an `adapter`, that alone learns."""
        if not adapter and is_apart(loaded.network) and self.hparams.lr:
            raise ModelRefused(
                f"{loaded.name} is an adapter that cannot be merged, so only it can learn. Give --lora.rank."
            )
        self.loaded = loaded
        self.network = loaded.network
        self.tokenizer = loaded.tokenizer
        self._adapter = adapter
        self.strict_loading = not loaded.quantization  # such weights are left out of a checkpoint, and not put back
        for part in frozen_parts(self.network, self.hparams.freeze):
            part.requires_grad_(False)
        if self.hparams.gradient_checkpointing:
            if not self.network.supports_gradient_checkpointing:
                raise ClozeprobeError("This model cannot compute its layers again. Leave out --gradient-checkpointing.")
            # The second pass must take the same kernels as the first.
            options = {"use_reentrant": False, "context_fn": lambda: (nullcontext(), FastLinears())}
            self.network.activation_checkpointing_enable(options)
        self.train()  # transformers loads a network with its dropout off

    def loss(self, batch: Mapping[str, Any]) -> Tensor:
        raise NotImplementedError

    def setup(self, stage: str) -> None:
        data = self.trainer.datamodule
        if not isinstance(data, SentenceDataModule) or data.tokenizer in (None, self.tokenizer):
            return
        if not self.tokenizer.get_vocab().items() <= data.tokenizer.get_vocab().items():
            raise ClozeprobeError(
                f"The data has the tokens of {data.hparams.tokenizer}, which are not those of {self.loaded.name}. "
                "Give the datamodule the module's own name as its tokenizer."
            )

    def on_train_epoch_start(self) -> None:
        self.train_loss.reset()  # a loop that was cut short leaves its batches in a metric

    def training_step(self, batch: Mapping[str, Any], batch_idx: int) -> Tensor:
        with self._dropout_of_step(batch_idx):
            loss = self.loss(batch)
        self.train_loss(loss.detach())
        self.log("train/loss", self.train_loss, on_step=True, on_epoch=False, prog_bar=True)
        self.log("train/epoch_loss", self.train_loss, on_step=False, on_epoch=True)
        return loss

    def configure_optimizers(self) -> Any:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        groups = [
            {"params": [weight for weight in weights if weight.dim() > 1], "weight_decay": self.hparams.weight_decay},
            {"params": [weight for weight in weights if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        # In mixed precision Lightning refuses to clip before a fused step. None leaves foreach on; False would not.
        fused = None if "mixed" in self.trainer.precision else True
        optimizer = torch.optim.AdamW(groups, lr=self.hparams.lr, eps=self.hparams.eps, fused=fused)
        steps = self.trainer.estimated_stepping_batches
        if 0 <= steps < math.inf:
            schedule = get_linear_schedule_with_warmup(optimizer, math.ceil(self.hparams.warmup * steps), int(steps))
        else:  # the fit has no set end to fall towards
            schedule = get_constant_schedule(optimizer)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def train(self, mode: bool = True) -> "FineTuningModule":
        """Sets the mode as any module does, but leaves dropout off if the fit is to have none."""
        super().train(mode)
        if mode and not self.hparams.dropout:
            self.network.eval()
            for layer in self.network.modules():
                if isinstance(layer, GradientCheckpointingLayer) and layer.gradient_checkpointing:
                    layer.training = True  # which it asks for, dropout or none
        return self

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        for key in self._base_weights():
            del checkpoint["state_dict"][key]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if not self.loaded.quantization:
            checkpoint["state_dict"] = self._base_weights() | checkpoint["state_dict"]

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Writes the model and its tokenizer for `from_pretrained`; or, under LoRA, the adapter for peft."""
        export(self.loaded, Path(folder), self._adapter)

    def _base_weights(self) -> dict[str, Tensor]:
        """Returns the state of the frozen model under an adapter, which a checkpoint leaves out. Else it is empty."""
        if not self._adapter:
            return {}
        learnt = {key for key, weight in self.network.named_parameters("network") if weight.requires_grad}
        return {key: value for key, value in self.network.state_dict(prefix="network.").items() if key not in learnt}

    @contextmanager
    def _dropout_of_step(self, batch_idx: int) -> Iterator[None]:
        """Draws dropout from the seed and the step alone, so that a resumed fit ends where an unbroken one does.

        torch's own random state is put back afterwards.
        """
        seed = rng_for(self.hparams.seed, "dropout", self.current_epoch, batch_idx, self.global_rank).getrandbits(63)
        if self.device.type == "cpu":
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                yield
        else:
            with torch.random.fork_rng(devices=[self.device], device_type=self.device.type):
                torch.get_device_module(self.device).manual_seed(seed)
                yield


def learning_rate(given: float | None, lora_rank: int | None) -> float:
    if given is not None:
        return given
    return LORA_LR if lora_rank else FULL_LR


def lora_of(hparams: Any) -> Lora | None:
    """Returns the adapter that a module's hyperparameters ask for, if any."""
    if not hparams.lora_rank:
        return None
    alpha = hparams.lora_alpha or 2 * hparams.lora_rank
    return Lora(hparams.lora_rank, alpha, hparams.lora_dropout, hparams.lora_modules or ())

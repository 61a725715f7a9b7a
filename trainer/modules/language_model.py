"""A masked or a causal language model that goes on learning its own task."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional
from torchmetrics import MeanMetric

from trainer.datamodules.sentences import IGNORED
from trainer.errors import ClozeprobeError
from trainer.models.length_parts import LengthParts
from trainer.models.linear import FastLinears
from trainer.models.loading import load_language_model, load_with_lora
from trainer.models.properties import plain_inputs
from trainer.modules.fine_tuning import FineTuningModule, learning_rate, lora_of
from trainer.seeding import fit_seed


class LanguageModel(FineTuningModule):
    """Learns to fill in masked tokens, or to predict each next one.

    It logs `train/loss`, `val/loss` and `test/loss`, in nats a token.
    A batch has `input_ids`, `attention_mask` and `labels`, as transformers' collators give them. `predict` gives a
    DataFrame for each batch, with each text's mean `loss`. To score the model, give `network` and `tokenizer` to
    `FrozenLM`.

    Args:
        model: A Hugging Face name or a folder.
        weights_seed: Decides the weights of random:NAME and noisy:R:NAME.

    The other arguments are those of `AcceptabilityClassifier`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        lr: float | None = None,
        *,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        warmup: float = 0.0,
        freeze: int | None = None,
        dropout: bool = True,
        lora_rank: int | None = None,
        lora_alpha: float | None = None,
        lora_dropout: float = 0.0,
        lora_modules: Sequence[str] | None = None,
        gradient_checkpointing: bool = False,
        seed: int | None = None,
        weights_seed: int = 0,
    ) -> None:
        super().__init__()
        model = os.fspath(model)
        seed = fit_seed(seed)
        self.save_hyperparameters()
        # That took a subclass's arguments as they were given. These must be settled, and plain.
        self.save_hyperparameters({"model": model, "lr": learning_rate(lr, lora_rank), "seed": seed})

        if lora := lora_of(self.hparams):
            self.set_network(*load_with_lora(model, lora, seed))
        else:
            loaded = load_language_model(model, weights_seed)
            loaded.network.requires_grad_(True)
            self.set_network(loaded, None)
        self.loaded.refuse_if_it_reads_a_source("this training")
        self.val_loss = MeanMetric(nan_strategy="disable")
        self.test_loss = MeanMetric(nan_strategy="disable")

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the loss of each token that has a label, and the row of the batch that it is in."""
        if self.loaded.kind == "causal":  # a token is predicted from the position before it
            attention_mask = attention_mask[:, :-1] * attention_mask[:, 1:]
            input_ids = input_ids[:, :-1]
            labels = labels[:, 1:].masked_fill(attention_mask == 0, IGNORED)
        by_length = LengthParts.of(attention_mask)
        logits = []
        targets = []
        rows = []
        for part_rows, ids, mask, part_labels in zip(
            by_length.rows, by_length.cut(input_ids), by_length.cut(attention_mask), by_length.cut(labels), strict=True
        ):
            predicted = part_labels != IGNORED
            # The head is dear, and has another name in each family. So cut what the body hands to it.
            with self.network.base_model.register_forward_hook(partial(_keep, predicted)), FastLinears():
                logits.append(self.network(**plain_inputs(self.network, ids, mask)).logits[0])
            targets.append(part_labels[predicted])
            rows.append(part_rows.repeat_interleave(predicted.sum(1)))
        losses = functional.cross_entropy(torch.cat(logits).float(), torch.cat(targets), reduction="none")
        return losses, torch.cat(rows)

    def loss(self, batch: Mapping[str, Any]) -> Tensor:
        losses, _ = self._token_losses(batch)
        return losses.sum() * batch.get("token_weight", 1 / max(1, len(losses)))

    def on_validation_epoch_start(self) -> None:
        self.val_loss.reset()

    def validation_step(self, batch: Mapping[str, Any], batch_idx: int) -> None:
        self._measure(batch, "val/loss", self.val_loss)

    def on_test_epoch_start(self) -> None:
        self.test_loss.reset()

    def test_step(self, batch: Mapping[str, Any], batch_idx: int) -> None:
        self._measure(batch, "test/loss", self.test_loss)

    def predict_step(self, batch: Mapping[str, Any], batch_idx: int, dataloader_idx: int = 0) -> pd.DataFrame:
        losses, rows = self._token_losses(batch)
        means = pd.Series(losses.tolist(), rows.tolist(), name="loss").groupby(level=0).mean()
        if "text" not in batch:
            return means.to_frame()
        return pd.DataFrame({"item_id": batch["item_id"], "text": batch["text"]}).join(means)

    def _token_losses(self, batch: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
        if batch["labels"].shape != batch["input_ids"].shape:
            raise ClozeprobeError("A language model needs a label for each token, as AdaptDataModule gives them.")
        losses, rows = self(batch["input_ids"], batch["attention_mask"], batch["labels"])
        return losses, rows

    def _measure(self, batch: Mapping[str, Any], key: str, mean: MeanMetric) -> None:
        losses, _ = self._token_losses(batch)
        is_filler = batch.get("token_weight") == 0
        mean.update(losses, weight=0.0 if is_filler else 1.0)
        self.log(key, mean, prog_bar=True)


def _keep(predicted: Tensor, body: Any, inputs: Any, output: Any) -> None:
    output.last_hidden_state = output.last_hidden_state[predicted][None]

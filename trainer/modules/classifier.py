"""The acceptability classifier: a pretrained model, fine-tuned under a two-class head."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import torch
from pytorch_lightning.trainer.states import TrainerFn
from scipy.special import expit
from torch import Tensor
from torch.nn import functional
from torchmetrics import CatMetric, MeanMetric, MetricCollection

from trainer.datamodules.sentences import IGNORED
from trainer.errors import ClozeprobeError
from trainer.models.layers import keep_layers
from trainer.models.length_parts import LengthParts
from trainer.models.linear import FastLinears
from trainer.models.loading import load_classifier, load_with_lora
from trainer.models.model import LoadedModel
from trainer.models.packed import Padded, can_be_packed, packed_logits, padded_logits
from trainer.modules.fine_tuning import FineTuningModule, learning_rate, lora_of
from trainer.modules.metrics import classifier_metrics
from trainer.seeding import fit_seed
from trainer.stats.classification import best_threshold

LABELS = ["unacceptable", "acceptable"]


class AcceptabilityClassifier(FineTuningModule):
    """Learns which sentences are acceptable.

    It logs `train/loss`, and `loss`, `accuracy`, `mcc`, `f1` and `auroc` under `val/` and `test/`.
    A batch has `input_ids`, `attention_mask` and `labels`, as transformers' collators give them; 1 is acceptable.
    `predict` gives a DataFrame for each batch, with `p_acceptable`.

    Args:
        model: A Hugging Face name or a folder: a masked or a causal model, or a classifier that was saved before.
        lr: AdamW's peak learning rate. By default 2e-5, and 5e-4 under LoRA.
        eps: AdamW's epsilon.
        weight_decay: AdamW's weight decay, on matrices alone.
        warmup: The share of the steps over which the learning rate rises.
        freeze: Freezes the embeddings, and so many layers above them.
        layers: Keeps only so many of the lowest layers.
        dropout: Trains with the model's own dropout.
        choose_threshold: Accepts a sentence above the threshold with the best MCC in the fit's last validation.
        lora_rank: Trains a LoRA adapter of this rank and the head, and nothing else.
        lora_alpha: The adapter is scaled by alpha / rank. By default, twice the rank.
        lora_dropout: The dropout on the adapter's input.
        lora_modules: The layers that get an adapter. By default, every linear layer of the body.
        gradient_checkpointing: Saves memory by computing each layer again for its gradient.
        seed: Decides the new head's weights and the dropout. By default that of `seed_everything`, or else 0.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | LoadedModel,
        lr: float | None = None,
        *,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        warmup: float = 0.0,
        freeze: int | None = None,
        layers: int | None = None,
        dropout: bool = True,
        choose_threshold: bool = False,
        lora_rank: int | None = None,
        lora_alpha: float | None = None,
        lora_dropout: float = 0.0,
        lora_modules: Sequence[str] | None = None,
        gradient_checkpointing: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        loaded = model if isinstance(model, LoadedModel) else None
        model = model.name if isinstance(model, LoadedModel) else os.fspath(model)
        seed = fit_seed(seed)
        self.save_hyperparameters()
        # That took a subclass's arguments as they were given. These must be settled, and plain.
        self.save_hyperparameters({"model": model, "lr": learning_rate(lr, lora_rank), "seed": seed})

        adapter = None
        if lora := lora_of(self.hparams):
            if layers:
                raise ClozeprobeError("An adapter needs the whole of its base, so give lora_rank or layers, not both.")
            loaded, adapter = load_with_lora(model, lora, seed, LABELS)
        loaded = loaded or load_classifier(model, LABELS, seed)
        if layers:
            keep_layers(loaded.network, layers)
        self.set_network(loaded, adapter)
        if choose_threshold and self._head().bias is None:
            raise ClozeprobeError("This model's head has no bias to hold a threshold. Turn choose_threshold off.")

        self.threshold = 0.0  # in log-odds
        self.val_loss = MeanMetric(nan_strategy="disable")
        self.test_loss = MeanMetric(nan_strategy="disable")
        self.val_metrics = classifier_metrics("val")
        self.test_metrics = classifier_metrics("test")
        self.val_outputs = CatMetric(nan_strategy="disable")  # log-odds and labels, to choose the threshold from
        self._can_be_packed = not gradient_checkpointing and can_be_packed(self.network)
        self._embedding_gradient: Tensor | None = None

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """Returns the logits of "unacceptable" and "acceptable", of shape (batch, 2), before any threshold."""
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        by_length = LengthParts.of(mask)
        parts = list(map(Padded, by_length.cut(input_ids), by_length.cut(mask)))
        logits_of = packed_logits if self._can_be_packed and self.device.type == "cpu" else padded_logits
        with FastLinears():
            return by_length.in_batch_order(logits_of(self.network, parts).float())

    def loss(self, batch: Mapping[str, Any]) -> Tensor:
        with self._sparse_embedding():
            logits = self._logits(batch)
        losses = functional.cross_entropy(logits, batch["labels"], ignore_index=IGNORED, reduction="none")
        return (losses * batch["weights"]).sum() if "weights" in batch else losses.mean()

    def on_validation_epoch_start(self) -> None:
        for metric in (self.val_loss, self.val_metrics, self.val_outputs):
            metric.reset()

    def validation_step(self, batch: Mapping[str, Any], batch_idx: int) -> None:
        logits = self._logits(batch)
        self._update_loss(self.val_loss, logits, batch["labels"])
        if self._chooses_threshold:
            self.val_outputs.update(torch.stack([_log_odds(logits), batch["labels"].float()], dim=1))
        else:
            self.val_metrics.update(self._p_acceptable(_log_odds(logits)), batch["labels"])

    def on_validation_epoch_end(self) -> None:
        if self._chooses_threshold:
            self._choose_threshold()
            self.log("val/threshold", expit(self.threshold), sync_dist=True)
        self._log_split("val", self.val_loss, self.val_metrics)

    def on_test_epoch_start(self) -> None:
        self.test_loss.reset()
        self.test_metrics.reset()

    def test_step(self, batch: Mapping[str, Any], batch_idx: int) -> pd.DataFrame:
        logits = self._logits(batch)
        self._update_loss(self.test_loss, logits, batch["labels"])
        self.test_metrics.update(self._p_acceptable(_log_odds(logits)), batch["labels"])
        return self._predictions(batch, logits)

    def on_test_epoch_end(self) -> None:
        self._log_split("test", self.test_loss, self.test_metrics)

    def predict_step(self, batch: Mapping[str, Any], batch_idx: int, dataloader_idx: int = 0) -> pd.DataFrame:
        return self._predictions(batch, self._logits(batch))

    def on_train_start(self) -> None:
        embedding = self.network.get_input_embeddings()
        is_alone = self.device.type == "cpu" and self.trainer.world_size == 1
        is_plain = isinstance(embedding, torch.nn.Embedding) and embedding.weight.requires_grad
        self._embedding_gradient = torch.empty_like(embedding.weight) if is_alone and is_plain else None

    def on_before_backward(self, loss: Tensor) -> None:
        weight = self.network.get_input_embeddings().weight
        if self._embedding_gradient is not None and weight.grad is None:
            weight.grad = self._embedding_gradient.zero_()

    def on_train_end(self) -> None:
        self._embedding_gradient = None

    def get_extra_state(self) -> float:
        """Puts the threshold in `state_dict`. As a buffer, it would be rounded to the Trainer's precision."""
        return float(self.threshold)

    def set_extra_state(self, state: float) -> None:
        self.threshold = state

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Writes the classifier. A chosen threshold goes into its bias, so that any program decides by it."""
        if not self.threshold:
            super().save_pretrained(folder)
            return
        bias = self._head().bias.data
        before = bias.clone()
        bias[1] -= self.threshold
        try:
            super().save_pretrained(folder)
        finally:
            bias.copy_(before)

    @property
    def _chooses_threshold(self) -> bool:
        """Tells whether a validation is to set the threshold. One outside a fit only measures."""
        return bool(self.hparams.choose_threshold and self.trainer.state.fn == TrainerFn.FITTING)

    def _logits(self, batch: Mapping[str, Any]) -> Tensor:
        if "token_type_ids" in batch and batch["token_type_ids"].any():
            raise ClozeprobeError("The classifier reads one text at a time, and this batch has pairs of segments.")
        return self(batch["input_ids"], batch["attention_mask"])

    @contextmanager
    def _sparse_embedding(self) -> Iterator[None]:
        """Has the rows' gradients added to the one that we keep. Else each part of a batch would allocate its own."""
        embedding = self.network.get_input_embeddings()
        embedding.sparse = self._embedding_gradient is not None
        try:
            yield
        finally:
            embedding.sparse = False

    def _p_acceptable(self, log_odds: Tensor) -> Tensor:
        # In float32, every sure answer would round to 1 and tie. Apple's GPU has nothing wider.
        wide = log_odds if log_odds.device.type == "mps" else log_odds.double()
        return (wide - self.threshold).sigmoid()

    def _update_loss(self, mean: MeanMetric, logits: Tensor, labels: Tensor) -> None:
        losses = functional.cross_entropy(logits, labels, ignore_index=IGNORED, reduction="none")
        mean.update(losses, weight=labels != IGNORED)

    def _log_split(self, split: str, loss: MeanMetric, metrics: MetricCollection) -> None:
        self.log(f"{split}/loss", loss, prog_bar=True)
        self.log_dict(metrics)

    def _choose_threshold(self) -> None:
        """Takes the best threshold over every process's outputs, and then measures this one's by it."""
        log_odds, labels = self.val_outputs.compute().cpu().numpy().T
        counted = labels != IGNORED
        self.threshold = best_threshold(log_odds[counted], labels[counted])
        for outputs in self.val_outputs.value:
            self.val_metrics.update(self._p_acceptable(outputs[:, 0]), outputs[:, 1].long())
        self.val_outputs.reset()

    def _predictions(self, batch: Mapping[str, Any], logits: Tensor) -> pd.DataFrame:
        """Returns a row for each text, with its `item_id`, `text` and true `label` where the batch has them."""
        table = pd.DataFrame({"p_acceptable": self._p_acceptable(_log_odds(logits).cpu()).numpy()})
        if "labels" in batch:
            labels = pd.Series(batch["labels"].tolist(), dtype="Int64")
            table.insert(0, "label", labels.mask(labels == IGNORED))
        if "text" not in batch:
            return table
        # A process's filler row has no text, and so drops out.
        return pd.DataFrame({"item_id": batch["item_id"], "text": batch["text"]}).join(table)

    def _head(self) -> torch.nn.Linear:
        return [part for part in self.network.modules() if isinstance(part, torch.nn.Linear)][-1]


def _log_odds(logits: Tensor) -> Tensor:
    return logits[:, 1] - logits[:, 0]

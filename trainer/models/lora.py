"""An adapter that learns: making a new LoRA one, and saving one with the name of its base."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from trainer.errors import ClozeprobeError, did_you_mean
from trainer.models.adapters import BASE, LABELS
from trainer.models.model import parse_name
from trainer.models.quantization import import_bitsandbytes


@dataclass(frozen=True)
class Lora:
    """How to make a new adapter."""

    rank: int
    alpha: float
    dropout: float
    modules: Sequence[str]  # the ends of their names; with none, every linear layer of the body


@dataclass(frozen=True)
class LearningAdapter:
    """An adapter in training, with what its folder must say of its base."""

    wrapped: Any  # peft's model
    base: str
    revision: str  # of the base: its commit, or a hash of its files
    with_embeddings: bool = False  # it came with its own, as for an added token

    def save(self, folder: Path) -> None:
        base = parse_name(self.base)
        config = self.wrapped.peft_config["default"]
        config.base_model_name_or_path = str(Path(base.place).resolve()) if base.is_local else base.place
        config.revision = None if base.is_local else self.revision
        # Left to decide about the embeddings, peft would ask the Hub.
        with warnings.catch_warnings(action="ignore"):
            self.wrapped.save_pretrained(folder, save_embedding_layers=self.with_embeddings)
        (folder / "README.md").unlink(missing_ok=True)  # an empty model card
        if base.is_local:
            (folder / BASE).write_text(json.dumps({"revision": self.revision}), encoding="utf-8")
        if config.task_type == "SEQ_CLS":
            (folder / LABELS).write_text(json.dumps(list(self.wrapped.config.id2label.values())), encoding="utf-8")


def with_new_adapter(network: Any, lora: Lora, base: str, seed: int, new: Sequence[str] = ()) -> Any:
    """Returns peft's model with a seeded LoRA adapter. A classifier's `new` modules learn whole, inside it."""
    import_bitsandbytes()
    import peft

    layers = [
        key
        for key, module in network.named_modules()
        if isinstance(module, torch.nn.Linear | Conv1D)
        and key.startswith(f"{network.base_model_prefix}.")
        and not any(f"{key}.".startswith(f"{whole}.") for whole in new)
    ]
    for wanted in lora.modules:
        if not any(key.endswith(f".{wanted}") for key in layers):
            hint = did_you_mean(wanted, (key.rpartition(".")[2] for key in layers))
            raise ClozeprobeError(f"--lora.modules: {base} has no linear layer '{wanted}'. {hint}")
    config = peft.LoraConfig(
        task_type="SEQ_CLS" if new else "CAUSAL_LM" if network.can_generate() else None,
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules=[
            key for key in layers if not lora.modules or key.endswith(tuple(f".{m}" for m in lora.modules))
        ],
        modules_to_save=list(new) or None,
    )
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return peft.get_peft_model(network, config)

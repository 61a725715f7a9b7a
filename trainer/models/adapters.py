"""PEFT adapters: finding one and its base, putting it on a network, and making a new one to train."""

import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import errors
from transformers.pytorch_utils import Conv1D

from trainer.errors import ClozeprobeError, InputError, ModelRefused, cause_of, did_you_mean, require
from trainer.models.files import explained, fetch_file, find_folder, has_weights, revision_of
from trainer.models.model import parse_name
from trainer.models.quantization import import_bitsandbytes

CONFIG, LABELS = "adapter_config.json", "labels.json"
_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")


@dataclass(frozen=True)
class Adapter:
    name: str
    folder: Path
    revision: str
    base: str  # the name of the model under it
    settings: dict[str, Any]

    @property
    def is_classifier(self) -> bool:
        return self.settings.get("task_type") == "SEQ_CLS"

    @property
    def labels(self) -> list[str]:
        """Returns the names of a classifier's classes, for which peft has no place."""
        with explained(self.name, "labels"):
            path = fetch_file(self.name, self.folder, LABELS)
            return list(json.loads(path.read_bytes())) if path else ["LABEL_0", "LABEL_1"]


@dataclass(frozen=True)
class Lora:
    """How to make a new adapter."""

    rank: int
    alpha: float
    dropout: float
    modules: Sequence[str]  # the ends of their names; with none, every linear layer of the body


def find_adapter(name: str) -> Adapter | None:
    """Returns the adapter that this name holds, if any. Weights that stand beside it are its base."""
    given = parse_name(name)
    if given.gguf:
        return None
    folder = find_folder(name, "config.json", CONFIG)
    with suppress(errors.HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled):
        fetch_file(name, folder, CONFIG)  # a whole model that was fetched before must still open with no network
    if not (folder / CONFIG).is_file():
        return None
    require("peft", f"{name} holds an adapter, which")
    with explained(name, "adapter"):
        settings = dict(json.loads((folder / CONFIG).read_bytes()))
        if not any(fetch_file(name, folder, file) for file in _WEIGHTS):
            raise ClozeprobeError(f"{name} has {CONFIG} and no {_WEIGHTS[0]}. Save the adapter again, or remove it.")
        beside = (folder / "config.json").is_file() and has_weights(name, folder)
    base = name if beside else _base_name(name, folder, settings)
    return Adapter(name, folder, revision_of(folder) if given.is_local else folder.name, base, settings)


def _base_name(name: str, folder: Path, settings: dict[str, Any]) -> str:
    if not isinstance(place := settings.get("base_model_name_or_path"), str) or not place:
        raise InputError(str(folder / CONFIG), None, "names no base model. Set base_model_name_or_path in it.")
    revision = None if Path(place).exists() else settings.get("revision")
    base = f"{place}@{revision}" if revision else place
    try:
        find_folder(base, "config.json")
    except ClozeprobeError as error:
        cure = f"That is the base of the adapter {name}, as base_model_name_or_path in its {CONFIG} says."
        raise type(error)(f"{error} {cure}") from None
    return base


def with_adapter(network: Any, adapter: Adapter, *, trainable: bool = False) -> Any:
    """Returns peft's model around the network, whose layers now have the adapter."""
    import_bitsandbytes()
    import peft

    with warnings.catch_warnings(action="ignore"):
        config = peft.PeftConfig.from_pretrained(str(adapter.folder))
        check_changes_weights(adapter.name, config)
        config.inference_mode = not trainable
        try:
            wrapped = peft.get_peft_model(network, config)
            _bring_from_disk(wrapped)
            found = peft.set_peft_model_state_dict(wrapped, peft.load_peft_weights(str(adapter.folder), "cpu"))
            unfit = [*(key for key in found.missing_keys if "default" in key.split(".")), *found.unexpected_keys]
        except (RuntimeError, ValueError, KeyError) as error:
            unfit = [cause_of(error)]
    if unfit:
        raise ModelRefused(f"{adapter.name} does not fit its base, {adapter.base} ({unfit[0]}). Check its {CONFIG}.")
    return wrapped


def _bring_from_disk(wrapped: Any) -> None:
    """Gives memory to the adapters of layers that wait on disk. peft's own way is to spread the whole model afresh."""
    for layer in wrapped.modules():
        if hook := getattr(getattr(layer, "base_layer", None), "_hf_hook", None):
            for name in layer.adapter_layer_names:
                getattr(layer, name).to_empty(device=hook.execution_device)


def check_changes_weights(name: str, config: Any) -> None:
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise ModelRefused(
            f"{name} is an adapter that acts on the input, which is not supported. LoRA and its kin are."
        )


def merged(wrapped: Any) -> Any:
    """Returns the network with the adapter added into its weights, so that it costs nothing, wherever that is exact.

    Half precision and quantization would round a small adapter away, and tied embeddings would get it twice.
    """
    network = wrapped.get_base_model()
    ends = network.get_input_embeddings(), network.get_output_embeddings()
    is_whole = all(one.is_floating_point() and one.itemsize >= 4 and not one.is_meta for one in network.parameters())
    can_merge = is_whole and hasattr(wrapped.base_model, "merge_and_unload")
    return wrapped.merge_and_unload() if can_merge and not any(hasattr(one, "base_layer") for one in ends) else network


def with_new_adapter(network: Any, lora: Lora, base: str, revision: str, seed: int, new: Sequence[str] = ()) -> Any:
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
        wrapped = peft.get_peft_model(network, config)
    given, saved = parse_name(base), wrapped.peft_config["default"]
    saved.base_model_name_or_path = str(Path(given.place).resolve()) if given.is_local else given.place
    saved.revision = None if given.is_local else revision
    return wrapped


def save_adapter(wrapped: Any, folder: Path) -> None:
    # Left to decide about the embeddings, peft would ask the Hub.
    with warnings.catch_warnings(action="ignore"):
        wrapped.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)  # an empty model card
    if wrapped.peft_config["default"].task_type == "SEQ_CLS":
        (folder / LABELS).write_text(json.dumps(list(wrapped.config.id2label.values())), encoding="utf-8")

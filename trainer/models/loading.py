"""Loads an opened model's weights, with its adapter and its noise; and saves a model."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import torch
from accelerate.utils import get_max_memory

from trainer.errors import ClozeprobeError
from trainer.models import adapters, merging
from trainer.models.checks import check_complete, check_direction, unused_notice
from trainer.models.files import explained, quiet
from trainer.models.layers import keep_layers
from trainer.models.lora import LearningAdapter, Lora, with_new_adapter
from trainer.models.model import REMOTE_CODE, LoadedModel, parse_name
from trainer.models.noise import add_noise
from trainer.models.opening import Loaded, Opened, as_classifier, as_language_model, from_pretrained
from trainer.resources import cache_home

# One device; or the memory to use on each, to spread a model over them.
Placement: TypeAlias = torch.device | str | Mapping[str, str]


def open_language_model(name: str) -> LoadedModel:
    return as_language_model(name).model


def load_language_model(
    name: str, seed: int = 0, dtype: torch.dtype = torch.float32, device: Placement = "cpu"
) -> LoadedModel:
    """Loads a frozen language model, each weight straight into that precision on that device."""
    opened = as_language_model(name)
    network, missing, unused = _load_whole(opened, seed, dtype, device)
    check_complete(name, network, missing)
    notices = [unused_notice(name, unused)] if unused else []
    if (adapter := opened.checkpoint.adapter) and adapter.base == name:
        notices.append(
            f"{name} holds an adapter beside its weights, and is scored with it. "
            "If the adapter is merged into those weights already, move it to another folder."
        )
    model = replace(opened.model, network=network.eval().requires_grad_(False), notices=tuple(notices))
    if parse_name(name).layer != 0:  # the embeddings alone see no other token
        with explained(name, "weights"):
            check_direction(model)
    return model


def load_classifier(name: str, labels: list[str], seed: int = 0) -> LoadedModel:
    """Loads a model under a classification head. A head that the checkpoint lacks is seeded."""
    opened = as_classifier(name, labels)
    return replace(opened.model, network=_load_whole(opened, seed).network)


def load_trained_classifier(name: str) -> LoadedModel:
    """Loads a two-class model with its own trained head."""
    opened = as_classifier(name, None)
    network, missing, _ = _load_whole(opened, 0)
    adapter = opened.checkpoint.adapter
    has_head = not missing or (adapter and adapter.is_classifier)
    if not has_head or network.config.num_labels != 2 or parse_name(name).random:
        raise ClozeprobeError(
            f"{name} is not a trained two-class classifier. Give a folder under models/ of a training run."
        )
    return replace(opened.model, network=network.eval())


def load_with_lora(
    name: str, lora: Lora, seed: int, labels: list[str] | None = None
) -> tuple[LoadedModel, LearningAdapter]:
    """Loads a language model, or a classifier, of which an adapter alone can learn. Returns it, and the adapter.

    If the name is an adapter's, that one goes on learning.
    """
    opened = as_classifier(name, labels) if labels else as_language_model(name)
    model = opened.model
    if parse_name(name).layer is not None:
        raise ClozeprobeError(f"An adapter needs the whole of its base, which {name} is not.")
    network, missing, _ = _load_base(opened, seed, torch.float32, "cpu")
    with explained(name, "adapter"):
        if adapter := opened.checkpoint.adapter:
            with_embeddings = merging.holds_embeddings(network, adapter)
            wrapped = merging.with_adapter(network, adapter, len(model.tokenizer), trainable=True)
            learning = LearningAdapter(wrapped, adapter.base, str(model.base).rpartition("@")[2], with_embeddings)
        else:
            # The head, and any pooler that the base lacks, are not to be had from the base later.
            head = [
                key for key, part in network.named_children() if part is not network.base_model and [*part.parameters()]
            ]
            new = [*head, *{key.rpartition(".")[0] for key in missing if "pooler" in key}] if labels else []
            learning = LearningAdapter(with_new_adapter(network, lora, name, seed, new), name, model.revision)
    return replace(model, network=learning.wrapped.get_base_model()), learning


def export(model: LoadedModel, folder: Path, adapter: LearningAdapter | None = None) -> None:
    """Saves a model with its tokenizer; or, given its adapter, that alone."""
    with quiet():
        if adapter is None:
            model.network.save_pretrained(folder)
        else:
            adapter.save(folder)
        model.tokenizer.save_pretrained(folder)


def _load_whole(opened: Opened, seed: int, dtype: torch.dtype = torch.float32, device: Placement = "cpu") -> Loaded:
    name = opened.model.name
    adapter = opened.checkpoint.adapter
    given = parse_name(name)
    load_base = partial(_load_base, opened, seed, dtype, device)
    with explained(name, "adapter" if adapter else "weights"), torch.random.fork_rng(devices=[]):
        if adapter and not given.random:
            loaded = _load_adapted(load_base, adapter, len(opened.model.tokenizer))
        else:
            loaded = load_base()
        are_plain = all(weight.is_floating_point() and not weight.is_meta for weight in loaded.network.parameters())
        if given.noise and not are_plain:
            raise ClozeprobeError(f"{name}: noise needs plain weights in memory, and these are quantized or on disk.")
        add_noise(loaded.network, given.noise, seed)
        if given.layer is not None:
            keep_layers(loaded.network, given.layer)
    return loaded


def _load_adapted(load_base: Callable[[], Loaded], adapter: adapters.Adapter, n_tokens: int) -> Loaded:
    """Loads a base with its adapter, which is merged into it if that leaves its logits as they were."""
    loaded = load_base()
    wrapped = merging.with_adapter(loaded.network, adapter, n_tokens)
    if not merging.can_merge(wrapped):
        return loaded._replace(network=wrapped.get_base_model())
    if (network := merging.merged(wrapped)) is not None:
        return loaded._replace(network=network)
    del loaded, wrapped
    loaded = load_base()
    return loaded._replace(network=merging.with_adapter(loaded.network, adapter, n_tokens).get_base_model())


def _load_base(opened: Opened, seed: int, dtype: torch.dtype, device: Placement) -> Loaded:
    model, checkpoint, head = opened
    is_spread = isinstance(device, Mapping)
    with explained(model.name, "weights"), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if parse_name(model.name).random:
            if is_spread:
                raise ClozeprobeError(f"{model.name} has no files to spread over devices. Leave out --device-map.")
            # Each precision draws other numbers from one seed. Buffers, such as rotary frequencies, stay as they are.
            network = head.from_config(checkpoint.config, dtype=torch.float32, trust_remote_code=REMOTE_CODE.get())
            for weight in network.parameters():
                weight.data = weight.data.to(dtype)
            return Loaded(network.to(device), [], [])

        options = {"config": checkpoint.config, "dtype": dtype, **checkpoint.gguf}
        options |= _spreading(device) if isinstance(device, Mapping) else {"device_map": device}
        weights = checkpoint.widened_weights() if (str(device), dtype) == ("cpu", torch.float32) else None
        if checkpoint.adapter and (checkpoint.folder / adapters.CONFIG).is_file():
            weights = weights or checkpoint.weights()  # given the folder, transformers would add the adapter unchecked
        if weights:
            with torch.device("meta"):
                head = type(head.from_config(checkpoint.config, trust_remote_code=REMOTE_CODE.get()))
        loaded = from_pretrained(
            model.name, head, None if weights else checkpoint.folder, state_dict=weights, **options
        )
    if is_spread:
        weakref.finalize(loaded.network, shutil.rmtree, options["offload_folder"], ignore_errors=True)
    return loaded


def _spreading(memory: Mapping[str, str]) -> dict[str, Any]:
    """Returns the options with which accelerate fills the GPUs, then the CPU, and then the disk."""
    cache_home().mkdir(parents=True, exist_ok=True)
    limits = {int(device) if device.isdecimal() else device: size for device, size in memory.items()}
    folder = tempfile.mkdtemp(prefix="offload-", dir=cache_home())  # the usual temporary folder may be in memory
    return {"device_map": "auto", "max_memory": get_max_memory() | limits, "offload_folder": folder}

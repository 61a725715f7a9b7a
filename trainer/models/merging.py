"""Puts an adapter's weights on a network, and merges them into it where that changes nothing."""

import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from accelerate.utils import named_module_tensors, set_module_tensor_to_device

from trainer.errors import ModelRefused, cause_of
from trainer.models.adapters import CONFIG, Adapter, check_changes_weights
from trainer.models.properties import device_of, is_spread, plain_inputs
from trainer.models.quantization import import_bitsandbytes

_PREFIX = "base_model.model."  # before each key of an adapter's file
_PLAIN_LORA = re.compile(r"\.lora_[AB]\.weight$")
_PROBE_LENGTH = 16


def with_adapter(network: Any, adapter: Adapter, n_tokens: int, *, trainable: bool = False) -> Any:
    """Returns peft's model around the network, whose layers now have the adapter. Its tokenizer has `n_tokens`."""
    import_bitsandbytes()
    import peft

    with warnings.catch_warnings(action="ignore"):
        config = peft.PeftConfig.from_pretrained(str(adapter.folder))
        check_changes_weights(adapter.name, config)
        config.inference_mode = not trainable
        try:
            saved = peft.load_peft_weights(str(adapter.folder), "cpu")
            changed = [key for key in saved if not _PLAIN_LORA.search(key)]
            _keep_in_memory(network, changed)
            if any(_name_of(network, network.get_input_embeddings()) in key for key in changed):
                _keep_embeddings_in_memory(network)
            _resize_embeddings(network, saved, config, n_tokens)
            wrapped = peft.get_peft_model(network, config)
            _bring_from_disk(wrapped)
            unfit = list(peft.set_peft_model_state_dict(wrapped, dict(saved)).unexpected_keys)
            unfit += _not_loaded(peft.get_peft_model_state_dict(wrapped, save_embedding_layers=False), saved)
        except (RuntimeError, ValueError, KeyError) as error:
            unfit = [cause_of(error)]
    if unfit:
        raise ModelRefused(f"{adapter.name} does not fit its base, {adapter.base} ({unfit[0]}). Check its {CONFIG}.")
    return wrapped


def holds_embeddings(network: Any, adapter: Adapter) -> bool:
    """Tells whether an adapter's file has the whole of this network's embeddings. Ask before it is put on."""
    import_bitsandbytes()
    import peft

    return _saved_embeddings(network, peft.load_peft_weights(str(adapter.folder), "cpu")) is not None


def can_merge(wrapped: Any) -> bool:
    """Tells whether to try a merge, after which the adapter costs nothing.

    Half precision and quantization would round a small adapter away. Tied embeddings and replicated layers share their
    weights, and would get it twice.
    """
    network = wrapped.get_base_model()
    ends = network.get_input_embeddings(), network.get_output_embeddings()
    shares_weights = any(hasattr(layer, "base_layer") for layer in ends)
    shares_weights |= bool(getattr(wrapped.peft_config["default"], "layer_replication", None))
    is_whole = all(
        weight.is_floating_point() and weight.itemsize >= 4 and not weight.is_meta for weight in network.parameters()
    )
    return is_whole and not shares_weights and hasattr(wrapped.base_model, "merge_and_unload")


def merged(wrapped: Any) -> Any | None:
    """Returns the network with the adapter in its weights; or None if that changed its logits, and so spoilt it."""
    before = _probe(wrapped.get_base_model())
    try:
        with warnings.catch_warnings(action="ignore"):
            network = wrapped.merge_and_unload()
    except (NotImplementedError, ValueError, RuntimeError):  # some kinds of adapter have no merge
        return None
    return network if torch.allclose(_probe(network), before, rtol=1e-4, atol=1e-3) else None


def is_apart(network: Any) -> bool:
    """Tells whether a network has an adapter that is not merged into it."""
    return any(type(module).__module__.startswith("peft.") for module in network.modules())


@torch.no_grad()
def _probe(network: Any) -> torch.Tensor:
    last_token = network.config.get_text_config().vocab_size - 1
    ids = torch.linspace(0, last_token, _PROBE_LENGTH).long().to(device_of(network))
    return network.eval()(**plain_inputs(network, ids[None])).logits


def _not_loaded(held: Mapping[str, torch.Tensor], saved: Mapping[str, torch.Tensor]) -> list[str]:
    """Returns the keys of the weights that the adapter now holds, but did not get from its file."""
    return [
        key
        for key, weight in held.items()
        if key not in saved or weight.is_meta or not torch.equal(weight.cpu(), saved[key].to(weight.dtype))
    ]


def _name_of(network: Any, part: Any) -> str:
    return next((name for name, module in network.named_modules() if module is part), "")


def _saved_embeddings(network: Any, saved: Mapping[str, torch.Tensor]) -> torch.Tensor | None:
    name = _PREFIX + _name_of(network, network.get_input_embeddings())
    keys = f"{name}.weight", f"{name}.base_layer.weight", f"{name}.token_adapter.base_layer.weight"
    return next((saved[key] for key in keys if key in saved), None)


def _resize_embeddings(network: Any, saved: Mapping[str, torch.Tensor], config: Any, n_tokens: int) -> None:
    """Gives the network as many tokens as it had in training, where the adapter brings their weights."""
    rows = wanted = len(network.get_input_embeddings().weight)
    if (embeddings := _saved_embeddings(network, saved)) is not None:
        wanted = len(embeddings)
    elif trained := getattr(config, "trainable_token_indices", None):
        lists = trained.values() if isinstance(trained, dict) else [trained]
        if set(range(rows, n_tokens)) <= {token for tokens in lists for token in tokens}:
            wanted = max(rows, n_tokens)
    if wanted != rows:
        network.resize_token_embeddings(wanted, mean_resizing=False)


def _keep_embeddings_in_memory(network: Any) -> None:
    """Loads the input and the output embeddings for good, as one matrix if they are tied."""
    if is_spread(network):
        ends = network.get_input_embeddings(), network.get_output_embeddings()
        _keep_in_memory(network, [f"{_name_of(network, layer)}.weight" for layer in ends])
        network.tie_weights()


def _keep_in_memory(network: Any, keys: Iterable[str]) -> None:
    """Loads for good each offloaded layer that these weights belong to. Else its base would be read over them."""
    paths = [key.removeprefix(_PREFIX).split(".") for key in keys]
    owners = {".".join(path[:length]) for path in paths for length in range(len(path))}
    for name, module in network.named_modules():
        hook: Any = getattr(module, "_hf_hook", None)
        if name in owners and getattr(hook, "offload", False):
            for key, _ in named_module_tensors(module, hook.offload_buffers, hook.place_submodules, True):
                set_module_tensor_to_device(module, key, hook.execution_device, hook.weights_map[key])
            hook.offload = False
            hook.weights_map = None


def _bring_from_disk(wrapped: Any) -> None:
    """Gives memory to the adapters of layers that wait on disk. peft's own way is to spread the whole model afresh."""
    for layer in wrapped.modules():
        hook: Any = getattr(getattr(layer, "base_layer", None), "_hf_hook", None)
        if getattr(hook, "offload", False):
            for name in layer.adapter_layer_names:
                getattr(layer, name).to_empty(device=hook.execution_device)

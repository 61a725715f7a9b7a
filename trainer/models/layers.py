"""Finds the layers of a transformer of any family, to freeze or remove them."""

from typing import Any

import torch

from trainer.errors import ClozeprobeError


def frozen_parts(network: Any, freeze: int | None) -> list[torch.nn.Module]:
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

"""Finds the layers of a transformer of any family, to freeze or remove them. An encoder-decoder's are its decoder's."""

from typing import Any

import torch

from trainer.errors import ClozeprobeError
from trainer.models.properties import is_encoder_decoder

_DECODER_DEPTHS = ("num_decoder_layers", "decoder_layers")  # as families name it


def count_layers(config: Any) -> int:
    return int(getattr(config.get_text_config(), _depth_setting(config)))


def frozen_parts(network: Any, freeze: int | None) -> list[torch.nn.Module]:
    if freeze is None:
        return []
    embeddings = getattr(network.base_model, "embeddings", network.get_input_embeddings())
    return [embeddings, *(_layers(network)[:freeze] if freeze else ())]


def keep_layers(network: Any, count: int) -> None:
    """Takes off the layers above, in the configuration too, so that the saved model loads as any other.

    Any norm after the last layer stays, so the head reads layer `count` as it would read the last.
    """
    config = network.config.get_text_config()
    del _layers(network)[count:]
    setattr(config, _depth_setting(network.config), count)
    if kinds := getattr(config, "layer_types", None):
        config.layer_types = kinds[:count]


def _depth_setting(config: Any) -> str:
    names = _DECODER_DEPTHS if is_encoder_decoder(config) else ()
    return next((name for name in names if hasattr(config, name)), "num_hidden_layers")


def _layers(network: Any) -> torch.nn.ModuleList:
    depth = count_layers(network.config)
    body = network.base_model
    if is_encoder_decoder(network.config) or network.config.get_text_config() is not network.config:
        body = body.get_decoder()  # another part, such as one for images, may be as deep
    for part in body.modules():
        if isinstance(part, torch.nn.ModuleList) and len(part) == depth:
            return part
    raise ClozeprobeError("This model has no stack of separate layers, so none can be frozen or left out.")

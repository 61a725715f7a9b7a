"""What a model's config and tokenizer tell of how it is to be run: its kind, its start and its limits."""

import inspect
import itertools
import re
from typing import Any

import torch
import transformers

from trainer.errors import ClozeprobeError
from trainer.models.model import REMOTE_CODE, LoadedModel
from trainer.score_names import Kind

_LIMITS = ("max_position_embeddings", "max_seq_len", "max_target_positions")  # as families name it


def kind_of(name: str, config: Any) -> Kind:
    """Returns how a model predicts a token. An encoder-decoder is causal over its text."""
    own_classes = (getattr(config, "auto_map", None) or {}) if REMOTE_CODE.get() else {}

    def has(head: str, mapping: Any) -> bool:
        return type(config) in mapping or head in own_classes

    decodes = getattr(config, "is_decoder", False) or getattr(config, "causal", False)  # XLM has the second
    if is_encoder_decoder(config):
        if has("AutoModelForSeq2SeqLM", transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING):
            return "causal"
    elif has("AutoModelForMaskedLM", transformers.MODEL_FOR_MASKED_LM_MAPPING) and not decodes:
        return "masked"
    elif has("AutoModelForCausalLM", transformers.MODEL_FOR_CAUSAL_LM_MAPPING):
        return "causal"
    raise ClozeprobeError(
        f"{name} is a {config.model_type} model; scoring needs a masked, a causal or a text-to-text language model."
    )


def is_encoder_decoder(config: Any) -> bool:
    return bool(getattr(config, "is_encoder_decoder", False))


def start_tokens_of(model: LoadedModel, config: Any) -> tuple[str, ...]:
    """Returns the tokens that most likely stood before a text in training, among those that the network has."""
    tokenizer = model.tokenizer
    rows = getattr(config, "vocab_size", len(model.tokenizer))
    probe = tokenizer("a", return_special_tokens_mask=True)
    added = probe["input_ids"][: len(list(itertools.takewhile(bool, probe["special_tokens_mask"])))]
    if len(added) > 1 and max(added) < rows:  # GLM-4 puts two first
        return tuple(tokenizer.convert_ids_to_tokens(added))
    candidates = [
        *added[:1],  # XGLM puts </s> first, not its bos_token
        tokenizer.bos_token_id,
        getattr(config, "bos_token_id", None),  # a chat Qwen's eos_token only ends a turn
        tokenizer.eos_token_id,
        getattr(config, "eos_token_id", None),
        *map(tokenizer.get_vocab().get, ("<|endoftext|>", "<s>", "</s>")),
    ]
    for number in candidates:
        if isinstance(number, int) and 0 <= number < min(rows, len(tokenizer)):
            token = tokenizer.convert_ids_to_tokens(number)
            # A config may keep its family's default id, which in this vocabulary is an ordinary token.
            if number in tokenizer.all_special_ids or re.fullmatch(r"<.+>|\[.+\]", token or ""):
                return (token,)
    raise ClozeprobeError(
        f"{model.name} has no start token among its embeddings, so its first token cannot be scored. "
        "In a local copy, set bos_token in tokenizer_config.json to the token that began its training texts."
    )


def max_length_of(network: Any, model: LoadedModel) -> int:
    config = network.config.get_text_config()
    positions = next(filter(None, (getattr(config, key, None) for key in _LIMITS)), 0)
    if positions <= 0:
        return model.max_length
    # The RoBERTa family counts positions from just after its padding id.
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return min(model.max_length, positions - (0 if padding is None else padding + 1))


def long_rope_from(config: Any) -> int | None:
    """Returns the length past which a whole pass has other rotary frequencies, for a model with longrope."""
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    by_kind_of_layer = [value for value in rope.values() if isinstance(value, dict)]
    for parameters in (rope, *by_kind_of_layer):
        if parameters.get("rope_type") == "longrope":
            return int(parameters["original_max_position_embeddings"])
    return None


def device_of(network: Any) -> torch.device:
    """Returns where a network takes its inputs. Weights that wait on disk are on no device."""
    return next((weight.device for weight in network.parameters() if not weight.is_meta), torch.device("cpu"))


def is_spread(network: Any) -> bool:
    """Tells whether accelerate moves this network's weights or activations between devices as it runs."""
    return any(hasattr(module, "_hf_hook") for module in network.modules())


def plain_inputs(network: Any, ids: torch.Tensor, mask: torch.Tensor | None = None) -> dict[str, Any]:
    """Returns the arguments of one forward pass. Some hybrid models fail if they keep a cache."""
    caches = "use_cache" in inspect.signature(type(network).forward).parameters
    given = {"input_ids": ids, "attention_mask": torch.ones_like(ids) if mask is None else mask}
    if is_encoder_decoder(network.config):  # as a probe, it reads the same ids on both sides
        given["decoder_input_ids"] = ids
    return given | ({"use_cache": False} if caches else {})

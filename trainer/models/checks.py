"""Refuses a model whose scores would be plausible and wrong: by its config, its files, and what it computes."""

import re
from typing import Any

import torch

from trainer.errors import ClozeprobeError, ModelRefused
from trainer.models.model import LoadedModel
from trainer.models.properties import device_of, plain_inputs

# Heads for other tasks of pretraining, and buffers that older releases of transformers saved.
_NO_PART_IN_A_SCORE = re.compile(
    r"pooler|seq_relationship|sop_classifier|position_ids$|token_type_ids$|inv_freq$|masked_bias$|causal_mask$"
    r"|\.(attn|attention)\.bias$|\bmtp\b"
)
_PROBE_LENGTH = 8


def check_tokenizer_suits(model: LoadedModel, config: Any) -> None:
    name = model.name
    tokenizer = model.tokenizer
    if model.kind == "masked" and tokenizer.mask_token_id is None:
        raise ClozeprobeError(f"{name} has a tokenizer with no mask token, so nothing can be masked.")
    if any(tokenizer("a").get("token_type_ids", [])):
        raise ClozeprobeError(f"{name} needs segment ids for a single sentence, which is not supported.")
    rows = getattr(config.get_text_config(), "vocab_size", tokenizer.vocab_size)
    if tokenizer.vocab_size > rows:
        raise ClozeprobeError(
            f"{name} has a tokenizer of {tokenizer.vocab_size} tokens but weights for {rows}. "
            "Save the model's own tokenizer beside it."
        )


def check_body(name: str, network: Any, missing: list[str]) -> None:
    if lost := [key for key in missing if key.startswith(f"{network.base_model_prefix}.") and "pooler" not in key]:
        raise ClozeprobeError(
            f"{name} lacks some of its weights in the shape that config.json gives, such as {lost[0]}. Save it again."
        )


def check_complete(name: str, network: Any, missing: list[str]) -> None:
    check_body(name, network, missing)
    if missing:
        raise ClozeprobeError(
            f"{name} has no trained language-model head (it lacks {missing[0]}), so its scores would be "
            "noise. Use the checkpoint from pretraining, not an encoder or a fine-tuned classifier."
        )


def unused_weights(name: str, network: Any, unexpected: list[str]) -> list[str]:
    """Returns the weights of the files that the network did not take, unless they are known to change no score.

    One that belongs to a layer in use, such as a scale beside its matrix, is refused.
    """
    unused = [key for key in unexpected if not _NO_PART_IN_A_SCORE.search(key)]
    prefix = f"{network.base_model_prefix}."
    layers = {
        key.rpartition(".")[0].removeprefix(prefix) for key, _ in network.named_parameters() if key.endswith(".weight")
    }
    for key in unused:
        path = key.removeprefix(prefix).split(".")
        if any(".".join(path[:length]) in layers for length in range(1, len(path))):
            raise ModelRefused(
                f"{name} has weights that its layers do not take, such as {key}, so it would be scored as another "
                "model. If it is quantized or has an adapter, save it as plain weights; else check its config.json."
            )
    return unused


def unused_notice(name: str, unused: list[str]) -> str:
    return (
        f"{name} has {len(unused):,} weight(s) that its config.json has no place for, such as {unused[0]}. "
        "It is scored without them."
    )


@torch.no_grad()
def check_direction(model: LoadedModel) -> None:
    """Refuses a causal model in which a later token moves an earlier logit, and a masked one in which it does not."""
    if model.reads_source:
        return
    network = model.network
    tokenizer = model.tokenizer
    ordinary = sorted(set(range(tokenizer.vocab_size)) - set(tokenizer.all_special_ids))
    length = min(_PROBE_LENGTH, model.max_length)
    spread = torch.tensor(ordinary)[torch.linspace(0, 0.9 * len(ordinary), 2 * length).long()].to(device_of(network))
    ids = spread[None, :length]
    half = length // 2
    changed = torch.cat([ids[:, :half], spread[None, length + half :]], 1)
    # One pass each, of the same shape, so that a causal model does the very same arithmetic for the first half.
    first = network(**plain_inputs(network, ids)).logits[0].float()
    second = network(**plain_inputs(network, changed)).logits[0].float()
    possible = first.abs() < 1e4  # some models rule a token out by the lowest number that there is
    earlier, later = (float(part.abs().max()) for part in (first - second).where(possible, 0).tensor_split([half]))
    rounding = max(1e-5, 4 * torch.finfo(network.dtype).eps) * float(first.where(possible, 0).abs().max())
    if model.quantization:  # some formats round each token's activations by those of the whole input
        rounding = max(rounding, later / 4)
    if model.kind == "causal" and earlier > rounding:
        raise ModelRefused(
            f"{model.name} is no left-to-right model: a later token moves its earlier predictions, so it would see "
            "the token that it predicts. Use a causal model, or a masked LM."
        )
    if model.kind == "masked" and not earlier and later > rounding:
        raise ModelRefused(
            f"{model.name} never looks at the words after a token, so it is no masked LM. "
            "If it is a causal model, set is_decoder in its config.json."
        )

"""Fetch, check and load Hugging Face models. No remote code runs, and no unsafe pickle opens."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import logging as hub_logging

from trainer.errors import ClozeprobeError, ModelUnavailable, cause_of
from trainer.score_names import Kind

RANDOM = "random:"
_HEADS: dict[Kind, Any] = {"masked": transformers.AutoModelForMaskedLM, "causal": transformers.AutoModelForCausalLM}


@dataclass(frozen=True)
class LoadedModel:
    name: str
    network: Any
    tokenizer: Any
    kind: Kind
    max_length: int  # in pieces, with the special tokens


def load_language_model(name: str, seed: int = 0) -> LoadedModel:
    """A frozen masked or causal LM in float32. `random:NAME` has NAME's shape and seeded random weights."""
    config, tokenizer = load_config(name), load_tokenizer(name)
    kind = _kind(name, config)
    _check_tokenizer_suits(name, tokenizer, config, kind)
    network, missing = _load_weights(name, _HEADS[kind], config, seed)
    if missing:
        raise ClozeprobeError(
            f"{name} has no trained language-model head (it lacks {missing[0]}), so its scores would be "
            "noise. Use the checkpoint from pretraining, not an encoder or a fine-tuned classifier."
        )
    network.eval().requires_grad_(False)
    return LoadedModel(name, network, tokenizer, kind, _max_length(network, tokenizer))


def load_classifier(name: str, labels: list[str], seed: int = 0) -> LoadedModel:
    """An encoder under a classification head. A head that the checkpoint lacks is seeded."""
    config, tokenizer = load_config(name), load_tokenizer(name)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}
    config.problem_type = "single_label_classification"
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    config.pad_token_id = tokenizer.pad_token_id
    head = transformers.AutoModelForSequenceClassification
    network, missing = _load_weights(name, head, config, seed, ignore_mismatched_sizes=True)
    lost = [key for key in missing if key.startswith(network.base_model_prefix) and "pooler" not in key]
    if lost:
        raise ClozeprobeError(f"{name} lacks some of its encoder's weights, such as {lost[0]}. Save it again.")
    return LoadedModel(name, network, tokenizer, "masked", _max_length(network, tokenizer))


def load_trained_classifier(name: str) -> LoadedModel:
    """A two-class model with its own trained head."""
    config, tokenizer = load_config(name), load_tokenizer(name)
    network, missing = _load_weights(name, transformers.AutoModelForSequenceClassification, config, 0)
    if missing or config.num_labels != 2 or name.startswith(RANDOM):
        raise ClozeprobeError(
            f"{name} is not a trained two-class classifier. Give a folder under models/ of a training run."
        )
    return LoadedModel(name, network.eval(), tokenizer, "masked", _max_length(network, tokenizer))


def export(model: LoadedModel, folder: Path) -> None:
    with _quiet():
        model.network.save_pretrained(folder)
        model.tokenizer.save_pretrained(folder)


def load_config(name: str) -> Any:
    source = source_of(name)
    if Path(source).exists() and not (Path(source) / "config.json").is_file():
        raise ClozeprobeError(f"{name} is not a model folder: it has no config.json.")
    if not Path(source).exists() and (source.startswith((".", "/", "~")) or source.count("/") > 1):
        raise ClozeprobeError(f"{name}: no such model folder.")
    with _explained(name):
        return transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)


def load_tokenizer(name: str) -> Any:
    with _explained(name, "tokenizer"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(source_of(name), trust_remote_code=False)
    # With no files, transformers makes up a tokenizer that knows its special tokens alone.
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
        raise ClozeprobeError(f"{name} has no tokenizer. Save one beside the weights, with save_pretrained.")
    return tokenizer


def source_of(name: str) -> str:
    """The Hub name or folder that a model comes from."""
    return name.removeprefix(RANDOM)


def _kind(name: str, config: Any) -> Kind:
    if not getattr(config, "is_encoder_decoder", False):
        if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False):
            return "masked"
        if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            return "causal"
    raise ClozeprobeError(f"{name} is a {config.model_type} model; scoring needs a masked or a causal LM.")


def _check_tokenizer_suits(name: str, tokenizer: Any, config: Any, kind: Kind) -> None:
    if kind == "masked" and tokenizer.mask_token_id is None:
        raise ClozeprobeError(f"{name} has a tokenizer with no mask token, so nothing can be masked.")
    if kind == "causal" and tokenizer.bos_token_id is None and tokenizer.eos_token_id is None:
        raise ClozeprobeError(f"{name} has no start token, so its first piece cannot be scored.")
    if any(tokenizer("a").get("token_type_ids", [])):
        raise ClozeprobeError(f"{name} needs segment ids for a single sentence, which is not supported.")
    rows = getattr(config.get_text_config(), "vocab_size", tokenizer.vocab_size)
    if tokenizer.vocab_size > rows:
        raise ClozeprobeError(
            f"{name} has a tokenizer of {tokenizer.vocab_size} pieces but weights for {rows}. "
            "Save the model's own tokenizer beside it."
        )


def _load_weights(name: str, head: Any, config: Any, seed: int, **options: Any) -> tuple[Any, list[str]]:
    """The network, and the names of the weights that the checkpoint did not supply."""
    with _explained(name, "weights"), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if name.startswith(RANDOM):
            return head.from_config(config, dtype=torch.float32, trust_remote_code=False), []
        network, report = head.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
            weights_only=True,
            **options,
        )
    return network, sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])])


def _max_length(network: Any, tokenizer: Any) -> int:
    limits = [int(min(tokenizer.model_max_length, 1e9))]
    positions = getattr(network.config, "max_position_embeddings", None) or 0
    if positions > 0:
        # The RoBERTa family counts positions from just after its padding id.
        table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
        padding = getattr(table, "padding_idx", None)
        limits.append(positions - (0 if padding is None else padding + 1))
    return min(limits)


@contextmanager
def _explained(name: str, part: str = "configuration") -> Iterator[None]:
    """Turns transformers' many failures into one short message."""
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # else a request goes out to convert .bin
    try:
        with _quiet():
            yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        if not Path(source_of(name)).exists() and _is_download_failure(error):
            raise ModelUnavailable(
                f"{name} could not be downloaded. Check its name, the network and your access, "
                f"or give a local folder. ({cause_of(error)})"
            ) from error
        raise ClozeprobeError(f"{name}: cannot load its {part}. ({cause_of(error)})") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Download bars stay; those of loading and saving, and the advice, go."""
    verbosity, hub_verbosity = transformers.logging.get_verbosity(), hub_logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    hub_logging.set_verbosity_error()
    hook = transformers.logging.set_tqdm_hook(_without_bar)
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        hub_logging.set_verbosity(hub_verbosity)
        transformers.logging.set_tqdm_hook(hook)


def _without_bar(factory: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return factory(*args, **{**kwargs, "disable": True})


def _is_download_failure(error: Exception) -> bool:
    return isinstance(error, OSError) or type(error).__module__.startswith(("httpx", "huggingface_hub"))

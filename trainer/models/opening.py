"""Opens a model: fetches its files, and checks all that can be checked without its weights in memory.

No remote code runs unless the user has said so, and no unsafe pickle opens.
"""

import copy
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from safetensors import safe_open
from transformers.modeling_utils import load_state_dict

from trainer.errors import ClozeprobeError, require
from trainer.models.adapters import Adapter, find_adapter
from trainer.models.checks import check_body, check_complete, check_tokenizer_suits, unused_weights
from trainer.models.files import explained, fetch_code, fetch_file, fetch_weights, find_folder, revision_of
from trainer.models.layers import count_layers
from trainer.models.model import REMOTE_CODE, LoadedModel, parse_name
from trainer.models.properties import is_encoder_decoder, kind_of, max_length_of, start_tokens_of
from trainer.models.quantization import check_quantization, quantization_of
from trainer.models.translation import as_translator
from trainer.score_names import Kind

CLASSIFIER = transformers.AutoModelForSequenceClassification
_HEADS: dict[Kind, Any] = {"masked": transformers.AutoModelForMaskedLM, "causal": transformers.AutoModelForCausalLM}
_CONFIGS = ("config.json", "adapter_config.json")
_TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json", "vocab.txt")


@dataclass(frozen=True)
class Checkpoint:
    """Where a model's weights are. Under an adapter, `name`, `folder` and `config` are those of its base."""

    name: str
    folder: Path
    config: Any
    adapter: Adapter | None

    @property
    def gguf(self) -> dict[str, str]:
        """Returns what transformers must be told of a GGUF file."""
        return {"gguf_file": file} if (file := parse_name(self.name).gguf) else {}

    def weights(self) -> dict[str, torch.Tensor]:
        return {
            key: tensor
            for file in fetch_weights(self.name, self.folder)
            for key, tensor in load_state_dict(file).items()
        }

    def widened_weights(self) -> dict[str, torch.Tensor] | None:
        """Returns half-precision safetensors as float32, or None for any other checkpoint.

        Read one by one, they are never all in memory in both forms, as they would be under transformers.
        """
        if self.gguf or quantization_of(self.config) or self.config.dtype not in (torch.float16, torch.bfloat16):
            return None
        head = {}
        for file in fetch_weights(self.name, self.folder):
            if file.suffix != ".safetensors":
                return None
            for key in load_state_dict(file, map_location="meta"):
                with safe_open(file, "pt") as content:
                    weight = content.get_tensor(key)
                    head[key] = weight.to(torch.float32 if weight.is_floating_point() else weight.dtype, copy=True)
        return head


class Opened(NamedTuple):
    model: LoadedModel
    checkpoint: Checkpoint
    head: Any  # the transformers class to load it with


class Loaded(NamedTuple):
    network: Any
    missing: list[str]  # the weights that the files lack
    unused: list[str]  # those that the files have, and the network does not


def find_checkpoint(name: str) -> Checkpoint:
    adapter = find_adapter(name)
    base = adapter.base if adapter else name
    if gguf := parse_name(base).gguf:
        require("gguf", f"{name} is a GGUF file, which")
    folder = find_folder(base, gguf or "config.json")
    options = {"gguf_file": gguf} if gguf else {}
    with explained(base, "configuration"):
        if REMOTE_CODE.get():
            fetch_code(base, folder)
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=REMOTE_CODE.get(), **options)
        _without_kernels(config)
        if not parse_name(name).random:
            check_quantization(name, config)
        layer = parse_name(name).layer
        if layer and layer > count_layers(config):
            raise ClozeprobeError(f"{name}: this model has only {count_layers(config)} layer(s).")
    return Checkpoint(base, folder, config, adapter)


def as_language_model(name: str) -> Opened:
    checkpoint = find_checkpoint(name)
    if checkpoint.adapter and checkpoint.adapter.is_classifier:
        raise ClozeprobeError(
            f"{name} is a classifier's adapter, so it gives no scores. `clozeprobe predict` takes it."
        )
    config = checkpoint.config
    model = replace(with_tokenizer(name, checkpoint), kind=kind_of(name, config))
    check_tokenizer_suits(model, config)
    head = transformers.AutoModelForSeq2SeqLM if is_encoder_decoder(config) else _HEADS[model.kind]
    skeleton, missing = _skeleton(name, head, checkpoint)
    check_complete(name, skeleton, missing)
    return Opened(described(model, skeleton, parse_name(name).languages), checkpoint, head)


def described(model: LoadedModel, network: Any, languages: tuple[str, str] | None = None) -> LoadedModel:
    """Returns a language model with what its network's shape tells."""
    if is_encoder_decoder(network.config) or languages:
        model = as_translator(model, network.config, languages)
    elif model.kind == "causal":
        model = replace(model, start_tokens=start_tokens_of(model, network.config.get_text_config()))
    body_weights = network.base_model.num_parameters(exclude_embeddings=True)
    return replace(model, max_length=max_length_of(network, model), body_weights=body_weights)


def as_classifier(name: str, labels: list[str] | None) -> Opened:
    """Opens a model under a head with these labels or, with none, under its own."""
    checkpoint = find_checkpoint(name)
    config = checkpoint.config
    model = with_tokenizer(name, checkpoint)
    if labels := labels or (checkpoint.adapter.labels if checkpoint.adapter else None):
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: index for index, label in enumerate(labels)}
        config.problem_type = "single_label_classification"
    if model.tokenizer.pad_token is None:
        model.tokenizer.pad_token = model.tokenizer.eos_token
    # A causal classifier reads the last token that is not this one.
    config.pad_token_id = config.get_text_config().pad_token_id = model.tokenizer.pad_token_id
    skeleton, missing = _skeleton(name, CLASSIFIER, checkpoint)
    check_body(name, skeleton, missing)
    return Opened(replace(model, max_length=max_length_of(skeleton, model)), checkpoint, CLASSIFIER)


def open_tokenizer(name: str) -> LoadedModel:
    """Opens a model's tokenizer alone, so the weights are not fetched."""
    folder = find_folder(name, parse_name(name).gguf or "config.json", *_TOKENIZER_FILES, "adapter_config.json")
    has_adapter = (folder / "adapter_config.json").is_file()
    return with_tokenizer(name, find_checkpoint(name) if has_adapter else Checkpoint(name, folder, None, None))


def classifier_tokenizer(tokenizer: Any) -> LoadedModel:
    """Returns how a classifier reads texts, from a model's name or folder, or from a tokenizer left unchanged."""
    if isinstance(tokenizer, LoadedModel):
        return tokenizer
    if isinstance(tokenizer, str | os.PathLike):
        name = os.fspath(tokenizer)
        has_only_a_tokenizer = Path(name).is_dir() and not any(Path(name, file).is_file() for file in _CONFIGS)
        if not has_only_a_tokenizer:
            return as_classifier(name, ["0", "1"]).model  # the network may take fewer tokens than its tokenizer says
        tokenizer = open_tokenizer(name).tokenizer
    if tokenizer.pad_token is None:
        tokenizer = copy.deepcopy(tokenizer)
        tokenizer.pad_token = tokenizer.eos_token
    return LoadedModel(tokenizer.name_or_path, None, tokenizer, "masked", int(min(tokenizer.model_max_length, 1e9)), "")


def with_tokenizer(name: str, checkpoint: Checkpoint) -> LoadedModel:
    """Returns a model's tokenizer and its identity. An adapter that has no tokenizer of its own takes its base's."""
    adapter = checkpoint.adapter
    given = parse_name(checkpoint.name)
    with explained(name, "tokenizer"):
        has_own = adapter and any(fetch_file(name, adapter.folder, file) for file in _TOKENIZER_FILES)
        owner, folder = (parse_name(name), adapter.folder) if adapter and has_own else (given, checkpoint.folder)
        options = {"revision": None if owner.is_local else folder.name, "trust_remote_code": REMOTE_CODE.get()}
        tokenizer = transformers.AutoTokenizer.from_pretrained(owner.place, **options, **checkpoint.gguf)
    # With no files, transformers makes up a tokenizer that knows its special tokens alone.
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
        raise ClozeprobeError(f"{name} has no tokenizer. Save one beside the weights, with save_pretrained.")
    revision = revision_of(checkpoint.folder, given.gguf) if given.is_local else checkpoint.folder.name
    if adapter and given.is_local:
        adapter.check_base(revision)
    model = LoadedModel(name, None, tokenizer, "masked", int(min(tokenizer.model_max_length, 1e9)), revision)
    if checkpoint.config and not parse_name(name).random:
        model = replace(model, quantization="gguf" if given.gguf else quantization_of(checkpoint.config))
    return replace(model, revision=adapter.revision, base=f"{given.place}@{revision}") if adapter else model


def from_pretrained(name: str, head: Any, folder: Path | None, **options: Any) -> Loaded:
    safely = {"trust_remote_code": REMOTE_CODE.get(), "weights_only": True, "use_kernels": False}  # kernels are code
    network, report = head.from_pretrained(
        folder, output_loading_info=True, ignore_mismatched_sizes=True, **safely, **options
    )
    missing = sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])])
    return Loaded(network, missing, unused_weights(name, network, sorted(report["unexpected_keys"])))


def _skeleton(name: str, head: Any, checkpoint: Checkpoint) -> tuple[Any, list[str]]:
    """Returns the network with shapes for weights, and the names of those that the checkpoint does not supply."""
    config = checkpoint.config
    has_files = not (parse_name(name).random or checkpoint.gguf)
    files = fetch_weights(checkpoint.name, checkpoint.folder) if has_files else []
    with explained(name, "weights"):
        with torch.device("meta"):
            skeleton = head.from_config(config, trust_remote_code=REMOTE_CODE.get())
        if not files or quantization_of(config):  # quantized weights have other names and shapes
            return skeleton, []
        shapes = {key: shape for file in files for key, shape in load_state_dict(file, map_location="meta").items()}
        return from_pretrained(name, type(skeleton), None, config=config, state_dict=shapes, device_map="meta")[:2]


def _without_kernels(config: Any) -> None:
    """Drops a config's choice of attention or of experts, for which transformers may fetch code from the Hub."""
    for key in ("_attn_implementation", "_experts_implementation"):
        if getattr(config, key, None) not in (None, "eager", "sdpa"):
            setattr(config, key, None)
    for inner in filter(None, (getattr(config, key, None) for key in config.sub_configs)):
        _without_kernels(inner)

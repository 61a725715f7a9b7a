"""Open and check Hugging Face models, and then load their weights. No remote code runs, and no unsafe pickle opens.

To open a model is to fetch its files and check all that can be checked without its weights in memory.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from transformers.modeling_utils import load_state_dict

from trainer.errors import ClozeprobeError
from trainer.models.checks import (
    check_body,
    check_complete,
    check_direction,
    check_quantization,
    check_tokenizer_suits,
    notices_of_files,
    unused_weights,
)
from trainer.models.files import explained, fetch_weights, find_folder, quiet, revision_of
from trainer.models.model import LoadedModel, parse_name
from trainer.models.noise import add_noise
from trainer.models.properties import kind_of, max_length_of, start_tokens_of
from trainer.score_names import Kind

_HEADS: dict[Kind, Any] = {"masked": transformers.AutoModelForMaskedLM, "causal": transformers.AutoModelForCausalLM}
_CLASSIFIER = transformers.AutoModelForSequenceClassification
_TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json", "vocab.txt")


class _Loaded(NamedTuple):
    network: Any
    missing: list[str]  # the weights that the files lack
    unused: list[str]  # those that the files have, and the network does not


def open_language_model(name: str) -> LoadedModel:
    return _open_language_model(name)[0]


def load_language_model(
    name: str, seed: int = 0, dtype: torch.dtype = torch.float32, device: torch.device | str = "cpu"
) -> LoadedModel:
    """Loads a frozen masked or causal LM, each weight straight into that precision on that device."""
    model, config = _open_language_model(name)
    network, missing, unused = _load_weights(name, _HEADS[model.kind], config, seed, dtype, device)
    check_complete(name, network, missing)
    notices = () if parse_name(name).random else notices_of_files(name, _folder(config), unused)
    model = replace(model, network=network.eval().requires_grad_(False), notices=notices)
    with explained(name, "weights"):
        check_direction(model)
    return model


def open_classifier(name: str) -> LoadedModel:
    return _open_classifier(name, ["0", "1"])[0]


def load_classifier(name: str, labels: list[str], seed: int = 0) -> LoadedModel:
    """Loads an encoder under a classification head. A head that the checkpoint lacks is seeded."""
    model, config = _open_classifier(name, labels)
    return replace(model, network=_load_weights(name, _CLASSIFIER, config, seed).network)


def load_trained_classifier(name: str) -> LoadedModel:
    """Loads a two-class model with its own trained head."""
    config = load_config(name)
    network, missing, _ = _load_weights(name, _CLASSIFIER, config, 0)
    if missing or config.num_labels != 2 or parse_name(name).random:
        raise ClozeprobeError(
            f"{name} is not a trained two-class classifier. Give a folder under models/ of a training run."
        )
    model = _with_tokenizer(name, _folder(config))
    return replace(model, network=network.eval(), max_length=max_length_of(network, model))


def open_tokenizer(name: str) -> LoadedModel:
    """Opens a model's tokenizer alone, so the weights are not fetched."""
    return _with_tokenizer(name, find_folder(name, "config.json", *_TOKENIZER_FILES))


def export(model: LoadedModel, folder: Path) -> None:
    with quiet():
        model.network.save_pretrained(folder)
        model.tokenizer.save_pretrained(folder)


def load_config(name: str) -> Any:
    folder = find_folder(name, "config.json")
    with explained(name, "configuration"):
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        _without_kernels(config)
        if not parse_name(name).random:
            check_quantization(name, config)
    return config


def _without_kernels(config: Any) -> None:
    """Drops a config's choice of attention or of experts, for which transformers may fetch code from the Hub."""
    for key in ("_attn_implementation", "_experts_implementation"):
        if getattr(config, key, None) not in (None, "eager", "sdpa"):
            setattr(config, key, None)
    for inner in filter(None, (getattr(config, key, None) for key in config.sub_configs)):
        _without_kernels(inner)


def _folder(config: Any) -> Path:
    return Path(config.name_or_path)


def _open_language_model(name: str) -> tuple[LoadedModel, Any]:
    config = load_config(name)
    model = replace(_with_tokenizer(name, _folder(config)), kind=kind_of(name, config))
    check_tokenizer_suits(model, config)
    skeleton, missing = _skeleton(name, _HEADS[model.kind], config)
    check_complete(name, skeleton, missing)
    start = start_tokens_of(model, config.get_text_config()) if model.kind == "causal" else ()
    head = sum(table.weight.numel() for table in filter(None, [skeleton.get_output_embeddings()]))
    model = replace(model, body_weights=skeleton.base_model.num_parameters(exclude_embeddings=True), head_weights=head)
    return replace(model, max_length=max_length_of(skeleton, model), start_tokens=start), config


def _open_classifier(name: str, labels: list[str]) -> tuple[LoadedModel, Any]:
    config = load_config(name)
    model = _with_tokenizer(name, _folder(config))
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}
    config.problem_type = "single_label_classification"
    if model.tokenizer.pad_token is None:
        model.tokenizer.pad_token = model.tokenizer.eos_token
    config.pad_token_id = model.tokenizer.pad_token_id
    skeleton, missing = _skeleton(name, _CLASSIFIER, config)
    check_body(name, skeleton, missing)
    return replace(model, max_length=max_length_of(skeleton, model)), config


def _with_tokenizer(name: str, folder: Path) -> LoadedModel:
    given = parse_name(name)
    with explained(name, "tokenizer"):
        commit = None if given.is_local else folder.name
        tokenizer = transformers.AutoTokenizer.from_pretrained(given.place, revision=commit, trust_remote_code=False)
    # With no files, transformers makes up a tokenizer that knows its special tokens alone.
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
        raise ClozeprobeError(f"{name} has no tokenizer. Save one beside the weights, with save_pretrained.")
    limit = int(min(tokenizer.model_max_length, 1e9))
    return LoadedModel(name, None, tokenizer, "masked", limit, commit or revision_of(folder))


def _skeleton(name: str, head: Any, config: Any) -> tuple[Any, list[str]]:
    """Returns the network with shapes for weights, and the names of those that the checkpoint does not supply."""
    files = [] if parse_name(name).random else fetch_weights(name, _folder(config))
    with explained(name, "weights"):
        with torch.device("meta"):
            skeleton = head.from_config(config, trust_remote_code=False)
        if not files or hasattr(config, "quantization_config"):  # quantized weights have other names and shapes
            return skeleton, []
        shapes = {key: shape for file in files for key, shape in load_state_dict(file, map_location="meta").items()}
        return _from_pretrained(name, type(skeleton), None, config=config, state_dict=shapes, device_map="meta")[:2]


def _load_weights(
    name: str, head: Any, config: Any, seed: int, dtype: torch.dtype = torch.float32, device: torch.device | str = "cpu"
) -> _Loaded:
    given = parse_name(name)
    with explained(name, "weights"), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if given.random:
            # Each precision draws other numbers from one seed. Buffers, such as rotary frequencies, stay as they are.
            network = head.from_config(config, dtype=torch.float32, trust_remote_code=False)
            for weight in network.parameters():
                weight.data = weight.data.to(dtype)
            loaded = _Loaded(network.to(device), [], [])
        else:
            fetch_weights(name, _folder(config))
            loaded = _from_pretrained(name, head, _folder(config), config=config, dtype=dtype, device_map=device)
        add_noise(loaded.network, given.noise, seed)
    return loaded


def _from_pretrained(name: str, head: Any, folder: Path | None, **options: Any) -> _Loaded:
    safely = {"trust_remote_code": False, "weights_only": True, "use_kernels": False}  # kernels are code from the Hub
    network, report = head.from_pretrained(
        folder, output_loading_info=True, ignore_mismatched_sizes=True, **safely, **options
    )
    missing = sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])])
    return _Loaded(network, missing, unused_weights(name, network, sorted(report["unexpected_keys"])))

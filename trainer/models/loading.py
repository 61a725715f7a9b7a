"""Open and check Hugging Face models, and then load their weights. No remote code runs, and no unsafe pickle opens.

To open a model is to fetch its files and check all that can be checked without its weights in memory.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.modeling_utils import load_state_dict

from trainer.errors import ClozeprobeError
from trainer.models.files import explained, fetch_weights, find_folder, quiet, revision_of
from trainer.models.model import LoadedModel, parse_name
from trainer.models.noise import add_noise
from trainer.score_names import Kind

_HEADS: dict[Kind, Any] = {"masked": transformers.AutoModelForMaskedLM, "causal": transformers.AutoModelForCausalLM}
_CLASSIFIER = transformers.AutoModelForSequenceClassification
_TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json", "vocab.txt")


def open_language_model(name: str) -> LoadedModel:
    return _open_language_model(name)[0]


def load_language_model(
    name: str, seed: int = 0, dtype: torch.dtype = torch.float32, device: torch.device | str = "cpu"
) -> LoadedModel:
    """Loads a frozen masked or causal LM, each weight straight into that precision on that device."""
    model, config = _open_language_model(name)
    network, missing = _load_weights(name, _HEADS[model.kind], config, seed, dtype, device)
    _check_complete(name, network, missing)
    return replace(model, network=network.eval().requires_grad_(False))


def open_classifier(name: str) -> LoadedModel:
    return _open_classifier(name, ["0", "1"])[0]


def load_classifier(name: str, labels: list[str], seed: int = 0) -> LoadedModel:
    """Loads an encoder under a classification head. A head that the checkpoint lacks is seeded."""
    model, config = _open_classifier(name, labels)
    return replace(model, network=_load_weights(name, _CLASSIFIER, config, seed)[0])


def load_trained_classifier(name: str) -> LoadedModel:
    """Loads a two-class model with its own trained head."""
    config = load_config(name)
    network, missing = _load_weights(name, _CLASSIFIER, config, 0)
    if missing or config.num_labels != 2 or parse_name(name).random:
        raise ClozeprobeError(
            f"{name} is not a trained two-class classifier. Give a folder under models/ of a training run."
        )
    model = _with_tokenizer(name, _folder(config))
    return replace(model, network=network.eval(), max_length=_max_length(network, model))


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
        return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


def _folder(config: Any) -> Path:
    return Path(config.name_or_path)


def _open_language_model(name: str) -> tuple[LoadedModel, Any]:
    config = load_config(name)
    model = replace(_with_tokenizer(name, _folder(config)), kind=_kind(name, config))
    _check_tokenizer_suits(model, config)
    skeleton, missing = _skeleton(name, _HEADS[model.kind], config)
    _check_complete(name, skeleton, missing)
    start = _start_token(model, config.get_text_config()) if model.kind == "causal" else None
    return replace(model, max_length=_max_length(skeleton, model), start_token=start), config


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
    _check_body(name, skeleton, missing)
    return replace(model, max_length=_max_length(skeleton, model)), config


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


def _kind(name: str, config: Any) -> Kind:
    if not getattr(config, "is_encoder_decoder", False):
        if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False):
            return "masked"
        if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            return "causal"
    raise ClozeprobeError(f"{name} is a {config.model_type} model; scoring needs a masked or a causal LM.")


def _check_tokenizer_suits(model: LoadedModel, config: Any) -> None:
    name, tokenizer = model.name, model.tokenizer
    if model.kind == "masked" and tokenizer.mask_token_id is None:
        raise ClozeprobeError(f"{name} has a tokenizer with no mask token, so nothing can be masked.")
    if any(tokenizer("a").get("token_type_ids", [])):
        raise ClozeprobeError(f"{name} needs segment ids for a single sentence, which is not supported.")
    rows = getattr(config.get_text_config(), "vocab_size", tokenizer.vocab_size)
    if tokenizer.vocab_size > rows:
        raise ClozeprobeError(
            f"{name} has a tokenizer of {tokenizer.vocab_size} pieces but weights for {rows}. "
            "Save the model's own tokenizer beside it."
        )


def _check_body(name: str, network: Any, missing: list[str]) -> None:
    if lost := [key for key in missing if key.startswith(f"{network.base_model_prefix}.") and "pooler" not in key]:
        raise ClozeprobeError(
            f"{name} lacks some of its weights in the shape that config.json gives, such as {lost[0]}. Save it again."
        )


def _check_complete(name: str, network: Any, missing: list[str]) -> None:
    _check_body(name, network, missing)
    if missing:
        raise ClozeprobeError(
            f"{name} has no trained language-model head (it lacks {missing[0]}), so its scores would be "
            "noise. Use the checkpoint from pretraining, not an encoder or a fine-tuned classifier."
        )


def _start_token(model: LoadedModel, config: Any) -> str:
    """Returns the token that most likely stood before a text in training, among those that the network has."""
    tokenizer, rows = model.tokenizer, getattr(config, "vocab_size", len(model.tokenizer))
    probe = tokenizer("a", return_special_tokens_mask=True)
    candidates = [
        probe["input_ids"][0] if probe["special_tokens_mask"][0] else None,  # XGLM puts </s> first, not its bos_token
        tokenizer.bos_token_id,
        getattr(config, "bos_token_id", None),  # a chat Qwen's eos_token only ends a turn
        tokenizer.eos_token_id,
        getattr(config, "eos_token_id", None),
        *map(tokenizer.get_vocab().get, ("<|endoftext|>", "<s>", "</s>")),
    ]
    for number in candidates:
        if isinstance(number, int) and 0 <= number < min(rows, len(tokenizer)):
            token = tokenizer.convert_ids_to_tokens(number)
            # A config may keep its family's default id, which in this vocabulary is an ordinary piece.
            if number in tokenizer.all_special_ids or re.fullmatch(r"<.+>|\[.+\]", token or ""):
                return token
    raise ClozeprobeError(
        f"{model.name} has no start token among its embeddings, so its first piece cannot be scored. "
        "In a local copy, set bos_token in tokenizer_config.json to the token that began its training texts."
    )


def _skeleton(name: str, head: Any, config: Any) -> tuple[Any, list[str]]:
    """Returns the network with shapes for weights, and the names of those that the checkpoint does not supply."""
    files = [] if parse_name(name).random else fetch_weights(name, _folder(config))
    with explained(name, "weights"):
        with torch.device("meta"):
            skeleton = head.from_config(config, trust_remote_code=False)
        if not files or hasattr(config, "quantization_config"):  # quantized weights have other names and shapes
            return skeleton, []
        shapes = {key: shape for file in files for key, shape in load_state_dict(file, map_location="meta").items()}
        return _from_pretrained(type(skeleton), None, config=config, state_dict=shapes, device_map="meta")


def _load_weights(
    name: str, head: Any, config: Any, seed: int, dtype: torch.dtype = torch.float32, device: torch.device | str = "cpu"
) -> tuple[Any, list[str]]:
    given = parse_name(name)
    missing: list[str] = []
    with explained(name, "weights"), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if given.random:
            # Each precision draws other numbers from one seed. Buffers, such as rotary frequencies, stay as they are.
            network = head.from_config(config, dtype=torch.float32, trust_remote_code=False)
            for weight in network.parameters():
                weight.data = weight.data.to(dtype)
            network.to(device)
        else:
            fetch_weights(name, _folder(config))
            network, missing = _from_pretrained(head, _folder(config), config=config, dtype=dtype, device_map=device)
        add_noise(network, given.noise, seed)
    return network, missing


def _from_pretrained(head: Any, folder: Path | None, **options: Any) -> tuple[Any, list[str]]:
    safely = {"trust_remote_code": False, "weights_only": True, "use_kernels": False}  # kernels are code from the Hub
    network, report = head.from_pretrained(
        folder, output_loading_info=True, ignore_mismatched_sizes=True, **safely, **options
    )
    return network, sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])])


def _max_length(network: Any, model: LoadedModel) -> int:
    positions = getattr(network.config, "max_position_embeddings", None) or 0
    if positions <= 0:
        return model.max_length
    # The RoBERTa family counts positions from just after its padding id.
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return min(model.max_length, positions - (0 if padding is None else padding + 1))

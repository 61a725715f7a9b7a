"""A model that its owner has loaded, and may be training. It is run as it stands, and left as it was found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import transformers
from accelerate.utils import extract_model_from_parallel

from trainer.errors import ClozeprobeError
from trainer.models.adapters import check_changes_weights
from trainer.models.checks import check_direction, check_tokenizer_suits
from trainer.models.model import LoadedModel, remote_code
from trainer.models.opening import described
from trainer.models.properties import kind_of
from trainer.models.quantization import quantization_of


def borrow(network: Any, tokenizer: Any) -> LoadedModel:
    """Returns a transformers or PEFT language model, checked, with its tokenizer."""
    network = extract_model_from_parallel(network, keep_torch_compile=False)
    name = getattr(network, "name_or_path", "") or type(network).__name__
    if hasattr(network, "get_base_model"):  # peft puts an adapter inside the layers, so its wrapper can go
        for config in network.peft_config.values():
            check_changes_weights(name, config)
        network = network.get_base_model()
    if not isinstance(network, transformers.PreTrainedModel):
        raise ClozeprobeError(f"Give a model's name or folder, or a transformers or PEFT model, and not a {name}.")
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        raise ClozeprobeError("A loaded model needs its tokenizer: Scorer(model, tokenizer=tokenizer).")
    if network.get_output_embeddings() is None:
        raise ClozeprobeError(
            f"{name} is a {type(network).__name__}, which has no language-model head. "
            "Load it with AutoModelForMaskedLM, AutoModelForCausalLM or AutoModelForSeq2SeqLM."
        )
    with remote_code(True):  # whatever code it has is running already
        kind = kind_of(name, network.config)
    model = LoadedModel(name, network, tokenizer, kind, int(min(tokenizer.model_max_length, 1e9)), "")
    check_tokenizer_suits(model, network.config)
    model = replace(described(model, network), quantization=quantization_of(network.config))
    with evaluating(network):
        check_direction(model)
    return model


@contextmanager
def evaluating(network: Any) -> Iterator[None]:
    """Turns dropout off, and afterwards gives each module its own mode back."""
    modes = [(module, module.training) for module in network.modules()]
    for module, _ in modes:
        module.training = False
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training

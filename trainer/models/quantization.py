"""Quantized checkpoints: what to call one, and whether it can be read here."""

import importlib.util
import logging
import sys
from typing import Any

import transformers
from transformers.quantizers.auto import AUTO_QUANTIZATION_CONFIG_MAPPING, AutoHfQuantizer

from trainer.errors import ModelRefused, cause_of, require
from trainer.models.model import REMOTE_CODE

# For any other method, transformers says what is missing.
_PACKAGES = {"bitsandbytes": "bitsandbytes", "gptq": "gptqmodel", "awq": "gptqmodel", "hqq": "hqq", "aqlm": "aqlm"}


def quantization_of(config: Any) -> str | None:
    """Returns a short name for a config's quantization, such as bitsandbytes-nf4, or None."""
    if not (settings := _settings(config)):
        return None
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        return f"bitsandbytes-{settings.get('bnb_4bit_quant_type', 'fp4') if settings.get('load_in_4bit') else 'int8'}"
    return "-".join(
        str(getattr(setting, "value", setting)) for setting in map(settings.get, ("quant_method", "bits")) if setting
    )


def check_quantization(name: str, config: Any) -> None:
    """Refuses a format whose package is missing, or that transformers would read as if it were plain weights."""
    if not (settings := _settings(config)):
        return
    is_bitsandbytes = settings.get("load_in_8bit") or settings.get("load_in_4bit")
    method = "bitsandbytes" if is_bitsandbytes else settings.get("quant_method")
    if not is_bitsandbytes and method not in AUTO_QUANTIZATION_CONFIG_MAPPING:
        raise ModelRefused(
            f"{name} is quantized with the quant_method '{method}', which transformers {transformers.__version__} "
            "cannot read. Use the model's unquantized weights, or another quantization of them."
        )
    if method in _PACKAGES:
        require(_PACKAGES[method], f"{name} is quantized with {method}, which")
    import_bitsandbytes()
    try:
        AutoHfQuantizer.from_config(settings, pre_quantized=True).validate_environment(device_map=None)
    except (ImportError, RuntimeError, NotImplementedError) as error:
        raise ModelRefused(f"{name} is quantized with {method}, which cannot run here: {cause_of(error)}") from None


def import_bitsandbytes() -> None:
    """Imports it, if it is there, before peft or transformers does. On some CPUs it would run code from the Hub."""
    if "bitsandbytes" in sys.modules or REMOTE_CODE.get() or not importlib.util.find_spec("bitsandbytes"):
        return
    logger = logging.getLogger("bitsandbytes.backends.cpu.ops")
    kernels = sys.modules.pop("kernels", None)
    level = logger.level
    sys.modules["kernels"] = None  # type: ignore[assignment]  # so that to import it fails
    logger.setLevel(logging.ERROR)
    try:
        importlib.import_module("bitsandbytes")
    finally:
        logger.setLevel(level)
        del sys.modules["kernels"]
        if kernels:
            sys.modules["kernels"] = kernels


def _settings(config: Any) -> dict[str, Any]:
    found = [getattr(part, "quantization_config", None) for part in (config, config.get_text_config())]
    given: Any = found[0] or found[1] or {}
    return given if isinstance(given, dict) else given.to_dict()

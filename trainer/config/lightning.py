"""What can be checked of Lightning's settings without importing it. It takes many that only fail later, or never."""

from collections.abc import Mapping
from typing import Any

from trainer.errors import ClozeprobeError

# These alone mean something to a frozen model.
FOR_SCORING = ("accelerator", "strategy", "devices", "num_nodes", "precision", "deterministic", "benchmark")
_COUNTS = ("accumulate_grad_batches", "num_nodes", "max_epochs", "max_steps")
_UNLIMITED = (None, -1)


def check_lightning(options: Mapping[str, Any]) -> None:
    for key in _COUNTS:
        value = options.get(key, 1)
        if not ((type(value) is int and value >= 1) or (key.startswith("max") and value in _UNLIMITED)):
            raise ClozeprobeError(f"trainer.{key} must be a whole number, 1 or more, not {value!r}.")
    if options.get("max_epochs", 1) in _UNLIMITED and options.get("max_steps") in _UNLIMITED:
        raise ClozeprobeError("trainer.max_epochs sets no end to the fit. Give --epochs N instead.")
    for key, least in (("limit_train_batches", 1e-9), ("gradient_clip_val", 0)):
        value = options.get(key)
        if value is not None and not (isinstance(value, int | float) and value >= least):
            raise ClozeprobeError(f"trainer.{key} must be a positive number, not {value!r}.")

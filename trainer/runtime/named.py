"""Lightning's own loggers and callbacks, as `trainer.logger` and `trainer.callbacks` name them.

An entry is a class's name, or has `class_path` and `init_args` as in LightningCLI. A config may come from anyone, so
no class from outside Lightning is imported.
"""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning import callbacks, loggers

from trainer.errors import ClozeprobeError, cause_of, did_you_mean

_FOLDER_ARGUMENTS = ("save_dir", "dirpath")


def named_loggers(options: Mapping[str, Any], folder: Callable[[], Path]) -> list[loggers.Logger]:
    """Returns the loggers that the Trainer's options name. `folder` gives the place where they write by default."""
    return [_made(kind, arguments, folder) for kind, arguments in _entries(options, "logger", loggers)]


def named_callbacks(options: Mapping[str, Any], folder: Callable[[], Path]) -> list[pl.Callback]:
    return [_made(kind, arguments, folder) for kind, arguments in _entries(options, "callbacks", callbacks)]


def check_named(options: Mapping[str, Any], scratch: Path) -> None:
    """Refuses a name or an argument that is wrong, or a logger whose package is missing."""
    named_loggers(options, lambda: scratch)
    named_callbacks(options, lambda: scratch)


def _entries(options: Mapping[str, Any], key: str, home: ModuleType) -> list[tuple[type, dict[str, Any]]]:
    given = options.get(key) or []
    known = [name for name in home.__all__ if name not in ("Callback", "Logger", "WandbLogger")]
    entries = []
    for entry in given if isinstance(given, list) else [given]:
        spec = entry if isinstance(entry, Mapping) else {"class_path": entry}
        package, _, name = str(spec.get("class_path")).rpartition(".")
        if name == "WandbLogger":
            raise ClozeprobeError("Every run has a WandbLogger already. The --wandb settings say where it logs.")
        is_lightnings = package.partition(".")[0] in ("", "lightning", "pytorch_lightning")
        if name not in known or not is_lightnings or not spec.keys() <= {"class_path", "init_args"}:
            raise ClozeprobeError(
                f"trainer.{key} takes the names of Lightning's own, or entries with class_path and init_args, "
                f"and not '{entry}'. {did_you_mean(name, known)}"
            )
        entries.append((getattr(home, name), dict(spec.get("init_args") or {})))
    return entries


def _made(kind: type, arguments: dict[str, Any], folder: Callable[[], Path]) -> Any:
    parameters = inspect.signature(kind).parameters
    places = {name: str(folder()) for name in _FOLDER_ARGUMENTS if name in parameters and name not in arguments}
    try:
        return kind(**places, **arguments)
    except Exception as error:  # each class has its own errors, and a logger's package may be missing
        raise ClozeprobeError(f"Lightning's {kind.__name__} cannot be made: {cause_of(error)}") from None

"""Keeps the paths among a saved config's settings valid in any working directory."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trainer.reporting.cells import control_and_source
from trainer.resources import SAMPLES

MODELS_HOME = "models_relative_to"  # a key of saved configs alone
# The settings that may name a file or a folder, and those that name models.
_CONSTRUCTIONS = {"accent.constructions", "adapt.construction", "atlas.orders"}
_PATHS = {
    "data",
    "test_data",
    "language",
    "parser",
    "cache",
    "accent.translated",
    "rates.documents",
    "rates.gold",
    *_CONSTRUCTIONS,
}
_MODELS = {"models", "reference", "adapt.reference"}
_MONOLINGUAL = ("atlas", "prodrop")  # each of their references is LANGUAGE=MODEL
# These are names, even beside such a folder.
_SAMPLE = re.compile("|".join(SAMPLES))
_NAMES = {"data": _SAMPLE, "test_data": _SAMPLE, "language": re.compile(r"[a-z]{2,3}")}


def with_absolute_paths(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Returns nested settings in which each path to a file or a folder is absolute."""

    def absolute(key: str, value: Any) -> Any:
        if isinstance(value, Mapping) and not prefix:
            return with_absolute_paths(value, f"{key}.")
        if isinstance(value, list):
            return [absolute(key, entry) for entry in value]
        return _absolute(prefix + key, value) if prefix + key in _PATHS and isinstance(value, str) and value else value

    return {key: absolute(key, value) for key, value in settings.items()}


def with_models_home(saved: dict[str, Any]) -> dict[str, Any]:
    """Adds the folder that local models are relative to. Their names stay as given, since every table has them."""
    models = [*saved.get("models", []), saved.get("adapt", {}).get("reference")]
    for study in _MONOLINGUAL:
        models += [given.partition("=")[2] for given in saved.get(study, {}).get("references", [])]
    return saved | {MODELS_HOME: str(Path.cwd())} if any(_is_model_in(Path(), model) for model in models) else saved


def with_models_found(values: dict[str, Any]) -> dict[str, Any]:
    """Returns a config's values by dotted key, with the whole path of each local model that is not to be found here."""
    home = Path(str(values.pop(MODELS_HOME, "")))

    def located(model: Any) -> Any:
        if isinstance(model, list):
            return list(map(located, model))
        if _is_model_in(Path(), model) or not _is_model_in(home, model):
            return model
        control, place = control_and_source(model)
        return control + str(home / place)

    for key in (f"{study}.references" for study in _MONOLINGUAL):
        if isinstance(values.get(key), list):
            split = (str(given).partition("=") for given in values[key])
            values[key] = [language + equals + located(model) for language, equals, model in split]
    return values | {key: located(values[key]) for key in values.keys() & _MODELS}


def _absolute(key: str, given: str) -> str:
    scheme = "hf:" if key == "data" and given.startswith("hf:") else ""
    path = Path(given.removeprefix(scheme))
    if key == "cache":  # which need not exist yet
        return given if given.startswith("~") else str(path.absolute())
    if key in _CONSTRUCTIONS:
        is_name = not path.suffix and len(path.parts) == 1
    else:
        is_name = bool(_NAMES.get(key) and _NAMES[key].fullmatch(given)) and not path.is_file()
    return scheme + str(path.absolute()) if os.path.lexists(path) and not is_name else given


def _is_model_in(folder: Path, model: object) -> bool:
    """Tells whether a model's name is a relative path that leads from this folder to a model."""
    if not isinstance(model, str) or (place := Path(control_and_source(model)[1])).is_absolute():
        return False
    return any(os.path.lexists(folder / place / file) for file in ("config.json", "adapter_config.json")) or (
        place.suffix == ".gguf" and os.path.lexists(folder / place)
    )

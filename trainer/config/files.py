"""From a preset or a config file, and what overrides it, to settings; and from settings back to a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from trainer import migrate, resources
from trainer.config.base import Settings, flag
from trainer.config.paths import anchored, with_models_found, with_models_home
from trainer.config.settings import RunSettings
from trainer.corpora.yaml_files import ConfigLoader, read_yaml
from trainer.errors import ClozeprobeError, InputError, did_you_mean
from trainer.validation import first_fault

S = TypeVar("S", bound=Settings)
# These say where a run goes, not what it is; in a saved config they would stop it from being repeated.
_NOT_SAVED = {"out", "overwrite", "resume"}
_FLAG_ALONE = "trust_remote_code"  # a config may come from anyone


def presets(command: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((resources.CONFIGS / command).glob("*.yaml"))}


def load_settings(
    kind: type[S], command: str, config: str | None, given: dict[str, Any], *, as_flags: bool = False
) -> S:
    """Returns checked settings. The `given` values have dotted keys, and beat the config's."""
    if config is None and issubclass(kind, RunSettings):
        config = _implied_config(given)
    stored, lines = _read_config(command, config) if config is not None else ({}, {})

    def refusal(key: str, message: str) -> ClozeprobeError:
        return ClozeprobeError(message) if key in given else InputError(str(config), lines.get(key), message)

    if stored.pop(_FLAG_ALONE, False):
        cure = f"Remove it. If you trust the model's code, give {flag(_FLAG_ALONE)} on the command line."
        raise InputError(str(config), lines.get(_FLAG_ALONE), f"{_FLAG_ALONE} is never read from a file. {cure}")
    if config and not Path(config).is_file() and given.get("lora.rank"):
        stored.pop("lr", None)  # a preset's rate is for whole models
    values = kind.merge(stored, given) if issubclass(kind, RunSettings) else given
    nested: dict[str, Any] = {}
    known = kind.defaults()
    for key, value in values.items():
        section, _, name = key.partition(".")
        if key not in known and not (section == "trainer" and name):
            if key in kind.model_fields:
                raise refusal(key, f"{key} must hold settings, as in `key: value`.")
            raise refusal(key, f"there is no setting '{key}'. {did_you_mean(key, [*known, *kind.model_fields])}")
        if name:
            nested.setdefault(section, {})[name] = value
        else:
            nested[key] = value
    try:
        settings = kind.model_validate(nested)
    except ValidationError as error:
        key, problem = first_fault(error)
        raise refusal(key, f"{flag(key) if as_flags and key in given else key} {problem}") from None
    if isinstance(settings, RunSettings):
        settings.check_given(given.keys())
    return settings


def _implied_config(given: Mapping[str, Any]) -> str | None:
    """Returns the config of the run to resume; else `quick`, unless the user has said what to work on."""
    if given.get("resume") and (saved := Path(given.get("out") or "runs", "config.yaml")).is_file():
        return str(saved)
    return None if "data" in given or "study" in given else "quick"


def _read_config(command: str, name: str) -> tuple[dict[str, Any], dict[str, int]]:
    """Returns the value and the line of each dotted key in a preset or a file."""
    path = Path(name) if Path(name).is_file() else presets(command).get(name)
    if path is None:
        raise ClozeprobeError(f"'{name}' is no config file and no preset. {did_you_mean(name, presets(command))}")
    content, lines = read_yaml(path, name, ConfigLoader)
    lines_by_key: dict[str, int] = {}
    for written, line in lines.items():
        if (key := written.replace("-", "_")) in lines_by_key:
            raise InputError(name, line, f"'{key}' is set twice. Keep one.")
        lines_by_key[key] = line
    values = {key.replace("-", "_"): value for key, value in flattened(content).items()}
    return with_models_found(migrate.config(values)), lines_by_key


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Returns nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, Mapping) and not prefix
        flat |= flattened(value, f"{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def changed(settings: RunSettings) -> list[str]:
    """Returns the keys whose values are not the defaults."""
    defaults = settings.defaults()
    # To switch off what a run does not do anyway changes nothing.
    values = flattened(settings.model_dump())
    return [key for key, value in values.items() if value != defaults.get(key) and value is not False]


def to_yaml(saved: Mapping[str, Any] | None) -> str:
    return yaml.safe_dump(saved, sort_keys=False, allow_unicode=True)


def as_saved(settings: RunSettings) -> dict[str, Any]:
    """Returns the settings as a config that repeats the run from any working directory."""
    return with_models_home(anchored(settings.model_dump(exclude={*_NOT_SAVED, _FLAG_ALONE})))

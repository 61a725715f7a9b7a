"""From a preset or a config file, and what overrides it, to settings; and from settings back to a file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from trainer import migrate, resources
from trainer.config.base import Settings, flag
from trainer.config.evaluate import STUDIES
from trainer.config.paths import with_absolute_paths, with_models_found, with_models_home
from trainer.config.settings import RunSettings
from trainer.config.train import JOBS
from trainer.corpora.yaml_files import ConfigLoader, read_yaml
from trainer.errors import ClozeprobeError, InputError, did_you_mean
from trainer.validation import first_fault

S = TypeVar("S", bound=Settings)
Refusal = Callable[[str, str], ClozeprobeError]  # from a key and a message to the error

# For each command that makes a run: the setting that says what to run, and the class for each of its values.
RUN_COMMANDS = {"evaluate": ("study", STUDIES), "train": ("job", JOBS)}
# These say where a run goes, not what it is; in a saved config they would stop it from being repeated.
_NOT_SAVED = {"out", "overwrite", "resume"}
_NEVER_FROM_A_FILE = "trust_remote_code"  # it runs a model's code, so a shared config must not turn it on


def presets(command: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((resources.CONFIGS / command).glob("*.yaml"))}


def load_run_settings(command: str, config: str | None, given: dict[str, Any], as_flags: bool = False) -> RunSettings:
    """Returns the settings of a study or a training job. The `given` values have dotted keys, and beat the config's."""
    config = _implied_config(given) if config is None else config
    stored, lines = ({}, {}) if config is None else _read_config(command, config)

    def refusal(key: str, message: str) -> ClozeprobeError:
        if key not in given:
            return InputError(str(config), lines.get(key), f"{key} {message}")
        return ClozeprobeError(f"{flag(key) if as_flags else key} {message}")

    if stored.pop(_NEVER_FROM_A_FILE, False):
        fix = f"Remove it. If you trust the model's code, give {flag(_NEVER_FROM_A_FILE)} on the command line."
        raise InputError(
            str(config), lines.get(_NEVER_FROM_A_FILE), f"{_NEVER_FROM_A_FILE} is never read from a file. {fix}"
        )

    selector, kinds = RUN_COMMANDS[command]
    name = _job_name(command, stored | given)
    if name not in kinds:
        raise refusal(selector, f"cannot be '{name}'. {did_you_mean(name, kinds)}")
    kind = kinds[name]

    owners_of = owners(command)
    of_other_jobs = {key: names for key, names in owners_of.items() if name not in names}
    # A config's settings for other jobs are dropped if an old run saved it, or if a flag chose another job.
    if migrate.has_every_setting(stored) or name != _job_name(command, stored):
        stored = {key: value for key, value in stored.items() if key not in of_other_jobs}
    for key in stored | given:
        if key in of_other_jobs:
            fix = kind.wrong_setting_hint or f"Leave it out, or give --{selector} {' or '.join(of_other_jobs[key])}."
            raise refusal(key, f"is no setting of the {name} {selector}. {fix}")
        if key not in owners_of and key not in kind.model_fields and not key.startswith("trainer."):
            raise refusal(key, f"is no setting. {did_you_mean(key, owners_of)}")

    from_preset = config is not None and not Path(config).is_file()
    values = kind.merge(stored, given, from_preset) | {selector: name}
    settings = load_settings(kind, values, refusal)
    settings.check_given(given.keys())
    return settings


def load_settings(kind: type[S], values: Mapping[str, Any], refusal: Refusal | None = None) -> S:
    """Returns checked settings, from values with dotted keys."""
    refusal = refusal or (lambda key, message: ClozeprobeError(f"{key} {message}"))
    known = kind.defaults()
    nested: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.partition(".")
        is_for_lightning = section == "trainer" and name
        if key not in known and not is_for_lightning:
            if key in kind.model_fields:
                raise refusal(key, "must hold settings, as in `key: value`.")
            raise refusal(key, f"is no setting. {did_you_mean(key, [*known, *kind.model_fields])}")
        if name:
            nested.setdefault(section, {})[name] = value
        else:
            nested[key] = value
    try:
        return kind.model_validate(nested)
    except ValidationError as error:
        key, problem = first_fault(error)
        raise refusal(key, problem) from None


def owners(command: str) -> dict[str, list[str]]:
    """Returns, for each setting of a command, the studies or jobs that take it."""
    _, kinds = RUN_COMMANDS[command]
    names_by_key: dict[str, list[str]] = {}
    for name, kind in kinds.items():
        for key in kind.defaults():
            names_by_key.setdefault(key, []).append(name)
    return names_by_key


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{name}": entry for name, entry in value.items()}
        else:
            flat[str(key)] = value
    return flat


def to_yaml(saved: Mapping[str, Any] | None) -> str:
    return yaml.safe_dump(saved, sort_keys=False, allow_unicode=True)


def as_saved(settings: RunSettings) -> dict[str, Any]:
    """Returns the settings as a config that repeats the run from any working directory."""
    values = settings.model_dump(exclude={*_NOT_SAVED, _NEVER_FROM_A_FILE})
    selector = "job" if "job" in values else "study"
    return with_models_home(with_absolute_paths({selector: values[selector]} | values))


def _job_name(command: str, values: Mapping[str, Any]) -> str:
    if command == "train":
        return str(values.get("job", "classifier"))
    name = str(values.get("study", "sentences"))
    # --columns.part turns the sentences study into the parts study.
    return "parts" if name == "sentences" and values.get("columns.part") else name


def _implied_config(given: Mapping[str, Any]) -> str | None:
    """Returns the config of the run to resume; else `quick`, unless the user has said what to work on."""
    saved = Path(given.get("out") or "runs", "config.yaml")
    if given.get("resume") and saved.is_file():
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
        key = written.replace("-", "_")
        if key in lines_by_key:
            raise InputError(name, line, f"'{key}' is set twice. Keep one.")
        lines_by_key[key] = line
    values = {key.replace("-", "_"): value for key, value in flattened(content).items()}
    return with_models_found(migrate.config(values)), lines_by_key

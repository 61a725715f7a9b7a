"""Presets and config files, to and from settings."""

import re
from collections.abc import Iterator
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import yaml

from trainer import resources
from trainer.config.settings import RunSettings
from trainer.corpora.decoding import read_lines
from trainer.corpora.log import ReadLog
from trainer.errors import ClozeprobeError, InputError, did_you_mean

# These say where a run goes, not what it is; in a saved config they would stop it from being repeated.
_NOT_SAVED = ("out", "overwrite", "resume")
_BOOL = "tag:yaml.org,2002:bool"


class _Loader(yaml.SafeLoader):
    """Only true and false are booleans: `no` is Norwegian."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, re.compile("(?i)(true|false)$") if tag == _BOOL else pattern) for tag, pattern in resolvers]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def presets(command: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((resources.CONFIGS / command).glob("*.yaml"))}


def flat_fields(kind: type, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The dotted key, type and field of every setting."""
    hints = get_type_hints(kind)
    for spec in fields(kind):
        if is_dataclass(hints[spec.name]):
            yield from flat_fields(hints[spec.name], f"{prefix}{spec.name}.")
        else:
            yield prefix + spec.name, hints[spec.name], spec


def read_config(command: str, name: str, kind: type) -> Iterator[tuple[str, Any, int]]:
    """The dotted key, value and line of each setting in a preset or a file."""
    path = Path(name) if Path(name).is_file() else presets(command).get(name)
    if path is None:
        raise ClozeprobeError(f"'{name}' is no config file and no preset. {did_you_mean(name, presets(command))}")
    known, seen = [key for key, _, _ in flat_fields(kind)], set()
    try:
        loader = _Loader("\n".join(read_lines(path, name, ReadLog())))
        for key, node, line in _entries(loader.get_single_node(), name, known):
            if key in seen:
                raise InputError(name, line, f"'{key}' is set twice. Keep one.")
            seen.add(key)
            yield key, loader.construct_object(node, deep=True), line
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(name, mark and mark.line + 1, f"this is not valid YAML: {problem}.") from None


def _entries(node: Any, name: str, known: list[str], prefix: str = "") -> Iterator[tuple[str, Any, int]]:
    if node is None:
        return
    if not isinstance(node, yaml.MappingNode):
        raise InputError(name, node.start_mark.line + 1, "expected settings here, as in `key: value`.")
    for key_node, value in node.value:
        key, line = prefix + str(key_node.value).replace("-", "_"), key_node.start_mark.line + 1
        if key == "trainer" or any(other.startswith(f"{key}.") for other in known):
            yield from _entries(value, name, known, f"{key}.")
        elif key in known or key.startswith("trainer."):
            yield key, value, line
        else:
            sections = {other.partition(".")[0] for other in known}
            raise InputError(name, line, f"there is no setting '{key}'. {did_you_mean(key, [*known, *sections])}")


def as_saved(settings: RunSettings) -> dict[str, Any]:
    """What repeats a run, from any working directory."""
    saved = {key: value for key, value in asdict(settings).items() if key not in _NOT_SAVED}
    saved["data"] = [_anchored(given) for given in settings.data]
    saved["language"] = settings.language and _anchored(settings.language)
    return saved


def to_yaml(settings: RunSettings) -> str:
    return yaml.safe_dump(as_saved(settings), sort_keys=False, allow_unicode=True)


def _anchored(given: str) -> str:
    looks_like_a_name = re.fullmatch(r"sample|[a-z]{2,3}", given) and not Path(given).is_file()
    return str(Path(given).absolute()) if Path(given).exists() and not looks_like_a_name else given

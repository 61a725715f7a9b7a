"""Presets and config files, to and from settings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, get_origin, get_type_hints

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


def open_sections(kind: type) -> list[str]:
    """Those that take any key, as `trainer` takes Lightning's."""
    return [key for key, hint, _ in flat_fields(kind) if get_origin(hint) is dict]


def read_config(command: str, name: str, kind: type) -> Iterator[tuple[str, Any, int]]:
    """The dotted key, value and line of each setting in a preset or a file."""
    path = Path(name) if Path(name).is_file() else presets(command).get(name)
    if path is None:
        raise ClozeprobeError(f"'{name}' is no config file and no preset. {did_you_mean(name, presets(command))}")
    seen = set()
    try:
        loader = _Loader("\n".join(read_lines(path, name, ReadLog())))
        for key, node, line in _entries(loader.get_single_node(), name, kind):
            if key in seen:
                raise InputError(name, line, f"'{key}' is set twice. Keep one.")
            seen.add(key)
            yield key, loader.construct_object(node, deep=True), line
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(name, mark and mark.line + 1, f"this is not valid YAML: {problem}.") from None


def _entries(node: Any, name: str, kind: type, prefix: str = "") -> Iterator[tuple[str, Any, int]]:
    if node is None:
        return
    if not isinstance(node, yaml.MappingNode):
        raise InputError(name, node.start_mark.line + 1, "expected settings here, as in `key: value`.")
    sections = {key.partition(".")[0] for key, _, _ in flat_fields(kind) if "." in key} | {*open_sections(kind)}
    for key_node, value in node.value:
        key = prefix + str(key_node.value).replace("-", "_")
        if key in sections:
            yield from _entries(value, name, kind, f"{key}.")
        else:
            yield key, value, key_node.start_mark.line + 1


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, Mapping) and not prefix
        flat |= flattened(value, f"{key}.") if nested else {prefix + key: value}
    return flat


def defaults(kind: type) -> dict[str, Any]:
    return {key: spec.default_factory() for key, hint, spec in flat_fields(kind) if get_origin(hint) is not dict}


def changed(settings: RunSettings) -> list[str]:
    """The keys whose values are not the defaults."""
    usual = defaults(type(settings))
    return [key for key, value in flattened(asdict(settings)).items() if value != usual.get(key)]


def flag(key: str) -> str:
    return "--" + (key if key.startswith("trainer.") else key.replace("_", "-"))


def as_saved(settings: RunSettings) -> dict[str, Any]:
    """What repeats a run, from any working directory."""
    saved = {key: value for key, value in asdict(settings).items() if key not in _NOT_SAVED}
    saved["data"] = [_anchored(given) for given in settings.data]
    saved["language"] = settings.language and _anchored(settings.language)
    saved["parser"] = settings.parser and _anchored(settings.parser)
    for key in ("constructions", "translated"):
        if saved.get("accent", {}).get(key):
            saved["accent"][key] = [
                _anchored(one) if Path(one).suffix or key == "translated" else one for one in saved["accent"][key]
            ]
    return saved


def to_yaml(settings: RunSettings) -> str:
    return yaml.safe_dump(as_saved(settings), sort_keys=False, allow_unicode=True)


def _anchored(given: str) -> str:
    looks_like_a_name = re.fullmatch(r"sample(-de)?|[a-z]{2,3}", given) and not Path(given).is_file()
    return str(Path(given).absolute()) if Path(given).exists() and not looks_like_a_name else given

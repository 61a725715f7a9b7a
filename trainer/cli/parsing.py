"""A command line to settings. A flag beats the config file, wherever it stands."""

import argparse
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, NoReturn, TypeVar, get_args, get_origin, get_type_hints

import yaml
from jsonargparse import ArgumentParser

from trainer.config.files import flat_fields, presets, read_config, to_yaml
from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError, InputError, did_you_mean

T = TypeVar("T")
_REQUIRED = {"extract": ("data", "out"), "generate": ("out",), "predict": ("model", "data", "out"), "report": ("out",)}
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


class _Flags(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ClozeprobeError(f"{message}. See `{self.prog} --help`.")


def parse(command: str, summary: str, kind: type[T], argv: Sequence[str]) -> T:
    parser = _flags(command, summary, kind)
    namespace, rest = parser.parse_known_args(argv)
    flags = vars(namespace)
    config, print_config = flags.pop("config", None), flags.pop("print_config", False)
    trainer_flags = _trainer_flags(rest, parser, issubclass(kind, RunSettings))
    if config is None and issubclass(kind, RunSettings):
        config = _implied_config(flags)
    hints = {key: hint for key, hint, _ in flat_fields(kind)}
    values: dict[str, Any] = {}
    for key, value, line in read_config(command, config, kind) if config is not None else ():
        try:
            values[key] = _typed(key, value, hints.get(key))
        except ClozeprobeError as error:
            raise InputError(config, line, str(error)) from None
    if "cache" in flags:
        values["no_cache"] = False
    values |= {key: _typed(_flag(key), value, hints[key]) for key, value in flags.items()} | trainer_flags
    settings = _build(kind, values)
    if print_config and isinstance(settings, RunSettings):
        print(to_yaml(settings), end="")
        parser.exit()
    return settings


def _implied_config(flags: dict[str, Any]) -> str | None:
    """That of the run to resume; else `quick`, unless the user has said what to work on."""
    if flags.get("resume") and "out" in flags and (saved := Path(flags["out"], "config.yaml")).is_file():
        return str(saved)
    return None if "data" in flags or "study" in flags else "quick"


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _flags(command: str, summary: str, kind: type) -> _Flags:
    parser = _Flags(f"clozeprobe {command}", description=summary, allow_abbrev=False)
    parser.argument_default = argparse.SUPPRESS
    if issubclass(kind, RunSettings):
        parser.usage = "%(prog)s [--config NAME|FILE] [--data X ...] [--models M ...] [--out DIR] [options]"
        parser.add_argument("--config", metavar="NAME|FILE", help=f"a YAML file, or: {', '.join(presets(command))}")
        parser.add_argument("--print-config", action="store_true", help="print the resolved settings and stop")
    sections: dict[str, Any] = {"": parser}
    for key, hint, spec in flat_fields(kind):
        section, default, text = key.rpartition(".")[0], spec.default_factory(), spec.metadata["help"]
        if key == "trainer":
            parser.epilog = text
            continue
        if key == "runs":
            parser.add_argument(key, nargs="+", metavar="RUN_DIR", help=text)
            continue
        if section not in sections:
            sections[section] = parser.add_argument_group(section)
        shown = " ".join(map(str, default)) if isinstance(default, list) else default
        options: dict[str, Any] = {
            "help": f"{text} (default: {shown})" if shown else text,
            "metavar": "|".join(spec.metadata["choices"]) or ("N" if _element(hint) in (int, float) else "X"),
            "required": key in _REQUIRED.get(command, ()),
        }
        if hint is bool:
            options |= {"nargs": "?", "const": True, "metavar": "false"}
        elif _is_list(hint):
            options |= {"nargs": "+", "action": "extend"}
        sections[section].add_argument(_flag(key), dest=key, **options)
    return parser


def _trainer_flags(words: list[str], parser: _Flags, allowed: bool) -> dict[str, Any]:
    """Lightning's settings are not listed here, as that would import torch."""
    values = {}
    while words:
        flag, equals, value = words.pop(0).partition("=")
        if not flag.startswith("-"):
            parser.error(f"'{flag}' follows no flag")
        if not (allowed and flag.startswith("--trainer.")):
            raise ClozeprobeError(f"There is no flag {flag}. {did_you_mean(flag, parser._option_string_actions)}")
        if not equals and (not words or words[0].startswith("--")):
            parser.error(f"{flag} needs a value")
        try:
            values[flag[2:].replace("-", "_")] = yaml.safe_load(value if equals else words.pop(0))
        except yaml.YAMLError:
            parser.error(f"{flag} has a value that cannot be read")
    return values


def _is_list(hint: Any) -> bool:
    return any(get_origin(option) is list for option in (hint, *get_args(hint)))


def _element(hint: Any) -> type:
    return _element(get_args(hint)[0]) if get_args(hint) else hint


def _typed(name: str, value: Any, hint: Any) -> Any:
    if hint is None or (value is None and isinstance(hint, UnionType)):
        return value
    element = _element(hint)
    if _is_list(hint):
        return [_typed(name, one, element) for one in (value if isinstance(value, list) else [value])]
    if element is str and isinstance(value, str | int) and not isinstance(value, bool):
        return str(value)
    checker = ArgumentParser(exit_on_error=False)
    checker.add_argument("--value", type=hint)
    try:
        if value is not None:
            return checker.parse_object({"value": value}).value
    except argparse.ArgumentError:
        pass
    raise ClozeprobeError(f"{name} must be {_KINDS[element]}, not {value!r}.")


def _build(kind: Any, values: dict[str, Any]) -> Any:
    arguments, hints = {}, get_type_hints(kind)
    for name in (spec.name for spec in fields(kind)):
        inner = {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{name}.")}
        if name in values:
            arguments[name] = values[name]
        elif inner:
            arguments[name] = _build(hints[name], inner) if is_dataclass(hints[name]) else inner
    return kind(**arguments)

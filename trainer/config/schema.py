"""Settings from a config file and from what overrides it. One jsonargparse parser types them all."""

import argparse
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from jsonargparse import ArgumentParser, Namespace

from trainer.config.files import flag, flat_fields, open_sections, read_config
from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError, InputError, did_you_mean

T = TypeVar("T")
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def parser_for(kind: type, positional: Iterable[str] = (), required: Iterable[str] = ()) -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False, allow_abbrev=False, formatter_class=argparse.HelpFormatter)
    groups: dict[str, Any] = {"": parser}
    for key, hint, spec in flat_fields(kind):
        section, default, text = key.rpartition(".")[0], spec.default_factory(), spec.metadata["help"]
        if get_origin(hint) is dict:
            parser.epilog = f"{parser.epilog or ''} {text}."
            continue
        if section not in groups:
            groups[section] = parser.add_argument_group(section)
        shown = " ".join(map(str, default)) if isinstance(default, list) else default
        options: dict[str, Any] = {
            "type": _element(hint),
            "help": f"{text} (default: {shown})" if shown else f"{text} (required)" if key in required else text,
            "metavar": "|".join(spec.metadata["choices"]) or ("N" if _element(hint) in (int, float) else "X"),
        }
        if hint is bool:
            options |= {"nargs": "?", "const": True, "metavar": "false"}
        elif is_list(hint):
            options["nargs"] = "+"
        groups[section].add_argument(key if key in positional else flag(key), **options)
    return parser


def explained(error: argparse.ArgumentError, kind: type, as_flag: bool) -> str:
    """jsonargparse's complaint about a value, in a researcher's words."""
    hints = {key: hint for key, hint, _ in flat_fields(kind)}
    found = re.match(r'Parser key "(.+?)".*Got value: (.*)', str(error), re.DOTALL)
    if not found or found[1] not in hints:
        return str(error)
    return f"{flag(found[1]) if as_flag else found[1]} must be {_KINDS[_element(hints[found[1]])]}, not '{found[2]}'."


def resolve(kind: type[T], command: str, config: str | None, overrides: Mapping[str, Any]) -> T:
    """`overrides` have dotted keys, and beat the config."""
    parser, values = parser_for(kind), Namespace()
    if config is None and issubclass(kind, RunSettings):
        config = _implied_config(overrides)
    for key, value, line in read_config(command, config, kind) if config is not None else ():
        try:
            values[key] = _typed(parser, kind, key, value)
        except ClozeprobeError as error:
            raise InputError(str(config), line, str(error)) from None
    if overrides.get("cache"):
        values["no_cache"] = False
    for key, value in overrides.items():
        values[key] = _typed(parser, kind, key, value)
    hints = get_type_hints(kind)
    settings = kind(**{key: hints[key](**v) if is_dataclass(hints[key]) else v for key, v in values.as_dict().items()})
    if isinstance(settings, RunSettings):
        settings.check_given(overrides.keys())
    return settings


def is_list(hint: Any) -> bool:
    return any(get_origin(option) is list for option in (hint, *get_args(hint)))


def _implied_config(overrides: Mapping[str, Any]) -> str | None:
    """That of the run to resume; else `quick`, unless the user has said what to work on."""
    if overrides.get("resume") and (saved := Path(overrides.get("out") or "runs", "config.yaml")).is_file():
        return str(saved)
    return None if "data" in overrides or "study" in overrides else "quick"


def _typed(parser: ArgumentParser, kind: type, key: str, value: Any) -> Any:
    hints = {known: hint for known, hint, _ in flat_fields(kind) if get_origin(hint) is not dict}
    if "." in key and key.partition(".")[0] in open_sections(kind):
        return value
    if key not in hints:
        known = [*hints, *(each.partition(".")[0] for each in hints), *open_sections(kind)]
        raise ClozeprobeError(f"there is no setting '{key}'. {did_you_mean(key, known)}")
    hint = hints[key]
    if value is None:
        if NoneType in get_args(hint):
            return None
        raise ClozeprobeError(f"{key} must be {_KINDS[_element(hint)]}, not empty.")
    several = is_list(hint) and isinstance(value, list | tuple | range)
    entries = [_as_written(one, _element(hint)) for one in (value if several else [value])]
    try:
        return parser.parse_object({key: entries if is_list(hint) else entries[0]}, defaults=False)[key]
    except argparse.ArgumentError as error:
        raise ClozeprobeError(explained(error, kind, as_flag=False)) from None


def _as_written(value: Any, wanted: type) -> Any:
    """A path is text, and so is a column's number."""
    return str(value) if wanted is str and (type(value) is int or isinstance(value, os.PathLike)) else value


def _element(hint: Any) -> type:
    return _element(get_args(hint)[0]) if get_args(hint) else hint

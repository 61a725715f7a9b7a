"""A command line to settings. A flag beats the config file, wherever it stands."""

import argparse
from collections.abc import Sequence
from typing import Any, TypeVar

from jsonargparse import ArgumentParser

from trainer.config.files import flag, flat_fields, open_sections, presets, to_yaml
from trainer.config.schema import explained, is_list, parser_for, resolve
from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.studies import STUDIES, check_study

T = TypeVar("T")


def parse(command: str, summary: str, kind: type[T], required: Sequence[str], words: Sequence[str]) -> T:
    parser = parser_for(kind, positional=["runs"], required=required)
    parser.prog, parser.description = f"clozeprobe {command}", summary
    if issubclass(kind, RunSettings):
        parser.usage = "%(prog)s [--config NAME|FILE] [--data X ...] [--models M ...] [--out DIR] [options]"
        parser.add_argument("--config", metavar="NAME|FILE", help=f"a YAML file, or: {', '.join(presets(command))}")
        parser.add_argument("--print-config", action="store_true", help="print the resolved settings and stop")
    if "--study" in parser._option_string_actions:
        parser._option_string_actions["--study"].metavar = "|".join(STUDIES)
    _declare_open_flags(parser, kind, words)
    try:
        flags = dict(parser.parse_args(_lists_joined(kind, words), defaults=False).items())
    except argparse.ArgumentError as error:
        raise ClozeprobeError(
            f"{explained(error, kind, as_flag=True).rstrip('.')}. See `{parser.prog} --help`."
        ) from None
    if missing := [flag(key) for key in required if key not in flags]:
        raise ClozeprobeError(f"{command} needs {' and '.join(missing)}. See `{parser.prog} --help`.")
    config, print_config = flags.pop("config", None), flags.pop("print_config", False)
    settings = resolve(kind, command, config, flags)
    if hasattr(settings, "study"):
        check_study(settings.study)
    if print_config and isinstance(settings, RunSettings):
        print(to_yaml(settings), end="")
        parser.exit()
    return settings


def _declare_open_flags(parser: ArgumentParser, kind: type, words: Sequence[str]) -> None:
    """Lightning's settings are declared only as they are met: to list them would import torch."""
    for name in (word.partition("=")[0] for word in words if word.startswith("--") and " " not in word):
        if name in parser._option_string_actions or name == "--":
            continue
        section, _, key = name[2:].partition(".")
        if not key or section not in open_sections(kind):
            raise ClozeprobeError(f"There is no flag {name}. {did_you_mean(name, parser._option_string_actions)}")
        parser.add_argument(name, type=Any, help=argparse.SUPPRESS)


def _lists_joined(kind: type, words: Sequence[str]) -> list[str]:
    """`--data a --data b` is `--data a b`, where jsonargparse would keep only the last."""
    lists = {flag(key) for key, hint, _ in flat_fields(kind) if is_list(hint)}
    groups: dict[object, list[str]] = {"": []}
    current = groups[""]
    for place, word in enumerate(words):
        name, equals, value = word.partition("=")
        if name in lists:
            current = groups.setdefault(name, [name])
            current += [value] * bool(equals)
        elif word.startswith("--"):
            current = groups[place] = [word]
        else:
            current.append(word)
    return [word for group in groups.values() for word in group]

"""From a command line to settings. A flag beats the config file, wherever it stands."""

import argparse
import json
import os
import shutil
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn, get_args

import yaml
from pydantic.fields import FieldInfo

from trainer.cli.commands import COMMANDS
from trainer.config.base import Settings, element_type, flag, is_list
from trainer.config.files import as_saved, load_settings, presets, to_yaml
from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.studies import STUDIES, check_study


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ClozeprobeError(f"{message.rstrip('.')}. See `{self.prog} --help`.")


def parse(command: str, words: Sequence[str]) -> Settings:
    kind, required = COMMANDS[command].kind, COMMANDS[command].required.split()
    if {"-h", "--help"} & set(words):
        print(_short_help(command))
        raise SystemExit(0)
    parser = _parser(command, dict(kind.dotted_fields()))
    known = parser._option_string_actions
    split: list[str] = []
    for word in _as_ours(words, known):
        name, equals, value = word.partition("=")
        if name.startswith("--") and " " not in name and name != "--" and name not in known:
            if not (name.startswith("--trainer.") and issubclass(kind, RunSettings)):
                raise ClozeprobeError(f"There is no flag {name}. {did_you_mean(name, known)}")
            parser.add_argument(name, type=_lightning_value)  # only as it is met: to list them would import torch
        # argparse would end a list at the value after `=`.
        split += [name, value] if equals and name in known and known[name].nargs == "+" else [word]
    given = vars(parser.parse_args(split))
    if missing := [flag(key) for key in required if key not in given]:
        parser.error(f"{command} needs {' and '.join(missing)}")
    config, print_config = given.pop("config", None), given.pop("print_config", False)
    settings = load_settings(kind, command, config, given, as_flags=True)
    if hasattr(settings, "study"):
        check_study(settings.study)
    if print_config and isinstance(settings, RunSettings):
        print(to_yaml(as_saved(settings)), end="")
        parser.exit()
    return settings


def _as_ours(words: Sequence[str], known: Mapping[str, argparse.Action]) -> Iterator[str]:
    """Yields the words, with flags as we spell them. `wandb agent` writes --batch_size=8 and --seeds=[0, 1]."""
    for word in words:
        name, equals, value = word.partition("=")
        dashed = name.replace("_", "-")
        if not name.startswith("--") or dashed not in known:
            yield word
        elif "WANDB_SWEEP_ID" not in os.environ:
            yield dashed + equals + value
        elif known[dashed].nargs == "+" and isinstance(values := _lightning_value(value), list):
            yield from (dashed, *map(str, values))
        elif value != "None":
            yield dashed + equals + value


def _short_help(command: str) -> str:
    """Returns the examples, then the common flags with their meanings, and then the names of the rest."""
    own, width = COMMANDS[command], min(shutil.get_terminal_size().columns, 120)
    fields, common = dict(own.kind.dotted_fields()), f"{own.required} {own.common}".split()
    examples = "\n".join(f"  # {aim}\n  clozeprobe {command} {flags}" for aim, flags in own.examples.items())
    parser = _parser(command, {key: fields[key] for key in common}, grouped=False)
    parser.usage, parser.description, parser.epilog = argparse.SUPPRESS, None, None
    rare = [flag(key) for key in fields if key not in common] + ["--trainer.KEY"] * issubclass(own.kind, RunSettings)
    names = textwrap.fill(" ".join(rare), width, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
    more = f"\nother flags, which --help-all explains:\n{names}" if rare else ""
    return f"clozeprobe {command}: {own.summary}\n\nexamples:\n{examples}\n\n{parser.format_help()}{more}"


def _parser(command: str, fields: Mapping[str, FieldInfo], grouped: bool = True) -> _Parser:
    """Returns a parser with a flag for each of these settings. Values stay text, for pydantic to check."""
    kind, summary, _, required, _ = COMMANDS[command]
    parser = _Parser(
        f"clozeprobe {command}",
        description=summary,
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
        add_help=False,
    )
    parser.add_argument("--help-all", action="help", help=argparse.SUPPRESS)
    if issubclass(kind, RunSettings):
        parser.usage = "%(prog)s [--config NAME|FILE] [--data X ...] [--models M ...] [--out DIR] [options]"
        parser.epilog = kind.model_fields["trainer"].description
        parser.add_argument("--config", metavar="NAME|FILE", help=f"a YAML file, or: {', '.join(presets(command))}")
        parser.add_argument("--print-config", action="store_true", help="print the resolved settings and stop")
    groups: dict[str, Any] = {"": parser}
    for key, field in fields.items():
        if (section := key.rpartition(".")[0] * grouped) not in groups:
            groups[section] = parser.add_argument_group(section)
        default = " ".join(map(str, field.default)) if isinstance(field.default, list) else field.default
        note = f" (default: {default})" if default else " (required)" if key in required.split() else ""
        element = element_type(field.annotation)
        choices = STUDIES if key == "study" else get_args(element)
        options: dict[str, Any] = {"metavar": "|".join(choices) or ("N" if element in (int, float) else "X")}
        if element is bool and not is_list(field.annotation):
            options = {"nargs": "?", "const": True, "metavar": "false"}
        elif is_list(field.annotation):
            options |= {"nargs": "+", "action": "extend"}
        groups[section].add_argument(key if key == "runs" else flag(key), help=f"{field.description}{note}", **options)
    return parser


def _lightning_value(text: str) -> Any:
    for read in (json.loads, yaml.safe_load):  # YAML alone takes 1e-3 for text
        with suppress(ValueError, yaml.YAMLError):
            return read(text)
    return text

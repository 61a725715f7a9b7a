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
from trainer.config.files import RUN_COMMANDS, as_saved, load_run_settings, load_settings, owners, presets, to_yaml
from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError, did_you_mean


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ClozeprobeError(f"{message.rstrip('.')}. See `{self.prog} --help`.")


def parse(command: str, words: Sequence[str]) -> Settings:
    """Returns the settings that the words after a command give. For --help and --print-config, it prints and exits."""
    if "-h" in words or "--help" in words:
        print(_short_help(command))
        raise SystemExit(0)
    given = _given_values(command, words)
    if command not in RUN_COMMANDS:
        return load_settings(COMMANDS[command].kind, given, lambda key, why: ClozeprobeError(f"{flag(key)} {why}"))

    config = given.pop("config", None)
    print_config = given.pop("print_config", False)
    settings = load_run_settings(command, config, given, as_flags=True)
    if print_config:
        print(to_yaml(as_saved(settings)), end="")
        raise SystemExit(0)
    return settings


def _given_values(command: str, words: Sequence[str]) -> dict[str, Any]:
    """Returns the value of each flag, by its dotted key. Values stay text, for pydantic to check."""
    parser = _parser(command, fields_of(command))
    known = parser._option_string_actions
    arguments: list[str] = []
    for word in _as_ours(words, known):
        name, equals, value = word.partition("=")
        is_flag = name.startswith("--") and name != "--" and " " not in name
        if is_flag and name not in known:
            if not (name.startswith("--trainer.") and command in RUN_COMMANDS):
                raise ClozeprobeError(f"There is no flag {name}. {did_you_mean(name, known)}")
            parser.add_argument(name, type=_lightning_value)  # only as it is met: to list them would import torch
        if equals and name in known and known[name].nargs in ("+", "*"):
            arguments += [name, value]  # argparse would end a list at the value after `=`
        else:
            arguments.append(word)

    given = vars(parser.parse_args(arguments))
    missing = [flag(key) for key in COMMANDS[command].required.split() if key not in given]
    if missing:
        parser.error(f"{command} needs {' and '.join(missing)}")
    return given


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
            yield dashed
            yield from map(str, values)
        elif value != "None":
            yield dashed + equals + value


def fields_of(command: str) -> dict[str, FieldInfo]:
    """Returns a command's settings by their dotted keys. Those of a run are of all its studies or jobs together."""
    kinds = RUN_COMMANDS[command][1].values() if command in RUN_COMMANDS else [COMMANDS[command].kind]
    fields: dict[str, FieldInfo] = {}
    for kind in kinds:
        for key, field in kind.dotted_fields():
            fields.setdefault(key, field)
    return fields


def _short_help(name: str) -> str:
    """Returns the examples, then the common flags with their meanings, and then the names of the rest."""
    command = COMMANDS[name]
    fields = fields_of(name)
    common = f"{command.required} {command.common}".split()

    examples = "\n".join(f"  # {aim}\n  clozeprobe {name} {flags}" for aim, flags in command.examples.items())
    parser = _parser(name, {key: fields[key] for key in common}, short=True)
    text = f"clozeprobe {name}: {command.summary}\n\nexamples:\n{examples}\n\n{parser.format_help()}"

    rare = [flag(key) for key in fields if key not in common]
    if name in RUN_COMMANDS:
        rare.append("--trainer.KEY")
    if rare:
        width = min(shutil.get_terminal_size().columns, 120) - 2
        flags = textwrap.fill(" ".join(rare), width, break_on_hyphens=False)
        text += f"\nother flags, which --help-all explains:\n{textwrap.indent(flags, '  ')}"
    return text


def _parser(name: str, fields: Mapping[str, FieldInfo], short: bool = False) -> _Parser:
    """Returns a parser with a flag for each of these settings. A `short` one's help has nothing but the flags."""
    command = COMMANDS[name]
    parser = _Parser(f"clozeprobe {name}", allow_abbrev=False, argument_default=argparse.SUPPRESS, add_help=False)
    parser.add_argument("--help-all", action="help", help=argparse.SUPPRESS)
    if short:
        parser.usage = argparse.SUPPRESS
    else:
        parser.description = command.summary

    choices: dict[str, Sequence[str]] = {}
    takers: dict[str, list[str]] = {}  # of the settings that only some studies or jobs take
    if name in RUN_COMMANDS:
        selector, kinds = RUN_COMMANDS[name]
        choices[selector] = list(kinds)
        parser.add_argument("--config", metavar="NAME|FILE", help=f"a YAML file, or: {', '.join(presets(name))}")
        parser.add_argument("--print-config", action="store_true", help="print the resolved settings and stop")
        if not short:
            parser.usage = "%(prog)s [--config NAME|FILE] [--data X ...] [--models M ...] [--out DIR] [options]"
            parser.epilog = RunSettings.model_fields["trainer"].description
            takers = {key: names for key, names in owners(name).items() if len(names) < len(kinds)}

    groups: dict[str, Any] = {"": parser}
    for key, field in fields.items():
        section = "" if short else key.rpartition(".")[0]
        if section not in groups:
            groups[section] = parser.add_argument_group(section)
        meaning = meaning_of(field, is_required=key in command.required.split())
        if key in takers:
            meaning += f" [{', '.join(takers[key])}]"
        spelling = key if key == "runs" else flag(key)
        options = _flag_options(field, choices.get(key))
        if key == "series":  # its values may be left out
            options["nargs"] = "*"
        groups[section].add_argument(spelling, help=meaning, **options)
    return parser


def meaning_of(field: FieldInfo, is_required: bool = False) -> str:
    """Returns a setting's description, with its default."""
    default = " ".join(map(str, field.default)) if isinstance(field.default, list) else field.default
    if default:
        return f"{field.description} (default: {default})"
    return f"{field.description} (required)" if is_required else str(field.description)


def _flag_options(field: FieldInfo, choices: Sequence[str] | None) -> dict[str, Any]:
    """Returns what argparse must know of a setting's type."""
    element = element_type(field.annotation)
    metavar = "|".join(choices or get_args(element)) or ("N" if element in (int, float) else "X")
    if is_list(field.annotation):
        return {"metavar": metavar, "nargs": "+", "action": "extend"}
    if element is bool:
        return {"metavar": "false", "nargs": "?", "const": True}
    return {"metavar": metavar}


def _lightning_value(text: str) -> Any:
    for read in (json.loads, yaml.safe_load):  # YAML alone takes 1e-3 for text
        with suppress(ValueError, yaml.YAMLError):
            return read(text)
    return text

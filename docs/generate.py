"""Writes settings.md from the presets, the classes of settings and the columns' usual names. `make docs` runs it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml

from trainer.cli.parsing import fields_of, meaning_of
from trainer.config.base import flag
from trainer.config.files import RUN_COMMANDS, owners, presets
from trainer.config.settings import ColumnSettings
from trainer.corpora.columns import USUAL_NAMES
from trainer.reporting.cells import display_name

PAGE = Path(__file__).with_name("settings.md")
_NAMES_SHOWN = 4
_INTRODUCTION = """# Settings

`make docs` writes this page from the code. [Configuration](configuration.md) says how settings combine. Where only some
studies or jobs take one, they stand in brackets. The other commands' flags are in their `--help`."""
_OF_COLUMNS = (
    "`--columns.ROLE NAME` chooses a table's column. Without it, the first of the role's usual names is taken, "
    "whatever its case, accents, spaces and punctuation. [`tables.yaml`](../data/tables.yaml) has them all."
)


def page() -> str:
    """Returns the whole page, as Markdown."""
    evaluate = _settings("evaluate")
    train = _settings("train")
    shared = [row for row in evaluate if row in train]
    heading = ["flag", "meaning"]
    parts = [
        _INTRODUCTION,
        "## Presets",
        *map(_presets, RUN_COMMANDS),
        "## Both scripts",
        _table(heading, shared),
        "## `evaluate.py`",
        _table(heading, [row for row in evaluate if row not in shared]),
        "## `train.py`",
        _table(heading, [row for row in train if row not in shared]),
        _of_sweeps(),
        "## Columns",
        _OF_COLUMNS,
        _columns(),
    ]
    return "\n\n".join(parts) + "\n"


def _presets(command: str) -> str:
    """Returns a table of a command's presets. Each file says what it is for in its first line."""
    rows = []
    for name, path in presets(command).items():
        text = path.read_text(encoding="utf-8")
        purpose = text.splitlines()[0].removeprefix("# ")
        models = map(display_name, yaml.safe_load(text).get("models", []))
        rows.append([f"`{name}`", purpose, ", ".join(models)])
    return _table([f"`{command}.py --config`", "purpose", "models"], rows)


def _settings(command: str) -> list[list[str]]:
    """Returns each flag with its meaning, but for the columns and sweeps, which have their own parts."""
    _, kinds = RUN_COMMANDS[command]
    takers = owners(command)
    rows = []
    for key, field in fields_of(command).items():
        section, _, name = key.rpartition(".")
        if section == "sweep" or (section == "columns" and name in ColumnSettings.model_fields):
            continue
        meaning = meaning_of(field)
        is_own_section = takers[key] == [section]
        if len(takers[key]) < len(kinds) and not is_own_section:
            meaning += f" [{_some_of(takers[key], kinds)}]"
        rows.append([f"`{flag(key)}`", meaning])
    return rows


def _some_of(takers: Sequence[str], jobs: Iterable[str]) -> str:
    """Names the jobs that take a setting, or those that do not if they are fewer."""
    others = [job for job in jobs if job not in takers]
    return f"not {', '.join(others)}" if len(others) < len(takers) else ", ".join(takers)


def _of_sweeps() -> str:
    swept = [f"`{flag(key)}`" for key in fields_of("train") if key.startswith("sweep.")]
    return f"A [sweep](training.md#sweeps-and-folds) takes the values to try: {', '.join(swept)}."


def _columns() -> str:
    rows = [
        [f"`{role}`", str(field.description), ", ".join(USUAL_NAMES[role][:_NAMES_SHOWN])]
        for role, field in ColumnSettings.model_fields.items()
    ]
    return _table(["role", "meaning", "usual names"], rows)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"|{'|'.join(cells)}|" for cells in lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

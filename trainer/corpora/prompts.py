"""A prompt builds a text's context from the cells of its row. It is plain substitution, and runs no code."""

import re
import unicodedata
from collections.abc import Mapping

from trainer.corpora.columns import fold
from trainer.errors import ClozeprobeError, did_you_mean

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_NAME = re.compile(r"[\w -]+")


def columns_in(prompt: str) -> list[str]:
    return [match[1] for match in _FIELD.finditer(prompt) if match[1] is not None]


def cell(column: str, cells: Mapping[str, str]) -> str:
    """Returns a row's cell in the column that a prompt names, whatever the case of its header."""
    if column in cells:
        return cells[column]
    alike = [name for name in cells if fold(name) == fold(column)]
    if len(alike) != 1 or not _NAME.fullmatch(column):
        hint = did_you_mean(column, cells)
        raise ClozeprobeError(
            f"--prompt has {{{column}}}, but a row has no such column. {hint} A brace is {{{{ or }}}}."
        )
    return cells[alike[0]]


def filled(prompt: str, cells: Mapping[str, str]) -> str:
    """Returns the prompt with each {column} replaced by its cell, and each doubled brace by a single one."""

    def replacement(field: re.Match[str]) -> str:
        return field[0][0] if field[1] is None else cell(field[1], cells)

    return unicodedata.normalize("NFC", _FIELD.sub(replacement, prompt))

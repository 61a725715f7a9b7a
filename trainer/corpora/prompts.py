"""A prompt builds a text's context from the cells of its row. It is plain substitution, and runs no code."""

import re
import unicodedata
from collections.abc import Mapping

from trainer.errors import ClozeprobeError, did_you_mean

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")


def columns_in(prompt: str) -> list[str]:
    return [found[1] for found in _FIELD.finditer(prompt) if found[1] is not None]


def filled(prompt: str, cells: Mapping[str, str]) -> str:
    """Returns the prompt with each {column} replaced by its cell, and each doubled brace by a single one."""

    def replacement(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0][0]
        if found[1] not in cells:
            hint = did_you_mean(found[1], cells)
            raise ClozeprobeError(
                f"--prompt has {found[0]}, but a row has no such column. {hint} A brace is {{{{ or }}}}."
            )
        return cells[found[1]]

    return unicodedata.normalize("NFC", _FIELD.sub(replacement, prompt))

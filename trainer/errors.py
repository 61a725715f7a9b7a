"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable


class ClozeprobeError(Exception):
    """Bad usage or input. The message names the cause and the cure."""


class InputError(ClozeprobeError):
    """A fault in a user's file, pointed at as `name.conllu:12`."""

    def __init__(self, file: str, line: int | None, message: str) -> None:
        super().__init__(f"{file}:{line}: {message}" if line else f"{file}: {message}")


class ModelUnavailable(ClozeprobeError):
    """A model that could not be downloaded."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence with the choice nearest to a mistyped word, or with all of them if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    if near:
        return f"Did you mean '{by_folded[near[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}."

"""The errors that users are meant to read."""

import difflib
import errno
import importlib.util
import re
from collections.abc import Iterable


class ClozeprobeError(Exception):
    """Bad usage or input. The message names the cause and the fix."""


class InputError(ClozeprobeError):
    """A fault in a user's file, pointed at as `name.conllu:12`."""

    def __init__(self, file: str, line: int | None, message: str) -> None:
        super().__init__(f"{file}:{line}: {message}" if line else f"{file}: {message}")


class ModelUnavailable(ClozeprobeError):
    """A model that could not be downloaded."""


class ModelRefused(ClozeprobeError):
    """A model whose scores would not mean what their names say."""


class FitDiverged(ClozeprobeError):
    """A fit whose loss is no longer a number."""


class ModelsFailed(ClozeprobeError):
    """Some models failed in the middle of a run. The results of the others are written."""


class ProcessLost(ModelsFailed):
    """One of a run's processes died, so the others cannot go on."""


class StorageError(ClozeprobeError):
    """The disk refused a write, so the next model would fare no better."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Returns a sentence with the choice nearest to a mistyped word, or with all of them if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    if near:
        return f"Did you mean '{by_folded[near[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}."


def printable(text: str) -> str:
    """Returns text with its control characters spelt out, so that a user's file cannot drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def cause_of(error: BaseException) -> str:
    """Returns the first line of another library's error, or the whole of ours."""
    if isinstance(error, ClozeprobeError):
        return str(error)
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]


def explain_os_error(error: OSError) -> str:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    fix = " The disk is full. What was stored is intact: free some space and run again." if full else ""
    return f"{error.filename or 'cannot go on'}: {error.strerror or error}.{fix}"


def require(package: str, purpose: str) -> None:
    """Refuses in one line if an optional package is not installed."""
    if not importlib.util.find_spec(package.replace("-", "_")):
        raise ClozeprobeError(f"{purpose} needs the package {package}. Run: pip install {package}")

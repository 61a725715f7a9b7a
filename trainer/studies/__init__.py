"""A folder a study: its items, its statistics and its page. Each gives its class the name STUDY."""

import importlib
from typing import Any

from trainer.errors import ClozeprobeError, did_you_mean

STUDIES = [
    "sentences",
    "corruptions",
    "recursion",
    "repetition",
    "accent",
    "parts",
    "rates",
]


def check_study(name: str) -> None:
    if name not in STUDIES:
        raise ClozeprobeError(f"study cannot be '{name}'. {did_you_mean(name, STUDIES)}")


def study_class(name: str) -> Any:
    check_study(name)
    return importlib.import_module(f"{__name__}.{name}").STUDY

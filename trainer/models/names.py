"""What a model's name says: `[noisy:R[#COPY]:][random:]SOURCE[@REVISION]`."""

import math
from dataclasses import dataclass
from pathlib import Path

from trainer.errors import ClozeprobeError

RANDOM, NOISY = "random:", "noisy:"


@dataclass(frozen=True)
class ModelName:
    place: str  # a folder, or a repository on the Hub
    revision: str | None  # a branch, a tag or a commit
    random: bool
    noise: tuple[tuple[float, str], ...]  # each R and which copy it is, in the order in which they are added

    @property
    def is_local(self) -> bool:
        return Path(self.place).exists()


def parse(name: str) -> ModelName:
    rest, noise = name, []
    while rest.startswith(NOISY):
        level, _, rest = rest.removeprefix(NOISY).partition(":")
        level, _, copy = level.partition("#")
        noise.append((_level(name, level, rest), copy))
    source = rest.removeprefix(RANDOM)
    place, at, revision = source.rpartition("@")
    if not at or Path(source).exists():  # a folder may have @ in its name
        place, revision = source, ""
    elif Path(place).exists():
        raise ClozeprobeError(f"{name}: only a model on the Hub has revisions. Give the checkpoint's own folder.")
    elif not revision:
        raise ClozeprobeError(f"{name}: put a branch, a tag or a commit after the @, or leave the @ out.")
    return ModelName(place, revision or None, rest.startswith(RANDOM), tuple(reversed(noise)))


def _level(name: str, level: str, rest: str) -> float:
    try:
        value = float(level)
    except ValueError:
        value = math.nan
    if not (rest and 0 <= value < math.inf):
        raise ClozeprobeError(f"{name}: write noisy:R:NAME, where R is a number of 0 or more, as in noisy:0.3:NAME.")
    return value

"""What is known of a model without torch: what its name says, and what was found when it was opened."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainer.errors import ClozeprobeError
from trainer.score_names import METHODS, SCORES, Kind

_CONTROLS = ("noisy", "random", "layer", "translate")
REMOTE_CODE: ContextVar[bool] = ContextVar("remote_code", default=False)


@contextmanager
def remote_code(trusted: bool) -> Iterator[None]:
    """Says whether the models that are opened inside the block may run code of their own."""
    token = REMOTE_CODE.set(trusted)
    try:
        yield
    finally:
        REMOTE_CODE.reset(token)


@dataclass(frozen=True)
class ModelName:
    """The parts of `[noisy:R[#COPY]:][random:][layer:N:][translate:FROM:TO:]SOURCE[@REVISION]`."""

    place: str  # a folder, or a repository on the Hub
    revision: str | None  # a branch, a tag or a commit
    random: bool = False
    noise: tuple[tuple[float, str], ...] = ()  # each R and which copy it is, in the order in which they are added
    layer: int | None = None  # the last layer that runs before the head
    languages: tuple[str, str] | None = None  # a translation model's codes for its source and its text
    gguf: str | None = None  # the one file in that place that holds the whole model

    @property
    def is_local(self) -> bool:
        return Path(self.place).exists()


def parse_name(name: str) -> ModelName:
    controls, source = _controls(name)
    place, at, revision = source.rpartition("@")
    if not at or Path(source).exists():  # a folder may have @ in its name
        place = source
        revision = ""
    elif Path(place).exists():
        raise ClozeprobeError(f"{name}: only a model on the Hub has revisions. Give the checkpoint's own folder.")
    elif not revision:
        raise ClozeprobeError(f"{name}: put a branch, a tag or a commit after the @, or leave the @ out.")
    gguf = None
    if place.lower().endswith(".gguf") and not Path(place).is_dir():
        parts = Path(place).parts
        cut = 2 if len(parts) > 2 and not Path(parts[0]).exists() else len(parts) - 1  # OWNER/REPOSITORY/FILE
        place = Path(*parts[:cut]).as_posix()
        gguf = "/".join(parts[cut:])
    return ModelName(place, revision or None, gguf=gguf, **controls)


def _controls(name: str) -> tuple[dict[str, Any], str]:
    """Returns what a name's prefixes say, by the fields of ModelName, and the rest of the name."""
    controls: dict[str, Any] = {"noise": ()}
    rest = name
    while rest.startswith(tuple(f"{control}:" for control in _CONTROLS)):
        control, _, rest = rest.partition(":")
        if control == "random":
            controls["random"] = True
            continue
        value, _, rest = rest.partition(":")
        if control == "noisy":
            level, _, copy = value.partition("#")
            controls["noise"] = (_level(name, level, rest), copy), *controls["noise"]
        elif control == "layer":
            if not (value.isdecimal() and rest) or "layer" in controls:
                raise ClozeprobeError(f"{name}: write layer:N:NAME, where N is one layer's number, as in layer:6:NAME.")
            controls["layer"] = int(value)
        else:
            target, _, rest = rest.partition(":")
            if not (value and target and rest):
                raise ClozeprobeError(f"{name}: write translate:FROM:TO:NAME, as in translate:eng_Latn:spa_Latn:NAME.")
            controls["languages"] = value, target
    return controls, rest


def _level(name: str, level: str, rest: str) -> float:
    try:
        value = float(level)
    except ValueError:
        value = math.nan
    if not (rest and 0 <= value < math.inf):
        raise ClozeprobeError(f"{name}: write noisy:R:NAME, where R is a number of 0 or more, as in noisy:0.3:NAME.")
    return value


@dataclass(frozen=True)
class LoadedModel:
    """A checked model with its tokenizer."""

    name: str
    network: Any  # None while the model is only opened
    tokenizer: Any
    kind: Kind
    max_length: int  # in tokens, with the special tokens
    revision: str  # the Hub commit, or a hash of a folder's files
    start_tokens: tuple[str, ...] = ()  # what a causal model reads before a text
    notices: tuple[str, ...] = ()  # of weights in its files that it does not use
    body_weights: int = 0  # those that each token of an input is multiplied by
    base: str | None = None  # under an adapter, as NAME@REVISION
    quantization: str | None = None
    chat: Any = None  # a ChatTemplate, if each text is to be read as the reply to its context
    reads_source: bool = False  # an encoder-decoder: it reads the context in its encoder, and is causal over the text
    decoder_start_id: int | None = None  # None where the decoder starts with the last of its labels, as mBART's does

    @property
    def start_token(self) -> str | None:
        return "".join(self.start_tokens) or None

    @property
    def word_method(self) -> str:
        """Returns the score that best tells how likely each word is under this kind of model."""
        return "pll_word_l2r" if self.kind == "masked" else "causal"

    def refuse_if_it_reads_a_source(self, work: str) -> None:
        if self.reads_source:
            raise ClozeprobeError(
                f"{self.name} is an encoder-decoder, and {work} has no source to give it. Use a masked or a causal LM."
            )

    def why_no_score(self, method: str) -> str:
        """Returns the reason why this model lacks a score, or '' if it has it."""
        if self.kind not in METHODS[method]:
            suited = ", ".join(name for name, kinds in METHODS.items() if self.kind in kinds)
            return f"{self.name} is a {self.kind} language model, so it has no {method} score. It has: {suited}."
        if SCORES[method].needs_offsets and not self.tokenizer.is_fast:
            has = [name for name, score in SCORES.items() if self.kind in score.maskings and not score.needs_offsets]
            return (
                f"{self.name} has a tokenizer that gives no character offsets, which {method} needs. Use a model with "
                f"a tokenizer.json; or score whole sentences with --study sentences --methods {' '.join(has)}."
            )
        return ""

"""The settings that commands share, and those of the small ones. A field is a config key and, with dashes, a flag."""

import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from trainer.config.lightning import check_lightning
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.resources import cache_home

MBERT = "google-bert/bert-base-multilingual-cased"
PROJECT = "clozeprobe"
RULES = ("paper", "strict")
_DATA = "files, folders, treebanks such as UD_Spanish-GSD[@r2.9], hf:NAME, or 'sample'"
_LANGUAGE = "a language code or a language file (default: from the treebank's name)"
_SKIP = "skip and count broken sentences and rows instead of stopping"


def setting(default: Any, help: str, choices: Sequence[str] = (), least: float | None = None) -> Any:
    metadata = {"help": help, "choices": choices, "least": least}
    return field(default_factory=lambda: copy.deepcopy(default), metadata=metadata)


@dataclass
class Settings:
    def __post_init__(self) -> None:
        for spec in fields(self):
            value, choices, least = (getattr(self, spec.name), spec.metadata.get("choices"), spec.metadata.get("least"))
            values = value if isinstance(value, list) else [] if value is None else [value]
            for one in values:
                if choices and one not in choices:
                    raise ClozeprobeError(f"{spec.name} cannot be '{one}'. {did_you_mean(one, choices)}")
                if least is not None and not least <= one < float("inf"):
                    raise ClozeprobeError(f"{spec.name} must be {least:g} or more, not {one}.")
                if values.count(one) > 1 and spec.name != "data":
                    raise ClozeprobeError(f"{spec.name} has '{one}' twice. Give it once.")


@dataclass
class WandbSettings(Settings):
    mode: str | None = setting(
        None, "default: online if you are logged in, else offline", ("online", "offline", "disabled")
    )
    project: str = setting(PROJECT, "the wandb project, unless WANDB_PROJECT names one")
    entity: str | None = setting(None, "the wandb team or user")


@dataclass
class ColumnSettings(Settings):
    text: str | None = setting(None, "the column of sentences: a name, or a number from 1")
    label: str | None = setting(None, "the column of acceptability labels")
    split: str | None = setting(None, "the column that says train, val or test")
    good: str | None = setting(None, "the acceptable side of a pair")
    bad: str | None = setting(None, "the unacceptable side of a pair")
    target: str | None = setting(None, "the word or span for the target score")
    context: str | None = setting(None, "text that the model sees before the sentence")
    group: str | None = setting(None, "the paradigm of a pair")
    condition: str | None = setting(None, "the condition of a row")
    id: str | None = setting(None, "the item of a row")


@dataclass
class TextColumnSettings(Settings):
    text: str | None = setting(None, "a table's column of texts: a name, or a number from 1")
    id: str | None = setting(None, "the item of a row")


@dataclass
class CorpusSettings(Settings):
    size: int = setting(1000, "rows in each artificial corpus")
    vocabulary: int = setting(50000, "distinct three-letter tokens")
    rule_probability: float = setting(0.4, "the probability of S → t S t S; under 0.5")
    zipf_exponent: float = setting(1.0, "token weights are 1/rank to this power")


@dataclass
class DataSettings(Settings):
    data: list[str] = setting([], _DATA)
    skip_invalid: bool = setting(False, _SKIP)
    encoding: str | None = setting(None, "of text files, such as cp1253 (default: UTF-8, -16 or -32, or else cp1252)")
    parser: str | None = setting(None, "a spaCy pipeline's name or folder, which turns running text into trees")


@dataclass
class RunSettings(DataSettings):
    models: list[str] = setting(
        [MBERT], "Hugging Face names or local folders; also NAME@REVISION, random:NAME, noisy:R:NAME"
    )
    limit: int | None = setting(None, "a seeded sample of N items; pairs stay together", least=1)
    seed: int = setting(0, "seeds samples, splits, edits and bootstraps", least=0)
    language: str | None = setting(None, _LANGUAGE)
    negatives: list[str] | None = setting(None, "the kinds of ungrammatical edit (default: all)")
    skip_unavailable: bool = setting(False, "go on without a model that cannot be downloaded")
    out: str | None = setting(None, "the run folder (default: a new one under runs/)")
    overwrite: bool = setting(False, "replace the run that is in --out")
    columns: ColumnSettings = field(default_factory=ColumnSettings)
    wandb: WandbSettings = field(default_factory=WandbSettings)
    trainer: dict[str, Any] = setting({}, "--trainer.KEY VALUE goes to Lightning's Trainer, as in --trainer.devices 2")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.models:
            raise ClozeprobeError("models is empty. Name at least one model.")
        check_lightning(self.trainer)

    @property
    def engine_options(self) -> dict[str, Any]:
        """The keyword arguments of the `Engine` that scores with these settings."""
        return {"seed": self.seed, "trainer": self.trainer, "cache": cache_home() / "scores"}

    def check_given(self, keys: Collection[str]) -> None:
        """Refuses settings that were given together and contradict each other. A file's may just be overridden."""


@dataclass
class ExtractSettings(DataSettings):
    rule: str = setting("strict", "paper: the report's four filters; strict: a row for each clause", RULES)
    language: str | None = setting(None, _LANGUAGE)
    out: str = setting("", "the CSV file to write")
    columns: TextColumnSettings = field(default_factory=TextColumnSettings)


@dataclass
class ParseSettings(DataSettings):
    out: str = setting("", "the CoNLL-U file to write")
    columns: TextColumnSettings = field(default_factory=TextColumnSettings)


@dataclass
class FillSettings(DataSettings):
    models: list[str] = setting([MBERT], "Hugging Face names or local folders; also NAME@REVISION")
    top: int | None = setting(None, "fillers for each text with no candidates (default: 5)", least=1)
    seed: int = setting(0, "seeds the weights of random:NAME and noisy:R:NAME", least=0)
    out: str = setting("", "the CSV file to write")
    columns: TextColumnSettings = field(default_factory=TextColumnSettings)

    @property
    def engine_options(self) -> dict[str, Any]:
        return {"seed": self.seed}


@dataclass
class GenerateSettings(CorpusSettings):
    seed: int = setting(0, "the same seed gives the same corpora", least=0)
    out: str = setting("", "the folder for random.txt, zipf.txt, flat.txt and nested.txt")
    overwrite: bool = setting(False, "replace other corpora in that folder")


@dataclass
class PredictSettings(DataSettings):
    model: str = setting("", "a folder under models/ of a training run")
    acceptable: str | None = setting(None, "the model's label for acceptable, where its names do not say")
    out: str = setting("", "the CSV file to write")
    columns: ColumnSettings = field(default_factory=ColumnSettings)


@dataclass
class ReportSettings(Settings):
    runs: list[str] = setting([], "finished run folders")
    out: str = setting("", "the folder for the comparison")

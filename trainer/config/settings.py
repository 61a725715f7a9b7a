"""The settings that commands share, and those of the small commands."""

import re
from collections.abc import Collection
from typing import Any, ClassVar, Literal, Self

from pydantic import field_validator, model_validator

from trainer.config.base import Count, NonNegative, Settings, Whole, setting
from trainer.errors import ClozeprobeError
from trainer.resources import cache_home

MBERT = "google-bert/bert-base-multilingual-cased"
PROJECT = "clozeprobe"
Rule = Literal["paper", "strict"]
NEGATIVES = "the kinds of edit that make a sentence ungrammatical (default: those that suit the language)"
# Lightning's names for what has a setting of ours.
_OUR_NAMES = {"max_epochs": "--epochs", "gradient_clip_val": "--clip"}
_LANGUAGE = "a language's code, or a language file (default: taken from the treebank's name)"


class WandbSettings(Settings):
    mode: Literal["online", "offline", "disabled"] | None = setting(
        None, "where wandb logs (default: wandb's own mode, and offline if you are not logged in)"
    )
    project: str = setting(PROJECT, "the wandb project, unless WANDB_PROJECT names one")
    entity: str | None = setting(None, "the wandb team or user")
    examples: bool = setting(False, "also log a table of each example with its score; this uploads your texts")
    artifacts: bool = setting(False, "also log the examples, results and models as artifacts; this uploads your texts")


class ColumnSettings(Settings):
    text: str | None = setting(None, "the column of sentences, by its name or its number from 1")
    label: str | None = setting(None, "the column of acceptability labels")
    split: str | None = setting(None, "the column that says train, val or test")
    good: str | None = setting(None, "the column with the acceptable sentence of each pair")
    bad: str | None = setting(None, "the column with the unacceptable sentence of each pair")
    target: str | None = setting(None, "the column with the word or phrase that the `target` score is of")
    context: str | None = setting(None, "the column of text that the model reads before each sentence")
    group: str | None = setting(None, "the column with each pair's paradigm (default: the file's name)")
    condition: str | None = setting(None, "the column with each row's experimental condition")
    id: str | None = setting(None, "the column of item ids; the conditions of one item share an id")


class TextColumnSettings(Settings):
    text: str | None = setting(None, "a table's column of texts, by its name or its number from 1")
    id: str | None = setting(None, "a table's column of item ids")


class CorpusSettings(Settings):
    size: int = setting(1000, "the number of rows in each artificial corpus")
    vocabulary: int = setting(50000, "the number of distinct three-letter tokens")
    rule_probability: float = setting(0.4, "the probability of the rule S → t S t S; under 0.5")
    zipf_exponent: float = setting(1.0, "a token's weight is 1/rank to this power")


class DataSettings(Settings):
    data: list[str] = setting([], "files, folders, treebanks such as UD_Spanish-GSD[@r2.9], hf:NAME, or 'sample'")
    skip_invalid: bool = setting(False, "skip and count broken sentences and rows instead of stopping")
    encoding: str | None = setting(
        None, "the text files' encoding, such as cp1253 (default: UTF-8, -16, -32 or cp1252)"
    )
    parser: str | None = setting(None, "a spaCy pipeline's name or folder, which turns running text into trees")


class ModelSettings(DataSettings):
    trust_remote_code: bool = setting(False, "run the code that comes with a model; never read from a config file")


class RunSettings(DataSettings):
    """What every study and training job takes. Each has a subclass, and refuses a key that is not in it."""

    job_class: ClassVar[str]  # as "module:Class"; it is imported only when it is run
    wrong_setting_hint: ClassVar[str] = ""  # for a user who gives it the setting of another job

    seed: Whole = setting(0, "the seed of samples, splits, edits and bootstraps")
    language: str | None = setting(None, _LANGUAGE)
    out: str | None = setting(None, "the run folder (default: a new one under runs/)")
    overwrite: bool = setting(False, "replace the run that is in --out")
    wandb: WandbSettings = WandbSettings()
    trainer: dict[str, Any] = setting({}, "--trainer.KEY VALUE goes to Lightning's Trainer, as in --trainer.devices 2.")

    @field_validator("trainer")
    @classmethod
    def _check_lightning(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Refuses values that Lightning takes, and that then fail late or never end."""
        for key, flag in _OUR_NAMES.items():
            if key in options:
                raise ClozeprobeError(f"trainer.{key} cannot be set. Give {flag}.")
        for key in ("accumulate_grad_batches", "num_nodes", "max_steps"):
            value = options.get(key, 1)
            is_count = type(value) is int and value >= 1
            is_unlimited = key == "max_steps" and value in (None, -1)
            if not (is_count or is_unlimited):
                raise ClozeprobeError(f"trainer.{key} must be a whole number, 1 or more, not {value!r}.")
        batches = options.get("limit_train_batches")
        if batches is not None and not (isinstance(batches, int | float) and batches > 0):
            raise ClozeprobeError(f"trainer.limit_train_batches must be a positive number, not {batches!r}.")
        return options

    @classmethod
    def merge(cls, config: dict[str, Any], given: dict[str, Any], from_preset: bool) -> dict[str, Any]:
        """Returns a config's values under those that the user gave beside it. Both have dotted keys."""
        return config | given

    def check_given(self, keys: Collection[str]) -> None:
        """Refuses settings that were given together and contradict each other. A file's may just be overridden."""

    @property
    def job_name(self) -> str:
        """Returns the name of the study or the training job, as a run's record keeps it."""
        return str(dict(self)["study"])


class ModelRunSettings(RunSettings, ModelSettings):
    models: list[str] = setting(
        [MBERT], "Hugging Face names or local folders; also NAME@REVISION, random:NAME, noisy:R:NAME", min_length=1
    )
    limit: Count | None = setting(None, "use a seeded sample of N items; the two sides of a pair stay together")
    skip_unavailable: bool = setting(False, "go on without a model that cannot be downloaded")

    @property
    def scoring_options(self) -> dict[str, Any]:
        """Returns the keyword arguments of the `FrozenLM` that scores with these settings."""
        return {"seed": self.seed, "cache": cache_home() / "scores"}


class FileSettings(DataSettings):
    """The settings of a command that writes one file."""

    out: str = setting("", "the CSV file to write")
    overwrite: bool = setting(False, "replace the file that --out names")


class ExtractSettings(FileSettings):
    rule: Rule = setting("strict", "paper: Lopez's four filters, a row for each sentence; strict: one for each clause")
    language: str | None = setting(None, _LANGUAGE)
    columns: TextColumnSettings = TextColumnSettings()


class ParseSettings(FileSettings):
    out: str = setting("", "the CoNLL-U file to write")
    columns: TextColumnSettings = TextColumnSettings()


class PairsSettings(FileSettings):
    constructions: list[str] | None = setting(
        None, "orders of the atlas, constructions, or YAML files of either (default: all the atlas's orders)"
    )
    max_pairs: Count | None = setting(None, "write a seeded sample of N pairs for each language and construction")
    language: str | None = setting(None, _LANGUAGE)
    seed: Whole = setting(0, "the seed of the sample and of the edits")
    columns: TextColumnSettings = TextColumnSettings()


class FillSettings(FileSettings, ModelSettings):
    models: list[str] = setting([MBERT], "Hugging Face names or local folders; also NAME@REVISION")
    top: Count | None = setting(None, "how many fillers to give for a text that has no candidates (default: 5)")
    seed: Whole = setting(0, "the seed of the weights of random:NAME and noisy:R:NAME")
    columns: TextColumnSettings = TextColumnSettings()

    @property
    def scoring_options(self) -> dict[str, Any]:
        return {"seed": self.seed}


class WriteSettings(FileSettings, ModelSettings):
    models: list[str] = setting([], "Hugging Face names or local folders; with --server, its names for its models")
    prompt: str = setting("{text}", "what the model is given, with {text} for the line, or {column} for a cell")
    out: str = setting(
        "", "the text file to write, with a line for each of the source's; or a table, if it ends in .csv"
    )
    server: str | None = setting(None, "the address of an OpenAI-style server; its key is read from OPENAI_API_KEY")
    temperature: NonNegative = setting(0.0, "sample at this temperature (default: take the likeliest token)")
    max_new_tokens: Count = setting(512, "the most tokens in a reply, with its thought")
    limit: Count | None = setting(None, "answer a seeded sample of N lines, and leave the others empty")
    chat: bool | None = setting(None, "give the prompt as a user's turn (default: if the model has a chat template)")
    system: str | None = setting(None, "the system prompt (default: whatever the model's template adds)")
    batch_size: Count | None = setting(None, "the lines at once (default: by their length, or 8 with --server)")
    seed: Whole = setting(0, "the seed of sampling, and of --limit")
    device: str = setting("auto", "auto, cpu, cuda or mps")
    precision: str = setting("32-true", "one of Lightning's, such as bf16-true")
    columns: TextColumnSettings = TextColumnSettings()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.chat is False and self.system is not None:
            raise ClozeprobeError("--system is part of a chat. Leave out --chat false, or put its text in --prompt.")
        if self.server is not None and not re.match(r"https?://[^/]", self.server):
            raise ClozeprobeError("--server takes an address, such as http://localhost:8000/v1.")
        if self.parser:
            raise ClozeprobeError("write takes lines as they are. Give --parser to the rates study, afterwards.")
        return self

    @property
    def in_chat(self) -> bool | None:
        return True if self.system is not None else self.chat


class GenerateSettings(CorpusSettings):
    seed: Whole = setting(0, "the seed; the same one gives the same corpora")
    out: str = setting("", "the folder for random.txt, zipf.txt, flat.txt and nested.txt")
    overwrite: bool = setting(False, "replace other corpora in that folder")


class PredictSettings(FileSettings, ModelSettings):
    model: str = setting("", "a training run, a folder under its models/, or a two-class model on the Hub")
    acceptable: str | None = setting(None, "the model's label for acceptable, where the labels' names do not say")
    context: bool | None = setting(None, "read the sentence before each text with it (default: as in training)")
    columns: ColumnSettings = ColumnSettings()


class ViewSettings(Settings):
    project: str | None = setting(None, f"the wandb project (default: $WANDB_PROJECT, or {PROJECT})")
    entity: str | None = setting(None, "its user or team (default: your own)")
    name: str = setting("clozeprobe", "the view's name")


class ReportSettings(Settings):
    runs: list[str] = setting([], "the folders of finished runs")
    out: str = setting("", "the folder to write the comparison to")
    overwrite: bool = setting(False, "replace the comparison that is in --out")

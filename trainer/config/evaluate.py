"""The settings of `evaluate`."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from trainer.config.base import Count, NonNegative, Settings, setting
from trainer.config.settings import ColumnSettings, CorpusSettings, Rule, RunSettings
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.score_names import METHODS


class DesignColumnSettings(ColumnSettings):
    part: str | None = setting(None, "the column of words or regions, in a table that has one of them a row")
    factors: list[str] = setting([], "the columns whose main effects and interactions are tested within items")


class AccentSettings(Settings):
    constructions: list[str] | None = setting(None, "the constructions' names or YAML files (default: the language's)")
    max_pairs: Count | None = setting(None, "use a seeded sample of N pairs for each construction")
    max_natural: Count | None = setting(None, "use a seeded sample of N unedited sentences for each corpus ratio")
    max_words: Count | None = setting(None, "leave out pairs of over N words; cost grows with the square of length")
    noise: list[NonNegative] = setting([], "the levels of noise to try for the controls (default: found by bisection)")
    smallest_effect: float = setting(0.2, "the smallest accent of interest, in nats a pair", gt=0)
    smallest_ratio: float = setting(0.02, "the smallest accent of interest, as a difference of corpus ratios", gt=0)
    translated: list[str] = setting([], "the entries of --data that are translations (PUD's are known)")


class AtlasSettings(Settings):
    orders: list[str] | None = setting(None, "the orders' names, or YAML files of orders (default: all that ship)")
    max_pairs: Count | None = setting(None, "use a seeded sample of N pairs for each language and order")
    min_pairs: Count = setting(100, "the fewest pairs with which a cell enters the pull")
    varying_only: bool = setting(False, "score only the cells that have each order at least one time in ten")
    references: list[str] = setting([], "monolingual models, each with its language, as in de=NAME")
    smallest_effect: float = setting(0.2, "the smallest pull of interest, in nats", gt=0)

    @model_validator(mode="before")
    @classmethod
    def _take_a_mapping(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(given := values.get("references"), Mapping):
            return values | {"references": [f"{language}={model}" for language, model in given.items()]}
        return values

    @field_validator("references")
    @classmethod
    def _check_references(cls, references: list[str]) -> list[str]:
        for given in references:
            if not all(given.partition("=")):
                raise ValueError(f"takes a language's code, = and a model, as in de=NAME, not '{given}'.")
        return references

    @property
    def monolingual(self) -> list[tuple[str, str]]:
        """Returns each reference as (language, model)."""
        return [given.partition("=")[::2] for given in self.references]


class RatesSettings(Settings):
    aligned: bool = setting(False, "line n of each corpus, or its row with one id, is a version of one source")
    documents: str | None = setting(None, "a file with each line's document, or its group and its document")
    gold: str | None = setting(None, "a treebank on which to measure how far --parser's errors move each rate")


class EvaluateSettings(RunSettings):
    study: str = setting("sentences", "the study to run")
    methods: list[str] | None = setting(None, f"the scores: {', '.join(METHODS)} (default: those that suit the study)")
    k: list[Count] = setting([5, 10], "how many positions the `sampled` score draws")
    max_positions: int | None = setting(None, "estimate each score from at most N masked positions", ge=2)
    rule: Rule | None = setting(None, "keep a treebank's sentences by their subject, under this rule (default: all)")
    subjects: list[Literal["dropped", "pronoun", "noun"]] = setting(["dropped"], "the subjects that --rule keeps")
    context: bool = setting(False, "show the model a treebank's previous sentence")
    prompt: list[str] = setting([], "each text's context, with {column} for a cell of its row; several are compared")
    chat: bool | None = setting(
        None, "score each text as the reply to its context (default: with a prompt, if the model has a chat template)"
    )
    system: str | None = setting(None, "the system prompt of each chat (default: whatever the model's template adds)")
    pairs: Literal["good-first", "bad-first", "labelled"] | None = setting(
        None, "read each two adjacent rows as a minimal pair, in this order"
    )
    join_clitics: bool = setting(True, "in a table of words, put no space before n't or 's, or after l' or ¿")
    correlate: list[str] = setting([], "columns of ratings or reading times to correlate with the scores")
    reference: str | None = setting(None, "the model that the others are compared with; in rates, the corpus")
    cache: str | None = setting(None, "the folder of cached scores (default: your user cache)")
    no_cache: bool = setting(False, "neither read nor write cached scores")
    batch_tokens: Count | None = setting(None, "the number of tokens in a batch (default: what suits the device)")
    device_map: Literal["auto"] | None = setting(None, "spread each model over the GPUs, the CPU and the disk")
    max_memory: list[str] = setting([], "with --device-map, the most to put on a device, as in 0=20GiB cpu=30GiB")
    columns: DesignColumnSettings = DesignColumnSettings()
    corpus: CorpusSettings = CorpusSettings()
    accent: AccentSettings = AccentSettings()
    atlas: AtlasSettings = AtlasSettings()
    rates: RatesSettings = RatesSettings()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.columns.part and self.study == "sentences":
            self.study = "parts"
        if self.chat is False and self.system is not None:
            raise ClozeprobeError("--system is part of a chat. Leave out --chat false, or put its text in --prompt.")
        if self.max_memory and not self.device_map:
            raise ClozeprobeError("max_memory says how to spread a model. Give --device-map auto too.")
        if self.reference is not None and self.reference not in self.models and self.study != "rates":
            hint = did_you_mean(self.reference, self.models)
            raise ClozeprobeError(f"The reference '{self.reference}' is not among the models. {hint}")
        return self

    def check_given(self, keys: Collection[str]) -> None:
        defaults = self.defaults()
        for key in ("models", "prompt", "chat", "system") if self.study == "rates" else ():
            if key in keys or getattr(self, key) != defaults[key]:
                raise ClozeprobeError(
                    f"rates counts the texts in --data as they are, and runs no model, so it takes no --{key}. "
                    "Save the model's translations as a file, and give that to --data in the place of their source."
                )

    @field_validator("max_memory")
    @classmethod
    def _check_memory(cls, limits: list[str]) -> list[str]:
        for given in limits:
            if not re.fullmatch(r"(cpu|mps|\d+)=\d+(\.\d+)?[KMG]i?B", given):
                raise ValueError(f"takes a GPU's number or cpu, = and a size, as in cpu=30GiB, not '{given}'.")
        return limits

    @classmethod
    def merge(cls, config: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        return config | {"no_cache": False} | given if given.get("cache") else config | given

    @property
    def job_name(self) -> str:
        return self.study

    @property
    def in_chat(self) -> bool | None:
        """Tells whether each text is read as a reply. None leaves that to whether the model has a chat template."""
        if self.chat is not None:
            return self.chat
        if self.system is not None:
            return True
        return None if self.prompt else False

    @property
    def scoring_options(self) -> dict[str, Any]:
        options = super().scoring_options
        options |= {"k": self.k, "max_positions": self.max_positions, "batch_tokens": self.batch_tokens}
        options |= {"chat": self.in_chat, "system": self.system}
        options |= {"device_map": self.device_map, "max_memory": dict(given.split("=") for given in self.max_memory)}
        if self.no_cache or self.cache:
            options["cache"] = None if self.no_cache else self.cache
        return options

"""The settings of `evaluate`: a class for each study, which holds what that study takes and nothing else."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import field_validator, model_validator

from trainer.config.base import Count, NonNegative, Settings, setting
from trainer.config.settings import (
    NEGATIVES,
    ColumnSettings,
    CorpusSettings,
    ModelRunSettings,
    Rule,
    RunSettings,
    TextColumnSettings,
)
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.score_names import METHODS

_CONTEXT = "show the model a treebank's previous sentence"
_CORRELATE = "columns of ratings or reading times to correlate with the scores"
_RULE = "keep a treebank's sentences by their subject, under this rule (default: all)"


class ScoringSettings(ModelRunSettings):
    """What every study of frozen models takes."""

    series: list[float] | None = setting(
        None, "draw the study's measures over the models in order, at these values (default: the step in each name)"
    )
    layers: list[str] | None = setting(None, "a series of each model's layers, read through its head: all, or numbers")
    chat: bool | None = setting(
        None, "score each text as the reply to its context (default: with a prompt, if the model has a chat template)"
    )
    system: str | None = setting(None, "the system prompt of each chat (default: whatever the model's template adds)")
    cache: str | None = setting(None, "the folder of cached scores (default: your user cache)")
    no_cache: bool = setting(False, "neither read nor write cached scores")
    batch_tokens: Count | None = setting(None, "the number of tokens in a batch (default: what suits the device)")
    device_map: Literal["auto"] | None = setting(None, "spread each model over the GPUs, the CPU and the disk")
    max_memory: list[str] = setting([], "with --device-map, the most to put on a device, as in 0=20GiB cpu=30GiB")

    @field_validator("series", mode="before")
    @classmethod
    def _take_true(cls, values: Any) -> Any:
        """`series: true` is the flag with no value."""
        if isinstance(values, bool):
            return [] if values else None
        return values

    @field_validator("layers")
    @classmethod
    def _check_layers(cls, layers: list[str] | None) -> list[str] | None:
        if layers not in (None, ["all"]) and not (layers and all(layer.isdecimal() for layer in layers)):
            raise ValueError("takes `all`, or the numbers of layers, as in 4 8 12.")
        return layers

    @field_validator("max_memory")
    @classmethod
    def _check_memory(cls, limits: list[str]) -> list[str]:
        for limit in limits:
            if not re.fullmatch(r"(cpu|mps|\d+)=\d+(\.\d+)?[KMG]i?B", limit):
                raise ValueError(f"takes a GPU's number or cpu, = and a size, as in cpu=30GiB, not '{limit}'.")
        return limits

    @model_validator(mode="after")
    def _check_scoring(self) -> Self:
        if self.chat is False and self.system is not None:
            raise ClozeprobeError("--system is part of a chat. Leave out --chat false, or put its text in --prompt.")
        if self.max_memory and not self.device_map:
            raise ClozeprobeError("max_memory says how to spread a model. Give --device-map auto too.")
        return self

    @classmethod
    def merge(cls, config: dict[str, Any], given: dict[str, Any], from_preset: bool) -> dict[str, Any]:
        if given.get("cache"):
            return config | {"no_cache": False} | given
        return config | given

    @property
    def prompts(self) -> list[str]:
        return []

    @property
    def in_chat(self) -> bool | None:
        """Tells whether each text is read as a reply. None leaves that to whether the model has a chat template."""
        if self.chat is not None:
            return self.chat
        if self.system is not None:
            return True
        return None if self.prompts else False

    @property
    def scoring_options(self) -> dict[str, Any]:
        options = super().scoring_options
        options["chat"] = self.in_chat
        options["system"] = self.system
        options["batch_tokens"] = self.batch_tokens
        options["device_map"] = self.device_map
        options["max_memory"] = dict(limit.split("=") for limit in self.max_memory)
        if self.no_cache:
            options["cache"] = None
        elif self.cache:
            options["cache"] = self.cache
        return options


class PromptSettings(ScoringSettings):
    """For a study whose texts can follow a prompt."""

    prompt: list[str] = setting([], "each text's context, with {column} for a cell of its row; several are compared")

    @property
    def prompts(self) -> list[str]:
        return self.prompt


class ReferenceSettings(ScoringSettings):
    """For a study that compares its models."""

    reference: str | None = setting(None, "the model that the others are compared with; in rates, the corpus")

    @model_validator(mode="after")
    def _check_reference(self) -> Self:
        is_series = self.series is not None or self.layers  # it may name a checkpoint in a folder, or a layer
        if self.reference is not None and self.reference not in self.models and not is_series:
            hint = did_you_mean(self.reference, self.models)
            raise ClozeprobeError(f"The reference '{self.reference}' is not among the models. {hint}")
        return self


class MethodSettings(ReferenceSettings):
    """For a study in which the user chooses the scores."""

    methods: list[str] | None = setting(None, f"the scores: {', '.join(METHODS)} (default: those that suit the study)")
    k: list[Count] = setting([5, 10], "how many positions the `sampled` score draws")
    max_positions: int | None = setting(None, "estimate each score from at most N masked positions", ge=2)

    @property
    def scoring_options(self) -> dict[str, Any]:
        return super().scoring_options | {"k": self.k, "max_positions": self.max_positions}


class DesignColumnSettings(ColumnSettings):
    factors: list[str] = setting([], "the columns whose main effects and interactions are tested within items")


class SentencesSettings(PromptSettings, MethodSettings):
    job_class: ClassVar[str] = "trainer.studies.sentences.study:SentencesStudy"
    study: str = setting("sentences", "the study to run")
    rule: Rule | None = setting(None, _RULE)
    subjects: list[Literal["dropped", "pronoun", "noun"]] = setting(["dropped"], "the subjects that --rule keeps")
    context: bool = setting(False, _CONTEXT)
    pairs: Literal["good-first", "bad-first", "labelled"] | None = setting(
        None, "read each two adjacent rows as a minimal pair, in this order"
    )
    correlate: list[str] = setting([], _CORRELATE)
    columns: DesignColumnSettings = DesignColumnSettings()


class CorruptionsSettings(PromptSettings, MethodSettings):
    job_class: ClassVar[str] = "trainer.studies.sentences.study:CorruptionsStudy"
    study: str = "corruptions"
    rule: Rule | None = setting(None, _RULE)
    negatives: list[str] | None = setting(None, NEGATIVES)
    columns: TextColumnSettings = TextColumnSettings()


class RecursionSettings(MethodSettings):
    job_class: ClassVar[str] = "trainer.studies.recursion.study:RecursionStudy"
    study: str = "recursion"
    corpus: CorpusSettings = CorpusSettings()


class RepetitionSettings(ModelRunSettings):
    job_class: ClassVar[str] = "trainer.studies.repetition:RepetitionStudy"
    study: str = "repetition"
    columns: ColumnSettings = ColumnSettings()


class PartColumnSettings(DesignColumnSettings):
    part: str | None = setting(None, "the column of words or regions, in a table that has one of them a row")


class PartsSettings(PromptSettings):
    job_class: ClassVar[str] = "trainer.studies.parts.study:PartsStudy"
    study: str = "parts"
    join_clitics: bool = setting(True, "in a table of words, put no space before n't or 's, or after l' or ¿")
    correlate: list[str] = setting([], _CORRELATE)
    columns: PartColumnSettings = PartColumnSettings()


class ConstructionOptions(Settings):
    constructions: list[str] | None = setting(None, "the constructions' names or YAML files (default: the language's)")


class AccentOptions(ConstructionOptions):
    max_pairs: Count | None = setting(None, "use a seeded sample of N pairs for each construction")
    max_natural: Count | None = setting(None, "use a seeded sample of N unedited sentences for each corpus ratio")
    max_words: Count | None = setting(None, "leave out pairs of over N words; cost grows with the square of length")
    noise: list[NonNegative] = setting([], "the levels of noise to try for the controls (default: found by bisection)")
    smallest_effect: float = setting(0.2, "the smallest accent of interest, in nats a pair", gt=0)
    smallest_ratio: float = setting(0.02, "the smallest accent of interest, as a difference of corpus ratios", gt=0)
    translated: list[str] = setting([], "the entries of --data that are translations (PUD's are known)")


class AccentSettings(PromptSettings, MethodSettings):
    job_class: ClassVar[str] = "trainer.studies.accent.study:AccentStudy"
    study: str = "accent"
    context: bool = setting(False, _CONTEXT)
    columns: ColumnSettings = ColumnSettings()
    accent: AccentOptions = AccentOptions()


class OrderOptions(Settings):
    orders: list[str] | None = setting(None, "the orders' names, or YAML files of orders (default: all that ship)")
    smallest_effect: float = setting(0.2, "the smallest pull of interest, in nats", gt=0)


class MonolingualOptions(Settings):
    references: list[str] = setting([], "monolingual models, each with its language, as in de=NAME")

    @model_validator(mode="before")
    @classmethod
    def _take_a_mapping(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(values.get("references"), Mapping):
            references = [f"{language}={model}" for language, model in values["references"].items()]
            return values | {"references": references}
        return values

    @field_validator("references")
    @classmethod
    def _check_references(cls, references: list[str]) -> list[str]:
        for reference in references:
            if not all(reference.partition("=")):
                raise ValueError(f"takes a language's code, = and a model, as in de=NAME, not '{reference}'.")
        return references

    @property
    def monolingual(self) -> list[tuple[str, str]]:
        """Returns each reference as (language, model)."""
        split = [reference.partition("=") for reference in self.references]
        return [(language, model) for language, _, model in split]


class AtlasOptions(MonolingualOptions, OrderOptions):
    max_pairs: Count | None = setting(None, "use a seeded sample of N pairs for each language and order")
    min_pairs: Count = setting(100, "the fewest pairs with which a cell enters the pull")
    varying_only: bool = setting(False, "score only the cells that have each order at least one time in ten")
    both_directions: bool = setting(True, "reveal a masked swap from the right too; false halves the time")


class ProDropOptions(MonolingualOptions):
    smallest_effect: float = setting(0.2, "the smallest excess of interest, in nats", gt=0)


class ProDropSettings(ReferenceSettings):
    job_class: ClassVar[str] = "trainer.studies.prodrop.study:ProDropStudy"
    study: str = "prodrop"
    columns: TextColumnSettings = TextColumnSettings()
    prodrop: ProDropOptions = ProDropOptions()


class AtlasSettings(PromptSettings, ReferenceSettings):
    job_class: ClassVar[str] = "trainer.studies.atlas.study:AtlasStudy"
    study: str = "atlas"
    context: bool = setting(False, _CONTEXT)
    columns: ColumnSettings = ColumnSettings()
    atlas: AtlasOptions = AtlasOptions()


class RatesOptions(Settings):
    aligned: bool = setting(False, "line n of each corpus, or its row with one id, is a version of one source")
    documents: str | None = setting(None, "a file with each line's document, or its group and its document")
    gold: str | None = setting(None, "a treebank on which to measure how far --parser's errors move each rate")


class RatesSettings(RunSettings):
    job_class: ClassVar[str] = "trainer.studies.rates.study:RatesStudy"
    wrong_setting_hint: ClassVar[str] = (
        "It counts the texts in --data as they are, and runs no model. To measure a model, give its translations."
    )
    study: str = "rates"
    reference: str | None = setting(None, "the corpus that the others are compared with")
    columns: ColumnSettings = ColumnSettings()
    accent: ConstructionOptions = ConstructionOptions()
    atlas: OrderOptions = OrderOptions()
    rates: RatesOptions = RatesOptions()


STUDIES: dict[str, type[RunSettings]] = {
    "sentences": SentencesSettings,
    "corruptions": CorruptionsSettings,
    "recursion": RecursionSettings,
    "repetition": RepetitionSettings,
    "prodrop": ProDropSettings,
    "accent": AccentSettings,
    "atlas": AtlasSettings,
    "parts": PartsSettings,
    "rates": RatesSettings,
}

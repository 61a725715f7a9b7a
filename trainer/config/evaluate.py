"""The settings of `evaluate`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trainer.config.settings import RULES, ColumnSettings, CorpusSettings, RunSettings, Settings, setting
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.score_names import METHODS

SUBJECTS = ("dropped", "pronoun", "noun")
PAIR_ORDERS = ("good-first", "bad-first", "labelled")


@dataclass
class DesignColumnSettings(ColumnSettings):
    part: str | None = setting(None, "a row is one word or region of its item's text, in this column")
    factors: list[str] = setting([], "the columns whose main effects and interactions are tested within items")


@dataclass
class AccentSettings(Settings):
    constructions: list[str] | None = setting(None, "names or YAML files (default: the language's own)")
    max_pairs: int | None = setting(None, "a seeded sample of pairs for each construction", least=1)
    max_natural: int | None = setting(None, "the same, of natural sentences for the corpus ratio", least=1)
    max_words: int | None = setting(None, "leave out longer pairs: cost grows with the square of length", least=1)
    noise: list[float] = setting([], "values of R for the noisy controls (default: found by bisection)", least=0)
    translated: list[str] = setting([], "the entries of --data that are translations (PUD's are known)")


@dataclass
class EvaluateSettings(RunSettings):
    study: str = setting("sentences", "what to measure")
    methods: list[str] | None = setting(None, f"{', '.join(METHODS)} (default: those that suit)")
    k: list[int] = setting([5, 10], "how many positions `sampled` draws", least=1)
    max_positions: int | None = setting(None, "estimate each score from at most N positions", least=2)
    rule: str | None = setting(None, "choose a treebank's sentences by their subject (default: keep all)", RULES)
    subjects: list[str] = setting(["dropped"], "the classes that --rule keeps", SUBJECTS)
    context: bool = setting(False, "show the model a treebank's previous sentence")
    pairs: str | None = setting(None, "the two sides of a pair stand on adjacent rows", PAIR_ORDERS)
    correlate: list[str] = setting([], "columns of ratings or reading times to correlate with the scores")
    reference: str | None = setting(None, "the model that the others are compared with")
    cache: str | None = setting(None, "the folder of cached scores (default: your user cache)")
    no_cache: bool = setting(False, "neither read nor write cached scores")
    batch_tokens: int | None = setting(None, "tokens in a batch (default: what suits the device)", least=1)
    columns: DesignColumnSettings = field(default_factory=DesignColumnSettings)
    corpus: CorpusSettings = field(default_factory=CorpusSettings)
    accent: AccentSettings = field(default_factory=AccentSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.columns.part and self.study == "sentences":
            self.study = "parts"
        if self.reference is not None and self.reference not in self.models:
            hint = did_you_mean(self.reference, self.models)
            raise ClozeprobeError(f"The reference '{self.reference}' is not among the models. {hint}")

    @property
    def engine_options(self) -> dict[str, Any]:
        options = super().engine_options | {"batch_tokens": self.batch_tokens}
        if self.no_cache:
            return options | {"cache": None}
        return options | {"cache": Path(self.cache).expanduser()} if self.cache else options

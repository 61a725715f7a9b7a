"""Every setting of every command. A field is a config key and, with dashes, a flag."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from trainer.errors import ClozeprobeError, did_you_mean
from trainer.score_names import METHODS

MBERT = "google-bert/bert-base-multilingual-cased"
RULES = ("paper", "strict")
SUBJECTS = ("dropped", "pronoun", "noun")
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
    project: str = setting("clozeprobe", "the wandb project")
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
class CorpusSettings(Settings):
    size: int = setting(1000, "rows in each artificial corpus")
    vocabulary: int = setting(50000, "distinct three-letter tokens")
    rule_probability: float = setting(0.4, "the probability of S → t S t S; under 0.5")
    zipf_exponent: float = setting(1.0, "token weights are 1/rank to this power")


@dataclass
class AccentSettings(Settings):
    constructions: list[str] | None = setting(None, "pronoun, adjective, subject_order (default: all)")
    max_pairs: int | None = setting(None, "a seeded sample of pairs for each construction", least=1)
    max_natural: int | None = setting(None, "the same, of natural sentences for the corpus ratio", least=1)
    max_words: int | None = setting(None, "leave out longer pairs: cost grows with the square of length", least=1)


@dataclass
class DataSettings(Settings):
    data: list[str] = setting([], _DATA)
    skip_invalid: bool = setting(False, _SKIP)


@dataclass
class RunSettings(DataSettings):
    models: list[str] = setting([MBERT], "Hugging Face names or local folders; random:NAME for random weights")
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


@dataclass
class EvaluateSettings(RunSettings):
    study: str = setting(
        "sentences", "what to measure", ("sentences", "corruptions", "recursion", "repetition", "accent")
    )
    methods: list[str] | None = setting(None, f"{', '.join(METHODS)} (default: those that suit)")
    k: list[int] = setting([5, 10], "how many positions `sampled` draws", least=1)
    max_positions: int | None = setting(None, "estimate each score from at most N positions", least=2)
    rule: str | None = setting(None, "choose a treebank's sentences by their subject (default: keep all)", RULES)
    subjects: list[str] = setting(["dropped"], "the classes that --rule keeps", SUBJECTS)
    context: bool = setting(False, "show the model a treebank's previous sentence")
    reference: str | None = setting(None, "the model that the others are compared with")
    cache: str | None = setting(None, "the folder of cached scores (default: your user cache)")
    no_cache: bool = setting(False, "neither read nor write cached scores")
    batch_tokens: int | None = setting(None, "tokens in a batch (default: 1536, or 16384 on a GPU)", least=1)
    corpus: CorpusSettings = field(default_factory=CorpusSettings)
    accent: AccentSettings = field(default_factory=AccentSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reference is not None and self.reference not in self.models:
            hint = did_you_mean(self.reference, self.models)
            raise ClozeprobeError(f"The reference '{self.reference}' is not among the models. {hint}")


@dataclass
class TrainSettings(RunSettings):
    epochs: int = setting(3, "passes over the training split", least=1)
    batch_size: int = setting(32, "examples in a step, over all devices together", least=1)
    lr: float = setting(2e-5, "AdamW's peak learning rate, which falls linearly to 0", least=0)
    eps: float = setting(1e-8, "AdamW's epsilon", least=0)
    weight_decay: float = setting(0.0, "AdamW's weight decay", least=0)
    warmup: float = setting(0.0, "the share of steps over which the learning rate rises", least=0)
    clip: float = setting(1.0, "the largest gradient norm; 0 for no clipping", least=0)
    select: str = setting("val_mcc", "which epoch to keep", ("val_mcc", "val_loss", "last"))
    patience: int | None = setting(None, "stop after this many epochs with no better one", least=1)
    class_weights: bool = setting(False, "weigh the two classes equally in the loss")
    seeds: list[int] = setting([0], "one fit for each; they seed the head, the order and dropout", least=0)
    rule: str = setting("strict", "how a treebank's sentences are chosen", RULES)
    one_class: bool = setting(False, "train on dropped-subject sentences alone, as the report did")
    shuffle_words: bool = setting(False, "a control: shuffle the words of every sentence")
    val_fraction: float = setting(0.1, "the share held out for validation", least=0)
    test_fraction: float = setting(0.1, "the share held out for the test", least=0)
    checkpoint_minutes: float = setting(10.0, "time between checkpoints inside an epoch", least=0)
    resume: bool = setting(False, "continue the run in --out, or the latest one with these settings")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.seeds:
            raise ClozeprobeError("seeds is empty. Give at least one seed.")
        if not self.val_fraction or self.val_fraction + self.test_fraction >= 1:
            raise ClozeprobeError("val_fraction must be above 0, and with test_fraction it must be under 1.")
        if self.warmup > 1:
            raise ClozeprobeError("warmup is a share of the steps, from 0 to 1.")
        if self.patience and self.select == "last":
            raise ClozeprobeError("patience needs a measure to watch: set select to val_mcc or val_loss.")


@dataclass
class ExtractSettings(DataSettings):
    rule: str = setting("strict", "paper: the report's four filters; strict: a row for each clause", RULES)
    language: str | None = setting(None, _LANGUAGE)
    out: str = setting("", "the CSV file to write")


@dataclass
class GenerateSettings(CorpusSettings):
    seed: int = setting(0, "the same seed gives the same corpora", least=0)
    out: str = setting("", "the folder for random.txt, zipf.txt, flat.txt and nested.txt")
    overwrite: bool = setting(False, "replace other corpora in that folder")


@dataclass
class PredictSettings(DataSettings):
    model: str = setting("", "a folder under models/ of a training run")
    out: str = setting("", "the CSV file to write")
    columns: ColumnSettings = field(default_factory=ColumnSettings)


@dataclass
class ReportSettings(Settings):
    runs: list[str] = setting([], "finished run folders")
    out: str = setting("", "the folder for the comparison")

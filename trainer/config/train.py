"""The settings of `train`: the recipe of any fit, and a class for each job."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any, ClassVar, Literal, Self

from pydantic import field_validator, model_validator

from trainer.config.base import Count, NonNegative, Settings, Share, Whole, setting
from trainer.config.settings import NEGATIVES, ColumnSettings, ModelRunSettings, Rule, RunSettings
from trainer.errors import ClozeprobeError

FULL_LR = 2e-5
LORA_LR = 5e-4
_TRIED = "values to try; the setting that does best on validation is tested"


class AdaptOptions(Settings):
    english_share: list[float] | None = setting(
        None, "the shares of pairs to train on in their English-like form, a fit each (default: 0 0.5 1)", min_length=1
    )
    keep_written: bool = setting(False, "leave English-like originals as written, and turn that share of the others")
    construction: str | None = setting(
        None, "its name or YAML file, or `atlas` (default: atlas for several languages, else the one with most pairs)"
    )
    max_pairs: Count | None = setting(None, "use a seeded sample of N of the atlas's pairs in each language and order")
    reference: str | None = setting(None, "a frozen model; the report gives the share that matches its preference")
    mask_rate: float = setting(0.25, "the share of a sentence's tokens that are masked", gt=0, le=1)
    max_words: Count | None = setting(None, "leave out pairs of over N words")
    watch_pairs: Whole = setting(32, "the held-out pairs whose preference is logged as a fit goes; 0 for none")
    watch_every: Count | None = setting(None, "the steps between two such logs (default: a quarter of the fit)")
    save_every: Count | None = setting(None, "also export the model every N steps, under steps/, for --series")

    @field_validator("english_share")
    @classmethod
    def _check_shares(cls, shares: list[float] | None) -> list[float] | None:
        for share in shares or ():
            if not 0 <= share <= 1:
                raise ValueError(f"is a share from 0 to 1, such as 0.5, not {share:g}.")
        return shares

    @property
    def shares(self) -> list[float]:
        return self.english_share or [0.0, 0.5, 1.0]


class LoraSettings(Settings):
    rank: Count | None = setting(None, "train a LoRA adapter of this rank, and leave the model's own weights frozen")
    alpha: float | None = setting(None, "the adapter is scaled by alpha / rank (default: twice the rank)", gt=0)
    dropout: float = setting(0.0, "the dropout on the adapter's input", ge=0, lt=1)
    modules: list[str] = setting([], "the layers that get one, such as q_proj v_proj (default: every linear layer)")


class SweepSettings(Settings):
    lr: list[NonNegative] | None = setting(None, _TRIED)
    epochs: list[Count] | None = setting(None, _TRIED)
    batch_size: list[Count] | None = setting(None, _TRIED)
    eps: list[NonNegative] | None = setting(None, _TRIED)
    weight_decay: list[NonNegative] | None = setting(None, _TRIED)
    warmup: list[Share] | None = setting(None, _TRIED)
    clip: list[NonNegative] | None = setting(None, _TRIED)
    class_weights: list[bool] | None = setting(None, _TRIED)
    freeze: list[Whole] | None = setting(None, _TRIED)
    layers: list[Count] | None = setting(None, _TRIED)
    dropout: list[bool] | None = setting(None, _TRIED)
    max_pieces: list[Count] | None = setting(None, _TRIED)

    @property
    def swept(self) -> dict[str, list[Any]]:
        return {key: values for key, values in self if values}

    def grid(self) -> list[dict[str, Any]]:
        """Returns every combination of the swept values. With nothing swept, that is one which changes nothing."""
        return [dict(zip(self.swept, values, strict=True)) for values in itertools.product(*self.swept.values())]


class TrainSettings(ModelRunSettings):
    """What every training job takes."""

    job: str = setting(
        "classifier",
        "classifier: learn which sentences are acceptable; adapt: go on training a language model on one form of a "
        "construction",
    )
    epochs: Count = setting(3, "the number of passes over the training split")
    batch_size: Count = setting(32, "the number of examples in a step, over all devices together")
    lr: NonNegative = setting(FULL_LR, f"AdamW's peak learning rate, which falls linearly to 0; {LORA_LR:g} for LoRA")
    eps: NonNegative = setting(1e-8, "AdamW's epsilon")
    weight_decay: NonNegative = setting(0.0, "AdamW's weight decay")
    warmup: Share = setting(0.0, "the share of steps over which the learning rate rises")
    clip: NonNegative = setting(1.0, "the largest gradient norm; 0 for no clipping")
    freeze: Whole | None = setting(None, "freeze the embeddings and the lowest N layers")
    dropout: bool = setting(True, "train with the model's own dropout")
    seeds: list[Whole] = setting([0], "a fit for each; it seeds the head, the order and dropout", min_length=1)
    test_fraction: float = setting(0.1, "the share held out for the test", ge=0, lt=1)
    gradient_checkpointing: bool = setting(False, "save memory by computing each layer again for its gradient")
    checkpoint_minutes: NonNegative = setting(10.0, "the time between checkpoints inside an epoch")
    resume: bool = setting(False, "continue the run in --out, or the latest one with these settings")
    columns: ColumnSettings = ColumnSettings()
    lora: LoraSettings = LoraSettings()

    @model_validator(mode="after")
    def _check_lora(self) -> Self:
        if not self.lora.rank and self.lora != LoraSettings():
            raise ClozeprobeError("The lora settings need a rank. Give --lora.rank, such as 8.")
        return self

    @classmethod
    def merge(cls, config: dict[str, Any], given: dict[str, Any], from_preset: bool) -> dict[str, Any]:
        """Returns the merged values. An adapter has a learning rate of its own, and a preset's is for whole models."""
        values = config | given
        if from_preset and given.get("lora.rank") and "lr" not in given:
            values.pop("lr", None)
        if values.get("lora.rank") and not values.get("sweep.lr"):
            values.setdefault("lr", LORA_LR)
        return values

    @property
    def job_name(self) -> str:
        return self.job

    @property
    def lightning(self) -> dict[str, Any]:
        """Returns the options that Lightning's Trainer gets for a fit."""
        return {"max_epochs": self.epochs, "gradient_clip_val": self.clip} | self.trainer

    def notices(self) -> Iterator[str]:
        """Yields a notice for each setting that another overrules, or makes unsuitable."""
        lr = max(self.learning_rates)
        if self.lora.rank and lr < 1e-4:
            yield f"lr is {lr:g}, at which an adapter hardly moves. LoRA usually takes 1e-4 to 1e-3."
        for key in ("max_steps", "max_time"):
            if self.trainer.get(key) not in (None, -1):
                yield f"trainer.{key} is {self.trainer[key]}, and ends a fit there even if it has epochs left."

    @property
    def learning_rates(self) -> list[float]:
        return [self.lr]


class ClassifierSettings(TrainSettings):
    job_class: ClassVar[str] = "trainer.training.classifier.job:ClassifierJob"
    select: Literal["val_mcc", "val_loss", "last"] = setting("val_mcc", "keep the best epoch by this, or the last")
    patience: Count | None = setting(None, "stop after N epochs with no better one")
    class_weights: bool = setting(False, "weigh the two classes equally in the loss")
    layers: Count | None = setting(None, "keep only the model's lowest N layers")
    max_pieces: Count | None = setting(None, "train on sentences of at most N tokens; held-out ones keep any length")
    choose_threshold: bool = setting(False, "accept a sentence above the threshold that is best on validation")
    frozen_baseline: Count | None = setting(None, "also judge N held-out sources by the untuned model's own score")
    rule: Rule = setting("strict", "the rule that labels a treebank's sentences by their subject")
    negatives: list[str] | None = setting(None, NEGATIVES)
    context: bool = setting(False, "read the sentence before each example, or a table's context column, with it")
    test_data: list[str] = setting([], "more treebanks or tables to test on, such as those of other languages")
    test_limit: Count = setting(300, "test on a seeded sample of N sources in each language of --test-data")
    one_class: bool = setting(False, "train on dropped-subject sentences alone, as Lopez did")
    shuffle_words: bool = setting(False, "shuffle the words of every sentence, as a control")
    val_fraction: float = setting(0.1, "the share held out for validation", gt=0)
    folds: int | None = setting(None, "cross-validate: test each example in one of N folds", ge=2)
    sweep: SweepSettings = SweepSettings()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.val_fraction + self.test_fraction >= 1:
            raise ClozeprobeError("val_fraction and test_fraction together must be under 1.")
        if self.patience and self.select == "last":
            raise ClozeprobeError("patience needs a measure to watch: set select to val_mcc or val_loss.")
        if self.lora.rank and (self.layers or self.sweep.layers):
            raise ClozeprobeError("An adapter needs the whole of its base, so give --lora.rank or --layers, not both.")
        return self

    def check_given(self, keys: Collection[str]) -> None:
        for key in self.sweep.swept:
            if key in keys and f"sweep.{key}" in keys:
                raise ClozeprobeError(f"{key} is both set and swept. Give one of the two.")

    @property
    def job_name(self) -> str:
        return "classification"

    @property
    def learning_rates(self) -> list[float]:
        return self.sweep.lr or [self.lr]

    @property
    def needs_validation(self) -> bool:
        """Tells whether the user has asked for a choice that only a validation split can make."""
        return bool(self.patience or self.choose_threshold or self.sweep.swept or self.select == "val_loss")

    def with_values(self, varied: dict[str, Any]) -> Self:
        """Returns the settings of one fit of the sweep."""
        return self.model_copy(update=varied | {"sweep": SweepSettings()})


class AdaptSettings(TrainSettings):
    job_class: ClassVar[str] = "trainer.training.adapt.job:AdaptJob"
    job: str = "adapt"
    adapt: AdaptOptions = AdaptOptions()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.test_fraction:
            raise ClozeprobeError("adapt measures the preference on held-out pairs, so test_fraction must be above 0.")
        return self


JOBS: dict[str, type[RunSettings]] = {"classifier": ClassifierSettings, "adapt": AdaptSettings}

"""The settings of `train`."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from trainer.config.base import Count, NonNegative, Settings, Share, Whole, setting
from trainer.config.settings import Rule, RunSettings
from trainer.errors import ClozeprobeError

_TWINS = {"epochs": "max_epochs", "clip": "gradient_clip_val"}  # ours, and Lightning's for the same thing
FULL_LR, LORA_LR = 2e-5, 5e-4
_TRIED = "values to try; the setting that does best on validation is tested"


class AdaptSettings(Settings):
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


class TrainSettings(RunSettings):
    job: Literal["classifier", "adapt"] = setting(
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
    select: Literal["val_mcc", "val_loss", "last"] = setting("val_mcc", "keep the best epoch by this, or the last")
    patience: Count | None = setting(None, "stop after N epochs with no better one")
    class_weights: bool = setting(False, "weigh the two classes equally in the loss")
    freeze: Whole | None = setting(None, "freeze the embeddings and the lowest N layers")
    layers: Count | None = setting(None, "keep only the model's lowest N layers")
    dropout: bool = setting(True, "train with the model's own dropout")
    max_pieces: Count | None = setting(None, "train on sentences of at most N tokens; held-out ones keep any length")
    choose_threshold: bool = setting(False, "accept a sentence above the threshold that is best on validation")
    frozen_baseline: Count | None = setting(None, "also judge N held-out sources by the untuned model's own score")
    seeds: list[Whole] = setting([0], "a fit for each; it seeds the head, the order and dropout", min_length=1)
    rule: Rule = setting("strict", "the rule that labels a treebank's sentences by their subject")
    one_class: bool = setting(False, "train on dropped-subject sentences alone, as Lopez did")
    shuffle_words: bool = setting(False, "shuffle the words of every sentence, as a control")
    val_fraction: float = setting(0.1, "the share held out for validation", gt=0)
    test_fraction: NonNegative = setting(0.1, "the share held out for the test")
    folds: int | None = setting(None, "cross-validate: test each example in one of N folds", ge=2)
    gradient_checkpointing: bool = setting(False, "save memory by computing each layer again for its gradient")
    checkpoint_minutes: NonNegative = setting(10.0, "the time between checkpoints inside an epoch")
    resume: bool = setting(False, "continue the run in --out, or the latest one with these settings")
    sweep: SweepSettings = SweepSettings()
    adapt: AdaptSettings = AdaptSettings()
    lora: LoraSettings = LoraSettings()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.val_fraction + self.test_fraction >= 1:
            raise ClozeprobeError("val_fraction and test_fraction together must be under 1.")
        if self.patience and self.select == "last":
            raise ClozeprobeError("patience needs a measure to watch: set select to val_mcc or val_loss.")
        if self.job == "adapt" and not self.test_fraction:
            raise ClozeprobeError("adapt measures the preference on held-out pairs, so test_fraction must be above 0.")
        if not self.lora.rank and self.lora != LoraSettings():
            raise ClozeprobeError("The lora settings need a rank. Give --lora.rank, such as 8.")
        if self.lora.rank and (self.layers or self.sweep.layers):
            raise ClozeprobeError("An adapter needs the whole of its base, so give --lora.rank or --layers, not both.")
        for key in self.sweep.swept:
            if _TWINS.get(key) in self.trainer:
                raise ClozeprobeError(f"trainer.{_TWINS[key]} would overrule sweep.{key}. Give the sweep alone.")
        return self

    @classmethod
    def merge(cls, config: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        """Returns the merged values. An adapter has a learning rate of its own, and a job is never guessed."""
        values = config | given
        for key, value in values.items():
            if key.startswith("adapt.") and value is not None and "job" not in values:
                raise ClozeprobeError(
                    f"{key} is a setting of the adapt job. Give --job adapt, or `job: adapt` in a config."
                )
        if values.get("lora.rank") and not values.get("sweep.lr"):
            values.setdefault("lr", LORA_LR)
        return values

    @property
    def needs_validation(self) -> bool:
        """Tells whether the user has asked for a choice that only a validation split can make."""
        return bool(self.patience or self.choose_threshold or self.sweep.swept or self.select == "val_loss")

    @property
    def job_name(self) -> str:
        return "classification" if self.job == "classifier" else self.job

    def with_values(self, varied: dict[str, Any]) -> Self:
        """Returns the settings of one fit of the sweep."""
        return self.model_copy(update=varied | {"sweep": SweepSettings()})

    def check_given(self, keys: Collection[str]) -> None:
        for key in self.sweep.swept:
            if {key, f"sweep.{key}"} <= set(keys):
                raise ClozeprobeError(f"{key} is both set and swept. Give one of the two.")
        for ours, theirs in _TWINS.items():
            if {ours, f"trainer.{theirs}"} <= set(keys) and getattr(self, ours) != self.trainer[theirs]:
                raise ClozeprobeError(
                    f"--trainer.{theirs} {self.trainer[theirs]} contradicts --{ours} {getattr(self, ours)}. "
                    f"Give --{ours} alone."
                )

    @property
    def lightning(self) -> dict[str, Any]:
        """Returns the options that Lightning's Trainer gets for a fit."""
        return {theirs: getattr(self, ours) for ours, theirs in _TWINS.items()} | self.trainer

    def overruled(self) -> Iterator[str]:
        """Yields a notice for each setting that another overrules, or makes unsuitable."""
        for ours, theirs in _TWINS.items():
            if self.lightning[theirs] != getattr(self, ours):
                yield f"trainer.{theirs} is {self.trainer[theirs]}, which overrules {ours} ({getattr(self, ours)})."
        if self.lora.rank and self.lr < 1e-4 and not self.sweep.lr:
            yield f"lr is {self.lr:g}, at which an adapter hardly moves. LoRA usually takes 1e-4 to 1e-3."
        for key in ("max_steps", "max_time"):
            if self.trainer.get(key) not in (None, -1):
                yield f"trainer.{key} is {self.trainer[key]}, and ends a fit there even if it has epochs left."

"""The settings of `train`."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from trainer.config.settings import RULES, RunSettings, Settings, setting
from trainer.errors import ClozeprobeError

_TWINS = {"epochs": "max_epochs", "clip": "gradient_clip_val"}  # ours, and Lightning's for the same thing
# What a fit of any kind honours.
RECIPE = "epochs batch_size lr eps weight_decay warmup clip freeze dropout seeds".split()
RECIPE += ["limit", "trainer", "checkpoint_minutes", "resume"]
_TRIED = "values to try; the best setting on validation is tested"


@dataclass
class AdaptSettings(Settings):
    english_share: list[float] | None = setting(
        None, "train a masked LM with the English-like side of this share of the pairs, once for each"
    )
    construction: str | None = setting(None, "a name or YAML file (default: the one with most pairs both ways)")
    reference: str | None = setting(None, "a frozen model; the share that gives its preference is the cure")
    mask_rate: float = setting(0.25, "the share of a sentence's pieces that are masked")
    max_words: int | None = setting(None, "leave out longer pairs", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.shares:
            raise ClozeprobeError("adapt.english_share is empty. Give at least one share, from 0 to 1.")
        for share in self.shares:
            if not 0 <= share <= 1:
                raise ClozeprobeError(f"adapt.english_share is a share from 0 to 1, such as 0.5, not {share:g}.")
        if not 0 < self.mask_rate <= 1:
            raise ClozeprobeError(f"adapt.mask_rate must be above 0 and at most 1, not {self.mask_rate:g}.")

    @property
    def shares(self) -> list[float]:
        return [0.0, 0.5, 1.0] if self.english_share is None else list(map(float, self.english_share))


@dataclass
class SweepSettings(Settings):
    lr: list[float] | None = setting(None, _TRIED)
    epochs: list[int] | None = setting(None, _TRIED)
    batch_size: list[int] | None = setting(None, _TRIED)
    eps: list[float] | None = setting(None, _TRIED)
    weight_decay: list[float] | None = setting(None, _TRIED)
    warmup: list[float] | None = setting(None, _TRIED)
    clip: list[float] | None = setting(None, _TRIED)
    class_weights: list[bool] | None = setting(None, _TRIED)
    freeze: list[int] | None = setting(None, _TRIED)
    layers: list[int] | None = setting(None, _TRIED)
    dropout: list[bool] | None = setting(None, _TRIED)
    max_pieces: list[int] | None = setting(None, _TRIED)

    @property
    def swept(self) -> dict[str, list[Any]]:
        return {key: values for key, values in vars(self).items() if values}

    def grid(self) -> list[dict[str, Any]]:
        """With nothing swept, one setting that changes nothing."""
        return [dict(zip(self.swept, values, strict=True)) for values in itertools.product(*self.swept.values())]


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
    freeze: int | None = setting(None, "leave the embeddings, and this many layers above them, as they are", least=0)
    layers: int | None = setting(None, "keep only this many of the model's layers, from the bottom", least=1)
    dropout: bool = setting(True, "train with the model's own dropout")
    max_pieces: int | None = setting(None, "train on no longer sentences; held-out ones keep any length", least=1)
    choose_threshold: bool = setting(False, "decide at the threshold that is best on validation")
    frozen_baseline: int | None = setting(None, "judge this many held-out sources by the frozen score too", least=1)
    seeds: list[int] = setting([0], "one fit for each; they seed the head, the order and dropout", least=0)
    rule: str = setting("strict", "how a treebank's sentences are chosen", RULES)
    one_class: bool = setting(False, "train on dropped-subject sentences alone, as the report did")
    shuffle_words: bool = setting(False, "a control: shuffle the words of every sentence")
    val_fraction: float = setting(0.1, "the share held out for validation", least=0)
    test_fraction: float = setting(0.1, "the share held out for the test", least=0)
    folds: int | None = setting(None, "cross-validate: test each example in one of this many folds", least=2)
    checkpoint_minutes: float = setting(10.0, "time between checkpoints inside an epoch", least=0)
    resume: bool = setting(False, "continue the run in --out, or the latest one with these settings")
    sweep: SweepSettings = field(default_factory=SweepSettings)
    adapt: AdaptSettings = field(default_factory=AdaptSettings)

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
        if self.adapts and not self.test_fraction:
            raise ClozeprobeError("adapt measures the preference on held-out pairs, so test_fraction must be above 0.")
        for key, values in self.sweep.swept.items():
            if _TWINS.get(key) in self.trainer:
                raise ClozeprobeError(f"trainer.{_TWINS[key]} would overrule sweep.{key}. Give the sweep alone.")
            for value in values:
                self.with_values({key: value})  # which checks it

    @property
    def adapts(self) -> bool:
        return self.adapt != AdaptSettings()

    def with_values(self, varied: dict[str, Any]) -> "TrainSettings":
        """One setting of the sweep."""
        return replace(self, sweep=SweepSettings(), **varied)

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
        """What Lightning's Trainer gets for a fit."""
        return {theirs: getattr(self, ours) for ours, theirs in _TWINS.items()} | self.trainer

    def overruled(self) -> Iterator[str]:
        """A notice for each of Lightning's settings that takes the place of one of ours."""
        for ours, theirs in _TWINS.items():
            if self.lightning[theirs] != getattr(self, ours):
                yield f"trainer.{theirs} is {self.trainer[theirs]}, which overrules {ours} ({getattr(self, ours)})."
        for key in ("max_steps", "max_time"):
            if self.trainer.get(key) not in (None, -1):
                yield f"trainer.{key} is {self.trainer[key]}, and ends a fit there even if it has epochs left."

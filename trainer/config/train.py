"""The settings of `train`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from trainer.config.settings import RULES, RunSettings, setting
from trainer.errors import ClozeprobeError

_TWINS = {"epochs": "max_epochs", "clip": "gradient_clip_val"}  # ours, and Lightning's for the same thing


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

    def check_given(self, keys: Collection[str]) -> None:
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

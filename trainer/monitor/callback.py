"""A Lightning callback that follows an accent through anyone's language-model fit."""

import math
import os
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities import rank_zero_warn
from transformers import PreTrainedModel

from trainer.config.evaluate import AtlasSettings
from trainer.datamodules.reading import Data, as_list, download, names_of, reading
from trainer.errors import ClozeprobeError
from trainer.models.opening import open_tokenizer
from trainer.modules.frozen import FrozenLM
from trainer.monitor.probes import Probe, preference, read_probes

_HISTORY = ["x", "measure", "value", "ci_low", "ci_high"]


class AccentMonitor(pl.Callback):
    """Measures the masked or causal language model inside a LightningModule as it learns, and changes nothing in it.

    From a treebank it logs `accent/pronouns/LANGUAGE/tilt`, `/excess` and `/model_rate`, `accent/tilt/LANGUAGE/ORDER`
    for each order that varies, and `accent/pull` if those are enough. From a table with the columns `english` and
    `other`, it logs `held_out/preference`. Each can be given to `monitor=`, and `history` has them with intervals.

    Args:
        data: Treebanks by name, files or folders; or a table of pairs. The model must not train on them.
        tokenizer: A model's name or folder, or a tokenizer. By default, the module's own `tokenizer`.
        every_n_steps: The optimizer's steps between two measures. None is a quarter of the fit. It also measures
            after the last step.
        limit: The slots for a pronoun in each language; 0 for none.
        max_pairs: The pairs in each language and order, or of a table; 0 for none.
        first_step: The step of the first measure. 0 is before any training.
        network: The model's attribute, such as "student", in a module that trains several.
        language: A language's code, where the treebank's name does not tell it.
        seed: The seed of the samples.
    """

    def __init__(
        self,
        data: Data,
        tokenizer: Any = None,
        every_n_steps: int | None = 500,
        *,
        limit: int = 400,
        max_pairs: int = 50,
        first_step: int = 0,
        network: str = "",
        language: str | None = None,
        seed: int = 0,
    ) -> None:
        if (every_n_steps is not None and every_n_steps < 1) or min(limit, max_pairs) < 0:
            raise ClozeprobeError("every_n_steps must be 1 or more, and limit and max_pairs 0 or more.")
        self._data = as_list(data)
        self._tokenizer = tokenizer
        self._every_n_steps = every_n_steps
        self._limit = limit
        self._max_pairs = max_pairs
        self._first_step = first_step
        self._network = network
        self._language = language
        self._seed = seed
        self._probes: list[Probe] = []
        self._rows: list[list[Any]] = []
        self._last_step = -1  # that was measured

    @classmethod
    def from_pairs(cls, pairs: pd.DataFrame, **options: Any) -> Self:
        """Watches the preference on pairs that have been read and sampled already."""
        monitor = cls([], **options)
        monitor._probes = [partial(preference, pairs)]
        return monitor

    @property
    def history(self) -> pd.DataFrame:
        """A row for each step and measure, with the step in `x`."""
        return pd.DataFrame(self._rows, columns=_HISTORY)

    @property
    def state_key(self) -> str:
        return self._generate_state_key(data=names_of(self._data))

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self._rows, "last_step": self._last_step}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._rows = state_dict["rows"]
        self._last_step = state_dict["last_step"]

    def setup(self, trainer: pl.Trainer, pl_module: pl.LightningModule, stage: str) -> None:
        if stage != "fit" or self._probes:
            return
        download(self._data)
        with reading(AtlasSettings, self._data, {"language": self._language}) as (_, inputs):
            self._probes = read_probes(inputs, self._limit, self._max_pairs, self._seed)
        if not self._probes:
            raise ClozeprobeError("The data has no subject pronoun and no order that varies. Give a larger treebank.")

    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if trainer.global_step == 0:  # it may have watched another fit
            self._rows = []
            self._last_step = -1
        if trainer.global_step == self._first_step == 0:
            self._measure(trainer, pl_module)

    def on_train_batch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule, *args: Any) -> None:
        step = trainer.global_step
        if step < self._first_step or not step:
            return
        last_step = trainer.estimated_stepping_batches
        interval = self._every_n_steps or max(1, np.ceil(last_step / 4))  # a fit may have no set end
        if step in (self._first_step, last_step) or step % interval == 0:
            self._measure(trainer, pl_module)

    def on_train_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        """Measures a fit that has stopped early."""
        self._measure(trainer, pl_module)

    def _measure(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        """Every process measures the same, so none waits for another, and a sharded model is called by them all."""
        step = trainer.global_step
        if step == self._last_step:  # gradients may accumulate over several batches
            return
        self._last_step = step
        device = pl_module.device
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            frozen = self._frozen(pl_module)
            estimates = {key: estimate for probe in self._probes for key, estimate in probe(frozen).items()}

        defined = {key: estimate for key, estimate in estimates.items() if math.isfinite(estimate.value)}
        if not defined:
            rank_zero_warn("AccentMonitor has nothing to log: the data is too little, or the model cannot spell it.")
        for key, estimate in defined.items():
            self._rows.append([step, key, *map(float, (estimate.value, estimate.ci_low, estimate.ci_high))])
        values = {key: float(estimate.value) for key, estimate in defined.items()}
        for logger in trainer.loggers:
            logger.log_metrics(values, step)
        trainer.callback_metrics.update(
            {key: torch.tensor(value, dtype=torch.float64) for key, value in values.items()}
        )

    def _frozen(self, pl_module: pl.LightningModule) -> FrozenLM:
        if isinstance(self._tokenizer, str | os.PathLike):
            self._tokenizer = open_tokenizer(os.fspath(self._tokenizer)).tokenizer
        tokenizer = self._tokenizer or getattr(pl_module, "tokenizer", None)
        if tokenizer is None:
            raise ClozeprobeError("AccentMonitor needs the model's tokenizer: give tokenizer=NAME.")
        frozen = FrozenLM(_language_model_in(pl_module.get_submodule(self._network)), tokenizer=tokenizer)
        frozen.model.refuse_if_it_reads_a_source("AccentMonitor")
        frozen.warn = lambda notice: None
        return frozen


def _language_model_in(module: torch.nn.Module) -> torch.nn.Module:
    """Returns the one transformers model with a language-model head; of several, the one that learns."""
    found: dict[str, torch.nn.Module] = {}
    for name, part in module.named_modules():
        is_inside_another = any(name.startswith(f"{outer}.") or not outer for outer in found)
        if isinstance(part, PreTrainedModel) and not is_inside_another and part.get_output_embeddings() is not None:
            found[name] = part
    if not found:
        raise ClozeprobeError(
            "AccentMonitor finds no language model in this module. It needs one from AutoModelForMaskedLM or "
            "AutoModelForCausalLM, as an attribute."
        )
    learning = {name: part for name, part in found.items() if any(weight.requires_grad for weight in part.parameters())}
    candidates = learning or found
    if len(candidates) > 1:
        raise ClozeprobeError(f"This module has several models. Give network= one of: {', '.join(candidates)}.")
    return next(iter(candidates.values()))

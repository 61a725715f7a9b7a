"""A frozen language model that scores texts."""

import os
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pytorch_lightning as pl
import torch
from torchmetrics import MeanMetric

from trainer.corpora.cells import with_own_columns
from trainer.corpora.items import ALL, Item, item_rows, item_table
from trainer.datamodules.cloze import TextBatch
from trainer.errors import ClozeprobeError
from trainer.inputs.items import with_windows
from trainer.models.borrowed import borrow, evaluating
from trainer.models.chat import in_chat
from trainer.models.hooks import has_own_code
from trainer.models.loading import load_language_model, open_language_model
from trainer.models.model import LoadedModel
from trainer.progress import Progress
from trainer.runtime.devices import weight_type
from trainer.score_names import DEFAULT_METHODS, check_methods, is_score, metric_key
from trainer.scoring import Engine, ItemScores


class FrozenLM(pl.LightningModule):
    """Scores texts with a masked or a causal language model, which never learns.

    `predict` gives a DataFrame for each batch, with the rows of scores.csv. `test` logs each score's mean, as
    `itct/mean`, or under a condition as `itct/nested/mean`. A batch is `ClozeDataModule`'s, or has texts: as a
    list, or under the key `text`.

    The network is no submodule. It is loaded in `setup`, straight onto the Trainer's device and in its precision,
    since casting it afterwards would round its rotary frequencies.

    Args:
        model: A Hugging Face name or a folder; or a loaded model, which is run where it is.
        methods: The scores, such as "itct", "pll" or "sampled". By default, those that suit the model.
        tokenizer: The tokenizer of a loaded model.
        k: How many positions `sampled` draws.
        max_positions: Estimates each score from at most so many positions.
        seed: Decides sampled positions, and the weights of random:NAME and noisy:R:NAME.
        chat: Scores each text as the reply to its context. With None, that is so if the model has a chat template.
        system: The system prompt of each chat.
        cache: A folder in which to keep scores.
        batch_tokens: The tokens in one forward pass. By default, what suits the device.
        device_map: With "auto", the model is spread over the GPUs, the CPU and the disk.
        max_memory: The most to put on each of those, as in {"cpu": "30GiB"}.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | torch.nn.Module | LoadedModel,
        methods: str | Sequence[str] | None = None,
        *,
        tokenizer: Any = None,
        k: int | Sequence[int] = (5, 10),
        max_positions: int | None = None,
        seed: int = 0,
        chat: bool | None = False,
        system: str | None = None,
        cache: str | os.PathLike[str] | None = None,
        batch_tokens: int | None = None,
        device_map: Literal["auto"] | None = None,
        max_memory: Mapping[str | int, str] | None = None,
    ) -> None:
        super().__init__()
        self.warn: Callable[[str], None] = warnings.warn  # it is given each notice for the user
        self._borrowed = _borrowed(model, tokenizer)
        self._engine: Engine | None = None
        self._loaded_for: tuple[torch.device, str] | None = None
        self._autocast: Callable[[], AbstractContextManager[Any]] = nullcontext
        self._means: dict[str, MeanMetric] = {}
        self._told: set[str] = set()

        model = os.fspath(model) if isinstance(model, str | os.PathLike) else self.model.name
        if methods is not None:
            methods = [methods] if isinstance(methods, str) else list(methods)
        k = [k] if isinstance(k, int) else list(k)
        chat = True if system is not None else chat
        cache = None if cache is None else os.fspath(cache)
        check_methods(DEFAULT_METHODS if methods is None else methods, k, max_positions)
        if device_map not in (None, "auto") or (max_memory and not device_map):
            raise ClozeprobeError("device_map is 'auto' or None, and max_memory needs 'auto'.")
        self.save_hyperparameters(ignore="tokenizer")
        # That took a subclass's arguments as they were given. These must be settled, and plain.
        self.save_hyperparameters({"model": model, "methods": methods, "k": k, "chat": chat, "cache": cache})

    @property
    def model(self) -> LoadedModel:
        """The network with its tokenizer. With no Trainer so far, it is loaded on the CPU."""
        return self._borrowed or self._loaded_engine().model

    def prepare_data(self) -> None:
        if not self._borrowed and not self._engine and self.trainer.world_size > 1:
            open_language_model(self.hparams.model)  # so that one process downloads it

    def setup(self, stage: str) -> None:
        self.load_for(self.trainer)

    def forward(self, texts: Sequence[str] | Sequence[Item]) -> pd.DataFrame:
        """Returns the rows of scores.csv for these texts."""
        items = _as_items(texts)
        if "pll_edit" in (self.hparams.methods or ()) and not all(item.window for item in items):
            items = item_rows(with_windows(item_table(items)))
        scored = self.score(items)
        self._tell_once(scored.diagnose())
        return with_own_columns(scored.table(), [item.cells for item in items], reserved=("estimated", "identical"))

    def predict_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> Any:
        if isinstance(batch, TextBatch):
            return self(batch.items)
        texts = batch["text"] if isinstance(batch, Mapping) else batch
        return self(_as_items(texts, prefix=f"{batch_idx}."))

    def on_test_epoch_start(self) -> None:
        self._means = {}

    def test_step(self, batch: Any, batch_idx: int) -> pd.DataFrame:
        table = self.predict_step(batch, batch_idx)
        for condition in batch.conditions if isinstance(batch, TextBatch) else [ALL]:
            for column in filter(is_score, table):
                scores = table.loc[table["condition"] == condition, column].dropna()
                mean = self._means.setdefault(f"{metric_key(column, condition)}/mean", MeanMetric().to(self.device))
                mean.update(torch.tensor(scores.to_numpy("float32"), device=self.device))
        return table

    def on_test_epoch_end(self) -> None:
        # Which metrics there are depends on the data, so they are no attributes, and are computed here.
        self.log_dict({key: mean.compute() for key, mean in self._means.items()}, sync_dist=True)

    def load_for(self, trainer: pl.Trainer) -> None:
        """Loads the weights onto a Trainer's device, in its precision, unless they are there already."""
        self._autocast = trainer.precision_plugin.forward_context
        if not self._borrowed and self._loaded_for != (trainer.strategy.root_device, trainer.precision):
            self._load(trainer.strategy.root_device, trainer.precision, weight_type(trainer))

    def unload(self) -> None:
        """Frees the weights now. A Trainer and its module refer to each other, and would hold them for a while."""
        self._engine = None
        self._loaded_for = None

    def score(self, items: Sequence[Item], progress: Progress | None = None, *, word_ends: bool = False) -> ItemScores:
        """Returns the items' scores, with those of their tokens and words. Causal words need `word_ends`."""
        with self.running() as engine:
            methods = self._methods_for(engine.model, items)
            return engine.score(
                items,
                methods,
                progress or Progress(),
                k=self.hparams.k,
                max_positions=self.hparams.max_positions,
                word_ends=word_ends,
            )

    @contextmanager
    def running(self) -> Iterator[Engine]:
        """Yields the engine that runs the network: with no gradient and no dropout, and in the right precision."""
        model = self.model
        with evaluating(model.network), torch.no_grad():
            if self._borrowed:
                # Its weights may have changed since the last call. And no probe can show that a hook of its owner's
                # ignores positions and rows, so a model that has one takes no short cut.
                engine = self._new_engine(model, runs_alone=has_own_code(model.network))
            else:
                engine = self._loaded_engine()
            with self._autocast():
                yield engine

    def _methods_for(self, model: LoadedModel, items: Sequence[Item]) -> list[str]:
        if self.hparams.methods is None:
            methods = [*DEFAULT_METHODS, *(["target"] if any(item.target for item in items) else [])]
            return [method for method in methods if not model.why_no_score(method)]
        for method in self.hparams.methods:
            if reason := model.why_no_score(method):
                raise ClozeprobeError(reason)
        return list(self.hparams.methods)

    def _loaded_engine(self) -> Engine:
        return self._engine or self._load(torch.device("cpu"), "32-true", torch.float32)

    def _load(self, device: torch.device, precision: str, dtype: torch.dtype) -> Engine:
        self.unload()
        limits = {str(place): size for place, size in (self.hparams.max_memory or {}).items()}
        placement = limits if self.hparams.device_map else device
        model = load_language_model(self.hparams.model, self.hparams.seed, dtype, placement)
        for notice in model.notices:
            self.warn(notice)
        cache = self.hparams.cache and Path(self.hparams.cache).expanduser()
        self._engine = self._new_engine(model, cache=cache, precision=precision)
        self._loaded_for = device, precision
        return self._engine

    def _new_engine(self, model: LoadedModel, **options: Any) -> Engine:
        model = in_chat(model, self.hparams.chat, self.hparams.system)
        return Engine(model, self.warn, seed=self.hparams.seed, batch_tokens=self.hparams.batch_tokens, **options)

    def _tell_once(self, problems: Sequence[str]) -> None:
        """Warns of each kind of problem in the first batch that has it. Only its counts differ in the others."""
        for problem in problems:
            kind = "".join(filter(str.isalpha, problem.partition("'")[0]))
            if kind not in self._told:
                self._told.add(kind)
                self.warn(problem)


def _borrowed(model: Any, tokenizer: Any) -> LoadedModel | None:
    """Returns a model that its owner has loaded, checked; or None for a name."""
    if isinstance(model, LoadedModel):
        return model
    if not isinstance(model, str | os.PathLike):
        return borrow(model, tokenizer)
    if tokenizer is not None:
        raise ClozeprobeError("`tokenizer` goes with a loaded model. A name or a folder has its own.")
    return None


def _as_items(texts: Sequence[str] | Sequence[Item], prefix: str = "") -> list[Item]:
    entries: Sequence[str | Item] = [texts] if isinstance(texts, str) else texts
    return [
        text if isinstance(text, Item) else Item(f"{prefix}{row}", unicodedata.normalize("NFC", text).strip())
        for row, text in enumerate(entries)
    ]

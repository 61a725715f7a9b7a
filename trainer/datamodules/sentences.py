"""What the datamodules for training share: their splits, their loaders, and how a batch is shared and padded."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pytorch_lightning as pl
import torch
from datasets import Dataset
from pytorch_lightning.trainer.states import TrainerFn
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from trainer.datamodules.batches import Process, ResumableLoader, ShuffledBatches, WholeBatches
from trainer.errors import ClozeprobeError
from trainer.seeding import fit_seed

IGNORED = -100  # a label that counts for nothing, as in torch and transformers

Columns: TypeAlias = Mapping[str, list[Any]]  # some rows of a Dataset
Collate: TypeAlias = Callable[[Columns], dict[str, Any]]


class SentenceDataModule(pl.LightningDataModule):
    """Serves the Datasets that a subclass builds in `setup`. Each has the columns `input_ids` and `source_id`.

    A batch is split among the processes, so `batch_size` is over all devices and each example counts once.
    """

    def __init__(self) -> None:
        super().__init__()
        self.tokenizer: Any = None
        self.train_dataset: Dataset | None = None
        self.val_dataset: Dataset | None = None
        self.test_dataset: Dataset | None = None
        self.predict_dataset: Dataset | None = None
        self._train_loader: ResumableLoader | None = None
        self._resume_at: dict[str, int] | None = None

    def collate_fn(self, sampler: WholeBatches) -> Collate:
        """Returns the function that makes a batch from the rows that this sampler draws."""
        raise NotImplementedError

    def train_dataloader(self) -> DataLoader:
        dataset = _present(self.train_dataset, "train")
        sampler = ShuffledBatches(dataset[:]["source_id"], self.hparams.batch_size, self.shuffle_seed)
        sampler.reshuffles = not (self.trainer and self.trainer.overfit_batches)
        self._train_loader = ResumableLoader(dataset, **self._loader_options(sampler))
        if self._resume_at:
            self._train_loader.load_state_dict(self._resume_at)
            self._resume_at = None
        return self._train_loader

    def val_dataloader(self) -> DataLoader:
        return self._held_out_loader(_present(self.val_dataset, "val"))

    def test_dataloader(self) -> DataLoader:
        return self._held_out_loader(_present(self.test_dataset, "test"))

    def predict_dataloader(self) -> DataLoader:
        return self._held_out_loader(self.predict_dataset or self.test_dataset or _present(self.val_dataset, "val"))

    def state_dict(self) -> dict[str, int]:
        # Lightning saves the loader's state too, but drops it if a module asks for `estimated_stepping_batches`.
        return self._train_loader.state_dict() if self._train_loader else {}

    def load_state_dict(self, state_dict: dict[str, int]) -> None:
        if self.trainer and self.trainer.state.fn == TrainerFn.FITTING:  # a resume, and no `load_from_checkpoint`
            self._resume_at = state_dict

    @property
    def shuffle_seed(self) -> int:
        """The seed of the training order: the datamodule's own, or else that of the module being fitted."""
        if self.hparams.shuffle_seed is not None:
            return int(self.hparams.shuffle_seed)
        module = self.trainer and self.trainer.lightning_module
        return fit_seed(module.hparams.get("seed") if module else None)

    @property
    def process(self) -> Process:
        return Process.of(self.trainer)

    def _held_out_loader(self, dataset: Dataset) -> DataLoader:
        sampler = WholeBatches(len(dataset), 2 * self.hparams.batch_size)  # no gradient takes up memory
        return DataLoader(dataset, **self._loader_options(sampler))

    def _loader_options(self, sampler: WholeBatches) -> dict[str, Any]:
        return {
            "batch_size": None,  # the sampler gives whole batches, and a Dataset takes a list of rows
            "sampler": sampler,
            "collate_fn": self.collate_fn(sampler),
            "num_workers": self.hparams.num_workers,
            "generator": torch.Generator(),  # else the loader would draw from the global one
        }


def share_of_batch(input_ids: Sequence[Sequence[int]], process: Process) -> tuple[list[int], bool]:
    """Returns the places of the rows that one process takes, and whether they count.

    Rows go round by length, so that the shares take alike. One with none gets a filler, as DDP needs a step of each.
    """
    by_length = np.argsort([len(ids) for ids in input_ids], kind="stable").tolist()
    mine = sorted(by_length[process.rank :: process.world_size])
    return mine or by_length[:1], bool(mine)


def padded(rows: Sequence[Sequence[int]], value: int) -> Tensor:
    return pad_sequence(list(map(partial(torch.tensor, dtype=torch.long), rows)), batch_first=True, padding_value=value)


def model_inputs(input_ids: Sequence[Sequence[int]], pad_id: int) -> dict[str, Any]:
    return {"input_ids": padded(input_ids, pad_id), "attention_mask": padded([[1] * len(ids) for ids in input_ids], 0)}


def tokenizer_name(tokenizer: Any) -> str:
    """Returns a tokenizer's name as plain text, which a logger and a checkpoint can hold."""
    if isinstance(tokenizer, str | os.PathLike):
        return os.fspath(tokenizer)
    return str(getattr(tokenizer, "name_or_path", None) or getattr(tokenizer, "name", ""))


def _present(dataset: Dataset | None, split: str) -> Dataset:
    if dataset is None:
        raise ClozeprobeError(f"There is no {split} split: the data gives none, or `setup` has not been called.")
    return dataset

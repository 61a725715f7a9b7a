"""Batches of labelled sentences for the classifier."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor

from trainer.datamodules.sentences import SentenceDataModule
from trainer.models.packed import Padded


class LabelledBatch(NamedTuple):
    """One process's share of a batch. Its rows are in the order of the parts."""

    parts: list[Padded]
    rows: Tensor  # of the data set; -1 for the filler of a process that has no share
    labels: Tensor
    weights: Tensor  # of each row's loss; over all processes they add up to 1


def as_dataset(ids: Sequence[np.ndarray], labels: Sequence[int], sources: Sequence[str] = ()) -> Dataset:
    """Returns the labelled sentences as a data set. Without `sources`, each row is its own source."""
    columns = {"input_ids": list(ids), "label": list(labels), "length": [len(one) for one in ids]}
    return Dataset.from_dict(columns | {"source": list(sources or range(len(ids)))})


class ClassifierDataModule(SentenceDataModule):
    def __init__(
        self,
        pad_id: int,
        held_out: Dataset,
        train: Dataset | None = None,
        batch_size: int = 32,
        seed: int = 0,
        class_weights: tuple[float, float] = (1.0, 1.0),
    ) -> None:
        super().__init__(pad_id, held_out, train, batch_size, seed)
        self._class_weights = torch.tensor(class_weights)

    def _batch(self, data: Dataset, rows: list[int]) -> LabelledBatch:
        columns = data[rows]
        labels = torch.tensor(columns["label"])
        weights = self._class_weights[labels] / self._class_weights[labels].sum()
        taken, counts = self._share(columns["length"])
        parts = self._parts([torch.tensor(columns["input_ids"][place]) for place in taken])
        if not counts:
            return LabelledBatch(parts, torch.tensor([-1]), labels[taken], torch.zeros(1))
        return LabelledBatch(parts, torch.tensor(rows)[taken], labels[taken], weights[taken])

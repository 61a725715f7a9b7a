"""The device and the precision that a Trainer stands for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import pytorch_lightning as pl
import torch

# Under any other precision, mixed ones too, the weights are float32.
_WEIGHT_TYPES = {"bf16-true": torch.bfloat16, "16-true": torch.float16, "64-true": torch.float64}


def weight_type(trainer: pl.Trainer) -> torch.dtype:
    return _WEIGHT_TYPES.get(trainer.precision, torch.float32)


@contextmanager
def environment_kept() -> Iterator[None]:
    """Lightning sets variables for CUDA, which would reach the caller's later subprocesses."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before.items() - os.environ.items())

"""Libraries set environment variables, which would reach the caller's later subprocesses."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

_SET_BY_LIBRARIES = re.compile("KMP_|TORCH|TRITON_|CUDA_|CUBLAS_|WANDB_|TOKENIZERS_|HF_|PL_")


@contextmanager
def environment_kept() -> Iterator[None]:
    """Only the libraries' variables are put back: the others may be another thread's doing."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in filter(_SET_BY_LIBRARIES.match, {*before, *os.environ}):
            if name in before:
                os.environ[name] = before[name]
            else:
                os.environ.pop(name, None)

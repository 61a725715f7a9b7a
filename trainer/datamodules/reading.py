"""Lets a datamodule read its data as the scripts do, and passes the readers' notices on to Lightning's log."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from pytorch_lightning.utilities import rank_zero_info, rank_zero_warn

from trainer.config.files import flattened, load_settings
from trainer.config.settings import RunSettings
from trainer.corpora.frames import with_frames_saved
from trainer.corpora.sources import resolve, with_inner_treebanks
from trainer.errors import ClozeprobeError
from trainer.inputs.reading import Inputs
from trainer.reporting.terminal import Terminal

S = TypeVar("S", bound=RunSettings)
Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Data: TypeAlias = Source | Sequence[Source]
_IN_MEMORY = "<in memory>"  # among the hyperparameters, it stands for data that has no name


def as_list(data: Any) -> list[Any]:
    entries = list(data) if isinstance(data, list | tuple | np.ndarray) else [data]
    if any(isinstance(entry, str) and entry == _IN_MEMORY for entry in entries):
        raise ClozeprobeError("This data was in memory, so the checkpoint does not hold it. Give it again, as `data=`.")
    return entries


def names_of(data: Data) -> list[str]:
    """Returns the data's names as plain text, which a logger and a checkpoint can hold."""
    return [os.fspath(entry) if isinstance(entry, str | os.PathLike) else _IN_MEMORY for entry in as_list(data)]


def download(data: Data) -> None:
    """Fetches each treebank that is given by name, and is not here yet."""
    resolve(with_inner_treebanks([os.fspath(entry) for entry in as_list(data) if isinstance(entry, str | os.PathLike)]))


@contextmanager
def reading(kind: type[S], data: Data, options: Mapping[str, Any]) -> Iterator[tuple[S, Inputs]]:
    """Yields the script's settings for this data and these options, and their reader. Options of None are left out."""
    with tempfile.TemporaryDirectory(prefix="clozeprobe-") as scratch:
        given = {key: value for key, value in options.items() if value is not None}
        given["data"] = with_frames_saved(as_list(data), Path(scratch))
        settings = load_settings(kind, flattened(given))
        inputs = Inputs(settings, Terminal(quiet=True))
        yield settings, inputs
    inputs.report()
    for notice in inputs.notices:
        if notice in inputs.cautions:
            rank_zero_warn(notice)
        else:
            rank_zero_info(notice)

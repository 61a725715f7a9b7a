"""Lets a DataFrame stand where a file's name does, by writing it to a file that is read like any other."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.errors import ClozeprobeError


def with_frames_saved(data: Any, folder: Path) -> Any:
    """Returns the `data` setting, with a file under `folder` in the place of each DataFrame or Series."""
    entries = data if isinstance(data, list | tuple) else [data]
    if not any(isinstance(entry, pd.DataFrame | pd.Series) for entry in entries):
        return data
    return [
        _saved(entry, folder, "DataFrame" if len(entries) == 1 else f"DataFrame{number}")
        if isinstance(entry, pd.DataFrame | pd.Series)
        else entry
        for number, entry in enumerate(entries, 1)
    ]


def _saved(given: pd.DataFrame | pd.Series, folder: Path, name: str) -> Path:
    frame = given.to_frame("text") if isinstance(given, pd.Series) else given
    frame = frame.reset_index([level for level in frame.index.names if level is not None and level not in frame])
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise ClozeprobeError(f"The DataFrame has two columns named '{twice}'. Rename one.")
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    content = "".join(json.dumps(record, default=_plain) + "\n" for record in records).encode()
    path = folder / hashlib.sha256(content).hexdigest()[:16] / f"{name}.jsonl"  # a line's number is its row's
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)

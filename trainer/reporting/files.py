"""Files that appear whole or not at all."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.corpora.cells import escape_cell, unescape_cell
from trainer.errors import ClozeprobeError

PARTIAL = ".partial"


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only if the block succeeds."""
    check_writable(path)
    target = path.resolve()
    partial = target.with_name(f".{os.getpid()}-{target.name[-100:]}{PARTIAL}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def check_writable(path: Path, *, folder: bool = False) -> None:
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        wanted = "a folder" if folder else "a plain file"
        raise ClozeprobeError(f"{path} exists and is not {wanted}. Choose another --out.")
    nearest = next(place for place in (path.absolute() / "_" if folder else path.absolute()).parents if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ClozeprobeError(f"Cannot write {path}: {nearest} is not a writable folder. Choose another --out.")


def check_nothing_is_lost(path: Path, overwrite: bool) -> None:
    """Refuses to replace a file that holds something, since its owner may have edited it."""
    if path.is_file() and path.stat().st_size and not overwrite:
        raise ClozeprobeError(f"{path} exists already. Choose another --out, or add --overwrite to replace it.")


def write_text(path: Path, text: str) -> None:
    with whole(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_table(path: Path, frame: pd.DataFrame) -> None:
    """Writes Parquet if the name says so, and otherwise CSV."""
    with whole(path) as partial:
        if path.suffix.lower() == ".parquet":
            frame.to_parquet(partial, index=False)
            return
        texts = frame.select_dtypes(exclude=["number", "bool"])
        safe = frame.assign(**{name: _each_distinct(texts[name], _escaped) for name in texts})
        safe.to_csv(partial, index=False, encoding="utf-8", lineterminator="\n", compression=None)


def read_table(path: Path, text_columns: Sequence[str]) -> pd.DataFrame:
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    types = dict.fromkeys(text_columns, str)
    frame = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    for name in frame.columns.intersection(text_columns):
        frame[name] = _each_distinct(frame[name].fillna(""), unescape_cell)
    return frame


def _each_distinct(column: pd.Series, change: Callable[[Any], Any]) -> pd.Series:
    """Maps `change` over a column, unless it alters no distinct value: a table of words has millions of rows."""
    changed = any(change(cell) is not cell for cell in column.unique().tolist())
    return column.map(change) if changed else column


def _escaped(cell: Any) -> Any:
    return escape_cell(cell) if isinstance(cell, str) else cell

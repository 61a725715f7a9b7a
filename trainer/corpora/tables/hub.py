"""Hugging Face data sets, from the Hub or from a `save_to_disk` folder."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trainer.corpora.tables.grid import Grid, to_row
from trainer.errors import InputError

HUB_PREFIX = "hf:"


def read_hub(path: Path | None, name: str) -> list[Grid]:
    grids = []
    for split, data in _load(path, name).items():
        columns = _columns(data)
        for key, feature in data.features.items():
            # A class number means what its name says, and 0 may well be "acceptable". A hidden one is -1.
            if hasattr(feature, "int2str"):
                columns[key] = [n if n is None or n < 0 else feature.int2str(n) for n in columns[key]]
        rows = [to_row(*row) for row in enumerate(zip(*columns.values(), strict=True), 1)]
        grids.append(Grid(f"{name}[{split}]" if split else name, rows, data.column_names, split))
    return grids


def content_chunks(path: Path | None, name: str) -> Iterator[bytes]:
    for split, data in _load(path, name).items():
        yield json.dumps([split, _columns(data)], default=repr).encode()


def _columns(data: Any) -> dict[str, list[Any]]:
    return data.with_format("arrow")[:].to_pydict()


def _load(path: Path | None, name: str) -> dict[str, Any]:
    import datasets

    repository, _, config = name.removeprefix(HUB_PREFIX).partition(":")
    try:
        loaded = datasets.load_from_disk(path) if path else datasets.load_dataset(repository, config or None)
    except Exception as error:  # the network, the Hub and Arrow each raise their own kinds
        cause = " ".join(str(error).split())[:400] or type(error).__name__
        raise InputError(
            name, None, f"could not be loaded ({cause}). Write hf:NAME or hf:NAME:CONFIG, or give a local file."
        ) from None
    return {str(split): data for split, data in loaded.items()} if isinstance(loaded, dict) else {"": loaded}

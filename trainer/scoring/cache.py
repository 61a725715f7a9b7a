"""Token log-probabilities on disk: one SQLite file for each set of weights and precision."""

import hashlib
import json
import math
import sqlite3
import struct
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from trainer.errors import StorageError
from trainer.models.model import LoadedModel, parse_name

_FORMAT = 2
_SECONDS_BETWEEN_SAVES = 2.0
_KEYS_A_QUERY = 900
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
T = TypeVar("T")


class _Damaged(Exception):
    pass


class ScoreCache:
    """Stores log-probabilities, safely for several processes. Each has a checksum, as SQLite checks no digit."""

    def __init__(self, folder: Path, weights: str, precision: str, warn: Callable[[str], None]) -> None:
        self.path = folder / f"v{_FORMAT}-{weights[:32]}-{precision}.sqlite"
        self._warn = warn
        self._unsaved: list[tuple[bytes, float, int]] = []
        self._saved_at = time.monotonic()

    def get(self, keys: Sequence[bytes]) -> np.ndarray:
        """Returns the stored value for each key, or NaN."""

        def look_up(database: sqlite3.Connection) -> np.ndarray:
            values = np.empty(len(keys))
            for start in range(0, len(keys), _KEYS_A_QUERY):
                chunk = keys[start : start + _KEYS_A_QUERY]
                stored = {}
                query = f"SELECT key, value, checksum FROM log_probs WHERE key IN ({','.join('?' * len(chunk))})"
                for key, value, checksum in database.execute(query, chunk):
                    if not isinstance(value, float) or checksum != _checksum(key, value):
                        raise _Damaged
                    stored[key] = value
                values[start : start + len(chunk)] = [stored.get(key, math.nan) for key in chunk]
            return values

        return self._use(look_up)

    def put(self, keys: Sequence[bytes], values: Sequence[float]) -> None:
        self._unsaved += [(key, value, _checksum(key, value)) for key, value in zip(keys, values, strict=True)]
        if time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if self._unsaved:
            rows = sorted(self._unsaved)
            self._use(lambda database: database.executemany("INSERT OR IGNORE INTO log_probs VALUES (?,?,?)", rows))
        self._unsaved = []
        self._saved_at = time.monotonic()

    def _use(self, action: Callable[[sqlite3.Connection], T], retry: bool = True) -> T:
        # A connection for each use, so that a file set aside by another run is never written to.
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=300)) as database, database:
                database.execute("PRAGMA cache_size = -65536")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS log_probs "
                    "(key BLOB PRIMARY KEY, value REAL, checksum INTEGER) WITHOUT ROWID"
                )
                return action(database)
        except (_Damaged, sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", -1) & 0xFF
            if retry and (isinstance(error, _Damaged) or code in _DAMAGE):
                self._set_aside()
                return self._use(action, retry=False)
            raise StorageError(
                f"Cannot use the score cache in {self.path.parent} ({error}). What it holds is safe. "
                "If the disk is full, free some space; or use --cache DIR or --no-cache."
            ) from error

    def _set_aside(self) -> None:
        aside = self.path.with_suffix(f".damaged-{time.time_ns()}")
        with suppress(FileNotFoundError):  # another run was first
            self.path.rename(aside)
            Path(f"{self.path}-journal").unlink()
        self._warn(f"The score cache was damaged. It is set aside as {aside}, and its scores are computed again.")


def _checksum(key: bytes, value: float) -> int:
    return zlib.crc32(key + struct.pack("<d", value + 0.0))  # SQLite does not keep the sign of zero


def weights_hash(model: LoadedModel) -> str:
    """Returns the identity of a network: its weights as loaded, and the settings that give them meaning.

    Where those do not say all, as of an adapter's scale or of weights on disk, its files count too.
    """
    network = model.network
    tensors = sorted([*model.network.named_parameters(), *model.network.named_buffers()])
    incidental = ("_name_or_path", "transformers_version")
    settings = {key: value for key, value in network.config.to_dict().items() if key not in incidental}
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    is_own_code = not type(network).__module__.startswith("transformers.")
    if model.base or model.quantization or is_own_code or any(tensor.is_meta for _, tensor in tensors):
        digest.update(f"{model.revision} {model.base} {parse_name(model.name).gguf}".encode())
    for key, tensor in tensors:
        digest.update(key.encode())
        if type(tensor) in (torch.Tensor, torch.nn.Parameter) and not tensor.is_meta:
            digest.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()

"""run.json: what a run was, how it ended, and what its numbers depend on."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from trainer import __version__, migrate
from trainer.errors import ClozeprobeError, InputError
from trainer.validation import first_fault

State = Literal["running", "interrupted", "failed", "partial", "finished"]
Counts = dict[str, dict[str, int]]  # by stage, and then by what was counted


class ModelEntry(BaseModel):
    model: str
    revision: str
    start_token: str | None = None  # of a causal model
    base: str | None = None  # of an adapter, as NAME@REVISION
    quantization: str | None = None
    strips_accents: bool = False
    chat_template: str | None = None  # its hash, where it was used
    chat_input: str | None = None  # what it made of a prompt and a text

    @property
    def identity(self) -> tuple[str | None, ...]:
        return self.revision, self.base, self.chat_template


class LostModel(BaseModel):
    model: str
    reason: str


class DataFile(BaseModel):
    name: str
    sha256: str
    release: str | None = None  # of Universal Dependencies, where the treebank was downloaded


class Record(BaseModel):
    model_config = ConfigDict(extra="allow")  # a study's own facts stand beside these

    format_version: int = migrate.FORMAT_VERSION
    state: State
    command: str
    study: str
    id: str
    started: str
    ended: str | None = None
    error: str | None = None
    seeds: dict[str, int | list[int]]
    models: list[ModelEntry]
    skipped_models: list[LostModel] = []
    failed_models: list[LostModel] = []
    counts: Counts = {}
    notices: list[str] = []
    cautions: list[str] = []  # the notices that change how the numbers are read
    signatures: list[str] = []
    data: list[DataFile]
    data_hash: str
    language: str | None = None  # the data's codes, with spaces between them, where they are known
    demonstration: bool
    skipped_input: list[str] = []
    columns: dict[str, dict[str, str]] = {}  # by table: the column that was read for each role
    versions: dict[str, str]
    precision: str
    device: str
    processes: int
    slurm_job: str | None = None
    trust_remote_code: bool = False
    settings: dict[str, Any]  # config.yaml as it was written, since that file may be edited; empty if they are lost
    files: list[str] = []  # what the run wrote, and so may delete

    @classmethod
    def read(cls, path: Path) -> "Record":
        fix = "Restore it, or repeat the run with --overwrite or in another folder."
        try:
            stored = json.loads(path.read_text(encoding="utf-8-sig"))
            if stored["format_version"] > migrate.FORMAT_VERSION:
                raise ClozeprobeError(f"{path.parent} was written by a newer clozeprobe. Upgrade to open it.")
            return cls.model_validate(migrate.record(stored, path.parent))
        except ValidationError as error:
            key, _ = first_fault(error)
            raise InputError(str(path), None, f"is damaged: its '{key}' is missing or wrong. {fix}") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(str(path), getattr(error, "lineno", None), f"is damaged. {fix}") from None

    @property
    def facts(self) -> dict[str, Any]:
        assert self.model_extra is not None
        return self.model_extra

    @property
    def has_results(self) -> bool:
        return self.state in ("finished", "partial")

    @property
    def models_with_results(self) -> list[ModelEntry]:
        failed = {entry.model for entry in self.failed_models}
        return [entry for entry in self.models if entry.model not in failed]

    def revision(self, model: str) -> str:
        return next(entry.revision for entry in self.models if entry.model == model)

    def signature(self, model: str, method: str, **details: object) -> str:
        entry = next(entry for entry in self.models if entry.model == model)
        details |= {"base": entry.base and _short(entry.base), "quantized": entry.quantization}
        details |= {"chat": entry.chat_template, "code": "remote" if self.trust_remote_code else None}
        parts = {
            "clozeprobe": __version__,
            "model": _short(f"{model}@{entry.revision}"),
            "method": method,
            **{key: value for key, value in details.items() if value is not None},
            "seed": self.seeds["data"],
            "precision": self.precision,
            "data": self.data_hash[:12],
        }
        return "|".join(f"{key}:{value}" for key, value in parts.items())


def _short(revised: str) -> str:
    name, _, revision = revised.rpartition("@")
    return f"{name}@{revision.removeprefix('sha256:')[:8]}"


def hash_of_rows(rows: Iterable[Any]) -> str:
    """Returns a hash of the rows that a run's models see, whatever their order."""
    digests = sorted(hashlib.sha256(json.dumps(row).encode()).digest() for row in rows)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")

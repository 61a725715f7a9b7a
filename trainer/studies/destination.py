"""Which folder a run goes to. Results that are there already are never replaced unasked."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError
from trainer.reporting import files
from trainer.reporting.folder import FINISHED, PARTIAL, RunFolder, run_entries

RUNS = Path("runs")
# These change no result, so a run may go on under other values of them.
_INCIDENTAL = ("wandb", "checkpoint_minutes", "skip_unavailable", "cache", "no_cache", "batch_tokens")


def earlier_run(settings: RunSettings, command: str, config: dict[str, Any]) -> RunFolder | None:
    """The run to resume, if one was asked for. Raises if the folder holds something that would be lost."""
    resume = getattr(settings, "resume", False)
    if resume and settings.overwrite:
        raise ClozeprobeError("--resume keeps a run and --overwrite replaces it. Give one of them.")
    path = Path(settings.out) if settings.out else None
    files.check_writable(path or RUNS, folder=True)
    if path is None:
        return _latest(command, config) if resume else None
    if not (path / "run.json").exists():
        if entries := run_entries(path):
            raise ClozeprobeError(f"{path} is no run folder, but holds {entries[0].name}. Choose another --out.")
        return None
    _check_inputs_are_elsewhere(settings, path)
    if settings.overwrite:
        return None
    run = RunFolder.open(path)
    state, different = run.record["state"], _differences(run, command, config)
    cure = "Choose another --out, or add --overwrite to replace it."
    if resume and state != FINISHED and "data" in different:
        different.remove("data")  # the files may have moved; `check_same_inputs` compares what is in them
    if resume and different:
        raise ClozeprobeError(
            f"The run in {path} has other settings ({', '.join(different)}). "
            f"Resume it with --config {path / 'config.yaml'}."
        )
    if resume:
        return run
    if state == FINISHED or (state == PARTIAL and different):
        raise ClozeprobeError(f"{path} holds a finished run. {cure}")
    if run.record["command"] == "train":
        raise ClozeprobeError(f"{path} holds an unfinished training run. Add --resume to go on with it. {cure}")
    return None


def new_folder(study: str) -> Path:
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{study}"
    for number in itertools.count(1):
        path = RUNS / (stem if number == 1 else f"{stem}-{number}")
        try:
            path.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    lock = filelock.FileLock(path / ".lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise ClozeprobeError(f"Another run is writing to {path}. Wait for it, or choose another --out.") from None
    try:
        yield
    finally:
        lock.release()
        (path / ".lock").unlink(missing_ok=True)


def check_same_inputs(earlier: RunFolder, record: dict[str, Any]) -> None:
    revisions = {entry["model"]: entry["revision"] for entry in earlier.record["models"]}
    changed = [e["model"] for e in record["models"] if revisions.get(e["model"], e["revision"]) != e["revision"]]
    if changed or earlier.record["data_hash"] != record["data_hash"]:
        what = changed[0] if changed else "The data"
        raise ClozeprobeError(f"{what} has changed since the run in {earlier.path} began, so it cannot be resumed.")


def _latest(command: str, config: dict[str, Any]) -> RunFolder:
    for record in sorted(RUNS.glob("*/run.json"), key=lambda path: path.stat().st_mtime, reverse=True):
        try:
            if not _differences(run := RunFolder.open(record.parent), command, config):
                return run
        except ClozeprobeError:
            continue
    raise ClozeprobeError(f"No run under {RUNS}/ has these settings. Name the one to resume with --out DIR.")


def _differences(run: RunFolder, command: str, config: dict[str, Any]) -> list[str]:
    if run.record["command"] != command:
        return ["command"]
    return [key for key, value in config.items() if key not in _INCIDENTAL and run.config.get(key, value) != value]


def _check_inputs_are_elsewhere(settings: RunSettings, path: Path) -> None:
    replaced = [entry.resolve() for entry in run_entries(path)]
    for given in (*settings.data, *settings.models):
        if any(Path(given).resolve().is_relative_to(entry) for entry in replaced):
            raise ClozeprobeError(
                f"{given} is part of the run in {path}, which would be replaced. Choose another --out."
            )

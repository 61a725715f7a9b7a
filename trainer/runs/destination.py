"""Chooses and locks a run's folder, and decides whether to resume, replace or refuse a run that is there."""

import itertools
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError
from trainer.reporting import files
from trainer.runs import resuming
from trainer.runs.folder import owned_files, run_like_entries
from trainer.runs.record import Record
from trainer.runtime import environment

RUNS = Path("runs")


def chosen_folder(settings: RunSettings, command: str, keep: bool) -> Path | None:
    """Returns the run folder that the user means, or None for a new one.

    With `keep`, a new one goes under runs/. It is false in a call from Python, which then uses a temporary folder.
    """
    resume = getattr(settings, "resume", False)
    if resume and settings.overwrite:
        raise ClozeprobeError("--resume keeps a run and --overwrite replaces it. Give one of them.")
    if settings.out or keep:
        files.check_writable(Path(settings.out or RUNS).expanduser(), folder=True)
    if settings.out:
        return Path(settings.out).expanduser()
    if resume or (keep and environment.was_requeued()):
        for path in sorted(RUNS.glob("*/run.json"), key=lambda path: path.stat().st_mtime, reverse=True):
            with suppress(ClozeprobeError):
                record = Record.read(path)
                if (resume or _is_requeued(record)) and not resuming.differences(
                    path.parent, record, settings, command
                ):
                    return path.parent
    if resume:
        raise ClozeprobeError(f"No run under {RUNS}/ has these settings. Name the one to resume with --out DIR.")
    return None


def earlier_run(path: Path, settings: RunSettings, command: str) -> Record | None:
    """Returns the run to go on with, if any. Raises if the folder holds something that would be lost."""
    if not (path / "run.json").exists():
        if entries := run_like_entries(path):
            raise ClozeprobeError(f"{path} is no run folder, but holds {entries[0]}. Choose another --out.")
        return None
    _check_inputs_are_elsewhere(settings, path)
    # A job that SLURM has requeued resumes its own run, even with --overwrite.
    if settings.overwrite and not environment.was_requeued():
        return None
    record = Record.read(path / "run.json")
    if getattr(settings, "resume", False) or _is_requeued(record):
        resuming.check_settings(path, record, settings, command)
        return record
    if settings.overwrite:
        return None
    fix = "Choose another --out, or add --overwrite to replace it."
    if record.state == "finished" or (record.has_results and resuming.differences(path, record, settings, command)):
        raise ClozeprobeError(f"{path} holds a finished run. {fix}")
    if record.command == "train":
        raise ClozeprobeError(f"{path} holds an unfinished training run. Add --resume to go on with it. {fix}")
    return record if record.has_results else None  # some models failed, and the same command tries them again


@contextmanager
def locked(path: Path | None, study: str, keep: bool) -> Iterator[Path]:
    """Yields the folder, locked for this run alone. One that is not to be kept is deleted afterwards."""
    if path is None and not keep:
        with tempfile.TemporaryDirectory(prefix="clozeprobe-", ignore_cleanup_errors=True) as scratch:
            yield Path(scratch)
        return
    path = path or _new_folder(study)
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / ".lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise ClozeprobeError(f"Another run is writing to {path}. Wait for it, or choose another --out.") from None
    try:
        yield path
    finally:
        # Once the lock is released, its file may belong to another run. Windows deletes it on release.
        with suppress(OSError):
            (path / ".lock").unlink()
        lock.release()


def _is_requeued(record: Record) -> bool:
    return environment.was_requeued() and record.slurm_job == environment.slurm_job()


def _new_folder(study: str) -> Path:
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{study}"
    for number in itertools.count(1):
        path = RUNS / (stem if number == 1 else f"{stem}-{number}")
        with suppress(FileExistsError):
            path.mkdir(parents=True)
            break
    return path


def _check_inputs_are_elsewhere(settings: RunSettings, path: Path) -> None:
    replaced = [(path / name).resolve() for name in owned_files(path)]
    for given in (*settings.data, *getattr(settings, "models", [])):
        place = Path(given).resolve()
        if any(place.is_relative_to(entry) or place == entry.parent for entry in replaced):
            raise ClozeprobeError(
                f"{given} is part of the run in {path}, which would be replaced. Choose another --out."
            )

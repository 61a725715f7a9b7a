"""A run folder while it is written. It lists each file as its own first, and never touches another."""

import itertools
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from trainer import migrate
from trainer.config.files import to_yaml
from trainer.errors import ClozeprobeError
from trainer.reporting import files
from trainer.runs.record import Record

_ROOMS = ("models", "checkpoints", "steps", "tables", "figures")


class RunFolder:
    def __init__(self, path: Path, record: Record) -> None:
        self.path = path
        self.record = record

    def claim(self, *names: str) -> Path:
        """Lists files or whole folders as the run's, and gives the first one's path. A user's own is moved aside."""
        owned = self.record.files
        new = [name for name in names if name not in owned]
        for name in new:
            if (self.path / name).exists():
                self.record.notices.append(f"Your own {name} is now {_moved_aside(self.path / name).name}.")
        if new:
            self.record.files = owned + new
            self.save_record()
        return self.path / names[0]

    def adopt(self, source: Path, name: str) -> None:
        """Moves a finished folder into place whole. What a user later adds to it stays theirs."""
        target = self.path / name
        if target.exists():
            self.record.notices.append(f"What was in {name} is now in {_moved_aside(target).name}.")
        self.claim(*(f"{name}/{path.name}" for path in sorted(source.iterdir())))
        target.parent.mkdir(exist_ok=True)
        source.rename(target)

    def write(self, name: str, frame: pd.DataFrame) -> None:
        files.write_table(self.claim(name), frame)

    def save_record(self) -> None:
        files.write_json(self.path / "run.json", self.record.model_dump(exclude_none=True))

    def save_config(self) -> None:
        files.write_text(self.claim("config.yaml"), to_yaml(self.record.settings))


def run_like_entries(path: Path) -> list[str]:
    """Returns what a folder holds under the names that most runs write."""
    return sorted([*migrate.unlisted_files(path), *(name for name in _ROOMS if (path / name).exists())])


def owned_files(path: Path) -> list[str]:
    """Returns what the run in a folder wrote, run.json aside. If that is damaged, only the usual names tell."""
    try:
        record = Record.read(path / "run.json")
    except ClozeprobeError:
        return migrate.unlisted_files(path)
    # run.json may come from someone else, and must not name a file outside its folder.
    return [name for name in record.files if path.resolve() in (path / name).resolve().parents]


def delete(path: Path, names: Iterable[str]) -> None:
    """Deletes these files and folders, half-written ones, and the folders that are left empty."""
    for entry in [*(path / name for name in names), *path.glob(f".*{files.PARTIAL}")]:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink(missing_ok=True)
        for parent in entry.relative_to(path).parents[:-1]:
            with suppress(OSError):  # it still holds something
                (path / parent).rmdir()


def _moved_aside(path: Path) -> Path:
    names = (path.with_name(f"yours-{number}-{path.name}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))

"""A run folder while it is written. It lists each file as its own first, and never touches another."""

import itertools
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from trainer.config.files import to_yaml
from trainer.errors import ClozeprobeError
from trainer.reporting import files
from trainer.reporting.cells import folder_names
from trainer.runs.record import Record

# Runs of 0.1.0 list no files. These are all the names that they wrote.
_FIRST_TOP = re.compile(
    r"(scores|words|summary|contrasts|pairs|ratios|matched_pairs|regressions|extremes|repetition|examples|metrics"
    r"|steps|predictions|baselines|results|breakdown|test_pairs)\.csv|(scores|tokens)\.parquet"
    r"|config\.yaml|report\.html|wandb"
)
_FIRST_INNER = re.compile(
    r"tables/(order|pronoun|accent|(pronoun|breakdown)_accent|breakdown|corpus_ratio|counts|summary|table[123]|pairs"
    r"|harder_tests|regressions|extremes|pair_accuracy|sampled|conditions|models|epochs_\d+|results|tests|confusion)"
    r"\.(tex|md)|figures/(accent|distributions|nested_minus_flat|pairs|loss)\.(pdf|svg)"
)
_FIRST_EXPORTED = re.compile(
    r"(config|generation_config|training|tokenizer|tokenizer_config)\.json|model[\w.-]*\.safetensors(\.index\.json)?"
    r"|chat_template\.jinja"
)
_ROOMS = ("models", "checkpoints", "tables", "figures")


class RunFolder:
    def __init__(self, path: Path, record: Record) -> None:
        self.path, self.record = path, record

    def claim(self, *names: str) -> Path:
        """Lists files or whole folders as the run's, and gives the first one's path. A user's own is moved aside."""
        owned = self.record.files or []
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


def run_like_entries(path: Path) -> list[Path]:
    """Returns what a folder holds under the names that most runs write."""
    return sorted(one for one in path.glob("*") if _FIRST_TOP.fullmatch(one.name) or one.name in _ROOMS)


def owned_files(path: Path) -> list[str]:
    """Returns what the run in a folder wrote, run.json aside, as far as can still be told."""
    try:
        record = Record.read(path / "run.json")
    except ClozeprobeError:
        record = None
    if record and record.files is not None:
        # run.json may come from someone else, and must not name a file outside its folder.
        return [name for name in record.files if path.resolve() in (path / name).resolve().parents]
    present = [one.relative_to(path).as_posix() for one in (*path.glob("*"), *path.glob("[tf]*/*"))]
    names = [name for name in present if _FIRST_TOP.fullmatch(name) or _FIRST_INNER.fullmatch(name)]
    for fit in _first_fits(record) if record else ():
        exported = (one.name for one in (path / "models" / fit).glob("*") if _FIRST_EXPORTED.fullmatch(one.name))
        names += [f"checkpoints/{fit}", *(f"models/{fit}/{name}" for name in exported)]
    return names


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


def _first_fits(record: Record) -> list[str]:
    seeds, models = record.seeds.get("fits"), [entry.model for entry in record.models]
    names = folder_names(models).values()
    return [f"{name}-seed{seed}" for name in names for seed in seeds] if isinstance(seeds, list) else []


def _moved_aside(path: Path) -> Path:
    names = (path.with_name(f"yours-{number}-{path.name}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))

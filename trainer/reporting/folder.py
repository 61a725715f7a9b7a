"""The run folder: the record from which every report is made."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from trainer.errors import ClozeprobeError, InputError
from trainer.reporting import files

FORMAT_VERSION = 1
RUNNING, INTERRUPTED, FAILED, PARTIAL, FINISHED = "running", "interrupted", "failed", "partial", "finished"
# All that a run writes. Anything else in its folder is the user's, and is left alone.
_OURS = re.compile(
    r"(scores|words|summary|contrasts|pairs|ratios|matched_pairs|regressions|extremes|repetition|examples|metrics"
    r"|steps|predictions|baselines|results|breakdown|test_pairs)\.csv|(scores|tokens)\.parquet"
    rf"|config\.yaml|report\.html|models|checkpoints|tables|figures|wandb|\..*\{files.PARTIAL}"
)


@dataclass
class RunFolder:
    path: Path
    record: dict[str, Any]  # run.json
    config: dict[str, Any]  # config.yaml

    @classmethod
    def open(cls, path: Path) -> "RunFolder":
        if not (path / "run.json").is_file():
            raise ClozeprobeError(f"{path} is not a run folder: it has no run.json.")
        try:
            record = json.loads((path / "run.json").read_text(encoding="utf-8-sig"))
            if record["format_version"] > FORMAT_VERSION:
                raise ClozeprobeError(f"{path} was written by a newer clozeprobe. Upgrade to open it.")
            record["state"], record["command"]
        except (ValueError, KeyError, TypeError) as error:
            message = "is damaged. Restore it, or repeat the run in another folder."
            raise InputError(str(path / "run.json"), getattr(error, "lineno", None), message) from None
        try:
            config = dict(yaml.safe_load((path / "config.yaml").read_text(encoding="utf-8-sig")))
        except (OSError, ValueError, TypeError, yaml.YAMLError):
            config = {}  # the tables can be read without it
        return cls(path, record, config)

    @property
    def models(self) -> list[str]:
        """Those with results, in the user's order."""
        failed = {entry["model"] for entry in self.record["failed_models"]}
        return [entry["model"] for entry in self.record["models"] if entry["model"] not in failed]

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def read(self, name: str) -> pd.DataFrame:
        try:
            return files.read_table(self.path / name)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
            raise InputError(str(self.path / name), None, f"cannot be read ({cause}). Repeat the run.") from None

    def write(self, name: str, frame: pd.DataFrame) -> None:
        files.write_table(self.path / name, frame)

    def save_record(self, **changes: Any) -> None:
        self.record.update(changes)
        files.write_json(self.path / "run.json", self.record)

    def save_config(self) -> None:
        text = yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True)
        files.write_text(self.path / "config.yaml", text)

    def clear(self) -> None:
        for entry in run_entries(self.path):
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def run_entries(path: Path) -> list[Path]:
    """What is in a folder under the names that a run writes, run.json aside."""
    return sorted(entry for entry in path.iterdir() if _OURS.fullmatch(entry.name)) if path.is_dir() else []

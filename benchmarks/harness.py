"""Each contender runs in a process of its own, so that its peak memory is its own."""

import argparse
import json
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.read import stream_texts
from trainer.corpora.sources import resolve
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal
from trainer.seeding import seeded_order

ROOT = Path(__file__).resolve().parent.parent
MBERT = "google-bert/bert-base-multilingual-cased"


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float  # the peak resident memory of the whole process
    answer: Any

    def cells(self) -> dict[str, str]:
        return {"seconds": f"{self.seconds:.1f}", "peak GB": f"{self.gigabytes:.2f}"}


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", default="UD_Spanish-GSD", help="a treebank")
    return parser


def sentences(data: str) -> list[str]:
    """A treebank's distinct sentences, in a seeded order."""
    return seeded_order(stream_texts(resolve([data]), Columns(), ReadLog()), 0, "benchmark")


def measure(contender: str, python: str | Path = sys.executable, **job: Any) -> Measured:
    """Runs the function of that name in contenders.py."""
    command = [str(python), "-m", "benchmarks.contenders", contender]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, cwd=ROOT, check=False)
    if done.returncode:
        raise SystemExit(f"{contender} failed:\n{done.stderr[-3000:]}")
    measured = Measured(**json.loads(done.stdout.splitlines()[-1]))
    print(f"{contender}: {measured.seconds:.1f} s, {measured.gigabytes:.2f} GB", file=sys.stderr)
    return measured


def show(title: str, rows: Sequence[dict[str, str]]) -> None:
    Terminal().table(Table("", title, list(rows), f"{os.cpu_count()} cores, {platform.platform()}, float32."))

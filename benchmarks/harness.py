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

import numpy as np

from trainer.corpora.columns import Columns
from trainer.corpora.items import BAD, GOOD
from trainer.corpora.log import ReadLog
from trainer.corpora.read import read_items, stream_texts
from trainer.corpora.sources import resolve
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal
from trainer.seeding import seeded_order

ROOT = Path(__file__).resolve().parent.parent
MBERT = "google-bert/bert-base-multilingual-cased"
SMALL_BERT = "google/bert_uncased_L-2_H-128_A-2"
GPT2 = "openai-community/gpt2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M"
MINICONS = ROOT / ".venv-minicons" / "bin" / "python"
LM_EVAL = ROOT / ".venv-lm-eval" / "bin" / "python"
TOLERANCE = 0.002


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


def minimal_pairs(data: str, count: int | None) -> list[tuple[str, str]]:
    """A seeded sample of (good, bad)."""
    items = read_items(resolve([data]), Columns(), ReadLog())
    texts = items.set_index(["item_id", "condition"])["text"].to_dict()
    return [(texts[key, GOOD], texts[key, BAD]) for key in seeded_order(items["item_id"], 0, "benchmark")[:count]]


def measure(contender: str, python: str | Path = sys.executable, **job: Any) -> Measured:
    """Runs the function of that name in contenders.py or training_contenders.py."""
    command = [str(python), "-m", "benchmarks.contenders", contender]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, cwd=ROOT, check=False)
    if done.returncode:
        raise SystemExit(f"{contender} failed:\n{done.stderr[-3000:]}")
    measured = Measured(**json.loads(done.stdout.splitlines()[-1]))
    print(f"{contender}: {measured.seconds:.1f} s, {measured.gigabytes:.2f} GB", file=sys.stderr)
    return measured


def compared(label: str, ours: Measured, theirs: Measured, method: str | None = "pll") -> dict[str, str]:
    """The two must agree on `method`, unless they compute different scores."""
    row = {"contender": label} | theirs.cells() | {"times ours": f"{theirs.seconds / ours.seconds:.2f}"}
    if method is None:
        return row
    gap = np.abs(np.subtract(ours.answer[method], theirs.answer)).max()
    if not gap <= TOLERANCE:
        raise SystemExit(f"{label}: the scores differ by {gap:.4f}.")
    return row | {"largest gap": f"{gap:.1e}"}


def beside(rival: str, ours: Measured, by_batch: dict[int, Measured], method: str | None) -> list[dict[str, str]]:
    """Its fastest batch size comes first."""
    ranked = sorted(by_batch, key=lambda size: by_batch[size].seconds)
    theirs = [compared(f"{rival}, batch {size}", ours, by_batch[size], method) for size in ranked]
    return [{"contender": "clozeprobe"} | ours.cells(), *theirs]


def show(title: str, rows: Sequence[dict[str, str]]) -> None:
    Terminal().table(Table("", title, list(rows), f"{os.cpu_count()} cores, {platform.platform()}."))

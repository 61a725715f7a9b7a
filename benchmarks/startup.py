"""`evaluate.py` on one sentence under a tiny model, beside loading that model with transformers alone."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import ROOT, show
from benchmarks.waiting import save_tiny_model

LOADING = """
from transformers import AutoModelForMaskedLM, AutoTokenizer
AutoTokenizer.from_pretrained("tiny")
AutoModelForMaskedLM.from_pretrained("tiny")
"""
EVALUATE = [str(ROOT / "evaluate.py"), "--data", "one.txt", "--models", "tiny", "--no-cache", "--out", "run"]
CONTENDERS = {
    "transformers alone": ["-c", LOADING],
    "evaluate.py": [*EVALUATE, "--overwrite", "--wandb.mode", "offline"],
    "evaluate.py, with wandb disabled": [*EVALUATE, "--overwrite", "--wandb.mode", "disabled"],
}


def seconds_of(words: list[str], folder: Path) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    times: dict[str, list[float]] = {name: [] for name in CONTENDERS}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["CLOZEPROBE_CACHE_DIR"] = scratch
        save_tiny_model(folder / "tiny", ["comí", "ayer", "."])
        (folder / "one.txt").write_text("comí ayer.\n", encoding="utf-8")
        for _ in range(options.repeats):  # in turns, so that a slow spell falls on all alike
            for name, words in CONTENDERS.items():
                times[name].append(seconds_of(words, folder))
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    rows = [
        {"contender": name, "seconds": f"{seconds:.1f}", "ratio": f"{seconds / medians['transformers alone']:.2f}"}
        for name, seconds in medians.items()
    ]
    show(f"One sentence under a tiny model, median of {options.repeats}", rows)


if __name__ == "__main__":
    main()

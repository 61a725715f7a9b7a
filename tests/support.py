"""Helpers that several test files use."""

import html
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests/corpora/cases"
SHARED = Path(os.environ.get("CLOZEPROBE_TEST_DATA", ROOT.parent / "shared"))


def shared(relative):
    """A path in the folder of published data, which the project may not ship."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs published data at {path}")
    return path


def table(path):
    return pd.read_csv(path, dtype={"item_id": str, "source_id": str})


def record(folder):
    return json.loads(Path(folder, "run.json").read_text(encoding="utf-8"))


def write(path, *lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)


def running_sample():
    """The Spanish sample, marked as running text."""
    return write("es_running.conllu", "# newdoc", (ROOT / "data/samples/es_sample.conllu").read_text(encoding="utf-8"))


def start(script, *words, **options):
    """`python train.py` or `python evaluate.py`, as a process of its own."""
    command = [sys.executable, str(ROOT / script), *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == status, err
    assert "Traceback" not in err
    return out, err


def wait_for(condition, process):
    deadline = time.monotonic() + 240
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.stderr.read()
        time.sleep(0.02)


def report(folder):
    """The text of a run's report, as a reader has it with every fold open."""
    page = Path(folder, "report.html").read_text(encoding="utf-8")
    return html.unescape(re.sub(r"<[^>]*>", " ", page))


def revisions(folder):
    return [(entry["model"], entry["revision"]) for entry in record(folder)["models"]]

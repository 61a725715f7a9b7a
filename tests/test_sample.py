"""The bundled samples are what their README says."""

import csv
import subprocess
import sys
from collections import Counter
from pathlib import Path

import conllu

SAMPLE = Path(__file__).resolve().parents[1] / "data" / "samples" / "es_sample.conllu"


def validate(path: Path) -> tuple[int, str]:
    """Run the official UD validator at level 2 and return its exit status and report."""
    result = subprocess.run(
        [sys.executable, "-X", "utf8", "-m", "udtools.cli", "--lang", "es", "--level", "2", str(path)],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=False,
    )
    return result.returncode, result.stdout + result.stderr


def test_sample_passes_the_ud_validator() -> None:
    status, report = validate(SAMPLE)
    assert status == 0, report
    assert "PASSED" in report


def test_validator_rejects_a_broken_copy(tmp_path: Path) -> None:
    broken = tmp_path / "broken.conllu"
    text = SAMPLE.read_text(encoding="utf-8")
    broken.write_text(text.replace("\tNOUN\t", "\tTHING\t", 1), encoding="utf-8", newline="\n")
    status, report = validate(broken)
    assert status != 0
    assert "unknown-upos" in report


def test_sample_has_enough_distinct_sentences() -> None:
    sentences = conllu.parse(SAMPLE.read_text(encoding="utf-8"))
    assert len({sentence.metadata["text"] for sentence in sentences}) >= 120


def test_german_pairs_are_short_balanced_and_differ_in_order_alone() -> None:
    with SAMPLE.with_name("de_pairs.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert Counter(row["original"] for row in rows) == {"english": 50, "other": 50}
    assert len({row[side] for row in rows for side in ("english", "other")}) == 200
    for row in rows:
        english, other = (sorted(row[side].lower().split()) for side in ("english", "other"))
        assert english == other and 6 <= len(english) <= 10

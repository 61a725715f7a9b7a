"""The bundled samples are what their README says."""

import csv
import subprocess
import sys
from collections import Counter
from pathlib import Path

import conllu

from trainer.corpora.log import ReadLog
from trainer.corpora.sources import resolve
from trainer.corpora.treebank import read_treebanks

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


def test_sample_passes_the_ud_validator(tmp_path):
    broken = tmp_path / "broken.conllu"
    broken.write_text(SAMPLE.read_text(encoding="utf-8").replace("\tNOUN\t", "\tTHING\t", 1), "utf-8", newline="\n")
    (status, report), (status_if_broken, _) = validate(SAMPLE), validate(broken)
    assert (status, status_if_broken) == (0, 1), report


def test_the_short_sentences_pass_it_too_and_are_varied():
    short = SAMPLE.with_name("es_short.conllu")
    status, report = validate(short)
    assert status == 0, report
    sentences = [sentence for _, sentence in read_treebanks(resolve(["sample", "sample-short"]), ReadLog())]
    # No two are one frame with another word in it, so no split can part a template.
    frames = []
    for sentence in sentences:
        words = sentence.text.casefold().rstrip(".?").split()
        frames += {(*words[:place], "_", *words[place + 1 :]) for place in range(len(words))} if words[3:] else ()
    assert len(sentences) == 744 and [frame for frame, count in Counter(frames).items() if count > 1] == []


def test_our_reader_and_conllu_agree_on_the_samples_150_distinct_sentences():
    theirs = conllu.parse(SAMPLE.read_text(encoding="utf-8"))
    ours = [sentence for _, sentence in read_treebanks(resolve(["sample"]), ReadLog())]
    assert [one.text for one in ours] == [one.metadata["text"] for one in theirs]
    assert len({one.text for one in ours}) == 150
    for mine, other in zip(ours, theirs, strict=True):
        words = [(word["form"], word["head"], word["deprel"]) for word in other if isinstance(word["id"], int)]
        assert [(word.form, word.head, word.deprel) for word in mine.words] == words
        assert "".join(token.form + (" " if token.space_after else "") for token in mine.tokens).strip() == mine.text


def test_german_pairs_are_short_balanced_and_differ_in_order_alone() -> None:
    with SAMPLE.with_name("de_pairs.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert Counter(row["original"] for row in rows) == {"english": 50, "other": 50}
    assert len({row[side] for row in rows for side in ("english", "other")}) == 200
    for row in rows:
        english, other = (sorted(row[side].lower().split()) for side in ("english", "other"))
        assert english == other and 6 <= len(english) <= 10

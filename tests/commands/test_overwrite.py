"""No command replaces a file that its user may have edited, unless it is told to."""

from pathlib import Path

import pytest
from support import write


@pytest.mark.parametrize(
    ("words", "out"),
    [
        ("pairs --data sample", "mine.csv"),
        ("extract --data sample", "mine.csv"),
        ("fill --data blanks.txt --models bert", "mine.csv"),
        ("predict --data judgments.csv --model trained", "mine.csv"),
        ("report scored trained", "both/contrasts.csv"),
    ],
)
def test_an_existing_file_needs_overwrite(cli, stored, words, out):
    write("blanks.txt", "la ___ vino")
    Path(out).parent.mkdir(exist_ok=True)
    write(out, "edited")
    command = *words.split(), "--out", Path(out).parts[0]
    assert "add --overwrite" in cli(*command, status=2).err and Path(out).read_text() == "edited\n"
    cli(*command, "--overwrite")
    assert Path(out).read_text() != "edited\n"


def test_parse_refuses_before_it_looks_for_its_parser(cli):
    command = "parse", "--data", write("t.txt", "Vino."), "--parser", "none", "--out", write("t.conllu", "edited")
    assert "add --overwrite" in cli(*command, status=2).err

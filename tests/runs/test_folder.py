"""No run deletes another's results, or the user's files."""

import json
import shutil
from pathlib import Path

import pytest
from support import record, table, write

from trainer.runs import validation

pytestmark = pytest.mark.usefixtures("no_figures")
MINE = ["figures/mine.pdf", "tables/mine.tex", "models/mine/config.json", "models/bert-seed0/README.md", "notes.csv"]


def score(cli, *more, status=0):
    data = write("t.txt", "la casa", "de ayer")
    return cli("evaluate", "--data", data, "--models", "bert", "--methods", "pll", *more, status=status)


@pytest.mark.parametrize("age", ["released", "new"])
def test_overwriting_deletes_the_runs_files_and_no_other(cli, stored, age):
    if age == "new":
        cli("train", "--config", "trained/config.yaml", "--epochs", 1, "--out", "trained", "--overwrite")
    shutil.copytree("trained/models/bert-seed0", "trained/models/best")
    for name in [*MINE, "figures/distributions.svg" if age == "new" else "more.txt"]:
        Path("trained", name).parent.mkdir(parents=True, exist_ok=True)
        write(f"trained/{name}", "mine")
    score(cli, "--out", "trained", "--overwrite")
    assert all(Path("trained", name).read_text() == "mine\n" for name in MINE)
    assert Path("trained/models/best/model.safetensors").exists()
    assert [path.name for path in Path("trained/models/bert-seed0").iterdir()] == ["README.md"]
    assert not Path("trained/predictions.csv").exists() and not Path("trained/tables/results.md").exists()
    if age == "new":  # its name was needed
        assert Path("trained/figures/yours-1-distributions.svg").read_text() == "mine\n"
        assert "yours-1-distributions.svg" in str(record("trained")["notices"])


def test_a_record_cannot_name_a_file_outside_its_folder(cli, stored):
    outside = ["../judgments.csv", str(Path("bert").absolute()), "", "."]
    write("scored/run.json", json.dumps(record("scored") | {"files": outside}))
    score(cli, "--out", "scored", "--overwrite")
    assert Path("judgments.csv").exists() and Path("bert/config.json").exists()


def test_the_slower_of_two_runs_leaves_the_others_results(cli, stored, monkeypatch):
    new_record = validation.new_record

    def overtaken(*arguments):
        monkeypatch.setattr(validation, "new_record", new_record)
        score(cli, "--limit", 1, "--out", "r")
        return new_record(*arguments)

    monkeypatch.setattr(validation, "new_record", overtaken)
    assert "holds a finished run" in score(cli, "--out", "r", status=2).err
    assert len(table("r/scores.csv")) == 1 and record("r")["state"] == "finished"

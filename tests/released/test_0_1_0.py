"""What 0.1.0 stored still opens, repeats and resumes.

format1/ was written by 0.1.0, with a tiny random BERT and model-written phrases. Its reports are left out, and the
data's path in each config.yaml is made relative.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import record, report, revisions, table

HERE = Path(__file__).parent


@pytest.fixture
def stored(tmp_path, no_figures):
    shutil.copytree(HERE / "format1", tmp_path, dirs_exist_ok=True)


def test_runs_open_in_a_report(cli, stored):
    cli("report", "scored", "trained", "--out", "both")
    shown = report("both")
    assert f"{table('scored/summary.csv')['mean'][0]:.4f}" in shown and "baseline:char_ngrams" in shown


def test_a_config_repeats_its_run(cli, stored):
    cli("evaluate", "--config", "scored/config.yaml", "--out", "again")
    before, after = table("scored/scores.csv"), table("again/scores.csv")
    assert after["text"].equals(before["text"])
    np.testing.assert_allclose(after[["itct", "pll"]], before[["itct", "pll"]], atol=1e-4)
    assert revisions("again") == revisions("scored")


def test_an_exported_model_rates_as_it_did(cli, stored):
    cli("predict", "--model", "trained", "--data", "trained/predictions.csv", "--out", "rated.csv")
    before, after = table("trained/predictions.csv"), table("rated.csv")
    np.testing.assert_allclose(after["p_acceptable"], before["p_acceptable"], atol=1e-5)


def test_a_checkpoint_resumes_though_its_data_has_moved(cli, stored):
    Path("judgments.csv").rename(moved := Path("bert/judgments.csv"))
    cli("train", "--resume", "--out", "interrupted", "--data", moved)
    resumed, whole = table("interrupted/steps.csv"), table("trained/steps.csv")
    assert record("interrupted")["state"] == "finished" and resumed["step"].equals(whole["step"])
    assert resumed["loss"][:4].equals(whole["loss"][:4])  # later steps draw this machine's dropout


@pytest.mark.parametrize(
    ("changed", "old", "new", "named"),
    [("judgments.csv", "casa", "cama", "The data"), ("bert/tokenizer.json", '"casa"', '"cama"', "bert")],
)
def test_a_checkpoint_is_not_resumed_on_other_inputs(cli, stored, changed, old, new, named):
    Path(changed).write_bytes(Path(changed).read_bytes().replace(old.encode(), new.encode()))
    assert f"{named} has changed" in cli("train", "--resume", "--out", "interrupted", status=2).err


def test_a_damaged_checkpoint_is_refused_with_its_whole_cure(cli, stored):
    checkpoint = Path("interrupted/checkpoints/bert-seed0/last.ckpt")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    assert "finished ones are kept" in cli("train", "--resume", "--out", "interrupted", status=2).err
    shutil.rmtree(checkpoint.parent)
    cli("train", "--resume", "--out", "interrupted")
    assert table("interrupted/steps.csv")["step"].equals(table("trained/steps.csv")["step"])

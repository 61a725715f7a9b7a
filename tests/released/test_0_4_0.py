"""What users stored with 0.4.0 opens, whole.

0.4.0/ was written by that release, with the tiny BERT and the tables of the earlier ones. Its reports are left out, and
its paths are made relative.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
import treebanks
import yaml
from support import record, table

import trainer

HERE = Path(__file__).parent
TABLES = {
    "atlas": "margins tilts pull",
    "aligned": "rates contrasts pull",
    "prompts": "scores pairs",
    "prompted": "scores pairs",
    "minimal-pairs": "scores",
    "lora": "examples baselines",
    "lora-adapt": "start train_pairs test_pairs",
}
ESTIMATED_ANEW = "ci_low|ci_high|^(t|p|p_adjusted|detectable|note)$"
FINISHED = [*TABLES, "twins"]


@pytest.fixture(autouse=True)
def stored(cli, tmp_path, no_figures):
    shutil.copytree(HERE / "format1/bert", tmp_path / "bert")
    shutil.copy(HERE / "format1/judgments.csv", tmp_path)
    shutil.copy(HERE / "0.2.0/orders.csv", tmp_path)
    shutil.copytree(HERE / "0.4.0", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", FINISHED)
def test_a_run_opens_whole(name):
    run = trainer.load_run(name)
    assert run.finding and run.notices == record(name)["notices"] and "<table" in run._repr_html_()
    assert set(run.tables) == {path.stem for path in Path(name).iterdir() if path.suffix in (".csv", ".parquet")}
    assert run.config == yaml.safe_load(Path(name, "config.yaml").read_text())


def test_the_runs_open_in_one_report(cli):
    assert "9 run(s)" in cli("report", *FINISHED, "--out", "all").out


@pytest.mark.parametrize("name", TABLES)
def test_a_config_repeats_its_run(cli, name):
    cli(record(name)["command"], "--config", f"{name}/config.yaml", "--out", "again")
    assert record("again")["data_hash"] == record(name)["data_hash"]
    for each in TABLES[name].split():
        old, new = table(f"{name}/{each}.csv"), table(f"again/{each}.csv")
        old = old.drop(columns=old.filter(regex=ESTIMATED_ANEW)).replace("adjective_all", "adjective_noun", regex=True)
        pd.testing.assert_frame_equal(new[old.columns], old, check_dtype=False, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["twins", "lora"])
def test_an_exported_classifier_gives_what_it_gave(cli, name):
    cli("predict", "--model", name, "--data", f"{name}/predictions.csv", "--out", "rated.csv")
    before, after = (table(path)["p_acceptable"] for path in (f"{name}/predictions.csv", "rated.csv"))
    assert after.tolist() == pytest.approx(before.tolist(), abs=1e-5)


def test_an_exported_adapter_gives_what_it_gave_and_knows_its_base():
    [dose] = table("lora-adapt/doses.csv").to_dict("records")
    folder = f"lora-adapt/{dose['folder']}"
    run = trainer.evaluate(study="accent", data="lora-adapt/test_pairs.csv", models=folder)
    [skill] = run.tables["skill"][["preference", "log_prob_per_character"]].to_numpy().tolist()
    assert skill == pytest.approx([dose["preference"], dose["skill"]], abs=1e-4)
    Path("chat/config.json").write_text(Path("chat/config.json").read_text().replace("1e-06", "0.1"))
    with pytest.raises(trainer.ClozeprobeError, match="chat has changed since"):
        trainer.Scorer(folder)


@pytest.mark.parametrize("name", ["twins", "lora", "lora-adapt"])
def test_a_checkpoint_resumes_where_it_stopped(cli, name):
    stopped = f"{name}-interrupted"
    [checkpoint] = Path(stopped).rglob("last.ckpt")
    history = torch.load(checkpoint, weights_only=True)["callbacks"]["History"]
    cli("train", "--resume", "--out", stopped)
    resumed, whole = table(f"{stopped}/steps.csv"), table(f"{name}/steps.csv")
    assert record(stopped)["state"] == "finished" and len(history["steps"]) < len(resumed)
    assert resumed["loss"].tolist() == pytest.approx(whole["loss"].tolist(), abs=1e-4)
    # An epoch that was run again would have taken another time.
    assert table(f"{stopped}/metrics.csv")["train_seconds"][0] == pytest.approx(history["epochs"][0]["train_seconds"])


def test_a_fit_keeps_splits_that_would_now_be_drawn_otherwise_and_says_so(cli):
    shown = cli("train", "--resume", "--out", "twins-interrupted")
    assert table("twins-interrupted/examples.csv").equals(table("twins/examples.csv"))
    assert "splits that it began with" in shown.out


def test_a_fit_on_the_atlas_resumes_under_the_name_that_its_order_had(cli):
    treebanks.save()
    cli("train", "--resume", "--out", "atlas-adapt-interrupted")
    resumed, whole = (table(f"{name}/steps.csv") for name in ("atlas-adapt-interrupted", "atlas-adapt"))
    assert resumed["loss"].tolist() == pytest.approx(whole["loss"].tolist(), abs=1e-4)
    assert table("atlas-adapt-interrupted/test_pairs.csv").equals(table("atlas-adapt/test_pairs.csv"))

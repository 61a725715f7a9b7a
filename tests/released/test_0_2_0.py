"""What 0.2.0 stored still opens, repeats and resumes.

0.2.0/ was written by that release, with the tiny BERT and the judgments of format1/. Its reports are left out, and
the data's paths are made relative.
"""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from support import record, revisions, table

import trainer

ESTIMATED_ANEW = re.compile(
    "signature|ci_low|ci_high|^(t|p|p_adjusted|detectable|note|direction|verdict|n_needed|n_units)$"
)
HERE = Path(__file__).parent
FINISHED = {"accent": "evaluate", "parts": "evaluate", "rates": "evaluate", "classifier": "train", "adapt": "train"}


@pytest.fixture
def stored(tmp_path, no_figures):
    for release in ("format1", "0.2.0"):
        shutil.copytree(HERE / release, tmp_path, dirs_exist_ok=True)


def assert_same_table(run, name):
    """A later release may add columns. Another machine rounds otherwise."""
    old = trainer.load_run(run).tables[name]
    new = trainer.load_run("again").tables[name]
    columns = [column for column in old if not ESTIMATED_ANEW.search(column)]
    if name == "rates":  # it counted no orders
        new = new[new["construction"].isin(old["construction"])]
    pd.testing.assert_frame_equal(new[columns], old[columns], check_dtype=False, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "figure"),
    [("accent", "0.930"), ("parts", "too few"), ("rates", "43.9%"), ("classifier", "1.000"), ("adapt", "-2.46")],
)
def test_a_run_opens_whole(cli, stored, name, figure):
    run = trainer.load_run(name)
    assert figure in run.finding and run.path == Path(name) and run.notices == record(name)["notices"]
    assert set(run.tables) >= {path.stem for path in Path(name).iterdir() if path.suffix in (".csv", ".parquet")}
    assert run.config.items() >= yaml.safe_load(Path(name, "config.yaml").read_text()).items()
    assert "<table" in run._repr_html_()


def test_runs_of_both_releases_open_in_one_report(cli, stored):
    shown = cli("report", *FINISHED, "scored", "trained", "--out", "all").out
    assert "7 run(s)" in shown and "trained, bert" in Path("all/tables/differences.md").read_text()


@pytest.mark.parametrize(
    ("name", "tables"),
    [
        ("accent", "scores matched_pairs contrasts pairs verdicts skill"),
        ("parts", "parts regions contrasts"),
        ("rates", "rates"),
        ("classifier", "examples baselines"),  # a fit draws this machine's dropout
        ("adapt", "start train_pairs test_pairs"),
    ],
)
def test_a_config_repeats_its_run(cli, stored, name, tables):
    cli(FINISHED[name], "--config", f"{name}/config.yaml", "--out", "again")
    for key in ("study", "data_hash"):
        assert record("again")[key] == record(name)[key]
    assert revisions("again") == revisions(name)
    for each in tables.split():
        assert_same_table(name, each)


def test_exported_models_give_what_they_gave(cli, stored):
    cli("predict", "--model", "classifier", "--data", "classifier/predictions.csv", "--out", "rated.csv")
    before, after = (table(path)["p_acceptable"] for path in ("classifier/predictions.csv", "rated.csv"))
    assert after.tolist() == pytest.approx(before.tolist(), abs=1e-5)

    [dose] = table("adapt/doses.csv").to_dict("records")
    run = trainer.evaluate(study="accent", data="adapt/test_pairs.csv", models=f"adapt/{dose['folder']}")
    [skill] = run.tables["skill"][["preference", "log_prob_per_character"]].to_numpy().tolist()
    assert skill == pytest.approx([dose["preference"], dose["skill"]], abs=1e-4)


@pytest.mark.parametrize("name", ["classifier", "adapt"])
def test_a_checkpoint_resumes_where_it_stopped(cli, stored, name):
    stopped = f"{name}-interrupted"
    [checkpoint] = Path(stopped).rglob("last.ckpt")
    [first_epoch] = torch.load(checkpoint, weights_only=True)["callbacks"]["History"]["epochs"]
    cli("train", "--resume", "--out", stopped)
    resumed, whole = table(f"{stopped}/steps.csv"), table(f"{name}/steps.csv")
    assert record(stopped)["state"] == "finished" and resumed["step"].equals(whole["step"])
    assert resumed["loss"][:4].equals(whole["loss"][:4])
    # An epoch that was run again would have taken another time.
    assert table(f"{stopped}/metrics.csv")["train_seconds"][0] == pytest.approx(first_epoch["train_seconds"])


def test_a_damaged_best_model_is_found_by_the_checksums_in_its_checkpoint(cli, stored):
    [weights] = Path("classifier-interrupted").glob("checkpoints/*/epoch-1/model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + b"1234")
    assert "model.safetensors: is damaged" in cli("train", "--resume", "--out", "classifier-interrupted", status=2).err

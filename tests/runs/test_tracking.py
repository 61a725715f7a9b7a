"""Real offline wandb runs, read back with wandb's own reader."""

import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import wandb
from support import record, table

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(autouse=True)
def logged_out(monkeypatch, tmp_path):
    for name in ("WANDB_MODE", "WANDB_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))


def leet(*words):
    command = [Path(sys.executable).with_name("wandb"), "leet", *map(str, words)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def runs_by_model(folder):
    found = {path: leet("summary", path) for path in Path(folder).glob("wandb/offline-run-*")}
    return {run["config"]["model"]: run | {"path": path} for path, run in found.items()}


def test_each_scored_model_is_a_run_with_the_same_keys(cli, model):
    models = model(), model("roberta")
    shown = cli("evaluate", "--models", *models, "--limit", 6, "--methods", "pll", "--out", "r")
    runs, summary = runs_by_model("r"), table("r/summary.csv").set_index("model")
    for name in models:
        assert runs[name]["summary"]["pll/mean"] == pytest.approx(summary.loc[name, "mean"])
        assert str(runs[name]["path"]) in shown.out.partition("wandb sync")[2]
        assert record("r")["id"].encode() in next(runs[name]["path"].glob("*.wandb")).read_bytes()
    assert {"comparison/summary", "comparison/contrasts", "Custom Chart Tables/charts/pll_mean_table"} <= set(
        runs[models[1]]["summary"]
    )
    assert list(Path("r/wandb/data").rglob("staging/*")), "tables must travel with the run folder"


def test_training_logs_every_step_and_epoch(cli, model):
    cli("train", "--models", model(), "--limit", 30, "--epochs", 2, "--seeds", 4, "--out", "r")
    [run] = runs_by_model("r").values()
    assert run["config"]["seed"] == 4 and "comparison/results" in run["summary"]
    assert run["summary"]["val/loss"] == pytest.approx(table("r/metrics.csv")["val_loss"].iloc[-1])
    history = leet("history", run["path"], "--keys", "train/loss")
    assert [row["train/loss"] for row in history["rows"]] == pytest.approx(table("r/steps.csv")["loss"].tolist())


def test_a_fit_logs_its_held_out_preference_as_it_goes(cli, model):
    flags = ["--adapt.english-share", 1, "--adapt.watch-every", 2, "--batch-size", 16, "--epochs", 1, "--lr", 0.01]
    cli("train", "--job", "adapt", "--data", "sample-de", "--models", model("gpt2"), *flags, "--out", "r")
    watched = table("r/steps.csv").dropna(subset="preference")
    histories = (
        leet("history", path, "--keys", "held_out/preference")
        for path in Path("r/wandb").glob("offline-run-*")
        if b"held_out" in next(path.glob("*.wandb")).read_bytes()
    )
    logged = [row["held_out/preference"] for history in histories for row in history["rows"]]
    assert watched["step"].tolist() == [1, 2, 4, 6] and logged == pytest.approx(watched["preference"].tolist())


def test_a_sweeps_test_result_is_on_the_run_of_the_chosen_setting(cli, model):
    cli("train", "--models", model(), "--limit", 20, "--epochs", 1, "--sweep.lr", 1e-3, 0.5, 0, "--out", "r")
    runs = [leet("summary", path) for path in Path("r/wandb").glob("offline-run-*")]
    [tested] = [run for run in runs if "test/accuracy" in run["summary"]]
    results = table("r/results.csv").query("split == 'test'")
    assert sorted(run["config"]["lr"] for run in runs) == [0, 1e-3, 0.5]
    assert tested["config"]["lr"] == table("r/sweep.csv").query("chosen")["lr"].item()
    assert tested["summary"]["test/accuracy"] == pytest.approx(results["accuracy"].iloc[0])


@pytest.mark.parametrize(("command", "modes"), [("offline", ["offline"]), ("disabled", [])])
@pytest.mark.parametrize("has_a_run", [False, True])
def test_wandbs_own_mode_decides_though_the_user_is_logged_in(cli, model, monkeypatch, command, modes, has_a_run):
    subprocess.run([Path(sys.executable).with_name("wandb"), command], capture_output=True, check=True)
    wandb.teardown()
    callers, asked = wandb.init() if has_a_run else None, []
    monkeypatch.setattr("trainer.runs.wandb_session._is_logged_in", lambda wandb: True)
    monkeypatch.setattr(wandb, "init", lambda **options: asked.append(options["mode"]) or MagicMock(offline=False))
    try:
        cli("evaluate", "--models", model(), "--limit", 2, "--out", "r")
    finally:
        if callers:
            callers.finish()
        wandb.teardown()
    assert asked == modes


@pytest.mark.parametrize("broken", ["init", "Table"])
def test_a_wandb_failure_loses_no_result(cli, model, monkeypatch, broken):
    monkeypatch.setattr(wandb, broken, lambda *given, **options: 1 / 0)
    shown = cli("evaluate", "--models", model(), "--limit", 3, "--out", "r")
    assert "wandb failed" in shown.err and record("r")["state"] == "finished" and len(table("r/scores.csv")) == 3


def test_a_logged_in_user_goes_online_and_falls_back_if_that_fails(cli, model, monkeypatch):
    modes, init = [], wandb.init

    def unreachable(**options):
        modes.append(options["mode"])
        return init(**options) if options["mode"] == "offline" else 1 / 0

    monkeypatch.setattr(wandb, "login", lambda prompt, verify: not prompt and not verify)
    monkeypatch.setattr(wandb, "init", unreachable)
    assert "wandb sync" in cli("evaluate", "--models", model(), "--limit", 3, "--out", "r").out
    assert modes == ["online", "offline"]


@pytest.mark.parametrize(("flag", "project"), [((), "mine"), (("--wandb.project", "flag"), "flag")])
def test_the_environment_names_the_project_and_finishing_has_a_limit(cli, model, monkeypatch, flag, project):
    asked = {}
    monkeypatch.setenv("WANDB_PROJECT", "mine")
    monkeypatch.setattr(wandb, "init", lambda **options: asked.update(options) or 1 / 0)
    cli("evaluate", "--models", model(), "--limit", 2, *flag, "--out", "r")
    assert asked["project"] == project and 0 < asked["settings"].finish_timeout <= 120


@pytest.mark.parametrize(("key", "mode"), [("a" * 40, "online"), (None, "offline")])
def test_a_run_of_the_callers_own_does_not_hide_that_they_are_logged_in(cli, model, monkeypatch, tmp_path, key, mode):
    from wandb.sdk.lib import wbauth

    modes = []
    monkeypatch.setenv("NETRC", str(tmp_path / "none"))
    monkeypatch.setenv("WANDB_API_KEY", key) if key else monkeypatch.delenv("WANDB_API_KEY", raising=False)
    monkeypatch.setattr(wandb, "run", MagicMock())
    monkeypatch.setattr(wandb, "init", lambda **options: modes.append(options["mode"]) or MagicMock(offline=False))
    try:
        cli("evaluate", "--models", model(), "--limit", 2, "--out", "r")
    finally:
        wbauth.unauthenticate_session()
        monkeypatch.undo()
        wandb.teardown()
    assert modes == [mode]

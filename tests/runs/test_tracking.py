"""Real offline wandb runs, read back with wandb's own reader."""

import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pandas as pd
import pytest
import wandb
from pytorch_lightning.loggers import WandbLogger
from support import ROOT, record, table, write
from trainers import plain_trainer

from trainer import AcceptabilityClassifier, ClozeDataModule, FrozenLM, ProDropDataModule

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


def examples_of(run):
    stored = json.loads((run["path"] / "files" / run["summary"]["examples"]["path"]).read_text(encoding="utf-8"))
    return pd.DataFrame(stored["data"], columns=stored["columns"]).set_index("id")


def artifacts_of(run):
    """The files of each artifact but wandb's own for tables, by its type."""
    command = [Path(sys.executable).with_name("wandb"), "leet", "inspect", "--json", run["path"]]
    records = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
    logged = [entry["artifact"] for entry in records if entry["type"] == "artifact"]
    files = {artifact["type"]: {file["path"] for file in artifact["manifest"]["contents"]} for artifact in logged}
    return {kind: names for kind, names in files.items() if kind != "run_table"}


def test_an_offline_runs_folder_names_its_model(cli, model):
    cli("evaluate", "--data", write("t.txt", "la casa"), "--models", model(), "--wandb.mode", "offline", "--out", "r")
    [folder] = Path("r/wandb").glob("offline-run-*")
    assert "-bert-" in folder.name


def test_a_scripts_run_and_a_users_own_log_the_same_curves_and_results(cli, model):
    flags = "--data", "sample", "--models", model(), "--limit", 40
    cli("train", *flags, "--epochs", 2, "--batch-size", 8, "--lr", 1e-3, "--select", "last", "--out", "fit")
    cli("evaluate", *flags, "--methods", "itct", "--out", "scored")
    logger = WandbLogger(save_dir="own", mode="offline")
    trainer = plain_trainer(max_epochs=2, gradient_clip_val=1.0, logger=logger)
    module, data = AcceptabilityClassifier(model(), 1e-3), ProDropDataModule("sample", model(), limit=40, batch_size=8)
    try:
        trainer.fit(module, data)
        trainer.test(module, data, verbose=False)
        plain_trainer(logger=logger).test(FrozenLM(model(), "itct"), ClozeDataModule("sample", limit=40), verbose=False)
    finally:
        wandb.teardown()

    [own], [fit], [scored] = (runs_by_model(folder).values() for folder in ("own", "fit", "scored"))
    for key in ("train/loss", "train/epoch_loss", "val/loss", "val/mcc"):
        ours, theirs = (leet("history", run["path"], "--keys", f"{key},trainer/global_step") for run in (fit, own))
        ours, theirs = (pd.DataFrame(history["rows"]).dropna(subset=key) for history in (ours, theirs))
        pd.testing.assert_frame_equal(ours[[key, "trainer/global_step"]], theirs[[key, "trainer/global_step"]])
    for run, key in ((fit, "test/mcc"), (fit, "test/auroc"), (fit, "test/loss"), (scored, "itct/mean")):
        assert run["summary"][key] == pytest.approx(own["summary"][key], abs=1e-6)
    assert all(own["config"][key] == fit["config"][key] for key in ("model", "language", "seed"))
    assert (fit["name"], fit["config"]["language"]) == ("bert, classification, sample, seed 0", "es")
    assert {"bert", "classification", "es", "sample", "seed 0"} <= set(fit["tags"])


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_no_text_is_logged_unless_it_is_asked_for(cli, model, command):
    rows = (f"zanahoria {'la ' * n},{n % 2}" for n in range(20))
    cli(command, "--data", write("t.csv", "text,label", *rows), "--models", model(), "--out", "r")
    logged = [path.read_bytes() for path in Path("r/wandb").rglob("*") if path.is_file()]
    assert logged and not any(b"zanahoria" in content for content in logged)


@pytest.mark.parametrize(
    ("command", "file", "value"), [("train", "predictions", "p_acceptable"), ("evaluate", "scores", "pll")]
)
def test_examples_join_across_runs_and_artifacts_hold_the_files(cli, model, command, file, value):
    flags = ["--wandb.examples", "--wandb.artifacts", "--limit", 30, *(["--epochs", 1] * (command == "train"))]
    tables = []
    for family in ("bert", "roberta"):
        cli(command, "--data", "sample", "--models", model(family), *flags, "--out", family)
        [run] = runs_by_model(family).values()
        tables.append(examples_of(run))
        written = table(f"{family}/{file}.csv").query("model == @run['config']['model']")
        assert tables[-1][value].tolist() == pytest.approx(written[value].tolist())
    assert tables[0].index.is_unique and tables[0]["text"].equals(tables[1]["text"])

    artifacts = artifacts_of(run)
    assert ("examples.csv" if command == "train" else "scores.csv") in artifacts["dataset"]
    assert {"summary.csv", "config.yaml"} <= artifacts["results"]
    assert ("model.safetensors" in artifacts.get("model", ())) == (command == "train")


def test_rates_logs_a_run_for_each_corpus(cli):
    sentences = (ROOT / "data/samples/es_sample.conllu").read_text(encoding="utf-8").split("\n\n")
    data = [write(f"es_{name}.conllu", "\n\n".join(sentences[start::2])) for start, name in enumerate("ab")]
    cli("evaluate", "--config", "rates", "--data", *data, "--out", "r")
    runs = [leet("summary", path) for path in Path("r/wandb").glob("offline-run-*")]
    logged = {run["config"]["data_name"]: run["summary"]["subject/rate"] for run in runs}
    rates = table("r/rates.csv").query("construction == 'subject' and group == 'all'")
    assert logged == pytest.approx(dict(zip(rates["data"], rates["rate"], strict=True))) and len(logged) == 2


def test_a_config_adds_lightnings_loggers_and_callbacks(cli, model):
    config = write(
        "mine.yaml",
        "data: sample",
        "trainer:",
        "  logger: [CSVLogger, TensorBoardLogger]",
        "  callbacks:",
        "    - LearningRateMonitor",
        "    - {class_path: ModelCheckpoint, init_args: {monitor: val/loss, filename: best}}",
    )
    flags = "--limit", 30, "--epochs", 2, "--seeds", 0, 1, "--wandb.mode", "disabled"
    cli("train", "--config", config, "--models", model(), *flags, "--out", "r")
    for seed, steps in table("r/steps.csv").groupby("seed"):
        folder = Path(f"r/lightning/bert-seed{seed}")
        logged = pd.read_csv(next(folder.rglob("metrics.csv")))
        assert logged["train/loss"].dropna().tolist() == pytest.approx(steps["loss"].tolist())
        assert logged["test/accuracy"].count() == 1 and any(name.startswith("lr-") for name in logged)
        assert list(folder.rglob("events.out.*")) and AcceptabilityClassifier.load_from_checkpoint(folder / "best.ckpt")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("TensorboardLoger", "TensorBoardLogger"),
        ("os.system", "Lightning's own"),
        ("{class_path: CSVLogger, init_args: {nmae: x}}", "nmae"),
    ],
)
def test_a_logger_that_cannot_be_made_is_refused_before_any_work(cli, model, entry, cause):
    config = write("mine.yaml", "data: sample", "trainer:", f"  logger: [{entry}]")
    assert cause in cli("train", "--config", config, "--models", model(), "--out", "r", status=2).err
    assert not Path("r").exists()


def test_each_scored_model_is_a_run_with_the_same_keys(cli, model):
    models = model(), model("roberta")
    shown = cli("evaluate", "--models", *models, "--limit", 6, "--methods", "pll", "--out", "r")
    runs, summary = runs_by_model("r"), table("r/summary.csv").set_index("model")
    for name in models:
        assert runs[name]["summary"]["pll/mean"] == pytest.approx(summary.loc[name, "mean"])
        assert runs[name]["path"] in Path().glob(shown.out.partition("wandb sync")[2].split()[0])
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


def test_a_series_is_a_curve_in_a_run_of_its_own(cli, model):
    words = ["--limit", 3, "--methods", "pll", "--models", model(), "--layers", "all", "--wandb.mode", "offline"]
    cli("evaluate", *words, "--out", "r")
    histories = [leet("history", path, "--keys", "series/mean pll") for path in Path("r/wandb").glob("offline-run-*")]
    logged = [row["series/mean pll"] for history in histories for row in history["rows"]]
    assert len(histories) == 3 and logged == pytest.approx(table("r/series.csv")["value"].tolist())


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
    monkeypatch.setattr("trainer.runs.wandb_session.is_logged_in", lambda wandb: True)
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

"""A run goes on only with what it began with."""

import json
import os
import signal
from pathlib import Path

import pytest
from support import record, table, write

from trainer.modules.classifier import AcceptabilityClassifier

pytestmark = pytest.mark.usefixtures("no_figures")
ROWS = [f"s{n},{'la casa' if n % 3 else 'de ayer'} {n},{int(n % 3 > 0)}" for n in range(30)]
HEADER = "id,text,label"


def stop_in_the_second_seed(monkeypatch, number=signal.SIGTERM):
    plain = AcceptabilityClassifier.training_step

    def training_step(self, batch, batch_idx):
        if self.hparams.seed == 1:
            monkeypatch.setattr(AcceptabilityClassifier, "training_step", plain)
            os.kill(os.getpid(), number)
        return plain(self, batch, batch_idx)

    monkeypatch.setattr(AcceptabilityClassifier, "training_step", training_step)


@pytest.fixture
def command(cli, model):
    recipe = "--seeds 0 1 --epochs 1 --batch-size 12".split()
    return "train", "--data", write("t.csv", HEADER, *ROWS), "--models", model(), *recipe, "--out", "r"


def test_only_the_same_rows_and_settings_go_on(cli, command, monkeypatch):
    def refusal(*more):
        return cli(*command, *more, "--resume", status=2).err

    stop_in_the_second_seed(monkeypatch)
    cli(*command, status=143)
    write("t.csv", HEADER, *sorted(ROWS))
    assert "rows are in another order (see t.csv)" in refusal()

    Path("t.csv").write_text("\r\n".join([HEADER, *ROWS]), encoding="utf-16")  # saved anew, with the same rows
    Path("r/config.yaml").write_text(Path("r/config.yaml").read_text().replace("lr: 2.0e-05", "lr: 0.5"))
    assert "other settings (lr). Resume it with lr: 2e-05" in cli("train", "--resume", "--out", "r", status=2).err
    Path("r/config.yaml").unlink()
    assert "other settings (lr)" in refusal("--lr", 0.5)
    weights = Path("r/models/bert-seed0/model.safetensors")
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-4] + b"\0\0\0\1")
    assert "bert-seed0: is damaged" in refusal()
    weights.write_bytes(whole)
    cli(*command, "--resume")
    assert table("r/predictions.csv").groupby("seed")["item_id"].agg(tuple).nunique() == 1

    before = Path("r/run.json").read_text()
    write("t.csv", HEADER, *ROWS[:-1], ROWS[-1].replace("casa", "cama"))
    assert "example(s) are new or changed" in refusal() and Path("r/run.json").read_text() == before


@pytest.mark.parametrize("kept", [None, 0, 30])
def test_an_old_run_with_no_whole_config_is_not_resumed(cli, stored, kept):
    config = Path("interrupted/config.yaml")
    config.unlink() if kept is None else write(config, *config.read_text().splitlines()[:kept])
    shown = cli("train", "--resume", "--out", "interrupted", "--data", "judgments.csv", "--models", "bert", status=2)
    assert "config.yaml is missing or damaged" in shown.err


@pytest.mark.parametrize("key", ["data_hash", "models", "id", "state"])
def test_a_record_that_lacks_a_key_is_named(cli, stored, key):
    write("interrupted/run.json", json.dumps({k: v for k, v in record("interrupted").items() if k != key}))
    assert f"its '{key}' is missing" in cli("train", "--resume", "--out", "interrupted", status=2).err


def test_a_requeued_job_goes_on_from_our_checkpoint_and_no_other(cli, command, monkeypatch):
    cli(*command[:-1], "whole")
    write("hpc_ckpt_1.ckpt", "Lightning would load this, and fail")
    Path("bin").mkdir()
    Path(write("bin/scontrol", "#!/bin/sh", 'echo "$@" > requeued')).chmod(0o755)
    slurm = {"JOB_ID": "7", "NTASKS": "1", "PROCID": "0", "LOCALID": "0", "NODEID": "0", "JOB_NAME": "fit"}
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setenv("PATH", "bin", prepend=os.pathsep)
    stop_in_the_second_seed(monkeypatch, signal.SIGUSR1)
    cli(*command, "--overwrite", status=128 + signal.SIGUSR1)
    assert Path("requeued").read_text() == "requeue 7\n"

    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    assert "seed0 is trained already" in cli(*command, "--overwrite").err
    assert Path("r/predictions.csv").read_text() == Path("whole/predictions.csv").read_text()
    cli("predict", "--model", "r/models/bert-seed0", "--data", "t.csv", "--out", "rated.csv")
    assert len(list(Path().rglob("hpc_ckpt*"))) == 1

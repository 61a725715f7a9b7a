"""Settings are honoured, noticed or refused before any work."""

from pathlib import Path

import pytest
from support import record, write

pytestmark = pytest.mark.usefixtures("no_figures")
SRUN = {"SLURM_NTASKS": 4, "SLURM_NNODES": 2, "SLURM_PROCID": 0, "SLURM_LOCALID": 0, "SLURM_NODEID": 0}
TORCHRUN = {"TORCHELASTIC_RUN_ID": "x", "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2, "RANK": 0, "LOCAL_RANK": 0}


@pytest.mark.parametrize(
    ("words", "environment", "message"),
    [
        ("--trainer.accumulate_grad_batches -1", {}, "accumulate_grad_batches must be a whole number, 1 or more"),
        ("--trainer.max_steps 0", {}, "max_steps must be"),
        ("--trainer.max_epochs -1", {}, "no end"),
        ("--trainer.limit_train_batches 0", {}, "must be a positive number"),
        ("--epochs 2 --trainer.max_epochs 5", {}, "contradicts --epochs 2"),
        ("--clip 2 --trainer.gradient_clip_val 1", {}, "contradicts --clip"),
        ("", SRUN, "Give --trainer.devices 2 --trainer.num_nodes 2"),
        ("--trainer.devices 4", SRUN, "srun started 4 process(es) on 2 node(s)"),
        ("--trainer.num_nodes 2", SRUN | {"ENVIRONMENT": "BATCH"}, "only srun starts a job on several"),
        ("", TORCHRUN, "Give --trainer.devices 2 --trainer.num_nodes 1"),
        ("--trainer.devices 2 --trainer.num_nodes 2", TORCHRUN, "torchrun started 2"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_in_one_line(cli, stored, monkeypatch, words, environment, message):
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    shown = cli("train", "--data", "judgments.csv", "--models", "bert", *words.split(), status=2)
    assert message in shown.err.splitlines()[-1] and "Checking" not in shown.err and not Path("runs").exists()


@pytest.mark.parametrize(
    ("words", "ignored"),
    [
        ("evaluate --study corruptions --data sample --limit 2 --context --negatives spelling", ["--context"]),
        ("evaluate --study accent --data sample --limit 2 --rule paper --context --k 3", ["--rule", "--k"]),
        ("evaluate --data t.txt --k 1 --language es --trainer.max_epochs 2", ["--language", "--trainer.max_epochs"]),
        ("train --data judgments.csv --epochs 1 --rule paper --val-fraction 0.2", ["--rule"]),
    ],
)
def test_a_flag_with_no_effect_gets_a_notice_and_no_other_does(cli, model, stored, words, ignored):
    write("t.txt", "la casa")
    cli(*words.split(), "--models", model(), "--out", "r")
    assert {notice.split()[0] for notice in record("r")["notices"] if " is ignored" in notice} == set(ignored)


def test_lightnings_epochs_overrule_a_files_and_are_signed(cli, stored):
    shown = cli("train", "--config", "trained/config.yaml", "--trainer.max_epochs", 1, "--out", "r")
    assert "overrules epochs (2)" in shown.err and "|epochs:1|" in shown.out

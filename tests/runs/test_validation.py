"""Settings are honoured or refused before any work."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("no_figures")
SRUN = {"SLURM_NTASKS": 4, "SLURM_NNODES": 2, "SLURM_PROCID": 0, "SLURM_LOCALID": 0, "SLURM_NODEID": 0}
TORCHRUN = {"TORCHELASTIC_RUN_ID": "x", "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2, "RANK": 0, "LOCAL_RANK": 0}


@pytest.mark.parametrize(
    ("words", "environment", "message"),
    [
        ("--trainer.accumulate_grad_batches -1", {}, "accumulate_grad_batches must be a whole number, 1 or more"),
        ("--trainer.max_steps 0", {}, "max_steps must be"),
        ("--trainer.limit_train_batches 0", {}, "must be a positive number"),
        ("--trainer.max_epochs 5", {}, "Give --epochs"),
        ("--trainer.gradient_clip_val 1", {}, "Give --clip"),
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

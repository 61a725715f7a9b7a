"""Real processes: two at once, and ones that are stopped."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tiny
from support import finish, record, start, table, write

pytestmark = pytest.mark.usefixtures("no_figures")
TWO = "--trainer.devices", 2, "--trainer.accelerator", "cpu", "--wandb.mode", "offline"


def test_two_processes_give_the_scores_of_one(cli, model):
    """The first model has one token to score, so a process has no share. The second has three."""
    command = "--data", write("t.txt", "que"), "--models", model(), model("roberta"), "--no-cache", "--k", 1
    out, _ = finish(start("evaluate.py", *command, *TWO))
    cli("evaluate", *command, "--out", "single")
    [run] = Path("runs").iterdir()
    assert record(run)["processes"] == 2 and out.count("Report:") == 1
    assert len(list(run.glob("wandb/offline-run-*"))) == 2
    columns = ["itct", "pll", "sampled_k1"]
    np.testing.assert_allclose(table(run / "scores.csv")[columns], table("single/scores.csv")[columns], atol=1e-4)


def test_two_processes_train_the_adapter_that_one_does(cli, model):
    command = "--config", "adapt", "--data", "sample-de", "--limit", 24, "--models", model("llama"), "--lora.rank", 2
    command += "--adapt.english-share", 1, "--lr", 0.01, "--batch-size", 5, "--gradient-checkpointing"
    finish(start("train.py", *command, *TWO[:4], "--out", "two"))
    cli("train", *command, "--out", "one")
    for name, columns in (("steps", ["loss", "preference"]), ("margins", ["margin"])):
        np.testing.assert_allclose(table(f"two/{name}.csv")[columns], table(f"one/{name}.csv")[columns], atol=1e-3)


# The real command. The second process signals itself at one step of a fit, and later dies at another.
SIGNALLED = """
import os, sys
from trainer.cli import main
from trainer.modules.classifier import AcceptabilityClassifier

stop, step = int(sys.argv[1]), AcceptabilityClassifier.training_step
def training_step(self, batch, number):
    assert stop == 15 or self.global_step >= 2, "a saved step is taken again"
    if (self.global_rank, self.global_step) == (1, 1 if stop == 15 else 3):
        os.kill(os.getpid(), stop)
    return step(self, batch, number)
AcceptabilityClassifier.training_step = training_step
sys.exit(main(sys.argv[2:]))
"""


def test_two_processes_train_as_one_through_a_stop_and_a_death(cli, tmp_path):
    folder = tiny.save("bert", tmp_path / "m", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    splits = ["train"] * 9 + ["val"] * 5 + ["test"]
    data = write("t.csv", "text,label,split", *(f"la {'casa ' * n},{n % 2},{split}" for n, split in enumerate(splits)))
    command = "--data", data, "--models", folder, "--batch-size", 4, "--epochs", 2, "--lr", 0.001
    script, two = write(Path("signalled.py").absolute(), SIGNALLED), ("train", *command, *TWO, "--out", "two")
    finish(start(script, 15, *two), 143)
    _, err = finish(start(script, 9, *two, "--resume"), 1)
    assert err.count("error:") == 1 and "Another process of this run has died" in err
    finish(start(script, 0, *two, "--resume"))
    cli("train", *command, "--out", "one")
    assert len(list(Path("two").glob("wandb/offline-run-*"))) == 3  # one for each start
    for name, columns in (("metrics", ["train_loss", "val_loss", "val_accuracy"]), ("predictions", ["p_acceptable"])):
        np.testing.assert_allclose(table(f"two/{name}.csv")[columns], table(f"one/{name}.csv")[columns], atol=1e-4)


# The real command, but it signals itself at its third step, and saves its cache as often as a long run does.
STOPPED = """
import os, sys
from trainer.cli import main
from trainer.scoring import cache, engine
from trainer.scoring.blocks import BlockRunner

stop, step, steps = int(sys.argv[1]), BlockRunner.__call__, iter(range(10**6))
engine._STEP_OPERATIONS = 1
cache._SECONDS_BETWEEN_SAVES = 0 if stop == 9 else 999
BlockRunner.__call__ = lambda self, blocks: os.kill(os.getpid(), stop) if next(steps) == 2 else step(self, blocks)
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize(("stop", "status", "state"), [(15, 143, "interrupted"), (9, -9, "running")])
def test_stopped_scoring_keeps_its_work_and_ends_with_the_same_numbers(cli, model, stop, status, state):
    command = "evaluate", "--data", "sample", "--limit", 20, "--models", model(), "--cache", "cache", "--out", "run"
    _, err = finish(start(write(Path("stopped.py").absolute(), STOPPED), stop, *command), status)
    assert record("run")["state"] == state and not Path("run/scores.csv").exists()
    assert ("To go on, run" in err) == (stop != 9)
    with closing(sqlite3.connect(next(Path("cache").glob("*.sqlite")))) as database:
        assert database.execute("SELECT count(*) FROM log_probs").fetchone()[0] > 0
    cli(*command)
    cli("evaluate", "--config", "run/config.yaml", "--no-cache", "--out", "fresh")
    np.testing.assert_allclose(table("run/scores.csv")["pll"], table("fresh/scores.csv")["pll"], atol=1e-4)

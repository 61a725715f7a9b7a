"""Flags, config files and presets."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT, write

from trainer.config.files import presets


def resolved(cli, *words):
    return yaml.safe_load(cli(*words, "--print-config").out)


@pytest.mark.parametrize(("command", "name"), [(c, name) for c in ("train", "evaluate") for name in presets(c)])
def test_every_preset_parses_and_round_trips(cli, command, name):
    settings = resolved(cli, command, "--config", name)
    assert settings["skip_unavailable"] or settings["study"] == "rates"
    assert all(("uncased" in model) == (name == "prodrop-paper") for model in settings["models"])
    assert resolved(cli, command, "--config", write("again.yaml", yaml.safe_dump(settings))) == settings


def test_a_flag_beats_the_config_wherever_it_stands(cli):
    config = write("mine.yaml", "lr: 1e-4", "epochs: 7", "language: no", "trainer:", "  devices: 4", "  precision: 64")
    settings = resolved(cli, "train", "--epochs", 2, "--trainer.devices", 2, "--config", config, "--seeds", 3, 4)
    assert [settings[key] for key in ("lr", "epochs", "language", "seeds")] == [1e-4, 2, "no", [3, 4]]
    assert settings["trainer"] == {"devices": 2, "precision": 64}


def test_quick_is_the_default_only_with_no_data(cli):
    assert resolved(cli, "evaluate")["rule"] == "strict" and resolved(cli, "evaluate", "--data", "x")["rule"] is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evalute", "Did you mean 'evaluate'"),
        ("evaluate --modles x", "Did you mean '--models'"),
        ("evaluate --config acent", "Did you mean 'accent'"),
        ("evaluate --config typo.yaml", "typo.yaml:2: there is no setting 'limt'. Did you mean 'limit'"),
        ("evaluate --methods pll_word_lr2", "Did you mean 'pll_word_l2r'"),
        ("evaluate --data t.csv --columns.text frsae", "Did you mean 'frase'"),
        ("evaluate --trainer.device 2", "Did you mean 'devices'"),
        ("evaluate --trainer.limit_predict_batches 2", "cannot be set"),
        ("evaluate --limit many", "--limit must be a whole number"),
        ("evaluate --limit 0", "limit must be 1 or more"),
        ("evaluate --out t.csv", "is not a folder"),
        ("evaluate --config recursion --corpus.rule-probability 0.5", "infinite"),
        ("evaluate --config accent --data sample --accent.constructions adjetive", "Did you mean 'adjective'"),
        ("train --negatives speling", "Did you mean 'spelling'"),
        ("train --config acceptability", "No data was given"),
        ("train --resume", "No run under runs/"),
        ("extract --data t.csv --out t.csv", "is one of the inputs"),
        ("report nowhere --out x", "not a run folder"),
    ],
)
def test_a_mistake_is_named_with_its_cure(cli, words, message):
    write("typo.yaml", "seed: 1", "limt: 2")
    write("t.csv", "frase,otra", "a,b")
    assert message in cli(*words.split(), status=2).err
    assert not Path("runs").exists()


def test_help_and_a_broken_file_are_answered_without_torch(tmp_path):
    broken = write(tmp_path / "broken.conllu", "1\tHola")
    program = f"""
import sys
from trainer.cli import main
statuses = [main([command, "--data", {broken!r}]) for command in ("train", "evaluate")]
try:
    main(["train", "--help"])
except SystemExit as stop:
    assert (statuses, stop.code, "torch" in sys.modules) == ([2, 2], 0, False)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and "--batch-size" in done.stdout, done.stderr
    assert done.stderr.count("broken.conllu:1:") == 2

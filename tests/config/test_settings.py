"""Flags, config files and presets."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT, write

from trainer.cli.commands import COMMANDS
from trainer.cli.parsing import parse
from trainer.config.files import presets


def resolved(cli, *words):
    return yaml.safe_load(cli(*words, "--print-config").out)


@pytest.mark.parametrize(("command", "name"), [(c, name) for c in ("train", "evaluate") for name in presets(c)])
def test_every_preset_parses_and_round_trips(cli, command, name):
    settings = resolved(cli, command, "--config", name)
    assert settings.get("skip_unavailable") or settings["study"] == "rates"
    assert all(("uncased" in model) == (name == "prodrop-paper") for model in settings.get("models", []))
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
        ("evaluate --config typo.yaml", "typo.yaml:2: limt is no setting. Did you mean 'limit'"),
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


SAVED_BY_0_2_0 = (ROOT / "tests/released/0.2.0/classifier/config.yaml").read_text()


@pytest.mark.parametrize(
    ("config", "flags", "job"),
    [
        ("epochs: 1", "", "classifier"),
        ("epochs: 1", "--job adapt", "adapt"),
        ("{job: adapt, adapt: {mask_rate: 0.3}}", "--job classifier", "classifier"),
        ("rule: paper", "--job adapt", "adapt"),
        (SAVED_BY_0_2_0, "", "classifier"),
        (SAVED_BY_0_2_0.replace("0.25", "0.3"), "", "adapt"),
    ],
    ids=lambda value: value[:30],
)
def test_the_job_is_the_one_that_is_named(cli, config, flags, job):
    settings = resolved(cli, "train", "--config", write("mine.yaml", config), *flags.split())
    assert settings["job"] == job
    assert resolved(cli, "train", "--config", write("again.yaml", yaml.safe_dump(settings))) == settings


def test_flags_are_read_however_they_are_written(cli):
    words = "--data=a b --dropout false --data c --class-weights --trainer.limit_train_batches 1e-3 --columns.text 2"
    settings = resolved(cli, "train", *words.split(), "--trainer.devices", "[0, 1]", "--trainer.precision=bf16-true")
    assert [settings[key] for key in ("data", "dropout", "class_weights")] == [["a", "b", "c"], False, True]
    assert settings["trainer"] == {"limit_train_batches": 0.001, "devices": [0, 1], "precision": "bf16-true"}
    assert settings["columns"]["text"] == "2"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("limit: true", "limit must be a number, not 'True'"),
        ("epochs:", "epochs must be a whole number, not empty"),
        ("lr: .nan", "lr must be a number"),
        ("select: val_los", "select cannot be 'val_los'. Did you mean 'val_loss'"),
        ("seeds: [1, 1]", "seeds has '1' twice"),
        ("models: []", "models is empty"),
        ("sweep: {epochs: [1, 0]}", "sweep.epochs must be 1 or more, not 0"),
        ("sweep: 3", "sweep must hold settings"),
        ("batch-size: 2", "'batch_size' is set twice"),
    ],
)
def test_a_fault_in_a_config_is_named_with_its_line(cli, line, message):
    shown = cli("train", "--config", write("mine.yaml", "batch_size: 4", line), status=2)
    assert f"mine.yaml:2: {message}" in shown.err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_short_opens_with_examples_that_parse_and_names_every_flag(cli, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    shown, whole = cli(command, "--help").out, cli(command, "--help-all").out
    assert len(shown.splitlines()) <= 70 and shown.splitlines()[2] == "examples:"
    assert set(re.findall(r"^  (--[\w.-]+)", whole, re.MULTILINE)) <= set(shown.split())
    assert f"  {command} " in cli("--help").out
    for flags in COMMANDS[command].examples.values():
        assert isinstance(parse(command, shlex.split(flags)), COMMANDS[command].kind)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            "train --config prodrop --adapt.max-words 20",
            "no setting of the classifier job. Leave it out, or give --job adapt",
        ),
        ("train --config adapt --folds 3", "give --job classifier"),
        ("evaluate --config recursion --prompt Hi", "--prompt is no setting of the recursion study"),
        ("evaluate --data t.csv --accent.max-pairs 5", "give --study accent"),
        ("evaluate --config atlas --methods pll", "give --study sentences or corruptions or recursion or accent"),
        ("evaluate --config mine.yaml", "mine.yaml:2: atlas.min_pairs is no setting of the accent study"),
    ],
)
def test_a_setting_of_another_study_is_refused(cli, words, message):
    write("mine.yaml", "study: accent", "atlas: {min_pairs: 3}")
    assert message in cli(*words.split(), status=2).err


def test_a_saved_config_has_its_own_studys_settings_alone(cli):
    assert resolved(cli, "evaluate", "--config", "recursion").keys().isdisjoint({"accent", "atlas", "prompt", "rule"})
    assert resolved(cli, "train", "--config", "adapt").keys().isdisjoint({"sweep", "rule", "select"})


def test_a_saved_config_of_an_earlier_release_keeps_its_meaning_under_todays_names(cli):
    def saved(name, **changes):
        values = yaml.safe_load((ROOT / "tests/released/0.4.0" / name / "config.yaml").read_text())
        return write("saved.yaml", yaml.safe_dump(values | changes))

    config = saved("twins", epochs=3, trainer={"max_epochs": 7, "gradient_clip_val": 0.5, "devices": 1})
    settings = resolved(cli, "train", "--config", config)
    assert (settings["epochs"], settings["clip"], settings["trainer"]) == (7, 0.5, {"devices": 1})
    for data, name in (("UD_Polish-LFG", "adjective_noun"), ("mine.csv", "adjective")):
        config = saved("atlas", data=[data], atlas={"orders": ["adjective"]})
        assert resolved(cli, "evaluate", "--config", config)["atlas"]["orders"] == [name]


@pytest.mark.parametrize(
    ("flags", "lr"),
    [
        ("--data sample", 2e-5),
        ("--data sample --lora.rank 8", 5e-4),
        ("--config prodrop --lora.rank 8", 5e-4),
        ("--config prodrop --lora.rank 8 --lr 2e-5", 2e-5),
        ("--config mine.yaml --lora.rank 8", 1e-3),
    ],
)
def test_an_adapter_has_its_own_learning_rate_unless_the_user_gives_one(cli, flags, lr):
    write("mine.yaml", "lr: 0.001")
    assert resolved(cli, "train", *flags.split())["lr"] == lr


@pytest.mark.parametrize("flags", ["--models google-bert/bert-base-multilingual-cased", "--prompt Say", "--chat"])
def test_rates_refuses_what_only_a_model_could_do(cli, flags):
    assert "runs no model" in cli("evaluate", "--config", "rates", *flags.split(), status=2).err

"""Whole runs from Python."""

import importlib
import logging
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import torch
from support import ROOT, table, write

import trainer
from trainer import score_names
from trainer.config.evaluate import STUDIES
from trainer.models import loading
from trainer.modules.classifier import AcceptabilityClassifier
from trainer.scoring import methods

pytestmark = pytest.mark.usefixtures("no_figures")


def callers_state():
    levels = [logging.getLogger(name).level for name in ("", "pytorch_lightning", "transformers", "wandb")]
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return dict(os.environ), levels, handlers, torch.get_rng_state().tolist(), sorted(Path().rglob("*"))


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_runs_give_the_released_tables_and_leave_the_caller_alone(stored, capsys, in_a_thread):
    def both():
        return trainer.evaluate(Path("scored/config.yaml")), trainer.train("trained/config.yaml", progress=False)

    before = callers_state()
    with ThreadPoolExecutor(1) as pool:
        scored, trained = pool.submit(both).result() if in_a_thread else both()
    assert callers_state() == before and capsys.readouterr().out == "" and scored.path is None
    assert scored.tables["scores"]["pll"].tolist() == pytest.approx(
        table("scored/scores.csv")["pll"].tolist(), abs=1e-4
    )
    assert trained.tables["examples"]["text"].tolist() == table("trained/examples.csv")["text"].tolist()
    assert scored.finding == trainer.load_run("scored").finding


def test_a_run_loads_each_model_once_and_can_be_opened_again(stored, monkeypatch):
    loaded, load = [], loading._load_base
    monkeypatch.setattr(loading, "_load_base", lambda *given, **more: loaded.append(1) or load(*given, **more))
    write("t.csv", "a,b", "<b>la</b>,1", "de ayer,2")
    run = trainer.evaluate(data=Path("t.csv"), models="bert", methods="pll", columns={"text": "a"}, out="r")
    again = trainer.load_run("r")
    assert len(loaded) == 1 and again.path == Path("r") and again.config["columns"]["text"] == "a"
    assert set(again.tables) == set(run.tables) and again.tables["summary"].equals(run.tables["summary"])
    mean = run.tables["scores"]["pll"].mean()
    assert (
        f"{mean:.2f} under bert" in run.finding and run.finding in run._repr_html_() and "<table" in run._repr_html_()
    )
    with pytest.raises(KeyError, match="Did you mean 'summary'"):
        run.tables["sumary"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"limt": 2}, "Did you mean 'limit'"),
        ({"limit": "many"}, "limit must be a whole number"),
        ({"accent": {"max_pair": 2}}, "Did you mean 'accent.max_pairs'"),
        ({"study": "acent"}, "Did you mean 'accent'"),
        ({"trainer": {"devices": 2}}, "use several from evaluate.py"),
    ],
)
def test_a_mistake_is_an_error_with_its_cure(cli, settings, message):
    with pytest.raises(trainer.ClozeprobeError, match=message):
        trainer.evaluate(**settings)


def test_ctrl_c_saves_the_fit_and_then_reaches_the_caller(stored, monkeypatch):
    step, before = AcceptabilityClassifier.training_step, signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(
            AcceptabilityClassifier, "training_step", lambda *given: signal.raise_signal(signal.SIGINT) or step(*given)
        )
        trainer.train("trained/config.yaml", out="r")
    assert list(Path("r").rglob("last.ckpt")) and signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert len(trainer.train(out="r", resume=True).tables["steps"]) == 6


def test_a_study_is_one_file_and_one_line(cli, stored, monkeypatch):
    settings, study, _ = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.DOTALL
    )
    write("toy.py", settings.replace("trainer.studies.toy", "toy"), re.sub(".*import ToySettings", "", study))
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(STUDIES, "toy", importlib.import_module("toy").ToySettings)
    shown = cli(
        "evaluate",
        "--study",
        "toy",
        "--data",
        write("t.txt", "la", "la " * 9),
        "--models",
        "bert",
        "--out",
        "r",
        "--per",
        10,
    )
    scores = table("r/scores.csv")
    assert "Scores by length" in shown.out
    assert trainer.load_run("r").tables["means"]["mean"][0] == pytest.approx(
        10 * (scores["pll"] / scores["n_tokens"]).mean()
    )


def test_a_new_score_keeps_its_own_range_and_is_not_sampled_unless_it_can_be(cli, model, monkeypatch, no_figures):
    def worst_surprisal(log_probs, item, n_tokens):
        return (-pd.Series(log_probs).groupby(item).min().to_numpy(),)

    monkeypatch.setitem(score_names.REDUCTIONS, "worst", score_names.Reduction(lowest=0))
    monkeypatch.setitem(methods._REDUCE, "worst", worst_surprisal)
    monkeypatch.setitem(score_names.SCORES, "worst", score_names.Method({"masked": "single"}, reduce="worst"))
    monkeypatch.setitem(score_names.METHODS, "worst", ("masked",))
    run = trainer.evaluate(data="sample", models=model(), methods="worst", max_positions=2, limit=8)
    [summary] = run.tables["summary"].to_dict("records")
    assert 0 < summary["ci_low"] < summary["mean"] < summary["ci_high"]
    assert len(run.tables["tokens"]) == run.tables["scores"]["n_tokens"].sum()

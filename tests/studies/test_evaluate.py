"""`evaluate` on sentences and pairs, from the command line to the run folder."""

import errno
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import record, running_sample, table, write

from trainer import Scorer, load_run, resources
from trainer.errors import ModelUnavailable
from trainer.models import opening
from trainer.scoring.engine import Engine

pytestmark = pytest.mark.usefixtures("no_figures")
TEXTS = ["Comí ayer en casa.", "=1+1", "NA", "Vienen de la costa.", "la " * 70 + "fin", "Cantamos con ellos."]


@pytest.fixture
def texts(tmp_path):
    return write(tmp_path / "frases.txt", *TEXTS)


def test_the_run_folder_holds_the_scores_and_their_statistics(cli, model, texts):
    models = [model(), model("gpt2"), model("roberta")]
    shown = cli("evaluate", "--data", texts, "--models", *models, "--k", 3, "--out", "run")
    scores = pd.read_parquet("run/scores.parquet")
    assert list(scores.columns[:7]) == "model item_id condition text status n_tokens n_unknown".split()
    assert scores["text"].tolist() == TEXTS * 3 and "'=1+1" in Path("run/scores.csv").read_text()
    bert, gpt, roberta = (scores[scores["model"] == name].reset_index() for name in models)
    np.testing.assert_allclose(bert["pll"], Scorer(model()).score(TEXTS, "pll")["pll"], atol=1e-4)
    assert gpt["pll"].isna().all() and gpt["causal"].notna().all()

    tokens = pd.read_parquet("run/tokens.parquet").query("model == @models[0] and masking == 'single'")
    np.testing.assert_allclose(tokens.groupby("item_id")["log_prob"].sum(), bert["pll"])
    summary = table("run/summary.csv").set_index(["model", "method"]).loc[model(), "sampled_k3"]
    both = bert["sampled_k3"].notna() & roberta["sampled_k3"].notna()
    assert (summary["n"], summary["n_left_out"]) == (5, 1)
    assert summary["mean_exp"] == pytest.approx(np.exp(bert["sampled_k3"][both]).mean())
    assert summary["ci_low"] < summary["mean"] < summary["ci_high"]
    contrast = table("run/contrasts.csv").set_index("method").loc["pll"]
    assert contrast["t"] == pytest.approx(stats.ttest_rel(roberta["pll"], bert["pll"]).statistic)
    assert record("run")["state"] == "finished"
    assert "depend on the tokenizer" in shown.out and "run/report.html" in shown.out


def test_a_summary_covers_only_what_every_model_scored(cli, model):
    data = write("t.txt", "la casa", "de ayer", "que " * 100)
    shown = cli("evaluate", "--data", data, "--models", model(), model("roberta"), "--methods", "pll", "--out", "run")
    assert table("run/scores.csv")["status"].tolist() == ["ok"] * 5 + ["too_long"]
    assert table("run/summary.csv")[["n", "n_left_out"]].values.tolist() == [[2, 1], [2, 1]]
    assert "1 too_long" in shown.err


@pytest.mark.parametrize(
    ("line", "status", "notes", "opening"),
    [
        ("la casa", "ok", ["not defined: fewer than two items"] * 3, "On 1 text, "),
        ("!" * 300, "too_long", [], "No item has a score"),
    ],
)
def test_one_row_or_none_scored_still_gives_a_report(cli, model, line, status, notes, opening):
    models = model(), model("bert", 1)
    cli("evaluate", "--data", write("t.txt", line), "--models", *models, "--out", "run", status=0 if notes else 2)
    contrasts = table("run/contrasts.csv")
    assert table("run/scores.csv")["status"].tolist() == [status] * 2
    assert contrasts["note"].tolist() == notes and contrasts["p"].count() == 0
    assert opening in Path("run/report.html").read_text()


def test_the_saved_config_repeats_the_run_and_its_output_is_input(cli, model, texts):
    cli("evaluate", "--data", texts, "--models", model(), "--limit", 4, "--seed", 3, "--no-cache", "--out", "a")
    cli("evaluate", "--config", "a/config.yaml", "--out", "b")
    assert Path("a/scores.csv").read_text() == Path("b/scores.csv").read_text()
    cli("evaluate", "--data", "a/scores.csv", "--models", model(), "--seed", 3, "--out", "c")
    assert Path("a/scores.csv").read_text() == Path("c/scores.csv").read_text()


def test_pairs_are_judged_by_group_with_half_credit_for_ties(cli, model):
    pairs = [("Él habló", "El hablo", "x"), ("la casa", "casa la", "x"), ("de ayer", "ayer de", "y")]
    rows = [{"sentence_good": a, "sentence_bad": b, "UID": uid, "pairID": n} for n, (a, b, uid) in enumerate(pairs)]
    cli("evaluate", "--data", write("p.jsonl", *map(json.dumps, rows)), "--models", model("uncased"), "--out", "run")
    good, bad = (part["pll"].to_numpy() for _, part in table("run/scores.csv").groupby("condition", sort=False))
    result = table("run/pairs.csv").query("method == 'pll'").set_index("group")
    assert result.loc["overall", "accuracy"] == pytest.approx((0.5 + (good[1:] > bad[1:]).sum()) / 3)
    assert result[["n", "ties", "n_identical"]].values.tolist() == [[2, 1, 1], [1, 0, 0], [3, 1, 1]]


def test_a_limit_keeps_the_sides_of_a_pair_together(cli, model):
    cli("evaluate", "--config", "corruptions", "--data", "sample", "--models", model(), "--limit", 7, "--out", "run")
    assert table("run/scores.csv").groupby("item_id").size().tolist() == [2] * 7


def test_targets_contexts_and_conditions_come_from_a_table(cli, model):
    rows = ["1,a,Ella canta.,canta,Vino Ana.", "1,b,Canta.,Canta,Vino Ana.", "2,a,Yo leo.,leo,", "2,b,Leo.,Leo,"]
    cli(
        "evaluate",
        "--data",
        write("t.csv", "id,condition,text,target,context", *rows),
        "--models",
        model(),
        "--out",
        "r",
    )
    target = table("r/scores.csv")["target"]
    alone = Scorer(model()).score("Ella canta.", "target", contexts="Vino Ana.", targets="canta")["target"][0]
    assert target[0] == pytest.approx(alone, abs=1e-4)
    row = table("r/contrasts.csv").set_index("method").loc["target"]
    assert (row["first"], row["second"]) == ("a", "b")
    assert row["difference"] == pytest.approx((target[1] - target[0] + target[3] - target[2]) / 2)


def test_a_finished_run_is_replaced_only_on_request(cli, model, texts):
    command = "evaluate", "--data", texts, "--models", model(), "--methods", "pll", "--out", "run"
    cli(*command)
    write("run/notes.txt", "mine")
    assert "holds a finished run" in cli(*command, "--limit", 2, status=2).err
    assert len(table("run/scores.csv")) == 6
    cli(*command, "--limit", 2, "--overwrite")
    assert len(table("run/scores.csv")) == 2 and Path("run/notes.txt").exists()


def test_an_unavailable_model_is_skipped_only_where_that_is_set(cli, model, monkeypatch):
    load = opening.find_checkpoint

    def offline(name):
        if name == "far/away":
            raise ModelUnavailable("far/away could not be downloaded.")
        return load(name)

    monkeypatch.setattr(opening, "find_checkpoint", offline)
    shown = cli("evaluate", "--models", "far/away", model(), "--limit", 3, "--out", "run")
    assert record("run")["skipped_models"][0]["model"] == "far/away"
    for text in (shown.out, Path("run/report.html").read_text()):
        assert "far/away" in text and "demonstration" in text
    assert "far/away" in cli("evaluate", "--data", "sample", "--models", model(), "far/away", status=2).err
    assert "No model could be downloaded" in cli("evaluate", "--models", "far/away", status=2).err
    assert not Path("runs").exists()


def test_one_model_failing_keeps_the_results_of_the_others(cli, model, texts, monkeypatch):
    score = Engine.score
    monkeypatch.setattr(
        Engine, "score", lambda self, *a, **k: 1 / 0 if self.model.name == model() else score(self, *a, **k)
    )
    cli("evaluate", "--data", texts, "--models", model(), model("roberta"), "--out", "run", status=1)
    assert set(table("run/scores.csv")["model"]) == {model("roberta")}
    assert record("run")["state"] == "partial" and record("run")["failed_models"][0]["model"] == model()


def test_a_full_disk_leaves_no_half_written_file(cli, model, texts, monkeypatch):
    def fill(frame, path, **options):
        Path(path).write_text("model,item_")
        raise OSError(errno.ENOSPC, "No space left on device")

    command = "evaluate", "--data", texts, "--models", model(), "--out", "run"
    with monkeypatch.context() as full:
        full.setattr(pd.DataFrame, "to_csv", fill)
        assert "The disk is full" in cli(*command, status=2).err
    assert {path.name for path in Path("run").iterdir()} == {"run.json", "config.yaml", "scores.parquet"}
    assert record("run")["state"] == "failed"
    assert "nothing new to compute" in cli(*command).err


def test_lower_precision_is_recorded_and_has_its_own_cache(cli, model, texts):
    command = "evaluate", "--data", texts, "--models", model(), "--methods", "pll", "--limit", 2
    shown = cli(*command, "--trainer.precision", "bf16-mixed", "--out", "low")
    assert record("low")["precision"] == "bf16-mixed" and "precision was bf16-mixed" in shown.out
    cli(*command, "--out", "full")
    assert table("low/scores.csv")["pll"].tolist() != table("full/scores.csv")["pll"].tolist()


@pytest.mark.parametrize("more", [(), ("--rule", "strict"), ("--study", "accent", "--methods", "pll_edit", "pll")])
def test_context_shows_the_model_the_sentence_before(cli, model, more):
    cli("evaluate", "--data", running_sample(), "--models", model(), "--limit", 3, "--context", *more, "--out", "r")
    scores = pd.read_parquet("r/scores.parquet").dropna(subset="pll")
    texts = re.findall(r"# text = (.*)", resources.SAMPLE.read_text(encoding="utf-8"))
    if "accent" not in more:
        assert scores["context"].tolist() == [texts[texts.index(text) - 1] for text in scores["text"]]
    scorer = Scorer(model())
    np.testing.assert_allclose(
        scores["pll"], scorer.score(list(scores["text"]), "pll", contexts=list(scores["context"]))["pll"], atol=1e-4
    )
    assert set(scores["context"]) <= set(texts) and not np.allclose(
        scores["pll"], scorer.score(list(scores["text"]), "pll")["pll"]
    )


@pytest.mark.parametrize("count", [29, 30])
def test_the_opening_sentence_gives_each_models_own_accuracy_if_there_are_enough_pairs(cli, model, count):
    data = write("p.csv", "good,bad", *(f"la casa {n},{n} casa la" for n in range(count)))
    cli("evaluate", "--data", data, "--models", model(), model("roberta"), "--methods", "pll", "--out", "r")
    wide = table("r/scores.csv").pivot(index="item_id", columns=["condition", "model"], values="pll")
    bert, roberta = (wide["good"] > wide["bad"]).mean()[[model(), model("roberta")]]
    score = "the pseudo-log-likelihood (pll)"
    shares = f"{bert:.1%} under bert, {roberta:.1%} under roberta"
    expected = f"Of 30 pair(s), the good sentence is the higher by {score} in {shares}."
    assert bert != roberta and (load_run("r").finding == expected if count == 30 else "%" not in load_run("r").finding)


def test_what_is_found_of_a_model_is_in_the_terminal_the_report_and_the_record(cli, model):
    shown = cli("evaluate", "--data", write("t.txt", "la <|endoftext|>"), "--models", model("gpt2"), "--out", "r")
    for text in (shown.out, Path("r/report.html").read_text(), str(record("r")["cautions"])):
        assert "spell out a special token" in text
    assert "Running on the CPU" in shown.err and record("r")["models"][0]["start_token"] == "<|endoftext|>"


def test_pll_edit_scores_the_window_of_any_pair_and_needs_pairs(cli, model, texts):
    options = "--models", model(), "--methods", "pll_edit", "pll_word_l2r"
    cli(
        "evaluate",
        "--data",
        write("p.csv", "good,bad", "de ayer en la casa.,de ayer en el casa."),
        *options,
        "--out",
        "r",
    )
    window = table("r/words.csv").query("word in ('en', 'la', 'el', 'casa')").groupby("condition", sort=False)
    np.testing.assert_allclose(table("r/scores.csv")["pll_edit"], window["log_prob"].sum())
    assert "not all pairs" in cli("evaluate", "--data", texts, *options, status=2).err


def test_a_treebank_that_may_be_shuffled_gives_no_context(cli, model):
    shown = cli("evaluate", "--data", "sample", "--models", model(), "--limit", 3, "--context", "--out", "r")
    assert "context" not in table("r/scores.csv") and "No sentence has a context" in shown.out

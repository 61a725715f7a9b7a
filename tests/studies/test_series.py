"""Any study over a series of models."""

import gc
import shutil
import weakref
from pathlib import Path

import pandas as pd
import pytest
from support import record, table, write

import trainer
from trainer import ClozeprobeError
from trainer.models import loading
from trainer.models.series import series_points
from trainer.modules import frozen

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.parametrize(
    ("names", "xs", "n_curves"),
    [
        ("p-70m@step0 p-70m@step512 p-1b@step0", [0, 512, 0], 2),
        ("o-7B@step1000-tokens5B o-7B@step2000-tokens9B", [1000, 2000], 1),
        ("berts-seed_0-step_20k berts-seed_0-step_1500k", [20_000, 1_500_000], 1),
        ("v2/checkpoint-90 v2/checkpoint-100", [90, 100], 1),
        ("layer:1:a/step-5 layer:2:a/step-5", [1, 2], 1),
        ("layer:2:a/step-5 layer:2:a/step-9", [5, 9], 1),
        ("m-english_share0.5-seed0 m-english_share1.0-seed0", [0.5, 1], 1),
        ("p-70m p-160m p-1b", [1, 2, 3], 1),
        ("a@step5 reference a@step9", [5, 9], 1),
    ],
)
def test_x_is_the_step_in_each_name(names, xs, n_curves):
    points = series_points(names.split(), [], "reference")
    assert [point.x for point in points] == xs and len({point.curve for point in points}) == n_curves


@pytest.mark.parametrize(
    ("names", "given", "message"),
    [("a@step1 a@main", [], "a@main has not"), ("a b c", [1, 2], "2 value.s. for 3"), ("a b", [1, 1], "both at 1")],
)
def test_an_unclear_x_is_refused(names, given, message):
    with pytest.raises(ClozeprobeError, match=message):
        series_points(names.split(), given, None)


@pytest.fixture
def checkpoints(cli, model):
    for seed, step in enumerate((0, 100, 20)):
        shutil.copytree(model("spanish", seed), f"fit/checkpoint-{step}")
    return [f"fit/checkpoint-{step}" for step in (0, 20, 100)]


def test_a_folder_gives_each_checkpoints_own_figure_one_model_at_a_time(cli, checkpoints, monkeypatch):
    networks = []

    def load(*args):
        gc.collect()
        assert not any(network() for network in networks)
        loaded = loading.load_language_model(*args)
        networks.append(weakref.ref(loaded.network))
        return loaded

    monkeypatch.setattr(frozen, "load_language_model", load)
    words = ["evaluate", "--data", write("t.txt", "la casa", "el de ayer", "una"), "--methods", "pll"]
    said = cli(*words, "--models", "fit", "--series", "--out", "r").out
    series = table("r/series.csv")
    assert series["model"].tolist() == checkpoints and series["x"].tolist() == [0, 20, 100] and len(networks) == 3
    assert "at step 100" in said and Path("r/figures/series.svg").exists()

    cli(*words, "--models", checkpoints[1], "--out", "alone")
    alone = table("alone/summary.csv")[["mean", "ci_low", "ci_high"]].iloc[0]
    assert series.loc[1, ["value", "ci_low", "ci_high"]].tolist() == pytest.approx(alone.tolist())

    again = cli("evaluate", "--config", "r/config.yaml", "--out", "again")
    assert again.err.count("nothing new to compute") == 3 and table("again/series.csv").equals(series)
    assert trainer.load_run("r").finding in said


@pytest.mark.parametrize(
    ("words", "measure", "source"),
    [
        (["--study", "recursion", "--corpus.size", 12], "nested − flat in itct", "contrasts.difference"),
        (["--study", "corruptions", "--data", "sample", "--limit", 4], "accuracy by pll", "pairs.accuracy"),
        (["--study", "prodrop", "--data", "sample", "--limit", 40], "pronouns' tilt in Spanish", "pronouns.tilt"),
        (["--study", "atlas", "--data", "sample-atlas", "--limit", 12], "tilt of", "tilts.tilt"),
        (["--study", "accent", "--data", "sample-de", "--limit", 6], "preference in", "contrasts.difference"),
        (["--data", "w.csv", "--columns.part", "word", "--prompt", "a", "b"], "bits, prompt2", "surprisal.mean"),
    ],
)
def test_each_study_draws_its_own_estimates_by_layer(cli, model, words, measure, source):
    write("w.csv", "item,word", "1,la", "1,casa", "2,el", "2,de")
    cli("evaluate", *words, "--models", model("spanish"), "--layers", "all", "--out", "r")
    series = table("r/series.csv")
    drawn = series[series["measure"].str.contains(measure)].dropna(subset="value")
    assert set(drawn["x"]) == {1, 2} and record("r")["models"][0]["model"] == f"layer:1:{model('spanish')}"
    name, column = source.split(".")
    assert len(drawn.merge(table(f"r/{name}.csv"), left_on=["model", "value"], right_on=["model", column])) >= len(
        drawn
    )
    assert "read through the head" in Path("r/report.html").read_text(encoding="utf-8")


def test_against_a_reference_no_point_is_against_the_corpus(cli, checkpoints):
    words = ["--study", "prodrop", "--data", "sample", "--limit", 40, "--models", "fit", "--series", 0, 0.5, 1]
    cli("evaluate", *words, "--reference", checkpoints[0], "--out", "r")
    assert set(table("r/series.csv")["x"]) == {0.5, 1}


def test_a_fit_exports_its_steps_for_a_series(cli, model):
    words = ["--config", "adapt", "--data", "sample-de", "--limit", 24, "--models", model("spanish"), "--lr", 0.01]
    cli("train", *words, "--adapt.english-share", 1, "--batch-size", 4, "--adapt.save-every", 4, "--out", "r")
    [steps] = Path("r/steps").iterdir()
    last = len(table("r/steps.csv"))
    assert {path.name for path in steps.iterdir()} == {"step-0", "step-4", f"step-{last}"}
    [final] = Path("r/models").iterdir()
    scores = {name: trainer.Scorer(name).score("la casa") for name in (model("spanish"), final, *steps.iterdir())}
    for whole, step in ((model("spanish"), 0), (final, last)):
        pd.testing.assert_series_equal(scores[whole]["pll"], scores[steps / f"step-{step}"]["pll"])

"""The accent study, from a treebank to its finding."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import record, report, running_sample, shared, table, write

import trainer
from trainer import resources
from trainer.errors import ModelUnavailable
from trainer.models.loading import open_language_model

pytestmark = pytest.mark.usefixtures("no_figures")


def test_preferences_and_ratios_follow_from_the_scores(cli, model):
    ours, theirs = model(), model("xlm-roberta")
    shown = cli("evaluate", "--config", "accent", "--data", "sample", "--models", ours, theirs, "--reference", theirs,
                "--accent.max-pairs", 8, "--accent.max-natural", 20, "--out", "r")  # fmt: skip
    scores, pairs, contrasts = (table(f"r/{name}.csv") for name in ("scores", "matched_pairs", "contrasts"))
    assert pairs.groupby(["construction", "original"]).size().tolist() == [4, 4, 4, 4, 1, 4]
    assert not contrasts.duplicated(list(contrasts.columns[:7])).any()

    chosen = pairs.query("construction == 'adjective' and original == 'other'")["item_id"]
    wide = scores.pivot(index="item_id", columns=["model", "condition"], values="pll_word_l2r").loc[chosen]
    margin = {name: wide[name, "english"] - wide[name, "other"] for name in (ours, theirs)}
    row = contrasts.query("analysis == 'accent' and group == 'adjective/original_other'").iloc[0]
    assert (row["model"], row["reference"]) == (ours, theirs)
    assert row["difference"] == pytest.approx((margin[ours] - margin[theirs]).mean())
    assert "adjective" not in set(contrasts.query("analysis == 'accent'")["group"])
    assert "each set stands alone" in shown.err and "too few items to tell" in shown.out

    natural = scores.query("model == @ours and group == 'pronoun'").groupby("condition")["target"]
    means = natural.agg(lambda values: np.exp(values).mean())
    ratio = table("r/ratios.csv").query("model == @ours and group == 'pronoun'")["ratio"].item()
    assert ratio == pytest.approx(means["natural_english"] / means["natural_other"])
    assert scores[scores["condition"].str.startswith("natural")]["pll_word_l2r"].isna().all()
    assert "control" in set(contrasts["second"]) and "pronoun/1sg/original_other" in set(contrasts["group"])
    page = Path("r/report.html").read_text()
    assert page.index("There are too few items to tell") < page.index("<img") < page.index("Word scores")


def test_a_causal_model_and_contexts_go_through_the_same_command(cli, model):
    cli(
        "evaluate",
        "--config",
        "accent",
        "--data",
        running_sample(),
        "--models",
        model("gpt2"),
        "--context",
        "--limit",
        12,
        "--out",
        "r",
    )
    scores = table("r/scores.csv")
    sides = scores[scores["condition"].isin(["english", "other"])].fillna({"context": ""}).query("status == 'ok'")
    scorer = trainer.Scorer(model("gpt2"))
    after_context, alone = (scorer.score(sides, contexts=given)["causal"].tolist() for given in ("context", None))
    assert len(sides) > 20 and sides["causal"].tolist() == pytest.approx(after_context, abs=1e-3) != alone
    assert scores.loc[scores["condition"].str.startswith("natural"), "target"].count() > 8


def test_a_language_with_no_file_runs_what_needs_none(cli, model):
    data = shared("ud/UD_Finnish-PUD")
    flags = "--data", data, "--models", model(), "--limit", 40, "--out", "r"
    shown = cli("evaluate", "--config", "accent", *flags, status=2)
    assert "No pair was scored" in shown.err and "Corpus ratio" in report("r")
    assert "no language file for 'fi'" in shown.err and record("r")["state"] == "finished"
    assert table("r/matched_pairs.csv").empty and set(table("r/ratios.csv")["group"]) == {"adjective", "subject_order"}


def own_pairs(count, original=True):
    rows = [f"la casa de {n} ayer,la de casa {n} ayer{(',english', ',other')[n % 2] * original}" for n in range(count)]
    return write("pairs.csv", "english,other" + ",original" * original, *rows)


@pytest.mark.parametrize(("family", "method"), [("bert", "pll_edit"), ("gpt2", "causal")])
def test_the_users_pairs_give_a_conclusion_and_skills_that_follow_from_the_scores(cli, model, family, method):
    names = model(family), model(family, 1)
    words_too = ("--methods", "pll_word_l2r") if family == "bert" else ()
    options = "--models", *names, *words_too, "--accent.noise", 0.5
    cli("evaluate", "--study", "accent", "--data", own_pairs(60), *options, "--out", "r")
    scores, words, skill = (table(f"r/{name}.csv") for name in ("scores", "words", "skill"))
    wide = scores.pivot(index="item_id", columns=["model", "condition"], values=method)
    margins = [wide[name, "english"] - wide[name, "other"] for name in names]
    [row] = table("r/verdicts.csv").to_dict("records")
    assert (row["model"], row["reference"], row["n"]) == (names[1], names[0], 60)
    assert row["difference"] == pytest.approx((margins[1] - margins[0]).mean())

    pairs = table("r/matched_pairs.csv").set_index("item_id")
    original = pairs["original"]
    own = words[(words["model"] == names[0]) & (words["condition"] == words["item_id"].map(original))]
    window = (
        own[own["word"] != "ayer"]
        .assign(size=own["end"] - own["start"])
        .groupby("condition")[["log_prob_sum", "size"]]
        .sum()
    )
    assert skill["log_prob_per_character"][0] == pytest.approx((window["log_prob_sum"] / window["size"]).mean())
    assert skill["auc"][0] == pytest.approx(roc_auc_score(original[wide.index] == "english", margins[0]))
    assert skill["model"][2].startswith("noisy:0.5:") and skill["preference"][2] not in set(skill["preference"][:2])
    page, opening = Path("r/report.html").read_text(), trainer.load_run("r").finding
    stated = re.search(r"(-?[\d.]+) \[(-?[\d.]+), (-?[\d.]+)\] nats a pair", opening).groups()
    assert list(map(float, stated)) == pytest.approx([row["difference"], row["ci_low"], row["ci_high"]], abs=1e-3)
    assert page.index(stated[0]) < page.index("Preference against skill") < page.index("Conclusions")


def test_matched_pairs_can_be_fed_back_and_without_originals_there_is_no_conclusion(cli, model):
    models = "--study", "accent", "--models", model(), model("bert", 1)
    shown = cli("evaluate", *models, "--data", own_pairs(31, original=False), "--out", "a")
    [row] = table("a/verdicts.csv").to_dict("records")
    assert row["ci_low"] < row["difference"] < row["ci_high"] and row["reason"] == "no_original"
    assert "inconclusive: with no `original` column" in shown.out

    cli("evaluate", *models, "--data", "sample", "--limit", 9, "--accent.constructions", "adjective", "--out", "b")
    write("read.csv", *Path("b/matched_pairs.csv").read_text().splitlines()[:-1])
    cli("evaluate", *models, "--data", "read.csv", "--out", "c")
    assert (
        table("c/matched_pairs.csv")
        .drop(columns="context")
        .equals(table("b/matched_pairs.csv").drop(columns="context")[:-1])
    )
    again = table("c/scores.csv").merge(table("b/scores.csv"), on=["model", "item_id", "condition"])
    assert len(again) == 2 * 2 * 8 and again["pll_edit_x"].notna().all()  # two models, two sides, nine pairs less one
    np.testing.assert_allclose(again["pll_edit_x"], again["pll_edit_y"], atol=1e-4)


def test_causal_models_are_never_said_to_differ_from_a_masked_reference(cli, model):
    models = model(), model("gpt2"), model("gpt2", 1)
    shown = cli("evaluate", "--study", "accent", "--data", own_pairs(4), "--models", *models, "--out", "r")
    assert "gpt2 has no conclusion" in shown.out and "gpt21 has no conclusion" in shown.out
    assert table("r/verdicts.csv").empty and set(table("r/contrasts.csv")["analysis"]) == {"preference"}
    assert "gpt21 − gpt2" not in cli("report", "r", "--out", "compared").out


def test_a_preset_without_its_reference_measures_no_accent(cli, model, monkeypatch):
    def unless_reference(name):
        if name == "far/away":
            raise ModelUnavailable("It could not be downloaded.")
        return open_language_model(name)

    monkeypatch.setattr("trainer.models.loading.open_language_model", unless_reference)
    models = "far/away", model(), model("bert", 1)
    shown = cli("evaluate", "--config", "accent", "--data", own_pairs(60), "--models", *models, "--out", "r")
    assert trainer.load_run("r").finding.startswith("No accent is measured, as the reference, away, has no scores.")
    assert table("r/verdicts.csv").empty and set(table("r/contrasts.csv")["analysis"]) == {"preference"}
    assert "bert1 − bert" not in shown.out


def test_a_few_sentences_give_no_ratio_in_the_headline_and_none_give_no_run(cli, model):
    command = "evaluate", "--study", "accent", "--data", "sample", "--models", model()
    cli(*command, "--accent.constructions", "pronoun", "--limit", 4, "--out", "r")
    assert "too few items to tell on an overt subject pronoun" in trainer.load_run("r").finding
    assert "give no pair" in cli(*command, "--accent.max-words", 1, "--accent.max-natural", 1, status=2).err


def test_a_pronouns_measure_is_the_same_from_a_treebank_and_from_the_tables_that_we_wrote(cli, model):
    study = "evaluate", "--study", "accent", "--models", model(), model("bert", 1), "--methods", "target"
    cli(*study, "--data", "sample", "--accent.constructions", "pronoun", "--accent.max-pairs", 20, "--out", "trees")
    cli("pairs", "--data", "sample", "--constructions", "pronoun", "--max-pairs", 20, "--out", "pairs.csv")
    for name, data in (("matched", "trees/matched_pairs.csv"), ("written", "pairs.csv")):
        cli(*study, "--data", data, "--out", name)
        assert table(f"{name}/verdicts.csv")["method"].tolist() == ["corpus_ratio"]
    assert table("trees/verdicts.csv")["method"].tolist() == ["corpus_ratio"]

    both = table("matched/scores.csv").merge(table("trees/scores.csv"), on=["model", "item_id", "condition"])
    assert both["condition"].str.startswith("natural").sum() == 2 * 20
    np.testing.assert_allclose(both["target_x"], both["target_y"], atol=1e-4)


def test_each_of_two_languages_gets_what_it_would_alone(cli, model):
    data = {"es": "sample", "it": shutil.copy(resources.SAMPLE, "it_x.conllu")}
    study = "evaluate", "--study", "accent", "--models", model("gpt2"), "--accent.constructions", "subject_order"
    cli(*study, "--data", *data.values(), "--out", "both")
    both = table("both/skill.csv").set_index("construction")["log_prob_per_character"]
    for code, treebank in data.items():
        cli(*study, "--data", treebank, "--out", code)
        assert both[f"subject_order ({code})"] == pytest.approx(
            table(f"{code}/skill.csv")["log_prob_per_character"].item(), abs=1e-4
        )


def test_a_word_order_needs_no_pro_drop_labels(cli, model, monkeypatch):
    monkeypatch.setattr("trainer.grammar.prodrop.habits.Habits.__init__", pytest.fail)
    orders = "--accent.constructions", "subject_order", "adjective"
    cli("evaluate", "--study", "accent", "--data", "sample", "--models", model(), *orders, "--limit", 8, "--out", "r")
    assert set(table("r/matched_pairs.csv")["construction"]) == {"subject_order", "adjective"}

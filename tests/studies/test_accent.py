"""The accent study, from a treebank to its finding."""

from pathlib import Path

import numpy as np
import pytest
from support import record, shared, table

pytestmark = pytest.mark.usefixtures("no_figures")


def test_preferences_and_ratios_follow_from_the_scores(cli, model):
    ours, theirs = model(), model("xlm-roberta")
    shown = cli("evaluate", "--config", "accent", "--data", "sample", "--models", ours, theirs, "--reference", theirs,
                "--accent.max-pairs", 8, "--accent.max-natural", 20, "--out", "r")  # fmt: skip
    scores, pairs, contrasts = (table(f"r/{name}.csv") for name in ("scores", "matched_pairs", "contrasts"))
    assert pairs.groupby(["construction", "direction"]).size().tolist() == [4, 4, 4, 4, 1, 4]
    assert not contrasts.duplicated(list(contrasts.columns[:7])).any()

    chosen = pairs.query("construction == 'adjective' and direction == 'to_english'")["item_id"]
    wide = scores.pivot(index="item_id", columns=["model", "condition"], values="pll_word_l2r").loc[chosen]
    margin = {name: wide[name, "english"] - wide[name, "other"] for name in (ours, theirs)}
    row = contrasts.query("analysis == 'accent' and group == 'adjective/to_english'").iloc[0]
    assert (row["model"], row["reference"]) == (ours, theirs)
    assert row["difference"] == pytest.approx((margin[ours] - margin[theirs]).mean())
    assert "adjective" not in set(contrasts.query("analysis == 'accent'")["group"])
    assert "each direction stands alone" in shown.err and "too few items to tell" in shown.out

    natural = scores.query("model == @ours and group == 'pronoun'").groupby("condition")["target"]
    means = natural.agg(lambda values: np.exp(values).mean())
    ratio = table("r/ratios.csv").query("model == @ours and group == 'pronoun'")["ratio"].item()
    assert ratio == pytest.approx(means["natural_english"] / means["natural_other"])
    assert scores[scores["condition"].str.startswith("natural")]["pll_word_l2r"].isna().all()
    assert "control" in set(contrasts["second"]) and "pronoun/1sg/to_english" in set(contrasts["group"])
    page = Path("r/report.html").read_text()
    assert page.index("There are too few items to tell") < page.index("<img") < page.index("Word scores")


def test_a_causal_model_and_contexts_go_through_the_same_command(cli, model):
    cli(
        "evaluate",
        "--config",
        "accent",
        "--data",
        "sample",
        "--models",
        model("gpt2"),
        "--context",
        "--limit",
        12,
        "--out",
        "r",
    )
    scores = table("r/scores.csv")
    assert scores["causal"].notna().any() and scores["target"].notna().any()


def test_a_language_with_no_file_runs_what_needs_none(cli, model):
    data = shared("ud/UD_Finnish-PUD")
    shown = cli("evaluate", "--config", "accent", "--data", data, "--models", model(), "--limit", 40, "--out", "r")
    assert "no language file for 'fi'" in shown.err and record("r")["state"] == "finished"
    assert table("r/matched_pairs.csv").empty and "subject_order" in set(table("r/ratios.csv")["group"])

"""The recursion study and its Table 3, against SciPy and counts made by hand."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers as hf
from scipy import stats
from support import record, report, shared, table, write

from trainer.grammar.artificial import CORPORA, has_crossing_arcs

pytestmark = pytest.mark.usefixtures("no_figures")


def repeats(text):
    tokens = text.split()
    return sum(tokens[i] == tokens[i + 1] for i in range(len(tokens) - 1)) / (len(tokens) / 2)


def test_every_table_equals_scipys(cli, model):
    cli("generate", "--size", 60, "--seed", 1, "--rule-probability", 0.35, "--out", "corpora")
    one, two = model(), f"random:{model('roberta')}"
    shown = cli(
        "evaluate",
        "--config",
        "recursion",
        "--data",
        "corpora",
        "--models",
        one,
        two,
        "--max-positions",
        8,
        "--out",
        "r",
    )
    scores, counts = table("r/scores.csv"), record("r")["counts"]["rows"]
    assert counts["too_long"] > 0 and counts["too_long"] + counts["scored"] == 60
    assert scores.groupby(["model", "condition"]).size().tolist() == [counts["scored"]] * 8
    assert scores["estimated"].equals(scores["n_tokens"] > 8) and "†" in shown.out

    def column(name, corpus, what="itct"):
        return scores[(scores["model"] == name) & (scores["condition"] == corpus)][what].to_numpy()

    contrasts = table("r/contrasts.csv")
    assert not contrasts.duplicated(list(contrasts.columns[:7])).any()
    flat, nested = column(one, "flat"), column(one, "nested")
    step = contrasts.query("analysis == 'conditions' and model == @one and first == 'flat'").iloc[0]
    expected = stats.ttest_rel(nested, flat)
    assert [step["t"], step["p_adjusted"]] == pytest.approx([expected.statistic, min(1, 3 * expected.pvalue)])
    assert step["d"] == pytest.approx((nested - flat).mean() / np.sqrt((flat.var(ddof=1) + nested.var(ddof=1)) / 2))

    gap = (column(two, "nested") - column(two, "flat")) - (nested - flat)
    by_analysis = contrasts[contrasts["reference"] == one].set_index("analysis")
    interval = stats.ttest_1samp(gap, 0).confidence_interval()
    assert by_analysis.loc["interaction", ["ci_low", "ci_high"]].tolist() == pytest.approx(interval)
    x_flat, x_nested = (np.array([repeats(text) for text in column(one, name, "text")]) for name in ("flat", "nested"))
    changed = column(one, "flat", "text") != column(one, "nested", "text")
    line = stats.linregress((x_nested - x_flat)[changed], gap[changed])
    controlled = by_analysis.loc["interaction_repeats_controlled", ["difference", "t"]].tolist()
    assert controlled == pytest.approx([line.intercept, line.intercept / line.intercept_stderr])
    assert counts["unchanged"] == (~changed).sum()

    line, fitted = stats.linregress(x_flat, flat), table("r/regressions.csv").iloc[0]
    assert fitted[["B", "p", "r_squared"]].tolist() == pytest.approx([line.slope, line.pvalue, line.rvalue**2])
    assert table("r/extremes.csv")["flat_minus_nested"][0] == pytest.approx((flat - nested).max())


def test_the_preset_and_generate_make_the_same_corpora(cli, model):
    cli("generate", "--size", 1, "--seed", 2, "--out", "corpora")
    cli("evaluate", "--config", "recursion", "--corpus.size", 1, "--seed", 2, "--models", model(), "--out", "r")
    assert table("r/scores.csv")["text"].tolist() == [
        Path(f"corpora/{name}.txt").read_text().strip() for name in CORPORA
    ]
    steps = table("r/contrasts.csv").query("analysis == 'conditions'")
    assert "not defined" in report("r") and steps["n"].tolist() == [1] * 3 and steps["p"].count() == 0
    assert "holds another corpus" in cli("generate", "--size", 2, "--out", "corpora", status=2).err


def test_corpora_that_do_not_line_up_are_refused(cli):
    cli("generate", "--size", 3, "--out", "corpora")
    write("corpora/flat.txt", "abc", "abc", "abc")
    assert "flat.txt:1: has 1 token(s)" in cli("evaluate", "--config", "recursion", "--data", "corpora", status=2).err


def test_the_authors_corpora_have_the_known_counts():
    flat, nested = (shared(f"recursion/{name}.txt").read_text("utf-8").splitlines() for name in ("flat", "nested"))
    assert sum(a.split() == b.split() for a, b in zip(flat, nested, strict=True)) == 389
    assert sum(has_crossing_arcs(row.split()) for row in flat) == 459


def test_repeats_are_counted_with_a_tokenizer_alone(cli, model, tmp_path):
    shutil.copytree(model(), "tokenizer", ignore=shutil.ignore_patterns("*.safetensors"))
    lines = ["la la, la casa.", "casa % casa", "baa de"]
    assert hf.AutoTokenizer.from_pretrained("tokenizer").tokenize(lines[2]) == ["b", "##a", "##a", "de"]
    cli("evaluate", "--config", "repetition", "--data", write("t.txt", *lines), "--models", "tokenizer", "--out", "r")
    row = pd.read_csv("r/repetition.csv").iloc[0]
    assert row[["pieces", "types", "repeats", "word_repeats"]].tolist() == [10, 5, 4, 3]
    assert row[["p_repeat", "p_uniform", "p_unigram"]].tolist() == pytest.approx([0.4, 0.2, (9 + 9 + 1 + 4 + 1) / 100])

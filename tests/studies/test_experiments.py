"""A user's own table, design and raw text, from the command to the run folder."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import table, write

import trainer
from trainer import resources

pytestmark = pytest.mark.usefixtures("no_figures")
NOUNS = ["casa", "mesa", "cosa", "rana", "tarde", "carta", "puerta", "era"]
CELLS = list(itertools.product(["sg", "pl"], ["+wh", "-wh"]))


def words(noun, number, wh):
    return ["la" if number == "sg" else "los", noun, "que" if wh == "+wh" else "con", "ayer"]


def test_a_design_with_ratings_keeps_its_columns(cli, model):
    rows = [
        (item, *cell, " ".join(words(noun, *cell)), f"{(item * 7 + place) % 5},5", "007", "-1.5", "x")
        for item, noun in enumerate(NOUNS)
        for place, cell in enumerate(CELLS)
    ]
    mine = pd.DataFrame(rows, columns=["Item", "number", "wh", "Sentence", "rating", "code", "z", "pll"]).iloc[:-1]
    mine.loc[0, "rating"] = ""
    mine.to_csv("mine.csv", sep=";", index=False)
    flags = "--columns.factors", "number", "wh", "--correlate", "rating", "--out", "run"
    shown = cli("evaluate", "--data", "mine.csv", "--models", model(), model("gpt2"), *flags)
    assert "'rating' is empty in 1 row" in shown.err and "1 of 8 item(s) lack a cell" in shown.err

    written = pd.read_csv("run/scores.csv", dtype=str)
    assert written.iloc[-1, -3:].to_dict() == {"code": "007", "z": "-1.5", "input_pll": "x"}
    run = trainer.load_run("run")
    scores = run.tables["scores"].dropna(subset="pll")
    y = scores.pivot(index="Item", columns=["number", "wh"], values="pll").dropna()
    theirs = stats.ttest_rel(y["pl", "-wh"] - y["sg", "-wh"], y["pl", "+wh"] - y["sg", "+wh"])
    [ours] = run.tables["contrasts"].query("group == 'number:wh' and method == 'pll'").itertuples()
    assert (ours.analysis, ours.n, ours.t) == ("factorial", 7, pytest.approx(theirs.statistic))

    rated = scores.iloc[1:]
    ratings = rated["rating"].str.replace(",", ".").astype(float)
    found = run.tables["correlations"].set_index("method")["pearson"]
    assert found["pll"] == pytest.approx(stats.pearsonr(rated["pll"], ratings).statistic)
    assert found["pll_per_piece"] == pytest.approx(stats.pearsonr(rated["pll"] / rated["n_tokens"], ratings).statistic)
    assert [plot.name for plot in run.page.plots][:2] == ["interaction", "correlations"]
    assert "'rating' has too few items" in run.finding


def test_a_pairs_rating_is_set_against_its_margin(cli, model):
    rows = [f"la {noun},{noun} la,{n * n % 5}" for n, noun in enumerate(NOUNS)]
    run = trainer.evaluate(data=write("p.csv", "good,bad,r", *rows), models=model(), methods="pll", correlate="r")
    sides = run.tables["scores"]["pll"].to_numpy()
    expected = stats.spearmanr(sides[::2] - sides[1::2], [n * n % 5 for n in range(8)]).statistic
    assert run.tables["correlations"].set_index("method")["spearman"]["pll_margin"] == pytest.approx(expected)


def test_adjacent_rows_give_the_accuracy_of_the_same_pairs(cli, model):
    wide = write("wide.csv", "good,bad", *(f"la {noun},{noun} los" for noun in NOUNS[:7]))
    long = write("long.txt", *(line for noun in NOUNS[:7] for line in (f"{noun} los", f"la {noun}")))
    first = trainer.evaluate(data=wide, models=model(), methods="pll")
    second = trainer.evaluate(data=long, models=model(), methods="pll", pairs="bad-first")
    assert list(second.tables["pairs"]["accuracy"]) == list(first.tables["pairs"]["accuracy"])
    assert not second.notices


def test_parts_are_scored_in_their_text_and_tested_region_by_region(cli, model):
    rows = [
        (item, *cell, place, region, word, 300 + 10 * len(word) + item)
        for item, noun in enumerate(NOUNS)
        for cell in CELLS
        for place, (region, word) in enumerate(zip(["np", "np", "c", "end"], words(noun, *cell), strict=True))
    ]
    mine = pd.DataFrame(rows, columns=["item", "number", "wh", "position", "region", "word", "rt"])
    mine.sample(frac=1, random_state=0).to_csv("mine.csv", index=False)
    flags = "--columns.part", "word", "--columns.factors", "number", "wh", "--correlate", "rt", "--out", "run"
    cli("evaluate", "--data", "mine.csv", "--models", model(), *flags)

    parts = table("run/parts.csv")
    assert parts["word"].equals(table("mine.csv")["word"])
    assert np.allclose(parts["surprisal_bits"], -parts["log_prob"] / math.log(2))
    theirs = trainer.Scorer(model()).words(" ".join(words("casa", "pl", "-wh")))
    ours = parts.query('item == 0 and number == "pl" and wh == "\'-wh"').sort_values("position")
    assert np.allclose(ours["log_prob"], theirs["log_prob"], atol=1e-4)

    run = trainer.load_run("run")
    y = parts.query("region == 'np'").pivot_table("surprisal_bits", "item", "number", "sum") / 2
    [test] = run.tables["contrasts"].query("group == 'number' and region == 'np'").itertuples()
    assert test.difference == pytest.approx((y[test.second] - y[test.first]).mean())
    assert list(run.tables["regions"]["region"].unique()) == ["np", "c", "end"]
    [correlation] = run.tables["correlations"]["pearson"]
    assert correlation == pytest.approx(stats.pearsonr(parts["surprisal_bits"], parts["rt"]).statistic)


def clause(verb, pronoun=""):
    subject = f"1\t{pronoun}\tyo\tPRON\t_\tPerson=1|PronType=Prs\t2\tnsubj\t_\t_\n" * bool(pronoun)
    return f"{subject}{1 + bool(pronoun)}\t{verb}\tcomer\tVERB\t_\tMood=Ind|Person=1|VerbForm=Fin\t0\troot\t_\t_\n"


def test_rates_are_counted_and_compared_with_no_model(cli):
    for name, overt, count in (("es_a.conllu", 10, 40), ("es_b.conllu", 30, 50)):
        write(name, *(clause(f"como{n}", "Yo") if n < overt else clause(f"Como{n}") for n in range(count)))
    shown = cli("evaluate", "--config", "rates", "--data", "es_a.conllu", "es_b.conllu", "--out", "run")
    assert table("run/rates.csv").query("construction == 'pronoun'")[["n", "rate"]].values.tolist() == [
        [40, 0.25],
        [50, 0.6],
    ]
    assert "pronoun, 60.0% in es_b.conllu against 25.0% in es_a.conllu" in shown.out and "genre" in shown.out
    assert "Checking" not in shown.err


def test_text_with_no_parser_is_told_of_one(cli):
    assert "--parser" in cli("evaluate", "--config", "rates", "--data", write("a.txt", "Comí."), status=2).err


def test_text_stands_wherever_a_treebank_does(cli):
    pytest.importorskip("es_core_news_md")
    text, parser = write("chat.txt", "Ella llegó ayer. Compramos pan en la tienda."), "es_core_news_md"
    cli("parse", "--data", text, "--parser", parser, "--out", "es_chat.conllu")
    assert Path("es_chat.conllu").read_text(encoding="utf-8").count("# text = ") == 2
    shown = cli("extract", "--data", text, "--parser", parser, "--out", "rows.csv")
    assert "Parsing" not in shown.err
    assert table("rows.csv")[["label", "verb", "subject", "source_file"]].fillna("").values.tolist() == [
        ["pronoun", "llegó", "Ella", "chat.txt"],
        ["dropped", "Compramos", "", "chat.txt"],
    ]
    run = trainer.evaluate("rates", data=[text, resources.SAMPLE], parser=parser)
    assert run.tables["rates"].iloc[0][["construction", "n", "rate"]].tolist() == ["pronoun", 2, 0.5]
    assert any("come from a parser" in caution for caution in run.cautions)


def test_fill_ranks_candidates_or_finds_its_own(cli, model):
    data = write("a.csv", "id,text,candidates", "07,la ___ de ayer,casa | rosa|", "08,con ___ casa,")
    cli("fill", "--models", model(), model("gpt2"), "--data", data, "--top", 3, "--out", "out.csv")
    found = pd.read_csv("out.csv", dtype={"id": str}).query("model == @model()")
    assert list(found) == ["model", "text", "rank", "filler", "log_prob", "id", "candidates"]
    assert found[["id", "rank"]].values.tolist() == [["07", 1], ["07", 2], ["08", 1], ["08", 2], ["08", 3]]
    theirs = trainer.Scorer(model()).score("la rosa de ayer", "target", targets="rosa")["target"][0]
    assert found.set_index("filler")["log_prob"]["rosa"] == pytest.approx(theirs, abs=1e-4)


def test_a_text_with_no_blank_names_its_line(cli):
    data = write("a.txt", "la ___", "", "la casa")
    assert "a.txt:3: it has no blanks" in cli("fill", "--data", data, "--out", "out.csv", status=2).err

"""Aligned corpora and a text's pull. A stand-in parser reads `n` as a subject, and `v` as its verb."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import treebanks
from scipy.special import logit
from support import record, shared, table, write

import trainer
from trainer.studies.rates.page import _of_leading_orders
from trainer.studies.rates.statistics import TwoCorpora

pytestmark = pytest.mark.usefixtures("no_figures")
RATES = ["evaluate", "--config", "rates", "--out", "run", "--overwrite"]


class StandIn:
    signature, language = "stand-in", "xx"

    def __init__(self, *given):
        pass

    def conllu(self, stretches):
        for stretch in stretches:
            for number, sentence in enumerate(stretch.text.split("|"), 1):
                words, rows = sentence.split(), [f"# sent_id = {stretch.name}-{number}"]
                verb = 1 + next(place for place, word in enumerate(words) if word[0] == "v")
                for place, word in enumerate(words, 1):
                    tree = f"NOUN\t_\t_\t{verb}\tnsubj" if word[0] == "n" else f"X\t_\t_\t{verb}\tdep"
                    tree = "VERB\t_\t_\t0\troot" if place == verb else tree
                    rows.append(f"{place}\t{word}\t{word}\t{tree}\t_\t_")
                yield 1, "\n".join(rows) + "\n\n"


@pytest.fixture
def rates(cli, monkeypatch):
    monkeypatch.setattr("trainer.inputs.reading.Parser", StandIn)
    return lambda *flags, status=0: cli(*RATES, "--parser", "x", *flags, status=status)


def lines(first, count=200):
    """`first` says which lines have their subject first."""
    return [f"n{n} v{n % 4}" if first(n) else f"v{n % 4} n{n}" for n in range(count)]


def subject_test(analysis="orders"):
    [row] = table("run/contrasts.csv").query("analysis == @analysis and group == 'subject'").itertuples()
    return row


def test_pairing_by_line_sees_what_a_test_of_unrelated_corpora_misses(rates):
    data = write("human.txt", *lines(lambda n: n < 100)), write("system.txt", *lines(lambda n: n < 115))
    said = rates("--data", *data[::-1], "--reference", "human", "--rates.aligned")
    paired, [pull] = subject_test(), table("run/pull.csv").query("scope == 'all'").itertuples()
    assert (paired.first, paired.difference) == ("human.txt", pytest.approx(0.075)) and paired.p < 0.01
    half = 1.96 * np.sqrt(0.075 * 0.925 / 200)
    assert (paired.ci_low, paired.ci_high) == pytest.approx((0.075 - half, 0.075 + half), abs=0.006)
    assert (pull.data, pull.reference, pull.conclusion) == ("system.txt", "human.txt", "accent")
    assert pull.pull == pytest.approx(logit(0.575)) and "English order is more common in system.txt" in said.out
    assert "--rates.gold" in said.out and "joined" not in said.err

    sites = table("run/sites.csv").query("construction == 'subject'").set_index(["data", "line"])
    assert sites.loc["system.txt", 101][["form", "head", "dependent", "text"]].tolist() == [
        "english",
        "v0",
        "n100",
        "n100 v0",
    ]
    assert table("run/lemmas.csv").query("construction == 'subject'")["contribution"].sum() == pytest.approx(0.075)

    for name in data:
        Path(name).write_text(Path(name).read_text().replace("\n", "\n\n"))
    rates("--data", *data)
    assert subject_test().p > 0.1 and table("run/sites.csv")["line"].max() == 399


def test_independent_lines_are_never_joined(rates):
    rates("--data", write("a.txt", *lines(bool)))
    assert record("run")["counts"]["a.txt"]["sentences"] == 200


def test_documents_are_resampled_whole_and_groups_get_their_own_rows(rates):
    data = write("a.txt", *lines(lambda n: n % 2)), write("b.txt", *lines(lambda n: n % 2 or n < 20))
    rates("--data", *data, "--rates.aligned")
    by_line = subject_test()
    documents = write("documents.tsv", *(f"{'news' if n < 100 else 'talk'}\td{n // 5}" for n in range(200)), "")
    rates("--data", *data, "--rates.aligned", "--rates.documents", documents)
    assert subject_test().n_units == 40 and subject_test().ci_high > by_line.ci_high + 0.01
    in_groups = table("run/contrasts.csv").query("analysis == 'groups'").set_index("group")["difference"]
    assert in_groups[["subject/news", "subject/talk"]].tolist() == pytest.approx([0.1, 0])
    assert table("run/rates.csv").query("data == 'b.txt' and construction == 'subject'")["rate"].tolist() == [
        0.55,
        0.6,
        0.5,
    ]
    assert list(table("run/pull.csv")["scope"]) == ["all", "news", "talk", "subject"]
    short = rates("--data", *data, "--rates.aligned", "--rates.documents", write("few.tsv", "d1", "d2"), status=2)
    assert "few.tsv: has 2 line(s), but the corpora have 200" in short.err
    assert "--rates.aligned" in rates("--data", *data, "--rates.documents", documents, status=2).err


def test_an_empty_line_leaves_that_comparison_alone_and_unequal_files_are_refused(rates):
    whole = lines(lambda n: n < 100)
    data = write("a.txt", *whole, "", ""), write("b.txt", *[""] * 50, *whole[50:]), write("c.txt", *lines(bool))
    assert "50 line(s) are empty in b.txt" in rates("--data", *data, "--rates.aligned", "--reference", "a.txt").err
    tests = table("run/contrasts.csv").query("analysis == 'orders' and group == 'subject'")
    assert tests[["n", "n_left_out", "difference"]].to_numpy().tolist() == [
        [300, 50, 0],
        [400, 0, pytest.approx(0.495)],
    ]
    said = rates("--data", "a.txt", write("d.txt", *whole[:199]), "--rates.aligned", status=2).err
    assert "d.txt: has 199 line(s), but a.txt has 200" in said and "Parsing" not in said
    assert "Did you mean 'a.txt'" in rates("--data", *data, "--reference", "aa.txt", status=2).err


def test_rows_with_one_id_are_versions_in_any_order_and_in_one_table_too(rates):
    texts = {"a": lines(lambda n: n < 100), "b": lines(lambda n: n < 115)}
    rates("--data", *(write(f"{name}.txt", *own) for name, own in texts.items()), "--rates.aligned")
    expected = subject_test()
    frames = {
        name: pd.DataFrame({"id": [f"s-{n}" for n in range(200)], "text": own, "group": ["x", "y"] * 100})
        for name, own in texts.items()
    }
    frames["a"].to_csv("a.csv", index=False)
    frames["b"][::-1].to_csv("b.csv", index=False)
    pd.concat(frames, names=["condition", ""]).reset_index(0).to_csv("both.csv", index=False)
    for data in (["a.csv", "b.csv"], ["both.csv"]):
        rates("--data", *data, "--rates.aligned")
        assert (subject_test().difference, subject_test().ci_low) == (expected.difference, expected.ci_low)
        assert set(table("run/rates.csv")["group"]) == {"all", "x", "y"}
    assert set(table("run/rates.csv")["data"]) == {"a", "b"}


def test_a_change_of_words_is_no_change_with_the_word_held_constant(rates):
    def corpus(name, free):
        choices = [(f"n{n} vfree" if n % 2 else f"vfree n{n}") for n in range(free)]
        return write(name, *choices, *(f"n{n} vfixed" for n in range(free, 300)))

    rates("--data", corpus("a.txt", 200), corpus("b.txt", 100), "--rates.aligned")
    assert subject_test().p < 0.01 and subject_test("word_constant").difference == pytest.approx(0)
    assert table("run/lemmas.csv").query("construction == 'subject'")["lemma"].iloc[0] == "vfixed"
    assert ">vfixed</td>" in Path("run/report.html").read_text(encoding="utf-8")


def test_treebanks_of_any_language_get_the_mean_shift_over_the_orders_that_vary(cli):
    for name, shares in (("native", (0.3, 0.5, 0.95)), ("translated", (0.5, 0.6, 0.5))):
        write(f"{name}.conllu", *treebanks.sentences("aa", shares, 100))
    for aligned in ([], ["--rates.aligned"]):
        cli(*RATES, "--data", "native.conllu", "translated.conllu", *aligned)
        [pull] = trainer.load_run("run").tables["pull"].query("scope == 'all'").itertuples()
        assert pull.pull == pytest.approx((logit(0.5) - logit(0.3) + logit(0.6)) / 2) and pull.n_cells == 2
    assert not record("run")["notices"][1:]


def test_gpt4_puts_the_subject_first_more_often_than_the_translator(cli):
    pytest.importorskip("es_core_news_md")
    data = shared("wmt24/human.es.txt"), shared("wmt24/systems/GPT-4.txt")
    flags = ["--parser", "es_core_news_md", "--rates.aligned", "--rates.gold", "sample"]
    assert "On the gold treebank" in cli(*RATES, "--data", *data, *flags).out
    [test] = table("run/contrasts.csv").query("analysis == 'rates' and group == 'subject_order'").itertuples()
    assert (test.difference, test.ci_low, test.ci_high) == pytest.approx((0.021, 0.005, 0.036), abs=0.002)


def pull():
    return table("run/pull.csv").query("scope == 'all'").iloc[0]


def test_pasted_lines_are_no_evidence_though_each_has_a_document(rates):
    data = write("a.txt", *lines(lambda n: n < 1, 4) * 10), write("b.txt", *lines(bool, 4) * 10)
    rates("--data", *data, "--rates.aligned", "--rates.documents", write("docs.tsv", *range(40)))
    assert (pull()["conclusion"], pull()["n_units"]) == ("inconclusive", 4)


@pytest.mark.parametrize(("gaps", "left_out"), [((7, 0), 2), ((None, 0), 1), ((None, 39), 1)])
def test_an_empty_cell_holds_its_rows_place(rates, gaps, left_out):
    for name, gap in zip(("a.csv", "b.csv"), gaps, strict=True):
        write(name, "text", *('""' if n == gap else line for n, line in enumerate(lines(lambda n: n % 3, 40))))
    rates("--data", "a.csv", "b.csv", "--rates.aligned")
    assert (subject_test().difference, subject_test().n_left_out, pull()["pull"]) == (0, left_out, 0)
    assert "no share differs" in trainer.load_run("run").finding.lower()


def test_a_blank_row_between_all_the_rows_of_one_table_is_decoration(rates):
    same = lines(lambda n: n % 3, 40)
    write("b.csv", "text", *(f"{line}\n" for line in same))
    rates("--data", write("a.csv", "text", *same), "b.csv", "--rates.aligned")
    assert (subject_test().difference, subject_test().n_left_out) == (0, 0)


@pytest.mark.parametrize(("name", "between"), [("docs.tsv", "\t"), ("docs.csv", ","), ("docs.csv", ";")])
def test_each_group_may_number_its_own_documents(rates, name, between):
    data = write("a.txt", *lines(lambda n: n % 3, 40)), write("b.txt", *lines(lambda n: n % 2, 40))
    write(name, *(f"{group.upper() if n == 7 else group}{between}{n}" for group in ("news", "talk") for n in range(20)))
    rates("--data", *data, "--rates.aligned", "--rates.documents", name)
    assert table("run/pull.csv").set_index("scope")["n_units"][["all", "news", "talk"]].tolist() == [40, 20, 20]
    write(name, *(n // 4 for n in range(40)))
    rates("--data", *data, "--rates.aligned", "--rates.documents", name)
    assert "too few documents" in trainer.load_run("run").finding


def test_a_treebank_beside_plain_text_is_parsed_too(rates):
    tree = "1\tn1\tn1\tADJ\t_\t_\t2\tdep\t_\t_", "2\tv1\tv1\tVERB\t_\t_\t0\troot\t_\t_"
    rates("--data", write("a.conllu", *tree), write("b.txt", "n1 v1"))
    assert table("run/rates.csv").query("construction == 'subject'")["n"].tolist() == [1, 1]


def test_an_order_with_a_handful_of_sites_cannot_carry_a_pull():
    shares = {"common": (100, 50, 50), "rare": (12, 1, 11)}
    rows = [
        {"construction": order, "corpus": corpus, "cluster": f"{order}{n}", "english": n < hits}
        for order, (size, *of_each) in shares.items()
        for corpus, hits in zip("ab", of_each, strict=True)
        for n in range(size)
    ]
    pull = TwoCorpora("a", "b", "all", pd.DataFrame(rows), True, 0, 0).pull(list(shares), "all", "all")
    assert (pull["orders"], pull["pull"]) == ("common", 0)


@pytest.mark.parametrize(("first", "expected"), [(4.0, 1), (0.6, 0)])
def test_a_pull_that_is_mostly_one_orders_says_so(first, expected):
    orders = {"numeral": first, "subject": 0.5, "object": 0.4}
    whole = {"kind": "all", "scope": "all", "pull": np.mean(list(orders.values())), "orders": " ".join(orders)}
    parts = [{"kind": "order", "scope": name, "pull": pull} for name, pull in orders.items()]
    pulls = pd.DataFrame([whole, *parts]).assign(data="b", n_cells=3, conclusion="accent")
    assert _of_leading_orders(pulls) == ["Over half of the pull in b comes from one order, numeral."] * expected

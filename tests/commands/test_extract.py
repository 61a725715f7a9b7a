"""`extract`, as its user sees it."""

import re

from support import shared, table, write


def test_the_paper_rule_prints_what_each_filter_removed(cli):
    data = shared("ud/UD_Spanish-GSD/es_gsd-ud-dev.conllu")
    shown = cli("extract", "--data", data, "--rule", "paper", "--out", "rows.csv")
    assert re.findall(r"  ([\d,]+) *$", shown.out, re.MULTILINE) == ["1,400", "367", "18", "667", "0", "348"]
    assert "es_gsd-ud-dev.conllu: no word is labelled iobj" in shown.err
    rows = table("rows.csv")
    assert (
        list(rows) == "sent_id word_id is_root label reason text verb subject source_file".split() and len(rows) == 1400
    )


def test_the_strict_rule_is_the_default_and_gives_a_row_for_each_clause(cli):
    cli("extract", "--data", "sample", "--out", "rows.csv")
    rows = table("rows.csv")
    assert set(rows["label"]) == {"dropped", "pronoun", "noun", "excluded"} and not rows["is_root"].all()
    assert rows["reason"].notna().equals(rows["label"] == "excluded")


def test_a_no_break_space_in_a_treebank_is_pointed_out(cli):
    words = "1\tNo\tno\tADV\t_\t_\t2\tadvmod\t_\t_", "2\tsé\tsaber\tVERB\t_\tMood=Ind|Person=1\t0\troot\t_\t_"
    assert "U+00A0" in cli("extract", "--data", write("es_x.conllu", "# text = No\xa0sé", *words), "--out", "x.csv").err

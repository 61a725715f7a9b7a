import pytest

from trainer.corpora.tree import Word
from trainer.grammar.fused import parts_of

INFINITIVE, ARTICLE = {"VerbForm": "Inf"}, {"PronType": "Art"}


@pytest.mark.parametrize(
    ("code", "form", "lemma", "upos", "feats", "deprel", "expected"),
    [
        ("es", "al", "al", "ADP", ARTICLE, "case", "a/case el/det"),
        ("es", "al", "al", "ADP", ARTICLE, "mark", "al/mark"),
        ("it", "della", "di il", "ADP", ARTICLE, "case", "di/case la/det"),
        ("xx", "au", "à le", "ADP", ARTICLE, "case", "à/case le/det"),
        ("pt", "nos", "nós", "PRON", {}, "obj", "nos/obj"),
        ("es", "decírselo", "decírselo", "VERB", INFINITIVE, "xcomp", "decír/xcomp se/expl lo/obj"),
        ("es", "darle", "dar él", "VERB", INFINITIVE | {"Case": "Dat"}, "xcomp", "dar/xcomp le/iobj"),
        ("es", "viéndonos", "ver yo", "VERB", {"VerbForm": "Ger"}, "advcl", "viéndo/advcl nos/obj"),
        ("es", "hazlo", "hacer él", "VERB", {"VerbForm": "Fin"}, "root", "haz/root lo/obj"),
        ("es", "come", "comer", "VERB", {"VerbForm": "Fin"}, "root", "come/root"),
        ("es", "comemos", "comer", "VERB", INFINITIVE, "root", "comemos/root"),
        ("pt", "falando", "falar", "VERB", {"VerbForm": "Ger"}, "advcl", "falando/advcl"),
    ],
)
def test_a_fused_word_is_split_and_no_other(code, form, lemma, upos, feats, deprel, expected):
    parts = parts_of(code, Word(1, form, lemma, upos, feats, 2, deprel), False)
    assert " ".join(f"{word.form}/{word.deprel}" for word in parts) == expected

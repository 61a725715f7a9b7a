from collections import Counter
from dataclasses import replace

import pytest
from grammar.trees import analyse_files, parse, strict, treebank

from trainer.errors import ClozeprobeError
from trainer.grammar.clauses import PAPER_FILTERS
from trainer.grammar.habits import Habits
from trainer.grammar.language import load_language

SPANISH = load_language("es")
TRAIN = "el DET 2 det; tren NOUN 0 root sg; "

# The text, its tree, and each clause's label, or its reason if it is excluded.
STRICT = [
    ("Llegamos tarde.", "llegar VERB 0 root 1pl; tarde ADV 1 advmod", "dropped"),
    ("Hemos comido.", "haber AUX 2 aux 1pl; comer VERB 0 root part", "dropped"),
    ("Soy médica.", "ser AUX 2 cop 1sg; médico NOUN 0 root", "dropped"),
    ("Me voy.", "yo PRON 2 expl:pv; ir VERB 0 root 1sg", "dropped"),
    ("Le di pan.", "él PRON 2 iobj; dar VERB 0 root 1sg; pan NOUN 2 obj", "dropped"),
    ("Hace pan.", "hacer VERB 0 root 3sg; pan NOUN 1 obj", "dropped"),
    ("Ella llegó.", "él PRON 2 nsubj prs; llegar VERB 0 root 3sg", "pronoun"),
    ("Eso basta.", "ese PRON 2 nsubj; bastar VERB 0 root 3sg", "noun"),
    (
        "Fue vendida la casa.",
        "ser AUX 2 aux:pass 3sg; vender VERB 0 root part; el DET 4 det; casa NOUN 2 nsubj:pass",
        "noun",
    ),
    ("Llueve.", "llover VERB 0 root 3sg", "impersonal"),
    ("Llovió ceniza.", "llover VERB 0 root 3sg; ceniza NOUN 1 nsubj", "noun"),
    ("Hay pan.", "haber VERB 0 root 3sg; pan NOUN 1 obj", "impersonal"),
    ("Hay pan.", "haber AUX 0 root 3sg; pan NOUN 1 nsubj", "impersonal"),
    ("Hay que salir.", "haber AUX 3 aux 3sg; que SCONJ 3 mark; salir VERB 0 root inf", "impersonal"),
    ("Es tarde.", "ser AUX 2 cop 3sg; tarde ADV 0 root", "impersonal"),
    ("Hace años.", "hacer VERB 0 root 3sg; año NOUN 1 obj", "impersonal"),
    ("Empieza a nevar.", "empezar VERB 0 root 3sg; a ADP 3 mark; nevar VERB 1 xcomp inf", "impersonal not_finite"),
    ("Se vive bien.", "él PRON 2 expl:pv; vivir VERB 0 root 3sg; bien ADV 2 advmod", "se"),
    ("Ven.", "venir VERB 0 root 2sg imp", "imperative"),
    (
        "Conviene que vengas.",
        "convenir VERB 0 root 3sg; que SCONJ 3 mark; venir VERB 1 csubj 2sg",
        "clausal_subject dropped",
    ),
    (
        "Ana llegó y cenó.",
        "Ana PROPN 2 nsubj; llegar VERB 0 root 3sg; y CCONJ 4 cc; cenar VERB 2 conj 3sg",
        "noun conjunct",
    ),
    ("Llegamos y cenamos.", "llegar VERB 0 root 1pl; y CCONJ 3 cc; cenar VERB 1 conj 1pl", "dropped conjunct"),
    ("Llegó y cenamos.", "llegar VERB 0 root 3sg; y CCONJ 3 cc; cenar VERB 1 conj 1pl", "dropped dropped"),
    ("El tren que llega.", TRAIN + "que PRON 4 nsubj rel; llegar VERB 2 acl 3sg", "relative"),
    ("El tren que llega.", TRAIN + "que SCONJ 4 mark; llegar VERB 2 acl:relcl 3sg", "relative"),
    ("El tren que tomé.", TRAIN + "que SCONJ 4 mark; tomar VERB 2 acl:relcl 1sg", "dropped"),
    ("El tren que tomó.", TRAIN + "que PRON 4 obj rel; tomar VERB 2 acl 3sg", "dropped"),
    ("El tren en que viaja.", TRAIN + "en ADP 4 case; que SCONJ 5 mark; viajar VERB 2 acl:relcl 3sg", "dropped"),
    ("Dicen que llueve.", "decir VERB 0 root 3pl; que SCONJ 3 mark; llover VERB 1 ccomp 3sg", "dropped impersonal"),
]


@pytest.mark.parametrize(("text", "analysis", "expected"), STRICT)
def test_strict_rule(text, analysis, expected):
    [analysed] = strict(parse(text, analysis))
    assert [clause.reason or clause.label for clause in analysed.clauses] == expected.split()
    assert all((clause.label == "excluded") == bool(clause.reason) for clause in analysed.clauses)


def test_a_sentence_takes_its_roots_label():
    [fragment] = strict(parse("El tren que tomé.", TRAIN + "que PRON 4 obj rel; tomar VERB 2 acl 1sg"))
    assert (fragment.label, fragment.reason) == ("excluded", "no_verb")


def test_pronominal_se_is_trusted_only_in_a_file_that_marks_impersonal_se():
    personal = parse("Se marchó.", "él PRON 2 expl:pv; marchar VERB 0 root 3sg")
    impersonal = parse("Se vive.", "él PRON 2 expl:impers; vivir VERB 0 root 3sg")
    analysed = analyse_files([[personal, impersonal], [personal]], SPANISH, "strict")
    assert [each.label for each in analysed] == ["dropped", "excluded", "excluded"]


def test_person_alone_marks_a_finite_verb():
    assert strict(parse("Llegué.", "llegar VERB 0 root Person=1 sg"))[0].label == "dropped"


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("ud-r2.9/UD_Spanish-GSD/es_gsd-ud-dev.conllu", [394, 18, 653, 82, 253]),
        ("ud/UD_Spanish-GSD/es_gsd-ud-dev.conllu", [367, 18, 667, 0, 348]),
        ("ud/UD_Spanish-GSD/es_gsd-ud-test.conllu", [101, 6, 215, 0, 105]),
        ("ud/UD_Spanish-PUD/es_pud-ud-test.conllu", [148, 20, 661, 0, 171]),
        ("ud/UD_Spanish-AnCora/es_ancora-ud-dev.conllu", [323, 0, 1095, 18, 218]),
    ],
)
def test_paper_rule_gives_the_published_counts(file, counts):
    found = Counter(each.reason or each.label for each in analyse_files([treebank(file)], SPANISH, "paper"))
    assert [found[key] for key in (*PAPER_FILTERS, "dropped")] == counts


def test_the_idle_iobj_filter_is_named_in_new_releases_only():
    old, new = (treebank(f"{folder}/UD_Spanish-GSD/es_gsd-ud-dev.conllu") for folder in ("ud-r2.9", "ud"))
    assert Habits(old).warnings(SPANISH, "paper") == []
    [warning] = Habits(new).warnings(SPANISH, "paper")
    assert "iobj filter can never fire" in warning
    assert Habits(new).warnings(SPANISH, "strict") == []


def test_strict_rule_warns_of_what_it_cannot_see():
    sentence = parse("Llueve.", "llover VERB 0 root")
    bare = replace(sentence, words=tuple(replace(word, lemma="") for word in sentence.words))
    finite, lemmas, facts = Habits([bare]).warnings(load_language("fi"), "strict")
    assert "finite" in finite and "no lemmas" in lemmas and "weather_verbs" in facts


def test_an_unknown_rule_is_refused():
    with pytest.raises(ClozeprobeError, match="Did you mean 'strict'"):
        analyse_files([[parse("Ven.", "venir VERB 0 root")]], SPANISH, "strikt")

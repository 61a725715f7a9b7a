from collections import Counter
from dataclasses import replace

import pytest
from grammar.trees import label_files, parse, strict, treebank

from trainer.grammar.language import load_language
from trainer.grammar.prodrop.clauses import PAPER_FILTERS
from trainer.grammar.prodrop.habits import Habits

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


OTHER_LANGUAGES = [
    ("de", "Es gibt Brot.", "es PRON 2 expl; geben VERB 0 root 3sg; Brot NOUN 2 obj", "expletive"),
    ("fr", "Il pleut.", "il PRON 2 expl; pleuvoir VERB 0 root 3sg", "expletive"),
    ("it", "Ci penso.", "ci PRON 2 expl; pensare VERB 0 root 1sg", "dropped"),
    ("de", "Der Zug kommt.", "der DET 2 det; Zug NOUN 3 nsubj; kommen VERB/VVFIN 0 root", "noun"),
    ("de", "Er kommt.", "er PRON 2 nsubj; kommen VERB/VVFIN 0 root", "pronoun"),
    ("de", "Bin da.", "sein VERB/VAFIN 0 root; da ADV 1 advmod", "dropped"),
    ("de", "Komm her.", "kommen VERB/VVIMP 0 root; her ADV 1 advmod", "imperative"),
    ("de", "Bleibt hier.", "bleiben VERB 0 root 2pl; hier ADV 1 advmod", "imperative"),
    ("de", "Hier wird getanzt.", "hier ADV 3 advmod; werden AUX 3 aux 3sg; tanzen VERB 0 root part", "not_first_place"),
    ("en", "Ann left.", "Ann PROPN 2 nsubj; leave VERB/VBD 0 root", "noun"),
    ("zh", "他們|很|忙。", "他 PRON 3 nsubj; 很 ADV 3 advmod; 忙 ADJ 0 root", "pronoun"),
    ("zh", "已经|吃|了。", "已经 ADV 2 advmod; 吃 VERB 0 root; 了 AUX 2 aux", "dropped"),
    ("zh", "猫|想|睡。", "猫 NOUN 2 nsubj; 想 VERB 0 root; 睡 VERB 2 xcomp", "noun not_finite"),
    ("zh", "猫|进来，坐下。", "猫 NOUN 2 nsubj; 进来 VERB 4 advcl; 坐下 VERB 0 root", "noun conjunct"),
    ("zh", "再|等。", "再 ADV 2 advmod; 等 VERB 0 root", "may_be_generic"),
    ("zh", "可以|走|了。", "可以 AUX 2 aux; 走 VERB 0 root; 了 AUX 2 aux", "may_be_generic"),
    ("zh", "昨天|搬家。", "昨天 NOUN 2 obl:tmod; 搬家 VERB 0 root", "dropped"),
    ("zh", "吃|了，猫|走。", "吃 VERB 0 root; 了 AUX 1 aux; 猫 NOUN 5 nsubj; 走 VERB 1 parataxis", "conjunct noun"),
    ("zh", "請|坐。", "請 ADV 2 advmod; 坐 VERB 0 root", "imperative"),
    ("zh", "有|茶。", "有 VERB 0 root; 茶 NOUN 1 obj", "impersonal"),
    ("zh", "家里|养|猫。", "家里 NOUN 2 obl; 养 VERB 0 root; 猫 NOUN 2 obj", "may_have_subject"),
]


@pytest.mark.parametrize(("code", "text", "analysis", "expected"), OTHER_LANGUAGES)
def test_strict_rule_outside_spanish(code, text, analysis, expected):
    [analysed] = strict(parse(text, analysis), code=code)
    assert [clause.reason or clause.label for clause in analysed.clauses] == expected.split()


def test_a_file_with_few_finite_verbs_is_named_unless_its_language_has_none():
    habits = Habits([parse("来。", "来 VERB 0 root")] * 9 + [parse("会。", "会 AUX/MD 0 root")])
    assert "only 1 of 10 sentences" in habits.warnings(load_language("yue"), "strict")[0]
    assert habits.warnings(load_language("zh"), "strict") == []


def test_a_sentence_takes_its_roots_label():
    [fragment] = strict(parse("El tren que tomé.", TRAIN + "que PRON 4 obj rel; tomar VERB 2 acl 1sg"))
    assert (fragment.label, fragment.reason) == ("excluded", "no_verb")


def test_pronominal_se_is_trusted_only_in_a_file_that_marks_impersonal_se():
    personal = parse("Se marchó.", "él PRON 2 expl:pv; marchar VERB 0 root 3sg")
    impersonal = parse("Se vive.", "él PRON 2 expl:impers; vivir VERB 0 root 3sg")
    analysed = label_files([[personal, impersonal], [personal]], SPANISH, "strict")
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
    found = Counter(each.reason or each.label for each in label_files([treebank(file)], SPANISH, "paper"))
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
    finite, lemmas = Habits([bare]).warnings(load_language("es"), "strict")
    assert "finite" in finite and "no lemmas" in lemmas

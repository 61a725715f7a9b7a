import random
import re

import pytest
from grammar.trees import parse
from support import ROOT

from trainer.grammar.language import load_language
from trainer.grammar.prodrop import corruptions
from trainer.grammar.prodrop.corruptions import CORRUPTIONS
from trainer.grammar.prodrop.lexicon import Lexicon, plain
from trainer.grammar.prodrop.pronoun_exchange import exchange
from trainer.grammar.surface import Surface, inserting
from trainer.grammar.syntax import Tree

SPANISH = load_language("es")
ATTESTED = [
    parse(
        "Las casas, los libros, la mesa, el día.",
        "el DET 2 det art f pl; casa NOUN 0 root f pl; el DET 5 det art m pl; libro NOUN 2 conj m pl;"
        "el DET 8 det art f sg; mesa NOUN 2 conj f sg; el DET 11 det art m sg; día NOUN 2 conj m sg",
    )
]


def corrupted(kind, text, analysis, seed=0):
    sentence = parse(text, analysis)
    edits = CORRUPTIONS[kind].edits(Tree(sentence), SPANISH, Lexicon([sentence, *ATTESTED]), random.Random(seed))
    return {Surface(sentence, SPANISH).write(edit).text for edit in edits}


@pytest.mark.parametrize(
    ("kind", "text", "analysis", "expected"),
    [
        (
            "determiner_disagreement",
            "Sale de la casa.",
            "salir VERB 0 root 3sg; de ADP 4 case; el DET 4 det art f sg; casa NOUN 1 obl f sg",
            {"Sale del casa.", "Sale de las casa."},
        ),
        ("determiner_disagreement", "El artista.", "el DET 2 det art m sg; artista NOUN 0 root m sg", set()),
        ("determiner_disagreement", "La crisis.", "el DET 2 det art f sg; crisis NOUN 0 root f sg", set()),
        ("infinitive", "Ana llegó.", "Ana PROPN 2 nsubj; llegar VERB 0 root 3sg", {"Ana llegar."}),
        ("infinitive", "Lo compré.", "él PRON 2 obj; comprar VERB 0 root 1sg", {"Lo comprar."}),
        ("infinitive", "Llegué tarde.", "llegar VERB 0 root 1sg; tarde ADV 1 advmod", set()),
        ("infinitive", "¿Quién canta?", "quién PRON 3 nsubj; cantar VERB 0 root 3sg", set()),
        ("infinitive", "Ana supo.", "Ana PROPN 2 nsubj; sopir VERB 0 root 3sg", set()),
        ("clitic", "¿Te vas?", "tú PRON 3 expl:pv; ir VERB 0 root 2sg", {"¿Vas te?"}),
        ("clitic", "La vio de noche.", "él PRON 2 obj; ver VERB 0 root 3sg; de ADP 4 case; noche NOUN 2 obl", set()),
        (
            "article_order",
            "La casa de Ana.",
            "el DET 2 det art; casa NOUN 0 root; de ADP 4 case; Ana PROPN 2 nmod",
            set(),
        ),
        ("article_order", "La casa.", "el DET 2 det art; casa NOUN 0 root", {"Casa la."}),
        ("article_order", "La casa tiene.", "el DET 2 det art; casa NOUN 3 nsubj; tener VERB 0 root 3sg", set()),
    ],
)
def test_each_kind_makes_errors_and_nothing_else(kind, text, analysis, expected):
    assert corrupted(kind, text, analysis) == expected


def test_a_misspelling_is_no_known_word_and_spares_names():
    analysis = "Mariana PROPN 2 nsubj; ver VERB 0 root 3sg; libro NOUN 2 obj"
    texts = {text for seed in range(30) for text in corrupted("spelling", "Mariana ve libros.", analysis, seed)}
    assert len(texts) > 20
    assert all(text.startswith("Mariana ve l") and plain(text) != "mariana ve libros." for text in texts)


def exchanged(*rows):
    couples = exchange([parse(*row) for row in rows], SPANISH)
    return [(each.agreeing, each.disagreeing) for couple in couples for each in couple]


def test_two_sentences_exchange_their_pronouns():
    assert exchanged(
        ("Es médica.", "ser AUX 2 cop 3sg; médico NOUN 0 root f"),
        ("¿No lo sabemos?", "no ADV 4 advmod; él PRON 4 obj; saber VERB 0 root 1pl"),
    ) == [("Ella es médica.", "Nosotros es médica."), ("¿Nosotros no lo sabemos?", "¿Ella no lo sabemos?")]


@pytest.mark.parametrize("other", [("Como.", "comer VERB 0 root 1sg"), ("Comes.", "comer VERB 0 root 2sg")])
def test_a_pronoun_that_might_suit_the_verb_is_not_borrowed(other):
    assert exchanged(("Hablaba.", "hablar VERB 0 root 3sg"), other) == []


def test_the_manuals_new_kind_of_negative_doubles_an_article():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    names = vars(corruptions) | {"inserting": inserting}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], names)
    sentence = parse("Vende la casa.", "vender VERB 0 root 3sg; el DET 3 det art f sg; casa NOUN 1 obj f sg")
    [edit] = names["double_article"](Tree(sentence), SPANISH, Lexicon([sentence]), random.Random(0))
    assert Surface(sentence, SPANISH).write(edit).text == "Vende la la casa."

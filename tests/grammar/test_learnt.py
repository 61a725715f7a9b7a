from collections import Counter

import pytest
import toy_language as toy
from support import shared

from trainer.corpora.log import ReadLog
from trainer.corpora.sources import resolve
from trainer.grammar.language import load_language
from trainer.grammar.prodrop.clauses import label_treebanks
from trainer.grammar.prodrop.examples import make_examples

pytestmark = pytest.mark.usefixtures("cli")


def labelled(name):
    sources = resolve([str(name)])
    return list(label_treebanks(sources, load_language(sources[0].language), "strict", ReadLog()))


def examples(name):
    return make_examples(labelled(name), load_language("xx"), None, seed=0).examples


def is_grammatical(text):
    """The invented language's grammar, written apart from the rules that learn it."""
    words = [word for word in text.split() if word not in (*toy.ADVERBS, "ne", ".")]
    *subject, verb, preposition, place = words
    if preposition != "en" or place not in toy.NOUNS:
        return False
    agreeing = {"mi": "o il", "li": "a il", "nu": "om ili", "ze": "an ili", "": "o a om an il ili"}
    for noun in toy.NOUNS:
        agreeing |= {f"bona {noun}": agreeing["li"], f"bonaj {noun}oj": agreeing["ze"]}
    return any(verb == stem + ending for stem in toy.STEMS for ending in agreeing.get(" ".join(subject), "").split())


@pytest.mark.parametrize("options", [{}, {"past": True}, {"features": False}])
def test_clauses_are_labelled_with_no_language_file(options):
    for entry in labelled(toy.treebank(**options)):
        words = set(entry.sentence.text.split())
        if not words.isdisjoint(toy.PRONOUNS):
            assert entry.label == ("pronoun" if options.get("features", True) else "noun")
        else:
            assert entry.label == ("noun" if words & {"bona", "bonaj"} else "dropped")


@pytest.mark.parametrize("options", [{}, {"past": True}, {"features": False}])
def test_every_negative_is_ungrammatical_and_none_is_a_misspelling(options):
    made = examples(toy.treebank(**options))
    assert made["text"].map(is_grammatical).astype(int).tolist() == made["label"].tolist()
    assert {word for text in made["text"] for word in text.split()} <= {*toy.WORDS, "."}
    kinds = {"fixed_order", *(["verb_disagreement", "modifier_disagreement"] if options.get("features", True) else [])}
    assert set(made.query("label == 0")["kind"]) == kinds


def test_no_form_is_put_in_more_than_once_more_than_it_is_taken_out():
    made = examples(toy.treebank(size=600))
    good = Counter(" ".join(made.query("label == 1")["text"]).split())
    bad = Counter(" ".join(made.query("label == 0")["text"]).split())
    assert (made["kind"] == "verb_disagreement").sum() > 100 and max((bad - good).values(), default=0) <= 1


def test_a_pronoun_is_deleted_only_where_the_language_needs_it():
    assert "pronoun_deletion" not in set(examples(toy.treebank("xx"))["kind"])
    made = examples(toy.treebank("yy", pronoun_rate=0.95))
    assert (made["kind"] == "pronoun_deletion").sum() > 30 and "dropped" not in set(made["subject"])


def test_the_slovak_past_is_finite():
    past = [
        entry.reason
        for entry in labelled(shared("ud/UD_Slovak-SNK"))
        if entry.sentence.root.upos == "VERB" and entry.sentence.root.feats.get("Tense") == "Past"
    ]
    assert len(past) > 500 and past.count("not_finite") < 0.02 * len(past)

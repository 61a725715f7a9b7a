import functools
import re
from collections import Counter
from dataclasses import replace

import pytest
from grammar.trees import labelled_treebanks, parse, sample, strict

from trainer.errors import ClozeprobeError
from trainer.grammar.language import load_language
from trainer.grammar.prodrop.corruptions import KINDS
from trainer.grammar.prodrop.examples import make_examples, shuffle_words

SPANISH = load_language("es")
ARRIVED = parse("Llegamos temprano.", "llegar VERB 0 root 1pl; temprano ADV 1 advmod", "a")
RAINS = parse("Llueve bastante.", "llover VERB 0 root 3sg; bastante ADV 1 advmod", "b")


@functools.cache
def generated():
    files = "Spanish-GSD/es_gsd-ud-dev", "Spanish-AnCora/es_ancora-ud-dev"
    return make_examples(labelled_treebanks("es", *files), SPANISH, KINDS, 0, limit=360)


def test_excluded_and_repeated_sentences_are_no_sources():
    made = make_examples(strict(ARRIVED, RAINS, replace(ARRIVED, sent_id="c")), SPANISH, ["spelling"], 0)
    assert [(e.source_id, e.label, e.kind, e.subject) for e in made.examples.itertuples()] == [
        ("a", 1, "original", "dropped"),
        ("a", 0, "spelling", "dropped"),
    ]
    assert (made.counts["excluded"], made.counts["duplicates"], made.warnings) == (1, 1, [])


def test_a_language_with_no_file_gets_spelling_noise_and_a_warning():
    made = make_examples(strict(ARRIVED, code="gl"), load_language("gl"), KINDS, 0)
    assert made.counts["spelling"] == 1
    assert "clitic" in made.warnings[0] and "no language file for 'gl'" in made.warnings[0]


@pytest.mark.parametrize(("kinds", "message"), [(["clitics"], "Did you mean 'clitic'"), ([], "at least one")])
def test_bad_kinds_are_refused(kinds, message):
    with pytest.raises(ClozeprobeError, match=message):
        make_examples([], SPANISH, kinds, 0)


def test_a_limit_gives_even_classes_kinds_and_subjects():
    made = generated()
    assert len({example.text for example in made.examples.itertuples()}) == 720
    assert set(Counter((example.source_id, example.label) for example in made.examples.itertuples()).values()) == {1}
    assert all(58 <= made.counts[kind] <= 62 for kind in KINDS)
    assert (made.counts["sources"], made.counts["dropped_sources"]) == (360, 180)


def test_no_pronoun_predicts_the_label():
    pronouns = {form for forms in SPANISH.subject_pronouns.values() for form in forms}
    by_label = [Counter(), Counter()]
    for example in generated().examples.itertuples():
        words = re.findall(r"\w+", example.text.lower())
        by_label[example.label].update(word for word in words if word in pronouns)
        assert example.subject == "overt" or not example.kind.startswith("pronoun")
    assert by_label[0] == by_label[1] and by_label[0].total() >= 58


def test_no_capital_or_space_gives_a_negative_away():
    def shape(text):
        return sum(map(str.isupper, text)), re.findall(r" ?[^\w ]+ ?| {2}", text)

    examples = list(generated().examples.itertuples())
    for good, bad in zip(examples[::2], examples[1::2], strict=True):
        assert shape(good.text) == shape(bad.text), bad.text
        for uncontracted in (" de el ", " a el "):
            assert bad.text.count(uncontracted) <= good.text.count(uncontracted)


def test_the_seed_alone_decides():
    def examples(kinds, seed):
        return make_examples(sample(), SPANISH, kinds, seed, 60).examples.to_dict("records")

    assert examples(KINDS[::-1], 0) == examples(KINDS, 0) != examples(KINDS, 1)


def test_the_sample_gives_every_kind():
    made = make_examples(sample(), SPANISH, KINDS, 0)
    assert made.warnings == [] and all(made.counts[kind] >= 15 for kind in KINDS)


def test_shuffling_keeps_the_words_and_changes_their_order():
    assert {shuffle_words("a b", seed) for seed in range(9)} == {"b a"}
    assert shuffle_words("a a", 0) == "a a"
    assert sorted(shuffle_words("c a d b", 3).split()) == list("abcd")

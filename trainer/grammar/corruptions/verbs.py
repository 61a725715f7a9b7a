"""Errors at the finite verb: *Ana llegar tarde*, *Ana marchó se*."""

import random
from collections.abc import Iterator

from trainer.corpora.tree import Word
from trainer.grammar.language import Language
from trainer.grammar.lexicon import Lexicon
from trainer.grammar.surface import Edit, respelling, swapping
from trainer.grammar.syntax import VERBAL, Tree, has, is_finite, person_of, relation
from trainer.grammar.verb_group import group_start, is_asked, is_clitic


def to_infinitive(tree: Tree, language: Language, lexicon: Lexicon, rng: random.Random) -> Iterator[Edit]:
    for verb in _finite_verbs(tree):
        head = tree.sentence.word(verb.head) if relation(verb) in ("aux", "cop") else verb
        previous = tree.at(verb.id - 1)
        before_group = tree.at(group_start(tree, verb, language).id - 1)
        if before_group and before_group.upos in (*VERBAL, "ADP"):
            continue  # *lo que quiere ser*
        if is_asked(tree, head, verb, language):
            continue  # *¿quién ser?*, *no sé qué hacer*
        # A bare *Llegar tarde* is a good title or instruction. A subject or clitic in front rules that out.
        has_subject = any(
            subject.id < verb.id and not has(subject, "PronType", "Rel") for subject in tree.children(head, "nsubj")
        )
        if (has_subject or (previous and is_clitic(previous, language))) and _has_infinitive(verb, language, lexicon):
            yield respelling(tree.words, verb, verb.lemma)


def misplace_clitic(tree: Tree, language: Language, lexicon: Lexicon, rng: random.Random) -> Iterator[Edit]:
    for verb in _finite_verbs(tree):
        clitic, earlier, following = tree.at(verb.id - 1), tree.at(verb.id - 2), tree.at(verb.id + 1)
        if not clitic or not is_clitic(clitic, language) or (earlier and is_clitic(earlier, language)):
            continue
        if following and (is_finite(following) or following.feats.get("VerbForm") in ("Inf", "Ger")):
            continue  # it could lean on the next verb
        looks_like_article = any(clitic.form.lower() in forms for forms in lexicon.determiners.values()) or (
            clitic.feats.get("Person") == "3" and has(clitic, "Case", "Acc") and "Gender" in clitic.feats
        )
        if looks_like_article and following and following.upos != "PUNCT" and relation(verb) != "aux":
            continue  # *vio la de Ana*, *sabe lo bien que canta*
        yield swapping(tree.words, [clitic], [verb])


def _finite_verbs(tree: Tree) -> Iterator[Word]:
    return (word for word in tree.words if is_finite(word) and person_of(word) and not has(word, "Mood", "Imp"))


def _has_infinitive(verb: Word, language: Language, lexicon: Lexicon) -> bool:
    """Whether the lemma is a real infinitive. Lemmatisers invent some for irregular verbs."""
    form = verb.form.lower()
    stems = [verb.lemma.removesuffix(end) for end in language.infinitive_endings if verb.lemma.endswith(end)]
    return bool(stems) and form != verb.lemma and (verb.lemma in lexicon.infinitives or form.startswith(tuple(stems)))

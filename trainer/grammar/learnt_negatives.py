"""Ungrammatical edits that are learnt from a treebank itself, and so need no language file.

Each kind is a function that yields every edit that it could safely make to a tree.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from trainer.corpora.tree import Word
from trainer.grammar.attested import Attested, is_personal_pronoun
from trainer.grammar.capitals import capitalised
from trainer.grammar.paradigms import Paradigms, is_simple
from trainer.grammar.surface import Edit, respelling, swapping
from trainer.grammar.syntax import Tree, has, is_finite, relation

PRONOUN_DELETION = "pronoun_deletion"
_OF_FIXED_ORDER = ("case", "det", "amod", "mark")


@dataclass(frozen=True)
class Learnt:
    language: str
    attested: Attested
    paradigms: Paradigms


@dataclass(frozen=True, slots=True)
class Negative:
    """An edit, with what it takes out and puts in: a form, and its value of a feature."""

    edit: Edit
    removed: tuple[str, ...] = ()
    inserted: tuple[str, ...] = ()


def verb_disagreement(tree: Tree, learnt: Learnt) -> Iterator[Negative]:
    """Gives a verb another person or number, where its subject stands before it."""
    for subject in tree.words:
        head = tree.at(subject.head) if relation(subject) == "nsubj" else None
        verb = tree.finite_verb(head) if head else None
        if not (head and verb and subject.id < verb.id and is_simple(tree, subject)):
            continue
        is_pronoun = is_personal_pronoun(subject)
        if subject.upos == "PRON" and not is_pronoun:
            continue  # a relative or a demonstrative may go with any number
        # With a dropped subject of its own, the new verb might take the old subject for its object.
        may_be_object = head.lemma in learnt.paradigms.transitive and not tree.children(head, "obj", "ccomp", "cop")
        if may_be_object and not is_pronoun:
            continue
        features = {"Person": "3", **subject.feats}
        # A plural noun can go with "we" in many languages: *los estudiantes vamos*.
        # And a noun before a comma can be a call to "you".
        has_comma = tree.words[verb.id - 2].upos == "PUNCT"
        may_change_person = is_pronoun or (has(subject, "Number", "Sing") and not has_comma)
        may_change_number = subject.upos != "NOUN" or _has_clear_number(tree, subject, learnt.paradigms)
        for feature, may_change in (("Person", may_change_person), ("Number", may_change_number)):
            value = features.get(feature, "")
            if may_change and verb.feats.get(feature) == value and learnt.paradigms.agrees("nsubj", feature, value):
                yield from _in_other_forms(tree, verb, feature, learnt)


def modifier_disagreement(tree: Tree, learnt: Learnt) -> Iterator[Negative]:
    """Gives a determiner or an adjective another number or gender than the noun beside it."""
    for word in tree.words:
        noun = tree.at(word.head)
        link = relation(word)
        if link not in ("det", "amod") or noun is None or noun.upos != "NOUN" or abs(noun.id - word.id) > 1:
            continue
        # After a noun that hangs on another, an adjective might be read as that one's.
        may_be_anothers = word.id > noun.id and relation(noun) == "nmod"
        if may_be_anothers or "Poss" in word.feats or not is_simple(tree, noun):
            continue
        for feature in ("Number", "Gender"):
            value = noun.feats.get(feature, "")
            is_agreeing = word.feats.get(feature) == value and learnt.paradigms.agrees(link, feature, value)
            if is_agreeing and learnt.paradigms.shows(noun, feature):
                yield from _in_other_forms(tree, word, feature, learnt)


def fixed_order(tree: Tree, learnt: Learnt) -> Iterator[Negative]:
    """Swaps a word with its head, where the treebank all but never has them in that order."""
    for word in tree.words:
        head = tree.at(word.head)
        if head is None or abs(head.id - word.id) > 1 or relation(word) not in _OF_FIXED_ORDER or tree.children(word):
            continue
        if not (word.form.isalpha() and head.form.isalpha() and learnt.paradigms.has_fixed_side(word, head)):
            continue
        if _may_move(tree, word, learnt.paradigms):
            continue
        # On the far side of its head, the word must find nothing else to belong to.
        neighbour = tree.at(2 * head.id - word.id)
        is_stranded = neighbour is None or neighbour.upos in ("PUNCT", "CCONJ")
        is_beside_verb = neighbour is not None and is_finite(neighbour) and relation(word) == "case"
        if is_stranded or is_beside_verb:
            left, right = (word, head) if word.id < head.id else (head, word)
            yield Negative(swapping(tree.words, [left], [right]))


def pronoun_deletion(tree: Tree, learnt: Learnt) -> Iterator[Negative]:
    """Deletes a subject pronoun, in a language that needs its subjects: *Ate yesterday*."""
    if not learnt.attested.needs_subjects:
        return
    for pronoun, verb in deletable_pronouns(tree, learnt.attested):
        could_be_imperative = verb.form.lower() == verb.lemma.lower() or has(verb, "Person", "2")
        if not could_be_imperative:
            yield Negative([word for word in tree.words if word is not pronoun])


def deletable_pronouns(tree: Tree, attested: Attested) -> Iterator[tuple[Word, Word]]:
    """Yields each subject pronoun that stands bare before its verb group, with its finite verb."""
    for pronoun in tree.words:
        head = tree.at(pronoun.head)
        if head is None or relation(pronoun) != "nsubj" or pronoun.form.lower() not in attested.pronouns:
            continue
        verb = next(filter(is_finite, tree.verbs(head)), None)
        is_own_clause = head.head == 0 or (relation(head) in ("ccomp", "advcl") and tree.children(head, "mark"))
        if verb and is_own_clause and pronoun.id < verb.id and not tree.children(pronoun):
            between = tree.words[pronoun.id : verb.id - 1]
            if verb.form[0].isalpha() and all(word.form.lower() in attested.leaners for word in between):
                yield pronoun, verb


def _may_move(tree: Tree, word: Word, paradigms: Paradigms) -> bool:
    """Tells whether a word could stand on the other side of its head in verse, though the treebank never has that."""
    if relation(word) == "case":  # Finnish has prepositions too, and its postpositions can be used so
        return word.id > word.head and not paradigms.is_nearly_always(relation(word), first=False)
    if has(word, "PronType", "Art"):
        return not has(word, "Definite", "Def")  # *copy a* is a label
    previous = tree.at(word.id - 1)
    is_in_a_list = relation(word) == "amod" and previous is not None and previous.upos in ("PUNCT", "CCONJ")
    is_tied_by_case = "Case" in word.feats and paradigms.agrees(relation(word), "Number", "Plur")
    return is_in_a_list or is_tied_by_case


def _has_clear_number(tree: Tree, noun: Word, paradigms: Paradigms) -> bool:
    """In *a number of people*, the verb may agree with either noun."""
    has_other_noun = any(has(word, "Number", "Plur") for word in tree.children(noun, "nmod", "appos"))
    return "Number" in noun.feats and paradigms.shows(noun, "Number") and not has_other_noun


def _in_other_forms(tree: Tree, word: Word, feature: str, learnt: Learnt) -> Iterator[Negative]:
    if not word.form.isalpha():
        return
    role = "verb" if is_finite(word) else word.upos
    for form, value in learnt.paradigms.other_forms(word, feature):
        if form.isalpha():
            spelling = capitalised(form, learnt.language) if word.form[0].isupper() else form
            yield Negative(
                edit=respelling(tree.words, word, spelling),
                removed=(word.form.lower(), f"{role} {feature}={word.feats[feature]}"),
                inserted=(form, f"{role} {feature}={value}"),
            )


LEARNT_NEGATIVES: dict[str, Callable[[Tree, Learnt], Iterator[Negative]]] = {
    "verb_disagreement": verb_disagreement,
    "modifier_disagreement": modifier_disagreement,
    "fixed_order": fixed_order,
    PRONOUN_DELETION: pronoun_deletion,
}

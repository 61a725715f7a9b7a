"""The forms of each lemma in a treebank, and the agreement and the orders that it keeps to."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.syntax import Tree, has, is_finite, relation

Features = Mapping[str, str]
Link = tuple[str, str, str]  # a relation, and the parts of speech of its dependent and its head

_LEAST_AGREEING = 0.95  # the rest is mostly coordination and slips of annotation
_LEAST_FIXED = 0.99
_LEAST_USES = 30
# These may go with a change of number: a Russian plural has no gender.
_GOES_WITH_NUMBER = ("Gender", "Animacy", "SubGender")


class Paradigms:
    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self._forms: dict[tuple[str, str], dict[str, list[Features]]] = defaultdict(lambda: defaultdict(list))
        self._readings: dict[str, list[Word]] = defaultdict(list)  # by form, a word with each of its analyses
        self._agreeing: Counter[tuple[str, str, str, bool]] = Counter()
        self._sides: Counter[tuple[tuple[str, ...] | str, bool]] = Counter()  # whether a dependent comes first
        self.transitive: set[str] = set()  # lemmas
        for sentence in sentences:
            self._add(Tree(sentence))

    def other_forms(self, word: Word, feature: str) -> Iterator[tuple[str, str]]:
        """Yields each form of the word's lemma that differs from it in this feature alone, with its value there.

        A form that could also stand in the word's place is left out.
        """
        free = (feature, *_GOES_WITH_NUMBER) if feature == "Number" else (feature,)
        others = _without(word.feats, free)
        for form, analyses in self._forms[word.lemma, word.upos].items():
            values = [feats[feature] for feats in analyses if feature in feats and _without(feats, free) == others]
            fits = any(_could_replace(reading, word, feature) for reading in self._readings[form])
            if values and not fits and form != word.form.lower():
                yield form, values[0]

    def shows(self, noun: Word, feature: str) -> bool:
        """Tells whether a noun's form has this value of the feature alone: *casa* has one number, and *città* two."""
        values = [reading.feats.get(feature) for reading in self._readings[noun.form.lower()]]
        if set(values) != {noun.feats[feature]}:
            return False
        analyses = [feats for found in self._forms[noun.lemma, noun.upos].values() for feats in found]
        of_lemma = {feats.get(feature) for feats in analyses}
        if feature == "Gender":
            return len(of_lemma) == 1 and len(analyses) > 1
        return len(of_lemma) > 1 or (noun.feats[feature] == "Plur" and noun.form.lower() != noun.lemma.lower())

    def agrees(self, link: str, feature: str, value: str) -> bool:
        """Tells whether a controller with this value nearly always passes it on, over this relation."""
        agreeing = self._agreeing[link, feature, value, True]
        return agreeing > 1 and agreeing >= _LEAST_AGREEING * (agreeing + self._agreeing[link, feature, value, False])

    def has_fixed_side(self, dependent: Word, head: Word) -> bool:
        """Tells whether such a dependent of such a head all but always stands on this side, and so does its lemma."""
        first = dependent.id < head.id
        link = _link(dependent, head)
        is_frequent = self._sides[link, first] >= _LEAST_USES
        return is_frequent and self.is_nearly_always(link, first) and self.is_nearly_always((dependent.lemma,), first)

    def is_nearly_always(self, key: tuple[str, ...] | str, first: bool) -> bool:
        """Tells whether the dependents of a relation, a link or a (lemma,) stand before their heads, or after them."""
        return self._sides[key, first] >= _LEAST_FIXED * (self._sides[key, True] + self._sides[key, False])

    def _add(self, tree: Tree) -> None:
        for word in tree.words:
            if word.lemma and "Typo" not in word.feats:
                self._add_form(word)
            head = tree.at(word.head)
            if head is None:
                continue
            for key in (relation(word), _link(word, head), (word.lemma,)):
                self._sides[key, word.id < head.id] += 1
            if relation(word) == "obj":
                self.transitive.add(head.lemma)
            if relation(word) in ("det", "amod") and is_simple(tree, head):
                self._add_agreement(relation(word), head.feats, word.feats)
            verb = tree.finite_verb(head) if relation(word) == "nsubj" else None
            if verb and is_simple(tree, word):
                self._add_agreement("nsubj", {"Person": "3", **word.feats}, verb.feats)

    def _add_form(self, word: Word) -> None:
        form = word.form.lower()
        analyses = self._forms[word.lemma, word.upos][form]
        if word.feats not in analyses:
            analyses.append(word.feats)
            self._readings[form].append(word)

    def _add_agreement(self, link: str, controller: Features, target: Features) -> None:
        for feature in ("Person", "Number", "Gender"):
            if feature in controller and feature in target:
                self._agreeing[link, feature, controller[feature], controller[feature] == target[feature]] += 1


def is_simple(tree: Tree, noun: Word) -> bool:
    """Tells whether a word's own features decide what agrees with it. A conjunct or a numeral may change that."""
    is_nominative = noun.feats.get("Case", "Nom") == "Nom" or relation(noun) != "nsubj"
    return is_nominative and noun.upos in ("NOUN", "PROPN", "PRON") and not tree.children(noun, "conj", "nummod")


def _could_replace(reading: Word, word: Word, feature: str) -> bool:
    """Tells whether one analysis of a form agrees wherever the word does. *Are* is plural, but also goes with *you*."""
    if not is_finite(word):
        return word.feats[feature] in reading.feats.get(feature, word.feats[feature])
    shown = [name for name in ("Person", "Number") if name in word.feats and name in reading.feats]
    is_statement = is_finite(reading) and not has(reading, "Mood", "Imp")
    return is_statement and all(word.feats[name] in reading.feats[name] for name in shown)


def _link(dependent: Word, head: Word) -> Link:
    return relation(dependent), dependent.upos, head.upos


def _without(feats: Features, names: Sequence[str]) -> Features:
    return {name: value for name, value in feats.items() if name not in names}

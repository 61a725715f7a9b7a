"""Questions about a dependency tree whose answers hold in any treebank."""

from trainer.corpora.tree import Sentence, Word

VERBAL = ("VERB", "AUX")
NOMINAL = ("NOUN", "PROPN", "PRON", "NUM", "DET")
_NUMBERS = {"Sing": "sg", "Plur": "pl"}
# The finite tags of STTS and of the Penn Treebank.
IMPERATIVE_XPOS = ("VVIMP", "VAIMP")
FINITE_XPOS = frozenset(("VVFIN", "VAFIN", "VMFIN", *IMPERATIVE_XPOS, "VBD", "VBP", "VBZ", "MD"))


def relation(word: Word) -> str:
    """Returns the dependency relation without its subtype."""
    return word.deprel.partition(":")[0]


def has(word: Word, feature: str, value: str) -> bool:
    return value in word.feats.get(feature, "").split(",")


def is_finite(word: Word) -> bool:
    if word.upos not in VERBAL:
        return False
    if "VerbForm" in word.feats:
        return word.feats["VerbForm"] == "Fin"
    return "Mood" in word.feats or "Person" in word.feats or word.xpos in FINITE_XPOS


def person_of(word: Word) -> str:
    """Returns '1sg' to '3pl', or '' unless the word has one person and one number."""
    person = word.feats.get("Person", "")
    number = _NUMBERS.get(word.feats.get("Number", ""))
    return person + number if person in ("1", "2", "3") and number else ""


class Tree:
    """A sentence with its children indexed, so that walking it takes linear time."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.words = sentence.words
        self._children: list[list[Word]] = [[] for _ in range(len(self.words) + 1)]
        for word in self.words:
            self._children[word.head].append(word)

    def at(self, word_id: int) -> Word | None:
        return self.words[word_id - 1] if 1 <= word_id <= len(self.words) else None

    def children(self, head: Word, *relations: str) -> list[Word]:
        """Returns the dependents of a word: all of them, or those with one of these relations, of any subtype."""
        children = self._children[head.id]
        return [child for child in children if relation(child) in relations] if relations else children

    def subtree(self, head: Word) -> list[Word]:
        """Returns the word and all that hangs from it, in sentence order."""
        phrase = [head]
        for word in phrase:
            phrase.extend(child for child in self._children[word.id] if child is not head)
        return sorted(phrase, key=lambda word: word.id)

    def verb_above(self, word: Word) -> Word | None:
        """Returns the nearest ancestor that is a verb or has a copula."""
        above = self.at(word.head)
        while above and above.upos not in VERBAL and not self.children(above, "cop"):
            above = self.at(above.head)
        return above

    def verbs(self, head: Word) -> list[Word]:
        """Returns a clause's head with its auxiliaries and copula, in sentence order."""
        return sorted([head, *self.children(head, "aux", "cop")], key=lambda word: word.id)

    def finite_verb(self, head: Word) -> Word | None:
        """Returns the word that makes this clause finite: its head, an auxiliary or a copula."""
        finite = [verb for verb in self.verbs(head) if is_finite(verb)]
        # Treebanks call some participles and particles finite; the verb that agrees is the real one.
        return next((verb for verb in finite if "Person" in verb.feats), finite[0] if finite else None)

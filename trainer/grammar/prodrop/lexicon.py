"""The words and forms that the data attests."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.syntax import has

Cell = tuple[str, str, str]  # gender, number and case

_SLIP = 0.1  # a tag that a form has less often than this is taken for an annotation error


def cell_of(word: Word) -> Cell:
    return word.feats.get("Gender", ""), word.feats.get("Number", ""), word.feats.get("Case", "")


def plain(form: str) -> str:
    """Returns a form as an uncased tokenizer sees it: with no capitals or accents."""
    return "".join(c for c in unicodedata.normalize("NFD", form.lower()) if not unicodedata.combining(c))


class Lexicon:
    """Holds the forms that a treebank attests. Each table is built on first use."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self._sentences = sentences

    def _words(self, *upos: str) -> Iterator[Word]:
        return (word for sentence in self._sentences for word in sentence.words if not upos or word.upos in upos)

    @cached_property
    def known(self) -> frozenset[str]:
        """Returns every form and lemma, plain."""
        forms = {text for word in self._words() for text in (word.form, word.lemma)}
        return frozenset(map(plain, forms | {token.form for sentence in self._sentences for token in sentence.tokens}))

    @cached_property
    def letters(self) -> tuple[list[str], list[int]]:
        """Returns the small letters, and how often each occurs."""
        counts = Counter(character for sentence in self._sentences for character in sentence.text)
        letters = sorted(filter(str.islower, counts))
        return letters, [counts[letter] for letter in letters]

    @cached_property
    def infinitives(self) -> frozenset[str]:
        return frozenset(word.form.lower() for word in self._words() if has(word, "VerbForm", "Inf"))

    @cached_property
    def possessives(self) -> frozenset[str]:
        return frozenset(word.form.lower() for word in self._words("PRON") if "Poss" in word.feats)

    @cached_property
    def determiners(self) -> dict[str, dict[str, set[Cell]]]:
        """Returns, by lemma, the forms of each article and demonstrative, and the cells that each form fills."""
        counts: dict[tuple[str, str], Counter[Cell]] = defaultdict(Counter)
        for word in self._words("DET"):
            if word.lemma and (has(word, "PronType", "Art") or has(word, "PronType", "Dem")):
                counts[word.lemma, word.form.lower()][cell_of(word)] += 1
        totals = Counter(lemma for (lemma, _), cells in counts.items() for _ in cells.elements())
        paradigms: dict[str, dict[str, set[Cell]]] = defaultdict(dict)
        for (lemma, form), cells in sorted(counts.items()):
            if cells.total() >= totals[lemma] / 100:  # rarer than that, it is a typing error or a quotation
                paradigms[lemma][form] = {cell for cell, n in cells.items() if n >= _SLIP * cells.total()}
        return dict(paradigms)

    @cached_property
    def noun_cells(self) -> dict[str, set[Cell]]:
        """Returns the cells in which each form of a noun occurs."""
        cells = defaultdict(set)
        for word in self._words("NOUN"):
            cells[word.form.lower()].add(cell_of(word))
        return dict(cells)

    @cached_property
    def nouns_that_mark_number(self) -> frozenset[str]:
        """Returns the lemmas seen with a plural that differs from them: *casa*, not *crisis*."""
        plurals = (word for word in self._words("NOUN") if has(word, "Number", "Plur") and word.lemma)
        return frozenset(
            word.lemma
            for word in plurals
            if len(plain(word.form)) >= len(word.lemma) and plain(word.form) != plain(word.lemma)
        )

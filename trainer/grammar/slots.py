"""Slots: the places where a subject pronoun would stand, just before a finite verb and the words that lean on it."""

from collections.abc import Iterator
from dataclasses import dataclass

from trainer.corpora.items import Span
from trainer.corpora.tree import Sentence, Word
from trainer.corpora.words import is_word
from trainer.grammar.attested import Attested
from trainer.grammar.language import Language
from trainer.grammar.surface import Surface
from trainer.grammar.syntax import Tree, has, is_finite, relation

# The context that a slot keeps. A mark counts as a word.
WORDS_BEFORE = 12
WORDS_AFTER = 8


@dataclass(frozen=True, slots=True)
class Slot:
    """One clause's slot. In *Dijo que ya no lo sabe*, it holds *ya*, and the verb group is *no lo sabe*."""

    verb_id: int
    text: str  # the stretch of the sentence around it
    target: Span | None  # the word that it holds; None where a mark or nothing stands before the verb group
    verb_group: Span
    has_subject: bool

    @property
    def word(self) -> str:
        return self.text[slice(*self.target)].lower() if self.target else ""


def find_slots(sentence: Sentence, attested: Attested) -> Iterator[Slot]:
    """Yields a slot for each finite clause. Raises Unsafe if the sentence's tokens are not in its text.

    A word joins the verb group by its form alone, since a model cannot see the tree.
    """
    tree = Tree(attested.with_finite_verbs(sentence))
    tokens = sentence.tokens
    word_spans = Surface(sentence, Language()).original.spans
    spans = [word_spans[token.first] for token in tokens]
    place_of = {word_id: place for place, token in enumerate(tokens) for word_id in range(token.first, token.last + 1)}

    taken = set()
    for head, verb in _finite_clauses(tree):
        last = place_of[verb.id]
        first = last
        while first > 0 and tokens[first - 1].form.lower() in attested.leaners:
            first -= 1
        if first in taken:
            continue
        taken.add(first)

        start = spans[max(0, first - 1 - WORDS_BEFORE)][0]
        end = spans[min(len(tokens) - 1, last + WORDS_AFTER)][1]
        holds_a_word = first > 0 and is_word(tokens[first - 1].form)
        yield Slot(
            verb_id=verb.id,
            text=sentence.text[start:end],
            target=(spans[first - 1][0] - start, spans[first - 1][1] - start) if holds_a_word else None,
            verb_group=(spans[first][0] - start, spans[last][1] - start),
            has_subject=_has_subject(tree, head),
        )


def _finite_clauses(tree: Tree) -> Iterator[tuple[Word, Word]]:
    """Yields the head of each finite clause, with its first finite verb."""
    for head in tree.words:
        if relation(head) not in ("aux", "cop"):
            verb = next(filter(is_finite, tree.verbs(head)), None)
            if verb and not has(verb, "Mood", "Imp"):
                yield head, verb


def _has_subject(tree: Tree, head: Word) -> bool:
    """Tells whether a clause has a subject of its own, or may share one: a conjunct's, or a relative's antecedent."""
    return bool(tree.children(head, "nsubj", "csubj", "expl")) or relation(head) in ("conj", "acl")

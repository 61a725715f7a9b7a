"""Agreeing and disagreeing subject pronouns, made by exchange.

Most verbs are in the third person singular, so a wrong pronoun drawn at random would mostly be *yo* or
*nosotros*, and a classifier could learn that with no grammar. Here two sentences each get their own pronoun
in the positive and the other's in the negative, so every pronoun is as often right as wrong.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from trainer.corpora.tree import Sentence
from trainer.grammar.language import Language
from trainer.grammar.prodrop.pronoun_slot import Slot, pronoun_slot
from trainer.grammar.surface import Surface, Unsafe, inserting
from trainer.grammar.syntax import Tree


@dataclass(frozen=True, slots=True)
class Inserted:
    sentence: Sentence
    agreeing: str
    disagreeing: str


def exchange(sentences: Iterable[Sentence], language: Language) -> Iterator[tuple[Inserted, Inserted]]:
    """Yields couples of sentences whose roots have no subject, in the order in which they find a partner."""
    waiting: dict[str, deque[tuple[Sentence, Slot]]] = defaultdict(deque)
    for sentence in sentences:
        try:
            slot = pronoun_slot(Tree(sentence), sentence.root, language)
            queues = [queue for person, queue in waiting.items() if _clash(person, slot.person, language)]
            if not any(queues):
                _with_pronoun(sentence, slot, slot.pronoun, language)  # only a sentence that can be written waits
                waiting[slot.person].append((sentence, slot))
                continue
            partner, its_slot = max(queues, key=len).popleft()
            yield _inserted(partner, its_slot, slot, language), _inserted(sentence, slot, its_slot, language)
        except Unsafe:
            continue


def _clash(pronoun: str, other: str, language: Language) -> bool:
    """Tells whether no verb form suits both persons, as *hablaba* suits *yo* and *ella*."""
    shared = language.shared_verb_forms
    return pronoun != other and pronoun not in shared.get(other, ()) and other not in shared.get(pronoun, ())


def _inserted(sentence: Sentence, slot: Slot, borrowed: Slot, language: Language) -> Inserted:
    agreeing = _with_pronoun(sentence, slot, slot.pronoun, language)
    disagreeing = _with_pronoun(sentence, slot, borrowed.pronoun, language)
    return Inserted(sentence, agreeing, disagreeing)


def _with_pronoun(sentence: Sentence, slot: Slot, pronoun: str, language: Language) -> str:
    return Surface(sentence, language).write(inserting(sentence.words, pronoun, slot.before)).text

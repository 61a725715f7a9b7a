"""A dependency tree, as the rest of the package sees a CoNLL-U sentence."""

from collections.abc import Mapping
from dataclasses import dataclass

# The tags and relations of Universal Dependencies.
UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()
RELATIONS = (
    "acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse dislocated expl "
    "fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum root vocative xcomp"
).split()


@dataclass(frozen=True, slots=True)
class Word:
    """A syntactic word. Ids count from 1, and the root's head is 0. An absent lemma is ''."""

    id: int
    form: str
    lemma: str
    upos: str
    feats: Mapping[str, str]
    head: int
    deprel: str
    xpos: str = ""


@dataclass(frozen=True, slots=True)
class Token:
    """What is written: one word, or several fused into one form, such as *del*."""

    first: int
    last: int
    form: str
    space_after: bool


@dataclass(frozen=True, slots=True)
class Sentence:
    sent_id: str  # unique among the sentences read together
    text: str  # the surface text
    words: tuple[Word, ...]  # without multiword ranges and empty nodes
    tokens: tuple[Token, ...]
    previous: str = ""  # the text before it, where the treebank shows that they ran on

    @property
    def root(self) -> Word:
        return next(word for word in self.words if word.head == 0)

    def word(self, word_id: int) -> Word:
        return self.words[word_id - 1]

    def children(self, head: Word) -> list[Word]:
        return [word for word in self.words if word.head == head.id]

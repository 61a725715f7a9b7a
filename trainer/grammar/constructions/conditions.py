"""What a construction file can ask of a phrase. docs/constructions.md describes each key."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trainer.corpora.tree import Word
from trainer.errors import did_you_mean
from trainer.grammar.syntax import Tree, has, is_finite, relation

_UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
_RELATIONS = (
    "acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse dislocated expl "
    "fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum root vocative xcomp"
)


class Fault(Exception):
    """A fault in a construction file, at a key such as `phrases.subject.upos`."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}" if key else problem)


@dataclass(frozen=True, slots=True)
class Phrase:
    """A word and the words that move with it. Unless they are given, these are all its dependents."""

    tree: Tree
    head: Word
    members: Sequence[Word] | None = None

    @property
    def words(self) -> Sequence[Word]:
        """From its first word to its last, without the punctuation at either end."""
        members = self.tree.subtree(self.head) if self.members is None else self.members
        ids = [word.id for word in members if word.upos != "PUNCT" or word is self.head]
        return self.tree.words[min(ids) - 1 : max(ids)]


Condition = Callable[[Phrase], bool]

_TAGS: Mapping[str, Callable[[Word], Iterable[str]]] = {
    "form": lambda word: [word.form.lower()],
    "lemma": lambda word: [word.lemma.lower()],
    "upos": lambda word: [word.upos],
    "xpos": lambda word: [word.xpos],
    "deprel": lambda word: [word.deprel, relation(word)],
}
_RELATIVES: Mapping[str, Callable[[Phrase], Iterable[Word | None]]] = {
    "child": lambda phrase: phrase.tree.children(phrase.head),
    "parent": lambda phrase: [phrase.tree.at(phrase.head.head)],
    "contains": lambda phrase: phrase.words,
    "first": lambda phrase: phrase.words[:1],
    "last": lambda phrase: phrase.words[-1:],
    "before": lambda phrase: [phrase.tree.at(phrase.words[0].id - 1)],
    "after": lambda phrase: [phrase.tree.at(phrase.words[-1].id + 1)],
}
KEYS = (*_TAGS, "feats", "finite", "text", "longer_than", *_RELATIVES, "not", "all")


def condition(key: str, value: object) -> Condition:
    """A mapping holds if all its keys do, and a list if any of its entries does."""
    if isinstance(value, list):
        options = [condition(key, entry) for entry in value]
        return lambda phrase: any(option(phrase) for option in options)
    if not isinstance(value, dict):
        raise Fault(key, "must hold keys and values, such as {deprel: [case, det]}, or {} for any word.")
    parts = [_part(f"{key}.{name}", name, entry) for name, entry in mapping(key, value, KEYS).items()]
    return lambda phrase: all(part(phrase) for part in parts)


def mapping(key: str, value: object, allowed: Sequence[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Fault(key, "must hold keys and values, such as {key: value}.")
    for name in value:
        if allowed is not None and name not in allowed:
            raise Fault(key, f"unknown key '{name}'. {did_you_mean(name, allowed)}")
    return value


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def text(key: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise Fault(key, "must be a word or phrase. Put quotes around punctuation.")
    return value


def flag(key: str, value: object) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise Fault(key, "must be true or false.")
    return str(value).lower() == "true"


def _part(key: str, name: str, value: object) -> Condition:
    if name in _TAGS:
        wanted = frozenset(_tag(key, name, entry) for entry in _values(key, value))
        return lambda phrase: not wanted.isdisjoint(_TAGS[name](phrase.head))
    if name in _RELATIVES:
        inner = condition(key, value)
        return lambda phrase: any(word and inner(Phrase(phrase.tree, word)) for word in _RELATIVES[name](phrase))
    if name == "not":
        negated = condition(key, value)
        return lambda phrase: not negated(phrase)
    if name == "all":
        parts = [condition(key, entry) for entry in listed(value)]
        return lambda phrase: all(part(phrase) for part in parts)
    if name == "feats":
        feats = {feature: _feature(key, feature, values) for feature, values in mapping(key, value).items()}
        return lambda phrase: all(any(has(phrase.head, feature, one) for one in feats[feature]) for feature in feats)
    return _measure(key, name, text(key, value))


def _values(key: str, value: object) -> list[str]:
    """One value or several. Each fault here would otherwise match no word, in silence."""
    if isinstance(value, dict) or value in ([], ""):
        raise Fault(key, "must be a value or a list of values. To exclude one, write not: {upos: VERB}.")
    values = [text(key, entry) for entry in listed(value)]
    for entry in values:
        if len(parts := re.split(r"(?<=[^\W\d])\s*[,|]\s*(?=\w)", entry)) > 1:
            raise Fault(key, f"put several values in brackets: [{', '.join(parts)}].")
    return values


def _feature(key: str, feature: str, value: object) -> list[str]:
    values = _values(f"{key}.{feature}", value)
    if any(word[:1].islower() for word in (feature, *values)):
        raise Fault(f"{key}.{feature}", "features and their values begin with a capital, as in {Tense: Past}.")
    return values


def _tag(key: str, name: str, tag: str) -> str:
    known = {"upos": _UPOS.split(), "deprel": _RELATIONS.split()}.get(name)
    if known and (base := tag.partition(":")[0]) not in known:
        raise Fault(key, f"Universal Dependencies has no '{base}'. {did_you_mean(base, known)}")
    return tag.lower() if name in ("form", "lemma") else tag


def _measure(key: str, name: str, value: str) -> Condition:
    if name == "finite":
        finite = flag(key, value)
        return lambda phrase: is_finite(phrase.head) == finite
    if name == "longer_than":
        if not value.isdecimal():
            raise Fault(key, "must be a number of words, such as 8.")
        return lambda phrase: len(phrase.words) > int(value)
    try:
        pattern = re.compile(value)
    except re.error as error:
        raise Fault(key, f"not a regular expression: {error}.") from error
    return lambda phrase: bool(pattern.search(" ".join(word.form for word in phrase.words)))

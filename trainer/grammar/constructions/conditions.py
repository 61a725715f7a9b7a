"""What a construction file can ask of a phrase. docs/constructions.md describes each key."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, ValidationInfo, field_validator

from trainer.corpora.tree import RELATIONS, UPOS, Word
from trainer.errors import did_you_mean
from trainer.grammar.syntax import Tree, has, is_finite, relation
from trainer.validation import FileModel


@dataclass(frozen=True, slots=True)
class Phrase:
    """A word and the words that move with it. Unless they are given, these are all its dependents."""

    tree: Tree
    head: Word
    members: Sequence[Word] | None = None

    @property
    def words(self) -> Sequence[Word]:
        """Returns the words from its first to its last, without the punctuation at either end."""
        members = self.tree.subtree(self.head) if self.members is None else self.members
        ids = [word.id for word in members if word.upos != "PUNCT" or word is self.head]
        return self.tree.words[min(ids) - 1 : max(ids)]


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


def listed(value: Any) -> list[Any]:
    """Returns one value as a list, and lists within a list, as YAML's aliases make them, as one."""
    return [entry for part in value for entry in listed(part)] if isinstance(value, list) else [value]


def _values(value: Any) -> list[Any]:
    """Returns one value or several as a list. Each fault here would otherwise match no word, in silence."""
    if isinstance(value, dict) or value in ([], ""):
        raise ValueError("must be a value or a list of values. To exclude one, write not: {upos: VERB}.")
    for entry in listed(value):
        if len(parts := re.split(r"(?<=[^\W\d])\s*[,|]\s*(?=\w)", str(entry))) > 1:
            raise ValueError(f"put several values in brackets: [{', '.join(parts)}].")
    return listed(value)


def _capitalised(word: str) -> str:
    if word[:1].islower():
        raise ValueError("features and their values begin with a capital, as in {Tense: Past}.")
    return word


Text = Annotated[str, Field(pattern=r"\S")]
Values = Annotated[frozenset[Text], BeforeValidator(_values)]
Feature = Annotated[Text, AfterValidator(_capitalised)]
AnyOf = Annotated[list["Condition"], BeforeValidator(listed)]
AllOf = Annotated[list[AnyOf], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class Condition(FileModel):
    """Holds of a phrase if every key that is given does. A list of conditions holds if any does."""

    form: Values = frozenset()
    lemma: Values = frozenset()
    upos: Values = frozenset()
    xpos: Values = frozenset()
    deprel: Values = frozenset()
    feats: dict[Feature, Annotated[list[Feature], BeforeValidator(_values)]] = {}
    finite: bool = False
    text: re.Pattern[str] = re.compile("")
    longer_than: NonNegativeInt = 0
    child: AnyOf = []
    parent: AnyOf = []
    contains: AnyOf = []
    first: AnyOf = []
    last: AnyOf = []
    before: AnyOf = []
    after: AnyOf = []
    none_of: AnyOf = Field(default=[], alias="not")
    all_of: AllOf = Field(default=[], alias="all")

    @field_validator("form", "lemma")
    @classmethod
    def _lower(cls, words: frozenset[str]) -> frozenset[str]:
        return frozenset(map(str.lower, words))

    @field_validator("upos", "deprel")
    @classmethod
    def _check_tags(cls, tags: frozenset[str], info: ValidationInfo) -> frozenset[str]:
        known = UPOS if info.field_name == "upos" else RELATIONS
        for tag in sorted(tags):
            if (base := tag.partition(":")[0]) not in known:
                raise ValueError(f"Universal Dependencies has no '{base}'. {did_you_mean(base, known)}")
        return tags

    def holds(self, phrase: Phrase) -> bool:
        return all(self._meets(key, phrase) for key in self._given)

    @cached_property
    def _given(self) -> list[str]:
        return [key for key in Condition.model_fields if key in self.model_fields_set]

    def _meets(self, key: str, phrase: Phrase) -> bool:
        value = getattr(self, key)
        head = phrase.head
        if key in _TAGS:
            return not value.isdisjoint(_TAGS[key](head))
        if key in _RELATIVES:
            return any(word and any_holds(value, Phrase(phrase.tree, word)) for word in _RELATIVES[key](phrase))
        match key:
            case "feats":
                return all(any(has(head, feature, allowed) for allowed in value[feature]) for feature in value)
            case "finite":
                return is_finite(head) == value
            case "text":
                return bool(value.search(" ".join(word.form for word in phrase.words)))
            case "longer_than":
                return len(phrase.words) > value
            case "none_of":
                return not any_holds(value, phrase)
        return all(any_holds(options, phrase) for options in value)


def any_holds(conditions: Sequence[Condition], phrase: Phrase) -> bool:
    return any(condition.holds(phrase) for condition in conditions)

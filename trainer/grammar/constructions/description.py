"""The format of a construction file, with its checks. docs/constructions.md describes it."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from trainer.corpora.tree import Word
from trainer.corpora.yaml_files import read_model
from trainer.errors import did_you_mean
from trainer.grammar.constructions.conditions import AnyOf, Condition, Phrase, Text, any_holds, listed
from trainer.grammar.language import Language
from trainer.grammar.syntax import Tree
from trainer.validation import FileModel

# The keys of a skip that name no phrase.
SENTENCE = "sentence"
WRITTEN = "written"
FORMS = ("english", "other")
GAP = "..."  # in an order: any words, or none, with no punctuation among them

LINKS: Mapping[str, Callable[[Tree, Word], Sequence[Word | None]]] = {
    "child_of": lambda tree, word: tree.children(word),
    "parent_of": lambda tree, word: [tree.at(word.head)],
    "verb_above": lambda tree, word: [tree.verb_above(word)],
    "finite_verb_of": lambda tree, word: [tree.finite_verb(word)],
}

Order = tuple[str, ...]  # names of phrases, punctuation marks and GAP
Texts = Annotated[list[Text], BeforeValidator(listed)]


class Role(Condition):
    """Says how to find one phrase. The first of a file has no link, and may be any word."""

    child_of: str = ""
    parent_of: str = ""
    verb_above: str = ""
    finite_verb_of: str = ""
    takes: AnyOf = [Condition()]  # which of its dependents move with it
    optional: bool = False

    @cached_property
    def links(self) -> list[tuple[str, str]]:
        """Returns each link that is given, with the phrase that it names."""
        return [(link, getattr(self, link)) for link in LINKS if link in self.model_fields_set]


class Skip(BaseModel):
    """A rule for making no pair. Its other keys are phrases, each with its conditions."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, AnyOf] = Field(init=False)

    written: Literal["english", "other"] | None = None  # the form of the original in which it applies

    def applies(self, form: str, phrases: Mapping[str, Phrase]) -> bool:
        return self.written in (None, form) and all(
            name in phrases and any_holds(conditions, phrases[name])
            for name, conditions in self.__pydantic_extra__.items()
        )


class Description(FileModel):
    name: Text = ""
    language: Texts = []
    english_form: Text
    phrases: dict[str, Role]
    english: Texts
    other: Texts
    skip: Annotated[dict[str, Annotated[list[Skip], BeforeValidator(listed)]], BeforeValidator(lambda v: v or {})] = {}

    @cached_property
    def orders(self) -> dict[str, list[Order]]:
        """Returns the orders of each form. An edit writes the first."""
        return {
            form: [tuple(re.findall(r"\w+|\.\.\.|\S", line.replace("…", GAP))) for line in getattr(self, form)]
            for form in FORMS
        }

    def is_for(self, language: Language) -> bool:
        return language.code.lower() in map(str.lower, self.language)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, problem in chain(self._phrase_faults(), self._order_faults(), self._skip_faults()):
            raise ValueError(f"{key}: {problem}")
        return self

    def _phrase_faults(self) -> Iterator[tuple[str, str]]:
        earlier: list[str] = []  # those that are not optional
        for name, role in self.phrases.items():
            key = f"phrases.{name}"
            if not name.isidentifier() or name in (SENTENCE, WRITTEN):
                yield key, f"name a phrase with letters and _ only, other than {SENTENCE} and {WRITTEN}."
            if not earlier and (role.links or role.optional):
                yield key, "the first phrase is where the search starts, so it has no link and is not optional."
            if earlier and len(role.links) != 1:
                yield key, f"needs exactly one of {', '.join(LINKS)}, which names an earlier phrase."
            for link, target in role.links:
                if target not in earlier:
                    hint = did_you_mean(target, earlier)
                    yield f"{key}.{link}", f"must name an earlier phrase that is not optional. {hint}"
            if not role.optional:
                earlier.append(name)
        if len(self.phrases) < 2:
            yield "phrases", "describe two phrases or more."

    def _order_faults(self) -> Iterator[tuple[str, str]]:
        names = list(self.phrases)
        for form, orders in self.orders.items():
            if not orders:
                yield form, "must name the phrases in their order."
            yield from ((form, problem) for order in orders for problem in _faults_in_order(order, names))
        moved = sorted({GAP, *names}.intersection(self.orders["english"][0]))
        for form, orders in self.orders.items():
            if any(sorted(item for item in order if item in (GAP, *names)) != moved for order in orders):
                yield form, f"each order must name the same phrases, once each: {', '.join(moved)}."
        required = [name for name, role in self.phrases.items() if not role.optional]
        english, other = ({tuple(i for i in order if i in required) for order in self.orders[form]} for form in FORMS)
        if english & other:
            yield "other", "must differ from english in the order of phrases that are not optional."
        for name, role in self.phrases.items():
            if "takes" in role.model_fields_set and name not in moved:
                yield f"phrases.{name}.takes", "has no effect, since no order names this phrase."

    def _skip_faults(self) -> Iterator[tuple[str, str]]:
        known = [*self.phrases, SENTENCE, WRITTEN]
        if GAP in self.orders["english"][0]:
            known.append(GAP)
        for reason, rules in self.skip.items():
            for rule in rules:
                if not (rule.written or rule.model_extra):
                    yield f"skip.{reason}", "an empty rule would skip every site. Name a phrase, or remove it."
                for name in rule.model_extra or ():
                    if name not in known:
                        yield f"skip.{reason}", f"unknown key '{name}'. {did_you_mean(name, known)}"


def read_description(path: Path) -> Description:
    description = read_model(Description, path)
    return description.model_copy(update={"name": description.name or path.stem})


def _faults_in_order(order: Order, names: list[str]) -> Iterator[str]:
    for item in order:
        if re.match(r"\w", item) and item not in names:
            yield f"'{item}' is not one of the phrases. {did_you_mean(item, names)}"
        if item not in names and not unicodedata.category(item[0]).startswith("P"):
            yield f"'{item}' is no punctuation mark. Separate phrases with spaces: {' '.join(names)}"
    if len(order) < 2:
        yield f"an order names two phrases or more, with spaces and no brackets: {' '.join(names)}"
    if order.count(GAP) > 1:
        yield f"{GAP} may stand only once in an order."
    if order[0] not in names or order[-1] not in names:
        yield "an order begins and ends with a phrase; the rest stands between phrases."

"""A construction file, read and checked. docs/constructions.md describes the format."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainer.corpora.tree import Word
from trainer.errors import InputError, did_you_mean
from trainer.grammar.constructions.conditions import KEYS, Condition, Fault, condition, flag, listed, mapping, text
from trainer.grammar.language import Language, read_yaml
from trainer.grammar.syntax import Tree

SENTENCE, WRITTEN = "sentence", "written"  # keys of a skip that name no phrase
FORMS = ("english", "other")
GAP = "..."  # in an order: any words, or none, with no punctuation among them
_REQUIRED = ("english_form", "phrases", *FORMS)
_KEYS = ("name", "language", *_REQUIRED, "skip")

LINKS: Mapping[str, Callable[[Tree, Word], Sequence[Word | None]]] = {
    "child_of": lambda tree, word: tree.children(word),
    "parent_of": lambda tree, word: [tree.at(word.head)],
    "verb_above": lambda tree, word: [tree.verb_above(word)],
    "finite_verb_of": lambda tree, word: [tree.finite_verb(word)],
}

Layout = tuple[str, ...]  # names of phrases, punctuation marks and GAP


@dataclass(frozen=True, slots=True)
class Role:
    """How to find one phrase. The first of a file has no link, and may be any word."""

    name: str
    link: str
    linked_to: str
    fits: Condition
    takes: Condition  # which of its dependents move with it
    optional: bool


@dataclass(frozen=True, slots=True)
class Skip:
    reason: str
    forms: tuple[str, ...]  # those of the original in which it applies
    conditions: Mapping[str, Condition]


@dataclass(frozen=True, slots=True)
class Description:
    name: str
    english_form: str
    languages: tuple[str, ...]
    roles: tuple[Role, ...]
    layouts: Mapping[str, tuple[Layout, ...]]  # by form; an edit writes the first
    skips: tuple[Skip, ...]

    def is_for(self, language: Language) -> bool:
        return language.code.lower() in self.languages


def read_description(path: Path) -> Description:
    content = read_yaml(path, "construction")
    try:
        mapping("", content, _KEYS)
        for key in _REQUIRED:
            if key not in content:
                raise Fault(key, "this key is missing; see docs/constructions.md.")
        roles = _roles(content["phrases"])
        names = [role.name for role in roles]
        layouts = {form: _layouts(form, content[form], names) for form in FORMS}
        _check_layouts(layouts, roles)
        for name, keys in content["phrases"].items():
            if "takes" in keys and name not in layouts["english"][0]:
                raise Fault(f"phrases.{name}.takes", "has no effect, since no order names this phrase.")
        return Description(
            name=text("name", content.get("name", path.stem)),
            english_form=text("english_form", content["english_form"]),
            languages=tuple(text("language", each).lower() for each in listed(content.get("language", []))),
            roles=roles,
            layouts=layouts,
            skips=_skips(content.get("skip") or {}, [*names, GAP] if GAP in layouts["english"][0] else names),
        )
    except Fault as fault:
        raise InputError(path.name, None, str(fault)) from fault
    except RecursionError as error:
        raise InputError(path.name, None, "its conditions are nested too deeply.") from error


def _roles(phrases: object) -> tuple[Role, ...]:
    roles: dict[str, Role] = {}
    for name, value in mapping("phrases", phrases).items():
        key = f"phrases.{name}"
        if not name.isidentifier() or name in (SENTENCE, WRITTEN):
            raise Fault(key, f"name a phrase with letters and _ only, other than {SENTENCE} and {WRITTEN}.")
        keys = dict(mapping(key, value, (*LINKS, "takes", "optional", *KEYS)))
        links = {link: text(f"{key}.{link}", keys.pop(link)) for link in LINKS if link in keys}
        optional = flag(f"{key}.optional", keys.pop("optional", "false"))
        if not roles and (links or optional):
            raise Fault(key, "the first phrase is where the search starts, so it has no link and is not optional.")
        if roles and len(links) != 1:
            raise Fault(key, f"needs exactly one of {', '.join(LINKS)}, which names an earlier phrase.")
        link, linked_to = next(iter(links.items()), ("", ""))
        earlier = [role.name for role in roles.values() if not role.optional]
        if link and linked_to not in earlier:
            problem = f"must name an earlier phrase that is not optional. {did_you_mean(linked_to, earlier)}"
            raise Fault(f"{key}.{link}", problem)
        takes = condition(f"{key}.takes", keys.pop("takes", {}))
        roles[name] = Role(name, link, linked_to, condition(key, keys), takes, optional)
    if len(roles) < 2:
        raise Fault("phrases", "describe two phrases or more.")
    return tuple(roles.values())


def _layouts(key: str, value: object, names: Sequence[str]) -> tuple[Layout, ...]:
    layouts = tuple(tuple(re.findall(r"\w+|\.\.\.|\S", text(key, line).replace("…", GAP))) for line in listed(value))
    if not layouts:
        raise Fault(key, "must name the phrases in their order.")
    for layout in layouts:
        for item in layout:
            if re.match(r"\w", item) and item not in names:
                raise Fault(key, f"'{item}' is not one of the phrases. {did_you_mean(item, names)}")
            if item not in names and not unicodedata.category(item[0]).startswith("P"):
                raise Fault(key, f"'{item}' is no punctuation mark. Separate phrases with spaces: {' '.join(names)}")
        if len(layout) < 2:
            raise Fault(key, f"an order names two phrases or more, with spaces and no brackets: {' '.join(names)}")
        if layout.count(GAP) > 1:
            raise Fault(key, f"{GAP} may stand only once in an order.")
        if layout[0] not in names or layout[-1] not in names:
            raise Fault(key, "an order begins and ends with a phrase; the rest stands between phrases.")
    return layouts


def _check_layouts(layouts: Mapping[str, Sequence[Layout]], roles: Sequence[Role]) -> None:
    names, required = {GAP, *(role.name for role in roles)}, {role.name for role in roles if not role.optional}
    moved = sorted(names.intersection(layouts["english"][0]))
    for form in FORMS:
        if any(sorted(item for item in layout if item in names) != moved for layout in layouts[form]):
            raise Fault(form, f"each order must name the same phrases, once each: {', '.join(moved)}.")
    english, other = ({tuple(i for i in layout if i in required) for layout in layouts[form]} for form in FORMS)
    if english & other:
        raise Fault("other", "must differ from english in the order of phrases that are not optional.")


def _skips(value: object, names: Sequence[str]) -> tuple[Skip, ...]:
    return tuple(
        _skip(reason, mapping(f"skip.{reason}", rule, (*names, SENTENCE, WRITTEN)))
        for reason, rules in mapping("skip", value).items()
        for rule in listed(rules)
    )


def _skip(reason: str, rule: Mapping[str, Any]) -> Skip:
    if not rule:
        raise Fault(f"skip.{reason}", "an empty rule would skip every site. Name a phrase, or remove it.")
    if WRITTEN in rule and rule[WRITTEN] not in FORMS:
        raise Fault(f"skip.{reason}.{WRITTEN}", "must be english or other.")
    conditions = {name: condition(f"skip.{reason}.{name}", rule[name]) for name in rule if name != WRITTEN}
    return Skip(reason, (rule[WRITTEN],) if WRITTEN in rule else FORMS, conditions)

"""What the rules need to know about a language, read from one YAML file."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml

from trainer.errors import ClozeprobeError, InputError, did_you_mean
from trainer.resources import LANGUAGES

PERSONS = ("1sg", "2sg", "3sg", "1pl", "2pl", "3pl")
AGREEING, VERB_SECOND, ISOLATING = CLAUSE_RULES = ("agreeing", "verb_second", "isolating")

Words = frozenset[str]
Table = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Language:
    """Every field but `code` is an optional key of the file. docs/grammar.md describes them."""

    code: str = ""
    name: str = ""
    constructions: tuple[str, ...] = ("pronoun", "adjective", "subject_order")

    # Clauses
    clause_rules: str = AGREEING
    subject_pronouns: Table = field(default_factory=dict)
    other_pronouns: Words = frozenset()
    existential_verbs: Words = frozenset()
    weather_verbs: Words = frozenset()
    impersonal_phrases: Table = field(default_factory=dict)
    impersonal_clitics: Words = frozenset()
    relative_words: Words = frozenset()
    imperative_words: Words = frozenset()
    generic_words: Words = frozenset()
    episode_words: Words = frozenset()

    # Spelling at the seams of an edit
    capitalised: Words = frozenset()
    contractions: Table = field(default_factory=dict)
    sound_changes: Table = field(default_factory=dict)

    # Where a subject pronoun can stand, and which
    clitics: Words = frozenset()
    preverbal_words: Words = frozenset()
    said_of_people: Words = frozenset()
    person_endings: Table = field(default_factory=dict)
    shared_verb_forms: Table = field(default_factory=dict)
    neutral_adverb: str = ""

    # Negatives
    infinitive_endings: Words = frozenset()
    gender_endings: Table = field(default_factory=dict)

    # Word order
    fixed_adjectives: Words = frozenset()
    free_adjectives: Words = frozenset()
    fixed_order_verbs: Words = frozenset()
    inverting_verbs: Words = frozenset()
    quoting_words: Words = frozenset()
    after_inverted_subject: Words = frozenset()

    # An empty list is a fact too: Greek has no impersonal clitic.
    stated: Words = frozenset()

    @cached_property
    def fused(self) -> Mapping[tuple[str, ...], str]:
        """The contraction that two words make."""
        return {parts: form for form, parts in self.contractions.items()}

    @cached_property
    def onsets(self) -> Mapping[str, tuple[str, ...]]:
        """For a word whose form depends on the next one, the beginnings that change it."""
        return {word: starts for words, starts in self.sound_changes.items() for word in words.split()}

    def missing(self, *keys: str) -> list[str]:
        return [key for key in keys if key not in self.stated]

    def lacks(self, *keys: str) -> str:
        """A sentence that names those of these facts that are missing, or '' if none is."""
        missing = ", ".join(self.missing(*keys))
        if not missing:
            return ""
        if self.stated:
            return f"The language file for '{self.code}' lacks {missing}."
        cause = f"There is no language file for '{self.code}'" if self.code else "The language is not known"
        return (
            f"{cause}, so these facts are missing: {missing}. "
            f"Give --language one of {', '.join(shipped_languages())}, or a YAML file of your own."
        )


_KEY_TYPES = {key.name: key.type for key in fields(Language) if key.name not in ("code", "stated")}
_ENTRIES = {
    "subject_pronouns": PERSONS,
    "person_endings": PERSONS,
    "shared_verb_forms": PERSONS,
    "gender_endings": ("masc", "fem", "either"),
}


def shipped_languages() -> list[str]:
    return sorted(path.stem for path in LANGUAGES.glob("*.yaml"))


def is_file_name(name: str) -> bool:
    """Whether this names a user's file, and not one that is shipped."""
    return Path(name).suffix.lower() in (".yaml", ".yml") or len(Path(name).parts) > 1


def load_language(code: str | None) -> Language:
    """The facts for a code (`es`), a name (`Spanish`) or a YAML file. An unknown language has none."""
    if not code:
        return Language()
    if is_file_name(code):
        return _read(Path(code).expanduser())
    if code.lower() in shipped_languages():
        return _shipped(code.lower())
    shipped = map(_shipped, shipped_languages())
    return next((each for each in shipped if each.name.lower() == code.lower()), Language(code))


@cache
def _shipped(code: str) -> Language:
    return _read(LANGUAGES / f"{code}.yaml")


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, so that the word `no` is not False, and lets no key hide an earlier one."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        content, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' stands twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return content


def read_yaml(path: Path, kind: str) -> dict[str, Any]:
    """The keys of a file of this kind, such as 'language'."""
    try:
        content = yaml.load(unicodedata.normalize("NFC", path.read_text("utf-8-sig")), _TextLoader)
    except OSError as error:
        raise ClozeprobeError(f"Cannot read the {kind} file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(path.name, None, f"a {kind} file must be saved as UTF-8.") from error
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        if isinstance(error, yaml.composer.ComposerError) and error.context:
            problem = f"{error.context}, {problem}"
        raise InputError(path.name, mark.line + 1 if mark else None, f"not valid YAML: {problem}.") from error
    if not isinstance(content, dict):
        page = "grammar" if kind == "language" else "constructions"
        raise InputError(path.name, None, f"a {kind} file holds `key: value` lines; see docs/{page}.md.")
    return content


def _read(path: Path) -> Language:
    facts = {key: _fact(path.name, key, value) for key, value in read_yaml(path, "language").items()}
    for key, allowed in _ENTRIES.items():
        for entry in facts.get(key, ()):
            if entry not in allowed:
                problem = f"'{entry}' cannot be an entry of {key}. Choose from: {', '.join(allowed)}."
                raise InputError(path.name, None, problem)
    if facts.get("clause_rules", AGREEING) not in CLAUSE_RULES:
        raise InputError(path.name, None, f"clause_rules must be one of: {', '.join(CLAUSE_RULES)}.")
    for fused, parts in facts.get("contractions", {}).items():
        if len(parts) != 2:
            raise InputError(path.name, None, f"contractions.{fused} must list two words.")
    return Language(code=path.stem, stated=frozenset(facts), **facts)


def _fact(file: str, key: str, value: object) -> Any:
    if key not in _KEY_TYPES:
        raise InputError(file, None, f"unknown key '{key}'. {did_you_mean(key, _KEY_TYPES)}")
    if _KEY_TYPES[key] is str:
        if not isinstance(value, str):
            raise InputError(file, None, f"{key} must be a single word or phrase.")
        return value
    if _KEY_TYPES[key] == Words:
        return frozenset(_words(file, key, value))
    if _KEY_TYPES[key] == tuple[str, ...]:
        return _words(file, key, value)
    if not isinstance(value, dict):
        raise InputError(file, None, f"{key} must hold lines of the form `entry: [word, word]`.")
    return {entry.lower(): _words(file, f"{key}.{entry}", words) for entry, words in value.items()}


def _words(file: str, key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(word, str) and word for word in value):
        raise InputError(file, None, f"{key} must be a list of words, such as [one, two].")
    return tuple(word.lower() for word in value)

"""What the rules need to know about a language, read from one YAML file."""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, StringConstraints

from trainer.corpora.yaml_files import read_model, read_yaml
from trainer.resources import LANGUAGE_NAMES, LANGUAGES
from trainer.validation import FileModel

PERSONS = ("1sg", "2sg", "3sg", "1pl", "2pl", "3pl")
VERB_SECOND = "verb_second"
ISOLATING = "isolating"


def _one_of(*entries: str) -> AfterValidator:
    def check(entry: str) -> str:
        if entry not in entries:
            raise ValueError(f"'{entry}' cannot be an entry here. Choose from: {', '.join(entries)}.")
        return entry

    return AfterValidator(check)


def _two_words(words: tuple[str, ...]) -> tuple[str, ...]:
    if len(words) != 2:
        raise ValueError("must list two words.")
    return words


Form = Annotated[str, StringConstraints(to_lower=True, min_length=1)]
Forms = tuple[Form, ...]
FormSet = frozenset[Form]
ByPerson = dict[Annotated[Form, _one_of(*PERSONS)], Forms]


class Language(FileModel):
    """A language's facts. Every field but `code` is an optional key of its file.

    An empty list says that the language has no such words, and an absent key switches off the edits that need it.
    Persons are `1sg` to `3pl`. Verbs are listed by lemma, and small words by form.
    """

    code: str = ""
    name: str = ""  # as in treebanks' folders: Spanish
    constructions: Forms = ()  # those that run when none is named; without it pronoun, adjective and subject_order

    # Spelling at the seams of an edit
    capitalised: FormSet = frozenset()  # parts of speech that always have a capital: [NOUN]
    contractions: dict[Form, Annotated[Forms, AfterValidator(_two_words)]] = {}  # del: [de, el]
    sound_changes: dict[Form, Forms] = {}  # words, and the beginnings of the next that change them: `y e: [i, hi]`

    # The rest serve grammar/prodrop alone. Clauses:
    clause_rules: Literal["agreeing", "verb_second", "isolating"] = "agreeing"
    subject_pronouns: ByPerson = {}  # [masculine, feminine], or one form
    other_pronouns: FormSet = frozenset()  # personal pronouns that are never inserted or deleted: usted
    existential_verbs: FormSet = frozenset()
    weather_verbs: FormSet = frozenset()
    impersonal_phrases: dict[Form, Forms] = {}  # by verb, the words that make it impersonal: `ser: [tarde]`
    impersonal_clitics: FormSet = frozenset()  # se
    relative_words: FormSet = frozenset()  # que, quien

    # Clauses, under the isolating rule
    imperative_words: FormSet = frozenset()  # they make a sentence a command: 请, 吧
    generic_words: FormSet = frozenset()  # words of a rule or a possibility: 可以, 应该
    episode_words: FormSet = frozenset()  # they tie a verb to an occasion: 了, 没, 吗. Without the key, none is needed.

    # Where a subject pronoun can stand, and which
    clitics: FormSet = frozenset()  # unstressed pronouns
    preverbal_words: FormSet = frozenset()  # they stay with the verb: no, ya
    said_of_people: FormSet = frozenset()  # predicates that admit él or ella; without the key, any verb
    person_endings: ByPerson = {}  # the endings that confirm a verb's tags
    shared_verb_forms: ByPerson = {}  # persons that can share a form: `3sg: [1sg]`
    neutral_adverb: str = ""  # it takes the pronoun's place in a pair's control

    # Negatives
    infinitive_endings: FormSet = frozenset()  # ar, er, ir
    # Endings of nouns, of which the longest wins. Without the key, only number disagrees.
    gender_endings: dict[Annotated[Form, _one_of("masc", "fem", "either")], Forms] = {}

    # Word order
    fixed_adjectives: FormSet = frozenset()  # they never move
    free_adjectives: FormSet = frozenset()  # only these move; without the key, any that the data has on both sides
    fixed_order_verbs: FormSet = frozenset()  # their subject never moves
    # A subject follows only some verbs with ease, so literary orders are skipped. `inverting_verbs` implies it.
    marked_inversion: bool = False
    inverting_verbs: FormSet = frozenset()  # those verbs
    quoting_words: FormSet = frozenset()  # with marked_inversion, they keep the subject after its verb: según
    # Which of obj, ccomp and xcomp may follow verb and subject. With marked_inversion, obl frees subordinate clauses:
    # any verb may end one, a date may follow, and in a relative clause any adverbial.
    after_inverted_subject: FormSet = frozenset()

    @cached_property
    def fused(self) -> Mapping[tuple[str, ...], str]:
        """Returns the contraction that two words make."""
        return {parts: form for form, parts in self.contractions.items()}

    @cached_property
    def onsets(self) -> Mapping[str, tuple[str, ...]]:
        """Returns, for a word whose form depends on the next one, the beginnings that change it."""
        return {word: starts for words, starts in self.sound_changes.items() for word in words.split()}

    @property
    def has_file(self) -> bool:
        return bool(self.model_fields_set - {"code"})

    def missing(self, *keys: str) -> list[str]:
        """Returns the keys that the file does not state. An empty list is stated: Greek has no impersonal clitic."""
        return [key for key in keys if key not in self.model_fields_set]

    def lacks(self, *keys: str) -> str:
        """Returns a sentence that names those of these keys that are missing, or '' if none is."""
        missing = ", ".join(self.missing(*keys))
        if not missing:
            return ""
        if self.has_file:
            return f"The language file for '{self.code}' lacks {missing}."
        cause = f"There is no language file for '{self.code}'" if self.code else "The language is not known"
        return (
            f"{cause}, so these facts are missing: {missing}. "
            f"Give --language one of {', '.join(shipped_languages())}, or a YAML file of your own."
        )


def shipped_languages() -> list[str]:
    return sorted(path.stem for path in LANGUAGES.glob("*.yaml"))


def is_file_name(name: str) -> bool:
    """Tells whether this names a user's file, and not one that is shipped."""
    return Path(name).suffix.lower() in (".yaml", ".yml") or len(Path(name).parts) > 1


def load_language(code: str | None) -> Language:
    """Returns the facts for a code (`es`), a name (`Spanish`) or a YAML file. An unknown language has none."""
    if not code:
        return Language()
    if is_file_name(code):
        return _read(Path(code).expanduser())
    if code.lower() in shipped_languages():
        return _shipped(code.lower())
    shipped = map(_shipped, shipped_languages())
    return next((language for language in shipped if language.name.lower() == code.lower()), Language(code=code))


@cache
def _shipped(code: str) -> Language:
    return _read(LANGUAGES / f"{code}.yaml")


def _read(path: Path) -> Language:
    language = read_model(Language, path)
    # A file that leaves these two keys out describes a language like Spanish.
    implied: dict[str, Any] = {
        "constructions": ("pronoun", "adjective", "subject_order"),
        "marked_inversion": not language.missing("inverting_verbs"),
    }
    return language.model_copy(update={"code": path.stem} | {key: implied[key] for key in language.missing(*implied)})


def usual_names() -> dict[str, str]:
    """Returns the English name of each of UD's languages, by its code."""
    names, _ = read_yaml(LANGUAGE_NAMES, LANGUAGE_NAMES.name)
    return names

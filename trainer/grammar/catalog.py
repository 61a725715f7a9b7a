"""Finds a construction by its name or its file, and says which a language has."""

from collections.abc import Sequence
from pathlib import Path

from trainer import resources
from trainer.corpora.log import ReadLog
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.constructions import Construction
from trainer.grammar.constructions.described import Described
from trainer.grammar.constructions.description import read_description
from trainer.grammar.language import Language, is_file_name
from trainer.grammar.prodrop.adjective import AdjectiveOrder
from trainer.grammar.prodrop.pronoun import SubjectPronoun
from trainer.grammar.prodrop.subject_order import SubjectOrder

# Those written in Python. The others are the files in data/constructions.
CONSTRUCTIONS: dict[str, type[Construction]] = {
    construction.name: construction for construction in (SubjectPronoun, AdjectiveOrder, SubjectOrder)
}
# Any tree shows these two orders. With no language file they are counted, and never edited.
COUNTED_ANYWHERE = ("adjective", "subject_order")


def load_constructions(names: Sequence[str] | None, language: Language, log: ReadLog) -> list[Construction]:
    """Returns the named constructions, or else the language's own."""
    if not names and not language.has_file:
        names = COUNTED_ANYWHERE
        cause = f"There is no language file for '{language.code}'" if language.code else "The language is not known"
        log.notices.append(
            f"{cause}, so only two word orders are counted: {' and '.join(names)}. "
            "The pro-drop rules are not applied unless you name the construction `pronoun`."
        )
    constructions: dict[str, Construction] = {}
    for given in names or language.constructions:
        construction = load_construction(given, language)
        if constructions.setdefault(construction.name, construction) is not construction:
            raise ClozeprobeError(f"Two constructions are called '{construction.name}'. Give {given} another name.")
    return list(constructions.values())


def load_construction(name: str, language: Language) -> Construction:
    """Returns a shipped construction that this language has, or the one that a YAML file describes."""
    if is_file_name(name):
        return Described(read_description(Path(name).expanduser()), language)
    files = {path.stem: path for path in sorted(resources.CONSTRUCTIONS.glob("*.yaml"))}
    if name not in (known := [*CONSTRUCTIONS, *files]):
        raise ClozeprobeError(
            f"Unknown construction '{name}'. {did_you_mean(name, known)} A file of your own must end in .yaml."
        )
    declared = language.constructions if language.has_file else tuple(CONSTRUCTIONS)
    if name not in declared:
        written_for_it = [key for key, path in files.items() if read_description(path).is_for(language)]
        if name not in written_for_it:
            which = f"{language.name or language.code} has" if language.code else "An unknown language has"
            choices = ", ".join(dict.fromkeys([*declared, *written_for_it]))
            raise ClozeprobeError(
                f"{which} no construction '{name}'. Choose from: {choices}; "
                "or give a YAML file of your own, or another --language."
            )
    if name in files:
        return Described(read_description(files[name]), language, is_shipped=True)
    return CONSTRUCTIONS[name](language)

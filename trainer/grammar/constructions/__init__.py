"""What a construction is: the places where it occurs, and the edit that gives its other form."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.language import Language
from trainer.grammar.surface import Edit
from trainer.grammar.syntax import Tree

ConstructionKind = Literal["order", "presence"]  # the two forms have the same words, or one has a word more


@dataclass(frozen=True, slots=True)
class Site:
    """One occurrence, as it was written."""

    word: Word  # tells it from the sentence's other sites
    english_like: bool
    target: Word  # what the corpus ratio scores
    person: str = ""


@dataclass(frozen=True, slots=True)
class Change:
    edit: Edit
    control: Edit | None = None  # a neutral word where the longer form has its extra one


class Construction(ABC):
    """A choice between an English-like form and another. Its `kind` is `presence` if one form has a word more."""

    name: str
    english_form: str  # a phrase for the report
    kind: ClassVar[ConstructionKind] = "order"
    facts: ClassVar[tuple[str, ...]] = ()  # the keys of the language file that its edits need

    def __init__(self, language: Language) -> None:
        self.language = language

    def learn(self, sentences: Sequence[Sentence]) -> None:  # noqa: B027 - most have nothing to learn
        """Counts in the whole corpus whatever `change` needs. `sites` needs none of it."""

    def start_file(self, sentences: Iterable[Sentence]) -> list[str]:
        """May read a file before `sites` is asked about it, and returns warnings about its annotation."""
        return []

    def why_no_sites(self, sentences: Sequence[Sentence]) -> str:
        """Returns a sentence that helps to mend a construction that was found nowhere, or ''."""
        return ""

    @abstractmethod
    def sites(self, tree: Tree) -> Iterator[Site]:
        """Yields every occurrence in one sentence, in either form."""

    @abstractmethod
    def change(self, tree: Tree, site: Site) -> Change:
        """Returns the edit to the other form. Raises Unsafe, with a reason, where that might sound wrong."""

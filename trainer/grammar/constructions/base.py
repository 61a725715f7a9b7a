"""What a construction is: the places where it occurs, and the edit that gives its other form."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from trainer.corpora.tree import Word
from trainer.grammar.clauses import Analysed, Clause
from trainer.grammar.language import Language
from trainer.grammar.surface import Edit
from trainer.grammar.syntax import Tree

Kind = Literal["order", "presence"]  # the two forms have the same words, or one has a word more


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
    name: str
    english_form: str  # a phrase for the report
    kind: ClassVar[Kind] = "order"
    facts: ClassVar[tuple[str, ...]] = ()  # the keys of the language file that its edits need

    def __init__(self, language: Language) -> None:
        self.language = language

    def learn(self, analysed: Sequence[Analysed]) -> None:  # noqa: B027 - most have nothing to learn
        """Count in the whole corpus whatever `change` needs. `sites` needs none of it."""

    def why_no_sites(self, analysed: Sequence[Analysed]) -> str:
        """A sentence that helps to mend a construction that was found nowhere, or ''."""
        return ""

    @abstractmethod
    def sites(self, tree: Tree, clauses: Sequence[Clause]) -> Iterator[Site]:
        """Every occurrence in one sentence, in either form."""

    @abstractmethod
    def change(self, tree: Tree, site: Site) -> Change:
        """The edit to the other form. Raises Unsafe, with a reason, where that might sound wrong."""

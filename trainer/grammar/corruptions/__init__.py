"""Ways to make a good sentence ungrammatical.

Each is a function that yields every edit it could safely make to a tree. The exception is a disagreeing
pronoun, which needs a second sentence to borrow the pronoun from: see `pronouns`.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from trainer.grammar import pronoun_slot
from trainer.grammar.corruptions import determiners, spelling, verbs
from trainer.grammar.language import Language
from trainer.grammar.lexicon import Lexicon
from trainer.grammar.surface import Edit
from trainer.grammar.syntax import Tree

PRONOUN_DISAGREEMENT = "pronoun_disagreement"


@dataclass(frozen=True, slots=True)
class Corruption:
    edits: Callable[[Tree, Language, Lexicon, random.Random], Iterator[Edit]] | None
    needs: tuple[str, ...] = ()  # keys of the language file


CORRUPTIONS = {
    "spelling": Corruption(spelling.misspell),
    PRONOUN_DISAGREEMENT: Corruption(None, (*pronoun_slot.FACTS, "shared_verb_forms")),
    "determiner_disagreement": Corruption(determiners.disagree, ("contractions", "sound_changes")),
    "infinitive": Corruption(verbs.to_infinitive, ("infinitive_endings",)),
    "clitic": Corruption(verbs.misplace_clitic, ("clitics",)),
    # Only a file can say that articles come first: in Romanian or Swedish they may not.
    "article_order": Corruption(determiners.postpose_article, ("contractions",)),
}
KINDS: tuple[str, ...] = tuple(CORRUPTIONS)

"""Spelling noise after Lichtarge et al. (2019): delete, insert, replace or swap characters."""

import random
from collections.abc import Iterator

from trainer.grammar.language import Language
from trainer.grammar.lexicon import Lexicon, plain
from trainer.grammar.surface import Edit, respelling
from trainer.grammar.syntax import Tree

RATE = 0.003  # errors a character
_LONG, _SHORT = 6, 4  # a slip in a short word too often makes a real word that the data happens to lack
_TRIES = 8


def misspell(tree: Tree, language: Language, lexicon: Lexicon, rng: random.Random) -> Iterator[Edit]:
    # A misspelt name is just another name.
    common = [
        word
        for word in tree.words
        if word.upos not in ("PROPN", "X")
        and word.form.isalpha()
        and (word.form if word.id > 1 else word.form[1:]).islower()
    ]
    words = [w for w in common if len(w.form) >= _LONG] or [w for w in common if len(w.form) >= _SHORT]
    for _ in range(_TRIES if words else 0):
        hit = [word for word in words if rng.random() < RATE * len(word.form)]
        typos = [(word, _typo(word.form, lexicon, rng)) for word in hit or [rng.choice(words)]]
        if not any(plain(typo) in lexicon.known for _, typo in typos):
            edit: Edit = tree.words
            for word, typo in typos:
                edit = respelling(edit, word, typo)
            yield edit


def _typo(form: str, lexicon: Lexicon, rng: random.Random) -> str:
    # The first letter may carry a capital, and a change in the last two often makes another inflection.
    at = rng.randrange(1, len(form) - 2)
    [letter] = rng.choices(*lexicon.letters)
    head, this, tail = form[:at], form[at], form[at + 1 :]
    return head + rng.choice((tail, letter + this + tail, letter + tail, tail[0] + this + tail[1:]))

"""Identical adjacent pieces in natural text, against chance."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple


class Piece(NamedTuple):
    id: int
    is_word: bool  # the whole of one


def is_punctuation(text: str) -> bool:
    """As BERT's tokenizer has it, with the ASCII symbols. A piece that is only space counts too."""
    return all(unicodedata.category(c)[0] in "PZ" or (c.isascii() and not c.isalnum()) for c in text)


class RepeatCounter:
    """Takes one sentence at a time, so memory is that of the vocabulary."""

    def __init__(self) -> None:
        self._frequencies: Counter[int] = Counter()
        self._repeats = self._word_repeats = 0

    def add(self, pieces: Sequence[Piece]) -> None:
        self._frequencies.update(piece.id for piece in pieces)
        for before, after in pairwise(pieces):
            if before.id == after.id:
                self._repeats += 1
                self._word_repeats += before.is_word and after.is_word

    def row(self) -> dict[str, float]:
        pieces, types = self._frequencies.total(), len(self._frequencies)
        squares = sum(count**2 for count in self._frequencies.values())
        return {
            "pieces": pieces,
            "types": types,
            "repeats": self._repeats,
            "word_repeats": self._word_repeats,
            "p_repeat": self._repeats / pieces if pieces else math.nan,
            "p_uniform": 1 / types if pieces else math.nan,
            "p_unigram": squares / pieces**2 if pieces else math.nan,
        }

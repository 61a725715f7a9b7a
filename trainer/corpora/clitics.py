"""Parts of a text that a tokenized corpus sets apart, and that people write with no space: *did* + *n't*."""

from collections.abc import Iterable

import regex

from trainer.corpora.columns import TABLE_WORDS
from trainer.corpora.words import seam

_JOINS_BEFORE = regex.compile(rf"(?:{TABLE_WORDS['joins_before']})(?!\w)", regex.IGNORECASE)
_JOINS_AFTER = regex.compile(rf"(?r)(?<![\w'’])(?:{TABLE_WORDS['joins_after']})", regex.IGNORECASE)


def is_one_word(before: str, after: str) -> bool:
    """Tells whether the end of one part and the start of the next are written together."""
    return bool(before and after and (_JOINS_BEFORE.match(after) or _JOINS_AFTER.match(before)))


def split_words(seams: Iterable[tuple[str, str]]) -> list[str]:
    """Returns the words that these seams would put a space in, with that space."""
    found = ((before, after) for before, after in seams if is_one_word(before, after) and seam(before, after))
    return [f"{before.split()[-1]} {after.split()[0]}" for before, after in found]

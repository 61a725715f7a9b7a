"""Which sentences are translations. They hold their source's word order, so they are no part of a corpus's rate."""

import re

NATIVE = "native"
TRANSLATED = "translated"

# The id of a sentence in a Parallel UD treebank has the language in which it was first written.
_PUD_ID = re.compile(r"[nw]0([1-5])\d{6}(#\d+)?")
_PUD_LANGUAGES = {"1": "en", "2": "de", "3": "fr", "4": "it", "5": "es"}


def is_translated(sent_id: str, language: str) -> bool:
    """Tells whether a sentence's id shows that it was first written in another language than this code's."""
    parallel = _PUD_ID.fullmatch(sent_id)
    return parallel is not None and _PUD_LANGUAGES[parallel[1]] != language


def translated_notice(count: int, what: str) -> str:
    return f"{count:,} translated {what} are left out, as a translation holds the order of its source."

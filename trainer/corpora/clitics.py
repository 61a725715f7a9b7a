"""Parts of a text that a tokenized corpus sets apart, and that people write with no space: *did* + *n't*."""

import regex

from trainer.corpora.columns import TABLE_WORDS

_JOINS_BEFORE = regex.compile(rf"(?:{TABLE_WORDS['joins_before']})(?![\w'’])", regex.IGNORECASE)
_JOINS_AFTER = regex.compile(rf"(?r)(?<![\w'’])(?:{TABLE_WORDS['joins_after']})", regex.IGNORECASE)
_OPENING_QUOTE = regex.compile(r"(?<!\w)['‘](?=\w)")
_ENDS_IN_A_WORD = regex.compile(r"(?r)\w\.?(?<!\w\w\.)")  # or in an abbreviation, such as U.S.


def is_one_word(before: str, after: str) -> bool:
    """Tells whether the end of one part and the start of the next are written together."""
    leans_back = _JOINS_BEFORE.match(after) and _ENDS_IN_A_WORD.match(before)
    closes_quotation = before.endswith(("'", "’")) and _OPENING_QUOTE.search(before)
    leans_on = _JOINS_AFTER.match(before) and not closes_quotation
    return bool(after and (leans_back or leans_on))

"""Words by a rule that no tokenizer has a say in, so that they are the same under every model."""

import regex

from trainer.corpora.items import Span

_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_LETTERS = rf"[\w--{_IDEOGRAPH}]+"
_WORD = regex.compile(rf"{_IDEOGRAPH}|{_LETTERS}(?:['’]{_LETTERS})*|[^\w\s]+", regex.VERSION1)


def word_spans(text: str) -> list[Span]:
    """Runs of letters and digits (with inner apostrophes), runs of punctuation, and single CJK characters."""
    return [match.span() for match in _WORD.finditer(text)]

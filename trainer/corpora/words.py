"""Words by a rule that no tokenizer has a say in, so that they are the same under every model."""

import functools
from collections.abc import Iterable, Sequence
from itertools import takewhile

import regex

from trainer.corpora.clitics import is_one_word
from trainer.corpora.items import Span

_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ〆]&&[\p{L}\p{Nl}]]"
_WIDE_MARK = r"[\u3001-\u303f\u30fb\uff01-\uff0f\uff1a-\uff20\uff5b-\uff65]"
_QUOTE = r"""["'\p{Pi}\p{Pf}„‚]"""


def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.VERSION1)


UNSPACED = _compiled(_UNSPACED)  # a letter of a script that is written with no spaces between words
_LETTERS = rf"[\w--{_UNSPACED}]+"
_WORD = _compiled(rf"{_UNSPACED}\p{{M}}*|{_LETTERS}(?:['’]{_LETTERS})*|[^\w\s]+")
_SPACED_WORD = _compiled(r"\w+(?:['’]\w+)*|[^\w\s]+")
_LETTERS_ALONE = _compiled(r"\p{L}[\p{L}\p{M}\u200c\u200d]*")
_PUNCTUATION = _compiled(r"[^\w\s]")
_RUN = _compiled(rf"(?:{_UNSPACED}\p{{M}}*)+")
_GAP = _compiled(rf"{_UNSPACED}\p{{M}}*\s+{_UNSPACED}")
_HAN = _compiled(r"\p{Han}")
_LONGEST_MEAN_WORD = 7  # in letters, of which a Han character counts as one and a half

_CLOSING = _compiled(r"[\p{Pe}\p{Terminal_Punctuation}…](?<![.,](?=\d))")
_CLOSING_QUOTE = _compiled(rf"{_QUOTE}+[\s\p{{Pe}}\p{{Terminal_Punctuation}}]")
_QUOTES = _compiled(rf"(?<!\w){_QUOTE}|{_QUOTE}(?!\w)")
_ENDS_UNSPACED = _compiled(rf"(?r)(?:{_UNSPACED}|{_WIDE_MARK})\P{{L}}*\Z")
_STARTS_UNSPACED = _compiled(rf"\P{{L}}*?(?:{_UNSPACED}|{_WIDE_MARK})")


def word_spans(text: str) -> list[Span]:
    """Returns the spans of words: runs of letters and digits (with inner apostrophes), and runs of punctuation.

    In an unspaced script each character stands alone, unless the writer has put spaces between the words.
    """
    return [match.span() for match in (_SPACED_WORD if is_segmented(text) else _WORD).finditer(text)]


def is_segmented(text: str) -> bool:
    """Tells whether spaces part the words of an unspaced script, and not only its clauses, as in ordinary Thai."""
    if text.isascii() or not _GAP.search(text):
        return False
    letters = len(UNSPACED.findall(text)) + len(_HAN.findall(text)) / 2
    return letters <= _LONGEST_MEAN_WORD * len(_RUN.findall(text))


def is_punctuation(text: str, word: Span) -> bool:
    """Tells whether one of `word_spans` is punctuation. Symbols are; an apostrophe inside a word is not."""
    return bool(_PUNCTUATION.match(text, word[0]))


def final_break(text: str) -> str:
    """Returns the white space at the end of a text, up to its last line break; or '' if it has none there."""
    end = text[len(text.rstrip()) :]
    return end[: end.rfind("\n") + 1].replace("\r", "")


def trim_context(context: str) -> str:
    """Returns a context without the white space around it, but for a line break at its end."""
    return context.strip() + final_break(context)


def seam(before: str, after: str, *, join_clitics: bool = True) -> str:
    """Returns a space or nothing, to join two texts.

    There is no space after a line break, before closing punctuation, at a clitic, or between unspaced scripts.
    """
    if join_clitics and is_one_word(before, after):
        return ""
    if not before or not after or before.endswith("\n") or _CLOSING.match(after) or _CLOSING_QUOTE.match(after):
        return ""
    if _QUOTES.fullmatch(after) and len(_QUOTES.findall(before)) % 2:  # alone, it closes a quotation that is open
        return ""
    unspaced = _ENDS_UNSPACED.match(before) and _STARTS_UNSPACED.match(after)
    return "" if unspaced and not (is_segmented(before) or is_segmented(after)) else " "


def joined(texts: Iterable[str]) -> str:
    """Returns several sentences as one text."""
    return functools.reduce(lambda text, more: text + seam(text, more) + more, map(trim_context, texts), "")


def edit_windows(first: str, second: str) -> tuple[Span, Span]:
    """Returns each text's span from the first to the last word in which the two differ, with one word more each way.

    Punctuation does not serve as that word. Texts with the same words have empty windows.
    """
    spans, before, after = _common_ends(first, second)
    if before == len(spans[0]) == len(spans[1]):
        return (0, 0), (0, 0)
    return _widened(first, spans[0], before, after), _widened(second, spans[1], before, after)


def differing_spans(first: str, second: str) -> tuple[Span | None, Span | None]:
    """Returns each text's span from the first to the last word in which the two differ, or None if it has none."""
    spans, before, after = _common_ends(first, second)
    first_words, second_words = spans
    in_first = first_words[before : len(first_words) - after]
    in_second = second_words[before : len(second_words) - after]
    return _covering(in_first), _covering(in_second)


def _covering(words: Sequence[Span]) -> Span | None:
    return (words[0][0], words[-1][1]) if words else None


def _common_ends(first: str, second: str) -> tuple[tuple[list[Span], list[Span]], int, int]:
    """Returns the words of both texts, and how many they share at the start and then at the end."""
    first_spans = word_spans(first)
    second_spans = word_spans(second)
    first_words = [first[start:end] for start, end in first_spans]
    second_words = [second[start:end] for start, end in second_spans]
    before = count_shared([first_words, second_words])
    after = count_shared([first_words[before:][::-1], second_words[before:][::-1]])
    return (first_spans, second_spans), before, after


def window_words(text: str, window: Span) -> list[Span]:
    """Returns the characters that `pll_edit` scores: the window's words, without its punctuation."""
    inside = ((max(start, window[0]), min(end, window[1])) for start, end in word_spans(text))
    return [word for word in inside if word[0] < word[1] and not is_punctuation(text, word)]


def _widened(text: str, spans: list[Span], before: int, after: int) -> Span:
    stop = len(spans) - after
    left = [word for word in spans[:before] if not is_punctuation(text, word)]
    right = [word for word in spans[stop:] if not is_punctuation(text, word)]
    return _covering([*left[-1:], *spans[before:stop], *right[:1]]) or (0, 0)


def is_word(text: str) -> bool:
    """Tells whether a text is letters alone, with their marks."""
    return bool(_LETTERS_ALONE.fullmatch(text))


def count_shared(sequences: Sequence[Sequence[object]]) -> int:
    """Returns how many elements all the sequences begin with."""
    columns = zip(*sequences, strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))

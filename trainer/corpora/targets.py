"""A target word or phrase, found as a span of characters in its sentence."""

import re
import unicodedata

from trainer.corpora.items import Span

# Scripts written with no spaces between words, or (Hangul) with particles joined to them.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_BLANK = re.compile(r"_{3,}|\[MASK\]|<mask>")
_OFFSET = re.compile(r"(\d{1,9})(?:\.0)?")


class TargetError(Exception):
    """A fault in a target or a blank. Its message has the cause and the fix, and no file or line yet."""


def locate(text: str, target: str, start: str = "", end: str = "") -> Span:
    """Returns the target's span: at the offsets, where they are given, and else at its only occurrence."""
    if start or end:
        return _at_offsets(text, target, start, end)
    if not target:
        raise TargetError("the target is empty. Give a word of the sentence.")
    spans = occurrences(text, target)
    if not spans:
        raise TargetError(
            f"the target '{target}' is not a whole word or phrase of the sentence. "
            "Match its capitals and accents, or give target_start and target_end columns."
        )
    if len(spans) > 1:
        raise TargetError(
            f"the target '{target}' occurs {len(spans)} times. "
            f"Choose with a target_start column: {' or '.join(str(first) for first, _ in spans[:5])}."
        )
    return spans[0]


def occurrences(text: str, phrase: str) -> list[Span]:
    """Returns each span at which a word or a phrase stands whole."""
    starts = [match.start() for match in re.finditer(f"(?={re.escape(phrase)})", text)]
    spans = [(start, start + len(phrase)) for start in starts]
    return [(start, end) for start, end in spans if _is_boundary(text, start) and _is_boundary(text, end)]


def find_blank(text: str) -> Span:
    blanks = [match.span() for match in _BLANK.finditer(text)]
    if len(blanks) != 1:
        raise TargetError(f"it has {len(blanks) or 'no'} blanks. Write ___ or [MASK] once, where the filler goes.")
    return blanks[0]


def _at_offsets(text: str, target: str, start: str, end: str) -> Span:
    first = _offset(start)
    last = first + len(target) if target and not end else _offset(end)
    written = text[first:last]
    if not first < last <= len(text) or written != (target or written.strip()):
        raise TargetError(
            f"characters {first} to {last} are '{written}', not {repr(target) if target else 'a word'}. "
            "target_start counts from 0, and target_end is one past the last character."
        )
    return first, last


def _offset(cell: str) -> int:
    if match := _OFFSET.fullmatch(cell):
        return int(match[1])
    raise TargetError(f"target_start and target_end should be whole numbers, not '{cell}'.")


def _is_boundary(text: str, place: int) -> bool:
    if place in (0, len(text)):
        return True
    if unicodedata.category(text[place])[0] == "M":
        return False  # a vowel sign or an accent belongs to the letter before it
    return not (_joins_words(text[place - 1]) and _joins_words(text[place]))


def _joins_words(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" and not unicodedata.name(character, "").startswith(_UNSPACED)

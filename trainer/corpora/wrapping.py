"""Lines to paragraphs. A file's lines stand alone, unless it was clearly wrapped at one width."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

MAX_CHARS = 10_000  # the parser's memory grows with a stretch's length
_WIDTHS = range(35, 161)  # at which text is wrapped, in characters
_SLACK = 0.15  # of the width: people and proportional type wrap unevenly
_MOST = 0.8
_ENDS = re.compile(r"[.!?…:。！？][\"'»”’)\]*_]*$")
_BULLET = re.compile(r"[-*•#–—]+ |\d+[.)] ")
_CUTS = (re.compile(r".*[.!?。！？] ?"), re.compile(r".* "), re.compile(r".*"))


def wrapping_width(lines: Iterable[str]) -> int | None:
    """Returns the width at which these lines were wrapped, or None unless they clearly were.

    They were if most of them break inside a sentence, and do so where the next word would not have fitted.
    """
    breaks: Counter[tuple[int, int]] = Counter()  # a line's length, and what the next word would have made it
    followed = before_capital = 0
    has_sentences = False
    for line, following in pairwise(map(_spaced, lines)):
        has_sentences |= bool(_ENDS.search(following)) or ". " in line
        if not line or not following or _BULLET.match(following):
            continue
        followed += 1
        if not _ENDS.search(line):
            breaks[len(line), _with_next_word(line, following)] += 1
            before_capital += following[0].isupper()
    n_breaks = breaks.total()
    if not has_sentences or not n_breaks or 2 * n_breaks < followed or before_capital > 0.6 * n_breaks:
        return None
    lengths = [length for length, _ in breaks]
    width = int(np.quantile(lengths, 0.9, weights=list(breaks.values()), method="inverted_cdf"))
    full = sum(count for (length, reach), count in breaks.items() if _is_full(length, reach, width))
    return width if width in _WIDTHS and full >= _MOST * n_breaks else None


def paragraphs(lines: Iterable[str], width: int | None) -> Iterator[tuple[int, int, str]]:
    """Yields each line with its first and last number. Given a `width`, one that was wrapped is joined to the next."""
    held = ""
    last = ""
    first = number = 0
    for number, line in enumerate(map(_spaced, lines), 1):
        if held and not (width and _goes_on(last, line, width)):
            yield first, number - 1, held
            held = ""
        if not held:
            first = number
        held = f"{held} {line}".strip()
        last = line
        while len(held) > MAX_CHARS:
            cut = next(match.end() for pattern in _CUTS if (match := pattern.match(held, 0, MAX_CHARS)))
            yield first, number, held[:cut].strip()
            first = number
            held = held[cut:].strip()
    if held:
        yield first, number, held


def _goes_on(line: str, following: str, width: int) -> bool:
    if not following or _BULLET.match(following):
        return False
    is_full = _is_full(len(line), _with_next_word(line, following), width)
    return following[0].islower() or (is_full and not _ENDS.search(line))


def _is_full(length: int, with_next_word: int, width: int) -> bool:
    return length <= (1 + _SLACK) * width and with_next_word >= (1 - _SLACK) * width


def _with_next_word(line: str, following: str) -> int:
    return len(line) + 1 + len(following.split(maxsplit=1)[0])


def _spaced(line: str) -> str:
    return " ".join(line.split())

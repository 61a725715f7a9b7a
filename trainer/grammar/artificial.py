"""The four length-matched artificial languages of the recursion study, and measures of their rows."""

import itertools
import random
import string
from collections.abc import Callable, Sequence

from trainer.errors import ClozeprobeError
from trainer.seeding import rng_for

CORPORA = ("random", "zipf", "flat", "nested")
_ALPHABETS = (string.ascii_lowercase, string.ascii_lowercase + "àèùò123456789")
MAX_VOCABULARY = len(_ALPHABETS[-1]) ** 3
MAX_TOKENS = 20_000_000


def generate_corpora(
    size: int, vocabulary: int, rule_probability: float, zipf_exponent: float, seed: int
) -> dict[str, list[str]]:
    """Returns the rows of each corpus.

    Each row has its own random stream, so a larger corpus starts with the smaller one.
    """
    _check(size, vocabulary, rule_probability, zipf_exponent)
    alphabet = next(letters for letters in _ALPHABETS if len(letters) ** 3 >= vocabulary)
    spellings = ["".join(letters) for letters in itertools.product(alphabet, repeat=3)]
    ranked = rng_for(seed, "vocabulary").sample(spellings, vocabulary)
    weights = list(itertools.accumulate(rank**-zipf_exponent for rank in range(1, vocabulary + 1)))

    def zipf_token(rng: random.Random) -> str:
        return rng.choices(ranked, cum_weights=weights)[0]

    corpora: dict[str, list[str]] = {name: [] for name in CORPORA}
    for row in range(size):
        rng = rng_for(seed, "row", row)
        nested = _derive(rng, rule_probability, zipf_token)
        uniform = rng.choices(ranked, k=len(nested))
        zipf = [zipf_token(rng) for _ in nested]
        for name, tokens in zip(CORPORA, (uniform, zipf, rng.sample(nested, len(nested)), nested), strict=True):
            corpora[name].append(" ".join(tokens))
    return corpora


def _derive(rng: random.Random, probability: float, draw: Callable[[random.Random], str]) -> list[str]:
    """Derives one row by S → t S t S, or nothing. Forcing the first rule is the same as dropping the empty rows."""
    tokens: list[str] = []
    unclosed: list[str] = []
    while True:
        if not tokens or rng.random() < probability:
            unclosed.append(draw(rng))
            tokens.append(unclosed[-1])
        elif unclosed:
            tokens.append(unclosed.pop())
        else:
            return tokens


def _check(size: int, vocabulary: int, probability: float, exponent: float) -> None:
    if probability >= 0.5:
        raise ClozeprobeError(
            f"A rule probability of {probability} makes the expected length of a row infinite. Use less than 0.5."
        )
    if not probability > 0:
        raise ClozeprobeError("The rule probability must be above 0, or every row is empty.")
    if not 1 <= vocabulary <= MAX_VOCABULARY:
        raise ClozeprobeError(f"The vocabulary must have from 1 to {MAX_VOCABULARY:,} three-letter tokens.")
    if not exponent >= 0:
        raise ClozeprobeError("The Zipf exponent must be 0 or more.")
    if size < 1:
        raise ClozeprobeError("The size must be at least 1 row.")
    if size * 2 / (1 - 2 * probability) > MAX_TOKENS:
        raise ClozeprobeError(
            f"That would be over {MAX_TOKENS:,} tokens a corpus. Lower the size or the rule probability."
        )


def repeat_share(tokens: Sequence[str]) -> float:
    """Returns the count of identical adjacent tokens, over the number of bracket pairs."""
    return sum(a == b for a, b in itertools.pairwise(tokens)) / (len(tokens) / 2)


def has_crossing_arcs(tokens: Sequence[str]) -> bool:
    """Tells whether no way of pairing equal tokens nests."""
    unclosed: list[str] = []
    for token in tokens:
        if unclosed and unclosed[-1] == token:
            unclosed.pop()
        else:
            unclosed.append(token)
    return bool(unclosed)


def shape(tokens: Sequence[str]) -> str:
    """Returns the row with its tokens renamed in order of appearance, as in `abba`."""
    order = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
    return "".join(string.ascii_lowercase[order[t] % 26] + "'" * (order[t] // 26) for t in tokens)

"""The cloze task: what a model would put in a blank. A filler's log-probability is its `target` score."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from trainer.corpora.items import Item
from trainer.corpora.targets import find_blank
from trainer.scoring.encoding import Encoded, encode
from trainer.scoring.loading import LoadedModel

_STAND_INS = ("x", "a", "0")  # one shows how the text around the blank is cut into pieces
_TRIED_AT_ONCE = 32
_MOST_REFUSED = 2000
Around = tuple[list[int], list[int]]  # the ids before a blank, and those after it


def filled(model: LoadedModel, text: str, filler: str) -> Item:
    """A causal model cannot see what follows the blank, so it is left out."""
    start, end = find_blank(text)
    after = text[end:] if model.kind == "masked" else ""
    return Item("", text[:start] + filler + after, target=(start, start + len(filler)))


def around_blank(model: LoadedModel, text: str) -> Around | None:
    """None if the text cannot be scored."""
    tried = encode(model, [filled(model, text, stand_in) for stand_in in _STAND_INS])
    return next((_around(one) for one in tried if one.target), None)


def best_fillers(
    model: LoadedModel, text: str, around: Around, log_probs: np.ndarray, top: int
) -> list[tuple[str, float]]:
    """The likeliest pieces that, written into the blank, are read back as that very piece."""
    tokenizer, (before, after) = model.tokenizer, around
    ranked = np.argsort(-log_probs[: len(tokenizer)], kind="stable")[: 4 * top + _MOST_REFUSED].tolist()

    def fitting(tokens: Sequence[int]) -> Iterator[tuple[str, float]]:
        words = [tokenizer.decode([token]).strip() for token in tokens]
        for token, word, one in zip(tokens, words, encode(model, [filled(model, text, w) for w in words]), strict=True):
            if token != tokenizer.unk_token_id and one.ids.tolist() == [*before, token, *after] and one.target:
                yield word, float(log_probs[token])

    starts = range(0, len(ranked), _TRIED_AT_ONCE)
    return list(islice((found for start in starts for found in fitting(ranked[start : start + _TRIED_AT_ONCE])), top))


def _around(one: Encoded) -> Around:
    assert one.target is not None
    return one.ids[: one.first + one.target.start].tolist(), one.ids[one.first + one.target.stop :].tolist()

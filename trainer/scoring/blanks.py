"""The cloze task: what a model would put in a blank.

A filler's log-probability is its `target` score. A causal model cannot look ahead, so there the rest of the text is
scored with the filler, which ranks the fillers as their whole sentences.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import numpy as np
import pandas as pd

from trainer.corpora.items import Item
from trainer.corpora.targets import find_blank
from trainer.models.encoding import Encoded, encode
from trainer.models.model import LoadedModel
from trainer.progress import Progress
from trainer.scoring.engine import Engine
from trainer.scoring.health import typed_tokens

_STAND_INS = ("x", "a", "0")  # one shows how the text around the blank is cut into tokens
_TRIED_AT_ONCE = 32
_MOST_REFUSED = 2000
_SHORTLIST = 200  # a causal model's likeliest next tokens, which are each scored with the rest of the text
Around = tuple[list[int], list[int]]  # the ids before a blank, and those after it
Filler = tuple[int, str, float]  # the number of a text, a filler, and its log-probability


def fill_blanks(
    engine: Engine, texts: Sequence[str], candidates: Sequence[Sequence[str]], top: int, progress: Progress
) -> pd.DataFrame:
    """Returns a row for each text and filler, indexed by the text's number.

    A text with no candidates gets its `top` best.
    """
    model = engine.model
    model.refuse_if_it_reads_a_source("a blank")
    free = [number for number, given in enumerate(candidates) if not given]
    asked = [(number, filler) for number, given in enumerate(candidates) for filler in dict.fromkeys(given)]
    rows = [*_scored(engine, texts, asked, progress), *_best(engine, texts, free, top, progress)]
    frame = pd.DataFrame(rows, columns=["row", "filler", "log_prob"]).astype({"row": int, "log_prob": float})
    frame = frame.sort_values(["row", "log_prob"], ascending=[True, False], kind="stable")
    frame["rank"] = frame.groupby("row")["log_prob"].rank(method="min", ascending=False).astype("Int64")
    frame = frame.assign(model=model.name, text=[texts[row] for row in frame["row"]])
    if lost := int(frame["log_prob"].isna().sum()):
        engine.warn(
            f"Under {model.name}, {lost:,} row(s) have no log_prob: the text is too long or holds a reserved token, "
            "the filler cannot be spelt, or one token joins the filler to the text beside it."
        )
    around_blanks = [_filled(model, text, "").text for text in texts]
    if typed := typed_tokens(model, [*around_blanks, *(filler for _, filler in asked)]):
        engine.warn(typed)
    return frame.set_index("row").rename_axis(None)[["model", "text", "rank", "filler", "log_prob"]]


def _scored(
    engine: Engine, texts: Sequence[str], asked: Sequence[tuple[int, str]], progress: Progress
) -> Iterator[Filler]:
    """Yields each of these fillers, which come with the numbers of their texts, and its log-probability."""
    model = engine.model
    if not asked:
        return
    items = [_filled(model, texts[number], filler) for number, filler in asked]
    scored = engine.score(items, ["target"], progress)
    tokens = scored.tokens
    filler_ends = np.array([find_blank(texts[number])[0] + len(filler) for number, filler in asked])
    in_filler = tokens.in_target() & (tokens.spans[:, 0] < filler_ends[tokens.item])
    unknown = tokens.item[in_filler & (tokens.token_id == model.tokenizer.unk_token_id)]
    if names := list(dict.fromkeys(asked[row][1] for row in unknown)):
        engine.warn(
            f"{model.name} cannot spell {len(names):,} candidate(s), such as '{names[0]}', so they have no "
            "log_prob. Use a model whose tokenizer knows them."
        )
    log_probs = scored.scores()["target"].mask(np.isin(np.arange(len(asked)), unknown))
    yield from ((*pair, log_prob) for pair, log_prob in zip(asked, log_probs, strict=True))


def _best(engine: Engine, texts: Sequence[str], numbers: list[int], top: int, progress: Progress) -> Iterator[Filler]:
    model = engine.model
    if numbers:
        progress.start(len(numbers))
    shortlisted = []
    for number in numbers:
        text = texts[number]
        best = []
        needs_rest = model.kind == "causal" and find_blank(text)[1] < len(text)
        if around := _around_blank(model, text):
            count = max(top, _SHORTLIST) if needs_rest else top
            best = _best_fillers(model, text, around, engine.score_vocabulary(*around), count)
        if needs_rest and best:
            shortlisted += [(number, filler) for filler, _ in best]
        else:
            yield from ((number, *filler) for filler in best or [("", math.nan)])
        progress.advance(1)
    for _, fillers in groupby(_scored(engine, texts, shortlisted, progress), key=lambda filler: filler[0]):
        yield from sorted(fillers, key=lambda filler: (math.isnan(filler[2]), -filler[2]))[:top]


def _filled(model: LoadedModel, text: str, filler: str) -> Item:
    """Returns the text with a filler as its target. Under a causal model, the target goes on to the end."""
    start, end = find_blank(text)
    filled = text[:start] + filler + text[end:]
    return Item("", filled, target=(start, start + len(filler) if model.kind == "masked" else len(filled)))


def _as_seen(model: LoadedModel, text: str, filler: str) -> Item:
    """Returns what the model sees as it predicts the filler: a causal one sees nothing after it."""
    return _filled(model, text if model.kind == "masked" else text[: find_blank(text)[1]], filler)


def _around_blank(model: LoadedModel, text: str) -> Around | None:
    """Returns the ids before and after the blank, or None if the text cannot be scored."""
    tried = encode(model, [_as_seen(model, text, stand_in) for stand_in in _STAND_INS])
    return next((_around(encoded) for encoded in tried if encoded.target), None)


def _best_fillers(
    model: LoadedModel, text: str, around: Around, log_probs: np.ndarray, top: int
) -> list[tuple[str, float]]:
    """Returns the likeliest tokens that, written into the blank, are read back as that very token."""
    tokenizer = model.tokenizer
    before, after = around
    ranked = np.argsort(-log_probs[: len(tokenizer)], kind="stable")[: 4 * top + _MOST_REFUSED].tolist()

    def fitting(tokens: Sequence[int]) -> Iterator[tuple[str, float]]:
        words = [tokenizer.decode([token]).strip() for token in tokens]
        read_back = encode(model, [_as_seen(model, text, word) for word in words])
        for token, word, encoded in zip(tokens, words, read_back, strict=True):
            if token != tokenizer.unk_token_id and encoded.ids.tolist() == [*before, token, *after] and encoded.target:
                yield word, float(log_probs[token])

    starts = range(0, len(ranked), _TRIED_AT_ONCE)
    return list(islice((filler for start in starts for filler in fitting(ranked[start : start + _TRIED_AT_ONCE])), top))


def _around(encoded: Encoded) -> Around:
    assert encoded.target is not None
    ids = encoded.ids.tolist()
    return ids[: encoded.first + encoded.target.start], ids[encoded.first + encoded.target.stop :]

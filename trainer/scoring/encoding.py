"""Texts to pieces, with the place of each piece in its text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trainer.corpora.items import Item, Span
from trainer.corpora.words import UNSPACED, is_punctuation, is_segmented, seam, word_spans
from trainer.scoring.loading import LoadedModel

OK, EMPTY, TOO_LONG, RESERVED = "ok", "empty", "too_long", "reserved_token"
_TEXTS_AT_ONCE = 512


@dataclass(frozen=True, slots=True)
class Encoded:
    """One item as a model reads it. Its own pieces are `ids[first : first + n_tokens]`."""

    status: str
    n_tokens: int
    n_unknown: int
    ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    first: int = 0
    spans: np.ndarray | None = None  # (n_tokens, 2) character offsets, where the tokenizer gives them
    word_ids: np.ndarray | None = None
    target: range | None = None  # the pieces that spell the item's target exactly


def encode(model: LoadedModel, items: Sequence[Item]) -> list[Encoded]:
    tokenizer = model.tokenizer
    reserved = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    encoded = []
    for start in range(0, len(items), _TEXTS_AT_ONCE):
        chunk = items[start : start + _TEXTS_AT_ONCE]
        batch = tokenizer(
            [_with_context(item) for item in chunk],
            add_special_tokens=model.kind == "masked",
            split_special_tokens=True,
            return_special_tokens_mask=True,
            return_offsets_mapping=tokenizer.is_fast,
            truncation=False,
            padding=False,
            verbose=False,
        )
        encoded += [_encode_one(model, item, batch, row, reserved) for row, item in enumerate(chunk)]
    return encoded


def encode_texts(model: LoadedModel, texts: Sequence[str]) -> list[Encoded]:
    return encode(model, [Item("", text) for text in texts])


def accent_warning(model: LoadedModel, texts: Sequence[str]) -> str:
    """Says so if the texts have an accented letter that the tokenizer cannot tell from its plain form."""
    for letter in sorted(set().union(*texts)):
        plain = "".join(c for c in unicodedata.normalize("NFD", letter) if not unicodedata.combining(c))
        if len(plain) == 1 and plain != letter and plain.isalpha():
            accented, bare = model.tokenizer([letter, plain], add_special_tokens=False)["input_ids"]
            if accented == bare and model.tokenizer.unk_token_id not in bare:
                return (
                    f"{model.name} strips accents (such as that of '{letter}'), so it cannot tell apart "
                    "words that differ only in them."
                )
    return ""


def _with_context(item: Item) -> str:
    context = item.context.strip()
    return context + seam(context, item.text) + item.text


def _encode_one(model: LoadedModel, item: Item, batch: Any, row: int, reserved: set[int]) -> Encoded:
    tokenizer, whole = model.tokenizer, _with_context(item)
    ids: list[int] = batch["input_ids"][row]
    written = [index for index, added in enumerate(batch["special_tokens_mask"][row]) if not added]
    shift = len(whole) - len(item.text)
    if tokenizer.is_fast:
        offsets = batch["offset_mapping"][row]
        before = len(item.context.strip())
        own = [index for index in written if not shift or offsets[index][1] > before]
        # XLM-R reads a literal <unk> as the special token, whatever it is told.
        spelt = any(whole[slice(*offsets[i])].strip() == tokenizer.unk_token for i in written)
    else:
        own = written[len(tokenizer.tokenize(item.context.strip(), split_special_tokens=True)) :]
        spelt = False
    n_unknown = sum(ids[index] == tokenizer.unk_token_id for index in own)
    start_token = [] if model.kind == "masked" else [tokenizer.convert_tokens_to_ids(model.start_token)]

    if not own or not item.text.strip():
        return Encoded(EMPTY, 0, 0)
    if len(start_token) + len(ids) > model.max_length:
        return Encoded(TOO_LONG, len(own), n_unknown)
    if spelt or any(ids[index] in reserved for index in written):
        return Encoded(RESERVED, len(own), n_unknown)

    spans = word_ids = target = None
    if tokenizer.is_fast:
        trimmed = [_trim(item.text, offsets[i][0] - shift, offsets[i][1] - shift) for i in own]
        spans = np.array(trimmed, np.int32)
        word_ids = _words_for_masking(item.text, spans, np.array(batch.word_ids(row)[own[0] : own[-1] + 1], np.int32))
        target = _pieces_of(item.target, trimmed) if item.target else None
    all_ids = np.array(start_token + ids, np.int32)
    return Encoded(OK, len(own), n_unknown, all_ids, len(start_token) + own[0], spans, word_ids, target)


def _words_for_masking(text: str, spans: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    """The tokenizer's words, except in unspaced scripts: there a piece is a word, or else the writer's words hold."""
    if not UNSPACED.search(text):
        return word_ids
    words, segmented = word_spans(text), is_segmented(text)
    word = np.minimum(np.searchsorted([end for _, end in words], spans[:, 0], side="right"), len(words) - 1)
    stretches = [match.span() for match in re.finditer(r"\S+", text) if UNSPACED.search(match[0])]
    joined = word_ids[1:] == word_ids[:-1]
    for piece in np.flatnonzero(np.searchsorted(np.ravel(stretches), spans[1:, 0], side="right") % 2):
        own, same = words[word[piece]], word[piece] == word[piece + 1]
        if UNSPACED.search(text, *own):
            joined[piece] = same and segmented
        else:  # a Latin name or a number among them
            joined[piece] &= same and not is_punctuation(text, own)
    return np.cumsum([0, *~joined], dtype=np.int32)


def _trim(text: str, start: int, end: int) -> Span:
    """A piece's span without leading space. A piece that is only space moves to the word after it."""
    start = max(start, 0)
    while start < len(text) and text[start].isspace():
        start += 1
    return start, max(start, end)


def _pieces_of(target: Span, spans: list[Span]) -> range | None:
    """None if a piece straddles the target's edge: its probability would be that of another string."""
    inside = [i for i, (start, end) in enumerate(spans) if start < target[1] and max(end, start + 1) > target[0]]
    if not inside or spans[inside[0]][0] < target[0] or spans[inside[-1]][1] > target[1]:
        return None
    return range(inside[0], inside[-1] + 1)

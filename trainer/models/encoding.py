"""Texts to tokens, with the place of each token in its text."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import regex

from trainer.corpora.items import Item, Span
from trainer.corpora.words import UNSPACED, is_punctuation, is_segmented, seam, trim_context, word_spans
from trainer.models.model import LoadedModel
from trainer.models.translation import forced_ids

OK = "ok"
EMPTY = "empty"
TOO_LONG = "too_long"
RESERVED = "reserved_token"
NO_SOURCE = "no_source"
_TEXTS_AT_ONCE = 512
_NO_IDS = np.empty(0, np.int32)
_AS_TEXT = {  # how a tokenizer is asked: a special token's name is text like any other, and nothing is cut
    "split_special_tokens": True,
    "return_special_tokens_mask": True,
    "return_attention_mask": False,
    "return_token_type_ids": False,
    "truncation": False,
    "padding": False,
    "verbose": False,
}
_MAY_BE_MARKED = regex.compile(r"\p{L}[^\P{M}\p{Variation_Selector}]+|[^\P{L}\p{ASCII}\p{Han}\p{Hangul}]")


@dataclass(frozen=True, slots=True)
class Encoded:
    """One item as a model reads it. Its own tokens are `ids[first : first + n_tokens]`."""

    status: str
    n_tokens: int
    n_unknown: int
    ids: np.ndarray = field(default_factory=lambda: _NO_IDS)
    first: int = 0
    spans: np.ndarray | None = None  # (n_tokens, 2) character offsets, where the tokenizer gives them
    word_ids: np.ndarray | None = None
    target: range | None = None  # the tokens that spell the item's target exactly
    crosses_seam: bool = False  # its first token also holds the end of its context
    source: np.ndarray = field(default_factory=lambda: _NO_IDS)  # what an encoder-decoder reads in its encoder
    has_end: bool = False  # its last token ends the text, and spells nothing


def encode(model: LoadedModel, items: Sequence[Item], *, with_end: bool = True) -> list[Encoded]:
    """Returns each item as the model reads it. An encoder-decoder's text has its end token, as in its own loss."""
    encoder = _TranslationEncoder(model, with_end) if model.reads_source else _Encoder(model)
    return [
        encoded
        for start in range(0, len(items), _TEXTS_AT_ONCE)
        for encoded in encoder(items[start : start + _TEXTS_AT_ONCE])
    ]


def encode_texts(model: LoadedModel, texts: Sequence[str]) -> list[Encoded]:
    return encode(model, [Item("", text) for text in texts])


def prompt_ids(model: LoadedModel, prompt: str) -> list[int] | None:
    """Returns what a model reads before it writes; or None if its tokenizer takes some of it for a special token."""
    tokenizer = model.tokenizer
    written = tokenizer(prompt, add_special_tokens=False, **_AS_TEXT)["input_ids"]
    if not (set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}).isdisjoint(written):
        return None
    if model.reads_source:
        return tokenizer(prompt, **_AS_TEXT)["input_ids"]
    if model.chat:
        ids = model.chat.tokenizer(model.chat.generation_prompt(prompt), add_special_tokens=False, **_AS_TEXT)
        return [model.chat.real_ids.get(token_id, token_id) for token_id in ids["input_ids"]]
    # As in transformers' own pipeline: a start token only where the tokenizer adds one. An end token is left off.
    whole = tokenizer(prompt, **_AS_TEXT)
    n_leading = len(list(itertools.takewhile(bool, whole["special_tokens_mask"])))
    return [*whole["input_ids"][:n_leading], *written] or None


def accent_warning(model: LoadedModel, texts: Sequence[str]) -> str:
    """Says so if the texts have a letter with an accent or another mark that the tokenizer takes no notice of."""
    letters = {letter for text in texts if not text.isascii() for letter in _MAY_BE_MARKED.findall(text)}
    for letter in sorted(letters):
        parts = unicodedata.normalize("NFD", letter)
        for place in (place for place, mark in enumerate(parts) if unicodedata.category(mark) == "Mn"):
            plain = unicodedata.normalize("NFC", parts[:place] + parts[place + 1 :])
            marked, bare = model.tokenizer([letter, plain], add_special_tokens=False)["input_ids"]
            if marked == bare and model.tokenizer.unk_token_id not in bare:
                return (
                    f"{model.name} strips accents and other marks (such as that of '{letter}'), so it cannot tell "
                    "apart words that differ only in them."
                )
    return ""


class _Encoder:
    def __init__(self, model: LoadedModel) -> None:
        self._model = model
        tokenizer = model.tokenizer
        self._fast = tokenizer.is_fast
        self._unknown = tokenizer.unk_token
        self._unknown_id = tokenizer.unk_token_id
        self._reserved = set(tokenizer.all_special_ids) - {self._unknown_id}
        self._start = [] if model.chat else tokenizer.convert_tokens_to_ids(list(model.start_tokens))

    def __call__(self, items: Sequence[Item]) -> list[Encoded]:
        chat = self._model.chat
        contexts = [trim_context(item.context) for item in items]
        if chat:
            contexts = list(map(cache(chat.before_reply), contexts))
            wholes = [before + item.text for before, item in zip(contexts, items, strict=True)]
            # A space before the reply belongs to its first token, as after any context.
            contexts = [before.rstrip(" ") for before in contexts]
        else:
            wholes = [
                before + seam(before, item.text) + item.text for before, item in zip(contexts, items, strict=True)
            ]
        batch = (chat or self._model).tokenizer(wholes, add_special_tokens=self._model.kind == "masked", **_AS_TEXT)
        return self._each(items, contexts, wholes, batch)

    def _each(self, items: Sequence[Item], contexts: list[str], wholes: list[str], batch: Any) -> list[Encoded]:
        encodings = batch.encodings or [None] * len(items)
        rows = zip(items, contexts, wholes, batch["input_ids"], batch["special_tokens_mask"], encodings, strict=True)
        return [self._one(*row) for row in rows]

    def _one(self, item: Item, context: str, whole: str, ids: list[int], added: list[int], encoding: Any) -> Encoded:
        if 0 not in added or not item.text.strip():
            return Encoded(EMPTY, 0, 0)
        first = added.index(0)
        stop = len(added) - added[::-1].index(0)
        offsets = encoding.offsets[:stop] if self._fast else []
        # XLM-R reads a literal <unk> as the special token, whatever it is told.
        spelt = (
            self._unknown and self._unknown in whole and any(whole[a:b].strip() == self._unknown for a, b in offsets)
        )
        reserved = spelt or not self._reserved.isdisjoint(ids[first:stop])
        if context and self._fast:
            first = next((place for place in range(first, stop) if offsets[place][1] > len(context)), stop)
        elif context:
            first += len(self._model.tokenizer.tokenize(context, split_special_tokens=True))
        counts = stop - first, ids[first:stop].count(self._unknown_id)

        if first >= stop:
            return Encoded(EMPTY, 0, 0)
        if len(self._start) + len(ids) > self._model.max_length:
            return Encoded(TOO_LONG, *counts)
        if reserved:
            return Encoded(RESERVED, *counts)
        if self._model.chat:
            ids = [self._model.chat.real_ids.get(token_id, token_id) for token_id in ids]
        plain = OK, *counts, np.array(self._start + ids, np.int32), len(self._start) + first
        if not self._fast:
            return Encoded(*plain)
        shift = len(whole) - len(item.text)
        trimmed = [_trim(item.text, start - shift, end - shift) for start, end in offsets[first:]]
        spans = np.array(trimmed, np.int32)
        word_ids = _words_for_masking(item.text, spans, np.array(encoding.word_ids[first:stop], np.int32))
        crosses = offsets[first][0] < len(context)
        if crosses:  # the first token spells more than any target at the start
            trimmed[0] = -1, trimmed[0][1]
        return Encoded(*plain, spans, word_ids, _tokens_of(item.target, trimmed) if item.target else None, crosses)


class _TranslationEncoder(_Encoder):
    """An item's context is the source, and its text is what the decoder writes."""

    def __init__(self, model: LoadedModel, with_end: bool) -> None:
        super().__init__(model)
        self._start = forced_ids(model)
        self._with_end = with_end

    def __call__(self, items: Sequence[Item]) -> list[Encoded]:
        texts = [item.text for item in items]
        batch = self._model.tokenizer(text_target=texts, add_special_tokens=False, **_AS_TEXT)
        alone = self._each(items, [""] * len(items), texts, batch)
        sources = self._model.tokenizer([item.context.strip() for item in items], **_AS_TEXT)
        rows = zip(items, alone, sources["input_ids"], sources["special_tokens_mask"], strict=True)
        return [self._with_source(*row) for row in rows]

    def _with_source(self, item: Item, text: Encoded, source: list[int], added: list[int]) -> Encoded:
        if text.status != OK:
            return text
        written = [token_id for token_id, is_added in zip(source, added, strict=True) if not is_added]
        if not written:
            return Encoded(NO_SOURCE, text.n_tokens, text.n_unknown)
        if max(len(source), len(text.ids) + self._with_end) > self._model.max_length:
            return Encoded(TOO_LONG, text.n_tokens, text.n_unknown)
        if not self._reserved.isdisjoint(written):
            return Encoded(RESERVED, text.n_tokens, text.n_unknown)

        text = replace(text, source=np.array(source, np.int32))
        if not self._with_end:
            return text
        ids = np.append(text.ids, np.int32(self._model.tokenizer.eos_token_id))
        text = replace(text, ids=ids, n_tokens=text.n_tokens + 1, has_end=True)
        if text.spans is None or text.word_ids is None:
            return text
        spans = np.vstack([text.spans, np.full(2, len(item.text), np.int32)])
        return replace(text, spans=spans, word_ids=np.append(text.word_ids, text.word_ids[-1]))


def _words_for_masking(text: str, spans: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    """Returns the tokenizer's words. In an unspaced script a token is a word, unless the writer put spaces."""
    if text.isascii() or not UNSPACED.search(text):
        return word_ids
    words = word_spans(text)
    segmented = is_segmented(text)
    word = np.minimum(np.searchsorted([end for _, end in words], spans[:, 0], side="right"), len(words) - 1)
    stretches = [match.span() for match in re.finditer(r"\S+", text) if UNSPACED.search(match[0])]
    joined = word_ids[1:] == word_ids[:-1]
    for token in np.flatnonzero(np.searchsorted(np.ravel(stretches), spans[1:, 0], side="right") % 2):
        word_span = words[word[token]]
        same = word[token] == word[token + 1]
        if UNSPACED.search(text, *word_span):
            joined[token] = same and segmented
        else:  # a Latin name or a number among them
            joined[token] &= same and not is_punctuation(text, word_span)
    return np.cumsum([0, *~joined], dtype=np.int32)


def _trim(text: str, start: int, end: int) -> Span:
    """Returns a token's span without leading space. A token that is only space moves to the word after it."""
    start = start if start > 0 else 0
    while start < len(text) and text[start].isspace():
        start += 1
    return start, end if end > start else start


def _tokens_of(target: Span, spans: list[Span]) -> range | None:
    """Returns the tokens that spell a target, or None if one straddles its edge and so spells another string."""
    inside = [i for i, (start, end) in enumerate(spans) if start < target[1] and max(end, start + 1) > target[0]]
    if not inside or spans[inside[0]][0] < target[0] or spans[inside[-1]][1] > target[1]:
        return None
    return range(inside[0], inside[-1] + 1)

"""The tokens of many items as flat arrays, so that no later step loops over them in Python."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from trainer.corpora.items import Item, Span
from trainer.corpora.words import window_words, word_spans
from trainer.models.encoding import OK, Encoded
from trainer.score_names import Mark
from trainer.seeding import rng_for


class Tokens:
    """The tokens of many items. An array has an entry for each token that can be scored, unless it says otherwise."""

    def __init__(self, items: Sequence[Item], encoded: Sequence[Encoded]) -> None:
        self.items = items
        self.encoded = encoded
        counts = [text.n_tokens if text.status == OK else 0 for text in encoded]
        self.counts = np.array(counts, np.int32)  # for each item
        self.item = np.repeat(np.arange(len(items), dtype=np.int32), self.counts)
        self.index = _ranks(self.counts)
        self.firsts = np.array([text.first for text in encoded], np.int32)  # for each item
        # All that the network reads, with contexts and special tokens. Item i's is ids[bounds[i] : bounds[i + 1]].
        self.ids = _joined(text.ids for text in encoded)
        self.bounds = _bounds(len(text.ids) for text in encoded)
        self._orders: dict[int, np.ndarray] = {}

    @property
    def token_id(self) -> np.ndarray:
        return self.ids[(self.bounds[:-1] + self.firsts)[self.item] + self.index]

    @cached_property
    def spans(self) -> np.ndarray:
        """Characters in the item's text; -1 where the tokenizer gives no offsets."""
        spans = _joined(text.spans.ravel() for text in self.encoded if text.spans is not None).reshape(-1, 2)
        return spans if len(spans) else np.full((len(self.item), 2), -1, np.int32)

    def mark(self, mark: Mark) -> np.ndarray:
        """Returns the index in its item of the token that stands at that mark, as seen from each token."""
        if mark in ("token", "next_token"):
            return self.index if mark == "token" else self.index + 1
        if mark in ("target", "after_target"):
            return self._targets[self.item, int(mark == "after_target")]
        if mark in ("word_inside", "next_word_inside"):
            in_text = self.mark("word" if mark == "word_inside" else "next_word")
            return in_text.clip(self.mark("target"), self.mark("after_target"))
        word_ids = _joined(text.word_ids for text in self.encoded if text.word_ids is not None)
        starts = np.flatnonzero((self.index == 0) | (np.diff(word_ids, prepend=0) != 0))
        sizes = np.diff(starts, append=len(word_ids))
        return np.repeat(self.index[starts] if mark == "word" else self.index[starts] + sizes, sizes)

    def in_sentence(self) -> np.ndarray:
        return ~np.array([item.target_only for item in self.items], bool)[self.item]

    def is_end(self) -> np.ndarray:
        """Marks the token that ends an encoder-decoder's text."""
        has_end = np.array([text.has_end for text in self.encoded], bool)
        return has_end[self.item] & (self.index == self.counts[self.item] - 1)

    @cached_property
    def longest_source(self) -> int:
        """Returns the most tokens that an encoder reads for an item. It is 0 for a model that has no encoder."""
        return max((len(text.source) for text in self.encoded), default=0)

    def in_target(self) -> np.ndarray:
        return (self._targets[self.item, 0] <= self.index) & (self.index < self._targets[self.item, 1])

    def in_window(self) -> np.ndarray:
        """Tells for each token whether it holds a character of the window's words."""
        windows = (window_words(item.text, item.window) if item.window else [] for item in self.items)
        _, words = self._on_one_line(windows)
        start, end = self.spans.T + self._characters[self.item]
        begun = np.searchsorted(words[:, 0], np.maximum(end, start + 1))
        return (begun > np.searchsorted(words[:, 1], start, side="right")) & self.in_sentence()

    def drawn(self, count: int, seed: int) -> np.ndarray:
        """Marks the first `count` tokens of each item's seeded shuffle, so a larger draw reuses a smaller one."""
        if seed not in self._orders:
            orders = []
            for item, size in zip(self.items, self.counts.tolist(), strict=True):
                order = list(range(size))
                rng_for(seed, "positions", item.text).shuffle(order)
                orders += order
            self._orders[seed] = np.array(orders, np.int32)
        chosen = np.zeros(len(self.item), bool)
        chosen[(np.arange(len(chosen)) - self.index + self._orders[seed])[self.index < count]] = True
        return chosen

    @cached_property
    def words(self) -> "Words":
        with_spans = zip(self.items, self.encoded, strict=True)
        counts, spans = self._on_one_line(
            [] if text.spans is None else word_spans(item.text) for item, text in with_spans
        )
        item = np.repeat(np.arange(len(counts)), counts)
        of_token = np.searchsorted(spans[:, 1], self.spans[:, 0] + self._characters[self.item], side="right")
        of_token = np.minimum(of_token, np.cumsum(counts)[self.item] - 1)
        return Words(item, _ranks(counts), spans - self._characters[item, None], of_token)

    @cached_property
    def _targets(self) -> np.ndarray:
        targets = [(text.target.start, text.target.stop) if text.target else (0, 0) for text in self.encoded]
        return np.array(targets, np.int32).reshape(-1, 2)

    @cached_property
    def _characters(self) -> np.ndarray:
        return _bounds(len(item.text) + 1 for item in self.items)

    def _on_one_line(self, by_item: Iterable[list[Span]]) -> tuple[np.ndarray, np.ndarray]:
        """Returns how many spans each item has, and all of them as if the texts stood in one line."""
        counts: list[int] = []
        flat = np.fromiter(chain.from_iterable(chain.from_iterable(_counted(by_item, counts))), np.int64)
        return np.array(counts, int), flat.reshape(-1, 2) + np.repeat(self._characters[:-1], counts)[:, None]


class Words(NamedTuple):
    """The words of `word_spans`, which are the same under every model."""

    item: np.ndarray
    number: np.ndarray  # in its item
    spans: np.ndarray
    of_token: np.ndarray  # for each token, the word in which it starts; -1 where there are no offsets


def _counted(lists: Iterable[list[Span]], counts: list[int]) -> Iterator[list[Span]]:
    for spans in lists:
        counts.append(len(spans))
        yield spans


def _joined(arrays: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0, np.int32), *arrays])


def _bounds(sizes: Iterable[int]) -> np.ndarray:
    return np.cumsum([0, *sizes])


def _ranks(counts: np.ndarray) -> np.ndarray:
    """Returns 0, 1, 2, … afresh for each count."""
    return (np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)).astype(np.int32)

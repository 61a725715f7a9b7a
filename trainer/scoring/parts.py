"""The log-probability of each word or region of a text of any length."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trainer.corpora.items import Item
from trainer.corpora.words import seam, trim_context
from trainer.errors import ClozeprobeError
from trainer.models.encoding import OK, Encoded, encode
from trainer.models.model import LoadedModel
from trainer.scoring.plan import requests_for
from trainer.scoring.tokens import Tokens
from trainer.scoring.word_ends import find_word_ends

_OVERLAP = 200
_QUOTATION = 2000  # the characters in which `seam` looks for an open quotation


class PartedTexts:
    """Joins each text's parts and cuts it into windows. `requests` are for the model; `totals` takes its answers."""

    def __init__(
        self, model: LoadedModel, texts: Sequence[Sequence[str]], classes: np.ndarray | None, join_clitics: bool = True
    ) -> None:
        if not model.tokenizer.is_fast:
            raise ClozeprobeError(f"{model.name} has a tokenizer that gives no character offsets, which parts need.")
        self.masking = "word_l2r" if model.kind == "masked" else "causal"
        # The first part is the context. As a user's turn or as a source, it is no part of the text.
        is_apart = bool(model.chat) or model.reads_source
        turns = [parts[0] if is_apart else "" for parts in texts]
        joined = [_joined(["", *parts[1:]] if is_apart else parts, join_clitics) for parts in texts]
        items = [Item(str(number), text, context=turns[number]) for number, (text, _) in enumerate(joined)]
        self._ends = [ends for _, ends in joined]
        self._whole = encode(replace(model, max_length=sys.maxsize), items, with_end=False)
        if any(len(text.source) > model.max_length for text in self._whole):
            raise ClozeprobeError(f"A source has more than the {model.max_length:,} tokens that {model.name} reads.")
        windows = [window for pair in zip(items, self._whole, strict=True) for window in _windows(model, *pair)]
        self.tokens = Tokens([item for item, _, _ in windows], [encoded for _, encoded, _ in windows])
        self.counted = np.concatenate([np.empty(0, bool), *(counted for _, _, counted in windows)])
        of_tokens = requests_for(self.tokens, self.masking, self.counted)
        self._first_parts = np.cumsum([0, *map(len, self._ends)])  # the parts of all the texts are numbered together
        parts = [self._first_parts[number] + self._part_of(number) for number in range(len(items))]
        self._parts = np.concatenate([np.empty(0, int), *parts])  # for each token

        self.requests = of_tokens
        self._word_ends = None
        if classes is not None:
            owners = np.repeat(np.arange(len(parts)), [len(tokens) for tokens in parts])
            wholes = [item.text for item in items]
            self._word_ends = find_word_ends(of_tokens, self._parts, owners, wholes, classes, bool(model.chat))
            self.requests = np.concatenate([of_tokens, self._word_ends.requests])

    def totals(self, log_probs: np.ndarray) -> list[np.ndarray]:
        """Returns the log-probability of each part of each text. It is NaN for a part in which no token starts."""
        of_tokens, of_ends = np.split(log_probs, [len(self._parts)])
        n_parts = self._first_parts[-1]
        sums = np.bincount(self._parts, of_tokens, n_parts)
        if self._word_ends:
            sums = sums + self._word_ends.corrections(of_ends, n_parts)
        has_tokens = np.bincount(self._parts, minlength=n_parts) > 0
        return np.split(np.where(has_tokens, sums, math.nan), self._first_parts[1:])[:-1]

    def _part_of(self, number: int) -> np.ndarray:
        spans = self._whole[number].spans
        ends = self._ends[number]
        if spans is None:
            return np.empty(0, int)
        return np.searchsorted(ends, np.minimum(spans[:, 0], ends[-1] - 1), side="right")


def _joined(parts: Sequence[str], join_clitics: bool) -> tuple[str, list[int]]:
    """Returns the text, and where each part ends in it."""
    stretches = []
    recent = ""
    length = 0
    ends = []
    for part in map(trim_context, parts):
        stretches.append(seam(recent, part, join_clitics=join_clitics) + part)
        recent = (recent + stretches[-1])[-_QUOTATION:]
        length += len(stretches[-1])
        ends.append(length)
    return "".join(stretches), ends


def _windows(model: LoadedModel, item: Item, whole: Encoded) -> Iterator[tuple[Item, Encoded, np.ndarray]]:
    """Yields stretches that fit the model, and the tokens that count in each. Every token counts in one."""
    if whole.spans is None or whole.word_ids is None or len(whole.ids) <= model.max_length:
        yield item, whole, np.ones(whole.n_tokens if whole.status == OK else 0, bool)
        return
    before, body, after = np.split(whole.ids, [whole.first, whole.first + whole.n_tokens])
    room = model.max_length - len(before) - len(after)
    if room < 2:
        raise ClozeprobeError(
            f"A user's turn fills all {model.max_length:,} tokens that {model.name} reads. Shorten it."
        )
    overlap = min(_OVERLAP, room * 3 // 4)
    ahead = overlap // 2 if model.kind == "masked" else 0  # a masked model needs to see past a token, too
    done = 0
    for start in [*range(0, len(body) - room, room - overlap), len(body) - room]:
        stop = start + room
        inside = slice(start, start + room)
        spans = whole.spans[inside]
        places = np.arange(start, stop)
        ids = np.concatenate([before, body[inside], after])
        window = replace(whole, n_tokens=room, ids=ids, spans=spans - spans[0, 0], word_ids=whole.word_ids[inside])
        until = stop if stop == len(body) else stop - ahead
        yield (
            replace(item, text=item.text[spans[0, 0] : spans[:, 1].max()]),
            window,
            (done <= places) & (places < until),
        )
        done = until

"""The log-probability of each word or region of a text of any length."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trainer.corpora.clitics import is_one_word
from trainer.corpora.items import Item
from trainer.corpora.words import UNSPACED, seam, trim_context
from trainer.errors import ClozeprobeError
from trainer.models.encoding import OK, Encoded, encode
from trainer.models.model import LoadedModel
from trainer.scoring.pieces import Pieces
from trainer.scoring.plan import REQUEST, requests_for

WORD_ENDED, NO_SPACE = -1, -2  # in a request, these stand for the columns of `token_classes`
_OVERLAP = 200
_QUOTATION = 2000  # the characters in which `seam` looks for an open quotation


def token_classes(tokenizer: Any, size: int) -> np.ndarray:
    """Returns, for each token, whether it starts with a space or ends the text, and whether it has no leading space."""
    spaced = np.zeros(size, bool)
    spaced[[id_ for name, id_ in tokenizer.get_vocab().items() if name.startswith(("Ġ", "▁", " ")) and id_ < size]] = (
        True
    )
    return np.column_stack([spaced | (np.arange(size) == tokenizer.eos_token_id), ~spaced]).astype(np.float32)


class PartedTexts:
    """Joins each text's parts and cuts it into windows. `requests` are for the model; `totals` takes its answers."""

    def __init__(
        self, model: LoadedModel, texts: Sequence[Sequence[str]], classes: np.ndarray | None, join_clitics: bool = False
    ) -> None:
        if not model.tokenizer.is_fast:
            raise ClozeprobeError(f"{model.name} has a tokenizer that gives no character offsets, which parts need.")
        self.masking = "word_l2r" if model.kind == "masked" else "causal"
        # In a chat the first part, which is the context, is the user's turn, and no part of the text.
        turns = [parts[0] if model.chat else "" for parts in texts]
        joined = [_joined(["", *parts[1:]] if model.chat else parts, join_clitics) for parts in texts]
        items = [Item(str(number), text, context=turns[number]) for number, (text, _) in enumerate(joined)]
        self._ends, self._whole = [ends for _, ends in joined], encode(replace(model, max_length=sys.maxsize), items)
        windows = [window for pair in zip(items, self._whole, strict=True) for window in _windows(model, *pair)]
        self.pieces = Pieces([item for item, _, _ in windows], [one for _, one, _ in windows])
        self.counted = np.concatenate([np.empty(0, bool), *(counted for _, _, counted in windows)])
        own = requests_for(self.pieces, self.masking, self.counted)
        self._bounds = np.cumsum([0, *(one.n_tokens if one.status == OK else 0 for one in self._whole)])

        # The correction for a leading space: (text, the part that gains it, the part that loses it), and its request.
        self._corrections: list[tuple[int, int | None, int | None]] = []
        extra = []
        for number, item in enumerate(items):
            if classes is not None and not classes[:, 1].all() and (" " in item.text or not UNSPACED.search(item.text)):
                for gains, loses, request in self._edges(
                    number, own[slice(*self._bounds[number : number + 2])], classes
                ):
                    self._corrections.append((number, gains, loses))
                    extra.append(request)
        self.requests = np.concatenate([own, np.array(extra, REQUEST)])

    def totals(self, log_probs: np.ndarray) -> list[np.ndarray]:
        """Returns the log-probability of each part of each text. It is NaN for a part in which no piece starts."""
        totals = []
        for number, ends in enumerate(self._ends):
            part, own = self._part_of(number), log_probs[self._bounds[number] : self._bounds[number + 1]]
            sums, counts = (np.bincount(part, each, len(ends)) for each in (own, None))
            totals.append(np.where(counts, sums, math.nan))
        for (number, gains, loses), log_prob in zip(self._corrections, log_probs[self._bounds[-1] :], strict=True):
            if gains is not None:
                totals[number][gains] += log_prob
            if loses is not None:
                totals[number][loses] -= log_prob
        return totals

    def _part_of(self, number: int) -> np.ndarray:
        spans, ends = self._whole[number].spans, self._ends[number]
        if spans is None:
            return np.empty(0, int)
        return np.searchsorted(ends, np.minimum(spans[:, 0], ends[-1] - 1), side="right")

    def _edges(self, number: int, own: np.ndarray, classes: np.ndarray) -> Iterator[tuple[Any, Any, tuple[int, ...]]]:
        """Yields the corrections for word ends, which the next piece's space marks (Pimentel and Meister 2024)."""
        part = self._part_of(number).tolist()
        for piece in np.flatnonzero(np.diff(part, prepend=-1)).tolist():
            *place, token = own[piece].tolist()
            if not classes[token, 1]:
                yield part[piece - 1] if piece else None, part[piece], (*place, WORD_ENDED)
            elif not piece:
                yield None, part[piece], (*place, NO_SPACE)
        if part:
            item, start, stop, length, position, _ = own[-1].tolist()
            yield part[-1], None, (item, start, stop, length + 1, position + 1, WORD_ENDED)


def _joined(parts: Sequence[str], join_clitics: bool) -> tuple[str, list[int]]:
    """Returns the text, and where each part ends in it."""
    stretches, recent, length, ends = [], "", 0, []
    for part in map(trim_context, parts):
        stretches.append(part if join_clitics and is_one_word(recent, part) else seam(recent, part) + part)
        recent, length = (recent + stretches[-1])[-_QUOTATION:], length + len(stretches[-1])
        ends.append(length)
    return "".join(stretches), ends


def _windows(model: LoadedModel, item: Item, whole: Encoded) -> Iterator[tuple[Item, Encoded, np.ndarray]]:
    """Yields stretches that fit the model, and the pieces that count in each. Every piece counts in one."""
    if whole.spans is None or whole.word_ids is None or len(whole.ids) <= model.max_length:
        yield item, whole, np.ones(whole.n_tokens if whole.status == OK else 0, bool)
        return
    before, own, after = np.split(whole.ids, [whole.first, whole.first + whole.n_tokens])
    room = model.max_length - len(before) - len(after)
    if room < 2:
        raise ClozeprobeError(
            f"A user's turn fills all {model.max_length:,} pieces that {model.name} reads. Shorten it."
        )
    overlap = min(_OVERLAP, room * 3 // 4)
    ahead = overlap // 2 if model.kind == "masked" else 0  # a masked model needs to see past a piece, too
    done = 0
    for start in [*range(0, len(own) - room, room - overlap), len(own) - room]:
        stop, inside = start + room, slice(start, start + room)
        spans, places = whole.spans[inside], np.arange(start, stop)
        ids = np.concatenate([before, own[inside], after])
        window = replace(whole, n_tokens=room, ids=ids, spans=spans - spans[0, 0], word_ids=whole.word_ids[inside])
        until = stop if stop == len(own) else stop - ahead
        yield (
            replace(item, text=item.text[spans[0, 0] : spans[:, 1].max()]),
            window,
            (done <= places) & (places < until),
        )
        done = until

"""What a model scores of a swap: the stretch in which the two sides differ, from one edge of a piece to another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trainer.corpora.items import SIDES, Item, Pair, Span
from trainer.corpora.words import differing_spans, edit_windows
from trainer.models.encoding import Encoded, encode
from trainer.models.model import LoadedModel
from trainer.score_names import Kind

SWAP_SCORES: dict[Kind, str] = {"masked": "target", "causal": "causal"}


def swapped_spans(pair: Pair) -> tuple[Span, Span]:
    """Returns the words in which the sides differ. If one side only adds words, their neighbours come too."""
    english, other = differing_spans(pair.english, pair.other)
    return (english, other) if english and other else edit_windows(pair.english, pair.other)


def swap_items(pairs: Sequence[Pair], model: LoadedModel) -> list[Item]:
    """Returns both sides of each pair, one after the other, with targets that this model's pieces can spell."""
    items = [
        Item(
            pair.item_id,
            getattr(pair, side),
            side,
            pair.context,
            span,
            pair.construction,
            pair.source_id,
            cells=pair.cells,
        )
        for pair in pairs
        for side, span in zip(SIDES, swapped_spans(pair), strict=True)
    ]
    encoded = encode(model, items) if model.kind == "masked" else []
    for first in range(0, len(encoded), 2):
        both = slice(first, first + 2)
        if all(one.spans is not None for one in encoded[both]) and not all(one.target for one in encoded[both]):
            items[both] = _widened(items[both], encoded[both])
    return items


def _widened(sides: list[Item], encoded: list[Encoded]) -> list[Item]:
    """Moves both targets out by as much, until no piece of either side crosses an edge.

    To drop such a pair would favour the order whose words a tokenizer keeps apart.
    """

    def reach(edge: int, step: int) -> int:
        for distance in range(len(sides[0].text)):
            places = (item.target[edge] + step * distance for item in sides if item.target)
            if not any(_is_inside(place, one) for place, one in zip(places, encoded, strict=True)):
                return distance
        return 0

    before, after = reach(0, -1), reach(1, 1)
    return [replace(one, target=(one.target[0] - before, one.target[1] + after)) for one in sides if one.target]


def _is_inside(place: int, encoded: Encoded) -> bool:
    assert encoded.spans is not None
    return bool(np.any((encoded.spans[:, 0] < place) & (place < encoded.spans[:, 1])))

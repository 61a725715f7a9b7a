"""From token log-probabilities to the tables of scores, pieces and words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import Item
from trainer.score_names import WORD_METHODS
from trainer.scoring.methods import ScoreDefinition
from trainer.scoring.pieces import Pieces


@dataclass(frozen=True)
class ItemScores:
    """One model's log-probabilities for some items. Each table is built from them when it is asked for."""

    model: str
    tokenizer: Any
    pieces: Pieces
    definitions: Sequence[ScoreDefinition]
    log_probs: dict[str, np.ndarray]  # for each masking, one for each piece; NaN where it was not needed
    word_corrections: np.ndarray | None = None  # for each word under a causal model, where they were asked for

    @property
    def items(self) -> Sequence[Item]:
        return self.pieces.items

    def scores(self) -> pd.DataFrame:
        pieces = self.pieces
        frame = self._keys(np.arange(len(pieces.items))).assign(
            text=[item.text for item in pieces.items],
            status=[one.status for one in pieces.encoded],
            n_tokens=[one.n_tokens for one in pieces.encoded],
            n_unknown=[one.n_unknown for one in pieces.encoded],
        )
        estimated = np.zeros(len(frame), bool)
        for score in self.definitions:
            chosen = score.pieces(pieces)
            rows, group, counts = np.unique(pieces.item[chosen], return_inverse=True, return_counts=True)
            values = np.full((len(frame), len(score.columns)), math.nan)
            reduced = score.reduce(self.log_probs[score.masking][chosen], group, pieces.counts[rows])
            values[rows] = np.column_stack(reduced[: len(score.columns)])
            estimated[rows] |= score.estimable & (counts < pieces.counts[rows])
            frame[score.columns] = values
        return frame.assign(estimated=estimated) if any(s.estimable for s in self.definitions) else frame

    def identical(self) -> list[bool]:
        """Tells for each row whether another condition of its item has the very same pieces."""
        pairs = zip(self.pieces.items, self.pieces.encoded, strict=True)
        keys = [(item.item_id, one.ids.tobytes()) for item, one in pairs]
        counts = Counter(keys)
        return [bool(ids) and counts[item_id, ids] > 1 for item_id, ids in keys]

    def tokens(self) -> pd.DataFrame:
        pieces, log_probs = self.pieces, np.stack(list(self.log_probs.values()))
        masking, piece = np.nonzero(~np.isnan(log_probs))
        order = np.argsort(pieces.item[piece], kind="stable")
        masking, piece = masking[order], piece[order]
        inverse, distinct = pd.factorize(pieces.token[piece])
        word = np.append(pieces.words.number, np.int32(-1))[pieces.words.of_piece[piece]]
        start, end, word = (pd.arrays.IntegerArray(one.copy(), one < 0) for one in (*pieces.spans[piece].T, word))
        return self._keys(pieces.item[piece]).assign(
            masking=pd.array(list(self.log_probs), dtype="str")[masking],
            position=pieces.index[piece],
            piece=pd.array(self.tokenizer.convert_ids_to_tokens(distinct.tolist()), dtype="str")[inverse],
            start=start,
            end=end,
            word=word,
            log_prob=log_probs[masking, piece],
        )

    def words(self) -> pd.DataFrame:
        """Returns a row for each word.

        A piece counts towards the word in which it starts, so `log_prob_sum` adds up to the sentence. A causal word's
        `log_prob` also says that the word ends there, and is NaN unless word ends were scored.
        """
        complete = {score.masking for score in self.definitions if score.whole_sentence}
        masking = next((name for name in WORD_METHODS if name in complete), "")
        pieces, words = self.pieces, self.pieces.words
        counted = (words.of_piece >= 0) & bool(masking)
        log_probs = self.log_probs[masking][counted] if masking else None
        counts, totals = (np.bincount(words.of_piece[counted], each, len(words.item)) for each in (None, log_probs))
        sums = np.where(counts, totals, math.nan)
        corrections = self.word_corrections if masking == "causal" else 0.0
        shown = np.array([bool(masking) and not item.target_only for item in pieces.items], bool)[words.item]
        rows, (starts, ends), texts = words.item[shown], words.spans[shown].T, [item.text for item in pieces.items]
        places = zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True)
        return self._keys(rows).assign(
            word=pd.array([texts[row][start:end] for row, start, end in places], dtype="str"),
            start=starts,
            end=ends,
            n_tokens=counts[shown],
            log_prob=(sums + (math.nan if corrections is None else corrections))[shown],
            word_index=words.number[shown].astype(int),
            method=WORD_METHODS.get(masking),
            log_prob_sum=sums[shown],
        )

    @cached_property
    def _names(self) -> dict[str, Any]:
        items = self.pieces.items
        names = {"item_id": [item.item_id for item in items], "condition": [item.condition for item in items]}
        return {
            key: pd.array(values, dtype="str") for key, values in {"model": [self.model] * len(items), **names}.items()
        }

    def _keys(self, rows: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({key: values[rows] for key, values in self._names.items()})

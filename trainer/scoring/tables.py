"""From token log-probabilities to the tables of scores, pieces and words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import Item
from trainer.corpora.words import word_spans
from trainer.scoring.encoding import OK
from trainer.scoring.methods import Score
from trainer.scoring.plan import Plan

# Words take the first of these that was run: with later pieces visible, a long word looks too likely.
_WORD_METHODS = {"word_l2r": "pll_word_l2r", "single": "pll", "whole_word": "pll_whole_word", "causal": "causal"}


@dataclass(frozen=True)
class Scored:
    """One model's answer to a plan. Each table is built when it is asked for."""

    model: str
    tokenizer: Any
    items: Sequence[Item]
    definitions: Sequence[Score]
    plan: Plan
    log_probs: np.ndarray  # one for each of the plan's reads

    def scores(self) -> pd.DataFrame:
        encoded = self.plan.encoded
        frame = self._keys(np.arange(len(self.items))).assign(
            text=[item.text for item in self.items],
            status=[one.status for one in encoded],
            n_tokens=[one.n_tokens for one in encoded],
            n_unknown=[one.n_unknown for one in encoded],
        )
        estimated = np.zeros(len(frame), bool)
        for score in self.definitions:
            values = np.full((len(frame), len(score.columns)), math.nan)
            for row, by_piece in enumerate(self._by_piece(score.masking)):
                one = encoded[row]
                if one.status == OK and (pieces := list(score.pieces(one, self.items[row]))):
                    values[row] = score.reduce(by_piece[pieces], one.n_tokens)[: len(score.columns)]
                    estimated[row] |= score.estimable and len(pieces) < one.n_tokens
            frame[score.columns] = values
        return frame.assign(estimated=estimated) if any(s.estimable for s in self.definitions) else frame

    def identical(self) -> list[bool]:
        """For each row, whether another condition of its item has the very same pieces."""
        keys = [(item.item_id, one.ids.tobytes()) for item, one in zip(self.items, self.plan.encoded, strict=True)]
        counts = Counter(keys)
        return [bool(ids) and counts[item_id, ids] > 1 for item_id, ids in keys]

    def tokens(self) -> pd.DataFrame:
        requests = self.plan.requests
        located = np.concatenate([np.empty((0, 3), np.int32), *map(self._locate, range(len(self.items)))])
        sizes = [one.n_tokens if one.status == OK else 0 for one in self.plan.encoded]
        located = located[np.cumsum([0, *sizes])[requests["item"]] + requests["piece"]]
        distinct, inverse = np.unique(self.plan.reads["token"][requests["read"]], return_inverse=True)
        start, end, word = (pd.Series(column, dtype="Int32").mask(column < 0) for column in located.T)
        return self._keys(requests["item"]).assign(
            masking=pd.array(self.plan.maskings, dtype="str")[requests["masking"]],
            position=requests["piece"],
            piece=pd.array(self.tokenizer.convert_ids_to_tokens(distinct.tolist()), dtype="str")[inverse],
            start=start,
            end=end,
            word=word,
            log_prob=self.log_probs[requests["read"]],
        )

    def words(self) -> pd.DataFrame:
        """Each piece counts towards the word in which it starts, so the words add up to the sentence."""
        complete = {score.masking for score in self.definitions if score.whole_sentence}
        masking = next((name for name in _WORD_METHODS if name in complete), None)
        rows: list[tuple[Any, ...]] = []
        for row, by_piece in enumerate(self._by_piece(masking) if masking else ()):
            if self.plan.encoded[row].spans is None or self.items[row].target_only:
                continue
            text, word_of_piece = self.items[row].text, self._locate(row)[:, 2]
            spans = word_spans(text)
            counts = np.bincount(word_of_piece, minlength=len(spans))
            totals = np.where(counts, np.bincount(word_of_piece, by_piece, len(spans)), math.nan)
            for index, ((start, end), count, total) in enumerate(zip(spans, counts, totals, strict=True)):
                rows.append((row, text[start:end], start, end, count, total, index))
        columns = ["row", "word", "start", "end", "n_tokens", "log_prob", "word_index"]
        frame = pd.DataFrame(rows, columns=columns).assign(method=_WORD_METHODS.get(masking or ""))
        return pd.concat([self._keys(frame.pop("row").to_numpy(int)), frame], axis=1)

    def _keys(self, rows: np.ndarray) -> pd.DataFrame:
        ids = pd.array([item.item_id for item in self.items], dtype="str")[rows]
        conditions = pd.array([item.condition for item in self.items], dtype="str")[rows]
        return pd.DataFrame({"model": self.model, "item_id": ids, "condition": conditions})

    def _by_piece(self, masking: str) -> list[np.ndarray]:
        """For each item, the log-probability of each piece; NaN where it was not needed."""
        requests = self.plan.requests[self.plan.requests["masking"] == self.plan.maskings.index(masking)]
        bounds = np.cumsum([0, *(one.n_tokens if one.status == OK else 0 for one in self.plan.encoded)])
        values = np.full(bounds[-1], math.nan)
        values[bounds[requests["item"]] + requests["piece"]] = self.log_probs[requests["read"]]
        return np.split(values, bounds[1:])[:-1]

    def _locate(self, row: int) -> np.ndarray:
        """The start, end and word of each piece of an item; -1 where the tokenizer gives no offsets."""
        one = self.plan.encoded[row]
        if one.spans is None:
            return np.full((one.n_tokens if one.status == OK else 0, 3), -1, np.int32)
        ends = [end for _, end in word_spans(self.items[row].text)]
        word = np.minimum(np.searchsorted(ends, one.spans[:, 0], side="right"), len(ends) - 1)
        return np.column_stack([one.spans, word]).astype(np.int32)

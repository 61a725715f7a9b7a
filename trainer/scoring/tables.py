"""From token log-probabilities to the tables of scores, tokens and words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trainer.corpora.items import BAD, Item
from trainer.models.encoding import Encoded
from trainer.models.model import LoadedModel
from trainer.score_names import WORD_METHODS, scores_first
from trainer.scoring import health
from trainer.scoring.methods import ScoreDefinition
from trainer.scoring.tokens import Tokens


class Share(NamedTuple):
    """One process's part of some items' scores. A row is an item's place among all of them."""

    rows: np.ndarray
    encoded: Sequence[Encoded]
    row_of_token: np.ndarray
    log_probs: dict[str, np.ndarray]
    row_of_word: Any  # these two are None unless word ends were scored
    word_corrections: Any


@dataclass(frozen=True)
class ItemScores:
    """One model's log-probabilities for some items. Each table is built from them when it is asked for."""

    model: LoadedModel  # without its weights
    tokens: Tokens
    definitions: Sequence[ScoreDefinition]
    log_probs: dict[str, np.ndarray]  # for each masking, one for each token; NaN where it was not needed
    word_corrections: np.ndarray | None = None  # for each word under a causal model, where they were asked for

    @property
    def items(self) -> Sequence[Item]:
        return self.tokens.items

    def scores(self) -> pd.DataFrame:
        tokens = self.tokens
        frame = self._keys(np.arange(len(tokens.items))).assign(
            text=[item.text for item in tokens.items],
            status=[text.status for text in tokens.encoded],
            n_tokens=[text.n_tokens for text in tokens.encoded],
            n_unknown=[text.n_unknown for text in tokens.encoded],
        )
        estimated = np.zeros(len(frame), bool)
        for score in self.definitions:
            chosen = score.tokens(tokens)
            rows, group, counts = np.unique(tokens.item[chosen], return_inverse=True, return_counts=True)
            values = np.full((len(frame), len(score.columns)), math.nan)
            reduced = score.reduce(self.log_probs[score.masking][chosen], group, tokens.counts[rows])
            for place in range(len(score.columns)):
                values[rows, place] = reduced[place]
            estimated[rows] |= score.estimable & (counts < tokens.counts[rows])
            frame[score.columns] = values
        return frame.assign(estimated=estimated) if any(s.estimable for s in self.definitions) else frame

    def table(self) -> pd.DataFrame:
        """Returns the rows of scores.csv, without the user's own columns."""
        items = self.items
        table = self.scores()
        table["group"] = [item.group for item in items]
        table["source_id"] = [item.source_id or item.item_id for item in items]
        if any(item.context for item in items):
            table["context"] = [item.context for item in items]
        if any(item.condition == BAD for item in items):
            table["identical"] = self.identical()
        return scores_first(table)

    def diagnose(self) -> list[str]:
        """Returns a message for each way in which these scores may mislead. A healthy model has none."""
        return health.diagnose(self.model, self.tokens, self.log_probs)

    def share(self, rows: Sequence[int]) -> "Share":
        """Returns what another process needs of these scores. `rows` has their items' places among all the items."""
        places = np.array(rows, int)
        of_words = None if self.word_corrections is None else places[self.tokens.words.item]
        return Share(
            places, self.tokens.encoded, places[self.tokens.item], self.log_probs, of_words, self.word_corrections
        )

    def joined(self, items: Sequence[Item], shares: Sequence["Share"]) -> "ItemScores":
        """Returns the scores of all the items, in their order, from every process's share of them."""
        encoded = [text for share in shares for text in share.encoded]
        by_item = np.argsort(np.concatenate([share.rows for share in shares]))
        by_token = np.argsort(np.concatenate([share.row_of_token for share in shares]), kind="stable")
        log_probs = {
            masking: np.concatenate([share.log_probs[masking] for share in shares])[by_token]
            for masking in self.log_probs
        }
        corrections = None
        if self.word_corrections is not None:
            by_word = np.argsort(np.concatenate([share.row_of_word for share in shares]), kind="stable")
            corrections = np.concatenate([share.word_corrections for share in shares])[by_word]
        tokens = Tokens(items, [encoded[place] for place in by_item])
        return replace(self, tokens=tokens, log_probs=log_probs, word_corrections=corrections)

    def identical(self) -> list[bool]:
        """Tells for each row whether another condition of its item has the very same tokens."""
        pairs = zip(self.tokens.items, self.tokens.encoded, strict=True)
        keys = [
            ((item.prompt, item.item_id, encoded.source.tobytes()), encoded.ids.tobytes()) for item, encoded in pairs
        ]
        counts = Counter(keys)
        return [bool(ids) and counts[item_id, ids] > 1 for item_id, ids in keys]

    def token_table(self) -> pd.DataFrame:
        """Returns the rows of tokens.parquet: one for each token and masking that was scored."""
        tokens = self.tokens
        log_probs = np.stack(list(self.log_probs.values()))  # (maskings, tokens)
        maskings, places = np.nonzero(~np.isnan(log_probs))
        order = np.argsort(tokens.item[places], kind="stable")
        maskings = maskings[order]
        places = places[order]
        inverse, distinct_ids = pd.factorize(tokens.token_id[places])
        spellings = self.model.tokenizer.convert_ids_to_tokens(distinct_ids.tolist())
        word_numbers = np.append(tokens.words.number, np.int32(-1))  # the last is for a token in no word
        return self._keys(tokens.item[places]).assign(
            masking=pd.array(list(self.log_probs), dtype="str")[maskings],
            position=tokens.index[places],
            piece=pd.array(spellings, dtype="str")[inverse],
            start=_missing_if_negative(tokens.spans[places, 0]),
            end=_missing_if_negative(tokens.spans[places, 1]),
            word=_missing_if_negative(word_numbers[tokens.words.of_token[places]]),
            log_prob=log_probs[maskings, places],
        )

    def words(self) -> pd.DataFrame:
        """Returns a row for each word.

        A token counts towards the word in which it starts, so `log_prob_sum` adds up to the sentence. A causal word's
        `log_prob` also says that the word ends there, and is NaN unless word ends were scored.
        """
        complete = {score.masking for score in self.definitions if score.whole_sentence}
        masking = next((name for name in WORD_METHODS if name in complete), "")
        tokens = self.tokens
        words = self.tokens.words
        counted = (words.of_token >= 0) & bool(masking)
        log_probs = self.log_probs[masking][counted] if masking else None
        counts = np.bincount(words.of_token[counted], minlength=len(words.item))
        totals = np.bincount(words.of_token[counted], log_probs, minlength=len(words.item))
        sums = np.where(counts, totals, math.nan)
        corrections = self.word_corrections if masking == "causal" else 0.0
        shown = np.array([bool(masking) and not item.target_only for item in tokens.items], bool)[words.item]
        rows = words.item[shown]
        starts, ends = words.spans[shown].T
        texts = [item.text for item in tokens.items]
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
        items = self.tokens.items
        names = {"item_id": [item.item_id for item in items], "condition": [item.condition for item in items]}
        if any(item.prompt for item in items):
            names["prompt"] = [item.prompt for item in items]
        names = {"model": [self.model.name] * len(items), **names}
        return {key: pd.array(values, dtype="str") for key, values in names.items()}

    def _keys(self, rows: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({key: values[rows] for key, values in self._names.items()})


def _missing_if_negative(numbers: np.ndarray) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(numbers.copy(), numbers < 0)

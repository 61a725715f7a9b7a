"""A word's probability under a causal model whose tokens carry a leading space (Pimentel and Meister 2024).

Only the next token shows that a word has ended. So the probability that it starts with a space is taken from the word
after each boundary, and given to the word before.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainer.corpora.words import UNSPACED
from trainer.models.model import LoadedModel

# In a request, these stand for the columns of `token_classes`.
_WORD_ENDED = -1
_NO_SPACE = -2
_WORD_OR_TURN_ENDED = -3
_NOBODY = -1


def token_classes(model: LoadedModel) -> np.ndarray:
    """Returns three columns for each token: it ends a word, it has no leading space, and it ends a word in a chat."""
    tokens = np.arange(model.network.config.get_text_config().vocab_size)
    with_space = [token for name, token in model.tokenizer.get_vocab().items() if name.startswith(("Ġ", "▁", " "))]
    spaced = np.isin(tokens, with_space)
    ends_word = spaced | (tokens == model.tokenizer.eos_token_id)
    ends_turn = np.isin(tokens, model.chat.end_of_turn if model.chat else [])
    return np.column_stack([ends_word, ~spaced, ends_word | ends_turn]).astype(np.float32)


@dataclass(frozen=True)
class WordEnds:
    """What to ask the model at each boundary, with the word that gains the answer and the word that loses it."""

    requests: np.ndarray
    gains: np.ndarray
    loses: np.ndarray

    def less(self, requests: np.ndarray, words: np.ndarray) -> "WordEnds":
        """Returns these boundaries, with more requests whose answers these words lose."""
        return WordEnds(
            requests=np.concatenate([self.requests, requests]),
            gains=np.concatenate([self.gains, np.full(len(words), _NOBODY)]),
            loses=np.concatenate([self.loses, words]),
        )

    def corrections(self, log_probs: np.ndarray, n_words: int) -> np.ndarray:
        """Returns what to add to the sum of each word's tokens, from the answers to `requests`."""
        gained = np.bincount(self.gains + 1, log_probs, n_words + 1)
        lost = np.bincount(self.loses + 1, log_probs, n_words + 1)
        return (gained - lost)[1:]  # the first is nobody's


def find_word_ends(
    requests: np.ndarray, words: np.ndarray, owners: np.ndarray, texts: Sequence[str], classes: np.ndarray, chat: bool
) -> WordEnds:
    """Returns the boundaries among the tokens that these requests ask for, which are in the order of their texts.

    For each token, `words` has the number of its word among all the texts', and `owners` that of its text.
    """
    lacks_space = classes[:, 1].astype(bool)
    has_spaces = np.array([" " in text or not UNSPACED.search(text) for text in texts], bool)
    counted = has_spaces[owners] & (not lacks_space.all())
    requests = requests[counted]
    words = words[counted]
    owners = owners[counted]
    word_ended = _WORD_OR_TURN_ENDED if chat else _WORD_ENDED

    opens_text = np.diff(owners, prepend=-1) != 0
    opens_word = np.diff(words, prepend=-1) != 0
    spaced = ~lacks_space[requests["token"]]
    starts = np.flatnonzero(opens_text | (opens_word & spaced))
    at_starts = requests[starts]
    at_starts["token"] = np.where(spaced[starts], word_ended, _NO_SPACE)
    before_starts = np.where(opens_text[starts], _NOBODY, words[starts - 1])

    lasts = np.flatnonzero(np.diff(owners, append=-1) != 0)
    after_lasts = requests[lasts]
    after_lasts["length"] += 1
    after_lasts["position"] += 1
    after_lasts["token"] = word_ended

    return WordEnds(
        requests=np.concatenate([at_starts, after_lasts]),
        gains=np.concatenate([before_starts, words[lasts]]),
        loses=np.concatenate([words[starts], np.full(len(lasts), _NOBODY)]),
    )

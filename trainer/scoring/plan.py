"""The distinct predictions that a set of scores needs.

An input is held as (item, start, stop, length) and built only when its batch runs, so memory grows with the number of
tokens and not with its square. A causal model's input is a prefix, which many texts can share.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainer.score_names import MASKINGS
from trainer.scoring.methods import ScoreDefinition
from trainer.scoring.tokens import Tokens

# A request is for one token, after the first `length` ids of an item. Up to two stretches of those are masked.
_STRETCHES = (("start", "stop"), ("second_start", "second_stop"))
_FIELDS = ("item", "start", "stop", "second_start", "second_stop", "length", "position", "token")
REQUEST = np.dtype([(name, "i4") for name in _FIELDS])
_INPUT_SALTS = np.array([0x243F6A8885A308D3, 0x13198A2E03707344], np.uint64)
_TARGET_SALTS = np.array([0xA4093822299F31D0, 0x082EFA98EC4E6C89], np.uint64)


@dataclass(frozen=True)
class Plan:
    """The distinct requests, called predictions. Equal ones are computed once, and each has its key in the cache."""

    tokens: Tokens
    mask_id: int
    predictions: np.ndarray  # the distinct requests
    inputs: np.ndarray  # for each prediction, a number that those with the same input share
    keys: np.ndarray  # for each prediction, 16 bytes that stand for its input, position and token
    prediction_of: np.ndarray  # for each request

    def masked_ids(self, predictions: np.ndarray) -> np.ndarray:
        """Returns the inputs of some predictions of one length, as a matrix."""
        places = np.arange(predictions["length"][0])
        ids = self.tokens.ids[self.tokens.bounds[predictions["item"], None] + places]
        for start, stop in _STRETCHES:
            ids[(predictions[start][:, None] <= places) & (places < predictions[stop][:, None])] = self.mask_id
        return ids


def wanted_tokens(tokens: Tokens, scores: Sequence[ScoreDefinition]) -> dict[str, np.ndarray]:
    """Returns, for each masking, the tokens that some score needs under it."""
    wanted: dict[str, np.ndarray] = {}
    for score in scores:
        wanted[score.masking] = wanted.get(score.masking, False) | score.tokens(tokens)
    return wanted


def requests_for(tokens: Tokens, masking: str, wanted: np.ndarray) -> np.ndarray:
    """Returns a request for each wanted token, under this masking."""
    item = tokens.item[wanted]
    first = tokens.firsts[item]
    requests = np.zeros(len(item), REQUEST)
    requests["item"] = item
    requests["token"] = tokens.token_id[wanted]
    place = first + tokens.index[wanted]
    if masking == "causal":  # it predicts a token from the position before, and has no use for what follows
        requests["length"] = place
        requests["position"] = place - 1
    else:
        requests["length"] = np.diff(tokens.bounds)[item]
        requests["position"] = place
        for (start, stop), (from_mark, to_mark) in zip(_STRETCHES, MASKINGS[masking], strict=False):
            requests[start] = first + tokens.mark(from_mark)[wanted]
            requests[stop] = first + tokens.mark(to_mark)[wanted]
    return requests


def in_whole_texts(tokens: Tokens, requests: np.ndarray, longer_than: int) -> np.ndarray:
    """Returns a causal model's requests, with the whole of each long text as its input, so that it shares no prefix.

    That is for a model whose predictions at the start of a text depend on how long the text is.
    """
    whole = np.diff(tokens.bounds)[requests["item"]]
    requests = requests.copy()
    requests["length"] = np.where(whole > longer_than, whole, requests["length"])
    return requests


def make_plan(tokens: Tokens, requests: np.ndarray, mask_id: int) -> Plan:
    """Merges equal requests. An input's key is a sum of hashes of (position, id), so masking costs one subtraction."""
    begin = tokens.bounds[requests["item"]]
    places = np.arange(len(tokens.ids)) - np.repeat(tokens.bounds[:-1], np.diff(tokens.bounds))
    inputs, keys = np.empty((2, len(requests), 2), "<u8")
    for half, (salt, target_salt) in enumerate(zip(_INPUT_SALTS, _TARGET_SALTS, strict=True)):
        plain = _running(_hashed(places, tokens.ids, salt))
        change = _running(_hashed(places, np.array([mask_id]), salt)) - plain
        inputs[:, half] = plain[begin + requests["length"]] - plain[begin]
        if tokens.longest_source:
            sources = [_hashed(np.arange(len(text.source)), text.source, ~salt).sum() for text in tokens.encoded]
            inputs[:, half] += np.array(sources, np.uint64)[requests["item"]]
        for start, stop in _STRETCHES:
            inputs[:, half] += change[begin + requests[stop]] - change[begin + requests[start]]
        keys[:, half] = inputs[:, half] + _hashed(requests["position"], requests["token"], target_salt)
    firsts, prediction_of = _distinct(keys)
    _, input_numbers = _distinct(inputs[firsts])
    return Plan(
        tokens=tokens,
        mask_id=mask_id,
        predictions=requests[firsts],
        inputs=input_numbers,
        keys=keys[firsts].view("V16")[:, 0],
        prediction_of=prediction_of,
    )


def _hashed(places: np.ndarray, tokens: np.ndarray, salt: np.uint64) -> np.ndarray:
    """Returns SplitMix64 of each pair. Arithmetic wraps around at 64 bits."""
    mixed = ((places.astype(np.uint64) << 32) | tokens.astype(np.uint32)) * 0x9E3779B97F4A7C15 + salt
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB
    return mixed ^ (mixed >> 31)


def _running(values: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros(1, np.uint64), values.cumsum()])


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the first row with each key, in their own order, and each row's number among those."""
    order = np.argsort(keys[:, 0], kind="stable")
    ordered = keys[order]
    new = np.ones(len(keys), bool)
    new[1:] = (ordered[1:] != ordered[:-1]).any(1)
    is_first = np.zeros(len(keys), bool)
    number = np.empty(len(keys), np.int32)
    is_first[order[new]] = True
    number[order] = (is_first.cumsum() - 1)[order[new]][new.cumsum() - 1]
    return np.flatnonzero(is_first), number

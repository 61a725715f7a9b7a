"""The distinct predictions that a set of scores needs.

A masked input is held as (item, start, stop) and built only when its batch runs, so memory grows with
the number of pieces and not with its square.
"""

import hashlib
import struct
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainer.corpora.items import Item
from trainer.scoring.encoding import OK, Encoded
from trainer.scoring.methods import Score, hidden_pieces

# A request is one piece of one item under one masking. Several can share a read.
REQUEST = np.dtype([("item", "i4"), ("masking", "i4"), ("piece", "i4"), ("read", "i4")])
INPUT = np.dtype([("item", "i4"), ("start", "i4"), ("stop", "i4"), ("length", "i4")])
READ = np.dtype([("input", "i4"), ("position", "i4"), ("token", "i4")])


@dataclass(frozen=True)
class Plan:
    encoded: Sequence[Encoded]
    mask_id: int
    maskings: list[str]
    requests: np.ndarray
    inputs: np.ndarray
    reads: np.ndarray
    keys: list[bytes]  # one for each read: its masked input, position and token

    def masked_ids(self, inputs: np.ndarray) -> np.ndarray:
        """Inputs of one length, as a matrix of ids."""
        rows = self.inputs[inputs].tolist()
        return np.stack([_masked(self.encoded[i], start, stop, self.mask_id) for i, start, stop, _ in rows])


def make_plan(encoded: Sequence[Encoded], items: Sequence[Item], scores: Sequence[Score], mask_id: int) -> Plan:
    maskings = list(dict.fromkeys(score.masking for score in scores))
    requests, inputs, reads = array("i"), array("i"), array("i")
    input_of: dict[bytes, int] = {}
    read_of: dict[bytes, int] = {}
    for item, (one, given) in enumerate(zip(encoded, items, strict=True)):
        if one.status != OK:
            continue
        for number, masking in enumerate(maskings):
            for piece in sorted({p for s in scores if s.masking == masking for p in s.pieces(one, given)}):
                hidden = hidden_pieces(masking, one, piece)
                masked = _masked(one, hidden.start, hidden.stop, mask_id)
                digest = hashlib.blake2b(masked.astype("<i4").tobytes(), digest_size=16).digest()
                if digest not in input_of:
                    input_of[digest] = len(input_of)
                    inputs.extend((item, hidden.start, hidden.stop, len(masked)))
                token = int(one.ids[one.first + piece])
                # A causal model predicts a piece from the position before it.
                position = one.first + piece - (masking == "causal")
                key = digest + struct.pack("<II", position, token)
                if key not in read_of:
                    read_of[key] = len(read_of)
                    reads.extend((input_of[digest], position, token))
                requests.extend((item, number, piece, read_of[key]))
    return Plan(
        encoded,
        mask_id,
        maskings,
        np.frombuffer(requests, REQUEST),
        np.frombuffer(inputs, INPUT),
        np.frombuffer(reads, READ),
        list(read_of),
    )


def _masked(encoded: Encoded, start: int, stop: int, mask_id: int) -> np.ndarray:
    ids = encoded.ids.copy()
    ids[encoded.first + start : encoded.first + stop] = mask_id
    return ids

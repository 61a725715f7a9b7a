"""Random choices that depend on a seed and a key alone, never on order, process or device."""

import hashlib
import itertools
import os
import random
from collections.abc import Iterable


def rng_for(seed: int, *key: object) -> random.Random:
    return random.Random("\x1f".join(map(str, (seed, *key))))


def seeded_order(keys: Iterable[str], seed: int, purpose: str) -> list[str]:
    """Returns the distinct keys, shuffled. Two keys keep their order whichever others come along."""
    return sorted(set(keys), key=lambda key: hashlib.sha256(f"{seed}\x1f{purpose}\x1f{key}".encode()).digest())


def sample_evenly(strata: Iterable[Iterable[str]], size: int | None, seed: int) -> set[str]:
    """Returns a seeded sample of the keys, with as many from each stratum as the others allow."""
    orders = [seeded_order(keys, seed, "limit") for keys in strata]
    in_turn = (key for keys in itertools.zip_longest(*orders) for key in keys if key is not None)
    return set(itertools.islice(in_turn, size))


def fit_seed(given: int | None) -> int:
    """Returns a fit's seed: the one given, or else that of Lightning's `seed_everything`, or else 0."""
    return int(os.environ.get("PL_GLOBAL_SEED", 0)) if given is None else given

"""Lightning's names for precisions, and the plain ones. It imports no torch, as a report needs them too."""

_PLAIN = {"32-true": "float32", "64-true": "float64", "bf16-true": "bfloat16", "16-true": "float16"}
_MIXED = {"bf16-mixed": "bfloat16", "16-mixed": "float16"}


def lightning_name(precision: str) -> str:
    """Returns "32-true" for "float32", and so on. A name of Lightning's stays as it is."""
    by_plain_name = {plain: name for name, plain in _PLAIN.items()}
    return by_plain_name.get(precision, precision)


def spelt_out(precision: str) -> str:
    """Returns one of Lightning's names as a sentence would give it."""
    if precision in _MIXED:
        return f"mixed {_MIXED[precision]} (the weights are float32)"
    return _PLAIN.get(precision, precision)

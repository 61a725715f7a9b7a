"""What a study may conclude from an estimate, given the smallest effect of interest."""

import math


def conclude(confirmed: bool, difference: float, ci90: tuple[float, float], smallest: float) -> str:
    """Returns the conclusion, given the smallest effect of interest. `confirmed` says that the difference is real.

    It is absent if its 90% interval lies within the smallest effect: two one-sided tests at .05.
    """
    if confirmed and abs(difference) >= smallest:
        return "accent" if difference > 0 else "reverse"
    return "absent" if -smallest < ci90[0] and ci90[1] < smallest else "inconclusive"


def items_needed(n: int, detectable: float, smallest: float) -> float:
    """Returns about how many items would detect the smallest effect, to two digits, if `n` detect `detectable`."""
    needed = n * (detectable / smallest) ** 2
    return float(f"{needed:.2g}") if math.isfinite(needed) else math.nan

"""Adds to each verdict its conclusion, which is what the report says."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from scipy import stats

from trainer.config.evaluate import AccentSettings
from trainer.reporting.page import Row
from trainer.stats.estimates import FEW
from trainer.studies.conclusions import conclude, items_needed

_FEWEST_FOR_A_GUESS = 10


def with_conclusions(verdicts: pd.DataFrame, settings: AccentSettings) -> pd.DataFrame:
    rows = [_conclusion(row, settings) for row in verdicts.to_dict("records")]
    added = pd.DataFrame(rows, verdicts.index, ["conclusion", "smallest_effect", "n_needed"])
    return pd.concat([verdicts, added], axis=1)


def _conclusion(row: Row, settings: AccentSettings) -> Mapping[str, Any]:
    smallest = settings.smallest_ratio if row["method"] == "corpus_ratio" else settings.smallest_effect
    judged, confirmed = row["verdict"] not in ("too_few", ""), row["verdict"] in ("accent", "reverse")
    ci90 = (row["ci90_low"], row["ci90_high"]) if judged else (math.nan, math.nan)
    conclusion = conclude(confirmed, row["controlled"], ci90, smallest)
    needed = items_needed(row["n"], row["detectable"], smallest) if judged else _needed_by_too_few(row, smallest)
    # A run that is large enough already is in doubt for another reason.
    helps = conclusion == "inconclusive" and row["verdict"] and needed > row["n"]
    return {"conclusion": conclusion, "smallest_effect": smallest, "n_needed": needed if helps else math.nan}


def _needed_by_too_few(row: Row, smallest: float) -> float:
    """Returns a rougher count, from the width of the interval, and no less than it takes to pass the floor."""
    if row["n_units"] < _FEWEST_FOR_A_GUESS:
        return math.nan
    detectable = (row["ci_high"] - row["ci_low"]) / 2 * (1 + stats.norm.ppf(0.8) / stats.norm.isf(0.025))
    return items_needed(row["n"], max(detectable, smallest * math.sqrt(FEW / row["n_units"])), smallest)

"""From margins to each cell's tilt: the shift that would make a model choose the English order as the corpus does."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from trainer.corpora.items import ENGLISH
from trainer.pairs.cells import varies
from trainer.pairs.margins import auc
from trainer.stats.estimates import ALPHA

CELL = ["language", "construction"]
_ESTIMATE = ["tilt", "se", "ci_low", "ci_high", "pooled"]
_TILTS = ["model", *CELL, "n", "corpus_rate", "model_rate", *_ESTIMATE, "auc", "n_sources"]
_DIFFERENCES = ["model", "reference", *CELL, "n", "corpus_rate", *_ESTIMATE, "auc", "reference_auc", "n_sources"]
_FEW_ERRORS = 5
FEWEST_SOURCES = 10  # the error is measured between sources


@dataclass(frozen=True)
class Tilt:
    value: float
    se: float
    influence: pd.Series  # what each source adds to its error


def find_tilt(cell: pd.DataFrame) -> Tilt:
    """Returns the tilt of one model's margins in one cell. Where one order alone was written, there is none."""
    margins, english = cell["margin"].to_numpy(), (cell["original"] == ENGLISH).to_numpy()
    if english.all() or not english.any():
        return Tilt(math.nan, math.nan, pd.Series(math.nan, [""]))
    even = special.logit(english.mean())
    ends = margins.min() - even - 1, margins.max() - even + 1
    shift = optimize.brentq(lambda shift: special.expit(margins - shift).mean() - english.mean(), *ends)
    chosen = special.expit(margins - shift)
    information = max(chosen @ (1 - chosen), 1e-12)
    influence = pd.Series((chosen - english) / information).groupby(cell["source_id"].to_numpy()).sum()
    # A model that is nearly always right makes too few errors to measure them by. It gets those that it expects.
    variance = max(influence @ influence, min(information, _FEW_ERRORS) / information**2)
    return Tilt(shift, math.sqrt(variance), influence)


def tilt_table(margins: pd.DataFrame, least_pairs: int) -> pd.DataFrame:
    """Returns a row for each model and cell."""
    rows = []
    for key, cell in margins.groupby(["model", *CELL], sort=False):
        tilt, rate = find_tilt(cell), special.expit(cell["margin"]).mean()
        row = dict(zip(["model", *CELL], key, strict=True)) | {"model_rate": rate, "auc": auc(cell)}
        rows.append(row | _described(cell, tilt.value, tilt.se, least_pairs))
    return pd.DataFrame(rows, columns=_TILTS).astype({"pooled": bool})


def difference_table(ours: pd.DataFrame, theirs: pd.DataFrame, least_pairs: int) -> pd.DataFrame:
    """Returns one model's tilt less another's in each cell, on the pairs that both have scored."""
    both, rows = ours.merge(theirs[["item_id", "model", "margin"]], on="item_id", suffixes=("", "_theirs")), []
    for key, cell in both.groupby(["model", "model_theirs", *CELL], sort=False):
        reference = cell.assign(margin=cell["margin_theirs"])
        one, other = find_tilt(cell), find_tilt(reference)
        se = float(np.linalg.norm(one.influence - other.influence))
        row = dict(zip(["model", "reference", *CELL], key, strict=True))
        row |= {"auc": auc(cell), "reference_auc": auc(reference)}
        rows.append(row | _described(cell, one.value - other.value, se, least_pairs))
    return pd.DataFrame(rows, columns=_DIFFERENCES).astype({"pooled": bool})


def _described(cell: pd.DataFrame, tilt: float, se: float, least_pairs: int) -> dict[str, Any]:
    rate = (cell["original"] == ENGLISH).mean()
    n_sources = cell["source_id"].nunique()
    has_sources = n_sources >= min(FEWEST_SOURCES, least_pairs, len(cell)) and n_sources > 1
    if not has_sources:
        se = math.nan
    half = se * stats.norm.isf(ALPHA / 2)
    return {
        "tilt": tilt,
        "se": se,
        "ci_low": tilt - half,
        "ci_high": tilt + half,
        "n": len(cell),
        "n_sources": n_sources,
        "corpus_rate": rate,
        "pooled": len(cell) >= least_pairs and varies(rate) and has_sources,
    }

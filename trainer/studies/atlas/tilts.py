"""From margins to each cell's tilt: the shift that would make a model choose the English order as the corpus does."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from trainer.corpora.items import ENGLISH
from trainer.pairs.margins import auc
from trainer.pairs.swaps import CELL, varies
from trainer.stats.estimates import Estimate
from trainer.stats.tilts import LEAST_AUC, find_tilt

FEWEST_SOURCES = 10  # the error is measured between sources
LEAST_CELLS = 8
_ESTIMATE = ["tilt", "se", "ci_low", "ci_high", "pooled"]
_TILTS = ["model", *CELL, "n", "corpus_rate", "model_rate", *_ESTIMATE, "auc", "n_sources"]
_DIFFERENCES = ["model", "reference", *CELL, "n", "corpus_rate", *_ESTIMATE, "auc", "reference_auc", "n_sources"]


def cell_tilt(cell: pd.DataFrame) -> tuple[Estimate, pd.Series]:
    """Returns the tilt of one model's margins in one cell, and what each source adds to its error."""
    return find_tilt(cell["margin"].to_numpy(), (cell["original"] == ENGLISH).to_numpy(), cell["source_id"].to_numpy())


def tilt_table(margins: pd.DataFrame, least_pairs: int) -> pd.DataFrame:
    """Returns a row for each cell of one model's margins. `pooled` marks those that enter its pull."""
    rows = []
    for (model, language, order), cell in margins.groupby(["model", *CELL], sort=False):
        tilt, _ = cell_tilt(cell)
        row = {"model": model, "language": language, "construction": order, "auc": auc(cell)}
        row["model_rate"] = special.expit(cell["margin"]).mean()
        rows.append(row | _described(cell, tilt, least_pairs))
    return in_known_languages(pd.DataFrame(rows, columns=_TILTS).astype({"pooled": bool}))


def difference_table(margins: pd.DataFrame, reference_margins: pd.DataFrame, least_pairs: int) -> pd.DataFrame:
    """Returns one model's tilt less another's in each cell, on the pairs that both have scored."""
    names = {"model": "reference", "margin": "reference_margin"}
    both = margins.merge(reference_margins[["item_id", *names]].rename(columns=names), on="item_id")
    rows = []
    for (model, reference, language, order), cell in both.groupby(["model", "reference", *CELL], sort=False):
        reference_cell = cell.assign(margin=cell["reference_margin"])
        tilt, influence = cell_tilt(cell)
        reference_tilt, reference_influence = cell_tilt(reference_cell)
        se = float(np.linalg.norm(influence - reference_influence))
        row = {"model": model, "reference": reference, "language": language, "construction": order}
        row |= {"auc": auc(cell), "reference_auc": auc(reference_cell)}
        rows.append(row | _described(cell, Estimate(tilt.value - reference_tilt.value, se=se), least_pairs))
    return in_known_languages(pd.DataFrame(rows, columns=_DIFFERENCES).astype({"pooled": bool}))


def can_pool(cells: pd.DataFrame) -> bool:
    """Tells whether these pooled cells can tell a pull from a drift."""
    rates = cells["corpus_rate"]
    return len(cells) >= LEAST_CELLS and rates.min() < 0.5 < rates.max()


def is_known(cells: pd.DataFrame) -> pd.Series:
    """Tells for each pooled cell whether the model, and its reference if it has one, know that language's orders."""
    aucs = cells[cells["pooled"]].filter(["auc", "reference_auc"]).groupby(cells["language"]).mean()
    return cells["pooled"] & (cells["language"].map(aucs.min(axis=1)) >= LEAST_AUC)


def in_known_languages(cells: pd.DataFrame) -> pd.DataFrame:
    """Pools only the known languages. If those are too few, all stay for a description that has no conclusion."""
    known = is_known(cells)
    return cells.assign(pooled=known) if can_pool(cells[known]) else cells


def _described(cell: pd.DataFrame, tilt: Estimate, least_pairs: int) -> dict[str, Any]:
    rate = (cell["original"] == ENGLISH).mean()
    n_sources = cell["source_id"].nunique()
    has_sources = n_sources >= min(FEWEST_SOURCES, least_pairs, len(cell)) and n_sources > 1
    tilt = tilt.with_error(tilt.se if has_sources else math.nan, df=math.inf)
    is_pooled = len(cell) >= least_pairs and varies(rate) and has_sources
    cells = {"se": tilt.se, "n": len(cell), "n_sources": n_sources, "corpus_rate": rate, "pooled": is_pooled}
    return tilt.cells("tilt") | cells

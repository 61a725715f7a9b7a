"""From the cells' tilts to a model's pull towards English: what is left of them once its drift is taken out.

A weak model drifts towards 50%, and so tilts towards English wherever the English order is the rarer.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from trainer.corpora.items import ALL
from trainer.stats.estimates import ALPHA, Estimate
from trainer.stats.inference import adjust, conclude
from trainer.stats.meta import MetaRegression
from trainer.studies.atlas.tilts import can_pool, is_known

CORPUS = "corpus"
_COLUMNS = (
    "model reference scope n_cells pull ci_low ci_high drift detectable conclusion kind se df p p_adjusted "
    "sd_cells sd_languages smallest_effect has_skill"
).split()


class PooledCells:
    """A model's pooled cells against the corpus, or their differences from another model's, with their regression.

    `table` is from `tilt_table` or `difference_table`. `fit` is None where the cells are too few for one.
    """

    def __init__(self, model: str, reference: str, table: pd.DataFrame) -> None:
        self.model = model
        self.reference = reference
        self._table = table
        self.cells = table[table["pooled"]]

    @cached_property
    def fit(self) -> MetaRegression | None:
        return self._fit_of(self.cells)

    def with_drift_taken_out(self) -> pd.DataFrame:
        """Returns the table with `beyond_drift`: each tilt less the drift that the fit gives it, if there is a fit."""
        varying = self._table.dropna(subset="tilt")
        drift = _drift_terms(varying, varying["auc"]) @ self.fit.slopes if self.fit else math.nan
        return self._table.assign(beyond_drift=varying["tilt"] - drift)

    def scopes(self) -> Iterator[dict[str, Any]]:
        """Yields the pull over all cells, and then in each order and each language."""
        cells = self.cells
        fit = self.fit
        if fit is None:
            yield self._row(ALL, ALL, len(cells), Estimate())
            return
        whole = self._of_fit(fit, cells)
        yield self._row(ALL, ALL, len(cells), fit.intercept()) | whole
        for kind, column in (("order", "construction"), ("language", "language")):
            for scope in cells[column].unique():
                rows = (cells[column] == scope).to_numpy()
                yield self._row(kind, scope, rows.sum(), fit.intercept(rows, is_group=kind == "language")) | whole

    def without_each_order(self) -> Iterator[dict[str, Any]]:
        for order in self.cells["construction"].unique() if can_pool(self.cells) else ():
            rest = self.cells[self.cells["construction"] != order]
            fit = self._fit_of(rest)
            row = self._row(f"without {order}", order, len(rest), fit.intercept() if fit else Estimate())
            yield row | (self._of_fit(fit, rest) if fit else {})

    def in_one_language(self, language: str, corpus: "PooledCells") -> dict[str, Any]:
        """Returns the pull against a monolingual model, whose cells are too few for a drift of their own.

        So each of the two is given the drift that the model's fit against the corpus has at that AUC.
        """
        cells = self.cells
        fit = corpus.fit
        pull = Estimate()
        if fit and len(cells):
            terms = _drift_terms(cells, cells["auc"]) - _drift_terms(cells, cells["reference_auc"])
            pull = fit.intercept_of_others(cells["tilt"].to_numpy(), cells["se"].to_numpy(), terms)
        return self._row("monolingual", language, len(cells), pull)

    def _fit_of(self, cells: pd.DataFrame) -> MetaRegression | None:
        if not can_pool(cells):
            return None
        terms = _drift_terms(cells, cells["auc"])
        return MetaRegression(
            values=cells["tilt"].to_numpy(),
            errors=cells["se"].to_numpy(),
            terms=terms if self.reference == CORPUS else terms[:, :1],
            groups=cells["language"].to_numpy(),
        )

    def _row(self, kind: str, scope: str, n_cells: int, pull: Estimate) -> dict[str, Any]:
        key = {"model": self.model, "reference": self.reference, "kind": kind, "scope": scope, "n_cells": n_cells}
        cells = self.cells[self.cells["language"] == scope] if kind == "language" else self.cells
        key["has_skill"] = bool(is_known(cells).all())
        return key | pull.cells("pull") | {"se": pull.se, "df": pull.df, "p": pull.p, "detectable": pull.detectable}

    def _of_fit(self, fit: MetaRegression, cells: pd.DataFrame) -> dict[str, float]:
        drift = fit.slopes @ [1, 2 * (1 - cells["auc"].mean())][: len(fit.slopes)]
        return {"drift": drift} | dict(zip(("sd_cells", "sd_languages"), np.sqrt(fit.variances), strict=False))


def pull_table(rows: list[dict[str, Any]], smallest: float) -> pd.DataFrame:
    """Returns the rows with their conclusions. A comparison's orders share Holm's correction, as do its languages."""
    table = pd.DataFrame(rows, columns=_COLUMNS)
    family = table["reference"].mask(table["kind"] == "monolingual", "")  # there, each language has its own reference
    table = adjust(table.assign(family=family), ["model", "family", "kind"]).drop(columns="family")
    conclusions = [
        conclude(has_skill and p < ALPHA, pull, Estimate(pull).with_error(se, df).ci90, smallest)
        for pull, se, df, p, has_skill in table[["pull", "se", "df", "p_adjusted", "has_skill"]].to_numpy()
    ]
    return table.assign(conclusion=conclusions, smallest_effect=smallest)


def _drift_terms(cells: pd.DataFrame, auc: pd.Series) -> np.ndarray:
    """Returns the tilt of a model that always says 50%, and the same weighed by how little this one knows."""
    blind = -special.logit(cells["corpus_rate"].to_numpy())
    return np.column_stack([blind, blind * 2 * (1 - auc.to_numpy())])

"""Random-effects meta-regression: estimates with known sampling errors, which also differ among themselves.

The variances between estimates and between their groups are REML's. The intervals are Knapp and Hartung's, on
Satterthwaite's degrees of freedom, since a few groups say little of the variance between groups.
"""

import math

import numpy as np
import pandas as pd
from scipy import linalg, optimize

from trainer.stats.estimates import Estimate

_LEAST_SE = 1e-5  # two equal models differ by nothing, with no error


class MetaRegression:
    """Fits `values` on an intercept and the columns of `terms`. Rows of one group share a random effect."""

    def __init__(self, values: np.ndarray, errors: np.ndarray, terms: np.ndarray, groups: np.ndarray) -> None:
        self._values = values
        self._terms = terms
        self._design = np.column_stack([np.ones(len(values)), terms])
        self._sampling = np.diag(np.maximum(errors, _LEAST_SE) ** 2)
        codes = pd.factorize(groups)[0]
        self._shapes = [np.eye(len(values))]
        if 1 < codes.max() + 1 < len(values):  # or else a group's effect is the intercept's, or the row's own
            self._shapes.append(np.equal.outer(codes, codes).astype(float))
        self._basis = linalg.null_space(self._design.T)  # REML sees only what the terms cannot fit
        self.variances = self._restricted_maximum()
        self._covariance = self._covariance_at(self.variances)

        weighted = linalg.solve(self._covariance, self._design, assume_a="pos").T
        self._to_slopes = (linalg.pinvh(weighted @ self._design) @ weighted)[1:]
        self.slopes = self._to_slopes @ values
        projection = self._basis @ linalg.inv(self._basis.T @ self._covariance @ self._basis) @ self._basis.T
        self._residual_df = self._basis.shape[1]
        self._scale = max(0.0, values @ projection @ values / self._residual_df)
        products = [projection @ shape for shape in self._shapes]
        information = np.array([[(product * other.T).sum() / 2 for product in products] for other in products])
        free = self.variances > 0  # groups that do not differ cost no degrees of freedom
        self._variances_covariance = linalg.pinvh(information * np.outer(free, free))

    def intercept(self, rows: np.ndarray | None = None, *, is_group: bool = False) -> Estimate:
        """Returns the intercept of all rows, or of those that `rows` marks, under the slopes of the whole fit.

        With `is_group` they are one group, whose own effect is then part of the answer and not of its error.
        """
        rows = np.ones(len(self._values), bool) if rows is None else rows
        mean = np.zeros(len(rows))
        mean[rows] = linalg.solve(self._covariance[np.ix_(rows, rows)], np.ones(rows.sum()), assume_a="pos")
        mean /= mean.sum()
        weights = mean - mean @ self._terms @ self._to_slopes
        parts = [weights @ weights, *((gap := weights - is_group * mean) @ shape @ gap for shape in self._shapes[1:])]
        return self._pooled(weights @ self._values, weights @ self._sampling @ weights, parts)

    def intercept_of_others(self, values: np.ndarray, errors: np.ndarray, terms: np.ndarray) -> Estimate:
        """Returns the intercept of one group of further rows, which borrow this fit's slopes and variance."""
        mean = 1 / (np.maximum(errors, _LEAST_SE) ** 2 + self.variances[0])
        mean /= mean.sum()
        borrowed = mean @ terms @ self._to_slopes
        parts = [borrowed @ shape @ borrowed for shape in self._shapes]
        parts[0] += mean @ mean
        sampling = borrowed @ self._sampling @ borrowed + mean**2 @ errors**2
        # The other rows' errors are not this fit's, so a close fit must not shrink them.
        return self._pooled(mean @ values - borrowed @ self._values, sampling, parts, least_scale=1)

    def _pooled(self, value: float, sampling: float, parts: list[float], least_scale: float = 0) -> Estimate:
        """Returns an estimate whose variance is `sampling`, and these multiples of the fitted variances."""
        variance = sampling + np.dot(parts, self.variances)
        doubt = np.array(parts) @ self._variances_covariance @ np.array(parts)
        df = float(np.clip(2 * variance**2 / doubt if doubt > 0 else math.inf, 1, self._residual_df))
        return Estimate(float(value)).with_error(math.sqrt(variance * max(self._scale, least_scale)), df)

    def _covariance_at(self, variances: np.ndarray) -> np.ndarray:
        return self._sampling + np.tensordot(variances, self._shapes, 1)

    def _restricted_maximum(self) -> np.ndarray:
        residuals = self._basis.T @ self._values
        sampling, *shapes = (self._basis.T @ matrix @ self._basis for matrix in (self._sampling, *self._shapes))
        unit = max(np.mean(residuals**2), np.median(self._sampling.diagonal()))

        def deviance(shares: np.ndarray) -> tuple[float, np.ndarray]:
            covariance = sampling + np.tensordot(shares * unit, shapes, 1)
            inverse = linalg.inv(covariance)
            solved = inverse @ residuals
            slope = [(inverse * shape).sum() - solved @ shape @ solved for shape in shapes]
            return np.linalg.slogdet(covariance)[1] + residuals @ solved, unit * np.array(slope)

        start = np.full(len(shapes), 0.3)
        return optimize.minimize(deviance, start, jac=True, bounds=[(0, None)] * len(shapes)).x * unit

"""Main effects and interactions in a design in which each item stands in every cell."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, stats

from trainer.stats.estimates import Estimate, paired_test

Levels = Mapping[str, Sequence[str]]  # of each factor, in order


def complete_items(values: pd.Series, levels: Levels) -> pd.DataFrame:
    """Returns a column for each cell and a row for each item that has them all, from values by item and by factor."""
    cells = pd.MultiIndex.from_product(list(levels.values()))
    rows, items = pd.factorize(values.index.get_level_values(0))
    columns = cells.get_indexer(pd.MultiIndex.from_frame(values.index.to_frame().iloc[:, 1:]))
    filled = np.full((len(items), len(cells)), np.nan)
    filled[rows, columns] = values.to_numpy(float)
    return pd.DataFrame(filled, items, cells).dropna()


def cell_means(cells: np.ndarray) -> list[dict[str, float]]:
    """Returns each cell's mean, with a within-item interval (Cousineau 2005, Morey 2008)."""
    n, count = cells.shape
    means = cells.mean(axis=0) if n else np.full(count, np.nan)
    half = np.full(count, np.nan)
    if n > 1:
        spread = (cells - cells.mean(axis=1, keepdims=True)).std(axis=0, ddof=1) * np.sqrt(count / (count - 1))
        half = stats.t.ppf(0.975, n - 1) * spread / np.sqrt(n)
    return [{"n": n, "mean": m, "ci_low": m - h, "ci_high": m + h} for m, h in zip(means, half, strict=True)]


def factorial_tests(cells: np.ndarray, levels: Levels, widest: float = math.inf, **key: Any) -> list[dict[str, Any]]:
    """Returns a row of contrasts for each effect. `cells` has a row for each unit, at most `widest` apart."""
    rows = []
    for size in range(1, len(levels) + 1):
        for effect in itertools.combinations(levels, size):
            two_levels = all(len(levels[name]) == 2 for name in effect)
            row = _t_test(cells, levels, effect, widest) if two_levels else _f_test(cells, levels, effect)
            rows.append(row | key | {"analysis": "factorial", "group": ":".join(effect)})
    return rows


def _weights(levels: Levels, contrasts: Mapping[str, np.ndarray]) -> np.ndarray:
    """Returns a row of weights on the cells for each contrast, averaged over the factors that it does not name."""
    parts = (contrasts.get(name, np.full((1, len(values)), 1 / len(values))) for name, values in levels.items())
    return functools.reduce(np.kron, parts)


def _t_test(cells: np.ndarray, levels: Levels, effect: Sequence[str], widest: float) -> dict[str, Any]:
    """Tests the second level minus the first; for an interaction, the difference of such differences."""
    [weights] = _weights(levels, dict.fromkeys(effect, np.array([[-1.0, 1.0]])))
    first, second = levels[effect[0]]
    for name in effect[1:]:
        first, second = (f"({second} − {first}) in {level}" for level in levels[name])
    sides = {"first": cells @ np.maximum(-weights, 0), "second": cells @ np.maximum(weights, 0)}
    test = paired_test(pd.DataFrame(sides))
    return test.within(widest * 2 ** (len(effect) - 1)).row(first=first, second=second)


def _f_test(cells: np.ndarray, levels: Levels, effect: Sequence[str]) -> dict[str, Any]:
    """Returns the repeated-measures F, with Greenhouse and Geisser's p beside it."""
    scores = cells @ _weights(levels, {name: linalg.helmert(len(levels[name])) for name in effect}).T
    n, df = scores.shape
    if n < 2:
        return Estimate(n=n, note="not defined: fewer than two items").row()
    covariance = np.cov(scores, rowvar=False)
    if (error := np.trace(covariance)) <= 1e-18 * max(1.0, np.abs(cells).max() ** 2):
        return Estimate(n=n, note="not defined: zero variance").row()
    ratio = n * (scores.mean(axis=0) ** 2).sum() / error
    df_error = df * (n - 1)
    epsilon = error**2 / (df * (covariance**2).sum())
    corrected = stats.f.sf(ratio, epsilon * df, epsilon * df_error)
    extras = {"F": ratio, "df_effect": df, "df_error": df_error, "p_greenhouse_geisser": corrected}
    return Estimate(n=n, p=stats.f.sf(ratio, df, df_error)).row() | extras

"""Tests and regressions. What the data cannot support is NaN, with a note that says why."""

import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint

from trainer.stats import bootstrap
from trainer.stats.units import count_units

ALPHA = 0.05
FEW = 30
TOO_FEW = "too few items to tell"
CONTRAST_KEY = ["analysis", "group", "model", "reference", "method", "first", "second"]
_ROUNDING = 1e-9
MOST_CROSSED = 6


@dataclass(frozen=True)
class Contrast:
    n: int
    difference: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    t: float = math.nan
    p: float = math.nan
    p_adjusted: float = math.nan
    d: float = math.nan
    note: str = ""
    n_units: int | None = None  # the independent sources among the n items, where they are fewer

    def within(self, widest: float) -> "Contrast":
        """Cuts the interval to what a difference in this measure can be, which one from a few items can pass."""
        low, high = np.clip([self.ci_low, self.ci_high], -widest, widest).tolist()
        return replace(self, ci_low=low, ci_high=high)

    def row(self, **key: Any) -> dict[str, Any]:
        units = {"n_units": self.n if self.n_units is None else self.n_units}
        return dict.fromkeys(CONTRAST_KEY, "") | key | asdict(self) | units


def contrast_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    columns = list(Contrast(0).row())
    frame = pd.DataFrame(rows, columns=None if rows else columns)
    return frame[[*columns, *(column for column in frame if column not in columns)]]


def paired_test(first: np.ndarray, second: np.ndarray, sources: np.ndarray | None = None) -> Contrast:
    """Tests second minus first. Cohen's d divides by the two sides' pooled SD.

    Items from one source are not independent, so where there are such, the t is cluster-robust.
    """
    differences, units = second - first, None if sources is None else count_units(sources)
    if reason := _why_undefined(differences):
        return Contrast(len(first), _mean(differences), note=reason, n_units=units)
    d = differences.mean() / math.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    if sources is not None and units != len(sources):
        return replace(_robust_test(differences, np.zeros(len(first)), sources), d=d)
    test = stats.ttest_rel(second, first)
    low, high = test.confidence_interval()
    return Contrast(len(first), differences.mean(), low, high, test.statistic, test.pvalue, d=d)


def unpaired_test(first: np.ndarray, second: np.ndarray) -> Contrast:
    """Tests second minus first, by Welch's test."""
    n, difference = len(first) + len(second), _mean(second) - _mean(first)
    if min(len(first), len(second)) < 2:
        return Contrast(n, difference, note="not defined: fewer than two items")
    if _constant(first) and _constant(second):
        return Contrast(n, difference, note="not defined: zero variance")
    with warnings.catch_warnings(action="ignore"):  # SciPy warns when one side is constant
        test = stats.ttest_ind(second, first, equal_var=False)
    low, high = test.confidence_interval()
    return Contrast(n, difference, low, high, test.statistic, test.pvalue, note=_few(min(len(first), len(second))))


def clustered_test(differences: np.ndarray, strata: np.ndarray, clusters: np.ndarray, seed: int) -> Contrast:
    """Tests the mean of the strata's means by a cluster-robust t. The interval is a cluster bootstrap's."""
    estimate = bootstrap.mean_of_strata(differences, strata, seed, clusters)
    test = replace(_robust_test(differences, strata, clusters), difference=estimate.value)
    return test if math.isnan(test.p) else replace(test, ci_low=estimate.ci_low, ci_high=estimate.ci_high)


def _robust_test(differences: np.ndarray, strata: np.ndarray, clusters: np.ndarray) -> Contrast:
    return replace(_robust_t(differences, strata, clusters), n_units=count_units(clusters))


def _robust_t(differences: np.ndarray, strata: np.ndarray, clusters: np.ndarray) -> Contrast:
    n, (codes, distinct) = len(differences), pd.factorize(clusters)
    reason = "not defined: one source sentence" if len(distinct) == 1 else _why_undefined(differences)
    if reason:
        return Contrast(n, _mean(differences), note=reason)
    stratum, names = pd.factorize(strata)
    model = OLS(differences, np.eye(len(names))[stratum])
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": codes}, use_t=True) if n > len(names) else None
    weights = np.full(len(names), 1 / len(names))
    if fit is None or weights @ fit.cov_params() @ weights <= _ROUNDING**2:
        return Contrast(n, _mean(differences), note="not defined: zero variance")
    test = fit.t_test(weights)
    [(low, high)] = test.conf_int()
    return Contrast(n, test.effect.item(), low, high, test.tvalue.item(), test.pvalue.item(), note=_few(len(distinct)))


def bootstrap_test(estimate: bootstrap.Estimate, sources: np.ndarray, strata: np.ndarray) -> Contrast:
    """Tests an estimate against zero by its percentiles. A t would not do: the resamples of a ratio are skewed."""
    test = Contrast(len(sources), estimate.value, n_units=count_units(sources))
    if not estimate.ci_high - estimate.ci_low > _ROUNDING:
        return replace(test, note="not defined: too few items, or zero variance")
    note = _few(min(count_units(sources[strata == stratum]) for stratum in np.unique(strata)))
    return replace(test, ci_low=estimate.ci_low, ci_high=estimate.ci_high, p=estimate.p, note=note)


def regression(x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Returns the least-squares slope of y on x."""
    if reason := _why_no_line(x, y):
        return {"n": len(x), **dict.fromkeys(("B", "t", "p", "r_squared"), math.nan), "note": reason}
    fit = _line(x, y)
    if _constant(fit.resid):
        note = "not defined: a perfect fit"
        return {"n": len(x), "B": fit.params[1], "t": math.nan, "p": math.nan, "r_squared": 1.0, "note": note}
    slope = {"B": fit.params[1], "t": fit.tvalues[1], "p": fit.pvalues[1]}
    return {"n": len(x), **slope, "r_squared": fit.rsquared, "note": ""}


def controlled_test(differences: np.ndarray, covariate: np.ndarray) -> Contrast:
    """Tests the difference that is left where the covariate is zero: a regression's intercept."""
    if reason := _why_no_line(covariate, differences):
        return Contrast(len(differences), note=reason)
    fit = _line(covariate, differences)
    if _constant(fit.resid):
        return Contrast(len(differences), fit.params[0], note="not defined: a perfect fit")
    low, high = fit.conf_int()[0]
    return Contrast(len(differences), fit.params[0], low, high, fit.tvalues[0], fit.pvalues[0])


def adjust(
    contrasts: pd.DataFrame, families: list[str], method: Literal["holm", "bonferroni"] = "holm"
) -> pd.DataFrame:
    """Fills `p_adjusted` within each family of tests."""
    adjusted = pd.Series(math.nan, contrasts.index)
    for _, family in contrasts[contrasts["p"].notna()].groupby(families):
        # Not statsmodels' multipletests, which collects all garbage at each call: a third of a second beside torch.
        p = family["p"].astype(float).sort_values()
        adjusted[p.index] = (p * (np.arange(len(p), 0, -1) if method == "holm" else len(p))).cummax().clip(upper=1)
    return contrasts.assign(p_adjusted=adjusted)


def direction(row: Mapping[Any, Any]) -> int | None:
    """Returns 1 or -1 for a clear effect, 0 for none, and None where the data cannot tell."""
    if not math.isfinite(row["p_adjusted"]) or row["note"] == TOO_FEW or row["n_units"] < FEW:
        return None
    return 0 if row["p_adjusted"] >= ALPHA else 1 if row["difference"] > 0 else -1


def credit(differences: np.ndarray) -> np.ndarray:
    """Returns 1 for a pair won, 0 for one lost, and a half for a tie."""
    return (np.sign(differences) + 1) / 2


def accuracy(differences: np.ndarray, sources: np.ndarray | None = None) -> dict[str, Any]:
    """Returns the share of pairs won, with Wilson's interval, which stays honest near 100%."""
    n, won = len(differences), credit(differences)
    worth = n if sources is None or len(set(sources)) == n else _effective_size(won, sources)
    low, high = proportion_confint(won.mean() * worth, worth, method="wilson") if n else (math.nan, math.nan)
    ties = int((differences == 0).sum())
    units = n if sources is None else count_units(sources)
    return {"n": n, "accuracy": _mean(won), "ties": ties, "ci_low": low, "ci_high": high, "n_units": units}


def _effective_size(values: np.ndarray, sources: np.ndarray) -> float:
    """Returns how many independent items these are worth: no fewer than their sources, and no more than themselves."""
    by_source = pd.Series(values - values.mean()).groupby(sources).sum()
    if len(by_source) == 1 or not values.var():
        return len(by_source)
    clustered = (by_source**2).sum() / len(values) ** 2
    return float(np.clip(values.var() / max(clustered, _ROUNDING**2), len(by_source), len(values)))


def _line(x: np.ndarray, y: np.ndarray) -> Any:
    return OLS(y, np.column_stack([np.ones(len(x)), x])).fit()


def _why_no_line(x: np.ndarray, y: np.ndarray) -> str:
    if len(x) < 3:
        return "not defined: fewer than three items"
    return "not defined: zero variance" if _constant(x) or _constant(y) else ""


def _why_undefined(differences: np.ndarray) -> str:
    if len(differences) < 2:
        return "not defined: fewer than two items"
    if not differences.any():
        return "not defined: the two sides are identical"
    return "not defined: zero variance" if _constant(differences) else ""


def _constant(values: np.ndarray) -> bool:
    spread = np.ptp(values)
    return bool(spread <= _ROUNDING * np.abs(values).max() or spread < 1e-14)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else math.nan


def _few(count: int) -> str:
    return TOO_FEW if count < FEW else ""


def model_pairs(models: Sequence[str], reference: str | None) -> list[tuple[str, str]]:
    """Returns each (reference, model) to compare: each model against the named one, or else every pair."""
    if reference in models:
        return [(str(reference), model) for model in models if model != reference]
    return list(itertools.combinations(models, 2))


def pairs_to_compare(names: Sequence[str]) -> list[tuple[str, str]]:
    """Returns each two of a few names or, of many, the first with each of the others."""
    return list(
        itertools.combinations(names, 2) if len(names) <= MOST_CROSSED else itertools.product(names[:1], names[1:])
    )

"""An estimate with its interval and its test; the estimate of a mean; and of a paired difference.

They take a table's rows, and find the independent units among them from its `content` and `source_id` columns.

An interval and its p come from one distribution, so the interval leaves out zero exactly where p is under .05. What the
data cannot support is NaN, with a note that says why.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from trainer.stats.units import content_of, distinct

ALPHA = 0.05
FEW = 30  # independent units
TOO_FEW = "too few items to tell"
CONTRAST_KEY = ["analysis", "group", "model", "reference", "method", "first", "second"]
ROUNDING = 1e-9
POWER = 0.8
_ROW_KEY = ["model", "seed", "item_id", "condition"]  # those of these that a table has tell its rows apart


@dataclass(frozen=True)
class Estimate:
    """A value, its 95% interval, and the two-sided p of its being zero."""

    value: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    ci90: tuple[float, float] = (math.nan, math.nan)  # for two one-sided tests of equivalence
    p: float = math.nan
    se: float = math.nan
    df: float = math.nan
    t: float = math.nan
    d: float = math.nan  # Cohen's
    n: int = 0  # items
    n_units: int | None = None  # the independent sources among them, where those are fewer
    n_estimated: int | None = None  # the items whose scores come from sampled positions, where any can
    note: str = ""

    def with_error(self, se: float, df: float) -> "Estimate":
        """Returns this value with the interval and the test of a t distribution."""
        if se == 0:  # there is nothing to test, and the value is known to be no larger than it is
            return replace(self, se=se, df=df, ci90=(self.value, self.value))
        if not (se > 0 and df > 0):
            return replace(self, se=se, df=df)
        half_95, half_90 = (se * stats.t.isf([ALPHA / 2, ALPHA], df)).tolist()
        t = self.value / se
        return replace(
            self,
            ci_low=self.value - half_95,
            ci_high=self.value + half_95,
            ci90=(self.value - half_90, self.value + half_90),
            p=float(2 * stats.t.sf(abs(t), df)),
            se=se,
            df=df,
            t=t,
        )

    def with_variance(self, variance: float, df: float) -> "Estimate":
        """Returns this estimate with one more independent source of error, on Satterthwaite's degrees of freedom."""
        if not variance > ROUNDING**2 or math.isnan(self.se):
            return self
        total = self.se**2 + variance
        combined_df = total**2 / (self.se**4 / self.df + variance**2 / df)
        note = self.note if self.note == TOO_FEW else ""
        return replace(self, note=note).with_error(math.sqrt(total), combined_df)

    def over_seeds(self, by_seed: Any) -> "Estimate":
        """Returns this estimate with the error that comes from a mean over a few fits, given what each one gives."""
        values = np.asarray(by_seed, float)
        if len(values) < 2:
            return self
        return self.with_variance(values.var(ddof=1) / len(values), len(values) - 1)

    def between(self, lowest: float, highest: float) -> "Estimate":
        """Cuts the interval to the values that the measure can take, which one from a few items can pass."""
        low, high = np.clip([self.ci_low, self.ci_high], lowest, highest).tolist()
        return replace(self, ci_low=low, ci_high=high)

    def within(self, widest: float) -> "Estimate":
        """Cuts the interval to what a difference in the measure can be."""
        return self.between(-widest, widest)

    @property
    def detectable(self) -> float:
        """Returns the smallest true value that the test would find four times in five."""
        return float(self.se * (stats.t.isf(ALPHA / 2, self.df) + stats.t.ppf(POWER, self.df)))

    def cells(self, name: str) -> dict[str, Any]:
        """Returns the value under this name, and the interval under ci_low and ci_high."""
        return {name: self.value, "ci_low": self.ci_low, "ci_high": self.ci_high}

    def columns(self, name: str) -> dict[str, Any]:
        """Returns the value under this name, and the interval under NAME_ci_low and NAME_ci_high."""
        return {name: self.value, f"{name}_ci_low": self.ci_low, f"{name}_ci_high": self.ci_high}

    def row(self, **key: Any) -> dict[str, Any]:
        """Returns a row of contrasts.csv. `key` says what is compared."""
        cells = {
            "n": self.n,
            "difference": self.value,
            "ci_low": self.ci_low,
            "ci_high": self.ci_high,
            "t": self.t,
            "p": self.p,
            "p_adjusted": math.nan,
            "d": self.d,
            "note": self.note,
            "n_units": self.n if self.n_units is None else self.n_units,
        }
        return dict.fromkeys(CONTRAST_KEY, "") | key | cells | self.estimated_cell

    @property
    def estimated_cell(self) -> dict[str, int]:
        return {} if self.n_estimated is None else {"n_estimated": self.n_estimated}


def estimate(rows: pd.DataFrame, value: str, strata: str | None = None) -> Estimate:
    """Returns the mean of a column, with a cluster-robust t interval and test.

    With `strata`, a column, this is the mean of the strata's means. The degrees of freedom are then Satterthwaite's, so
    that a small stratum has its due weight in the doubt. Where each row is its own source, it is the one-sample t.
    """
    rows = distinct(rows, apart=strata)
    values = rows[value].to_numpy(float)
    unit = pd.factorize(rows["source_id"])[0] if "source_id" in rows else np.arange(len(rows))
    stratum = pd.factorize(rows[strata])[0] if strata else np.zeros(len(rows), int)
    return replace(_mean(values, unit, stratum), n_estimated=count_estimated(rows))


def differences(rows: pd.DataFrame, value: str, across: str, first: Any, second: Any) -> pd.DataFrame:
    """Pairs the rows in which the column `across` is `first` with those in which it is `second`.

    The result has the second's columns, and the value of each side and their `difference`, second less first. Across
    conditions that is a pair's margin. A row with no partner, or with no value on one side, is left out.
    """
    rows = rows.dropna(subset=value)
    key = [name for name in _ROW_KEY if name in rows and name != across]
    of_both = [name for name in ("content", "estimated") if name in rows]
    first_rows = rows.loc[rows[across] == first, [*key, value, *of_both]]
    second_rows = rows[rows[across] == second].drop(columns=across)
    paired = second_rows.merge(first_rows, on=key, suffixes=("", " of first"))

    paired["first"] = paired.pop(f"{value} of first")
    paired["second"] = paired[value]
    paired["difference"] = paired["second"] - paired["first"]
    if "content" in rows:
        paired["first_content"] = paired.pop("content of first")
        paired["second_content"] = paired["content"]
        paired["content"] = content_of(paired[["first_content", "second_content"]])
    if "estimated" in rows:
        paired["estimated"] |= paired.pop("estimated of first")
    return paired


def compare(rows: pd.DataFrame, value: str, across: str, first: Any, second: Any) -> Estimate:
    """Returns the mean of the `differences`, with its paired test."""
    return paired_test(differences(rows, value, across, first, second))


def paired_test(paired: pd.DataFrame) -> Estimate:
    """Returns the mean of the column `second` less `first`, with Cohen's d over the two sides' pooled SD."""
    paired = distinct(paired)
    result = estimate(paired.assign(difference=paired["second"] - paired["first"]), "difference")
    if math.isnan(result.p):
        return result
    pooled_sd = math.sqrt((paired["first"].var() + paired["second"].var()) / 2)
    is_exact = result.n_units == result.n  # the paired t holds in small samples, where a robust one is only near
    return replace(result, d=result.value / pooled_sd, note="" if is_exact else result.note)


def count_estimated(rows: pd.DataFrame) -> int | None:
    return int(rows["estimated"].sum()) if "estimated" in rows else None


def note_if_few(n_units: int) -> str:
    return TOO_FEW if n_units < FEW else ""


def _mean(values: np.ndarray, unit: np.ndarray, stratum: np.ndarray) -> Estimate:
    """Returns the mean of the strata's means. `unit` and `stratum` number each value's, from 0."""
    if not len(values):
        return Estimate(note="not defined: fewer than two items")

    sizes = np.bincount(stratum)
    means = np.bincount(stratum, values) / sizes
    units_in = pd.Series(unit).groupby(stratum).nunique().to_numpy()
    n_units = int(unit.max()) + 1
    result = Estimate(float(means.mean()), n=len(values), n_units=n_units)
    if len(values) < 2:
        return replace(result, note="not defined: fewer than two items")
    if units_in.min() < 2:
        return replace(result, note="not defined: one source sentence")

    # What each value adds to the error. A stratum's own mean fits it too well, which the root makes up for.
    weights = np.sqrt(units_in / (units_in - 1)) / sizes / len(sizes)
    influence = np.zeros((n_units, len(sizes)))
    np.add.at(influence, (unit, stratum), (values - means[stratum]) * weights[stratum])
    se = float(np.linalg.norm(influence.sum(1)))
    if math.isnan(se):
        return replace(result, note="not defined: a value is missing")
    if se <= max(ROUNDING * np.abs(values).max(), 1e-14) / len(values):
        why = "zero variance" if values.any() else "the two sides are identical"
        return replace(result, note=f"not defined: {why}").with_error(0.0, n_units - 1)
    variances = (influence**2).sum(0)
    df = min(variances.sum() ** 2 / (variances**2 / (units_in - 1)).sum(), n_units - 1)
    return replace(result, note=note_if_few(units_in.min())).with_error(se, float(df))

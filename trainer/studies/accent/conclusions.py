"""From a difference between two models to a conclusion, which holds it against a control of equal skill."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from trainer.config.evaluate import AccentOptions
from trainer.corpora.items import ENGLISH, SIDES
from trainer.stats.estimates import ALPHA, FEW, POWER, Estimate
from trainer.stats.inference import adjust, conclude, credit, items_needed
from trainer.studies.accent.controls import Controls
from trainer.studies.statistics import Row

EQUAL_SKILL = 0.05
_FEWEST_FOR_A_GUESS = 10
_COLUMNS = (
    "model reference construction n difference ci_low ci_high controlled conclusion reason detectable method p "
    "p_adjusted share_difference controlled_ci_low controlled_ci_high controlled_p control skill_gap n_english n_other "
    "control_miss origin n_units ci90_low ci90_high smallest_effect n_needed"
).split()


@dataclass(frozen=True)
class Comparison:
    """One model against its reference, on one construction."""

    controls: Controls
    model: str
    reference: str
    origin: str = ""  # of the sentences that count, or '' for all

    @property
    def units(self) -> pd.DataFrame:
        units = self.controls.preferences.units
        return units[units["origin"] == self.origin] if self.origin else units


def conclusion_table(family: Sequence[Comparison], options: AccentOptions) -> pd.DataFrame:
    """Returns a row for each comparison. They are one family for Holm's correction.

    Noisy copies are scored for those whose difference is significant, and whose models differ in skill.
    """
    plain = pd.DataFrame(map(_plain_difference, family), columns=[*_COLUMNS, "se"])
    plain = adjust(plain.assign(family=""), ["family"])
    strictest = ALPHA / max(1, plain["p"].count())  # of Holm's bounds, which a family's smallest p must pass
    plain["detectable"] = plain["se"] * (stats.norm.isf(strictest / 2) + stats.norm.ppf(POWER))

    rows = []
    for comparison, row in zip(family, plain.to_dict("records"), strict=True):
        row = {str(column): cell for column, cell in row.items()}
        doubt = _plain_doubt(row, comparison)
        if not doubt:
            row |= _controlled_difference(row, comparison)
            is_confirmed = row["controlled_p"] < ALPHA and row["controlled"] * row["difference"] > 0
            doubt = "" if is_confirmed else "skill"
        smallest = options.smallest_ratio if row["method"] == "corpus_ratio" else options.smallest_effect
        rows.append(row | concluded(row, doubt, smallest))
    return pd.DataFrame(rows, columns=_COLUMNS)


def concluded(row: Row, doubt: str, smallest: float) -> Row:
    """Returns a row's conclusion and its reason. `doubt` is why its difference may not be real, or ''."""
    is_tested = doubt not in ("no_original", "too_few")
    ci90 = (row["ci90_low"], row["ci90_high"]) if is_tested else (math.nan, math.nan)
    conclusion = conclude(not doubt, row["controlled"], ci90, smallest)
    reason = {"accent": "confirmed", "reverse": "confirmed", "absent": "equivalent"}.get(conclusion, doubt or "small")

    needed = math.nan
    if conclusion == "inconclusive" and is_tested:
        needed = items_needed(row["n"], row["detectable"], smallest)
    elif doubt == "too_few" and row["n_units"] >= _FEWEST_FOR_A_GUESS:
        # A rougher count, from the width of the interval, and no less than it takes to pass the floor.
        detectable = (row["ci_high"] - row["ci_low"]) / 2 * (1 + stats.norm.ppf(POWER) / stats.norm.isf(ALPHA / 2))
        needed = items_needed(row["n"], max(detectable, smallest * math.sqrt(FEW / row["n_units"])), smallest)
    if not needed > row["n"]:  # a run that is large enough already is in doubt for another reason
        needed = math.nan
    return {"conclusion": conclusion, "reason": reason, "smallest_effect": smallest, "n_needed": needed}


def _plain_difference(comparison: Comparison) -> Row:
    preferences = comparison.controls.preferences
    units = comparison.units
    skill = preferences.skill(comparison.model)
    reference_skill = preferences.skill(comparison.reference)
    n_sources = units.groupby("original")["source_id"].nunique()
    originals = SIDES if preferences.has_originals else [""]
    row: dict[str, Any] = {
        "model": comparison.model,
        "reference": comparison.reference,
        "origin": comparison.origin,
        "construction": preferences.construction,
        "method": preferences.measure,
        "control": "",
        "n": len(units),
        "n_english": int((units["original"] == ENGLISH).sum()),
        "n_other": int((units["original"] != ENGLISH).sum()),
        "n_units": min(n_sources.get(original, 0) for original in originals),
        "skill_gap": (skill - reference_skill) / max(abs(skill), abs(reference_skill)),
    }
    if units.empty:
        return row

    values = preferences.values([comparison.model, comparison.reference], units)
    difference = preferences.preference(values, [1, -1], units)
    row |= difference.cells("difference") | _ci90(difference)
    if not preferences.is_ratio:
        row["share_difference"] = preferences.preference(credit(values), [1, -1], units).value
    if row["n_units"] >= FEW:
        row["p"] = 1.0 if math.isnan(difference.p) else difference.p  # with no variance there is nothing to find
        row["se"] = difference.se
    return row


def _plain_doubt(row: Row, comparison: Comparison) -> str:
    """Returns why a difference cannot be an accent whatever a control says, or ''."""
    if not comparison.controls.preferences.has_originals:
        return "no_original"
    if math.isnan(row["p_adjusted"]) or math.isnan(row["skill_gap"]):
        return "too_few"
    if row["p_adjusted"] >= ALPHA:
        return "not_significant"
    if row["share_difference"] * row["difference"] < 0:
        return "shares_disagree"
    return ""


def _controlled_difference(row: Row, comparison: Comparison) -> Row:
    """Returns the difference with noisy copies' mean in the better model's place. Equal skills need none."""
    if abs(row["skill_gap"]) <= EQUAL_SKILL:
        plain = Estimate(row["difference"], row["ci_low"], row["ci_high"])
        return plain.columns("controlled") | {"controlled_p": row["p"]}

    model_is_weaker = row["skill_gap"] < 0
    better = comparison.reference if model_is_weaker else comparison.model
    weaker = comparison.model if model_is_weaker else comparison.reference
    copies = comparison.controls.matching(better, weaker)
    names = [copy.model for copy in copies]

    preferences = comparison.controls.preferences
    units = comparison.units
    sign = 1 if model_is_weaker else -1
    weights = [sign] + [-sign / len(copies)] * len(copies)
    difference = preferences.preference(preferences.values([weaker, *names], units), weights, units)
    # The weaker model is one more draw like the copies, so their variance counts for it and for their mean.
    by_copy = [preferences.preference(preferences.values([name], units), [1], units).value for name in names]
    controlled = difference.with_variance(np.var(by_copy, ddof=1) * (1 + 1 / len(copies)), len(copies) - 1)

    miss = np.mean([preferences.skill(name) for name in names]) / preferences.skill(weaker) - 1
    cells = {"controlled_p": controlled.p, "control": copies[0].label, "control_miss": miss}
    return cells | controlled.columns("controlled") | _ci90(controlled)


def _ci90(difference: Estimate) -> Row:
    low, high = difference.ci90
    return {"ci90_low": low, "ci90_high": high}

"""From a difference between two models to a verdict, which holds it against a control of equal skill."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from trainer.stats.estimates import ALPHA, FEW
from trainer.stats.inference import adjust, credit
from trainer.stats.units import count_units
from trainer.studies.accent.controls import NoisyCopy
from trainer.studies.accent.preferences import ConstructionScores

EQUAL_SKILL = 0.05
_POWER = 0.8
_COLUMNS = (
    "model reference construction n difference ci_low ci_high controlled verdict detectable method p p_adjusted "
    "share_difference controlled_ci_low controlled_ci_high controlled_p control skill_gap n_english n_other "
    "control_miss origin n_units ci90_low ci90_high"
).split()


@dataclass
class Comparison:
    """One model against its reference, on one construction."""

    scores: ConstructionScores
    model: str
    reference: str
    origin: str = ""  # of the sentences that count, or '' for all
    plain: dict[Any, Any] = field(default_factory=dict)  # the difference and its test, from `measure_differences`
    copies: Sequence[NoisyCopy] = ()  # of the better model, where the difference needs a control

    @property
    def units(self) -> pd.DataFrame:
        units = self.scores.units
        return units[units["origin"] == self.origin] if self.origin else units

    @property
    def better_and_weaker(self) -> tuple[str, str]:
        return (self.reference, self.model) if self.plain["skill_gap"] < 0 else (self.model, self.reference)

    @property
    def needs_control(self) -> bool:
        return _verdict_without_control(self) is None and abs(self.plain["skill_gap"]) > EQUAL_SKILL

    def values(self, models: Sequence[str]) -> pd.DataFrame:
        return self.scores.values(models).loc[self.units.index]


def measure_differences(family: Sequence[Comparison]) -> None:
    """Gives each comparison its plain difference, with no control. They are one family for Holm's correction."""
    table = adjust(
        pd.DataFrame(map(_plain_difference, family), columns=[*_COLUMNS, "se"]).assign(family=""), ["family"]
    )
    # The smallest p of a family must pass the strictest of Holm's bounds.
    bound = ALPHA / max(1, table["p"].count())
    table["detectable"] = table["se"] * (stats.norm.isf(bound / 2) + stats.norm.ppf(_POWER))
    for comparison, row in zip(family, table.to_dict("records"), strict=True):
        comparison.plain = row


def verdict_table(family: Sequence[Comparison]) -> pd.DataFrame:
    """Returns a row for each comparison. Those that need a control must have their copies by now."""
    return pd.DataFrame([comparison.plain | _verdict(comparison) for comparison in family], columns=_COLUMNS)


def _plain_difference(comparison: Comparison) -> dict[str, Any]:
    scores, units, models = comparison.scores, comparison.units, [comparison.model, comparison.reference]
    english, (ours, theirs) = units["english"].to_numpy(), map(scores.skill, models)
    row: dict[str, Any] = {"model": comparison.model, "reference": comparison.reference, "origin": comparison.origin}
    row |= {"construction": scores.pairs.name, "method": scores.measure, "control": ""}
    row |= {"n": len(units), "n_english": int(english.sum()), "n_other": int((~english).sum())}
    sources = units["source_id"].to_numpy()
    directions = [english, ~english] if scores.has_originals else [~english]
    row["n_units"] = min(count_units(sources[inside]) for inside in directions)  # in the scarcer direction
    row["skill_gap"] = (ours - theirs) / max(abs(ours), abs(theirs))
    if units.empty:
        return row
    values = comparison.values(models)
    difference = scores.preference(values, [1, -1])
    if not scores.is_ratio:
        row["share_difference"] = scores.preference(values.apply(credit), [1, -1]).value
    row |= {"difference": difference.value, "ci_low": difference.ci_low, "ci_high": difference.ci_high}
    row |= {"ci90_low": difference.ci90[0], "ci90_high": difference.ci90[1]}
    if row["n_units"] >= FEW:
        # With no variance there is no test, and no difference to find either.
        row |= {"p": 1.0 if math.isnan(difference.p) else difference.p, "se": difference.se}
    return row


def _verdict_without_control(comparison: Comparison) -> str | None:
    """Returns the verdict, or None where it depends on the controlled difference."""
    row = comparison.plain
    if not comparison.scores.has_originals:
        return ""
    if math.isnan(row["p_adjusted"]) or math.isnan(row["skill_gap"]):
        return "too_few"
    if row["p_adjusted"] >= ALPHA or row["share_difference"] * row["difference"] < 0:
        return "none"
    return None


def _verdict(comparison: Comparison) -> dict[str, Any]:
    if (verdict := _verdict_without_control(comparison)) is not None:
        return {"verdict": verdict}
    row = comparison.plain
    if comparison.needs_control:
        control = _controlled_difference(comparison)
    else:
        control = {"controlled": row["difference"], "controlled_p": row["p"]}
        control |= {"controlled_ci_low": row["ci_low"], "controlled_ci_high": row["ci_high"]}
    if control["controlled_p"] < ALPHA and control["controlled"] * row["difference"] > 0:
        return control | {"verdict": "accent" if row["difference"] > 0 else "reverse"}
    return control | {"verdict": "skill"}


def _controlled_difference(comparison: Comparison) -> dict[str, Any]:
    """Returns the difference with the copies' mean in the better model's place."""
    scores = comparison.scores
    copies = [copy.model for copy in comparison.copies]
    _, weaker = comparison.better_and_weaker
    values = comparison.values([weaker, *copies])
    sign = 1 if weaker == comparison.model else -1
    difference = scores.preference(values, [sign, *[-sign / len(copies)] * len(copies)])
    # The weaker model is one more draw like the copies, so their variance counts for it and for their mean.
    by_copy = [scores.preference(values[[copy]], [1]).value for copy in copies]
    controlled = difference.with_variance(np.var(by_copy, ddof=1) * (1 + 1 / len(copies)), len(copies) - 1)
    return {
        "controlled": controlled.value,
        "controlled_ci_low": controlled.ci_low,
        "controlled_ci_high": controlled.ci_high,
        "ci90_low": controlled.ci90[0],
        "ci90_high": controlled.ci90[1],
        "controlled_p": controlled.p,
        "control": comparison.copies[0].label,
        "control_miss": np.mean([scores.skill(copy) for copy in copies]) / scores.skill(weaker) - 1,
    }

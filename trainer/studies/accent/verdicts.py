"""From a difference to a verdict: every difference is held against a control of equal skill."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from trainer.stats.inference import ALPHA, FEW, adjust, bootstrap_test, clustered_test, credit
from trainer.studies.accent.controls import Controls, Copy
from trainer.studies.accent.evidence import Evidence, Reading, side_by_side
from trainer.studies.scores import Scores

EQUAL_SKILL = 0.05
_POWER = 0.8
VERDICT_COLUMNS = (
    "model reference construction n difference ci_low ci_high controlled verdict detectable method p p_adjusted "
    "share_difference controlled_ci_low controlled_ci_high controlled_p control skill_gap n_english n_other"
).split()
SKILL_COLUMNS = (
    "model construction auc log_prob_per_character preference corpus_rate ci_low ci_high method copy_of copy"
).split()
Row = dict[str, Any]


class Trial:
    """One construction, under the models that share a score."""

    def __init__(self, evidence: Evidence, method: str, models: Sequence[str], scores: Scores, seed: int) -> None:
        self.evidence, self._seed = evidence, seed
        self.method = "corpus_ratio" if evidence.is_ratio else method
        self.readings = {model: evidence.read(scores, model, method) for model in models}
        self.units = evidence.units.loc[side_by_side(self.readings).index]
        self._originals = pd.DataFrame({name: one.windows for name, one in self.readings.items()}).dropna().index
        self.controls = Controls(evidence, method, scores, self._originals, seed)

    def skill(self, reading: Reading) -> float:
        return self.evidence.skill(reading, self._originals)

    def plain(self, model: str, reference: str, units: pd.DataFrame) -> Row:
        values = self._values([self.readings[model], self.readings[reference]], units)
        english, sources = units["english"].to_numpy(), units["source_id"].to_numpy()
        counts = {"n": len(units), "n_english": int(english.sum()), "n_other": int((~english).sum())}
        row = {"model": model, "reference": reference, "construction": self.evidence.name, "method": self.method}
        if units.empty:
            return row | counts
        estimate, share = self.evidence.preference(values, [1, -1], self._seed), math.nan
        if self.evidence.is_ratio:
            test = bootstrap_test(estimate, len(units), FEW)
        else:
            test = clustered_test((values[0] - values[1]).to_numpy(), ~english, sources, self._seed)
            share = self.evidence.preference(values.apply(credit), [1, -1], self._seed).value
        found = {"difference": estimate.value, "ci_low": test.ci_low, "ci_high": test.ci_high}
        enough = not self.evidence.is_directed or min(counts["n_english"], counts["n_other"]) >= FEW
        # With no variance there is no test, and no difference to find either.
        tested = {"p": 1.0 if math.isnan(test.p) else test.p, "se": estimate.se} if enough and len(units) >= FEW else {}
        return row | counts | found | tested | {"share_difference": share}

    def judged(self, row: Row, units: pd.DataFrame, levels: Sequence[float]) -> Row:
        """`row` is the plain difference, with its Holm p."""
        model, reference = (self.readings[row[role]] for role in ("model", "reference"))
        ours, theirs = self.skill(model), self.skill(reference)
        row = row | {"skill_gap": (ours - theirs) / max(abs(ours), abs(theirs))}
        if not self.evidence.is_directed:
            return row | {"verdict": ""}
        if math.isnan(row["p_adjusted"]) or math.isnan(row["skill_gap"]):
            return row | {"verdict": "too_few"}
        if row["p_adjusted"] >= ALPHA or row["share_difference"] * row["difference"] < 0:
            return row | {"verdict": "none"}
        if abs(row["skill_gap"]) <= EQUAL_SKILL:
            control = {"controlled": row["difference"], "controlled_p": row["p"]}
            control |= {"controlled_ci_low": row["ci_low"], "controlled_ci_high": row["ci_high"]}
        elif ours < theirs:
            control = self._controlled(model, self.controls.matching(row["reference"], model, levels), units, 1)
        else:
            control = self._controlled(reference, self.controls.matching(row["model"], reference, levels), units, -1)
        holds = control["controlled_p"] < ALPHA and control["controlled"] * row["difference"] > 0
        return row | control | {"verdict": ("accent" if row["difference"] > 0 else "reverse") if holds else "skill"}

    def skills(self, rate: float) -> Iterator[Row]:
        rows: list[tuple[Row, Reading]]
        rows = [({"model": name, "copy_of": ""}, reading) for name, reading in self.readings.items()]
        for copy in self.controls.made.values():
            rows.append(({"model": copy.name, "copy_of": copy.of, "copy": copy.number}, copy.reading))
        for key, reading in rows if len(self.units) else ():
            values = self._values([reading], self.units)
            estimate = self.evidence.preference(values, [1], self._seed)
            yield key | {
                "construction": self.evidence.name,
                "auc": self.evidence.auc(values[0]),
                "log_prob_per_character": self.skill(reading),
                "preference": estimate.value,
                "corpus_rate": rate,
                "ci_low": estimate.ci_low,
                "ci_high": estimate.ci_high,
                "method": self.method,
            }

    def _controlled(self, weaker: Reading, copies: Sequence[Copy], units: pd.DataFrame, sign: int) -> Row:
        """The copies' mean takes the better model's place. `sign` is 1 where that is the reference."""
        values, count = self._values([weaker, *(copy.reading for copy in copies)], units), len(copies)
        estimate = self.evidence.preference(values, [sign, *[-sign / count] * count], self._seed)
        means = [self.evidence.preference(values[[place]], [1], self._seed).value for place in values.columns[1:]]
        sampling, between = estimate.se**2, np.var(means, ddof=1) * (1 + 1 / count)
        # Satterthwaite's degrees of freedom, since a variance from three copies is itself rough.
        freedom = (sampling + between) ** 2 / (sampling**2 / (len(units) - 1) + between**2 / (count - 1))
        spread = stats.t(freedom, estimate.value, math.sqrt(sampling + between))
        low, high = spread.interval(1 - ALPHA)
        return {
            "controlled": estimate.value,
            "controlled_ci_low": low,
            "controlled_ci_high": high,
            "controlled_p": 2 * min(spread.cdf(0), spread.sf(0)),
            "control": copies[0].name,
            "control_miss": np.mean([self.skill(copy.reading) for copy in copies]) / self.skill(weaker) - 1,
        }

    def _values(self, readings: Sequence[Reading], units: pd.DataFrame) -> pd.DataFrame:
        return side_by_side(readings).loc[units.index]


@dataclass(frozen=True)
class Comparison:
    trial: Trial
    model: str
    reference: str
    origin: str = ""  # of the sentences that count, or '' for all

    @property
    def units(self) -> pd.DataFrame:
        units = self.trial.units
        return units[units["origin"] == self.origin] if self.origin else units


def judge(comparisons: Sequence[Comparison], levels: Sequence[float]) -> pd.DataFrame:
    """A row for each. Together they are one family for Holm's correction."""
    rows = [one.trial.plain(one.model, one.reference, one.units) for one in comparisons]
    columns = [*VERDICT_COLUMNS, "control_miss", "origin", "se", "family"]
    plain = adjust(
        pd.DataFrame(rows, columns=columns).assign(origin=[one.origin for one in comparisons], control="", family=""),
        ["family"],
    )
    # The smallest p of a family must pass the strictest of Holm's bounds.
    bound = ALPHA / max(1, plain["p"].count())
    plain["detectable"] = plain["se"] * (stats.norm.isf(bound / 2) + stats.norm.ppf(_POWER))
    found: list[Mapping[Any, Any]] = plain.to_dict("records")
    judged = [one.trial.judged(dict(row), one.units, levels) for one, row in zip(comparisons, found, strict=True)]
    return pd.DataFrame(judged, columns=columns[:-2])

"""The accent study: English-like forms against the others, in matched pairs and in natural sentences."""

import math
from collections.abc import Sequence

import pandas as pd

from trainer.corpora.items import Item
from trainer.errors import ClozeprobeError
from trainer.runs.job import Results
from trainer.stats.inference import FEW
from trainer.studies.accent import statistics
from trainer.studies.accent.evidence import PAIR_SCORES, Evidence
from trainer.studies.accent.material import DIRECTIONS, read_material
from trainer.studies.accent.page import page
from trainer.studies.accent.verdicts import SKILL_COLUMNS, Comparison, Trial, judge
from trainer.studies.base import Study
from trainer.studies.scores import Scores

_POOR_MATCH = 0.15


class Accent(Study):
    uses = ("limit",)
    compared = (*Study.compared, "ratios", "verdicts", "origins", "skill")
    page = staticmethod(page)

    def items(self) -> list[Item]:
        self._material = material = read_material(self.settings, self.intake)
        forms = {(name, site.english_like) for name, site in material.natural}
        if not material.pairs and not any((name, not form) in forms for name, form in forms):
            self.intake.report()
            raise ClozeprobeError(
                "These sentences give no pair, and no construction in both its forms. Give more data, "
                "another --language, or other --accent.constructions."
            )
        self._pairs = material.table()
        for name in material.kinds:
            self._count_directions(name)
        return material.items(self.settings.context)

    def methods(self, items: Sequence[Item]) -> list[str]:
        chosen = self.settings.methods
        if chosen is None:
            chosen = ["pll_word_l2r", "causal"] if self._material.natural else []
        # The corpus ratio is made of `target`, and the verdict of a pair score.
        needed = [*["target"] * any(item.target for item in items), *PAIR_SCORES]
        return list(dict.fromkeys([*chosen, *needed]))

    def named_methods(self) -> list[str]:
        return [method for method in super().named_methods() if method not in PAIR_SCORES]  # each model gets its own

    def analyse(self, scored: Scores) -> Results:
        material, settings = self._material, self.settings
        reference = str(settings.reference if settings.reference in scored.models else scored.models[0])
        if (wanted := settings.reference or settings.models[0]) != reference and len(scored.models) > 1:
            self.intake.caution(f"{wanted} has no scores, so the reference is {reference}.")
        tables = statistics.analyse(scored.table, self._pairs.set_index("item_id"), reference, settings.seed)
        tables |= {"matched_pairs": self._pairs} | self._verdicts(scored, reference)
        if tables["pairs"].empty and tables["ratios"].empty:
            self.intake.report()
            raise ClozeprobeError("No pair has both its scores under every model, so there is no result.")
        facts = {"constructions": material.kinds, "english_forms": material.forms, "reference": reference}
        results = Results(tables, facts=facts)
        for row in tables["ratios"].to_dict("records"):
            results.log(row["model"], f"target/{row['group']}/ratio", row["ratio"])
        for row in tables["skill"].query("copy_of == ''").to_dict("records"):
            for measure in ("preference", "log_prob_per_character"):
                results.log(row["model"], f"{row['construction']}/{measure}", row[measure])
        return results

    def _verdicts(self, scored: Scores, reference: str) -> dict[str, pd.DataFrame]:
        material, levels = self._material, self.settings.accent.noise
        trials, comparisons = [], []
        for method in PAIR_SCORES:
            if not (models := [model for model in scored.models if method in scored.methods[model]]):
                continue
            # A masked and a causal score are not on one scale, so each kind of model has its own reference.
            base = reference if reference in models else models[0]
            if base != reference and len(models) > 1:
                self.intake.caution(f"{reference} has no {method} score, so for that the reference is {base}.")
            for name in material.kinds:
                evidence = Evidence(name, material, self._items)
                trials.append(trial := Trial(evidence, method, models, scored, self.settings.seed))
                comparisons += [Comparison(trial, model, base) for model in models if model != base]
                for level in levels if len(trial.units) else ():
                    best = max(models, key=lambda model: trial.skill(trial.readings[model]))
                    trial.controls.copy(best, level, 1)
        tables = {"verdicts": judge(comparisons, levels).drop(columns="origin")}
        apart = [
            Comparison(whole.trial, whole.model, whole.reference, origin)
            for whole in comparisons
            if len(origins := sorted(set(whole.units["origin"]) - {""})) > 1
            for origin in origins
        ]
        if apart:
            tables["origins"] = judge(apart, levels)
        for row in pd.concat(tables.values()).query(f"abs(control_miss) > {_POOR_MATCH}").to_dict("records"):
            self.intake.caution(
                f"{row['construction']}: the copies {row['control']} miss the weaker model's skill by "
                f"{abs(row['control_miss']):.0%}, so the control is rough. Try other values of --accent.noise."
            )
        skills = [row for one in trials for row in one.skills(material.rates.get(one.evidence.name, math.nan))]
        return tables | {"skill": pd.DataFrame(skills, columns=SKILL_COLUMNS).astype({"copy": "Int64"})}

    def _count_directions(self, name: str) -> None:
        directions = self._pairs.loc[self._pairs["construction"] == name, "direction"]
        counts = {direction: int((directions == direction).sum()) for direction in DIRECTIONS}
        self.intake.counts[name] |= {f"scored: {direction}": count for direction, count in counts.items()}
        if sum(counts.values()) and min(counts.values()) < FEW:
            self.intake.log.notices.append(
                f"{name}: {' and '.join(f'{count} pairs {way}' for way, count in counts.items())}. A model favours "
                f"any original over its edit, and under {FEW} pairs cannot offset that, so each direction stands alone."
            )

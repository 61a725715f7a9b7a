"""The accent study: it reads pairs, has them scored, scores the controls that they call for, and judges."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from trainer.corpora.cells import with_own_columns
from trainer.corpora.items import DIRECTION_OF, Item
from trainer.errors import ClozeprobeError
from trainer.inputs.items import check_contexts
from trainer.pairs.margins import PAIR_SCORES
from trainer.pairs.sets import PairSet, sample_sets
from trainer.runs.job import Results
from trainer.stats.estimates import FEW
from trainer.stats.units import repeats_notice
from trainer.studies.accent import statistics
from trainer.studies.accent.conclusions import with_conclusions
from trainer.studies.accent.controls import Controls, NoisyCopy
from trainer.studies.accent.page import page
from trainer.studies.accent.preferences import ConstructionScores
from trainer.studies.accent.verdicts import Comparison, measure_differences, verdict_table
from trainer.studies.base import Study
from trainer.studies.scores import Scores

_SKILL_COLUMNS = (
    "model construction auc log_prob_per_character preference corpus_rate ci_low ci_high method copy_of copy".split()
)
_POOR_MATCH = 0.15


class AccentStudy(Study):
    uses = ("limit",)
    wandb_tables = (*Study.wandb_tables, "ratios", "verdicts", "origins", "skill")
    page = staticmethod(page)

    def read_items(self) -> list[Item]:
        settings, options, inputs = self.settings, self.settings.accent, self.inputs
        found = inputs.pair_sets(options.constructions, settings.seed, options.translated)
        if inputs.sources[0].is_table:
            found = [self._checked_table(one) for one in found]
        else:
            inputs.use(rule=settings.rule == "strict", context=True, accent=True)
            check_contexts((site.context for built in found for site in built.natural), settings, inputs)
        self._sets = sample_sets([self._sampled(one) for one in found], settings.limit, settings.limit, settings.seed)
        if settings.prompt or settings.in_chat:
            self._sets = [self._prompted(one) for one in self._sets]
        if not any(one.pairs or len({site.english_like for site in one.natural}) == 2 for one in self._sets):
            inputs.report()
            raise ClozeprobeError(
                "These sentences give no pair, and no construction in both its forms. Give more data, "
                "another --language, or other --accent.constructions."
            )
        self._counted = [one.without_repeats() for one in self._sets]  # every row is scored, and these are analysed
        inputs.log.notices.append(repeats_notice(sum(one.units.repeats for one in self._sets), "pair(s)"))
        for one in self._counted:
            self._count_directions(one)
        sides = [item for one in self._sets for item in one.pair_items()]
        return sides + [item for one in self._sets for item in one.natural_items()]

    def methods(self) -> list[str]:
        chosen = self.settings.methods
        if chosen is None:
            # A control has no window, so it needs a score of whole sentences.
            whole = any(one.natural or any(pair.control for pair in one.pairs) for one in self._sets)
            chosen = ["pll_word_l2r", "causal"] if whole else []
        # The corpus ratio is made of `target`, and the verdict of a pair score.
        for_ratios = ["target"] if any(item.target for item in self.items) else []
        return list(dict.fromkeys([*chosen, *for_ratios, *PAIR_SCORES]))

    def required_methods(self) -> list[str]:
        return [method for method in super().required_methods() if method not in PAIR_SCORES]  # each model has one

    def score_more(self, scores: Scores) -> None:
        """Tests each plain difference, and scores noisy copies for those that are significant."""
        self._reference = self.settings.reference or self.settings.models[0]
        levels = self.settings.accent.noise
        self._controls: dict[ConstructionScores, Controls] = {}
        comparisons = []
        for construction in self._by_method(scores):
            self._controls[construction] = controls = Controls(construction, self.score)
            # An accent is a difference from the reference, so no other model can stand in for it.
            if self._reference in construction.models:
                others = [model for model in construction.models if model != self._reference]
                comparisons += [Comparison(construction, model, self._reference) for model in others]
            for level in levels if len(construction.units) else ():
                controls.add(NoisyCopy(max(construction.models, key=construction.skill), level, 1))
        by_origin = [
            replace(comparison, origin=origin)
            for comparison in comparisons
            if len(origins := sorted(set(comparison.units["origin"]) - {""})) > 1
            for origin in origins
        ]
        self._families = {"verdicts": comparisons} | ({"origins": by_origin} if by_origin else {})
        for family in self._families.values():
            measure_differences(family)
            for one in (one for one in family if one.needs_control):
                one.copies = self._controls[one.scores].matching(*one.better_and_weaker, levels)

    def analyse(self, scores: Scores) -> Results:
        counted = pd.concat([one.table for one in self._counted]).set_index("item_id")
        tables = statistics.analyse(scores.table, counted, self._reference, self.settings.seed)
        if tables["pairs"].empty and tables["ratios"].empty:
            self.inputs.report()
            raise ClozeprobeError("No pair has both its scores under every model, so there is no result.")
        verdicts = {
            name: with_conclusions(verdict_table(family), self.settings.accent)
            for name, family in self._families.items()
        }
        for row in pd.concat(verdicts.values()).query(f"abs(control_miss) > {_POOR_MATCH}").to_dict("records"):
            self.inputs.caution(
                f"{row['construction']}: the copies {row['control']} miss the weaker model's skill by "
                f"{abs(row['control_miss']):.0%}, so the control is rough. Try other values of --accent.noise."
            )
        verdicts["verdicts"] = verdicts["verdicts"].drop(columns="origin")
        skill = pd.DataFrame(self._skill_rows(), columns=_SKILL_COLUMNS).astype({"copy": "Int64"})

        pairs = pd.concat([one.table for one in self._sets], ignore_index=True).drop(columns="original")
        pairs = with_own_columns(pairs, [pair.cells for one in self._sets for pair in one.pairs])
        results = Results(tables | {"matched_pairs": pairs} | verdicts | {"skill": skill})
        results.facts["constructions"] = {one.name: one.kind for one in self._sets}
        results.facts["english_forms"] = {one.name: one.english_form for one in self._sets}
        results.facts["reference"] = self._reference
        for row in tables["ratios"].to_dict("records"):
            results.log(row["model"], f"target/{row['group']}/ratio", row["ratio"])
        for row in skill.query("copy_of == ''").to_dict("records"):
            for measure in ("preference", "log_prob_per_character"):
                results.log(row["model"], f"{row['construction']}/{measure}", row[measure])
        return results

    def _checked_table(self, found: PairSet) -> PairSet:
        inputs = self.inputs
        inputs.used |= {f"accent.{key}" for key in "constructions max_pairs max_words noise smallest_effect".split()}
        inputs.use_columns("context")
        if any(pair.context for pair in found.pairs):
            inputs.used.add("context")
            if not (self.settings.context or self.settings.prompt):
                inputs.notice("The context column is shown to the models only with --context.")
        if found.differ_in_length:
            inputs.caution(
                f"{found.name}: the two sides of most pairs differ in length. A longer side loses nats for each extra "
                "piece, so tokenizers that cut the words differently can differ with no accent."
            )
        if all(pair.original for pair in found.pairs):
            return found
        if any(pair.original for pair in found.pairs):
            inputs.caution(f"{found.name}: only some files have an `original` column, and a verdict needs it in all.")
        return replace(found, pairs=[replace(pair, original="") for pair in found.pairs])

    def _sampled(self, found: PairSet) -> PairSet:
        options = self.settings.accent
        short = replace(found.at_most_words(options.max_words), shows_context=self.settings.context)
        self.inputs.log.notices += found.warnings
        self.inputs.counts[found.name] = {f"skipped: {reason}": count for reason, count in found.skipped.items()} | {
            "pairs": len(found.pairs),
            "over_max_words": len(found.pairs) - len(short.pairs),
            "natural": len(found.natural),
        }
        return sample_sets([short], options.max_pairs, options.max_natural, self.settings.seed)[0]

    def _prompted(self, one: PairSet) -> PairSet:
        pairs, natural = one.pairs and self.prompted(one.pairs), one.natural and self.prompted(one.natural)
        return replace(one, pairs=pairs, natural=natural, shows_context=one.shows_context or bool(self.settings.prompt))

    def _count_directions(self, pairs: PairSet) -> None:
        counts = {direction: pairs.count(original) for original, direction in DIRECTION_OF.items()}
        scored = Counter(pair.direction for pair in pairs.pairs)
        self.inputs.counts[pairs.name] |= {f"scored: {direction}": scored[direction] for direction in counts}
        if sum(counts.values()) and min(counts.values()) < FEW:
            told = (
                f"{scored[way]} pairs {way}" + (f" (from {count} source(s))" if count < scored[way] else "")
                for way, count in counts.items()
            )
            self.inputs.log.notices.append(
                f"{pairs.name}: {' and '.join(told)}. A model "
                f"favours any original over its edit, and under {FEW} sources cannot offset that, so each direction "
                "stands alone."
            )

    def _by_method(self, scores: Scores) -> Iterator[ConstructionScores]:
        """Yields each construction under each kind of model, as the two kinds have no one scale."""
        for method in PAIR_SCORES:
            if models := [model for model in scores.models if method in self.methods_of[model]]:
                for pairs in self._counted:
                    yield ConstructionScores(pairs, method, models, scores, self.settings.seed)

    def _skill_rows(self) -> Iterator[dict[str, Any]]:
        for scores, controls in self._controls.items():
            for model in scores.models if len(scores.units) else ():
                yield {"model": model, "copy_of": ""} | scores.describe(model)
            for copy in controls.copies:
                yield {"model": copy.label, "copy_of": copy.of, "copy": copy.number} | scores.describe(copy.model)

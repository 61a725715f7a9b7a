"""The accent study: it reads pairs, has them scored, scores the controls that they call for, and concludes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from trainer.config.evaluate import AccentSettings
from trainer.corpora.cells import with_own_columns
from trainer.corpora.items import ENGLISH, OTHER, SIDES
from trainer.errors import ClozeprobeError
from trainer.inputs.items import check_contexts, prompts_use_context
from trainer.inputs.pairs import read_constructions
from trainer.pairs.margins import PAIR_SCORES
from trainer.pairs.table import at_most_words, count_sources, differ_in_length, distinct_pairs, pair_items, sample_pairs
from trainer.reporting.specs import select
from trainer.runs.job import Results
from trainer.runs.scoring import score_items
from trainer.runs.series import measures
from trainer.seeding import sample_evenly
from trainer.stats.estimates import FEW
from trainer.stats.units import repeats_notice
from trainer.studies.accent import statistics
from trainer.studies.accent.conclusions import Comparison, conclusion_table
from trainer.studies.accent.controls import Controls, NoisyCopy
from trainer.studies.accent.page import page
from trainer.studies.accent.preferences import Preferences
from trainer.studies.base import Study, Tables
from trainer.studies.scores import Scores

_SKILL = (
    "model construction auc log_prob_per_character preference corpus_rate ci_low ci_high method copy_of copy".split()
)
_MATCHED_PAIRS = "item_id construction source_id original initial person english other control context origin".split()
_POOR_MATCH = 0.15


class AccentStudy(Study[AccentSettings]):
    wandb_tables = (*Study.wandb_tables, "ratios", "verdicts", "origins", "skill")
    page = staticmethod(page)

    def read_items(self) -> pd.DataFrame:
        settings = self.settings
        options = settings.accent
        self._found = read_constructions(self.inputs, options.constructions, settings.seed, options.translated)
        pairs = self._found.pairs
        natural = self._found.natural
        if settings.context or prompts_use_context(settings):
            if not self.inputs.has_tables():
                check_contexts(natural, self.inputs)
        else:
            if self.inputs.has_tables() and (pairs["context"] != "").any():
                self.inputs.notice("The context column is shown to the models only with --context.")
            pairs = pairs.assign(context="")
            natural = natural.assign(context="")

        samples = [self._sampled(name, pairs, natural) for name in self._found.constructions.index]
        pairs = sample_pairs(pd.concat([pairs for pairs, _ in samples]), settings.limit, settings.seed)
        natural = _sample_natural(pd.concat([natural for _, natural in samples]), settings.limit, settings.seed)
        if pairs.empty and not (natural.groupby("construction")["original"].nunique() == 2).any():
            self.inputs.report()
            raise ClozeprobeError(
                "These sentences give no pair, and no construction in both its forms. Give more data, "
                "another --language, or other --accent.constructions."
            )
        self.inputs.log.notices.append(repeats_notice(len(pairs) - len(distinct_pairs(pairs)), "pair(s)"))
        for name in self._found.constructions.index:
            self._count_originals(name, pairs[pairs["construction"] == name])
        self._pairs = pairs
        return pd.concat([pair_items(pairs), natural], ignore_index=True)

    def methods(self) -> list[str]:
        chosen = self.settings.methods
        if chosen is None:
            # A control and a natural sentence have no window, so they need a score of whole sentences.
            are_all_sides = self.items["condition"].isin(SIDES).all()
            chosen = [] if are_all_sides else ["pll_word_l2r", "causal"]
        for_ratios = ["target"] if self.items["target"].notna().any() else []
        return list(dict.fromkeys([*chosen, *for_ratios, *PAIR_SCORES.values()]))

    def required_methods(self) -> list[str]:
        # Every model has one score of pairs, so none is told that it lacks the other.
        return [method for method in super().required_methods() if method not in PAIR_SCORES.values()]

    def analyse(self, items: pd.DataFrame, scores: Scores) -> Results:
        reference = self.settings.reference or self.settings.models[0]
        tables = statistics.analyse(scores.table, reference, self.settings.seed)
        if tables["pairs"].empty and tables["ratios"].empty:
            self.inputs.report()
            raise ClozeprobeError("No pair has both its scores under every model, so there is no result.")
        all_controls = list(self._controls(items, scores))
        tables["matched_pairs"] = self._matched_pairs()
        tables |= self._conclusions(all_controls, reference)
        tables["skill"] = self._skill_table(all_controls)

        results = Results(tables)
        results.facts["constructions"] = self._found.constructions["kind"].to_dict()
        results.facts["english_forms"] = self._found.constructions["english_form"].to_dict()
        results.facts["reference"] = reference
        for row in tables["ratios"].to_dict("records"):
            results.log(row["model"], f"target/{row['group']}/ratio", row["ratio"])
        for row in tables["skill"].query("copy_of == ''").to_dict("records"):
            for measure in ("preference", "log_prob_per_character"):
                results.log(row["model"], f"{row['construction']}/{measure}", row[measure])
        return results

    def headlines(self, tables: Tables) -> list[pd.DataFrame]:
        """Returns each construction's preference where both originals can be weighed, and its corpus ratio."""
        tests = select(tables["contrasts"], method=tuple(PAIR_SCORES.values()), first=OTHER, second=ENGLISH)
        orders = tuple(self._found.constructions.query("kind == 'order'").index)
        preferences = select(tests, analysis="preference", tier="main", group=orders)
        headlines = [
            measures(preferences, "preference for the English-like {group}", "difference", null=0),
            measures(tables["ratios"], "corpus ratio of {group}", "ratio", null=1),
        ]
        if preferences.empty:  # a model favours any original, but the same pairs can still show a change
            alone = select(tests, analysis="preference", tier="original")
            headlines.append(measures(alone, "preference in {group}", "difference"))
        return headlines

    def _sampled(self, name: str, pairs: pd.DataFrame, natural: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Returns the sample of one construction's pairs, and that of its natural sentences."""
        options = self.settings.accent
        described = self._found.constructions.loc[name].to_dict()
        pairs = pairs[pairs["construction"] == name]
        natural = natural[natural["construction"] == name]
        if described["kind"] == "order" and self.inputs.has_tables() and differ_in_length(pairs):
            self.inputs.caution(
                f"{name}: the two sides of most pairs differ in length. A longer side loses nats for each extra "
                "token, so tokenizers that cut the words differently can differ with no accent. For a corpus ratio, "
                "name a word of both sides in a column ratio_word."
            )
        if "" in set(pairs["original"]) and pairs["original"].nunique() > 1:
            self.inputs.caution(f"{name}: only some files have an `original` column, and a conclusion needs it in all.")
            pairs = pairs.assign(original="")

        short = at_most_words(pairs, options.max_words)
        counts = {f"skipped: {reason}": count for reason, count in described["skipped"].items()}
        counts |= {"pairs": len(pairs), "over_max_words": len(pairs) - len(short), "natural": len(natural)}
        self.inputs.counts[name] = counts
        self.inputs.log.notices += described["warnings"]
        seed = self.settings.seed
        return sample_pairs(short, options.max_pairs, seed), _sample_natural(natural, options.max_natural, seed)

    def _count_originals(self, name: str, pairs: pd.DataFrame) -> None:
        n_pairs = distinct_pairs(pairs)["original"].value_counts()
        n_sources = count_sources(pairs)
        notices = []
        for side in SIDES:
            count = int(n_pairs.get(side, 0))
            self.inputs.counts[name][f"scored: original {side}"] = count
            sources = f" (from {n_sources[side]} source(s))" if n_sources[side] < count else ""
            notices.append(f"{count} pairs whose original is {side}{sources}")
        if any(n_sources.values()) and min(n_sources.values()) < FEW:
            self.inputs.log.notices.append(
                f"{name}: {' and '.join(notices)}. A model favours any original over its edit, and under {FEW} sources "
                "cannot offset that, so each set stands alone."
            )

    def _controls(self, items: pd.DataFrame, scores: Scores) -> Iterator[Controls]:
        """Yields each construction's under each kind of model, as the two kinds have no one scale."""
        levels = self.settings.accent.noise
        for method in PAIR_SCORES.values():
            models = [model for model in scores.models if method in self.methods_of[model]]
            of_kind = replace(scores, table=scores.table[scores.table["model"].isin(models)])
            for name, kind in self._found.constructions["kind"].items() if models else ():
                own_items = items[items["construction"] == name]
                is_ratio = kind == "presence" and "target" in scores.table
                preferences = Preferences(str(name), own_items, of_kind, method, is_ratio, self.settings.seed)
                controls = Controls(preferences, self._score_copy, levels)
                for level in levels if len(preferences.units) else ():
                    controls.add(NoisyCopy(max(models, key=preferences.skill), level, 1))
                yield controls

    def _score_copy(self, model: str, items: pd.DataFrame, methods: Sequence[str]) -> Scores:
        """It gives no notices, which would repeat those of the model that it is a copy of."""
        return Scores.of(score_items(model, items, methods, self.settings, self.inputs, quiet=True), items)

    def _conclusions(self, all_controls: Sequence[Controls], reference: str) -> dict[str, pd.DataFrame]:
        comparisons = []
        for controls in all_controls:
            models = controls.preferences.models
            if reference in models:  # an accent is a difference from it, so no other model can stand in
                comparisons += [Comparison(controls, model, reference) for model in models if model != reference]
        by_origin = []
        for comparison in comparisons:
            origins = sorted(set(comparison.units["origin"]) - {""})
            if len(origins) > 1:
                by_origin += [replace(comparison, origin=origin) for origin in origins]

        tables = {"verdicts": conclusion_table(comparisons, self.settings.accent).drop(columns="origin")}
        if by_origin:
            tables["origins"] = conclusion_table(by_origin, self.settings.accent)
        for row in pd.concat(tables.values()).to_dict("records"):
            if abs(row["control_miss"]) > _POOR_MATCH:
                self.inputs.caution(
                    f"{row['construction']}: the copies {row['control']} miss the weaker model's skill by "
                    f"{abs(row['control_miss']):.0%}, so the control is rough. Try other values of --accent.noise."
                )
        return tables

    def _skill_table(self, all_controls: Sequence[Controls]) -> pd.DataFrame:
        rows = []
        for controls in all_controls:
            preferences = controls.preferences
            for model in preferences.models if len(preferences.units) else ():
                rows.append({"model": model, "copy_of": ""} | preferences.describe(model))
            for copy in controls.copies:
                key = {"model": copy.label, "copy_of": copy.of, "copy": copy.number}
                rows.append(key | preferences.describe(copy.model))
        table = pd.DataFrame(rows, columns=_SKILL).astype({"copy": "Int64"})
        return table.assign(corpus_rate=table["construction"].map(self._found.constructions["corpus_rate"]))

    def _matched_pairs(self) -> pd.DataFrame:
        """Returns the pairs that were scored, as a table that can be edited and given back."""
        pairs = self._pairs.assign(context=self._found.pairs["context"])
        optional = [column for column in ("original", "ratio_word") if (pairs[column] == "").all()]
        return with_own_columns(pairs[[*_MATCHED_PAIRS, "ratio_word"]].drop(columns=optional), pairs["cells"].tolist())


def _sample_natural(natural: pd.DataFrame, size: int | None, seed: int) -> pd.DataFrame:
    """Returns a seeded sample that takes evenly from each construction and form."""
    strata = natural.groupby(["construction", natural["original"] == ENGLISH])["item_id"]
    return natural[natural["item_id"].isin(sample_evenly((ids for _, ids in strata), size, seed))]

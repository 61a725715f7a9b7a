"""The pro-drop study: each model is asked how much it wants a pronoun in the slots before finite verbs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from scipy import special

from trainer.config.evaluate import ProDropSettings
from trainer.corpora.items import ALL
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.inputs.slots import LanguageSlots, read_slots
from trainer.models.model import LoadedModel
from trainer.reporting import specs
from trainer.runs.job import Job, Results, RunContext
from trainer.runs.scoring import score_slots
from trainer.runs.series import measures
from trainer.studies.prodrop.excess import SlotScores
from trainer.studies.prodrop.page import page
from trainer.studies.prodrop.table import CORPUS, pronoun_tables

_SLOTS = 1200  # for each language, unless --limit gives another number
_FEW_SEEN = 1 / 3  # of a language's subject pronouns

Output = tuple[str, dict[str, SlotScores]]  # a model, and its scores in each language


class ProDropStudy(Job[ProDropSettings, Output]):
    wandb_tables = ("pronouns", "word_tilts")
    interrupted_note = "The scores so far are in the cache."
    page = staticmethod(page)

    def read_data(self) -> None:
        settings = self.settings
        inputs = self.inputs
        inputs.resolve(nested=True)
        self._languages = []
        for code, sources in inputs.treebanks().items():
            language = read_slots(code, sources, settings.limit or _SLOTS, settings.seed, inputs.log)
            if self._can_be_scored(language):
                self._languages.append(language)
        inputs.report()
        if not self._languages:
            raise ClozeprobeError(
                "The data has no finite clause and subject pronoun to ask about. Give more text, and text that was "
                "first written in its language."
            )
        self._names = inputs.language_names([language.code for language in self._languages])
        self._caution_where_few_are_seen()
        for code, model in settings.prodrop.monolingual:
            if code not in self._names:
                hint = did_you_mean(code, self._names)
                raise ClozeprobeError(f"{model} is the reference for '{code}', which has no slots here. {hint}")

    def model_names(self) -> list[str]:
        monolingual = [model for _, model in self.settings.prodrop.monolingual]
        return list(dict.fromkeys([*self.settings.models, *monolingual]))

    def open_model(self, name: str) -> LoadedModel:
        from trainer.models.chat import in_chat

        model = in_chat(super().open_model(name), self.settings.in_chat, self.settings.system)
        model.refuse_if_it_reads_a_source("this study")
        if model.kind == "masked" and (reason := model.why_no_score("target")):
            raise ClozeprobeError(reason)
        return model

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        if not any(model.name in self.settings.models for model in models):
            raise ClozeprobeError("None of --models could be downloaded. Check the network, or give --models FOLDER.")
        for language in self._languages:
            yield language.code, language.words
            yield from language.slots[["text", "verb_group", "weight"]].itertuples(name=None)

    def facts(self) -> dict[str, Any]:
        return {"languages": self._names}

    def run_model(self, model: LoadedModel, context: RunContext) -> Output:
        languages = self._languages
        if model.name not in self.settings.models:
            codes = [code for code, name in self.settings.prodrop.monolingual if name == model.name]
            languages = [language for language in languages if language.code in codes]
        tables = score_slots(model.name, languages, self.settings, self.inputs)
        for language in languages:
            if not any(word in tables[language.code] for word in language.pronouns):
                self.inputs.caution(
                    f"{model.name} spells none of the pronouns of {self._names[language.code]} as one token, so it has "
                    "no rate there. A causal model needs no such thing."
                )
        return model.name, {code: SlotScores(model.kind, table) for code, table in tables.items()}

    def collect_results(self, outputs: list[Output], context: RunContext) -> Results:
        settings = self.settings
        scored = dict(outputs)
        models = [model for model in settings.models if model in scored]
        if not models:
            raise ClozeprobeError("Only references have scores, so there is no result. The notes above say why.")
        if settings.reference and settings.reference not in scored:
            self.inputs.caution(f"{settings.reference} has no scores, so no model is held against it.")
        tables = pronoun_tables(
            languages=self._languages,
            scored=scored,
            models=models,
            reference=settings.reference,
            monolingual=dict(settings.prodrop.monolingual),
            smallest=settings.prodrop.smallest_effect,
        )
        slots = [
            _slot_table(language, scores[language.code]).assign(model=model)
            for model, scores in scored.items()
            for language in self._languages
            if language.code in scores
        ]
        tables["slots"] = pd.concat(slots, ignore_index=True)
        tables["slots"].insert(0, "model", tables["slots"].pop("model"))
        if tables["slots"].empty:
            raise ClozeprobeError("No model can spell these languages' pronouns as single tokens. Try another model.")

        results = Results(tables, signatures=[context.record.signature(model, "prodrop") for model in scored])
        results.add_examples(tables["slots"])
        for row in tables["pronouns"].to_dict("records"):
            for name in ("excess", "tilt", "model_rate"):
                if row["model"] in scored and pd.notna(row[name]):
                    is_headline = name == "excess" and row["language"] == ALL
                    results.log(row["model"], f"pronouns/{row['language']}/{name}", row[name], charted=is_headline)
        return results

    def headlines(self, tables: Mapping[str, pd.DataFrame]) -> list[pd.DataFrame]:
        """Returns the tilt and the excess. Where a language has a reference, no row is against the corpus."""
        rows = tables["pronouns"]
        is_compared = rows["reference"] != CORPUS
        rows = rows[is_compared | ~is_compared.groupby(rows["language"]).transform("any")]
        by_language = specs.renamed(rows[rows["language"] != ALL], self._names, ["language"])
        pooled = specs.select(rows, language=ALL if len(self._names) > 1 else ())
        return [
            measures(pooled, "pronouns' excess over the languages", "excess", null=0),
            measures(by_language, "pronouns' tilt in {language}", "tilt", null=0),
            measures(by_language, "pronouns' excess in {language}", "excess", null=0),
        ]

    def _caution_where_few_are_seen(self) -> None:
        few = [
            f"{self._names[language.code]} ({language.n_pronoun_slots:,} of {language.attested.n_pronoun_subjects:,})"
            for language in self._languages
            if language.n_pronoun_slots < _FEW_SEEN * language.attested.n_pronoun_subjects
        ]
        if few:
            self.inputs.caution(
                f"Few subject pronouns stand just before their verb in {', '.join(few)}. The slots see only those."
            )

    def _can_be_scored(self, language: LanguageSlots) -> bool:
        """Tells the user what a language's slots are, and whether it has any."""
        code = language.code
        attested = language.attested
        if language.is_all_translated:
            self.inputs.caution(f"'{code}' is left out, as every sentence of it here is a translation.")
            return False
        if language.slots.empty or not language.pronouns:
            lacking = "finite clause" if language.slots.empty else "personal subject pronoun"
            self.inputs.caution(f"'{code}' has no {lacking} in this data, and is left out.")
            return False
        self.inputs.terminal.status(
            f"  {code}: {language.n_pronoun_slots:,} of {language.n_slots:,} slots hold a pronoun: "
            + ", ".join(language.pronouns)
        )
        if not attested.marks_pronouns:
            self.inputs.caution(f"No pronoun is marked as personal in '{code}', so every subject pronoun counts.")
        return True


def _slot_table(language: LanguageSlots, scores: SlotScores) -> pd.DataFrame:
    """Returns one model's rows of slots.csv in one language. A text has the slot in brackets."""
    pronouns = [word for word in language.pronouns if word in scores.table]
    slots = language.slots.loc[scores.table.index if pronouns else []]
    is_pronoun = slots["word"].isin(language.pronouns)
    texts = []
    for text, target, verb_group, holds_pronoun in zip(
        slots["text"], slots["target"], slots["verb_group"], is_pronoun, strict=True
    ):
        if scores.kind == "masked" or holds_pronoun:
            texts.append(f"{text[: target[0]]}[{text[slice(*target)]}]{text[target[1] :]}")
        else:
            texts.append(f"{text[: verb_group[0]]}[] {text[verb_group[0] :]}")
    table = slots[["source_id"]].assign(language=language.code, text=texts, is_pronoun=is_pronoun)
    table[["has_subject", "weight"]] = slots[["has_subject", "weight"]]
    if len(table):
        table["p_pronoun"] = special.expit(scores.log_odds(pronouns))
        table["form"] = scores.table[pronouns].idxmax(axis=1)
    return table.reset_index()

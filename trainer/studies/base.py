"""The base classes of the studies that score texts with frozen models."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

import pandas as pd

from trainer.config.evaluate import MethodSettings, ScoringSettings
from trainer.corpora.items import OVERALL, hashed_rows
from trainer.errors import ClozeprobeError
from trainer.inputs.items import with_prompts, with_windows
from trainer.models.model import LoadedModel
from trainer.models.translation import require_a_source
from trainer.progress import duration
from trainer.reporting.page import Page, Row
from trainer.runs.job import Job, Results, RunContext
from trainer.runs.record import Record
from trainer.runs.run import Run
from trainer.runs.scoring import score_items
from trainer.score_names import SCORES, check_methods, metric_key
from trainer.stats.inference import adjust, contrast_table, pairs_to_compare
from trainer.studies import changes, prompts
from trainer.studies.scores import Scores, report_unscored
from trainer.studies.statistics import summarise

S = TypeVar("S", bound=ScoringSettings)
M = TypeVar("M", bound=MethodSettings)
Tables = Mapping[str, pd.DataFrame]
_LONG_SECONDS = 20  # work that takes longer gets an estimate


class ScoringJob(Job[S, Scores]):
    """Has a table of items scored by each model, under each prompt, and turns each prompt's scores into tables."""

    items: pd.DataFrame  # under several prompts it has them all, and the column `prompt` tells them apart

    @abstractmethod
    def read_items(self) -> pd.DataFrame:
        """Returns the texts to score, from `self.settings` and the data that `self.inputs` reads."""

    @abstractmethod
    def results(self, items: pd.DataFrame, scores: Scores, record: Record) -> Results:
        """Returns all the run's tables, from the items under one prompt and their scores."""

    @classmethod
    @abstractmethod
    def compare_tables(cls, first: Tables, second: Tables, settings: Mapping[str, Any]) -> Iterable[Row]:
        """Yields the tests of the second's results less the first's. They are of two prompts, or of two runs."""

    @property
    def interrupted_note(self) -> str:  # type: ignore[override]
        return "No scores are cached." if self.settings.no_cache else "The scores so far are in the cache."

    def read_data(self) -> None:
        self.items = with_prompts(self.read_items(), self.settings, self.inputs)

    def open_model(self, name: str) -> LoadedModel:
        from trainer.models.chat import in_chat

        return in_chat(super().open_model(name), self.settings.in_chat, self.settings.system)

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        for model in models:
            if model.reads_source:
                self._check_sources(model)
        if len(self.settings.prompts) < 2:
            return self.hashed_rows(self.items)
        return [(label, row) for label, items in self.items.groupby("prompt") for row in self.hashed_rows(items)]

    def hashed_rows(self, items: pd.DataFrame) -> Iterable[Any]:
        """Returns what the hash of a run's data is taken over."""
        return hashed_rows(items)

    def score(self, model: str, items: pd.DataFrame, methods: Sequence[str]) -> Scores:
        """Returns the scores of one of the user's models, and tells the user what is amiss with them."""
        forecast = partial(self._forecast, model, methods)
        scored = score_items(model, items, methods, self.settings, self.inputs, forecast=forecast)
        with self.inputs.terminal.step("Adding up the scores"):
            scores = Scores.of(scored, items)
            for problem in scored.diagnose():
                self.inputs.caution(problem)
        report_unscored(model, scores.table, self.inputs)
        return scores

    def collect_results(self, outputs: list[Scores], context: RunContext) -> Results:
        scores = Scores.joined(outputs)
        if len(self.settings.prompts) < 2:
            return self.results(self.items, scores, context.record)

        by_prompt = {
            str(label): self.results(items, scores.where("prompt", str(label)), context.record)
            for label, items in self.items.groupby("prompt", sort=False)
        }
        tests = []
        for first, second in pairs_to_compare(list(by_prompt)):
            for row in self.compare_tables(by_prompt[first].tables, by_prompt[second].tables, context.record.settings):
                tests.append({**row, "analysis": prompts.BETWEEN, "first": first, "second": second, "prompt": ""})
        return prompts.joined(by_prompt, self.settings.prompts, adjust(contrast_table(tests), ["method"]))

    def signature(self, record: Record, items: pd.DataFrame, model: str, method: str, **details: object) -> str:
        """Returns what names a model's numbers on these items, which are under one prompt."""
        digest = None
        if self.settings.prompts:
            number = int(items["prompt"].iloc[0].removeprefix("prompt") or 1) if "prompt" in items else 1
            digest = hashlib.sha256(self.settings.prompts[number - 1].encode()).hexdigest()[:8]
        return record.signature(model, method, **details, prompt=digest)

    @classmethod
    def report(cls, run: Run) -> Page:
        if prompts.BY_PROMPT in run.record.facts:
            return prompts.page(run, cls.page)
        return cls.page(run)

    @classmethod
    def compare_runs(cls, first: Run, second: Run) -> Iterable[Row]:
        return cls.compare_tables(first.tables, second.tables, first.config)

    def _check_sources(self, model: LoadedModel) -> None:
        """Refuses, before any model has run, items that an encoder-decoder cannot score."""
        require_a_source(model, self.items["context"].tolist())
        languages = self.inputs.language_codes().split()
        if hasattr(model.tokenizer, "tgt_lang") and len(languages) > 1:
            raise ClozeprobeError(
                f"{model.name} is set to one language, and the data has {', '.join(languages)}. Give one at a time."
            )

    def _forecast(self, model: str, methods: Sequence[str], seconds: float) -> None:
        models = self.model_names()
        models_left = len(models) - models.index(model)
        if seconds * models_left < _LONG_SECONDS:
            return
        forecast = f"{duration(seconds)} for this model"
        if models_left > 1:
            forecast += f", and about {duration(seconds * models_left)} with the rest if they are as large"
        masks_each_token = isinstance(self, Study) and "causal" not in methods
        shortcuts = "--max-positions N and --limit N make" if masks_each_token else "--limit N makes"
        self.inputs.terminal.status(f"Estimated time: {forecast}. {shortcuts} it shorter.")


class Study(ScoringJob[M]):
    """A study of whole texts, whose scores the user chooses. A subclass writes `read_items`, `analyse` and `page`."""

    default_methods: ClassVar[tuple[str, ...]] = ("pll", "pll_word_l2r", "causal")
    wandb_tables: tuple[str, ...] = ("summary", "contrasts", "pairs")
    methods_of: dict[str, list[str]]  # those that each model is scored with

    @abstractmethod
    def analyse(self, items: pd.DataFrame, scores: Scores) -> Results:
        """Returns the tables that the study adds to those of its scores."""

    def methods(self) -> list[str]:
        """Returns the scores to compute for `self.items`. A model gets those that suit it."""
        return list(self.default_methods) if self.settings.methods is None else self.settings.methods

    def required_methods(self) -> list[str]:
        """Returns the scores that the user named, and so must be told about where a model lacks one."""
        return self.settings.methods or []

    @staticmethod
    def with_contents(scores: pd.DataFrame) -> pd.DataFrame:
        """May give the rows a `content`, if they repeat each other by something else than their texts."""
        return scores

    def read_data(self) -> None:
        items = self.read_items()
        if any(SCORES[method].over == "window" for method in self.required_methods() if method in SCORES):
            items = with_windows(items)
        self.items = with_prompts(items, self.settings, self.inputs)
        check_methods(self.methods(), self.settings.k, self.settings.max_positions)
        if any(SCORES[method].over == "target" for method in self.methods()) and items["target"].isna().all():
            raise ClozeprobeError(
                "The target score needs a table with a `target` column, which names a word in each row."
            )

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        wanted = self.methods()
        self._check_models_have(wanted, self.required_methods(), models)
        self.methods_of = {}
        for model in models:
            self.methods_of[model.name] = [method for method in wanted if not model.why_no_score(method)]
        return super().prepare(models)

    def run_model(self, model: LoadedModel, context: RunContext) -> Scores:
        return self.score(model.name, self.items, self.methods_of[model.name])

    def results(self, items: pd.DataFrame, scores: Scores, record: Record) -> Results:
        results = self.analyse(items, scores)
        signature = partial(self.signature, record, items)
        positions = self.settings.max_positions

        summary = summarise(self.with_contents(scores.table))
        summary["signature"] = [
            signature(model, method, positions=positions if f"{method}_se" in scores.table else None)
            for model, method in zip(summary["model"], summary["method"], strict=True)
        ]
        written = scores.written()
        raw = {"scores.parquet": written, "scores": written, "tokens.parquet": scores.tokens, "words": scores.words}
        results.tables = raw | {"summary": summary} | results.tables
        for model in scores.models:
            methods = self.methods_of[model]
            k = ",".join(map(str, self.settings.k)) if "sampled" in methods else None
            results.signatures.append(signature(model, ",".join(methods), k=k, positions=positions))
        _log_summary(results, scores.table)
        results.add_examples(scores.plain())
        return results

    @classmethod
    def compare_tables(cls, first: Tables, second: Tables, settings: Mapping[str, Any]) -> Iterator[Row]:
        before = cls.with_contents(first["scores"])
        after = cls.with_contents(second["scores"])
        yield from changes.score_changes(before, after)
        yield from changes.margin_changes(before, after, first.get("matched_pairs"))

    def _check_models_have(self, wanted: list[str], required: list[str], models: Sequence[LoadedModel]) -> None:
        """Lets masked and causal models share a run, if each has a method and each required method has a model."""
        for model in models:
            reasons = [model.why_no_score(method) for method in required or wanted]
            if all(reasons):
                raise ClozeprobeError(reasons[0])
        for method in required:
            reasons = [model.why_no_score(method) for model in models]
            if all(reasons):
                raise ClozeprobeError(reasons[0])
            for reason in reasons:
                self.inputs.notice(reason)


def _log_summary(results: Results, scores: pd.DataFrame) -> None:
    """Adds the summary and the accuracies to what goes to wandb, under the same keys for every model."""
    rows_of = dict(iter(scores.groupby(["model", "condition"], sort=False)))
    for row in results.tables["summary"].to_dict("records"):
        key = metric_key(row["method"], row["condition"])
        results.log(row["model"], f"{key}/mean", row["mean"])
        for name in ("n", "sd", "ci_low", "ci_high"):
            results.log(row["model"], f"{key}/{name}", row[name], charted=False)
        values = rows_of[row["model"], row["condition"]][row["method"]]
        results.logged[row["model"]][f"{key}/distribution"] = values.dropna().to_numpy()
    for row in results.tables.get("pairs", pd.DataFrame()).to_dict("records"):
        key = f"{row['method']}/{row['group']}/accuracy"
        results.log(row["model"], key, row["accuracy"], charted=row["group"] == OVERALL)

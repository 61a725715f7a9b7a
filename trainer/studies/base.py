"""The base classes of the studies that score texts with frozen models."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.cells import with_own_columns
from trainer.corpora.items import Item
from trainer.errors import ClozeprobeError
from trainer.inputs.items import Prompted, Sampled, limited, prompted, with_windows
from trainer.inputs.reading import Inputs
from trainer.models.model import LoadedModel
from trainer.progress import duration
from trainer.runs.job import Job, Results, RunContext
from trainer.runs.scoring import score_items
from trainer.score_names import SCORES, check_methods
from trainer.studies.scores import Scores, log_summary, report_unscored
from trainer.studies.statistics import summarise
from trainer.studies.units import ItemUnits

T = TypeVar("T")
_LONG_SECONDS = 20  # work that takes longer gets an estimate


class ScoringJob(Job[EvaluateSettings, T]):
    """A job whose scores go to the cache, and whose items can be sampled."""

    takes_context: ClassVar[bool] = True  # and so --prompt and --chat

    def __init__(self, name: str, settings: EvaluateSettings, inputs: Inputs) -> None:
        if settings.in_chat is None and not self.takes_context:  # its prompt is ignored, and so opens no chat
            settings = settings.model_copy(update={"chat": False})
        super().__init__(name, settings, inputs)
        self.interrupted_note = "No scores are cached." if settings.no_cache else "The scores so far are in the cache."
        inputs.use(cache=not settings.no_cache, no_cache=True, batch_tokens=True)
        inputs.use(device_map=True, max_memory=True, chat=True, system=True, prompt=self.takes_context)

    def open_model(self, name: str) -> LoadedModel:
        from trainer.models.chat import in_chat

        return in_chat(super().open_model(name), self.settings.in_chat, self.settings.system)

    def limited(self, entries: list[Sampled]) -> list[Sampled]:
        """Returns the seeded sample that --limit asks for."""
        return limited(entries, self.settings, self.inputs)

    def prompted(self, entries: Sequence[Prompted]) -> list[Prompted]:
        """Returns the entries, with the contexts that --prompt builds from their rows."""
        return prompted(entries, self.settings, self.inputs)

    def signature(self, context: RunContext, model: str, method: str, **details: object) -> str:
        prompts = self.settings.prompt if self.takes_context else []
        digest = hashlib.sha256("".join(prompts).encode()).hexdigest()[:8] if prompts else None
        return context.record.signature(model, method, **details, prompt=digest)


class Study(ScoringJob[Scores]):
    """A study of whole texts. A subclass writes `read_items`, `analyse` and `page`.

    It may also override `methods`, `required_methods`, `filter_items` and `score_more`.
    """

    default_methods: ClassVar[tuple[str, ...]] = ("pll", "pll_word_l2r", "causal")
    wandb_tables: tuple[str, ...] = ("summary", "contrasts", "pairs")
    items: list[Item]
    methods_of: dict[str, list[str]]  # those that each model is scored with

    @abstractmethod
    def read_items(self) -> list[Item]:
        """Returns the texts to score, from `self.settings` and the data that `self.inputs` reads."""

    @abstractmethod
    def analyse(self, scores: Scores) -> Results:
        """Returns the tables that the study adds to those of its scores. It runs no model."""

    def methods(self) -> list[str]:
        """Returns the scores to compute for `self.items`. A model gets those that suit it."""
        return list(self.default_methods) if self.settings.methods is None else self.settings.methods

    def required_methods(self) -> list[str]:
        """Returns the scores that the user named, and so must be told about where a model lacks one."""
        return self.settings.methods or []

    def filter_items(self, models: Sequence[LoadedModel]) -> list[Item]:
        """Returns the items to keep, now that the models' tokenizers are known."""
        return self.items

    def score_more(self, scores: Scores) -> None:
        """May call `score` for further models that the first scores call for, such as controls, before `analyse`."""

    def units(self, scores: Scores) -> ItemUnits:
        """Returns what tells the tests which rows are independent."""
        return ItemUnits.of_study(self.name, scores.table)

    def score(self, model: str, items: Sequence[Item], methods: Sequence[str]) -> Scores:
        """Returns the scores of a model beside the user's own. It gives no notices, which would repeat theirs."""
        return Scores.of(score_items(model, items, methods, self.settings, self.inputs, quiet=True))

    def read_data(self) -> None:
        self.items = self.read_items()
        check_methods(self.methods(), self.settings.k, self.settings.max_positions)
        if any(SCORES[one].over == "target" for one in self.methods()) and not any(item.target for item in self.items):
            raise ClozeprobeError(
                "The target score needs a table with a `target` column, which names a word in each row."
            )
        if any(SCORES[one].over == "window" for one in self.required_methods()):
            self.items = with_windows(self.items)

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        wanted = self.methods()
        self._check_models_have(wanted, self.required_methods(), models)
        self.methods_of = {model.name: [one for one in wanted if not model.why_no_score(one)] for model in models}
        computed = {method for methods in self.methods_of.values() for method in methods}
        self.inputs.use(
            methods=True, k=any(SCORES[one].over == "sample" for one in computed), reference=len(models) > 1
        )
        self.inputs.use(max_positions=any(SCORES[one].over == "sentence" for one in computed - {"causal"}))
        self.items = self.filter_items(models)
        return (item.identity for item in self.items)

    def run_model(self, model: LoadedModel, context: RunContext) -> Scores:
        methods, forecast = self.methods_of[model.name], partial(self._forecast, model.name)
        scored = score_items(model.name, self.items, methods, self.settings, self.inputs, forecast=forecast)
        with context.terminal.step("Adding up the scores"):
            scores = Scores.of(scored)
            for problem in scored.diagnose():
                self.inputs.caution(problem)
        report_unscored(model.name, scores.table, self.items, self.inputs)
        return scores

    def collect_results(self, outputs: list[Scores], context: RunContext) -> Results:
        scores = Scores.joined(outputs)
        self.score_more(scores)
        results = self.analyse(scores)

        signature, cap = partial(self.signature, context), self.settings.max_positions
        summary = summarise(scores.table, self.units(scores))
        summary["signature"] = [
            signature(model, method, positions=cap if f"{method}_se" in scores.table else None)
            for model, method in zip(summary["model"], summary["method"], strict=True)
        ]
        cells = [item.cells for item in self.items] * len(outputs)
        written = with_own_columns(scores.table, cells, reserved=("estimated", "identical"))
        raw = {"scores.parquet": written, "scores": written, "tokens.parquet": scores.tokens}
        results.tables = raw | {"words": scores.words, "summary": summary} | results.tables
        for model in scores.models:
            k = ",".join(map(str, self.settings.k)) if "sampled" in self.methods_of[model] else None
            results.signatures.append(signature(model, ",".join(self.methods_of[model]), k=k, positions=cap))
        log_summary(results, scores.table)
        results.add_examples(scores.table)
        return results

    def _check_models_have(self, wanted: list[str], required: list[str], models: Sequence[LoadedModel]) -> None:
        """Lets masked and causal models share a run, if each has a method and each required method has a model."""
        for model in models:
            if all(reasons := [model.why_no_score(method) for method in required or wanted]):
                raise ClozeprobeError(reasons[0])
        for method in required:
            if all(reasons := [model.why_no_score(method) for model in models]):
                raise ClozeprobeError(reasons[0])
            for reason in reasons:
                self.inputs.notice(reason)

    def _forecast(self, model: str, seconds: float) -> None:
        models_left = len(self.methods_of) - list(self.methods_of).index(model)
        if seconds * models_left < _LONG_SECONDS:
            return
        estimate = f"{duration(seconds)} for this model"
        if models_left > 1:
            estimate += f", and about {duration(seconds * models_left)} with the rest if they are as large"
        cure = "--max-positions N and --limit N make" if "max_positions" in self.inputs.used else "--limit N makes"
        self.inputs.terminal.status(f"Estimated time: {estimate}. {cure} it shorter.")

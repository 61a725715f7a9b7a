"""A zero-shot study: it gives items, gets their scores, and returns its results."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.items import Item
from trainer.corpora.own_columns import with_own_columns
from trainer.corpora.words import edit_windows
from trainer.errors import ClozeprobeError
from trainer.runs.job import Bench, Job, Results
from trainer.score_names import check_methods
from trainer.seeding import sample_evenly
from trainer.stats.scores import summarise
from trainer.studies.logged import logged
from trainer.studies.scores import Scores, joined

if TYPE_CHECKING:
    from trainer.models.loading import LoadedModel
    from trainer.studies.scoring import Scoring


class Study(Job[EvaluateSettings, Scores]):
    """A subclass writes `items`, `analyse` and `page`. The rest is how any study is scored."""

    default_methods: ClassVar[tuple[str, ...]] = ("pll", "causal")
    compared: ClassVar[tuple[str, ...]] = ("summary", "contrasts", "pairs")

    @abstractmethod
    def items(self) -> list[Item]:
        """From `self.settings`, and the data that `self.intake` reads."""

    def methods(self, items: Sequence[Item]) -> list[str]:
        """The scores to compute. A model gets those that suit it."""
        return list(self.default_methods) if self.settings.methods is None else self.settings.methods

    def named_methods(self) -> list[str]:
        """Those that the user asked for, and so must be told about where a model lacks one."""
        return self.settings.methods or []

    def keep(self, items: list[Item], scoring: "Scoring") -> list[Item]:
        """The items to score, now that the models' tokenizers are known."""
        return items

    @abstractmethod
    def analyse(self, scored: Scores) -> Results:
        """What the study adds to the tables of scores and their summary."""

    def limited(self, items: list[Item]) -> list[Item]:
        ids = {item.item_id for item in items}
        kept = sample_evenly([ids], self.settings.limit, self.settings.seed)
        self.intake.counts["items"] = {"found": len(ids), "sampled": len(kept)}
        self.intake.used.add("limit")
        return [item for item in items if item.item_id in kept]

    def read(self) -> None:
        self._items = self.items()
        self.saved = "No scores are cached." if self.settings.no_cache else "The scores so far are in the cache."
        self._wanted = self.methods(self._items)

        check_methods(self._wanted, self.settings.k, self.settings.max_positions)
        if "target" in self._wanted and not any(item.target for item in self._items):
            raise ClozeprobeError(
                "The target score needs a table with a `target` column, which names a word in each row."
            )
        if "pll_edit" in self.named_methods():
            self._items = _with_windows(self._items)

    def open(self, model: str) -> "LoadedModel":
        from trainer.models.loading import open_language_model

        return open_language_model(model)

    def prepare(self, models: Sequence["LoadedModel"]) -> Iterable[Any]:
        from trainer.studies.scoring import Scoring

        self._scoring = Scoring(self.settings, self.intake, models, self._wanted, self.named_methods())
        self._items = self.keep(self._items, self._scoring)
        return (item.identity for item in self._items)

    def work(self, model: "LoadedModel", bench: Bench) -> Scores:
        return self._scoring.score(model, self._items)

    def conclude(self, outcomes: list[Scores], bench: Bench) -> Results:
        scores = joined(outcomes)
        results = self.analyse(scores)
        summary = self._signed(summarise(scores.table, self.settings.seed), scores.table, bench)
        cells = [item.cells for item in self._items] * len(outcomes)
        written = with_own_columns(scores.table, cells, reserved=("estimated", "identical"))
        raw = {"scores.parquet": written, "scores": written, "tokens.parquet": scores.tokens}
        results.tables = raw | {"words": scores.words, "summary": summary} | results.tables
        for model in scores.models:
            methods = self._scoring.methods[model]
            k = ",".join(map(str, self.settings.k)) if "sampled" in methods else None
            positions = self.settings.max_positions
            results.signatures.append(bench.record.signature(model, ",".join(methods), k=k, positions=positions))
        logged(results, scores.table)
        return results

    def _signed(self, summary: pd.DataFrame, scores: pd.DataFrame, bench: Bench) -> pd.DataFrame:
        cap = self.settings.max_positions
        signatures = [
            bench.record.signature(model, method, positions=cap if f"{method}_se" in scores else None)
            for model, method in zip(summary["model"], summary["method"], strict=True)
        ]
        return summary.assign(signature=signatures)


def _with_windows(items: list[Item]) -> list[Item]:
    texts: dict[str, list[str]] = {}
    for item in items:
        texts.setdefault(item.item_id, []).append(item.text)
    if any(len(sides) != 2 for sides in texts.values()):
        raise ClozeprobeError(
            "pll_edit compares the two sides of a pair, and these are not all pairs. Use pll_word_l2r."
        )
    windows = {item_id: iter(edit_windows(*sides)) for item_id, sides in texts.items()}
    return [replace(item, window=next(windows[item.item_id])) for item in items]

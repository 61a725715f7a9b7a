"""The recursion study: four artificial languages, from random tokens to nested brackets."""

from typing import TYPE_CHECKING

from trainer.corpora.items import Item
from trainer.corpora.read import read_aligned
from trainer.errors import ClozeprobeError
from trainer.grammar.artificial import CORPORA, generate_corpora
from trainer.runs.job import Results
from trainer.studies.base import Study
from trainer.studies.recursion import statistics
from trainer.studies.recursion.page import page
from trainer.studies.scores import Scores

if TYPE_CHECKING:
    from trainer.studies.scoring import Scoring


class Recursion(Study):
    default_methods = ("itct", "causal")
    compared = (*Study.compared, "regressions", "extremes")
    page = staticmethod(page)

    def items(self) -> list[Item]:
        settings = self.settings
        if len(settings.data) > 1:
            raise ClozeprobeError("The recursion study takes one folder after --data, with its four corpora.")
        if settings.data:
            self.intake.sources, corpora = read_aligned(settings.data[0], CORPORA, self.intake.log)
        else:
            self.intake.used.add("corpus")
            corpora = generate_corpora(**dict(settings.corpus), seed=settings.seed)
        items = [Item(str(row), text, name) for name in CORPORA for row, text in enumerate(corpora[name], 1)]
        return self.limited(items)

    def keep(self, items: list[Item], scoring: "Scoring") -> list[Item]:
        too_long = scoring.too_long(items)
        kept = [item for item in items if item.item_id not in too_long]
        self.intake.counts["rows"] = {"too_long": len(too_long), "scored": len(kept) // len(CORPORA)}
        if not kept:
            raise ClozeprobeError("Every row is too long for one of the models.")
        if too_long:
            self.intake.notice(f"{len(too_long):,} row(s) are too long for a model, and leave all four corpora.")
        return kept

    def analyse(self, scored: Scores) -> Results:
        scores, rows = scored.table, statistics.describe_rows(scored.table)
        tables = {
            "contrasts": statistics.contrasts(scores, rows, self.settings.reference),
            "regressions": statistics.regressions(scores, rows),
            "extremes": statistics.extremes(scores, rows),
        }
        counts = {"unchanged": int((~rows["changed"]).sum()), "crossing": int(rows["crossing"].sum())}
        return Results(tables, {"rows": counts})

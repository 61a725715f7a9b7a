"""The recursion study: four artificial languages, from random tokens to nested brackets."""

from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd

from trainer.corpora.items import Item
from trainer.corpora.read import read_aligned
from trainer.errors import ClozeprobeError
from trainer.grammar.artificial import CORPORA, generate_corpora
from trainer.stats import recursion
from trainer.studies.study import Study


class Recursion(Study):
    drops_long_items = True

    def read(self) -> list[Item]:
        settings = self.settings
        if len(settings.data) > 1:
            raise ClozeprobeError("The recursion study takes one folder after --data, with its four corpora.")
        if settings.data:
            self.intake.sources, corpora = read_aligned(settings.data[0], CORPORA, self.intake.log)
        else:
            corpora = generate_corpora(**asdict(settings.corpus), seed=settings.seed)
        items = [Item(str(row), text, name) for name in CORPORA for row, text in enumerate(corpora[name], 1)]
        return self.limited(items)

    def methods(self, items: Sequence[Item]) -> list[str]:
        return ["itct", "causal"] if self.settings.methods is None else self.settings.methods

    def keep(self, items: list[Item], too_long: set[str]) -> list[Item]:
        kept = [item for item in items if item.item_id not in too_long]
        self.intake.counts["rows"] = {"too_long": len(too_long), "scored": len(kept) // len(CORPORA)}
        if not kept:
            raise ClozeprobeError("Every row is too long for one of the models.")
        if too_long:
            self.intake.notice(f"{len(too_long):,} row(s) are too long for a model, and leave all four corpora.")
        return kept

    def analyse(self, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
        rows = recursion.describe_rows(scores)
        self.intake.counts["rows"] |= {
            "unchanged": int((~rows["changed"]).sum()),
            "crossing": int(rows["crossing"].sum()),
        }
        return {
            "contrasts": recursion.contrasts(scores, rows, self.settings.reference),
            "regressions": recursion.regressions(scores, rows),
            "extremes": recursion.extremes(scores, rows),
        }

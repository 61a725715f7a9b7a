"""The recursion study: four artificial languages, from random tokens to nested brackets."""

from collections.abc import Sequence

from trainer.corpora.items import Item
from trainer.errors import ClozeprobeError
from trainer.grammar.artificial import CORPORA
from trainer.inputs.items import artificial_items
from trainer.models.encoding import TOO_LONG, encode
from trainer.models.model import LoadedModel
from trainer.runs.job import Results
from trainer.studies.base import Study
from trainer.studies.recursion import statistics
from trainer.studies.recursion.page import page
from trainer.studies.scores import Scores


class RecursionStudy(Study):
    default_methods = ("itct", "causal")
    wandb_tables = (*Study.wandb_tables, "regressions", "extremes")
    takes_context = False
    page = staticmethod(page)

    def read_items(self) -> list[Item]:
        return artificial_items(self.settings, self.inputs)

    def filter_items(self, models: Sequence[LoadedModel]) -> list[Item]:
        found = (zip(self.items, encode(model, self.items), strict=True) for model in models)
        too_long = {item.item_id for pairs in found for item, encoded in pairs if encoded.status == TOO_LONG}
        kept = [item for item in self.items if item.item_id not in too_long]
        self.inputs.counts["rows"] = {"too_long": len(too_long), "scored": len(kept) // len(CORPORA)}
        if not kept:
            raise ClozeprobeError("Every row is too long for one of the models.")
        if too_long:
            self.inputs.notice(f"{len(too_long):,} row(s) are too long for a model, and leave all four corpora.")
        return kept

    def analyse(self, scores: Scores) -> Results:
        units = self.units(scores)
        by_item = scores.table.drop_duplicates("item_id").set_index("item_id")[[]]
        table = scores.table[scores.table["item_id"].isin(units.of_items(by_item, CORPORA).once(by_item.index))]
        rows = statistics.describe_rows(table)
        tables = {
            "contrasts": statistics.contrasts(table, units, rows, self.settings.reference),
            "regressions": statistics.regressions(table, rows),
            "extremes": statistics.extremes(table, rows),
        }
        counts = {"unchanged": int((~rows["changed"]).sum()), "crossing": int(rows["crossing"].sum())}
        return Results(tables, {"rows": counts})

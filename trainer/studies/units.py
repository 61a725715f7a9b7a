"""Finds the independent units among the rows of a table of scores, from that table alone."""

from collections.abc import Sequence
from typing import Self

import pandas as pd

from trainer.stats.units import Units, find_units


class ItemUnits:
    """Knows each item's source, and which of its texts are equal to another item's.

    Two rows repeat each other in an analysis if they have the same texts, contexts and scores in the conditions that
    enter it. With `whole_items`, the texts of all their conditions must be the same.
    """

    def __init__(self, scores: pd.DataFrame, *, whole_items: bool = False) -> None:
        rows = scores.drop_duplicates(["item_id", "condition"])
        keys = pd.MultiIndex.from_frame(rows[["item_id", "condition"]])
        self._texts = pd.Series(find_units(rows.filter(["text", "context"])).of_row, keys)
        if whole_items:
            items = self._texts.unstack("condition")
            self._texts = pd.Series(find_units(items).of_row, items.index)[rows["item_id"]].set_axis(keys)
        self._sources = rows.drop_duplicates("item_id").set_index("item_id").get("source_id")
        self._by_condition = {name: part.droplevel("condition") for name, part in self._texts.groupby(level=1)}

    @classmethod
    def of_study(cls, study: str, scores: pd.DataFrame) -> Self:
        """Returns a study's units. In a sample of an artificial language, short rows are often equal by chance."""
        return cls(scores, whole_items=study == "recursion")

    def of_items(self, values: pd.DataFrame, conditions: Sequence[str]) -> Units:
        """Returns the units of a table with a row for each item, whose values come from these conditions."""
        texts = [self._by_condition[name].reindex(values.index) for name in conditions]
        return find_units(pd.concat([values, *texts], axis=1), self._sources_of(values.index))

    def of_texts(self, values: pd.DataFrame, apart: object = None) -> Units:
        """Returns the units of a table with a row for each (item, condition)."""
        texts = self._texts.reindex(values.index).reset_index(drop=True)
        content = pd.concat([values.reset_index(drop=True), texts], axis=1)
        return find_units(content, self._sources_of(values.index.get_level_values(0)), apart)

    def _sources_of(self, item_ids: pd.Index) -> list[str]:
        return (item_ids if self._sources is None else self._sources.reindex(item_ids)).tolist()

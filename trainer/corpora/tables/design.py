"""The columns of an experiment: each row's condition, its level of each factor, and its ratings or times."""

import unicodedata

from trainer.corpora.columns import Design
from trainer.corpora.items import ALL
from trainer.corpora.tables.grid import Row
from trainer.corpora.tables.numbers import NumberColumn
from trainer.corpora.tables.table import InputTable
from trainer.errors import InputError


class DesignColumns:
    def __init__(self, table: InputTable) -> None:
        design = table.columns.design or Design()
        self._table = table
        self._factors = dict(table.find("--columns.factors", name) for name in design.factors)
        self._measures = {
            name: NumberColumn(table, name, place, "Correct it, or leave it empty.")
            for name, place in (table.find("--correlate", given) for given in design.correlate)
        }
        table.note_roles(factors=", ".join(self._factors), correlate=", ".join(self._measures))
        self._by_levels = bool(self._factors) and not self._conditions_match_levels()
        if self._by_levels and table.has("condition"):
            table.log.notice(
                table.name,
                f"'{table.name_of('condition')}' does not name the factors' cells one to one, "
                "so the conditions are named after their levels.",
            )
        self.has_conditions = bool(self._factors) or table.has("condition")
        for name, place in self._factors.items():
            if len(levels := set(table.column(place)) - {""}) < 2:
                raise InputError(table.name, None, f"the factor '{name}' has {len(levels)} level(s), and needs two.")
            self._point_out_twins(name, levels)
        self._point_out_twins(table.name_of("condition"), set(table.values("condition")))

    def condition(self, row: Row) -> str:
        if self._by_levels:
            return "/".join(self.levels(row).values())
        condition = self._table.get(row, "condition") if self.has_conditions else ALL
        if not condition:
            raise self._table.error(row, "the condition is empty. Name one in every row.")
        return condition

    def conditions(self) -> list[str]:
        """Returns the condition of every row, unchecked."""
        return list(map("/".join, self._cells())) if self._by_levels else self._table.values("condition")

    def levels(self, row: Row) -> dict[str, str]:
        levels = {name: self._table.at(row, place) for name, place in self._factors.items()}
        for name, level in levels.items():
            if not level:
                raise self._table.error(row, f"the factor '{name}' is empty. Give it a level, or delete the row.")
        return levels

    def measures(self, row: Row) -> dict[str, float]:
        return {name: column.get(row) for name, column in self._measures.items()}

    def _point_out_twins(self, name: str, levels: set[str]) -> None:
        if len({unicodedata.normalize("NFKC", level).casefold().rstrip(".") for level in levels}) < len(levels):
            listed = ", ".join(sorted(levels)[:20])
            self._table.log.notice(self._table.name, f"some levels of '{name}' look like one: {listed}.")

    def _cells(self) -> list[tuple[str, ...]]:
        return list(zip(*map(self._table.column, self._factors.values()), strict=True))

    def _conditions_match_levels(self) -> bool:
        """Tells whether each of the user's conditions is one cell of the design, so that their names can be kept."""
        conditions = self._table.values("condition")
        cells = self._cells()
        pairings = set(zip(conditions, cells, strict=True))
        return all(conditions) and len(pairings) == len(set(conditions)) == len(set(cells))

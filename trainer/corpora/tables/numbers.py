"""A table's column of numbers, which are read or refused, and never guessed."""

import math

from trainer.corpora.tables.grid import Row, StoredNumber
from trainer.corpora.tables.table import InputTable
from trainer.corpora.tables.values import doubtful_numbers, parse_number


class NumberColumn:
    def __init__(self, table: InputTable, name: str, place: int, fix: str) -> None:
        """`fix` is what to do about a cell that is no number."""
        self._table = table
        self._name = name
        self._place = place
        self._fix = fix
        doubtful = doubtful_numbers(cells := table.column(place))
        for row, cell in zip(table.rows, cells, strict=True):
            if cell in doubtful and not isinstance(cell, StoredNumber):  # the whole column's fault: never skipped
                raise table.error(
                    row,
                    f"in '{name}', the {'comma' if ',' in cell else 'point'} of {cell} may mark decimals or thousands. "
                    f"Save the column with no thousands separator; or, if they are decimals, write {cell}0.",
                )

    def get(self, row: Row, *, needed: bool = False) -> float:
        """Returns a row's number. A missing one is NaN, unless it is `needed`."""
        cell = self._table.at(row, self._place)
        if (number := parse_number(cell)) is None or (needed and math.isnan(number)):
            fault = f"'{cell[:40]}', not a number" if cell else "empty"
            raise self._table.error(row, f"'{self._name}' is {fault}. {self._fix}")
        return number

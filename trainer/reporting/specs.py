"""Makes a page's tables and points from a run's tables. Each column is given as a template, such as "{n:,}".

A template is Python's format string over a row's cells. Beside the usual formats, a field may have one of these:

    interval  the value with its interval, which is in NAME_ci_low and NAME_ci_high, or else in ci_low and ci_high
    signed    the same, with signs and two decimals
    number    the value, with about four digits
    p         a p value
    count     a whole number, and nothing for zero
    yes       "yes" for a true value, and nothing for a false one
    part      a condition or a group, and nothing for the one that stands for all

Text that a format such as "{text:.40}" cuts short ends in "…". A cell is empty if the row lacks a value that it needs.
A table leaves out a column that is empty throughout.
"""

import math
import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from trainer.reporting import cells, plots
from trainer.reporting.page import Plot, Row, Section, Table

Template = str | Callable[[Row], str]  # a function serves where a cell depends on a condition

CI = "[95% CI]"
MOST_PANELS = 12
_MOST_FOREST_ROWS = 70
# The last columns of any table of contrasts.
CONTRAST: dict[str, Template] = {
    "n": "{n:,}",
    f"difference {CI}": "{difference:interval}",
    "p adj.": "{p_adjusted:p}",
    "note": "{note}",
}


def table(
    name: str, title: str, rows: pd.DataFrame, columns: Mapping[str, Template], note: str = "", detail: bool = False
) -> Table:
    """Returns a table with a line for each row. `columns` has each one's template, by its heading."""
    lines = [{heading: fill(template, row) for heading, template in columns.items()} for row in rows_of(rows)]
    if any(cell.endswith(cells.DAGGER) for line in lines for cell in line.values()):
        note = f"{note} {cells.ESTIMATED}".strip()
    return Table(name, title, lines, note, detail)


def fill(template: Template, row: Row) -> str:
    """Returns a template's text for one row."""
    if callable(template):
        return template(row)
    text = ""
    for literal, column, spec, _ in string.Formatter().parse(template):
        text += literal
        if column is None:
            continue
        field = _field(row, column, spec or "")
        if not field:
            return ""
        text += field
    return text


def select(rows: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """Returns the rows with these values; a tuple allows any of its members."""
    for column, value in wanted.items():
        rows = rows[rows[column].isin(value if isinstance(value, tuple) else [value])]
    return rows


def rows_of(rows: pd.DataFrame, **wanted: Any) -> list[Row]:
    return list(select(rows, **wanted).to_dict("records"))


def renamed(rows: pd.DataFrame, names: Mapping[str, str], columns: Sequence[str]) -> pd.DataFrame:
    """Returns the rows with the name to show in the place of each model or corpus in these columns."""
    present = [column for column in columns if column in rows]
    return rows.assign(**{column: [names.get(cell, cell) for cell in rows[column]] for column in present})


def points(rows: pd.DataFrame, value: str, label: Template, series: Template = "{model}") -> list[plots.Point]:
    """Returns a point for each row, with the interval in ci_low and ci_high."""
    return [
        plots.Point(fill(label, row), fill(series, row), row[value], row["ci_low"], row["ci_high"])
        for row in rows_of(rows)
    ]


def forest(name: str, title: str, panels: Sequence[plots.ForestPanel], note: str = "") -> list[Section]:
    """Returns a forest plot of the panels that have something to draw, or no section."""
    filled = [panel for panel in panels if any(math.isfinite(point.value) for point in panel.points)]
    shown = []
    for panel in filled[:MOST_PANELS]:
        labels = list(dict.fromkeys(point.row for point in panel.points))[:_MOST_FOREST_ROWS]
        shown.append(replace(panel, points=[point for point in panel.points if point.row in labels]))
    if sum(len(panel.points) for panel in shown) < sum(len(panel.points) for panel in filled):
        note += " Only the first rows are drawn; the tables have all."
    return [Plot(name, title, plots.forest(shown), note)] if shown else []


def panels_note(count: int) -> str:
    return f" The first {MOST_PANELS} of {count} panels." if count > MOST_PANELS else ""


def _field(row: Row, column: str, spec: str) -> str:
    if column not in row:
        return ""
    value = row[column]
    if spec in ("interval", "signed"):
        prefix = f"{column}_" if f"{column}_ci_low" in row else ""
        low = row[f"{prefix}ci_low"]
        high = row[f"{prefix}ci_high"]
        if spec == "signed":
            return cells.signed(value, low, high)
        return cells.with_interval(value, low, high) + cells.dagger(row)
    if spec == "number":
        return cells.number(value) + cells.dagger(row)
    if pd.isna(value):
        return ""
    match spec:
        case "p":
            return cells.p_value(value)
        case "count":
            return f"{int(value):,}" if value else ""
        case "yes":
            return "yes" if value else ""
        case "part":
            return "" if value == "all" else str(value)
    text = format(value, spec)
    is_cut = isinstance(value, str) and len(text) < len(value)
    return f"{text[:-1]}…" if is_cut else text

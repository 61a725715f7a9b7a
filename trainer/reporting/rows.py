"""Turns the rows of a table of estimates or tests into a page's cells and points."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from trainer.reporting import cells, plots
from trainer.reporting.page import Plot, Row, Section, Table

INTERVAL = "[95% CI]"
MOST_PANELS, _MAX_ROWS = 12, 70


def rows_of(frame: pd.DataFrame, **wanted: Any) -> list[Row]:
    """Returns the rows with these values; a tuple allows any of its members."""
    for column, value in wanted.items():
        frame = frame[frame[column].isin(value if isinstance(value, tuple) else [value])]
    return frame.to_dict("records")


def contrast_cells(row: Row, effect: str = "difference", *, full: bool = False) -> dict[str, str]:
    """Returns a contrast's numbers. Where there is no test, the note says why."""
    tested = math.isfinite(row["p"])
    statistics = {
        "t": cells.fixed(row["t"], 2) if full else "",
        "d": cells.fixed(row["d"], 3) if full and math.isfinite(row["d"]) else "",
        "p": cells.p_value(row["p"]) if full else "",
        "p adj.": cells.p_value(row["p_adjusted"]),
    }
    # Equal sides can differ by 1e-17 once they are summed, which would read as a finding.
    rounded = {**row, **{name: round(row[name], 14) + 0.0 for name in ("difference", "ci_low", "ci_high")}}
    numbers = {"n": f"{row['n']:,}", f"{effect} {INTERVAL}": cells.estimate(rounded, "difference")}
    return numbers | {name: text if tested else "" for name, text in statistics.items()} | {"note": row["note"]}


def noted(note: str, frame: pd.DataFrame) -> str:
    estimated = "n_estimated" in frame and (frame["n_estimated"] > 0).any()
    return f"{note} {cells.ESTIMATED}".strip() if estimated else note


def point(row: Row, label: str, series: str, column: str) -> plots.Point:
    return plots.Point(label, series, row[column], row["ci_low"], row["ci_high"])


def forest_section(name: str, title: str, panels: list[plots.ForestPanel], note: str = "") -> list[Section]:
    filled = [panel for panel in panels if any(math.isfinite(each.value) for each in panel.points)]
    shown = []
    for panel in filled[:MOST_PANELS]:
        rows = list(dict.fromkeys(each.row for each in panel.points))[:_MAX_ROWS]
        shown.append(replace(panel, points=[each for each in panel.points if each.row in rows]))
    if sum(len(panel.points) for panel in shown) < sum(len(panel.points) for panel in filled):
        note += " Only the first rows are drawn; the tables have all."
    return [Plot(name, title, plots.forest(shown), note)] if shown else []


def counts_table(by_stage: Mapping[str, Mapping[str, int]]) -> Table:
    rows = [
        {"stage": stage.replace("_", " "), "what": name, "count": f"{value:,}"}
        for stage, counts in by_stage.items()
        for name, value in counts.items()
    ]
    return Table("counts", "Counts at each step", rows, detail=True)

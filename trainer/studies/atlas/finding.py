"""The atlas's opening sentences. They say no more than the conclusions do."""

import math

import pandas as pd

from trainer.reporting.cells import signed
from trainer.reporting.page import Row
from trainer.reporting.rows import rows_of
from trainer.runs.run import Run
from trainer.studies.atlas.pull import CORPUS, LEAST_CELLS
from trainer.studies.atlas.tilts import FEWEST_SOURCES
from trainer.studies.conclusions import items_needed

_CALLS = ("accent", "reverse")


def finding(run: Run) -> str:
    return " ".join(_sentence(run, row) for row in rows_of(run.tables["pull"], kind="all"))


def against(run: Run, row: Row) -> str:
    return "the corpus" if row["reference"] == CORPUS else run.names[row["reference"]]


def lacks_sources(cell: Row) -> bool:
    """Tells whether a cell's pairs come from too few sentences to give its tilt an interval."""
    return math.isfinite(cell["tilt"]) and not math.isfinite(cell["se"])


def _sentence(run: Run, row: Row) -> str:
    ours, theirs, smallest = run.names[row["model"]], against(run, row), f"{row['smallest_effect']:g}"
    cells = _cells(run, row)
    if not math.isfinite(row["pull"]):
        return f"{ours} has no pull against {theirs} yet, only its cells. {_what_it_takes(run, cells)}"
    languages = cells.query("pooled")["language"].nunique()
    size = f"{signed(row, 'pull')} nats, over {row['n_cells']} cells in {languages} language(s)"
    if row["conclusion"] in _CALLS:
        way = "towards" if row["conclusion"] == "accent" else "away from"
        return f"Against {theirs}, {ours} is pulled {way} English order: by {size}.{_weakest(run, row)}"
    if row["conclusion"] == "absent":
        return f"Against {theirs}, {ours} has no pull of {smallest} or more: it is {size}."
    opening = f"Inconclusive for {ours} against {theirs}: its pull is {size}."
    if row["ci_low"] > 0 or row["ci_high"] < 0:
        return f"{opening} That is significant, but may be under the smallest effect of interest, {smallest}."
    needed = items_needed(row["n_cells"], row["detectable"], row["smallest_effect"])
    cure = f" It would take about {needed:,.0f} cells to detect {smallest}." if needed > row["n_cells"] else ""
    return f"{opening} The run neither shows a pull nor rules out one of {smallest}.{cure}"


def _cells(run: Run, row: Row) -> pd.DataFrame:
    if row["reference"] == CORPUS:
        return run.tables["tilts"].loc[lambda cells: cells["model"] == row["model"]]
    cells = run.tables["differences"]
    return cells[(cells["model"] == row["model"]) & (cells["reference"] == row["reference"])]


def _what_it_takes(run: Run, cells: pd.DataFrame) -> str:
    rates, least = cells.loc[cells["pooled"], "corpus_rate"], run.config["atlas"]["min_pairs"]
    rule = f"A pull takes {LEAST_CELLS} cells of {least:,} pairs in which the order varies"
    if narrow := sum(map(lacks_sources, rows_of(cells))):
        return (
            f"{rule}. {narrow:,} cell(s) have too few sources for an interval: it takes {FEWEST_SOURCES}. "
            "`source_id` names the sentence that a pair was made from, and not its corpus."
        )
    if len(rates) >= LEAST_CELLS:
        side = "rarer" if rates.min() >= 0.5 else "more common"
        return f"{rule}, with rates on both sides of 50%. Add a language in which an English order is the {side}."
    cut = "n_found" in cells and ((cells["n_found"] >= least) & cells["n"].between(1, least - 1)).any()
    more = "Raise --atlas.max-pairs or --limit, or add" if cut else "Add"
    return f"{rule}, and there are {len(rates)}. {more} treebanks: a language gives about three such cells."


def _weakest(run: Run, row: Row) -> str:
    """Names the order without which the pull is smallest, if it is then no longer clear."""
    rows = rows_of(run.tables["orders_left_out"].dropna(subset="pull"), model=row["model"], reference=row["reference"])
    doubtful = [one for one in rows if one["conclusion"] != row["conclusion"]]
    if not doubtful:
        return ""
    weakest = min(doubtful, key=lambda one: one["pull"] / row["pull"])
    return f" Without the {weakest['scope']} order it is {signed(weakest, 'pull')}, which is {weakest['conclusion']}."

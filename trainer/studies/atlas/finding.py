"""The atlas's opening sentences. They say no more than the conclusions do."""

import math

import pandas as pd

from trainer.reporting.page import Row
from trainer.reporting.specs import fill, rows_of
from trainer.runs.run import Run
from trainer.stats.inference import items_needed
from trainer.studies.atlas.pull import CORPUS
from trainer.studies.atlas.tilts import FEWEST_SOURCES, LEAST_CELLS


def finding(run: Run) -> str:
    return " ".join(_sentence(run, row) for row in rows_of(run.shown("pull", kind="all")))


def against(row: Row) -> str:
    return "the corpus" if row.get("reference") == CORPUS else row.get("reference", "")


def lacks_sources(cell: Row) -> bool:
    """Tells whether a cell's pairs come from too few sentences to give its tilt an interval."""
    return math.isfinite(cell["tilt"]) and not math.isfinite(cell["se"])


def _sentence(run: Run, row: Row) -> str:
    model = row["model"]
    reference = against(row)
    smallest = f"{row['smallest_effect']:g}"
    if row["reference"] == CORPUS:
        cells = run.shown("tilts", model=model)
    else:
        cells = run.shown("differences", model=model, reference=row["reference"])
    if not math.isfinite(row["pull"]):
        return f"{model} has no pull against {reference} yet, only its cells. {_what_it_takes(run, cells)}"

    n_languages = cells.loc[cells["pooled"], "language"].nunique()
    size = fill("{pull:signed} nats, over {n_cells} cells", row) + f" in {n_languages} language(s)"
    if row["conclusion"] in ("accent", "reverse"):
        way = "towards" if row["conclusion"] == "accent" else "away from"
        return f"Against {reference}, {model} is pulled {way} English order: by {size}.{_weakest(run, row)}"
    if row["conclusion"] == "absent":
        return f"Against {reference}, {model} has no pull of {smallest} or more: it is {size}."

    opening = f"Inconclusive for {model} against {reference}: its pull is {size}."
    if not row["has_skill"]:
        return f"{opening} A model that hardly tells these languages' orders apart has no accent in them."
    if row["ci_low"] > 0 or row["ci_high"] < 0:
        return f"{opening} That is significant, but may be under the smallest effect of interest, {smallest}."
    needed = items_needed(row["n_cells"], row["detectable"], row["smallest_effect"])
    more = f" It would take about {needed:,.0f} cells to detect {smallest}." if needed > row["n_cells"] else ""
    return f"{opening} The run neither shows a pull nor rules out one of {smallest}.{more}"


def _what_it_takes(run: Run, cells: pd.DataFrame) -> str:
    least = run.config["atlas"]["min_pairs"]
    rule = f"A pull takes {LEAST_CELLS} cells of {least:,} pairs in which the order varies"
    n_narrow = sum(map(lacks_sources, rows_of(cells)))
    if n_narrow:
        return (
            f"{rule}. {n_narrow:,} cell(s) have too few sources for an interval: it takes {FEWEST_SOURCES}. "
            "`source_id` names the sentence that a pair was made from, and not its corpus."
        )
    rates = cells.loc[cells["pooled"], "corpus_rate"]
    if len(rates) >= LEAST_CELLS:
        side = "rarer" if rates.min() >= 0.5 else "more common"
        return f"{rule}, with rates on both sides of 50%. Add a language in which an English order is the {side}."
    is_cut = "n_found" in cells and ((cells["n_found"] >= least) & cells["n"].between(1, least - 1)).any()
    more = "Raise --atlas.max-pairs or --limit, or add" if is_cut else "Add"
    return f"{rule}, and there are {len(rates)}. {more} treebanks: a language gives about three such cells."


def _weakest(run: Run, row: Row) -> str:
    """Names the order without which the pull is smallest, if it is then no longer clear."""
    left_out = run.shown("orders_left_out", model=row["model"], reference=row["reference"]).dropna(subset="pull")
    doubtful = rows_of(left_out[left_out["conclusion"] != row["conclusion"]])
    if not doubtful:
        return ""
    weakest = min(doubtful, key=lambda without: without["pull"] / row["pull"])
    return fill(" Without the {scope} order it is {pull:signed}, which is {conclusion}.", weakest)

"""The atlas's page: a picture for each model, its pull, and the pairs behind each cell."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from trainer.corpora.items import ENGLISH, OTHER
from trainer.reporting import cells, plots
from trainer.reporting.heatmap import Tile, heatmap
from trainer.reporting.page import Folds, Link, Page, Plot, Row, Section, Table
from trainer.reporting.rows import INTERVAL, MOST_PANELS, counts_table, forest_section, point, rows_of
from trainer.runs.run import Run
from trainer.studies.atlas.finding import against, finding, lacks_sources
from trainer.studies.atlas.pull import CORPUS
from trainer.studies.atlas.tilts import CELL

LIMITS = (
    "Most languages share some of English's orders, so a pull towards English may be a pull towards the rest of the "
    "training data."
)
_PICTURE = (
    "A tilt is how far the model favours the English order beyond the corpus's rate, with its 95% interval; bold where "
    "that leaves out zero. A tilt is not yet an accent: a weak model drifts towards 50%. Faint cells do not enter the "
    "pull. A grey figure is the corpus's share of English order, where that is fixed. Click a cell for its pairs."
)
_SWAPS = (
    "The pairs that were written in the other order, and in which the model most prefers the English one. "
    "These are swaps, which need not be grammatical. margins.csv and matched_pairs.csv have every pair."
)
_EXAMPLES = 5


def page(run: Run) -> Page:
    pull, tilts = run.tables["pull"], run.tables["tilts"]
    drawn = list(pull["model"].unique())[:MOST_PANELS]
    examples = {model: dict(_examples(run, model, number)) for number, model in enumerate(drawn, 1)}
    sections: list[Section] = [
        *(_picture(run, model, number, examples[model]) for number, model in enumerate(drawn, 1)),
        pull_table("pull", "Pull towards English, in nats", [(run, row) for row in rows_of(pull, kind="all")]),
        _scopes(run, "monolingual", "Against monolingual models", detail=False),
        *_forest(run),
        *_drift(run, drawn),
        _scopes(run, "order", "Pull in each order"),
        _left_out(run),
        _scopes(run, "language", "Pull in each language"),
        _cell_table(run, "tilts", "Tilts", tilts[tilts["n"] > 0]),
        _cell_table(run, "differences", "Tilts less the reference's", run.tables.get("differences", pd.DataFrame())),
        *(
            Folds(f"The pairs of {run.names[model]}", list(examples[model].values()), _SWAPS)
            for model in drawn
            if examples[model]
        ),
        counts_table(run.record.counts),
    ]
    return Page("Atlas of word order", finding(run), sections, [LIMITS])


def pull_table(name: str, title: str, rows: Sequence[tuple[Run, Row]], *, detail: bool = False) -> Table:
    shown = [
        {
            "run": row.get("run", ""),
            "model": run.names[row["model"]],
            "against": against(run, row),
            "in": "" if row["kind"] == "all" else _scope(run, row),
            "cells": str(row["n_cells"]),
            f"pull {INTERVAL}": cells.signed(row, "pull"),
            "drift": cells.decimal(row["drift"]) if row["kind"] == "all" else "",
            "detectable": cells.decimal(row["detectable"]),
            "conclusion": row["conclusion"],
        }
        for run, row in rows
    ]
    note = "Detectable is the smallest pull that would be found four times in five. "
    if all(row["kind"] == "all" for _, row in rows):
        note += "Drift is the part of the way that the model slides from the corpus's rate to 50%, and is taken out."
    else:
        note += "Conclusions have Holm's correction, and intervals do not."
    return Table(name, title, shown, note if any(row["detectable"] for row in shown) else "", detail)


def _language(run: Run, code: str) -> str:
    return str(run.record.facts["languages"][code])


def _scope(run: Run, row: Row) -> str:
    return _language(run, row["scope"]) if row["kind"] in ("language", "monolingual") else str(row["scope"])


def _scopes(run: Run, kind: str, title: str, *, detail: bool = True) -> Table:
    rows = [(run, row) for row in rows_of(run.tables["pull"], kind=kind)]
    return pull_table(f"pull_{kind}", title, rows, detail=detail)


def _picture(run: Run, model: str, number: int, examples: dict[tuple[str, str], Table]) -> Plot:
    own = run.tables["tilts"].loc[lambda rows: rows["model"] == model]
    rows = rows_of(own[own.groupby("language")["n"].transform("any")])
    tiles = {
        (_language(run, row["language"]), row["construction"]): Tile(
            row["tilt"], row["ci_high"] - row["tilt"], not row["pooled"], f"{row['corpus_rate']:.0%}"
        )
        for row in rows
    }
    # The orders that vary in most languages come first.
    orders = run.tables["tilts"].groupby("construction", sort=False)["pooled"].sum()
    columns = list(orders.sort_values(ascending=False, kind="stable").index)
    scale = "tilt in nats: ← away from English order, towards it →"
    figure, boxes = heatmap(tiles, sorted({language for language, _ in tiles}), columns, run.names[model], scale)
    links = [Link(boxes[key], table.name, table.title) for key, table in examples.items()]
    return Plot(
        "atlas" if number == 1 else f"atlas-{number}", f"The tilts of {run.names[model]}", figure, _PICTURE, links
    )


def _examples(run: Run, model: str, number: int) -> Iterator[tuple[tuple[str, str], Table]]:
    margins = run.tables["margins"].loc[lambda rows: (rows["model"] == model) & (rows["original"] == OTHER)]
    top = margins.sort_values("margin", ascending=False).groupby(CELL).head(_EXAMPLES)
    top = top.merge(run.tables["matched_pairs"][["item_id", ENGLISH, OTHER]], on="item_id")
    top["language"] = [_language(run, code) for code in top["language"]]
    for place, ((language, order), own) in enumerate(top.groupby(CELL), 1):
        rows = [
            {"as written": row[OTHER], "swapped to English order": row[ENGLISH], "margin": f"{row['margin']:+.1f}"}
            for row in rows_of(own)
        ]
        yield (str(language), str(order)), Table(f"pairs-{number}-{place}", f"{language}, {order}", rows)


def _forest(run: Run) -> list[Section]:
    pull = run.tables["pull"].dropna(subset="pull")

    def points(kind: str) -> list[plots.Point]:
        return [point(row, _scope(run, row), series(run, row), "pull") for row in rows_of(pull, kind=kind)]

    titles = {"all": "All cells", "order": "By order", "language": "By language"}
    panels = [plots.ForestPanel(f"{title}: pull, in nats", points(kind), null=0) for kind, title in titles.items()]
    note = "Right of the grey line is towards English. Lines are 95% intervals."
    return forest_section("pull", "Pull by order and by language", panels, note)


def series(run: Run, row: Row) -> str:
    return run.names[row["model"]] + ("" if row["reference"] == CORPUS else f" against {against(run, row)}")


def _drift(run: Run, models: list[str]) -> list[Section]:
    panels = [
        plots.ScatterPanel(
            run.names[model],
            "the corpus's share of English order",
            "tilt, in nats",
            [
                plots.Spot("cell", row["corpus_rate"], row["tilt"], row["ci_low"], row["ci_high"], faint=True)
                for row in rows
            ],
            {"": 0},
        )
        for model in models
        if (rows := rows_of(run.tables["tilts"], model=model, pooled=True))
    ]
    note = "Drift makes the tilts fall from left to right. The pull is their height at a share of 0.5."
    return [Plot("drift", "Drift and pull", plots.scatter(panels), note)] if panels else []


def _left_out(run: Run) -> Table:
    rows = [
        {"model": run.names[row["model"]], "against": against(run, row), "without": row["scope"]}
        | {"cells": str(row["n_cells"]), f"pull {INTERVAL}": cells.signed(row, "pull"), "conclusion": row["conclusion"]}
        for row in rows_of(run.tables["orders_left_out"])
    ]
    note = "A pull that one order alone carries is a fact about that order."
    return Table("orders_left_out", "Pull with each order left out", rows, note, detail=True)


def _cell_table(run: Run, name: str, title: str, table: pd.DataFrame) -> Table:
    rows = [
        {
            "model": run.names[row["model"]],
            "against": against(run, row) if "reference" in row else "",
            "language": _language(run, row["language"]),
            "order": row["construction"],
            "pairs": f"{row['n']:,}",
            "corpus rate": cells.decimal(row["corpus_rate"]),
            "model rate": cells.decimal(row.get("model_rate", math.nan)),
            f"tilt {INTERVAL}": cells.signed(row, "tilt"),
            "pooled": "yes" if row["pooled"] else "no",
            "note": "too few sources" if lacks_sources(row) else "",
        }
        for row in rows_of(table)
    ]
    # With no pull, the cells are the result.
    note = "A cell has a tilt only if both orders were written. Pooled cells are those that enter a pull."
    return Table(name, title, rows, note, detail=bool(run.tables["pull"]["pull"].notna().any()))

"""The atlas's page: a picture for each model, its pull, and the pairs behind each cell."""

import pandas as pd

from trainer.corpora.items import ALL, ENGLISH, OTHER
from trainer.pairs.swaps import CELL
from trainer.reporting import plots, specs
from trainer.reporting.heatmap import Tile, heatmap
from trainer.reporting.page import EXAMPLES, Folds, Link, Page, Plot, Row, Section, Table
from trainer.reporting.specs import CI, MOST_PANELS, Template, rows_of, select
from trainer.runs.run import Run
from trainer.stats.tilts import LEAST_AUC
from trainer.studies.atlas.finding import against, finding, lacks_sources
from trainer.studies.atlas.pull import CORPUS

LIMITS = (
    "Most languages share some of English's orders, so a pull towards English may be a pull towards the rest of the "
    "training data."
)
_WITHOUT_DRIFT = (
    "Each figure is how far the model favours the English order beyond the corpus's rate, once the drift of a weak "
    "model towards 50% is taken out. "
)
_WITH_DRIFT = (
    "A tilt is how far the model favours the English order beyond the corpus's rate. It is not yet an accent: a weak "
    "model drifts towards 50%, and there are too few cells to take that out. "
)
_PICTURE = (
    "Under it is the tilt's 95% interval; it is bold where that leaves out zero. Faint cells do not enter the "
    "pull. A grey figure is the corpus's share of English order, where that is fixed. Click a cell for its pairs."
)
_SWAPS = (
    "The pairs that were written in the other order, and in which the model most prefers the English one. "
    "These are swaps, which need not be grammatical. margins.csv and matched_pairs.csv have every pair."
)
_EXAMPLES = 5


def page(run: Run) -> Page:
    languages = run.record.facts["languages"]
    tilts = specs.renamed(run.shown("tilts"), languages, ["language"])
    pulls = run.shown("pull")
    is_language = pulls["kind"].isin(["language", "monolingual"])
    pulls["scope"] = pulls["scope"].mask(is_language, pulls["scope"].map(languages))

    drawn = list(pulls["model"].unique())[:MOST_PANELS]
    pictures: list[Section] = []
    folds: list[Section] = []
    for number, model in enumerate(drawn, 1):
        examples = _examples(run, model, number)
        pictures.append(_picture(tilts, model, number, examples))
        if examples:
            folds += [_first_examples(examples, model)] if not folds else []
            folds.append(Folds(f"The pairs of {model}", list(examples.values()), _SWAPS))

    has_pull = bool(pulls["pull"].notna().any())  # with none, the cells are the result
    sections = [
        *pictures,
        pull_table("pull", "Pull towards English, in nats", select(pulls, kind=ALL)),
        pull_table("pull_monolingual", "Against monolingual models", select(pulls, kind="monolingual")),
        *_forest(pulls),
        *_drift(select(tilts, model=tuple(drawn), pooled=True)),
        pull_table("pull_order", "Pull in each order", select(pulls, kind="order"), detail=True),
        _left_out(run),
        pull_table("pull_language", "Pull in each language", select(pulls, kind="language"), detail=True),
        _cell_table("tilts", "Tilts", tilts[tilts["n"] > 0], detail=has_pull),
    ]
    if "differences" in run.tables:
        differences = specs.renamed(run.shown("differences"), languages, ["language"])
        sections.append(_cell_table("differences", "Tilts less the reference's", differences, detail=has_pull))
    return Page(
        title="Atlas of word order",
        question="Does a model favour English word order more than a language's writers do?",
        finding=finding(run),
        sections=sections + folds,
        cautions=[LIMITS],
        methods=_methods(run),
    )


def _methods(run: Run) -> str:
    options = run.config.get("atlas", {})
    pairs = run.tables["matched_pairs"]
    sample = f", at most {options['max_pairs']:,} random ones in each" if options.get("max_pairs") else ""
    direction = "from the left, and again from the right" if options.get("both_directions") else "from the left"
    sentences = [
        "A pair is a sentence as written, and with a short dependent swapped with its head. A cell is one order in one "
        f"language. We scored {len(pairs):,} pairs in {len(pairs.groupby(CELL)):,} cells{sample}. A margin is the "
        "log-probability of the English order less the other's: a masked model had the swapped words masked and "
        f"revealed {direction}. A cell's tilt is the shift in margins that makes the model's rate of English order "
        "equal the corpus's, in nats (natural log-odds)."
    ]
    pulls = run.tables["pull"].dropna(subset="pull")
    if len(pulls):
        sentences.append(
            f"Cells of at least {options.get('min_pairs', 100):,} pairs, with a rate between 10% and 90%, entered a "
            "random-effects meta-regression on the drift of a weak model towards 50%. Its intercept is the pull "
            "towards English, with a 95% interval."
        )
    if "has_skill" in pulls and pulls["has_skill"].eq(True).any():
        sentences.append(
            "A language was left out where the model's margins told the written order at an area under the ROC curve "
            f"(AUC) below {LEAST_AUC:g}."
        )
    if (pulls["reference"] != CORPUS).any():
        sentences.append("Against another model, each tilt is the model's less that one's, on the same pairs.")
    return " ".join(sentences)


def _first_examples(examples: dict[tuple[str, str], Table], model: str) -> Table:
    """Returns the first pair of a few cells, spread over the languages."""
    cells = list(examples.values())
    step = max(1, len(cells) // _EXAMPLES)
    rows = [{"cell": table.title} | table.rows[0] for table in cells[::step][:_EXAMPLES]]
    return Table(EXAMPLES, f"Some pairs, under {model}", rows, _SWAPS, detail=True)


def pull_table(name: str, title: str, pulls: pd.DataFrame, *, detail: bool = False) -> Table:
    is_whole = (pulls["kind"] == ALL).all()
    columns: dict[str, Template] = {
        "run": "{run}",
        "model": "{model}",
        "against": against,
        "in": "{scope:part}",
        "cells": "{n_cells}",
        f"pull {CI}": "{pull:signed}",
        "drift": "{drift:.2f}" if is_whole else "",
        "detectable": "{detectable:.2f}",
        "conclusion": "{conclusion}",
    }
    note = "Detectable is the smallest pull that would be found four times in five. "
    if is_whole:
        note += "Drift is the part of the way that the model slides from the corpus's rate to 50%, and is taken out."
    else:
        note += "Conclusions have Holm's correction, and intervals do not."
    return specs.table(name, title, pulls, columns, note if pulls["detectable"].notna().any() else "", detail)


def series(row: Row) -> str:
    return str(row["model"]) if row["reference"] == CORPUS else f"{row['model']} against {row['reference']}"


def _picture(tilts: pd.DataFrame, model: str, number: int, examples: dict[tuple[str, str], Table]) -> Plot:
    cells = select(tilts, model=model)
    has_drift = cells["beyond_drift"].notna().any()
    tiles = {}
    for row in rows_of(cells[cells.groupby("language")["n"].transform("any")]):
        tile = Tile(
            row["beyond_drift" if has_drift else "tilt"],
            row["ci_high"] - row["tilt"],
            not row["pooled"],
            f"{row['corpus_rate']:.0%}",
        )
        tiles[row["language"], row["construction"]] = tile
    languages = sorted({language for language, _ in tiles})
    # The orders that vary in most languages come first.
    n_pooled = tilts.groupby("construction", sort=False)["pooled"].sum()
    orders = list(n_pooled.sort_values(ascending=False, kind="stable").index)

    shown = "tilt beyond drift" if has_drift else "tilt"
    note = (_WITHOUT_DRIFT if has_drift else _WITH_DRIFT) + _PICTURE
    scale = f"{shown}, in nats: ← away from English order, towards it →"
    figure, boxes = heatmap(tiles, languages, orders, model, scale)
    links = [Link(boxes[cell], table.name, table.title) for cell, table in examples.items()]
    return Plot("atlas" if number == 1 else f"atlas-{number}", f"The tilts of {model}", figure, note, links)


def _examples(run: Run, model: str, number: int) -> dict[tuple[str, str], Table]:
    """Returns, by cell, the pairs written in the other order in which the model most prefers the English one."""
    margins = run.shown("margins", model=model, original=OTHER)
    top = margins.sort_values("margin", ascending=False).groupby(CELL).head(_EXAMPLES)
    top = top.merge(run.tables["matched_pairs"][["item_id", ENGLISH, OTHER]], on="item_id")
    top = specs.renamed(top, run.record.facts["languages"], ["language"])
    columns = {"as written": "{other}", "swapped to English order": "{english}", "margin": "{margin:+.1f}"}
    return {
        (str(language), str(order)): specs.table(f"pairs-{number}-{place}", f"{language}, {order}", rows, columns)
        for place, ((language, order), rows) in enumerate(top.groupby(CELL), 1)
    }


def _forest(pulls: pd.DataFrame) -> list[Section]:
    panels = []
    for kind, title in {ALL: "All cells", "order": "By order", "language": "By language"}.items():
        points = specs.points(select(pulls, kind=kind).dropna(subset="pull"), "pull", "{scope}", series)
        panels.append(plots.ForestPanel(f"{title}: pull, in nats", points, null=0))
    note = "Right of the grey line is towards English. Lines are 95% intervals."
    return specs.forest("pull", "Pull by order and by language", panels, note)


def _drift(pooled: pd.DataFrame) -> list[Section]:
    panels = []
    for model, cells in pooled.groupby("model", sort=False):
        spots = [
            plots.Spot("cell", row["corpus_rate"], row["tilt"], row["ci_low"], row["ci_high"], faint=True)
            for row in rows_of(cells)
        ]
        x_label = "the corpus's share of English order"
        panels.append(plots.ScatterPanel(str(model), x_label, "tilt, in nats", spots, levels={"": 0}))
    note = "Drift makes the tilts fall from left to right. The pull is their height at a share of 0.5."
    return [Plot("drift", "Drift and pull", plots.scatter(panels), note)] if panels else []


def _left_out(run: Run) -> Table:
    columns: dict[str, Template] = {
        "model": "{model}",
        "against": against,
        "without": "{scope}",
        "cells": "{n_cells}",
        f"pull {CI}": "{pull:signed}",
        "conclusion": "{conclusion}",
    }
    note = "A pull that one order alone carries is a fact about that order."
    rows = run.shown("orders_left_out")
    return specs.table("orders_left_out", "Pull with each order left out", rows, columns, note, detail=True)


def _cell_table(name: str, title: str, cells: pd.DataFrame, detail: bool) -> Table:
    columns: dict[str, Template] = {
        "model": "{model}",
        "against": against,
        "language": "{language}",
        "order": "{construction}",
        "pairs": "{n:,}",
        "corpus rate": "{corpus_rate:.2f}",
        "model rate": "{model_rate:.2f}",
        f"tilt {CI}": "{tilt:signed}",
        "beyond drift": "{beyond_drift:+.2f}",
        "pooled": lambda row: "yes" if row["pooled"] else "no",
        "note": lambda row: "too few sources" if lacks_sources(row) else "",
    }
    note = "A cell has a tilt only if both orders were written. Pooled cells are those that enter a pull."
    return specs.table(name, title, cells, columns, note, detail)

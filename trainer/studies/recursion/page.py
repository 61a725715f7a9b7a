"""The page for the recursion study."""

from collections.abc import Callable

import pandas as pd

from trainer.reporting import cells, plots
from trainer.reporting.page import Page, Row, Section, Table
from trainer.reporting.rows import contrast_cells, counts_table, forest_section, noted, point, rows_of
from trainer.runs.run import Run
from trainer.stats.inference import direction
from trainer.studies.sections import distributions_section, summary_table
from trainer.studies.statistics import score_columns

_GAIN_TESTS = {
    "conditions": "all rows",
    "repeats_controlled": "repeats controlled",
    "crossing_only": "crossing arcs only",
}
_INTERACTIONS = {
    "interaction": "all rows",
    "interaction_repeats_controlled": "repeats controlled",
    "interaction_crossing_only": "crossing arcs only",
}


def page(run: Run) -> Page:
    scores, summary, contrasts = (run.tables[name] for name in ("scores", "summary", "contrasts"))
    names, methods = run.names, score_columns(scores)
    gains = contrasts[(contrasts["first"] == "flat") & (contrasts["second"] == "nested")]

    def label(row: Row) -> dict[str, str]:
        model = " − ".join(names[name] for name in (row["model"], row.get("reference")) if name)
        return {"score": row["method"] if len(methods) > 1 else "", "model": model}

    counts = run.record.counts["rows"]
    steps = [
        label(row) | {"step": f"{row['first']} → {row['second']}"} | contrast_cells(row, full=True)
        for row in rows_of(contrasts, analysis="conditions")
    ]
    harder = [
        label(row) | {"rows": (_GAIN_TESTS | _INTERACTIONS)[row["analysis"]]} | contrast_cells(row, full=True)
        for row in rows_of(gains)
        if row["analysis"] != "conditions"
    ]
    sections: list[Section] = [
        _means_table(summary, names),
        Table(
            "table2",
            "Table 2. Paired t-tests between adjacent corpora",
            steps,
            noted("d is the difference over the pooled SD. Bonferroni over a model's three tests.", contrasts),
        ),
        Table(
            "harder_tests",
            "Nested − flat under control, and its difference between models",
            harder,
            noted(
                f"The shuffle left {counts['unchanged']:,} of {counts['scored']:,} rows unchanged, and "
                f"{counts['crossing']:,} have crossing arcs. Repeats controlled: over the changed rows, the "
                "intercept of a regression on the difference in adjacent repeats. Bonferroni within each kind "
                "of test.",
                contrasts,
            ),
        ),
        *_forest(gains, names),
        _regression_table(run.tables["regressions"], label),
        _extremes_table(run.tables["extremes"], label),
        *distributions_section(scores, methods, names),
        summary_table(summary, names, detail=True),
        counts_table(run.record.counts),
    ]
    return Page("Recursion study", _finding(gains[gains["method"] == methods[0]], names), sections)


def _finding(gains: pd.DataFrame, names: dict[str, str]) -> str:
    prefers = {
        1: "scores nested above flat",
        -1: "scores flat above nested",
        0: "shows no clear preference between flat and nested",
        None: "cannot be tested on these rows",
    }
    models = [f"{names[row['model']]} {prefers[direction(row)]}" for row in rows_of(gains, analysis="conditions")]
    sentences = [f"{'; '.join(models)}."] if models else ["No row has a score under every model."]
    controls = rows_of(gains, analysis="interaction_repeats_controlled")
    for raw, controlled in zip(rows_of(gains, analysis="interaction"), controls, strict=True):
        gap = f"Nested − flat under {names[raw['model']]}, less that under {names[raw['reference']]}"
        sentences.append(f"{gap}, is {_size(raw)}; with adjacent repeats controlled it is {_size(controlled)}.")
    return " ".join(sentences)


def _size(row: Row) -> str:
    reading = {None: " (too few rows to tell)", 0: " (not significant)"}.get(direction(row), "")
    return cells.estimate(row, "difference") + reading


def _means_table(summary: pd.DataFrame, names: dict[str, str]) -> Table:
    rows = [
        {"score": str(method), "model": names[str(model)]}
        | {row["condition"]: cells.with_sd(row["mean"], row["sd"]) + cells.dagger(row) for row in rows_of(part)}
        for (method, model), part in summary.groupby(["method", "model"], sort=False)
    ]
    return Table("table1", "Table 1. Mean (SD) by corpus", rows, noted("", summary))


def _forest(gains: pd.DataFrame, names: dict[str, str]) -> list[Section]:
    panels = []
    for method, part in gains.groupby("method", sort=False):
        for title, tests in (("Nested − flat", _GAIN_TESTS), ("Its difference between models", _INTERACTIONS)):
            points = [
                point(
                    row,
                    tests[row["analysis"]],
                    " − ".join(names[name] for name in (row["model"], row["reference"]) if name),
                    "difference",
                )
                for row in rows_of(part, analysis=tuple(tests))
            ]
            panels.append(plots.ForestPanel(f"{title} ({method})", points, null=0))
    return forest_section("nested_minus_flat", "Is nesting preferred?", panels, "Lines are 95% intervals.")


def _regression_table(regressions: pd.DataFrame, label: Callable[[Row], dict[str, str]]) -> Table:
    rows = [
        label(row)
        | {
            "corpus": row["condition"],
            "n": f"{row['n']:,}",
            "B": cells.number(row["B"]) + cells.dagger(row),
            "t": cells.fixed(row["t"], 2),
            "p": cells.p_value(row["p"]),
            "R²": cells.fixed(row["r_squared"], 3),
            "note": row["note"],
        }
        for row in rows_of(regressions)
    ]
    note = noted("The predictor is a row's identical adjacent tokens, over its bracket pairs.", regressions)
    return Table("regressions", "Score against adjacent repeats", rows, note)


def _extremes_table(extremes: pd.DataFrame, label: Callable[[Row], dict[str, str]]) -> Table:
    def clipped(text: str, width: int = 15) -> str:
        return text if len(text) <= width else f"{text[:width]}…"

    rows = [
        label(row)
        | {
            "row": row["item_id"],
            "flat − nested": cells.number(row["flat_minus_nested"]) + cells.dagger(row),
            "shapes": f"{clipped(row['flat_shape'], 8)} / {clipped(row['nested_shape'], 8)}",
            "flat": clipped(row["flat"]),
            "nested": clipped(row["nested"]),
        }
        for row in rows_of(extremes)
    ]
    note = noted("extremes.csv has the whole of a long row.", extremes)
    return Table("extremes", "Rows where flat is furthest above nested", rows, note)

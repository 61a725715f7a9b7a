"""The sections and findings for factors and for correlations."""

import math
from collections.abc import Sequence

from trainer.reporting import cells, plots
from trainer.reporting.page import Plot, Row, Section, Table
from trainer.reporting.rows import INTERVAL, MOST_PANELS, contrast_cells, noted, point, rows_of
from trainer.runs.run import Run

FEWEST_ITEMS = 6  # under this, not even a sign test could reach .05
_MOST_NAMED = 4


def sections(run: Run) -> list[Section]:
    factors = [_effects(run), *_interactions(run)] if "cells" in run.tables else []
    return [*factors, *([_correlations(run), *_scatters(run)] if "correlations" in run.tables else [])]


def finding(run: Run) -> str:
    """Returns the sentences about factors and ratings, or '' where the run has neither."""
    found = [_factor_finding(run)] if "cells" in run.tables else []
    return " ".join(found + ([_correlation_finding(run)] if "correlations" in run.tables else []))


def significant(tests: Sequence[Row], names: dict[str, str], what: str) -> str:
    """Returns a sentence that names each model's tests with a Holm p under .05. Each row has its `name`."""
    tests = [row for row in tests if row["n_units"] >= FEWEST_ITEMS and math.isfinite(row["p"])]
    if not tests:
        return f"There are too few items to tell {what}: it takes {FEWEST_ITEMS}, with scores that vary."
    said = []
    for model in dict.fromkeys(row["model"] for row in tests):
        own = sorted((row for row in tests if row["model"] == model), key=lambda row: row["p"])
        named = [row["name"] for row in own if row["p_adjusted"] < 0.05]
        more = f" and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
        said.append(f"under {names[model]}, {', '.join(named[:_MOST_NAMED]) or 'none'}{more}")
    most = int(max(row["n_units"] for row in tests))
    return f"Significant {what} (Holm p < .05, up to {most:,} items): {'; '.join(said)}."


def panels_note(shown: int, found: int) -> str:
    return f" The first {shown} of {found} panels." if shown < found else ""


def _first_score(rows: list[Row]) -> list[Row]:
    """Returns the rows of each model's first score, since a headline that chose among the scores would overstate."""
    first = {row["model"]: row["method"] for row in reversed(rows)}
    return [row for row in rows if row["method"] == first[row["model"]]]


def _factor_finding(run: Run) -> str:
    tests = _first_score(rows_of(run.tables["contrasts"], analysis="factorial"))
    named = [{**row, "name": row["group"] + (f" at '{row['region']}'" if "region" in row else "")} for row in tests]
    return significant(named, run.names, f"effects on {' or '.join(dict.fromkeys(row['method'] for row in tests))}")


def _correlation_finding(run: Run) -> str:
    rows = _first_score(rows_of(run.tables["correlations"]))
    column = rows[0]["column"]
    told = [
        f"{cells.estimate(row, 'pearson')} for {row['method']} under {run.names[row['model']]}"
        for row in rows
        if row["column"] == column and not row["note"]
    ]
    if not told:
        return f"'{column}' has too few items, or too little variance, to say how it correlates."
    return f"Pearson's r with '{column}' is {', and '.join(told)}."


def _effects(run: Run) -> Table:
    contrasts, rows = run.tables["contrasts"], []
    for row in rows_of(contrasts, analysis="factorial"):
        key = {"score": "" if "region" in row else row["method"], "model": run.names[row["model"]]}
        key |= {"region": row.get("region", ""), "effect": row["group"]}
        numbers = contrast_cells(row)
        if math.isfinite(row.get("F", math.nan)):
            numbers[f"difference {INTERVAL}"] = f"F({row['df_effect']:.0f}, {row['df_error']:.0f}) = {row['F']:.2f}"
        rows.append(key | {"contrast": f"{row['second']} − {row['first']}" if row["first"] else ""} | numbers)
    note = "Paired by item, with Holm's correction over all the tests of a score. Items that lack a cell are left out."
    return Table("factors", "Main effects and interactions", rows, noted(note, contrasts))


def _interactions(run: Run) -> list[Section]:
    means, (factor, *others) = run.tables["cells"].dropna(subset="mean"), run.record.facts["factors"]
    panels = []
    for _, part in means.groupby([name for name in ("model", "method", "region") if name in means], sort=False):
        rows = rows_of(part)
        lines = [f"{'/'.join(others)}: {row['other_levels']}" if others else "mean" for row in rows]
        points = [point(row, row["level"], line, "mean") for row, line in zip(rows, lines, strict=True)]
        title = ", ".join(filter(None, [run.names[rows[0]["model"]], rows[0].get("region")]))
        panels.append(plots.ProfilePanel(title, factor, rows[0]["method"], points))
    if not (shown := panels[:MOST_PANELS]):
        return []
    note = "Means with 95% within-item intervals (Cousineau and Morey)." + panels_note(len(shown), len(panels))
    return [Plot("interaction", "Means by factor", plots.profiles(shown), note)]


def _correlations(run: Run) -> Table:
    rows = [
        {
            "column": row["column"],
            "score": row["method"],
            "model": run.names[row["model"]],
            "n": f"{row['n']:,}",
            f"Pearson {INTERVAL}": cells.estimate(row, "pearson"),
            f"Spearman {INTERVAL}": cells.with_interval(
                row["spearman"], row["spearman_ci_low"], row["spearman_ci_high"]
            ),
            "left out": cells.count(row["n_left_out"]),
            "note": row["note"],
        }
        for row in rows_of(run.tables["correlations"])
    ]
    return Table(
        "correlations",
        "Correlations",
        rows,
        "Intervals are over items. Equal items count once, at the mean of their values.",
    )


def _scatters(run: Run) -> list[Section]:
    points = dict(iter(run.tables["points"].groupby(["model", "method", "column"])))
    rows = rows_of(run.tables["correlations"].dropna(subset="pearson"))
    panels = []
    for row in rows[:MOST_PANELS]:
        part = points[row["model"], row["method"], row["column"]]
        labels = f"r = {row['pearson']:.2f}", run.names[row["model"]], row["method"], row["column"]
        panels.append(plots.CloudPanel(*labels, part["score"].to_numpy(), part["value"].to_numpy()))
    note = "The line is the least-squares fit." + panels_note(len(panels), len(rows))
    return [Plot("correlations", "Scores against your columns", plots.clouds(panels), note)] if panels else []

"""The sections and findings for factors and for correlations."""

import pandas as pd

from trainer.reporting import plots, specs
from trainer.reporting.page import Plot, Row, Section, Table
from trainer.reporting.specs import CI, MOST_PANELS, fill
from trainer.runs.run import Run
from trainer.stats.estimates import ALPHA

FEWEST_ITEMS = 6  # under this, not even a sign test could reach .05
_MOST_NAMED = 4


def sections(run: Run) -> list[Section]:
    shown: list[Section] = []
    if "cells" in run.tables:
        shown += [_effects(run), *_interactions(run)]
    if "correlations" in run.tables:
        shown += [_correlations(run), *_scatters(run)]
    return shown


def finding(run: Run) -> str:
    """Returns the sentences about factors and ratings, or '' where the run has neither."""
    sentences = []
    if "cells" in run.tables:
        tests = _first_score(run.shown("contrasts", analysis="factorial"))
        name = "{group} at '{region}'" if "region" in tests else "{group}"
        sentences.append(significant(tests, name, f"effects on {' or '.join(tests['method'].unique())}"))
    if "correlations" in run.tables:
        sentences.append(_correlation_finding(run))
    return " ".join(sentences)


def significant(tests: pd.DataFrame, name: str, what: str) -> str:
    """Returns a sentence that lists each model's tests with a Holm p under .05. `name` is the template for one."""
    tests = tests[(tests["n_units"] >= FEWEST_ITEMS) & tests["p"].notna()]
    if tests.empty:
        return f"There are too few items to tell {what}: it takes {FEWEST_ITEMS}, with scores that vary."
    clauses = []
    for model, rows in tests.groupby("model", sort=False):
        clear = rows[rows["p_adjusted"] < ALPHA].sort_values("p", kind="stable")
        listed = ", ".join(fill(name, row) for row in specs.rows_of(clear.head(_MOST_NAMED))) or "none"
        more = f" and {len(clear) - _MOST_NAMED} more" if len(clear) > _MOST_NAMED else ""
        clauses.append(f"under {model}, {listed}{more}")
    return f"Significant {what} (Holm p < .05, up to {int(tests['n_units'].max()):,} items): {'; '.join(clauses)}."


def _first_score(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the rows of each model's first score, since a headline that chose among the scores would overstate."""
    return rows[rows["method"] == rows.groupby("model")["method"].transform("first")]


def _correlation_finding(run: Run) -> str:
    rows = _first_score(run.shown("correlations"))
    column = rows["column"].iloc[0]
    sound = specs.rows_of(rows, column=column, note="")
    if not sound:
        return f"'{column}' has too few items, or too little variance, to say how it correlates."
    listed = ", and ".join(fill("{pearson:interval} for {method} under {model}", row) for row in sound)
    return f"Pearson's r with '{column}' is {listed}."


def _effects(run: Run) -> Table:
    def size(row: Row) -> str:
        return fill("F({df_effect:.0f}, {df_error:.0f}) = {F:.2f}", row) or fill("{difference:interval}", row)

    tests = run.shown("contrasts", analysis="factorial")
    columns = {
        "score": "" if "region" in tests else "{method}",
        "model": "{model}",
        "region": "{region}",
        "effect": "{group}",
        "contrast": "{second} − {first}",
        **specs.CONTRAST,
        f"difference {CI}": size,
    }
    note = "Paired by item, with Holm's correction over all the tests of a score. Items that lack a cell are left out."
    return specs.table("factors", "Main effects and interactions", tests, columns, note)


def _interactions(run: Run) -> list[Section]:
    means = run.shown("cells").dropna(subset="mean")
    factor, *others = run.record.facts["factors"]

    def line(row: Row) -> str:
        return f"{'/'.join(others)}: {row['other_levels']}" if others else "mean"

    panels = []
    for (model, method, *region), rows in means.groupby(list(means.filter(["model", "method", "region"])), sort=False):
        title = ", ".join(map(str, [model, *region]))
        panels.append(plots.ProfilePanel(title, factor, str(method), specs.points(rows, "mean", "{level}", line)))
    if not panels:
        return []
    note = "Means with 95% within-item intervals (Cousineau and Morey)." + specs.panels_note(len(panels))
    return [Plot("interaction", "Means by factor", plots.profiles(panels[:MOST_PANELS]), note)]


def _correlations(run: Run) -> Table:
    columns = {
        "column": "{column}",
        "score": "{method}",
        "model": "{model}",
        "n": "{n:,}",
        f"Pearson {CI}": "{pearson:interval}",
        f"Spearman {CI}": "{spearman:interval}",
        "left out": "{n_left_out:count}",
        "note": "{note}",
    }
    note = "Intervals are over items. Equal items count once, at the mean of their values."
    return specs.table("correlations", "Correlations", run.shown("correlations"), columns, note)


def _scatters(run: Run) -> list[Section]:
    points = run.shown("points")
    correlations = specs.rows_of(run.shown("correlations").dropna(subset="pearson"))
    panels = []
    for row in correlations[:MOST_PANELS]:
        cloud = specs.select(points, model=row["model"], method=row["method"], column=row["column"])
        panel = plots.CloudPanel(
            title=f"r = {row['pearson']:.2f}",
            series=row["model"],
            x_label=row["method"],
            y_label=row["column"],
            x=cloud["score"].to_numpy(),
            y=cloud["value"].to_numpy(),
        )
        panels.append(panel)
    note = "The line is the least-squares fit." + specs.panels_note(len(correlations))
    return [Plot("correlations", "Scores against your columns", plots.clouds(panels), note)] if panels else []

"""A study over a series of models: its settings, series.csv, and the curves that lead its page."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from trainer.config.settings import RunSettings
from trainer.models.series import Point, checkpoints_in, layers_of, series_points
from trainer.reporting import cells, plots, specs
from trainer.reporting.page import Page, Plot, Table
from trainer.reporting.specs import CI, MOST_PANELS, Template, fill, rows_of

S = TypeVar("S", bound=RunSettings)

_MEASURE = ["model", "measure", "value", "ci_low", "ci_high", "null"]
_MEASURES_TOLD = 2
_UNTESTED = "Each interval is of one model alone, and no trend is tested."
_READ_OUT = (
    "Each layer is read through the head that was trained for the last. A low score may mean only that the head cannot "
    "read that layer, and not that the layer lacks the knowledge."
)


def with_series_models(settings: S) -> S:
    """Returns the settings with a name for each checkpoint and layer of their series, if they ask for one."""
    given = dict(settings)
    if "series" not in given or (given["series"] is None and not given["layers"]):
        return settings

    models = [checkpoint for name in given["models"] for checkpoint in checkpoints_in(name)]
    reference = given.get("reference")
    if given["layers"]:
        models = [name for name in models if name != reference] or models
        models = [layer for name in models for layer in layers_of(name, given["layers"])]
    models = list(dict.fromkeys([*models, *([reference] if reference else [])]))
    settings = settings.model_copy(update={"models": models, "series": given["series"] or [], "layers": None})
    points_of(settings)  # to refuse wrong values before any work
    return settings


def points_of(settings: RunSettings) -> list[Point]:
    """Returns the models of a run's series, or none."""
    given = dict(settings)
    if given.get("series") is None:
        return []
    return series_points(given["models"], given["series"], given.get("reference"))


def measures(rows: pd.DataFrame, name: Template, value: str, null: float | None = None) -> pd.DataFrame:
    """Returns a study's estimates as rows of series.csv. `null` is the value that means no effect, if one does."""
    prefix = f"{value}_" if f"{value}_ci_low" in rows else ""
    lines = []
    for row in rows_of(rows):
        measure = fill(name, row) + fill(", {prompt}", row)
        lines.append([row["model"], measure, row[value], row[f"{prefix}ci_low"], row[f"{prefix}ci_high"], null])
    return pd.DataFrame(lines, columns=_MEASURE).astype(dict.fromkeys(_MEASURE[2:], float))


def series_table(headlines: Sequence[pd.DataFrame], points: Sequence[Point]) -> pd.DataFrame:
    """Returns series.csv, with each measure's rows together and in order."""
    table = pd.concat(headlines).merge(pd.DataFrame(points), on="model")
    table = table[table.groupby("measure")["value"].transform("count") > 0]
    table = table.assign(order=table.groupby(["measure", "curve"], sort=False).ngroup()).sort_values(["order", "x"])
    return table[["model", "x", "measure", "value", "ci_low", "ci_high", "curve", "unit", "null"]]


def with_curves(page: Page, series: pd.DataFrame) -> Page:
    """Returns a study's page with the curves first. Its own tables, which take the models two by two, fold away."""
    if series.empty:
        return replace(page, cautions=[*page.cautions, "No measure has a value, so there is no curve."])
    unit = series["unit"].iloc[0]
    series = specs.renamed(series, cells.curve_names(series["curve"].unique()), ["curve"])
    # One measure's values get the same decimals, so that a column of them can be compared at a glance.
    sizes = series[["value", "ci_low", "ci_high"]].abs().max(axis=1).groupby(series["measure"]).transform("max")
    series["shown"] = list(map(cells.with_interval, series["value"], series["ci_low"], series["ci_high"], sizes))
    columns: dict[str, Template] = {
        "measure": "{measure}",
        "of": "{curve}",
        unit: "{x:,.12g}",
        f"value {CI}": "{shown}",
    }
    sections = [
        _plot(series, unit),
        specs.table("series", f"By {unit}", series, columns, _UNTESTED),
        *(replace(section, detail=True) if isinstance(section, Table) else section for section in page.sections),
    ]
    n_told = 1 if series["curve"].nunique() > 1 else _MEASURES_TOLD
    told = series[series["measure"].isin(series["measure"].unique()[:n_told])].dropna(subset="value")
    finding = " ".join(_sentence(rows_of(curve), unit) for _, curve in told.groupby(["measure", "curve"], sort=False))
    cautions = [*page.cautions, _READ_OUT] if unit == "layer" else page.cautions
    return replace(page, title=f"{page.title}, by {unit}", finding=finding, sections=sections, cautions=cautions)


def _sentence(curve: Sequence[Any], unit: str) -> str:
    ends = curve if len(curve) == 1 else [curve[0], curve[-1]]
    values = ", and ".join(fill(f"{{shown}} at {unit} {{x:,.12g}}", row) for row in ends)
    return f"The {curve[0]['measure']}{fill(' of {curve}', curve[0])} is {values}."


def _plot(series: pd.DataFrame, unit: str) -> Plot:
    panels = []
    for measure, rows in series.groupby("measure", sort=False):
        spots = [
            plots.Spot(row["curve"], row["x"], row["value"], row["ci_low"], row["ci_high"]) for row in rows_of(rows)
        ]
        null = rows["null"].iloc[0]
        panels.append(plots.ResponsePanel(str(measure), spots, {}, null=None if pd.isna(null) else null))
    note = f"Vertical lines are 95% intervals.{specs.panels_note(len(panels))}"
    return Plot("series", f"The measures by {unit}", plots.responses(panels[:MOST_PANELS], unit, {}), note)

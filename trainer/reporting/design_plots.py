"""Figures for an experiment: means across levels or regions, and scores against ratings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from trainer.reporting.plots import Point, _grid, _label, _look, _styled

_RASTER_FROM = 1500  # points; more of them as vectors would swell the report


@dataclass(frozen=True)
class ProfilePanel:
    title: str
    x_label: str
    y_label: str
    points: list[Point]  # a point's row is its place on the x axis


@dataclass(frozen=True)
class CloudPanel:
    title: str
    series: str
    x_label: str
    y_label: str
    x: np.ndarray
    y: np.ndarray


@_styled()
def profiles(panels: Sequence[ProfilePanel]) -> Figure:
    """A line for each series across named places, with intervals."""
    series = list(dict.fromkeys(point.series for panel in panels for point in panel.points))
    figure, grid = _grid(len(panels), series, lines=True)
    for axes, panel in zip(grid, panels, strict=True):
        places = list(dict.fromkeys(point.row for point in panel.points))
        for index, name in enumerate(series):
            points = {point.row: point for point in panel.points if point.series == name}
            missing = Point("", name, np.nan, np.nan, np.nan)
            line = [points.get(place, missing) for place in places]
            x = np.arange(len(places)) + 0.2 * ((index + 0.5) / len(series) - 0.5)
            look = _look(index, lines=True)
            axes.vlines(x, [point.low for point in line], [point.high for point in line], color=look["color"])
            axes.plot(x, [point.value for point in line], marker="o", markersize=3.5, linewidth=1.3, **look)
        crowded = sum(len(place) + 2 for place in places) > 100 / min(len(panels), 3)
        slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axes.set_xticks(range(len(places)), [_label(place, 24) for place in places], **slant)
        axes.set(title=_label(panel.title, 34), xlabel=_label(panel.x_label), ylabel=_label(panel.y_label))
        axes.set_xlim(-0.4, len(places) - 0.6)
    return figure


@_styled()
def clouds(panels: Sequence[CloudPanel]) -> Figure:
    """With the least-squares line."""
    series = list(dict.fromkeys(panel.series for panel in panels))
    figure, grid = _grid(len(panels), series, lines=False)
    for axes, panel in zip(grid, panels, strict=True):
        look, many = _look(series.index(panel.series), lines=False), len(panel.x) >= _RASTER_FROM
        alpha = 0.2 if many else 0.6
        axes.plot(panel.x, panel.y, markersize=3.5, markeredgewidth=0, alpha=alpha, rasterized=many, **look)
        ends = np.array([panel.x.min(), panel.x.max()])
        axes.plot(ends, np.polyval(np.polyfit(panel.x, panel.y, 1), ends), color="0.15", linewidth=1)
        axes.set(title=_label(panel.title, 34), xlabel=_label(panel.x_label), ylabel=_label(panel.y_label))
    return figure

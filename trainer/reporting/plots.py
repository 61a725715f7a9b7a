"""Figures, in the Okabe–Ito colours, with a marker or dash for each series too."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from trainer.errors import printable

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX*"
_DASHES = ("-", "--", "-.", ":")
WIDTH = 9.0
_STYLE: Any = {
    "text.parse_math": False,  # a $ in a name is a dollar
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "clozeprobe",
}
_RASTER_FROM = 1500  # points; more of them as vectors would swell the report


@dataclass(frozen=True)
class Point:
    row: str
    series: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ForestPanel:
    title: str
    points: list[Point]
    null: float | None = None  # where "no effect" lies
    log: bool = False  # for ratios
    from_low: bool = False  # a point's line is no interval, and leads from a mark at its `low`


@dataclass(frozen=True)
class Spot:
    """An estimate and its interval, at a place on the x axis."""

    series: str
    x: float
    y: float
    low: float
    high: float
    faint: bool = False


@dataclass(frozen=True)
class ScatterPanel:
    title: str
    x_label: str
    y_label: str
    spots: list[Spot]
    levels: dict[str, float]  # labelled horizontal lines
    log: bool = False


@dataclass(frozen=True)
class CurvePanel:
    title: str
    x_label: str
    lines: dict[str, tuple[list[float], list[float]]]
    may_be_log: bool = False  # its y axis is logarithmic where the values lie far apart


@dataclass(frozen=True)
class ResponsePanel:
    title: str
    points: list[Spot]
    levels: dict[str, float]  # to compare with, by label
    null: float | None = None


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


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # of glyphs the font lacks
        yield


@styled()
def render(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, metadata={"Date" if file_format == "svg" else "CreationDate": None})
    return buffer.getvalue()


@styled()
def distributions(panels: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    """Draws a histogram for each series, in a panel for each title."""
    series = list(dict.fromkeys(name for panel in panels.values() for name in panel))
    figure, grid = _grid(len(panels), series, lines=True)
    for axes, (title, panel) in zip(grid, panels.items(), strict=True):
        pooled = np.concatenate(list(panel.values()))
        low = float(pooled.min())
        high = float(pooled.max())
        span = (low, high) if high - low > 1e-9 else (low - 0.5, high + 0.5)
        edges = np.linspace(*span, min(40, 6 + round(math.sqrt(len(pooled) / len(panel)))))
        for name, values in panel.items():
            counts = np.histogram(values, edges)[0]
            look = _look(series.index(name), lines=True)
            axes.stairs(counts, edges, fill=True, alpha=0.12, color=look["color"])
            axes.stairs(counts, edges, linewidth=1.4, **look)
        axes.set(xlabel=_label(title), ylabel="items")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


@styled()
def curves(panels: Sequence[CurvePanel]) -> Figure:
    series = list(dict.fromkeys(name for panel in panels for name in panel.lines))
    figure, grid = _grid(len(panels), series, lines=True)
    for axes, panel in zip(grid, panels, strict=True):
        for name, (x, y) in panel.lines.items():
            axes.plot(x, y, linewidth=1.3, marker="." if len(x) < 15 else "", **_look(series.index(name), True))
        axes.set(title=panel.title, xlabel=panel.x_label)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        values = np.concatenate([np.asarray(y, float) for _, y in panel.lines.values()])
        if panel.may_be_log and values.min() > 0 and values.max() > 30 * values.min():
            axes.set_yscale("log")
            _plain_log_ticks(axes.yaxis)
    return figure


@styled()
def forest(panels: Sequence[ForestPanel]) -> Figure:
    """Draws estimates with their intervals, in panels one above another."""
    series = list(dict.fromkeys(point.series for panel in panels for point in panel.points))
    heights = [0.8 + 0.17 * len(p.points) + 0.12 * len({point.row for point in p.points}) for p in panels]
    figure = Figure((WIDTH, min(60, sum(heights) + 0.5)), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights, gridspec_kw={"hspace": 0.08})[:, 0]
    for axes, panel in zip(grid, panels, strict=True):
        _draw_forest(axes, panel, list(dict.fromkeys(point.row for point in panel.points)), series)
    _legend(figure, series, lines=False)
    return figure


@styled()
def forests_side_by_side(left: ForestPanel, right: ForestPanel) -> Figure:
    """Draws two panels that share the left one's rows."""
    series = list(dict.fromkeys(point.series for point in left.points))
    rows = list(dict.fromkeys(point.row for point in left.points))
    figure = Figure((WIDTH, min(60, 1.3 + 0.1 * len(left.points) + 0.14 * len(rows))), layout="constrained")
    for axes, panel in zip(figure.subplots(1, 2, sharey=True), (left, right), strict=True):
        _draw_forest(axes, panel, rows, series)
        for y in range(0, len(rows), 2):
            axes.axhspan(y - 0.5, y + 0.5, color="0.95", zorder=-1)
    _legend(figure, series, lines=False)
    return figure


def _draw_forest(axes: Axes, panel: ForestPanel, rows: list[str], series: list[str]) -> None:
    for y, row in enumerate(rows):
        points = [point for point in panel.points if point.row == row]
        for offset, point in zip(np.linspace(-0.45, 0.45, len(points) + 2)[1:-1], points, strict=True):
            look = _look(series.index(point.series), lines=False)
            axes.hlines(y + offset, point.low, point.high, color=look["color"])
            axes.plot(point.value, y + offset, markersize=5, **look)
            if panel.from_low:
                axes.plot(point.low, y + offset, marker="|", color="black", markersize=8)
    if panel.null is not None:
        axes.axvline(panel.null, color="0.5", linewidth=0.8, zorder=0)
    if panel.log:
        axes.set_xscale("log")
        _plain_log_ticks(axes.xaxis)
    axes.set_yticks(range(len(rows)), [_label(row) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_title(printable(panel.title), loc="left")


@styled()
def scatter(panels: Sequence[ScatterPanel]) -> Figure:
    """Draws estimates with their intervals, each at its own x."""
    spots = sorted((spot for panel in panels for spot in panel.spots), key=lambda spot: spot.faint)
    series = list(dict.fromkeys(spot.series for spot in spots))
    figure, grid = _grid(len(panels), series, lines=False, height=3.4)
    for axes, panel in zip(grid, panels, strict=True):
        for spot in panel.spots:
            look = _look(series.index(spot.series), lines=False)
            weight = 0.45 if spot.faint else 1.0
            axes.vlines(spot.x, spot.low, spot.high, color=look["color"], alpha=weight, linewidth=1.4 * weight)
            axes.plot(spot.x, spot.y, markersize=7, alpha=weight**0.5, **look)
        for label, y in panel.levels.items():
            axes.axhline(y, color="0.45", linewidth=0.8, linestyle="--", zorder=0)
            axes.text(
                1.01, y, label.replace(": ", ":\n"), color="0.35", va="center", transform=axes.get_yaxis_transform()
            )
        axes.set(title=_label(panel.title, 110 // min(3, len(panels))), xlabel=panel.x_label, ylabel=panel.y_label)
        axes.margins(0.15)
        _widen_x(axes)
        if panel.log:
            axes.set_yscale("log")
            _plain_log_ticks(axes.yaxis)
    return figure


def _widen_x(axes: Any) -> None:
    """Shows at least a tenth of the values each way, so that nearly equal ones do not look far apart."""
    low, high = axes.get_xlim()
    middle = (low + high) / 2
    reach = max(high - middle, abs(middle) / 10)
    axes.set_xlim(middle - reach, middle + reach)


def _plain_log_ticks(axis: Any) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5) if high > 6 * low else "all"))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


@styled()
def responses(panels: Sequence[ResponsePanel], x_label: str, marks: Mapping[str, float]) -> Figure:
    """Draws lines through estimates. `marks` are labelled vertical lines."""
    series = list(dict.fromkeys(name for p in panels for name in (*(point.series for point in p.points), *p.levels)))
    figure, grid = _grid(len(panels), [*series, *marks], lines=True, height=3.2)
    for axes, panel in zip(grid, panels, strict=True):
        for index, name in enumerate([*series, *marks]):
            look = _look(index, lines=True)
            if points := sorted((p.x, p.y, p.low, p.high) for p in panel.points if p.series == name):
                xs, values, lows, highs = zip(*points, strict=True)
                axes.plot(xs, values, marker="o", markersize=4, linewidth=1.3, **look)
                axes.vlines(xs, lows, highs, color=look["color"], linewidth=1)
            elif name in panel.levels:
                axes.axhline(panel.levels[name], linewidth=1, **look)
            elif name in marks:
                axes.axvline(marks[name], linewidth=1, **look)
        if panel.null is not None:
            axes.axhline(panel.null, color="0.5", linewidth=0.8, zorder=0)
        axes.set(title=_label(panel.title, 110 // min(3, len(panels))), xlabel=x_label)
        _scale_x(axes, sorted({point.x for point in panel.points}))
    return figure


def _scale_x(axes: Axes, places: Sequence[float]) -> None:
    """Checkpoints are often saved at steps that double, and then get a logarithmic axis, which starts at 0."""
    positive = [x for x in places if x > 0]
    if len(positive) > 2 and min(places) >= 0 and positive[-1] > 100 * positive[0]:
        axes.set_xscale("symlog", linthresh=positive[0])
    elif all(float(x).is_integer() for x in places) and max(places, default=0) > 1:
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))


@styled()
def profiles(panels: Sequence[ProfilePanel]) -> Figure:
    """Draws a line for each series across named places, with intervals."""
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


@styled()
def clouds(panels: Sequence[CloudPanel]) -> Figure:
    """Draws points with their least-squares line."""
    series = list(dict.fromkeys(panel.series for panel in panels))
    figure, grid = _grid(len(panels), series, lines=False)
    for axes, panel in zip(grid, panels, strict=True):
        look = _look(series.index(panel.series), lines=False)
        many = len(panel.x) >= _RASTER_FROM
        alpha = 0.2 if many else 0.6
        axes.plot(panel.x, panel.y, markersize=3.5, markeredgewidth=0, alpha=alpha, rasterized=many, **look)
        ends = np.array([panel.x.min(), panel.x.max()])
        axes.plot(ends, np.polyval(np.polyfit(panel.x, panel.y, 1), ends), color="0.15", linewidth=1)
        axes.set(title=_label(panel.title, 34), xlabel=_label(panel.x_label), ylabel=_label(panel.y_label))
    return figure


def _grid(count: int, series: list[str], lines: bool, height: float = 2.4) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = Figure((WIDTH, height * rows + 0.3 + 0.2 * math.ceil(len(series) / 2)), layout="constrained")
    _legend(figure, series, lines)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _legend(figure: Figure, series: list[str], lines: bool) -> None:
    if not any(series):
        return
    handles = [Line2D([], [], **_look(index, lines)) for index in range(len(series))]
    columns = 3 if max(map(len, series)) < 36 else 2
    # The space keeps a name that starts with an underscore, which matplotlib would hide.
    labels = [f" {_label(name, 62)}" for name in series]
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False)


def _look(index: int, lines: bool) -> dict[str, Any]:
    colour = {"color": _COLOURS[index % len(_COLOURS)]}
    if lines:
        return colour | {"linestyle": _DASHES[index % len(_DASHES)]}
    return colour | {"marker": _MARKERS[index % len(_MARKERS)], "linestyle": ""}


def _label(text: str, width: int = 44) -> str:
    return textwrap.fill(printable(text), width)

"""A grid of estimates, each coloured by its value and labelled with how sure it is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from trainer.errors import printable
from trainer.reporting.plots import WIDTH, styled

_DEEPEST = 3.0  # the same in every picture, so that two can be compared
_COLOURS = matplotlib.colormaps["PuOr_r"]
# In inches.
_LEFT = 1.25
_RIGHT = 0.1
_TOP = 0.8
_BOTTOM = 0.85
_ROW = 0.37
_WIDEST = 1.2

Box = tuple[float, float, float, float]  # left, top, width and height, as shares of the figure


@dataclass(frozen=True)
class Tile:
    value: float = math.nan
    half_interval: float = math.nan
    faint: bool = False
    text: str = ""  # shown where there is no value
    note: str = ""  # shown under the value, in the place of its interval


@styled()
def heatmap(
    tiles: Mapping[tuple[str, str], Tile],
    rows: Sequence[str],
    columns: Sequence[str],
    title: str,
    scale: str,
    deepest: float = _DEEPEST,
) -> tuple[Figure, dict[tuple[str, str], Box]]:
    """Draws the tiles, which are by (row, column). Returns the figure, and where each tile is."""
    column = min(_WIDEST, (WIDTH - _LEFT - _RIGHT) / len(columns))
    height = _TOP + _ROW * len(rows) + _BOTTOM
    figure = Figure((WIDTH, height))
    norm = Normalize(-deepest, deepest)
    left = _LEFT / WIDTH
    wide = column / WIDTH
    high = _ROW / height
    axes = figure.add_axes((left, _BOTTOM / height, wide * len(columns), high * len(rows)))
    boxes = {}
    for (row, name), tile in tiles.items():
        x = columns.index(name)
        y = rows.index(row)
        boxes[row, name] = left + x * wide, _TOP / height + y * high, wide, high
        if not math.isfinite(tile.value):
            axes.text(x + 0.5, y + 0.5, tile.text, ha="center", va="center", color="0.55", fontsize=7)
            continue
        sure = abs(tile.value) > tile.half_interval
        ink = "0.4" if tile.faint else "white" if abs(tile.value) > 0.62 * deepest else "black"
        look: dict[str, Any] = {"alpha": 0.3, "linestyle": ":"} if tile.faint else {"linestyle": "-"}
        fill: dict[str, Any] = {
            "facecolor": _COLOURS(norm(tile.value)),
            "edgecolor": "0.3",
            "linewidth": 1.1 if sure else 0.3,
        }
        axes.add_patch(Rectangle((x + 0.03, y + 0.05), 0.94, 0.9, **(fill | look)))
        value = format(tile.value, "+z.1f" if deepest > 1 else "z.2f").replace("-", "−")
        spread = f"±{tile.half_interval:.1f}" if tile.half_interval < 100 else "±?"
        axes.text(x + 0.5, y + 0.38, value, ha="center", va="center", color=ink, weight="bold" if sure else "normal")
        axes.text(x + 0.5, y + 0.76, tile.note or spread, ha="center", va="center", color=ink, fontsize=6.5)
    axes.set(xlim=(0, len(columns)), ylim=(len(rows), 0), frame_on=False)
    axes.set_xticks(
        [x + 0.5 for x in range(len(columns))], [printable(column).replace("_", "\n") for column in columns]
    )
    axes.set_yticks([y + 0.5 for y in range(len(rows))], [printable(row).replace(" ", "\n", 1) for row in rows])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.tick_params("x", labelsize=8)
    figure.text(left, 1 - 0.12 / height, printable(title), va="top", fontsize=11, weight="bold")
    bar = figure.add_axes((left, 0.55 / height, 0.5, 0.11 / height))
    figure.colorbar(ScalarMappable(norm, _COLOURS), bar, orientation="horizontal", extend="both", label=scale)
    return figure, boxes

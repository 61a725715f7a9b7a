"""Parts that several pages share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from trainer.corpora.items import ALL, OVERALL
from trainer.reporting import cells, plots
from trainer.reporting.page import Plot, Section, Shaded, ShadedLine, Table

Row = Mapping[Any, Any]
Label = Callable[[Row], dict[str, str]]
INTERVAL = "[95% CI]"
TOKENIZER_CAUTION = (
    "Raw scores depend on the tokenizer: a model that cuts words into more pieces is scored on more, and easier, "
    "predictions. A difference between models is not by itself a difference in grammar."
)
_MAX_PANELS, _MAX_ROWS, _MANY_GROUPS = 12, 70, 8


def rows_of(frame: pd.DataFrame, **wanted: Any) -> list[Row]:
    """The rows with these values; a tuple allows any of its members."""
    for column, value in wanted.items():
        frame = frame[frame[column].isin(value if isinstance(value, tuple) else [value])]
    return frame.to_dict("records")


def condition_of(value: str) -> str:
    return "" if value == ALL else value


def test_cells(row: Row, effect: str = "difference", *, full: bool = False) -> dict[str, str]:
    """A contrast's numbers. Where there is no test, the note says why."""
    tested = math.isfinite(row["p"])
    statistics = {
        "t": cells.fixed(row["t"], 2) if full else "",
        "d": cells.fixed(row["d"], 3) if full and math.isfinite(row["d"]) else "",
        "p": cells.p_value(row["p"]) if full else "",
        "p adj.": cells.p_value(row["p_adjusted"]),
    }
    # Equal sides can differ by 1e-17 once they are summed, which would read as a finding.
    rounded = {**row, **{name: round(row[name], 14) + 0.0 for name in ("difference", "ci_low", "ci_high")}}
    numbers = {"n": f"{row['n']:,}", f"{effect} {INTERVAL}": cells.estimate(rounded, "difference")}
    return numbers | {name: text if tested else "" for name, text in statistics.items()} | {"note": row["note"]}


def noted(note: str, frame: pd.DataFrame) -> str:
    estimated = "n_estimated" in frame and (frame["n_estimated"] > 0).any()
    return f"{note} {cells.ESTIMATED}".strip() if estimated else note


def point(row: Row, label: str, series: str, column: str) -> plots.Point:
    return plots.Point(label, series, row[column], row["ci_low"], row["ci_high"])


def forest(name: str, title: str, panels: list[plots.ForestPanel], note: str = "") -> list[Section]:
    filled = [panel for panel in panels if any(math.isfinite(each.value) for each in panel.points)]
    shown = []
    for panel in filled[:_MAX_PANELS]:
        rows = list(dict.fromkeys(each.row for each in panel.points))[:_MAX_ROWS]
        shown.append(replace(panel, points=[each for each in panel.points if each.row in rows]))
    if sum(len(panel.points) for panel in shown) < sum(len(panel.points) for panel in filled):
        note += " Only the first rows are drawn; the tables have all."
    return [Plot(name, title, plots.forest(shown), note)] if shown else []


def distributions(scores: pd.DataFrame, methods: list[str], names: Mapping[str, str]) -> list[Section]:
    panels: dict[str, dict[str, Any]] = {}
    for method in methods:
        for (condition, model), part in scores.dropna(subset=method).groupby(["condition", "model"], sort=False):
            title = ", ".join(filter(None, [method, condition_of(str(condition))]))
            panels.setdefault(title, {})[names[str(model)]] = part[method].to_numpy()
    if not panels:
        return []
    shown = dict(list(panels.items())[:_MAX_PANELS])
    note = f"The first {len(shown)} of {len(panels)} panels." if len(shown) < len(panels) else ""
    return [Plot("distributions", "Score distributions", plots.distributions(shown), note)]


def summary_table(summary: pd.DataFrame, names: Mapping[str, str], *, detail: bool = False) -> Table:
    ordered = pd.concat([part for _, part in summary.groupby("method", sort=False)])
    rows = [
        {
            "score": row["method"],
            "model": names[row["model"]],
            "condition": condition_of(row["condition"]),
            "n": f"{row['n']:,}",
            f"mean {INTERVAL}": cells.estimate(row, "mean"),
            "pieces/word": cells.fixed(row["pieces_per_word"], 2),
            "left out": cells.count(row["n_left_out"]),
        }
        for row in rows_of(ordered)
    ]
    note = "Bootstrap intervals."
    if summary["n_left_out"].any():
        note += " An item is left out unless every model has that score for it; a sampled score needs k pieces."
    return Table("summary", "Scores", rows, noted(note, summary), detail)


def overall_first(rows: pd.DataFrame) -> list[Row]:
    """Where there are many groups, only the top of a table or a plot is shown."""
    many = rows["group"].nunique() > _MANY_GROUPS
    return rows_of(rows.sort_values("group", key=lambda group: group != OVERALL, kind="stable") if many else rows)


def pairs_table(pairs: pd.DataFrame, names: dict[str, str], *, detail: bool = False) -> Table:
    rows = [
        {
            "score": row["method"],
            "group": row["group"],
            "model": names.get(row["model"], row["model"]),
            "seed": str(row.get("seed", "")),
            "n": f"{row['n']:,}",
            f"accuracy {INTERVAL}": cells.estimate(row, "accuracy"),
            "ties": cells.count(row["ties"]),
            "identical": cells.count(row.get("n_identical", 0)),
        }
        for row in overall_first(pairs)
    ]
    note = "The share of pairs whose good side scores higher, with Wilson's interval. A tie gets half credit."
    if any(row["identical"] for row in rows):
        note += " Identical: the tokenizer gives both sides the same pieces."
    return Table("pairs", "Accuracy on minimal pairs", rows, noted(note, pairs), detail)


def shaded(words: pd.DataFrame, names: Mapping[str, str], scores: pd.DataFrame, item_ids: list[str]) -> list[Section]:
    words = words[words["item_id"].isin(item_ids)]
    items: dict[str, list[ShadedLine]] = {}
    texts = scores[scores["item_id"].isin(item_ids)].set_index(["item_id", "model", "condition"])["text"].to_dict()
    for (item_id, model, condition), part in words.groupby(["item_id", "model", "condition"], sort=False):
        text, done = texts[item_id, model, condition], 0
        parts: list[tuple[str, float | None]] = []
        for word in rows_of(part.dropna(subset="log_prob")):
            parts += [(text[done : word["start"]], None), (text[word["start"] : word["end"]], word["log_prob"])]
            done = word["end"]
        line = ShadedLine(names[str(model)], condition_of(str(condition)), [*parts, (text[done:], None)])
        items.setdefault(str(item_id), []).append(line)
    note = "The darker a word, the less the model expected it. Hover for its log-probability; words.csv has all."
    return [Shaded("Word scores", list(items.values()), note)] if items else []


def counts_table(by_stage: Mapping[str, Mapping[str, int]]) -> Table:
    rows = [
        {"stage": stage.replace("_", " "), "what": name, "count": f"{value:,}"}
        for stage, counts in by_stage.items()
        for name, value in counts.items()
    ]
    return Table("counts", "Counts at each step", rows, detail=True)

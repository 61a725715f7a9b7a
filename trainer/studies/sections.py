"""The sections that several studies' pages draw from their tables of scores."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from trainer.corpora.items import ALL
from trainer.reporting import cells, plots
from trainer.reporting.page import Plot, Section, Shaded, ShadedLine, Table
from trainer.reporting.rows import INTERVAL, MOST_PANELS, noted, rows_of

TOKENIZER_CAUTION = (
    "Raw scores depend on the tokenizer: a model that cuts words into more pieces is scored on more, and easier, "
    "predictions. A difference between models is not by itself a difference in grammar."
)


def condition_of(value: str) -> str:
    return "" if value == ALL else value


def distributions_section(scores: pd.DataFrame, methods: list[str], names: Mapping[str, str]) -> list[Section]:
    panels: dict[str, dict[str, Any]] = {}
    for method in methods:
        for (condition, model), part in scores.dropna(subset=method).groupby(["condition", "model"], sort=False):
            title = ", ".join(filter(None, [method, condition_of(str(condition))]))
            if len(part) > 1:  # one score has no distribution
                panels.setdefault(title, {})[names[str(model)]] = part[method].to_numpy()
    if not panels:
        return []
    shown = dict(list(panels.items())[:MOST_PANELS])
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
            "repeats": cells.count(row.get("n_repeats", 0)),
        }
        for row in rows_of(ordered)
    ]
    note = "Intervals are over source sentences."
    if summary["n_left_out"].any():
        note += " An item is left out unless every model has that score for it; a sampled score needs k pieces."
    if any(row["repeats"] for row in rows):
        note += " Equal texts count once."
    return Table("summary", "Scores", rows, noted(note, summary), detail)


def shaded_section(
    words: pd.DataFrame, names: Mapping[str, str], scores: pd.DataFrame, item_ids: list[str]
) -> list[Section]:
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

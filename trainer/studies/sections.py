"""The sections that several studies' pages draw from their tables of scores."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from trainer.corpora.items import ALL
from trainer.reporting import plots, specs
from trainer.reporting.page import Plot, Section, Shaded, ShadedLine, Table
from trainer.reporting.specs import CI, MOST_PANELS
from trainer.runs.run import Run
from trainer.studies.statistics import score_columns

TOKENIZER_CAUTION = (
    "Raw scores depend on the tokenizer: a model that cuts words into more tokens is scored on more, and easier, "
    "predictions. A difference between models is not by itself a difference in grammar."
)
MEAN_OF_EXP = (
    "The mean of exp(score) is the mean product of the k probabilities, which a few texts can carry. Lopez's figures "
    "are from a script that masks nothing, and cannot be compared with it."
)


def distributions_section(run: Run) -> list[Section]:
    scores = run.shown("scores")
    panels: dict[str, dict[str, Any]] = {}
    methods = score_columns(scores)
    if subjects_kept(run):
        methods.sort(key=lambda method: not method.startswith("sampled"))
    for method in methods:
        for (condition, model), rows in scores.dropna(subset=method).groupby(["condition", "model"], sort=False):
            title = method if condition == ALL else f"{method}, {condition}"
            if len(rows) > 1:  # one score has no distribution
                panels.setdefault(title, {})[str(model)] = rows[method].to_numpy()
    if not panels:
        return []
    figure = plots.distributions(dict(list(panels.items())[:MOST_PANELS]))
    return [Plot("distributions", "Score distributions", figure, specs.panels_note(len(panels)).strip())]


def subjects_kept(run: Run) -> list[str]:
    """Returns the kinds of subject by which a rule chose a run's sentences. On plain text, no rule applies."""
    was_applied = run.record.study == "sentences" and f"{run.config.get('rule')}_rule" in run.record.counts
    return list(run.config.get("subjects", ["dropped"])) if was_applied else []


def sampled_first(summary: pd.DataFrame) -> pd.DataFrame:
    """The sampled score is the measure of Lopez's study, and so leads where a rule has chosen the sentences."""
    is_sampled = summary["method"].str.startswith("sampled") & (summary["n"] > 0)
    return pd.concat([summary[is_sampled], summary[~is_sampled]])


def summary_table(run: Run, *, detail: bool = False) -> Table:
    summary = run.shown("summary")
    if subjects_kept(run):
        summary = sampled_first(summary)
    by_method = summary.iloc[summary.groupby("method", sort=False).ngroup().argsort(kind="stable")]
    columns = {
        "score": "{method}",
        "model": "{model}",
        "condition": "{condition:part}",
        "n": "{n:,}",
        f"mean {CI}": "{mean:interval}",
        "mean of exp": "{mean_exp:.3g}" if subjects_kept(run) else "",  # Lopez's figure
        "tokens/word": "{pieces_per_word:.2f}",
        "left out": "{n_left_out:count}",
        "repeats": "{n_repeats:count}",
    }
    note = "Intervals are over sources: the sentences or rows that the texts were made from."
    if subjects_kept(run) and summary.filter(["mean_exp"]).notna().any(axis=None):
        note += f" {MEAN_OF_EXP}"
    if summary["n_left_out"].any():
        note += " An item is left out unless every model has that score for it; a sampled score needs k tokens."
    if summary.filter(["n_repeats"]).any(axis=None):
        note += " Equal texts count once."
    return specs.table("summary", "Scores", by_method, columns, note, detail)


def shaded_section(run: Run, item_ids: Iterable[str]) -> list[Section]:
    """Returns these items' texts under each model, with each word shaded by its log-probability."""
    key = ["item_id", "model", "condition"]
    wanted = tuple(item_ids)
    words = specs.select(run.tables["words"], item_id=wanted)
    texts = specs.select(run.tables["scores"], item_id=wanted).set_index(key)["text"].to_dict()

    lines_of: dict[str, list[ShadedLine]] = {}
    for (item_id, model, condition), rows in words.groupby(key, sort=False):
        text = texts[item_id, model, condition]
        stretches: list[tuple[str, float | None]] = []
        done = 0
        for word in specs.rows_of(rows.dropna(subset="log_prob")):
            stretches.append((text[done : word["start"]], None))
            stretches.append((text[word["start"] : word["end"]], word["log_prob"]))
            done = word["end"]
        stretches.append((text[done:], None))
        line = ShadedLine(run.names[str(model)], "" if condition == ALL else str(condition), stretches)
        lines_of.setdefault(str(item_id), []).append(line)
    note = "The darker a word, the less the model expected it. Hover for its log-probability; words.csv has all."
    return [Shaded("Word scores", list(lines_of.values()), note)] if lines_of else []

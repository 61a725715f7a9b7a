"""The top of the accent page: preference against skill, and the verdicts."""

import math

import pandas as pd

from trainer.reporting import cells, plots
from trainer.reporting.page import Plot, Section, Table
from trainer.reporting.parts import INTERVAL, rows_of
from trainer.runs.run import Run
from trainer.studies.accent.finding import form

_MOST_PANELS = 6


def verdict_sections(run: Run) -> list[Section]:
    if "verdicts" not in run.tables:
        return []
    sections = [*_skill_plot(run), _verdict_table(run, "verdicts", "Verdicts")]
    if "origins" in run.tables:
        sections.append(_verdict_table(run, "origins", "Verdicts by the origin of the sentences"))
    return [*sections, _skill_table(run)]


def _label(run: Run, row: pd.Series | dict) -> str:
    return f"noisy copies of {run.names[row['copy_of']]}" if row["copy_of"] else run.names[row["model"]]


def _skill_plot(run: Run) -> list[Section]:
    skill = run.tables["skill"].dropna(subset=["log_prob_per_character", "preference"])
    judged = run.tables["verdicts"].query("verdict != 'too_few'")["construction"]
    panels = []
    for (name, method), part in (skill[skill["construction"].isin(judged)] if len(judged) else skill).groupby(
        ["construction", "method"], sort=False
    ):
        spots = [
            plots.Spot(
                _label(run, row),
                row["log_prob_per_character"],
                row["preference"],
                row["ci_low"],
                row["ci_high"],
                bool(row["copy_of"]),
            )
            for row in rows_of(part)
        ]
        rate, is_ratio = part["corpus_rate"].iloc[0], method == "corpus_ratio"
        level = {} if is_ratio or not 0 < rate < 1 else {f"the corpus: {rate:.0%}": math.log(rate / (1 - rate))}
        title = form(run, str(name)) + (f" (the corpus: {rate:.0%})" if is_ratio else "")
        y_label = "corpus ratio" if is_ratio else f"preference, in nats ({method})"
        panels.append(
            plots.ScatterPanel(title, "skill: log-probability per character", y_label, spots, level, is_ratio)
        )
    note = (
        "Higher is more English-like, and further right is more skilled. A model with an accent stands above the "
        "noisy copies of equal skill. A dashed line is the corpus's own share of the English-like form, as log-odds. "
        "Bars are each model's own 95% interval; the verdict rests on paired differences, which are tighter."
    )
    return [Plot("skill", "Preference against skill", plots.scatter(panels[:_MOST_PANELS]), note)] if panels else []


def _verdict_table(run: Run, name: str, title: str) -> Table:
    rows = []
    for row in rows_of(run.tables[name]):
        controlled = row["controlled"], row["controlled_ci_low"], row["controlled_ci_high"]
        tested = math.isfinite(row["p_adjusted"])
        rows.append(
            {
                "construction": row["construction"],
                "origin": row.get("origin", ""),
                "models": f"{run.names[row['model']]} − {run.names[row['reference']]}",
                "n": f"{row['n']:,}",
                f"difference {INTERVAL}": cells.estimate(row, "difference") if tested else "",
                "p adj.": cells.p_value(row["p_adjusted"]) if tested else "",
                f"controlled {INTERVAL}": cells.with_interval(*controlled) if row["control"] else "",
                "detectable": cells.number(row["detectable"]) if tested else "",
                "verdict": row["verdict"],
            }
        )
    note = (
        "Controlled: noisy copies of the better model, as weak as the other, take its place. Detectable: the smallest "
        "plain difference that this run would find four times in five."
    )
    return Table(name, title, rows, note, detail=name == "origins")


def _skill_table(run: Run) -> Table:
    rows = [
        {
            "construction": row["construction"],
            "model": f"{run.names[row['copy_of']]}, R = {row['model'].split(':')[1]}, copy {row['copy']:.0f}"
            if row["copy_of"]
            else run.names[row["model"]],
            "skill": cells.fixed(row["log_prob_per_character"], 3),
            "AUC": cells.fixed(row["auc"], 3) if math.isfinite(row["auc"]) else "",
            f"preference {INTERVAL}": cells.estimate(row, "preference"),
        }
        for row in rows_of(run.tables["skill"])
    ]
    note = (
        "Skill is the log-probability per character of the originals' windows. AUC: how well margins find the original."
    )
    return Table("skill", "Skill", rows, note, detail=len(run.models) > 1)

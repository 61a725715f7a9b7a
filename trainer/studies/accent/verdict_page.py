"""The sections of the accent study's page for conclusions and skill."""

import math

import pandas as pd

from trainer.reporting import cells, plots
from trainer.reporting.page import Plot, Row, Section, Table
from trainer.reporting.rows import INTERVAL, rows_of
from trainer.runs.run import Run
from trainer.studies.accent.finding import form

_MOST_PANELS = 6


def verdict_sections(run: Run) -> list[Section]:
    if "verdicts" not in run.tables:
        return []
    skill = _pooled_only_if_balanced(run)
    sections = [*_skill_plot(run, skill), _conclusion_table(run, "verdicts", "Conclusions")]
    if "origins" in run.tables:
        sections.append(_conclusion_table(run, "origins", "Conclusions by the origin of the sentences"))
    return [*sections, _skill_table(run, skill)]


def conclusion_cells(run: Run, row: Row) -> dict[str, str]:
    """Returns a row of verdicts.csv as a page shows it."""
    controlled = row["controlled"], row["controlled_ci_low"], row["controlled_ci_high"]
    tested = math.isfinite(row["p_adjusted"])
    return {
        "construction": row["construction"],
        "origin": row.get("origin", ""),
        "models": f"{run.names[row['model']]} − {run.names[row['reference']]}",
        "n": f"{row['n']:,}",
        "in": ("ratio" if row["method"] == "corpus_ratio" else "nats") if tested else "",
        f"difference {INTERVAL}": cells.estimate(row, "difference") if tested else "",
        "p adj.": cells.p_value(row["p_adjusted"]) if tested else "",
        f"controlled {INTERVAL}": cells.with_interval(*controlled) if row["control"] else "",
        "detectable": cells.number(row["detectable"]) if tested else "",
        "conclusion": row["conclusion"],
    }


def _pooled_only_if_balanced(run: Run) -> pd.DataFrame:
    """Returns skill.csv with no preference where a direction has too few pairs to be pooled with the other."""
    skill, contrasts = run.tables["skill"].copy(), run.tables["contrasts"]
    pooled = contrasts.loc[(contrasts["analysis"] == "preference") & (contrasts["tier"] == "main"), "group"]
    alone = (skill["method"] != "corpus_ratio") & ~skill["construction"].isin(pooled)
    skill.loc[alone, ["preference", "ci_low", "ci_high"]] = math.nan
    return skill


def _skill_plot(run: Run, skill: pd.DataFrame) -> list[Section]:
    verdicts, drawn = run.tables["verdicts"], skill.dropna(subset=["log_prob_per_character", "preference"])
    if len(judged := verdicts.query("verdict != 'too_few'")["construction"]):
        drawn = drawn[drawn["construction"].isin(judged)]
    panels = []
    for (name, method), part in list(drawn.groupby(["construction", "method"], sort=False))[:_MOST_PANELS]:
        spots = [
            plots.Spot(
                f"noisy copies of {run.names[row['copy_of']]}" if row["copy_of"] else run.names[row["model"]],
                row["log_prob_per_character"],
                row["preference"],
                row["ci_low"],
                row["ci_high"],
                faint=bool(row["copy_of"]),
            )
            for row in rows_of(part)
        ]
        rate, is_ratio = part["corpus_rate"].iloc[0], method == "corpus_ratio"
        level = {} if is_ratio or not 0 < rate < 1 else {f"the corpus: {rate:.0%}": math.log(rate / (1 - rate))}
        title = form(run, str(name)) + (f" (the corpus: {rate:.0%})" if is_ratio else "")
        if len(concluded := {row["conclusion"] for row in rows_of(verdicts, construction=name, method=method)}) == 1:
            title = f"{concluded.pop()}: {title}"
        y_label = "corpus ratio" if is_ratio else f"preference, in nats ({method})"
        panels.append(
            plots.ScatterPanel(title, "skill: log-probability per character", y_label, spots, level, is_ratio)
        )
    note = ["Higher is more English-like, and further right is more skilled."]
    if any(spot.faint for panel in panels for spot in panel.spots):
        note.append("Noisy copies show what a loss of skill alone does to the preference.")
    if any(panel.levels for panel in panels):
        note.append("A dashed line is the corpus's own share of the English-like form, as log-odds.")
    note.append("Bars are each model's own 95% interval.")
    if len(judged):
        note.append("The conclusion rests on paired differences, not on these bars.")
    return [Plot("skill", "Preference against skill", plots.scatter(panels), " ".join(note))] if panels else []


def _conclusion_table(run: Run, name: str, title: str) -> Table:
    rows = [conclusion_cells(run, row) for row in rows_of(run.tables[name])]
    meanings = {
        f"controlled {INTERVAL}": "Controlled: noisy copies of the better model, as weak as the other, take its place.",
        "detectable": "Detectable: the smallest plain difference that this run would find four times in five.",
    }
    note = " ".join(meaning for column, meaning in meanings.items() if any(row[column] for row in rows))
    return Table(name, title, rows, note, detail=name == "origins")


def _skill_table(run: Run, skill: pd.DataFrame) -> Table:
    rows = []
    for row in rows_of(skill):
        model = run.names[row["copy_of"] or row["model"]]
        if row["copy_of"]:
            model += f", R = {row['model'].split(':')[1]}, copy {row['copy']:.0f}"
        measure = "corpus ratio" if row["method"] == "corpus_ratio" else "preference, in nats"
        rows.append(
            {"construction": row["construction"], "model": model}
            | {"skill": cells.fixed(row["log_prob_per_character"], 3)}
            | {"AUC": cells.fixed(row["auc"], 3) if math.isfinite(row["auc"]) else ""}
            | {f"{measure} {INTERVAL}": cells.estimate(row, "preference") if math.isfinite(row["preference"]) else ""}
        )
    note = ["Skill is the log-probability per character of the originals' windows."]
    if any(row["AUC"] for row in rows):
        note.append("AUC: how well margins find the original.")
    if (skill["method"] == "corpus_ratio").any():
        note.append("A corpus ratio of 1 is no preference.")
    return Table("skill", "Skill", rows, " ".join(note), detail=len(run.models) > 1)

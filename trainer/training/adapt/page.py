"""The page of an `adapt` run: the dose, the response, and its cost."""

import pandas as pd

from trainer.reporting import cells, plots
from trainer.reporting.page import Page, Plot, Row, Section, Table
from trainer.reporting.rows import INTERVAL, counts_table, rows_of
from trainer.runs.run import Run
from trainer.training.fits import loss_curves

_UNMET = {
    "above": "At every share {model} stays above {reference}, so this much training does not cure it.",
    "below": "At every share {model} stays below {reference}.",
    "unclear": "The preference of {model} does not rise through that of {reference}, so no share can be named.",
}


def page(run: Run) -> Page:
    doses, start = run.tables["doses"], run.tables["start"]
    names = cells.display_names(start["model"])
    keeps_written = run.config.get("adapt", {}).get("keep_written", False)
    sections: list[Section] = [
        _plot(doses, start, names, None if keeps_written else run.record.facts.get("corpus_rate"), keeps_written),
        _table(doses, start, names),
        loss_curves({"": run}),
        counts_table(run.record.counts),
    ]
    found = [_response(part, start, names) for _, part in doses.groupby("model", sort=False)]
    found += [_cure(row, doses, names) for row in rows_of(run.tables["cure"])] if "cure" in run.tables else []
    lead = f"On {start['n'].iloc[0]:,} held-out {run.record.facts['construction']} pairs, "
    return Page("Planting and curing an accent", lead + " ".join(found), sections)


def _response(doses: pd.DataFrame, start: pd.DataFrame, names: dict[str, str]) -> str:
    model, means = doses["model"].iloc[0], doses.groupby("english_share")["preference"].mean()
    after = ", ".join(f"{value:+.2f} at {share:g}" for share, value in means.items())
    before = rows_of(start, model=model)[0]["preference"]
    return (
        f"{names[model]}'s preference for the English-like form is {before:+.2f} nats before training, and by "
        f"English share {after}."
    )


def _cure(row: Row, doses: pd.DataFrame, names: dict[str, str]) -> str:
    model, reference = names[row["model"]], names[row["reference"]]
    if row["outcome"] != "met":
        return _UNMET[row["outcome"]].format(model=model, reference=reference)
    low, high, tried = row["english_share_ci_low"], row["english_share_ci_high"], doses["english_share"]
    open_ended = ", which reaches the end of those tried" if low <= tried.min() or high >= tried.max() else ""
    interval = f" (95% CI {low:.2f} to {high:.2f}{open_ended})" if pd.notna(low) else ""
    return (
        f"By interpolation, {model} meets {reference} at a share of {row['english_share']:.2f}{interval}; "
        f"its skill there has changed by {row['skill_change']:+.3f}."
    )


def _plot(
    doses: pd.DataFrame, start: pd.DataFrame, names: dict[str, str], corpus_rate: float | None, keeps_written: bool
) -> Plot:
    several = doses["seed"].nunique() > 1

    def points(value: str, low: str, high: str) -> list[plots.Spot]:
        return [
            plots.Spot(
                f"{names[row['model']]}, seed {row['seed']}" if several else names[row["model"]],
                row["english_share"],
                *(row[name] for name in (value, low, high)),
            )
            for row in rows_of(doses)
        ]

    levels = {f"{names[row['model']]}, as it is": row["preference"] for row in rows_of(start)}
    marks = {} if corpus_rate is None else {f"the corpus's rate, {corpus_rate:.2f}": corpus_rate}
    changes = points("skill_change", "skill_change_ci_low", "skill_change_ci_high")
    panels = [
        plots.ResponsePanel(
            "Preference for the English-like form, nats", points("preference", "ci_low", "ci_high"), levels
        ),
        plots.ResponsePanel("Change in skill, nats a character", changes, {}, null=0),
    ]
    dose = "Share of the other forms that is turned" if keeps_written else "English share of the training sentences"
    figure = plots.responses(panels, dose, marks)
    return Plot("doses", "Dose and response", figure, "95% intervals over held-out sources.")


def _table(doses: pd.DataFrame, start: pd.DataFrame, names: dict[str, str]) -> Table:
    def interval(row: Row, name: str) -> str:
        return cells.with_interval(row[name], row[f"{name}_ci_low"], row[f"{name}_ci_high"]) if name in row else ""

    rows = [
        {
            "model": names[row["model"]],
            "share": f"{row['english_share']:g}" if "english_share" in row else "as it is",
            "seed": str(row.get("seed", "")) if doses["seed"].nunique() > 1 else "",
            f"preference {INTERVAL}": cells.estimate(row, "preference"),
            "change": interval(row, "change"),
            "above reference": interval(row, "excess"),
            "won": cells.fixed(row["share_won"], 2),
            "skill": cells.fixed(row["skill"], 3),
            "change in skill": interval(row, "skill_change"),
        }
        for model in start["model"]
        for row in rows_of(start, model=model) + rows_of(doses, model=model)
    ]
    note = (
        "Preference is the English-like form's score less the other's. Skill is the log-probability per character "
        "of the originals' windows; a gain may be no more than getting used to this corpus. Changes are paired, and "
        "the directions weigh the same."
    )
    return Table("doses", "Preference and skill at each English share", rows, note)

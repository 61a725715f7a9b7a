"""The page of an `adapt` run: the dose, the response, and its cost."""

import pandas as pd

from trainer.reporting import cells, plots, specs
from trainer.reporting.page import EXAMPLES, Page, Plot, Row, Section, Table
from trainer.reporting.specs import CI, Template, fill, rows_of
from trainer.runs.run import Run
from trainer.training.fits import loss_curves, recipe

_EXAMPLES = 4
_UNMET = {
    "above": "At every share {model} stays above {reference}, so this much training does not cure it.",
    "below": "At every share {model} stays below {reference}.",
    "unclear": "The preference of {model} does not rise through that of {reference}, so no share can be named.",
}


def page(run: Run) -> Page:
    names = cells.display_names(run.tables["start"]["model"])  # the reference is not among the run's models
    doses = specs.renamed(run.tables["doses"], names, ["model"])
    start = specs.renamed(run.tables["start"], names, ["model"])
    sections: list[Section] = [_plot(run, doses, start), _table(doses, start), loss_curves({"": run})]

    sentences = [_response(rows, start) for _, rows in doses.groupby("model", sort=False)]
    if "cure" in run.tables:
        cures = specs.renamed(run.tables["cure"], names, ["model", "reference"])
        sentences += [_cure(row, doses["english_share"]) for row in rows_of(cures)]
    lead = f"On {start['n'].iloc[0]:,} held-out {run.record.facts['construction']} pairs, "
    pairs = run.tables["test_pairs"].head(_EXAMPLES)
    columns = {"English-like": "{english}", "other": "{other}"}
    sections.append(specs.table(EXAMPLES, "Some held-out pairs", pairs, columns, detail=True))
    return Page(
        title="Planting and curing an accent",
        question="Does training on more English-like sentences make a model prefer them?",
        finding=lead + " ".join(sentences),
        sections=sections,
        methods=_methods(run),
    )


def _methods(run: Run) -> str:
    shares = ", ".join(f"{share:g}" for share in run.tables["doses"]["english_share"].unique())
    options = run.config.get("adapt", {})
    turned = "of the others" if options.get("keep_written") else "of all"
    masking = fill(" A masked model had {mask_rate:.0%} of the tokens masked.", options)
    n_train = len(run.tables["train_pairs"])
    n_test = len(run.tables["test_pairs"])
    return (
        f"Each model went on with its own language-modelling task, on one side of each of {n_train:,} pairs. The "
        f"English-like side was taken for these shares {turned}: {shares}.{masking} {recipe(run)} A model's preference "
        f"is its mean score for the English-like side less the other's, on {n_test:,} pairs from other sentences, "
        "with a 95% t interval clustered by source sentence."
    )


def _response(doses: pd.DataFrame, start: pd.DataFrame) -> str:
    model = doses["model"].iloc[0]
    before = rows_of(start, model=model)[0]["preference"]
    means = doses.groupby("english_share")["preference"].mean()
    after = ", ".join(f"{value:+.2f} at {share:g}" for share, value in means.items())
    return (
        f"{model}'s preference for the English-like form is {before:+.2f} nats before training, and by "
        f"English share {after}."
    )


def _cure(row: Row, tried: pd.Series) -> str:
    if row["outcome"] != "met":
        return fill(_UNMET[row["outcome"]], row)
    low = row["english_share_ci_low"]
    high = row["english_share_ci_high"]
    open_ended = ", which reaches the end of those tried" if low <= tried.min() or high >= tried.max() else ""
    interval = f" (95% CI {low:.2f} to {high:.2f}{open_ended})" if pd.notna(low) else ""
    return (
        f"By interpolation, {row['model']} meets {row['reference']} at a share of {row['english_share']:.2f}"
        f"{interval}; its skill there has changed by {row['skill_change']:+.3f}."
    )


def _plot(run: Run, doses: pd.DataFrame, start: pd.DataFrame) -> Plot:
    series = "{model}, seed {seed}" if doses["seed"].nunique() > 1 else "{model}"

    def spots(value: str, low: str, high: str) -> list[plots.Spot]:
        return [
            plots.Spot(fill(series, row), row["english_share"], row[value], row[low], row[high])
            for row in rows_of(doses)
        ]

    levels = {f"{row['model']}, as it is": row["preference"] for row in rows_of(start)}
    preferences = spots("preference", "ci_low", "ci_high")
    changes = spots("skill_change", "skill_change_ci_low", "skill_change_ci_high")
    panels = [
        plots.ResponsePanel("Preference for the English-like form, nats", preferences, levels),
        plots.ResponsePanel("Change in skill, nats a character", changes, {}, null=0),
    ]
    if run.config.get("adapt", {}).get("keep_written"):
        figure = plots.responses(panels, "Share of the other forms that is turned", {})
    else:
        rate = run.record.facts.get("corpus_rate")
        marks = {} if rate is None else {f"the corpus's rate, {rate:.2f}": rate}
        figure = plots.responses(panels, "English share of the training sentences", marks)
    return Plot("doses", "Dose and response", figure, "95% intervals over held-out sources.")


def _table(doses: pd.DataFrame, start: pd.DataFrame) -> Table:
    def after_a_fit(template: str) -> Template:
        return lambda row: fill(template, row) if pd.notna(row["english_share"]) else ""

    rows = pd.concat([start, doses])
    rows = rows.sort_values("model", key=lambda models: models.map(list(start["model"]).index), kind="stable")
    columns: dict[str, Template] = {
        "model": "{model}",
        "share": lambda row: fill("{english_share:g}", row) or "as it is",
        "seed": "{seed:.0f}" if doses["seed"].nunique() > 1 else "",
        f"preference {CI}": "{preference:interval}",
        "change": after_a_fit("{change:interval}"),
        "above reference": after_a_fit("{excess:interval}"),
        "won": "{share_won:.2f}",
        "skill": "{skill:.3f}",
        "change in skill": after_a_fit("{skill_change:interval}"),
    }
    note = (
        "Preference is the English-like form's score less the other's. Skill is the log-probability per character "
        "of the originals' windows; a gain may be no more than getting used to this corpus. Changes are paired, and "
        "each side weighs the same as the original."
    )
    return specs.table("doses", "Preference and skill at each English share", rows, columns, note)

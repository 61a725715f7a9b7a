"""The accent study's opening sentences. They say no more than the conclusions do."""

import math

from trainer.reporting import cells
from trainer.reporting.page import Row
from trainer.reporting.rows import rows_of
from trainer.runs.run import Run
from trainer.stats.estimates import ALPHA, FEW
from trainer.stats.inference import direction


def finding(run: Run) -> str:
    if (wanted := run.record.facts["reference"]) not in run.models:
        alone = " ".join(_alone(run, model) for model in run.models)
        return f"No accent is measured, as the reference, {cells.display_name(wanted)}, has no scores. {alone}"
    if len(run.models) == 1:
        return f"{_alone(run, run.models[0])} Add a second model to measure an accent."
    if "verdicts" not in run.tables:
        return "This run has no verdicts: its differences were not held against a control of equal skill."
    verdicts = run.tables["verdicts"]
    sentences = [_sentence(run, row) for row in rows_of(verdicts) if row["verdict"] != "too_few"]
    too_few: dict[tuple[str, str], list[str]] = {}
    for (reference, name), part in verdicts[verdicts["verdict"] == "too_few"].groupby(
        ["reference", "construction"], sort=False
    ):
        models, needed = " or ".join(run.names[model] for model in part["model"]), part["n_needed"].max()
        cure = f" (about {needed:,.0f} would settle it)" if math.isfinite(needed) else ""
        too_few.setdefault((models, run.names[str(reference)]), []).append(form(run, str(name)) + cure)
    for (ours, theirs), forms in too_few.items():
        sentences.append(
            f"There are too few items to tell {ours} from {theirs} on {' or '.join(forms)}, so that is inconclusive."
        )
    for model in (model for model in run.models if model not in {*verdicts["model"], *verdicts["reference"]}):
        if model != wanted:
            sentences.append(f"{run.names[model]} has no verdict, as the reference has another kind of score.")
    return " ".join(sentences)


def form(run: Run, construction: str) -> str:
    return str(run.record.facts["english_forms"][construction])


def has_enough(ratio: Row) -> bool:
    """Tells whether a row of ratios.csv has enough sources in both forms."""
    return bool(ratio.get("n_units", min(ratio["n_english"], ratio["n_other"])) >= FEW)


def unit_of(row: Row) -> str:
    return "in the corpus ratio" if row["method"] == "corpus_ratio" else "nats a pair"


def _sentence(run: Run, row: Row) -> str:
    ours, theirs, what = run.names[row["model"]], run.names[row["reference"]], form(run, row["construction"])
    size, smallest = f"{cells.estimate(row, 'difference')} {unit_of(row)}", f"{row['smallest_effect']:g}"
    if not row["verdict"]:
        tested = math.isfinite(row["p"])
        measured = f"differs from {theirs} by {size} on {what}" if tested else f"has too few pairs on {what}"
        return (
            f"{ours} {measured}. There is no verdict: with no `original` column, a taste for the original sentence "
            "cannot be told from an accent."
        )
    if row["control"]:
        held = cells.with_interval(row["controlled"], row["controlled_ci_low"], row["controlled_ci_high"])
        size += f", and {held} against a control of equal skill"
    match row["conclusion"]:
        case "accent" | "reverse":
            more, name = ("more", "an") if row["conclusion"] == "accent" else ("less", "the reverse of an")
            alike = "" if row["control"] else ", and the two are equally skilled"
            return (
                f"{ours} favours {what} {more} than {theirs} does: by {size}{alike}. "
                f"That is {name} English accent only if {theirs} has learnt no English."
            )
        case "absent":
            return f"Against {theirs}, {ours} has no accent of {smallest} or more on {what}: the difference is {size}."
    return f"Inconclusive on {what}: {ours} less {theirs} is {size}. {_doubt(row)} {_cure(row)}"


def _doubt(row: Row) -> str:
    """Returns the reason why a row is inconclusive."""
    smallest = f"{row['smallest_effect']:g}"
    if row["verdict"] == "skill":
        return "The control does not confirm it, so it may be an accent or a gap in skill."
    if row["verdict"] != "none":
        return f"That is significant, but may be under the smallest effect of interest, {smallest}."
    if row["p_adjusted"] < ALPHA:
        return "That is significant, but the share of pairs won points the other way."
    return f"The run neither shows an accent nor rules out one of {smallest}."


def _cure(row: Row) -> str:
    items = "sentences" if row["method"] == "corpus_ratio" else "pairs"
    if math.isfinite(row["n_needed"]):
        more = ", or more if the control's copies differ" if row["control"] else ""
        return f"Settling it would take about {row['n_needed']:,.0f} {items}{more}; there are {row['n']:,}."
    return f"Its {row['n']:,} {items} could detect {row['smallest_effect']:g}, so more may not settle it."


def _alone(run: Run, model: str) -> str:
    readings = {1: "prefers", -1: "disprefers", 0: "has no clear preference for", None: "has too few items to tell on"}
    clauses = []
    for name, kind in run.record.facts["constructions"].items():
        ratios = [row for row in rows_of(run.tables["ratios"], group=name, model=model) if has_enough(row)]
        preferences = rows_of(run.tables["contrasts"], analysis="preference", group=name, model=model)
        tests = preferences if kind == "order" else []
        if kind != "order" and ratios:
            clauses.append(f"has a corpus ratio of {cells.estimate(ratios[0], 'ratio')} for {form(run, name)}")
        else:
            clauses.append(f"{readings[direction(tests[0]) if tests else None]} {form(run, name)}")
    return f"{run.names[model]} {'; '.join(clauses)}."

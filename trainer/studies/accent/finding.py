"""The accent study's opening sentences. They say no more than the conclusions do."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from trainer.reporting import cells
from trainer.reporting.page import Row
from trainer.reporting.specs import fill, rows_of
from trainer.runs.run import Run
from trainer.stats.estimates import FEW
from trainer.stats.inference import clear_sign

_HOPELESS = 10  # times the data that a run has
_DOUBTS = {
    "skill": "The control does not confirm it, so it may be an accent or a gap in skill.",
    "small": "That is significant, but may be under the smallest effect of interest, {smallest_effect:g}.",
    "shares_disagree": "That is significant, but the share of pairs won points the other way.",
    "not_significant": "The run neither shows an accent nor rules out one of {smallest_effect:g}.",
}


def finding(run: Run) -> str:
    reference = run.record.facts["reference"]
    if reference not in run.models:
        alone = " ".join(_alone(run, run.names[model]) for model in run.models)
        return f"No accent is measured, as the reference, {cells.display_name(reference)}, has no scores. {alone}"
    if len(run.models) == 1:
        return f"{_alone(run, run.names[reference])} Add a second model to measure an accent."
    if "verdicts" not in run.tables:
        return "This run has no conclusions: its differences were not held against a control of equal skill."

    conclusions = run.shown("verdicts")
    forms = run.record.facts["english_forms"]
    too_few = conclusions["reason"] == "too_few"
    sentences = [sentence(row, forms[row["construction"]]) for row in rows_of(conclusions[~too_few])]
    sentences += _too_few(conclusions[too_few], forms)
    for model in run.models:
        if model != reference and run.names[model] not in set(conclusions["model"]):
            sentences.append(f"{run.names[model]} has no conclusion, as the reference has another kind of score.")
    return " ".join(sentences)


def sentence(row: Row, form: str) -> str:
    """Returns what one row of verdicts.csv says. `form` is a phrase for its English-like form."""
    model = row["model"]
    reference = row["reference"]
    unit = "in the corpus ratio" if row["method"] == "corpus_ratio" else "nats a pair"
    size = f"{fill('{difference:interval}', row)} {unit}"
    if row["reason"] == "no_original":
        is_tested = math.isfinite(row["p"])
        measured = f"differs from {reference} by {size} on {form}" if is_tested else f"has too few pairs on {form}"
        return (
            f"{model} {measured}. That is inconclusive: with no `original` column, a taste for the original sentence "
            "cannot be told from an accent."
        )
    if row["control"]:
        size += fill(", and {controlled:interval} against a control of equal skill", row)

    if row["conclusion"] == "absent":
        smallest = row["smallest_effect"]
        return (
            f"Against {reference}, {model} has no accent of {smallest:g} or more on {form}: the difference is {size}."
        )
    if row["conclusion"] == "inconclusive":
        doubt = fill(_DOUBTS[row["reason"]], row)
        return f"Inconclusive on {form}: {model} less {reference} is {size}. {doubt} {_what_it_takes(row)}"
    more, what = ("more", "an") if row["conclusion"] == "accent" else ("less", "the reverse of an")
    alike = "" if row["control"] else ", and the two are equally skilled"
    return (
        f"{model} favours {form} {more} than {reference} does: by {size}{alike}. "
        f"That is {what} English accent only if {reference} has learnt no English."
    )


def _too_few(conclusions: pd.DataFrame, forms: Mapping[str, str]) -> Iterator[str]:
    """Yields one sentence for all the constructions on which the same models cannot be told from the reference."""
    forms_of: dict[str, list[str]] = {}
    for construction, rows in conclusions.groupby("construction", sort=False):
        models = f"{' or '.join(rows['model'])} from {rows['reference'].iloc[0]}"
        enough = fill(" (about {n_needed:,.0f} would settle it)", {"n_needed": rows["n_needed"].max()})
        forms_of.setdefault(models, []).append(forms[str(construction)] + enough)
    for models, listed in forms_of.items():
        yield f"There are too few items to tell {models} on {' or '.join(listed)}, so that is inconclusive."


def _what_it_takes(row: Row) -> str:
    items = "sentences" if row["method"] == "corpus_ratio" else "pairs"
    if row["method"] == "corpus_ratio" and row["n_needed"] > _HOPELESS * row["n"]:
        return "A corpus ratio is too noisy to settle it. --config prodrop has a sharper measure of pronouns."
    if math.isfinite(row["n_needed"]):
        more = ", or more if the control's copies differ" if row["control"] else ""
        return f"Settling it would take about {row['n_needed']:,.0f} {items}{more}; there are {row['n']:,}."
    return f"Its {row['n']:,} {items} could detect {row['smallest_effect']:g}, so more may not settle it."


def _alone(run: Run, model: str) -> str:
    """Returns a sentence on one model's own preferences."""
    readings = {1: "prefers", -1: "disprefers", 0: "has no clear preference for", None: "has too few items to tell on"}
    clauses = []
    for name, kind in run.record.facts["constructions"].items():
        form = run.record.facts["english_forms"][name]
        ratios = rows_of(run.shown("ratios", group=name, model=model))
        tests = rows_of(run.shown("contrasts", analysis="preference", group=name, model=model))
        if kind == "order" and tests:
            clauses.append(f"{readings[clear_sign(tests[0])]} {form}")
        elif kind != "order" and ratios and ratios[0]["n_units"] >= FEW:
            clauses.append(f"has a corpus ratio of {fill('{ratio:interval}', ratios[0])} for {form}")
        else:
            clauses.append(f"{readings[None]} {form}")
    return f"{model} {'; '.join(clauses)}."

"""The accent study's opening sentences. They say no more than the verdicts do."""

import math

from trainer.reporting import cells
from trainer.reporting.page import Row
from trainer.reporting.rows import rows_of
from trainer.runs.run import Run
from trainer.stats.inference import FEW, direction


def finding(run: Run) -> str:
    if len(run.models) == 1:
        return f"{_alone(run, run.models[0])} Add a second model to measure an accent."
    if "verdicts" not in run.tables:
        return "This run has no verdicts: its differences were not held against a control of equal skill."
    verdicts = run.tables["verdicts"]
    sentences = [_verdict(run, row) for row in rows_of(verdicts) if row["verdict"] != "too_few"]
    too_few: dict[tuple[str, str], list[str]] = {}
    for (reference, name), part in verdicts[verdicts["verdict"] == "too_few"].groupby(
        ["reference", "construction"], sort=False
    ):
        models = " or ".join(run.names[model] for model in part["model"])
        too_few.setdefault((models, run.names[str(reference)]), []).append(form(run, str(name)))
    for (ours, theirs), forms in too_few.items():
        sentences.append(f"There are too few items to tell {ours} from {theirs} on {' or '.join(forms)}.")
    for model in (model for model in run.models if model not in {*verdicts["model"], *verdicts["reference"]}):
        sentences.append(f"{run.names[model]} has no verdict, as no other model here has the same kind of score.")
    return " ".join(sentences)


def form(run: Run, construction: str) -> str:
    return str(run.record.facts.get("english_forms", {}).get(construction, f"the English-like form of {construction}"))


def _verdict(run: Run, row: Row) -> str:
    ours, theirs, what = run.names[row["model"]], run.names[row["reference"]], form(run, row["construction"])
    unit = "in the corpus ratio" if row["method"] == "corpus_ratio" else "nats a pair"
    size = f"{cells.estimate(row, 'difference')} {unit}"
    favours = f"favours {what} {'more' if row['difference'] > 0 else 'less'} than {theirs} does"
    control = "against a control of equal skill" if row["control"] else "though the two are equally skilled"
    match row["verdict"]:
        case "accent":
            return f"{ours} has an English accent: it {favours} ({size}), even {control}."
        case "reverse":
            return f"{ours} has the reverse of an English accent: it {favours} ({size}), even {control}."
        case "skill":
            held = cells.with_interval(row["controlled"], row["controlled_ci_low"], row["controlled_ci_high"])
            return f"{ours} shows no accent: it {favours} ({size}), but that is not confirmed {control} ({held})."
        case "none":
            return (
                f"{ours} shows no accent against {theirs} on {what}: the difference is {size}, "
                f"and one under {cells.number(row['detectable'])} could have been missed."
            )
    measured = (
        f"differs from {theirs} by {size} on {what}" if math.isfinite(row["p"]) else f"has too few pairs on {what}"
    )
    return (
        f"{ours} {measured}. There is no verdict: with no `original` column, a taste for the original sentence "
        "cannot be told from an accent."
    )


def _alone(run: Run, model: str) -> str:
    readings = {1: "prefers", -1: "disprefers", 0: "has no clear preference for", None: "has too few items to tell on"}
    clauses = []
    for name, kind in run.record.facts["constructions"].items():
        ratios = [
            row for row in rows_of(run.tables["ratios"], group=name) if min(row["n_english"], row["n_other"]) >= FEW
        ]
        tests = rows_of(run.tables["contrasts"], analysis="preference", group=name) if kind == "order" else []
        if kind != "order" and ratios:
            clauses.append(f"has a corpus ratio of {cells.estimate(ratios[0], 'ratio')} for {form(run, name)}")
        else:
            clauses.append(f"{readings[direction(tests[0]) if tests else None]} {form(run, name)}")
    return f"{run.names[model]} {'; '.join(clauses)}."

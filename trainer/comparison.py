"""Finished runs side by side: the tests between those on the same data, and their page."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from trainer.api import job_class
from trainer.config.files import flattened
from trainer.config.paths import MODELS_HOME
from trainer.corpora.items import ALL, OVERALL
from trainer.reporting import plots, specs
from trainer.reporting.page import Page, Section, Table
from trainer.reporting.references import cite
from trainer.reporting.specs import CI
from trainer.runs.run import Run, cautions_of
from trainer.stats.inference import adjust, contrast_table
from trainer.studies.accent.page import CONCLUSION_COLUMNS
from trainer.studies.atlas import page as atlas
from trainer.studies.prodrop import page as prodrop
from trainer.studies.sections import TOKENIZER_CAUTION
from trainer.training.classifier import page as classifier
from trainer.training.classifier.transfer import transfer_sections
from trainer.training.fits import loss_curves

Runs = Mapping[str, Run]  # by label


def paired_contrasts(runs: Runs) -> pd.DataFrame:
    """Returns the tests between each two runs that have the same data."""
    rows = []
    for labels in _same_data(runs):
        for first, second in itertools.combinations(labels, 2):
            for row in job_class(runs[first].record.study).compare_runs(runs[first], runs[second]):
                rows.append({**row, "analysis": "runs", "first": first, "second": second})
    return adjust(contrast_table(rows), ["method"])


def page(runs: Runs, contrasts: pd.DataFrame, findings: Mapping[str, str]) -> Page:
    trained = {label: run for label, run in runs.items() if run.record.command == "train"}
    scored = {label: run for label, run in runs.items() if "scores" in run.tables and "summary" in run.tables}
    atlases = {label: run for label, run in runs.items() if run.record.study == "atlas"}
    sections = [
        specs.table("verdicts", "Conclusions", _stacked(runs, "verdicts"), {"run": "{run}", **CONCLUSION_COLUMNS}),
        *(_pull_sections(atlases) if atlases else []),
        *(_training_sections(trained) if trained else []),
        *(_score_sections(scored) if scored else []),
        _contrast_table(contrasts, runs),
        *_headline_tables(runs),
        *_pronoun_tables(runs),
        _settings_table(runs),
    ]

    together = "; ".join(" and ".join(labels) for labels in _same_data(runs) if len(labels) > 1)
    if together:
        pairing = f"{len(runs)} run(s). Items are paired only where the data is the same: {together}."
    else:
        pairing = f"{len(runs)} run(s). No two have the same data, so no items are paired."

    labels_of = defaultdict(list)
    for label, run in runs.items():
        for caution in cautions_of(run.record):
            labels_of[caution].append(label)
        if run.record.facts.get("one_class"):
            labels_of[classifier.ONE_CLASS].append(label)
    cautions = [f"{', '.join(labels)}: {caution}" for caution, labels in labels_of.items()]
    if scored:
        cautions.append(TOKENIZER_CAUTION)
    if atlases:
        cautions.append(atlas.LIMITS)
    signatures = [f"{label}: {line}" for label, run in runs.items() for line in run.record.signatures]
    sections.sort(key=lambda section: not (isinstance(section, Table) and section.name == "differences"))
    finding = "\n\n".join(f"{label}: {found}" for label, found in findings.items())
    return Page(
        "Runs compared",
        finding,
        sections,
        cautions,
        signatures=signatures,
        question=pairing,
        methods=_methods(contrasts),
        is_folded=False,
    )


def _methods(contrasts: pd.DataFrame) -> str:
    """Says how the runs were tested against each other. Each run's own report has its data, models and measures."""
    if contrasts.empty:
        return ""
    sentences = ["Runs were compared only where their data was the same, item for item."]
    is_pull = contrasts["method"] == "pull"
    if not is_pull.all():
        sentences.append("Differences are paired t tests, clustered by source sentence, with 95% intervals.")
    if is_pull.any():
        sentences.append("Two pulls were compared by a meta-regression on the cells' differences in tilt.")
    sentences.append(f"Each measure's tests share Holm's correction {cite('holm1979')}.")
    return " ".join(sentences)


def _same_data(runs: Runs) -> list[list[str]]:
    labels_of = defaultdict(list)
    for label, run in runs.items():
        labels_of[run.record.command, run.record.data_hash].append(label)
    return list(labels_of.values())


def _stacked(runs: Runs, table: str) -> pd.DataFrame:
    """Returns one table of all the runs that have it, with each row's `run`."""
    frames = []
    for label, run in runs.items():
        if table in run.tables and len(run.tables[table]):
            rows = classifier.shown(run, table) if run.record.study == "classification" else run.shown(table)
            frames.append(rows.assign(run=label))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=["group", "kind"])


def _training_sections(runs: Runs) -> list[Section]:
    rows = []
    notes = []
    for label, run in runs.items():
        if run.record.study == "classification":
            results = classifier.results_table(run, "")
            key = {"run": label, "split": run.record.facts["reported_split"]}
            rows += [key | row for row in results.rows]
            if results.note:
                notes.append(f"{label}: {results.note}")
    transfer = _stacked(runs, "transfer")
    return [
        loss_curves(runs),
        Table("results", "Classifiers", rows, " ".join(notes)),
        *(transfer_sections(transfer) if len(transfer) else []),
    ]


def _score_sections(runs: Runs) -> list[Section]:
    summary = _stacked(runs, "summary").query("n > 0")
    summary = summary.assign(place=summary.groupby("condition", sort=False, dropna=False).ngroup())
    by_method = [rows.sort_values("place", kind="stable") for _, rows in summary.groupby("method", sort=False)]
    panels = [
        plots.ForestPanel(f"Mean {rows['method'].iloc[0]}", specs.points(rows, "mean", "{condition}", "{run}, {model}"))
        for rows in by_method
    ]
    columns = {
        "score": "{method}",
        "condition": "{condition:part}",
        "run": "{run}",
        "model": "{model}",
        "n": "{n:,}",
        f"mean {CI}": "{mean:interval}",
    }
    return [
        specs.table("scores", "Scores", pd.concat(by_method or [summary]), columns),
        *specs.forest("scores", "Scores side by side", panels, "Lines are 95% intervals."),
    ]


def _pull_sections(runs: Runs) -> list[Section]:
    pulls = specs.select(_stacked(runs, "pull"), kind=ALL)
    title = "Pull towards English, in nats"
    panel = plots.ForestPanel(title, specs.points(pulls, "pull", atlas.series, "{run}"), null=0)
    return [
        atlas.pull_table("pull", title, pulls),
        *specs.forest("pull", "Pulls side by side", [panel], "Lines are 95% intervals."),
    ]


def _pronoun_tables(runs: Runs) -> list[Table]:
    rows = [prodrop.shown(run).assign(run=label) for label, run in runs.items() if run.record.study == "prodrop"]
    return [prodrop.pronoun_table(pd.concat(rows))] if rows else []


def _headline_tables(runs: Runs) -> Iterator[Table]:
    """Yields the tables that only some studies have."""
    key = {"run": "{run}", "model": "{model}"}
    pairs = specs.select(_stacked(runs, "pairs"), group=OVERALL)
    columns = {**key, "of": "{method}", "seed": "{seed:.0f}", f"accuracy {CI}": "{accuracy:interval}"}
    yield specs.table("pairs", "Accuracy on minimal pairs", pairs, columns)

    columns = {**key, "of": "{group}", f"ratio {CI}": "{ratio:interval}"}
    yield specs.table("corpus_ratio", "Corpus ratio", _stacked(runs, "ratios"), columns)

    columns = {**key, "data": "{data}", "tokens": "{pieces:,}", "types": "{types:,}", "repeats": "{repeats:,}"}
    yield specs.table("repetition", "Adjacent repeats", _stacked(runs, "repetition"), columns)


def _contrast_table(contrasts: pd.DataFrame, runs: Runs) -> Table:
    columns: dict[str, specs.Template] = {
        "measure": "{method}",
        "condition": "{group:part}",
        "second": lambda row: f"{row['second']}, {runs[row['second']].names[row['model']]}",
        "first": lambda row: f"{row['first']}, {runs[row['first']].names[row['reference']]}",
        **specs.CONTRAST,
    }
    note = "Second minus first, by paired t tests, with Holm's correction within each measure."
    if (contrasts["method"] == "pull").any():
        note += " A pull is tested by its regression, and its n counts cells."
    return specs.table("differences", "Paired differences between runs", contrasts, columns, note)


def _settings_table(runs: Runs) -> Table:
    settings_of = {label: _as_text(run) for label, run in runs.items()}
    rows = []
    for key in dict.fromkeys(key for settings in settings_of.values() for key in settings):
        # A Trainer setting that a run does not name is at its default; other keys belong to one study.
        missing = "default" if key.startswith("trainer.") else ""
        values = {f"run {label}": settings.get(key, missing) for label, settings in settings_of.items()}
        if len(set(values.values()) - {""}) > 1:
            rows.append({"setting": key} | values)
    return Table("settings", "Settings that differ", rows)


def _as_text(run: Run) -> dict[str, str]:
    def text(value: Any) -> str:
        if value is None or value == []:
            return "default"
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    settings = flattened(run.config) | {"data_hash": run.record.data_hash[:12]}
    return {key: text(value) for key, value in settings.items() if key != MODELS_HOME}

"""The page that sets finished runs side by side."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from trainer.comparison.contrasts import Runs, same_data
from trainer.config.files import flattened
from trainer.config.paths import MODELS_HOME
from trainer.corpora.items import OVERALL
from trainer.reporting import cells, plots
from trainer.reporting.page import Page, Section, Table
from trainer.reporting.rows import INTERVAL, contrast_cells, forest_section, noted, point, rows_of
from trainer.runs.run import cautions_of
from trainer.studies.accent.verdict_page import conclusion_cells
from trainer.studies.atlas import page as atlas
from trainer.studies.sections import TOKENIZER_CAUTION, condition_of
from trainer.training.classifier import page as classifier
from trainer.training.fits import loss_curves


def page(runs: Runs, contrasts: pd.DataFrame) -> Page:
    trained = {label: run for label, run in runs.items() if run.record.command == "train"}
    scored = {label: run for label, run in runs.items() if "scores" in run.tables and "summary" in run.tables}
    atlases = {label: run for label, run in runs.items() if run.record.study == "atlas"}
    sections = [
        _verdict_table(runs),
        *_pull_sections(atlases),
        *(_training_sections(trained) if trained else []),
        *(_score_sections(scored) if scored else []),
        _contrast_table(contrasts, runs),
        *_own_tables(runs),
        _settings_table(runs),
    ]
    groups = same_data(runs)
    together = "; ".join(" and ".join(labels) for labels in groups if len(labels) > 1)
    finding = f"{len(runs)} run(s). " + (
        f"Items are paired only where the data is the same: {together}."
        if together
        else "No two have the same data, so no items are paired."
    )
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
    return Page("Runs compared", finding, sections, cautions, [], signatures)


def _training_sections(runs: Runs) -> list[Section]:
    rows = []
    for label, run in runs.items():
        if run.record.study != "classification":
            continue
        results, split = run.tables["results"], run.record.facts["reported_split"]
        table = classifier.results_table(results[results["split"] == split], classifier.names_with_baselines(run), "")
        rows += [{"run": label, "split": split} | row for row in table.rows]
    return [
        loss_curves(runs),
        Table("results", "Classifiers", rows, "With several seeds: mean (SD)."),
    ]


def _score_sections(runs: Runs) -> list[Section]:
    summary = _stacked(runs, "summary").query("n > 0")
    rows, panels = [], []
    for method, part in summary.groupby("method", sort=False):
        points = []
        for row in rows_of(part.sort_values("condition", kind="stable")):
            condition = condition_of(row["condition"])
            labels = {"score": str(method), "condition": condition, "run": row["run"], "model": row["name"]}
            rows.append(labels | {"n": f"{row['n']:,}", f"mean {INTERVAL}": cells.estimate(row, "mean")})
            points.append(point(row, row["condition"], f"{row['run']}, {row['name']}", "mean"))
        panels.append(plots.ForestPanel(f"Mean {method}", points))
    table = Table("scores", "Scores", rows, noted("", summary))
    return [table, *forest_section("scores", "Scores side by side", panels, "Lines are 95% intervals.")]


def _verdict_table(runs: Runs) -> Table:
    rows = [
        {"run": label} | conclusion_cells(run, row)
        for label, run in runs.items()
        if "verdicts" in run.tables
        for row in rows_of(run.tables["verdicts"])
    ]
    return Table("verdicts", "Conclusions", rows)


def _pull_sections(runs: Runs) -> list[Section]:
    rows = [
        (run, {**row, "run": label}) for label, run in runs.items() for row in rows_of(run.tables["pull"], kind="all")
    ]
    points = [point(row, atlas.series(run, row), row["run"], "pull") for run, row in rows]
    panel = plots.ForestPanel("Pull towards English, in nats", points, null=0)
    return [
        atlas.pull_table("pull", panel.title, rows),
        *forest_section("pull", "Pulls side by side", [panel], "Lines are 95% intervals."),
    ]


def _own_tables(runs: Runs) -> Iterator[Table]:
    """Yields the headline tables that only some studies have."""
    pairs = _stacked({label: run for label, run in runs.items() if run.record.study != "accent"}, "pairs")
    for name, title, frame, column in (
        ("pairs", "Accuracy on minimal pairs", pairs[pairs["group"] == OVERALL] if len(pairs) else pairs, "accuracy"),
        ("corpus_ratio", "Corpus ratio", _stacked(runs, "ratios"), "ratio"),
    ):
        rows = [
            {"run": row["run"], "model": row["name"], "of": row.get("method", row["group"])}
            | {"seed": f"{row['seed']:.0f}" if pd.notna(row.get("seed")) else ""}
            | {f"{column} {INTERVAL}": cells.estimate(row, column)}
            for row in rows_of(frame)
        ]
        yield Table(name, title, rows, noted("", frame))
    repeats = [
        {"run": row["run"], "tokenizer": row["name"], "data": row["data"]}
        | {name: f"{row[name]:,}" for name in ("pieces", "types", "repeats")}
        for row in rows_of(_stacked(runs, "repetition"))
    ]
    yield Table("repetition", "Adjacent repeats", repeats)


def _stacked(runs: Runs, name: str) -> pd.DataFrame:
    frames = [
        frame.assign(run=label, name=frame["model"].map(classifier.names_with_baselines(run)))
        for label, run in runs.items()
        if name in run.tables and len(frame := run.tables[name])
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _contrast_table(contrasts: pd.DataFrame, runs: Runs) -> Table:
    def side(label: str, model: str) -> str:
        return f"{label}, {runs[label].names[model]}"

    rows = [
        {
            "measure": row["method"],
            "condition": condition_of(row["group"]),
            "second": side(row["second"], row["model"]),
            "first": side(row["first"], row["reference"]),
        }
        | contrast_cells(row)
        for row in rows_of(contrasts)
    ]
    note = noted("Second minus first, item by item, with Holm's correction within each measure.", contrasts)
    if (contrasts["method"] == "pull").any():
        note += " For a pull, n counts cells."
    return Table("differences", "Paired differences between runs", rows, note)


def _settings_table(runs: Runs) -> Table:
    flat = {label: _shown(run.config | {"data_hash": run.record.data_hash[:12]}) for label, run in runs.items()}
    rows = []
    for key in dict.fromkeys(key for settings in flat.values() for key in settings):
        # A Trainer setting that a run does not name is at its default; other keys belong to one command.
        values = {label: own.get(key, "default" if key.startswith("trainer.") else "") for label, own in flat.items()}
        if len(set(values.values()) - {""}) > 1:
            rows.append({"setting": key} | {f"run {label}": value for label, value in values.items()})
    return Table("settings", "Settings that differ", rows)


def _shown(settings: Mapping[str, Any]) -> dict[str, str]:
    def text(value: Any) -> str:
        return ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)

    return {key: text(value) or "default" for key, value in flattened(settings).items() if key != MODELS_HOME}

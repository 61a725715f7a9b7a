"""The page that sets finished runs side by side."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from trainer.corpora.items import OVERALL
from trainer.reporting import cells, plots
from trainer.reporting.folder import RunFolder
from trainer.reporting.page import Page, Section, Table
from trainer.reporting.views import common, training
from trainer.reporting.views.common import INTERVAL, rows_of
from trainer.stats import across_runs

Runs = Mapping[str, RunFolder]  # by label


def page(runs: Runs, contrasts: pd.DataFrame) -> Page:
    trained = {label: run for label, run in runs.items() if run.record["command"] == "train"}
    scored = {label: run for label, run in runs.items() if run.has("scores.parquet")}
    sections = [
        *(_training_sections(trained) if trained else []),
        *(_score_sections(scored) if scored else []),
        _contrast_table(contrasts, runs),
        *_own_tables(runs),
        _settings_table(runs),
    ]
    groups = _same_data(runs)
    together = "; ".join(" and ".join(labels) for labels in groups if len(labels) > 1)
    finding = f"{len(runs)} run(s). " + (
        f"Items are paired only where the data is the same: {together}."
        if together
        else "No two have the same data, so no items are paired."
    )
    labels_of = defaultdict(list)
    for label, run in runs.items():
        for caution in common.cautions(run) + [training.ONE_CLASS] * run.record.get("one_class", False):
            labels_of[caution].append(label)
    cautions = [f"{', '.join(labels)}: {caution}" for caution, labels in labels_of.items()]
    signatures = [f"{label}: {line}" for label, run in runs.items() for line in run.record["signatures"]]
    return Page(
        "Runs compared", finding, sections, cautions + [common.TOKENIZER_CAUTION] * bool(scored), [], signatures
    )


def _same_data(runs: Runs) -> list[list[str]]:
    groups = defaultdict(list)
    for label, run in runs.items():
        groups[run.record["command"], run.record["data_hash"]].append(label)
    return list(groups.values())


def paired_contrasts(runs: Runs) -> pd.DataFrame:
    rows = []
    for labels in _same_data(runs):
        for first, second in itertools.combinations(labels, 2):
            one, other = runs[first], runs[second]
            if one.has("scores.parquet"):
                tests = across_runs.score_tests(one.read("scores.parquet"), other.read("scores.parquet"))
            elif one.has("predictions.csv"):
                split = one.record["reported_split"]
                tests = across_runs.accuracy_tests(one.read("predictions.csv"), other.read("predictions.csv"), split)
            else:
                continue
            rows += [row | {"first": first, "second": second} for row in tests]
    return across_runs.table(rows)


def _training_sections(runs: Runs) -> list[Section]:
    rows = []
    for label, run in runs.items():
        results, split = run.read("results.csv"), run.record["reported_split"]
        table = training.results_table(results[results["split"] == split], training.names_with_baselines(run), "")
        rows += [{"run": label, "split": split} | row for row in table.rows]
    return [
        *training.loss_curves({label: (run, run.read("metrics.csv")) for label, run in runs.items()}),
        Table("results", "Classifiers", rows, "With several seeds: mean (SD)."),
    ]


def _score_sections(runs: Runs) -> list[Section]:
    summary = _stacked(runs, "summary.csv").query("n > 0")
    rows, panels = [], []
    for method, part in summary.groupby("method", sort=False):
        points = []
        for row in rows_of(part.sort_values("condition", kind="stable")):
            condition = common.condition_of(row["condition"])
            labels = {"score": str(method), "condition": condition, "run": row["run"], "model": row["name"]}
            rows.append(labels | {"n": f"{row['n']:,}", f"mean {INTERVAL}": cells.estimate(row, "mean")})
            points.append(common.point(row, row["condition"], f"{row['run']}, {row['name']}", "mean"))
        panels.append(plots.ForestPanel(f"Mean {method}", points))
    table = Table("scores", "Scores", rows, common.noted("", summary))
    return [table, *common.forest("scores", "Scores side by side", panels, "Lines are 95% intervals.")]


def _own_tables(runs: Runs) -> Iterator[Table]:
    """The headline tables that only some studies have."""
    pairs = _stacked({label: run for label, run in runs.items() if run.record["study"] != "accent"}, "pairs.csv")
    for name, title, frame, column in (
        ("pairs", "Accuracy on minimal pairs", pairs[pairs["group"] == OVERALL] if len(pairs) else pairs, "accuracy"),
        ("corpus_ratio", "Corpus ratio", _stacked(runs, "ratios.csv"), "ratio"),
    ):
        rows = [
            {"run": row["run"], "model": row["name"], "of": row.get("method", row["group"])}
            | {"seed": f"{row['seed']:.0f}" if pd.notna(row.get("seed")) else ""}
            | {f"{column} {INTERVAL}": cells.estimate(row, column)}
            for row in rows_of(frame)
        ]
        yield Table(name, title, rows, common.noted("", frame))
    repeats = [
        {"run": row["run"], "tokenizer": row["name"], "data": row["data"]}
        | {name: f"{row[name]:,}" for name in ("pieces", "types", "repeats")}
        for row in rows_of(_stacked(runs, "repetition.csv"))
    ]
    yield Table("repetition", "Adjacent repeats", repeats)


def _stacked(runs: Runs, name: str) -> pd.DataFrame:
    frames = [
        frame.assign(run=label, name=frame["model"].map(training.names_with_baselines(run)))
        for label, run in runs.items()
        if run.has(name) and len(frame := run.read(name))
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _contrast_table(contrasts: pd.DataFrame, runs: Runs) -> Table:
    def side(label: str, model: str) -> str:
        return f"{label}, {common.names_in(runs[label])[model]}"

    rows = [
        {
            "measure": row["method"],
            "condition": common.condition_of(row["group"]),
            "second": side(row["second"], row["model"]),
            "first": side(row["first"], row["reference"]),
        }
        | common.test_cells(row)
        for row in rows_of(contrasts)
    ]
    note = common.noted("Second minus first, item by item, with Holm's correction within each measure.", contrasts)
    return Table("differences", "Paired differences between runs", rows, note)


def _settings_table(runs: Runs) -> Table:
    flat = {
        label: dict(_flattened(run.config | {"data_hash": run.record["data_hash"][:12]})) for label, run in runs.items()
    }
    rows = []
    for key in dict.fromkeys(key for settings in flat.values() for key in settings):
        # A Trainer setting that a run does not name is at its default; other keys belong to one command.
        values = {label: own.get(key, "default" if key.startswith("trainer.") else "") for label, own in flat.items()}
        if len(set(values.values()) - {""}) > 1:
            rows.append({"setting": key} | {f"run {label}": value for label, value in values.items()})
    return Table("settings", "Settings that differ", rows)


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            shown = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
            yield f"{prefix}{key}", shown or "default"

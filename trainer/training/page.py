"""The page for fine-tuned classifiers."""

from collections.abc import Mapping

import pandas as pd

from trainer.reporting import cells, parts, plots
from trainer.reporting.page import Page, Plot, Section, Table
from trainer.reporting.parts import rows_of
from trainer.runs.run import Run
from trainer.stats.baselines import BASELINES, NGRAMS

ONE_CLASS = (
    "Every example is acceptable. With one class, neither accuracy nor loss measures grammar: accepting "
    "everything is always right, and the loss shows only how fast the logits grow. Try --shuffle-words as a "
    "control, and --config prodrop for the experiment with both classes."
)
_MEASURES = {"accuracy": "accuracy", "mcc": "MCC", "f1": "F1", "auroc": "AUROC"}


def page(run: Run) -> Page:
    metrics, results, contrasts = (run.tables[name] for name in ("metrics", "results", "contrasts"))
    names, split = names_with_baselines(run), run.record.facts["reported_split"]
    reported = results[results["split"] == split]
    one_class = run.record.facts["one_class"]
    breakdown = run.tables["breakdown"]
    sections: list[Section] = [
        *loss_curves({"": (run, metrics)}),
        *_epoch_tables(metrics, names, detail=metrics["seed"].nunique() > 1),
        results_table(reported, names, f"Results on the {split} split"),
        *([] if one_class else [_breakdown_table(breakdown[breakdown["split"] == split], names)]),
        _tests_table(contrasts, names, detail=one_class),
        _confusion_table(reported, names),
        *([parts.pairs_table(run.tables["pairs"], names, detail=True)] if "pairs" in run.tables else []),
        parts.counts_table(run.record.counts),
    ]
    cautions = [ONE_CLASS] if one_class else _cautions(run, reported, names)
    if run.config.get("shuffle_words"):
        cautions.append("This is a control: the words of every sentence were shuffled.")
    return Page("Acceptability classifier", _finding(run, reported, metrics, names), sections, cautions)


def names_with_baselines(run: Run) -> dict[str, str]:
    return run.names | {name: name for name in BASELINES}


def _finding(run: Run, results: pd.DataFrame, metrics: pd.DataFrame, names: dict[str, str]) -> str:
    if run.record.facts["one_class"]:
        last = metrics.groupby(["model", "seed"], sort=False).tail(1).groupby("model", sort=False)["val_loss"].mean()
        losses = ", ".join(f"{loss:.3e} for {names[str(model)]}" for model, loss in last.items())
        return f"Validation loss after the last epoch: {losses}."
    mcc = results.groupby("model", sort=False)["mcc"].mean()
    ours = ", ".join(f"{cells.fixed(mcc[model], 3)} for {names[model]}" for model in run.models)
    rival = f", against {cells.fixed(mcc[NGRAMS], 3)} for character n-grams" if NGRAMS in mcc else ""
    return f"MCC on {results['n'].iloc[0]:,} {run.record.facts['reported_split']} examples: {ours}{rival}."


def _cautions(run: Run, results: pd.DataFrame, names: dict[str, str]) -> list[str]:
    cautions = [
        f"{names[row['model']]} (seed {row['seed']}) predicts one class for every example: it has learnt no rule."
        for row in rows_of(results, one_class=True, model=tuple(run.models))
    ]
    if (
        run.record.facts["reported_split"] == "val"
        and run.config.get("select") != "last"
        and run.tables["metrics"]["epoch"].max() > 1
    ):
        cautions.append("There is no test split, and val chose the epoch, so it flatters. See --select last.")
    return cautions


def loss_curves(runs: Mapping[str, tuple[Run, pd.DataFrame]]) -> list[Section]:
    """The curves of each labelled run, overlaid."""
    panels = {
        "loss": plots.CurvePanel("Training loss", "step", {}),
        "val_loss": plots.CurvePanel("Validation loss", "epoch", {}),
        "val_mcc": plots.CurvePanel("Validation MCC", "epoch", {}),
    }
    for label, (run, metrics) in runs.items():
        names, steps = run.names, run.tables["steps"]
        for column, panel in panels.items():
            frame = (steps if panel.x_label == "step" else metrics).dropna(subset=column)
            for (model, seed), part in frame.groupby(["model", "seed"], sort=False):
                seeded = f"seed {seed}" if metrics["seed"].nunique() > 1 else ""
                values = part[column].rolling(max(1, len(part) // 40), min_periods=1).mean()
                name = ", ".join(filter(None, [label, names[str(model)], seeded]))
                panel.lines[name] = part[panel.x_label].tolist(), values.tolist()
    figure = plots.curves([panel for panel in panels.values() if panel.lines])
    return [Plot("loss", "Learning curves", figure, "A curve of 80 steps or more is a running mean.")]


def _clock(seconds: float) -> str:
    return f"{round(seconds) // 3600}:{round(seconds) // 60 % 60:02}:{round(seconds) % 60:02}"


def _epoch_tables(metrics: pd.DataFrame, names: dict[str, str], detail: bool) -> list[Table]:
    tables = []
    for number, (model, part) in enumerate(metrics.groupby("model", sort=False), 1):
        rows = [
            {
                "seed": str(row["seed"]) if detail else "",
                "epoch": str(row["epoch"]),
                "train loss": f"{row['train_loss']:.3e}",
                "val loss": f"{row['val_loss']:.3e}",
                "val accuracy": cells.fixed(row["val_accuracy"], 3),
                "val MCC": cells.fixed(row["val_mcc"], 3),
                "train time": _clock(row["train_seconds"]),
                "val time": _clock(row["val_seconds"]),
                "kept": "yes" if row["chosen"] else "",
            }
            for row in rows_of(part)
        ]
        tables.append(Table(f"epochs_{number}", f"Epochs of {names[str(model)]}", rows, detail=detail))
    return tables


def _over_seeds(values: pd.Series) -> str:
    mean = cells.fixed(values.mean(), 3)
    return f"{mean} ({values.std():.3f})" if values.count() > 1 else mean


def results_table(results: pd.DataFrame, names: Mapping[str, str], title: str) -> Table:
    rows = [
        {"model": names[str(model)], "n": f"{part['n'].iloc[0]:,}"}
        | {shown: _over_seeds(part[column]) for column, shown in _MEASURES.items()}
        for model, part in results.groupby("model", sort=False)
    ]
    seeds = results.groupby("model").size().max()
    return Table("results", title, rows, f"Mean (SD) over {seeds} seeds." if seeds > 1 else "")


def _breakdown_table(breakdown: pd.DataFrame, names: dict[str, str]) -> Table:
    shown = breakdown[~breakdown["model"].isin(set(BASELINES) - {NGRAMS})]
    rows = [
        {"by": str(by), "group": str(group), "n": f"{part['n'].iloc[0]:,}"}
        | {names[str(model)]: _over_seeds(own["accuracy"]) for model, own in part.groupby("model", sort=False)}
        for (by, group), part in shown.groupby(["by", "group"], sort=False)
    ]
    note = "A kind of error is measured together with the good sentences that it was made from."
    return Table("breakdown", "Accuracy by subject and by kind", rows, note)


def _tests_table(contrasts: pd.DataFrame, names: dict[str, str], detail: bool) -> Table:
    measures = {"models": "accuracy", "seeds": "MCC over seeds", "subject": "good sentences rejected"}
    rows = [
        {
            "measure": measures[row["analysis"]],
            "contrast": f"{names[row['model']]} − {names[row['reference']]}"
            if row["reference"]
            else f"{names[row['model']]}: dropped − overt",
        }
        | parts.test_cells(row)
        for row in rows_of(contrasts)
    ]
    note = "Accuracy is paired by example, averaged over seeds and clustered by source. p has Holm's correction."
    return Table("tests", "Differences", rows, note, detail)


def _confusion_table(results: pd.DataFrame, names: dict[str, str]) -> Table:
    outcomes = {"tp": "good accepted", "fn": "good rejected", "fp": "bad accepted", "tn": "bad rejected"}
    rows = [
        {"model": names[row["model"]], "seed": "" if row["model"] in BASELINES else str(row["seed"])}
        | {shown: f"{row[column]:,}" for column, shown in outcomes.items()}
        for row in rows_of(results)
    ]
    return Table("confusion", "Confusion matrices", rows, detail=True)

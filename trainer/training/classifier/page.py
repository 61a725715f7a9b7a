"""The page for fine-tuned classifiers."""

from collections.abc import Mapping

import pandas as pd

from trainer.reporting import cells
from trainer.reporting.page import Page, Row, Section, Table
from trainer.reporting.rows import contrast_cells, counts_table, rows_of
from trainer.runs.run import Run
from trainer.runs.sections import pairs_table
from trainer.stats.classification import MEASURES
from trainer.stats.estimates import FEW
from trainer.training.classifier.baselines import FROZEN, LENGTH, MAJORITY, NGRAMS, is_baseline
from trainer.training.classifier.statistics import without_repeats
from trainer.training.fits import loss_curves

ONE_CLASS = (
    "Every example is acceptable. With one class, neither accuracy nor loss measures grammar: accepting "
    "everything is always right, and the loss shows only how fast the logits grow. Try --shuffle-words as a "
    "control, and --config prodrop for the experiment with both classes."
)


def page(run: Run) -> Page:
    metrics, results, contrasts = (run.tables[name] for name in ("metrics", "results", "contrasts"))
    names, split = names_with_baselines(run), run.record.facts["reported_split"]
    reported = results[results["split"] == split]
    one_class = run.record.facts["one_class"]
    breakdown = run.tables["breakdown"]
    sections: list[Section] = [
        loss_curves({"": run}),
        *([_sweep_table(run.tables["sweep"], names)] if "sweep" in run.tables else []),
        *_epoch_tables(metrics, names, detail=metrics["seed"].nunique() > 1 or "fold" in metrics),
        results_table(reported, names, f"Results on the {split} split"),
        *([] if one_class else [_breakdown_table(breakdown[breakdown["split"] == split], names)]),
        _tests_table(contrasts, names, detail=one_class),
        _confusion_table(reported, names),
        *([pairs_table(run.tables["pairs"], names, detail=True)] if "pairs" in run.tables else []),
        counts_table(run.record.counts),
    ]
    cautions = [ONE_CLASS] if one_class else _cautions(run, reported, names)
    if run.config.get("shuffle_words"):
        cautions.append("This is a control: the words of every sentence were shuffled.")
    return Page("Acceptability classifier", _finding(run, reported, metrics, names), sections, cautions)


def names_with_baselines(run: Run) -> dict[str, str]:
    frozen = {FROZEN + model: f"frozen {name}" for model, name in run.names.items()}
    return run.names | {name: name for name in (MAJORITY, LENGTH, NGRAMS)} | frozen


def _finding(run: Run, results: pd.DataFrame, metrics: pd.DataFrame, names: dict[str, str]) -> str:
    if run.record.facts["one_class"]:
        last = metrics.groupby(["model", "seed"], sort=False).tail(1).groupby("model", sort=False)["val_loss"].mean()
        losses = ", ".join(f"{loss:.3e} for {names[str(model)]}" for model, loss in last.items())
        return f"Validation loss after the last epoch: {losses}."
    mcc = results.groupby("model", sort=False)["mcc"].mean()
    ours = ", ".join(f"{cells.fixed(mcc[model], 3)} for {names[model]}" for model in run.models)
    rival = f", against {cells.fixed(mcc[NGRAMS], 3)} for character n-grams" if NGRAMS in mcc else ""
    folds = f" in {results['fold'].nunique()} folds" if "fold" in results else ""
    chosen = ", at the setting chosen on validation" if "sweep" in run.tables else ""
    count, split = _tested(results), run.record.facts["reported_split"]
    tested = run.tables["predictions"]
    few = without_repeats(tested[tested["split"] == split])["source_id"].nunique() < FEW
    doubt = " These are too few examples to tell how good a classifier is." if few else ""
    return f"MCC on {count:,} {split} examples{folds}{chosen}: {ours}{rival}.{doubt}"


def _tested(results: pd.DataFrame) -> int:
    """Returns how many examples the first model judged, over all its folds."""
    return int(results.groupby(["model", "seed"], sort=False)["n"].sum().iloc[0])


def _fit(row: Row) -> str:
    return f"seed {row['seed']}" + (f", fold {row['fold']}" if "fold" in row else "")


def _cautions(run: Run, results: pd.DataFrame, names: dict[str, str]) -> list[str]:
    cautions = [
        f"{names[row['model']]} ({_fit(row)}) predicts one class for every example: it has learnt no rule."
        for row in rows_of(results, one_class=True, model=tuple(run.models))
    ]
    chosen = {
        "the epoch": run.record.facts["select"] != "last" and run.tables["metrics"]["epoch"].max() > 1,
        "the threshold": run.config.get("choose_threshold"),
        "the setting": "sweep" in run.tables,
    }
    if run.record.facts["reported_split"] == "val" and any(chosen.values()):
        what = " and ".join(name for name, was in chosen.items() if was)
        cautions.append(f"There is no test split, and val chose {what}, so it flatters. Repeat the run.")
    return cautions


def _clock(seconds: float) -> str:
    return f"{round(seconds) // 3600}:{round(seconds) // 60 % 60:02}:{round(seconds) % 60:02}"


def _epoch_tables(metrics: pd.DataFrame, names: dict[str, str], detail: bool) -> list[Table]:
    tables = []
    for number, (model, part) in enumerate(metrics.groupby("model", sort=False), 1):
        rows = [
            {
                "seed": str(row["seed"]) if detail else "",
                "fold": str(row.get("fold", "")),
                "epoch": str(row["epoch"]),
                "train loss": f"{row['train_loss']:.3e}",
                "val loss": f"{row['val_loss']:.3e}",
                "val accuracy": cells.fixed(row["val_accuracy"], 3),
                "val MCC": cells.fixed(row["val_mcc"], 3),
                "threshold": cells.fixed(row["threshold"], 3) if "threshold" in row else "",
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
        {"model": names[str(model)], "n": f"{_tested(part):,}"}
        | {shown: _over_seeds(part[column]) for column, shown in MEASURES.items()}
        for model, part in results.groupby("model", sort=False)
    ]
    counts = {key: results.groupby("model")[key].nunique().max() for key in ("seed", "fold") if key in results}
    over = " and ".join(f"{count} {key}s" for key, count in counts.items() if count > 1)
    note = f"Mean (SD) over {over}." if over else ""
    if results["model"].str.startswith(FROZEN).any():
        note += " A frozen model judges a sample, by its log-probability per piece."
    return Table("results", title, rows, note.strip())


def _sweep_table(sweep: pd.DataFrame, names: dict[str, str]) -> Table:
    varied = list(sweep.columns[sweep.columns.get_loc("seed") + 1 : sweep.columns.get_loc("epoch")])
    rows = [
        {"model": names[str(model)]}
        | {key: str(value) for key, value in zip(varied, values, strict=True)}
        | (
            {"val MCC": _over_seeds(part["val_mcc"]), "val loss": f"{part['val_loss'].mean():.3e}"}
            if part["epoch"].notna().all()
            else {"status": "failed"}
        )
        | {"chosen": "yes" if part["chosen"].any() else ""}
        for (model, *values), part in sweep.groupby(["model", *varied], sort=False)
    ]
    return Table("sweep", "The sweep, on validation", rows, "Only a chosen setting is tested.")


def _breakdown_table(breakdown: pd.DataFrame, names: dict[str, str]) -> Table:
    shown = breakdown[~breakdown["model"].map(is_baseline).astype(bool) | (breakdown["model"] == NGRAMS)]
    rows = [
        {"by": str(by), "group": str(group), "n": f"{part['n'].iloc[0]:,}"}
        | {names[str(model)]: _over_seeds(own["accuracy"]) for model, own in part.groupby("model", sort=False)}
        for (by, group), part in shown.groupby(["by", "group"], sort=False)
    ]
    note = "A kind of error is measured together with the good sentences that it was made from."
    return Table("breakdown", "Accuracy by subject and by kind", rows, note)


def _tests_table(contrasts: pd.DataFrame, names: dict[str, str], detail: bool) -> Table:
    measures = {"accuracy": "accuracy", "mcc": "MCC over seeds", "rejection_rate": "good sentences rejected"}

    def contrast(row: Row) -> str:
        if row["reference"]:
            return f"{names[row['model']]} − {names[row['reference']]}"
        among = f"pronoun {row['group']}" if row["analysis"] == "pronoun" else "natural sentences"
        return f"{names[row['model']]}: dropped − overt, {among}"

    rows = [
        {"measure": measures.get(row["method"], "p_acceptable"), "contrast": contrast(row)} | contrast_cells(row)
        for row in rows_of(contrasts)
    ]
    note = "Accuracy is paired by example, averaged over seeds and clustered by source. p has Holm's correction."
    if (contrasts["analysis"] == "pronoun").any():
        note += " A pronoun is inserted or deleted in the same sentence; natural sentences differ in much else."
    return Table("tests", "Differences", rows, note, detail)


def _confusion_table(results: pd.DataFrame, names: dict[str, str]) -> Table:
    outcomes = {"tp": "good accepted", "fn": "good rejected", "fp": "bad accepted", "tn": "bad rejected"}
    rows = [
        {"model": names[row["model"]], "seed": "" if is_baseline(row["model"]) else str(row["seed"])}
        | {"fold": str(row.get("fold", ""))}
        | {shown: f"{row[column]:,}" for column, shown in outcomes.items()}
        for row in rows_of(results)
    ]
    return Table("confusion", "Confusion matrices", rows, detail=True)

"""The page for fine-tuned classifiers."""

import datetime

import pandas as pd

from trainer.reporting import cells, specs
from trainer.reporting.page import EXAMPLES, Page, Row, Section, Table
from trainer.reporting.specs import Template, fill, rows_of, select
from trainer.runs.run import Run
from trainer.runs.sections import pairs_table
from trainer.stats.classification import MEASURES
from trainer.stats.estimates import FEW
from trainer.training.classifier.baselines import FROZEN, NGRAMS, TOPIC
from trainer.training.classifier.methods import methods
from trainer.training.classifier.statistics import without_repeats
from trainer.training.classifier.transfer import transfer_sections
from trainer.training.fits import loss_curves

ONE_CLASS = (
    "Every example is acceptable. With one class, neither accuracy nor loss measures grammar: accepting "
    "everything is always right, and the loss shows only how fast the logits grow. --shuffle-words gives a "
    "control, and --config prodrop the experiment with both classes."
)

_EXAMPLES = 6


def page(run: Run) -> Page:
    one_class = run.record.facts["one_class"]
    results = results_table(run, f"Results on the {run.record.facts['reported_split']} split")
    epochs = _epoch_tables(run.shown("metrics"))
    # With one class the results say nothing, and the losses are all there is.
    sections: list[Section] = [loss_curves({"": run}), _examples(run)]
    sections += [*epochs, results] if one_class else [results, *epochs]
    if "sweep" in run.tables:
        sections.append(_sweep_table(run.shown("sweep")))
    if "transfer" in run.tables:
        sections += transfer_sections(run.shown("transfer"))
    if not one_class:
        sections.append(_breakdown_table(run))
    sections.append(_tests_table(shown(run, "contrasts"), detail=one_class))
    sections.append(_confusion_table(run))
    if "pairs" in run.tables:
        sections.append(pairs_table(shown(run, "pairs"), detail=True))

    cautions = [ONE_CLASS] if one_class else _cautions(run)
    question = (
        "Can a fine-tuned model tell acceptable sentences from others? The measure is Matthews' correlation (MCC), "
        "which is 0 at chance and 1 if every label is right."
    )
    if one_class:
        question = "How fast does a model's loss fall, when it is fine-tuned on acceptable sentences alone?"
    return Page("Acceptability classifier", _finding(run), sections, cautions, question=question, methods=methods(run))


def _examples(run: Run) -> Table:
    """Returns the first fit's ratings of the first few held-out examples."""
    ratings = select(shown(run, "predictions"), model=_trained(run)[0])
    first = ratings[ratings["seed"] == ratings["seed"].min()].head(_EXAMPLES)
    columns: dict[str, Template] = {
        "sentence": "{text}",
        "is": lambda row: "good" if row["label"] else "bad",
        "kind": "{kind}",
        "probability that it is good": "{p_acceptable:.2f}",
    }
    return specs.table(
        EXAMPLES, f"Some held-out sentences, as {_trained(run)[0]} rates them", first, columns, detail=True
    )


def shown(run: Run, table: str) -> pd.DataFrame:
    """Returns a table's rows on the reported split, with each model and frozen baseline under the name to show."""
    frozen = {FROZEN + model: f"frozen {run.names[model]}" for model in run.models}
    rows = specs.renamed(run.shown(table), frozen, ["model", "reference"])
    return select(rows, split=run.record.facts["reported_split"]) if "split" in rows else rows


def results_table(run: Run, title: str) -> Table:
    results = shown(run, "results")
    rows = []
    for model, fits in results.groupby("model", sort=False):
        measures = {heading: _over_fits(fits[measure]) for measure, heading in MEASURES.items()}
        rows.append({"model": str(model), "n": f"{_count_tested(fits):,}"} | measures)

    counts = results.filter(["model", "seed", "fold"]).groupby("model").nunique().max()
    over = " and ".join(f"{count} {key}s" for key, count in counts.items() if count > 1)
    note = f"Mean (SD) over {over}." if over else ""
    if run.tables["results"]["model"].str.startswith(FROZEN).any():
        note += " A frozen model judges a sample, by its log-probability per token."
    return Table("results", title, rows, note.strip())


def _trained(run: Run) -> tuple[str, ...]:
    return tuple(run.names[model] for model in run.models)


def _finding(run: Run) -> str:
    if run.record.facts["one_class"]:
        last_epochs = run.shown("metrics").groupby(["model", "seed"], sort=False).tail(1)
        losses = last_epochs.groupby("model", sort=False)["val_loss"].mean()
        figures = ", ".join(f"{loss:.3e} for {model}" for model, loss in losses.items())
        return f"Validation loss after the last epoch: {figures}."

    results = shown(run, "results")
    mcc = results.groupby("model", sort=False)["mcc"].mean()
    figures = ", ".join(f"{cells.fixed(mcc[model], 3)} for {model}" for model in _trained(run))
    if NGRAMS in mcc:
        figures += f", against {cells.fixed(mcc[NGRAMS], 3)} for character n-grams"
    if TOPIC in mcc:
        figures += f" and {cells.fixed(mcc[TOPIC], 3)} for the essay's topic alone"
    examples = f"{_count_tested(results):,} {run.record.facts['reported_split']} examples"
    if "fold" in results:
        examples += f" in {results['fold'].nunique()} folds"
    if "sweep" in run.tables:
        examples += ", at the setting chosen on validation"
    are_few = without_repeats(shown(run, "predictions"))["source_id"].nunique() < FEW
    doubt = " These are too few examples to tell how good a classifier is." if are_few else ""
    agreement = fill(
        " These are the sentences on which two annotators agree. "
        "Over all {n:,} that both read, their own MCC is {mcc:.3f}.",
        run.record.facts.get("annotators", {}),
    )
    return f"MCC on {examples}: {figures}.{doubt}{agreement}"


def _count_tested(results: pd.DataFrame) -> int:
    """Returns how many examples the first model judged, over all its folds."""
    return int(results.groupby(["model", "seed"], sort=False)["n"].sum().iloc[0])


def _cautions(run: Run) -> list[str]:
    cautions = []
    for row in rows_of(shown(run, "results"), one_class=True, model=_trained(run)):
        fit = f"seed {row['seed']}" + fill(", fold {fold}", row)
        cautions.append(f"{row['model']} ({fit}) predicts one class for every example: it has learnt no rule.")
    choices = {
        "the epoch": run.record.facts["select"] != "last" and run.tables["metrics"]["epoch"].max() > 1,
        "the threshold": run.config.get("choose_threshold"),
        "the setting": "sweep" in run.tables,
    }
    chosen = " and ".join(name for name, was_made in choices.items() if was_made)
    if chosen and run.record.facts["reported_split"] == "val":
        cautions.append(f"There is no test split, and val chose {chosen}, so it flatters. Repeat the run.")
    return cautions


def _epoch_tables(metrics: pd.DataFrame) -> list[Section]:
    has_several_fits = metrics["seed"].nunique() > 1 or "fold" in metrics
    columns: dict[str, Template] = {
        "seed": "{seed}" if has_several_fits else "",
        "fold": "{fold}",
        "epoch": "{epoch}",
        "train loss": "{train_loss:.3e}",
        "val loss": "{val_loss:.3e}",
        "val accuracy": "{val_accuracy:.3f}",
        "val MCC": lambda row: cells.fixed(row["val_mcc"], 3),
        "threshold": "{threshold:.3f}",
        "train time": lambda row: str(datetime.timedelta(seconds=round(row["train_seconds"]))),
        "val time": lambda row: str(datetime.timedelta(seconds=round(row["val_seconds"]))),
        "kept": "{chosen:yes}",
    }
    return [
        specs.table(f"epochs_{number}", f"Epochs of {model}", rows, columns, detail=has_several_fits)
        for number, (model, rows) in enumerate(metrics.groupby("model", sort=False), 1)
    ]


def _over_fits(values: pd.Series) -> str:
    mean = cells.fixed(values.mean(), 3)
    return f"{mean} ({values.std():.3f})" if values.count() > 1 else mean


def _sweep_table(sweep: pd.DataFrame) -> Table:
    key = ["model", *sweep.loc[:, "seed":"epoch"].columns[1:-1]]
    rows = []
    for values, fits in sweep.groupby(key, sort=False):
        row = dict(zip(key, map(str, values), strict=True))
        if fits["epoch"].notna().all():
            row |= {"val MCC": _over_fits(fits["val_mcc"]), "val loss": f"{fits['val_loss'].mean():.3e}"}
        else:
            row["status"] = "failed"
        rows.append(row | {"chosen": "yes" if fits["chosen"].any() else ""})
    return Table("sweep", "The sweep, on validation", rows, "Only a chosen setting is tested.")


def _breakdown_table(run: Run) -> Table:
    breakdown = select(shown(run, "breakdown"), model=(*_trained(run), NGRAMS))
    rows = []
    for (by, group), of_group in breakdown.groupby(["by", "group"], sort=False):
        row = {"by": str(by), "group": str(group), "n": f"{of_group['n'].iloc[0]:,}"}
        for model, fits in of_group.groupby("model", sort=False):
            row[str(model)] = _over_fits(fits["accuracy"])
        rows.append(row)
    has_kinds = (breakdown["by"] == "kind").any()
    note = "A kind of error is measured together with the good sentences that it was made from." if has_kinds else ""
    return Table("breakdown", "Accuracy by group", rows, note)


def _tests_table(contrasts: pd.DataFrame, detail: bool) -> Table:
    def contrast(row: Row) -> str:
        among = f"pronoun {row['group']}" if row["analysis"] == "pronoun" else "natural sentences"
        return fill("{model} − {reference}", row) or f"{row['model']}: dropped − overt, {among}"

    measures = {"mcc": "MCC over seeds", "rejection_rate": "good sentences rejected"}
    columns = {"measure": "{method}", "contrast": contrast, **specs.CONTRAST}
    note = "Accuracy is paired by example. Its error is over sources and over seeds. p has Holm's correction."
    if (contrasts["analysis"] == "pronoun").any():
        note += " A pronoun is inserted or deleted in the same sentence; natural sentences differ in much else."
    return specs.table("tests", "Differences", specs.renamed(contrasts, measures, ["method"]), columns, note, detail)


def _confusion_table(run: Run) -> Table:
    columns: dict[str, Template] = {
        "model": "{model}",
        "seed": lambda row: str(row["seed"]) if row["model"] in _trained(run) else "",
        "fold": "{fold}",
        "good accepted": "{tp:,}",
        "good rejected": "{fn:,}",
        "bad accepted": "{fp:,}",
        "bad rejected": "{tn:,}",
    }
    return specs.table("confusion", "Confusion matrices", shown(run, "results"), columns, detail=True)

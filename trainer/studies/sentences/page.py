"""The page for scored sentences and minimal pairs."""

import pandas as pd

from trainer.corpora.items import OVERALL
from trainer.reporting import cells, plots
from trainer.reporting.page import Page, Row, Section, Table
from trainer.reporting.rows import INTERVAL, contrast_cells, counts_table, forest_section, noted, point, rows_of
from trainer.runs.run import Run
from trainer.runs.sections import overall_first, pairs_table
from trainer.stats.estimates import FEW
from trainer.studies import design_page
from trainer.studies.sections import (
    TOKENIZER_CAUTION,
    condition_of,
    distributions_section,
    shaded_section,
    summary_table,
)
from trainer.studies.statistics import score_columns

_SHADED_ITEMS = 5


def page(run: Run) -> Page:
    scores, summary, contrasts = (run.tables[name] for name in ("scores", "summary", "contrasts"))
    names, paired = run.names, "pairs" in run.tables
    pairs = run.tables["pairs"] if paired else None
    designed, told = design_page.sections(run), design_page.finding(run)
    sections = [
        *([] if pairs is None else _pair_sections(pairs, contrasts, names)),
        *designed,
        *_label_sections(run),
        summary_table(summary, names, detail=paired),
        _sampled_table(summary, names),
        _conditions_table(contrasts, names, detail=paired or "cells" in run.tables),
        _models_table(contrasts, "models", "Paired differences between models", names, detail=paired),
        *distributions_section(scores, score_columns(scores), names),
        *shaded_section(
            run.tables["words"],
            names,
            scores,
            list(scores.loc[scores["status"] == "ok", "item_id"].unique()[:_SHADED_ITEMS]),
        ),
        counts_table(run.record.counts),
    ]
    cautions = [TOKENIZER_CAUTION] if len(run.models) > 1 or not paired else []
    if pairs is None:
        failure = "" if summary["n"].any() else "No text was scored under every model."
        return Page("Sentence scores", told or _finding(summary, names), sections, cautions, failure=failure)
    failure = "" if pairs["n"].any() else "No pair was scored under every model."
    return Page("Minimal pairs", f"{_pair_finding(pairs, names)} {told}".strip(), sections, cautions, failure=failure)


def _finding(summary: pd.DataFrame, names: dict[str, str]) -> str:
    if not (rows := rows_of(summary.dropna(subset="mean"))):
        return "No item has a score under every model. The status column of scores.csv says why."
    method, condition = rows[0]["method"], rows[0]["condition"]
    chosen = rows_of(summary, method=method, condition=condition)
    means = ", ".join(f"{cells.number(row['mean'])} under {names[row['model']]}" for row in chosen)
    where = f" in the condition '{condition}'" if condition_of(condition) else ""
    return f"Mean {method} over {chosen[0]['n']:,} {'text' if chosen[0]['n'] == 1 else 'texts'}{where}: {means}."


def _pair_finding(pairs: pd.DataFrame, names: dict[str, str]) -> str:
    if not (rows := rows_of(pairs[pairs["n"] > 0], group=OVERALL)):
        return "No pair has both its scores under every model. The status column of scores.csv says why."
    chosen = [_headline_row(rows, model) for model in dict.fromkeys(row["model"] for row in rows)]
    fewest = min(chosen, key=lambda row: row["n_units"])
    if (units := fewest["n_units"]) < FEW:
        sources = f" from {units:,} source(s)" if units < fewest["n"] else ""
        return f"{fewest['n']:,} pair(s){sources} are too few to tell an accuracy. The table has their intervals."
    sentences = []
    for method in dict.fromkeys(row["method"] for row in chosen):
        alike = [row for row in chosen if row["method"] == method]
        shares = ", ".join(f"{row['accuracy']:.1%} under {names[row['model']]}" for row in alike)
        sentences.append(f"Of {alike[0]['n']:,} pair(s), the good sentence has the higher {method} in {shares}.")
    return " ".join(sentences)


def _headline_row(rows: list[Row], model: str) -> Row:
    """Returns a model's accuracy by the score that suits it best. Under plain pll, a long word looks too likely."""
    of_model = [row for row in rows if row["model"] == model]
    return next((row for row in of_model if row["method"] in ("pll_word_l2r", "causal")), of_model[0])


def _pair_sections(pairs: pd.DataFrame, contrasts: pd.DataFrame, names: dict[str, str]) -> list[Section]:
    panels = [
        plots.ForestPanel(
            f"Accuracy by {method}",
            [point(row, row["group"], names[row["model"]], "accuracy") for row in overall_first(part)],
            null=0.5,
        )
        for method, part in pairs.groupby("method", sort=False)
    ]
    return [
        pairs_table(pairs, names),
        *forest_section("pairs", "Accuracy by group", panels, "The grey line is chance."),
        _models_table(contrasts, "pair_accuracy", "Paired differences in accuracy", names, detail=False),
    ]


def _sampled_table(summary: pd.DataFrame, names: dict[str, str]) -> Table:
    rows = [
        {
            "score": row["method"],
            "model": names[row["model"]],
            "condition": condition_of(row["condition"]),
            "mean of exp(score)": cells.number(row["mean_exp"]),
            "mean piece probability": cells.number(row["mean_piece_prob"]),
        }
        for row in rows_of(summary[summary["method"].str.startswith("sampled")])
    ]
    return Table("sampled", "Sampled scores between 0 and 1", rows)


def _conditions_table(contrasts: pd.DataFrame, names: dict[str, str], detail: bool) -> Table:
    rows = [
        {"score": row["method"], "model": names[row["model"]], "contrast": f"{row['second']} − {row['first']}"}
        | contrast_cells(row)
        for row in rows_of(contrasts, analysis="conditions")
    ]
    note = noted("Paired t-tests, with Holm's correction within each score.", contrasts)
    return Table("conditions", "Paired differences between conditions", rows, note, detail)


def _models_table(contrasts: pd.DataFrame, analysis: str, title: str, names: dict[str, str], detail: bool) -> Table:
    rows = [
        {
            "score": row["method"],
            "group": condition_of(row["group"]),
            "models": f"{names[row['model']]} − {names[row['reference']]}",
        }
        | contrast_cells(row)
        for row in overall_first(contrasts[contrasts["analysis"] == analysis])
    ]
    note = noted("Paired t-tests, with Holm's correction within each score.", contrasts)
    return Table(analysis, title, rows, note, detail)


def _label_sections(run: Run) -> list[Table]:
    if "auroc" not in run.tables:
        return []
    rows = [
        {
            "score": f"{row['method']} per piece" if row["per_piece"] else row["method"],
            "model": run.names[row["model"]],
            "n": f"{row['n']:,}",
            f"AUROC {INTERVAL}": cells.estimate(row, "auroc"),
            "note": row["note"],
        }
        for row in rows_of(run.tables["auroc"])
    ]
    note = "The chance that an acceptable row outscores an unacceptable one. Equal rows count once."
    return [Table("auroc", "Scores against the labels", rows, noted(note, run.tables["auroc"]))]

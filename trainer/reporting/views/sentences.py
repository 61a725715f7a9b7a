"""The page for scored sentences and minimal pairs."""

import pandas as pd

from trainer.corpora.items import OVERALL
from trainer.reporting import cells, plots
from trainer.reporting.folder import RunFolder
from trainer.reporting.page import Page, Section, Table
from trainer.reporting.views import common
from trainer.reporting.views.common import INTERVAL, rows_of
from trainer.stats.scores import score_columns

_SHADED_ITEMS = 5


def page(run: RunFolder) -> Page:
    scores, summary, contrasts = (run.read(name) for name in ("scores.parquet", "summary.csv", "contrasts.csv"))
    names, paired = common.names_in(run), run.has("pairs.csv")
    pairs = run.read("pairs.csv") if paired else None
    sections = [
        *([] if pairs is None else _pair_sections(pairs, contrasts, names)),
        common.summary_table(summary, names, detail=paired),
        _sampled_table(summary, names),
        _conditions_table(contrasts, names, detail=paired),
        _models_table(contrasts, "models", "Paired differences between models", names, detail=paired),
        *common.distributions(scores, score_columns(scores), names),
        *common.shaded(run, scores, list(scores.loc[scores["status"] == "ok", "item_id"].unique()[:_SHADED_ITEMS])),
        common.counts_table(run),
    ]
    cautions = [common.TOKENIZER_CAUTION] if len(run.models) > 1 or not paired else []
    if pairs is None:
        return Page("Sentence scores", _finding(summary, names), sections, cautions)
    return Page("Minimal pairs", _pair_finding(pairs, names), sections, cautions)


def _finding(summary: pd.DataFrame, names: dict[str, str]) -> str:
    if not (rows := rows_of(summary.dropna(subset="mean"))):
        return "No item has a score under every model. The status column of scores.csv says why."
    method, condition = rows[0]["method"], rows[0]["condition"]
    chosen = rows_of(summary, method=method, condition=condition)
    means = ", ".join(f"{cells.number(row['mean'])} under {names[row['model']]}" for row in chosen)
    where = f" in the condition '{condition}'" if common.condition_of(condition) else ""
    return f"Mean {method} over {chosen[0]['n']:,} {'text' if chosen[0]['n'] == 1 else 'texts'}{where}: {means}."


def _pair_finding(pairs: pd.DataFrame, names: dict[str, str]) -> str:
    if not (rows := rows_of(pairs[pairs["n"] > 0], group=OVERALL)):
        return "No pair has both its scores under every model. The status column of scores.csv says why."
    chosen = [row for row in rows if row["method"] == rows[0]["method"]]
    shares = ", ".join(f"{row['accuracy']:.1%} under {names[row['model']]}" for row in chosen)
    return f"Of {chosen[0]['n']:,} pair(s), the good sentence has the higher {rows[0]['method']} in {shares}."


def pairs_table(pairs: pd.DataFrame, names: dict[str, str], *, detail: bool = False) -> Table:
    rows = [
        {
            "score": row["method"],
            "group": row["group"],
            "model": names.get(row["model"], row["model"]),
            "seed": str(row.get("seed", "")),
            "n": f"{row['n']:,}",
            f"accuracy {INTERVAL}": cells.estimate(row, "accuracy"),
            "ties": cells.count(row["ties"]),
            "identical": cells.count(row.get("n_identical", 0)),
        }
        for row in rows_of(pairs)
    ]
    note = "The share of pairs whose good side scores higher, with Wilson's interval. A tie gets half credit."
    if any(row["identical"] for row in rows):
        note += " Identical: the tokenizer gives both sides the same pieces."
    return Table("pairs", "Accuracy on minimal pairs", rows, common.noted(note, pairs), detail)


def _pair_sections(pairs: pd.DataFrame, contrasts: pd.DataFrame, names: dict[str, str]) -> list[Section]:
    panels = [
        plots.ForestPanel(
            f"Accuracy by {method}",
            [common.point(row, row["group"], names[row["model"]], "accuracy") for row in rows_of(part)],
            null=0.5,
        )
        for method, part in pairs.groupby("method", sort=False)
    ]
    return [
        pairs_table(pairs, names),
        *common.forest("pairs", "Accuracy by group", panels, "The grey line is chance."),
        _models_table(contrasts, "pair_accuracy", "Paired differences in accuracy", names, detail=False),
    ]


def _sampled_table(summary: pd.DataFrame, names: dict[str, str]) -> Table:
    rows = [
        {
            "score": row["method"],
            "model": names[row["model"]],
            "condition": common.condition_of(row["condition"]),
            "mean of exp(score)": cells.number(row["mean_exp"]),
            "mean piece probability": cells.number(row["mean_piece_prob"]),
        }
        for row in rows_of(summary[summary["method"].str.startswith("sampled")])
    ]
    return Table("sampled", "Sampled scores between 0 and 1", rows)


def _conditions_table(contrasts: pd.DataFrame, names: dict[str, str], detail: bool) -> Table:
    rows = [
        {"score": row["method"], "model": names[row["model"]], "contrast": f"{row['second']} − {row['first']}"}
        | common.test_cells(row)
        for row in rows_of(contrasts, analysis="conditions")
    ]
    note = common.noted("Paired t-tests, with Holm's correction within each score.", contrasts)
    return Table("conditions", "Paired differences between conditions", rows, note, detail)


def _models_table(contrasts: pd.DataFrame, analysis: str, title: str, names: dict[str, str], detail: bool) -> Table:
    rows = [
        {
            "score": row["method"],
            "group": common.condition_of(row["group"]),
            "models": f"{names[row['model']]} − {names[row['reference']]}",
        }
        | common.test_cells(row)
        for row in rows_of(contrasts, analysis=analysis)
    ]
    note = common.noted("Paired t-tests, with Holm's correction within each score.", contrasts)
    return Table(analysis, title, rows, note, detail)

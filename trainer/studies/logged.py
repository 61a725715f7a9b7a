"""What a zero-shot run logs to wandb: the same keys for every model, so that they are overlaid."""

import pandas as pd

from trainer.corpora.items import ALL, OVERALL
from trainer.runs.job import Results


def logged(results: Results, scores: pd.DataFrame) -> None:
    """Adds the summary, and the accuracies on pairs, to what the study logs itself."""
    rows_of = dict(iter(scores.groupby(["model", "condition"], sort=False)))
    for row in results.tables["summary"].to_dict("records"):
        key = row["method"] if row["condition"] == ALL else f"{row['method']}/{row['condition']}"
        values = results.logged.setdefault(row["model"], {})
        values |= {f"{key}/{name}": row[name] for name in ("n", "mean", "sd", "ci_low", "ci_high")}
        values[f"{key}/distribution"] = rows_of[row["model"], row["condition"]][row["method"]].dropna().to_numpy()
        results.bars.setdefault(f"{key}/mean", {})[row["model"]] = row["mean"]
    for row in results.tables.get("pairs", pd.DataFrame()).to_dict("records"):
        results.log(row["model"], f"{row['method']}/{row['group']}/accuracy", row["accuracy"], row["group"] == OVERALL)

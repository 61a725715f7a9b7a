"""Frozen scores against a table's acceptability labels."""

from collections.abc import Sequence

import pandas as pd

from trainer.corpora.items import Item
from trainer.reporting import cells, parts
from trainer.reporting.page import Table
from trainer.runs.run import Run
from trainer.stats.scores import count_estimates, whole_and_per_piece
from trainer.stats.separation import auroc


def against_labels(
    scores: pd.DataFrame, items: Sequence[Item], labels: Sequence[int | None]
) -> dict[str, pd.DataFrame]:
    """On the labelled rows that every model has scored."""
    known = {
        (one.item_id, one.condition): label for one, label in zip(items, labels, strict=False) if label is not None
    }
    gold = pd.Series(known)
    rows = []
    for method, per_piece, whole in whole_and_per_piece(scores) if len(gold) else ():
        wide = whole[whole.index.isin(gold.index)]
        ids, conditions = (wide.index.unique(level) for level in (0, 1))
        for model in wide:
            found = auroc(wide[model].to_numpy(), gold.reindex(wide.index).to_numpy())
            estimates = count_estimates(scores, method, ids, [model], list(conditions))
            rows.append({"model": model, "method": method, "per_piece": per_piece} | found | estimates)
    return {"auroc": pd.DataFrame(rows)} if rows else {}


def labels_sections(run: Run) -> list[Table]:
    if "auroc" not in run.tables:
        return []
    rows = [
        {
            "score": row["method"] + " per piece" * row["per_piece"],
            "model": run.names[row["model"]],
            "n": f"{row['n']:,}",
            f"AUROC {parts.INTERVAL}": cells.estimate(row, "auroc"),
            "note": row["note"],
        }
        for row in parts.rows_of(run.tables["auroc"])
    ]
    note = "The chance that an acceptable row outscores an unacceptable one. The interval takes rows as independent."
    return [Table("auroc", "Scores against the labels", rows, parts.noted(note, run.tables["auroc"]))]

"""The table of accuracies on minimal pairs, which the pages of both a study and a classifier have."""

import pandas as pd

from trainer.corpora.items import OVERALL
from trainer.reporting import cells
from trainer.reporting.page import Row, Table
from trainer.reporting.rows import INTERVAL, noted, rows_of

_MANY_GROUPS = 8


def overall_first(rows: pd.DataFrame) -> list[Row]:
    """Returns the rows, with the overall ones first if there are so many groups that only the top will be shown."""
    many = rows["group"].nunique() > _MANY_GROUPS
    return rows_of(rows.sort_values("group", key=lambda group: group != OVERALL, kind="stable") if many else rows)


def pairs_table(pairs: pd.DataFrame, names: dict[str, str], *, detail: bool = False) -> Table:
    def share(row: Row, column: str) -> str:
        return cells.fixed(row[column], 3) if pd.notna(row.get(column)) else ""

    rows = [
        {
            "score": row["method"],
            "group": row["group"],
            "model": names.get(row["model"], row["model"]),
            "seed": str(row.get("seed", "")),
            "n": f"{row['n']:,}",
            f"accuracy {INTERVAL}": cells.estimate(row, "accuracy"),
            "per piece": share(row, "accuracy_per_piece"),
            "per byte": share(row, "accuracy_per_byte"),
            "ties": cells.count(row["ties"]),
            "identical": cells.count(row.get("n_identical", 0)),
        }
        for row in overall_first(pairs)
    ]
    note = "The share of pairs whose good side scores higher, with Wilson's interval. A tie gets half credit."
    if any(row["per piece"] for row in rows):
        note += " Per piece and per byte, each side's score is first divided by its length."
    if any(row["identical"] for row in rows):
        note += " Identical: the tokenizer gives both sides the same pieces."
    return Table("pairs", "Accuracy on minimal pairs", rows, noted(note, pairs), detail)

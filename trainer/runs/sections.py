"""The table of accuracies on minimal pairs, which the pages of both a study and a classifier have."""

import pandas as pd

from trainer.corpora.items import OVERALL
from trainer.reporting import specs
from trainer.reporting.page import Table
from trainer.reporting.specs import CI

_MANY_GROUPS = 8


def overall_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the rows, with the overall ones first if there are so many groups that only the top will be shown."""
    if rows["group"].nunique() <= _MANY_GROUPS:
        return rows
    return rows.sort_values("group", key=lambda groups: groups != OVERALL, kind="stable")


def pairs_table(pairs: pd.DataFrame, *, detail: bool = False) -> Table:
    columns = {
        "score": "{method}",
        "group": "{group}",
        "model": "{model}",
        "seed": "{seed}",
        "n": "{n:,}",
        f"accuracy {CI}": "{accuracy:interval}",
        "per token": "{accuracy_per_piece:.3f}",
        "per byte": "{accuracy_per_byte:.3f}",
        "ties": "{ties:count}",
        "identical": "{n_identical:count}",
    }
    note = "The share of pairs whose good side scores higher, with Wilson's interval. A tie gets half credit."
    if pairs.filter(["accuracy_per_byte"]).notna().any(axis=None):
        note += " Per token and per byte, each side's score is first divided by its length."
    if pairs.filter(["n_identical"]).any(axis=None):
        note += " Identical: the tokenizer gives both sides the same tokens."
    return specs.table("pairs", "Accuracy on minimal pairs", overall_first(pairs), columns, note, detail)

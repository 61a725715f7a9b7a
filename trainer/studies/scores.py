"""What a study gets back for its items."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from trainer.corpora.items import Item
from trainer.stats.scores import score_columns


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame  # as scores.csv
    tokens: pd.DataFrame
    words: pd.DataFrame
    methods: Mapping[str, Sequence[str]]  # those that each model has
    # For controls: a model's name, items and methods, to the scores of one more model.
    score_another: Callable[[str, Sequence[Item], Sequence[str]], "Scores"]

    @property
    def models(self) -> list[str]:
        return list(self.table["model"].unique())


def joined(parts: Sequence[Scores]) -> Scores:
    table, tokens, words = (
        pd.concat([getattr(part, name) for part in parts], ignore_index=True) for name in ("table", "tokens", "words")
    )
    if "estimated" in table:
        table["estimated"] = table["estimated"].eq(True)  # a causal model has no such column
    columns = dict.fromkeys([*table.columns[:7], *score_columns(table), *table.columns])
    return Scores(table[list(columns)], tokens, words, parts[0].methods, parts[0].score_another)

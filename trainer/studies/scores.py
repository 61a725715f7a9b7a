"""The scores that a study gets back for its items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import pandas as pd

from trainer.corpora.cells import with_own_columns
from trainer.inputs.reading import Inputs
from trainer.score_names import scores_first

if TYPE_CHECKING:
    from trainer.scoring import ItemScores


@dataclass(frozen=True)
class Scores:
    """The scores of one model or of several."""

    table: pd.DataFrame  # a row for each model and item: those of scores.csv, with the items' other columns
    tokens: pd.DataFrame
    words: pd.DataFrame
    unwritten: frozenset[str] = frozenset()  # the items' columns that scores.csv does not have

    @classmethod
    def of(cls, scored: "ItemScores", items: pd.DataFrame) -> Self:
        table = scored.table()
        # `target` is a span among the items, and a score here.
        carried = [column for column in items if column not in table and column != "target"]
        table[carried] = items[carried].reset_index(drop=True)
        table["has_target"] = items["target"].notna().to_numpy()
        return cls(table, scored.token_table(), scored.words(), frozenset([*carried, "has_target"]))

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> Self:
        table = pd.concat([part.table for part in parts], ignore_index=True)
        if "estimated" in table:
            table["estimated"] = table["estimated"].eq(True)  # a causal model has no such column
        tokens = pd.concat([part.tokens for part in parts], ignore_index=True)
        words = pd.concat([part.words for part in parts], ignore_index=True)
        return cls(scores_first(table), tokens, words, parts[0].unwritten)

    @property
    def models(self) -> list[str]:
        return list(self.table["model"].unique())

    def where(self, column: str, value: str) -> Self:
        """Returns the scores of one model, or under one prompt."""

        def chosen(rows: pd.DataFrame) -> pd.DataFrame:
            return rows[rows[column] == value].reset_index(drop=True) if column in rows else rows

        return replace(self, table=chosen(self.table), tokens=chosen(self.tokens), words=chosen(self.words))

    def plain(self) -> pd.DataFrame:
        """Returns the rows of scores.csv, without the user's own columns."""
        return self.table.drop(columns=list(self.unwritten))

    def written(self) -> pd.DataFrame:
        """Returns the rows of scores.csv."""
        return with_own_columns(self.plain(), self.table["cells"].tolist(), reserved=("estimated", "identical"))


def report_unscored(model: str, scores: pd.DataFrame, inputs: Inputs) -> None:
    """Counts one model's rows by their status, and gives a notice for each kind that lacks a score."""
    counts = {str(status): int(count) for status, count in scores["status"].value_counts().items()}
    unscored = ", ".join(f"{count:,} {status}" for status, count in counts.items() if status != "ok")
    if unscored:
        inputs.notice(f"{model} gives no scores to some rows: {unscored}. Nothing is ever cut to fit.")
    unknown = int(scores["n_unknown"].sum())
    if unknown:
        inputs.notice(f"{model} reads {unknown:,} token(s) as unknown. They are scored as the unknown token.")
    if "target" in scores:
        lost = int((scores["has_target"] & scores["target"].isna() & (scores["status"] == "ok")).sum())
        if lost:
            inputs.notice(f"Under {model}, a token crosses the edge of {lost:,} target(s), which get no score.")
    inputs.counts[model] = counts | {"unknown_tokens": unknown}

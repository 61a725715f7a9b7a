"""The scores that a study gets back for its items, and what is said and logged about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from trainer.corpora.items import OVERALL, Item
from trainer.inputs.reading import Inputs
from trainer.runs.job import Results
from trainer.score_names import metric_key, scores_first

if TYPE_CHECKING:
    from trainer.scoring import ItemScores


@dataclass(frozen=True)
class Scores:
    """The rows of scores.csv, tokens.parquet and words.csv, for one model or for several."""

    table: pd.DataFrame
    tokens: pd.DataFrame
    words: pd.DataFrame

    @classmethod
    def of(cls, scored: "ItemScores") -> "Scores":
        return cls(scored.table(), scored.tokens(), scored.words())

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        table, tokens, words = (
            pd.concat([getattr(part, name) for part in parts], ignore_index=True)
            for name in ("table", "tokens", "words")
        )
        if "estimated" in table:
            table["estimated"] = table["estimated"].eq(True)  # a causal model has no such column
        return cls(scores_first(table), tokens, words)

    def words_of(self, model: str) -> pd.DataFrame:
        return self.words[self.words["model"] == model]

    @property
    def models(self) -> list[str]:
        return list(self.table["model"].unique())


def report_unscored(model: str, scores: pd.DataFrame, items: Sequence[Item], inputs: Inputs) -> None:
    """Counts one model's rows by their status, and gives a notice for each kind that lacks a score."""
    counts = {str(status): int(count) for status, count in scores["status"].value_counts().items()}
    if unscored := ", ".join(f"{count:,} {status}" for status, count in counts.items() if status != "ok"):
        inputs.notice(f"{model} gives no scores to some rows: {unscored}. Nothing is ever cut to fit.")
    if unknown := int(scores["n_unknown"].sum()):
        inputs.notice(f"{model} reads {unknown:,} piece(s) as unknown. They are scored as that token.")
    if "target" in scores:
        targeted = scores[[item.target is not None for item in items]]
        if lost := int((targeted["target"].isna() & (targeted["status"] == "ok")).sum()):
            inputs.notice(f"Under {model}, a piece crosses the edge of {lost:,} target(s), which get no score.")
    inputs.counts[model] = counts | {"unknown_pieces": unknown}


def log_summary(results: Results, scores: pd.DataFrame) -> None:
    """Adds the summary and the accuracies to what goes to wandb, under the same keys for every model."""
    rows_of = dict(iter(scores.groupby(["model", "condition"], sort=False)))
    for row in results.tables["summary"].to_dict("records"):
        key = metric_key(row["method"], row["condition"])
        values = results.logged.setdefault(row["model"], {})
        values |= {f"{key}/{name}": row[name] for name in ("n", "mean", "sd", "ci_low", "ci_high")}
        values[f"{key}/distribution"] = rows_of[row["model"], row["condition"]][row["method"]].dropna().to_numpy()
        results.bars.setdefault(f"{key}/mean", {})[row["model"]] = row["mean"]
    for row in results.tables.get("pairs", pd.DataFrame()).to_dict("records"):
        results.log(row["model"], f"{row['method']}/{row['group']}/accuracy", row["accuracy"], row["group"] == OVERALL)

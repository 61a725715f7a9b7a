"""Accuracy on minimal pairs: by sums, per piece and per byte."""

from collections.abc import Iterator

import pandas as pd

from trainer.corpora.items import BAD, GOOD, OVERALL
from trainer.score_names import SCORES
from trainer.stats.estimates import compare
from trainer.stats.inference import accuracy, credit, model_pairs
from trainer.studies.statistics import Row, aligned, by_model, count_estimates, score_columns
from trainer.studies.units import ItemUnits

BY_LENGTH = {"accuracy_per_piece": "n_tokens", "accuracy_per_byte": "n_bytes"}  # and the length that each divides by


def judge_pairs(scores: pd.DataFrame, units: ItemUnits, reference: str | None) -> tuple[pd.DataFrame, list[Row]]:
    """Returns accuracy on good and bad pairs, overall and by group; and the models' paired differences in it."""
    rows, contrasts = [], []
    scores = scores.assign(n_bytes=[len(text.encode()) for text in scores["text"]])
    for method in score_columns(scores):
        sums = by_model(scores, method)
        margins = _margins(scores, sums)
        # The other scores are means already, or are of a part of the text.
        lengths = BY_LENGTH if method in SCORES and SCORES[method].adds_up_by_word else {}
        by_length = {
            name: _margins(scores, sums / by_model(scores, length).reindex_like(sums))
            for name, length in lengths.items()
        }
        for group, all_rows in _groups(scores, margins):
            own = units.of_items(all_rows, [BAD, GOOD])
            part = all_rows.iloc[own.rows]
            for model in part:
                row = {"model": model, "group": group, "method": method} | accuracy(part[model].to_numpy(), own.sources)
                row["n_identical"] = int(part.index.isin(_identical(scores, model)).sum())
                row |= count_estimates(scores, method, part.index, [model], [GOOD, BAD])
                rows.append(
                    row | {name: credit(each.loc[part.index, model]).mean() for name, each in by_length.items()}
                )
            for base, model in model_pairs(list(part), reference):
                test = compare(credit(part[base].to_numpy()), credit(part[model].to_numpy()), own.sources)
                key = {"model": model, "reference": base, "method": method, "first": base, "second": model}
                estimates = count_estimates(scores, method, part.index, [base, model], [GOOD, BAD])
                contrasts.append(test.within(1).row(analysis="pair_accuracy", group=group, **key) | estimates)
    table = pd.DataFrame(rows, columns=None if rows else ["model", "group", "method", "n", "accuracy"])
    last = [*BY_LENGTH, "n_units"]
    return table.reindex(columns=[*(name for name in table if name not in last), *last]), contrasts


def _margins(scores: pd.DataFrame, wide: pd.DataFrame) -> pd.DataFrame:
    """Returns the good side's value less the bad side's, for each pair and model."""
    bad, good = aligned(wide, BAD, GOOD)
    margins = good - bad
    for model in margins:  # sampled positions or a length could tell apart two texts that the model cannot
        margins.loc[margins.index.isin(_identical(scores, model)), model] = 0.0
    return margins


def _identical(scores: pd.DataFrame, model: object) -> pd.Series:
    same = scores[scores["identical"]]
    return same.loc[(same["model"] == model) & (same["condition"] == GOOD), "item_id"]


def _groups(scores: pd.DataFrame, margins: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    group_of = scores[scores["condition"] == GOOD].drop_duplicates("item_id").set_index("item_id")["group"]
    groups = group_of[margins.index].to_numpy()
    yield from ((name, margins[groups == name]) for name in group_of.unique() if name not in ("", OVERALL))
    yield OVERALL, margins

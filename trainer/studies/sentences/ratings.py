"""Sentences' scores, set beside their ratings."""

import itertools
from collections.abc import Sequence

import pandas as pd

from trainer.corpora.items import BAD, GOOD, Item
from trainer.runs.job import Results
from trainer.stats.scores import whole_and_per_piece
from trainer.studies.design import add_correlations


def correlate_ratings(results: Results, scores: pd.DataFrame, items: Sequence[Item], seed: int) -> None:
    # Where both sides of a pair come from one row, so does its rating, which is then of their difference.
    row_of_pair = {item.item_id: item.cells for item in items if item.condition == GOOD}
    by_pair = 2 * len(row_of_pair) == len(items) and all(one.cells == row_of_pair.get(one.item_id) for one in items)
    rated = [item for item in items if not by_pair or item.condition == GOOD]
    values, units = pd.DataFrame([item.measures for item in rated]), [one.source_id or one.item_id for one in rated]
    points = []
    for score, per_piece, wide in whole_and_per_piece(scores):
        method = score + "_per_piece" * per_piece
        own = wide.reindex([(item.item_id, item.condition) for item in rated])
        if by_pair:
            method, own = f"{method}_margin", own - wide.reindex([(item.item_id, BAD) for item in rated]).to_numpy()
        for model, column in itertools.product(own, values):
            key = {"model": model, "method": method, "column": column}
            points.append(pd.DataFrame(key | {"unit": units, "score": own[model].to_numpy(), "value": values[column]}))
    if points:
        add_correlations(results, pd.concat(points, ignore_index=True), [item.measures for item in rated], seed)

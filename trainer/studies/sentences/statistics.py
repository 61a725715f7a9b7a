"""Sets sentences' scores beside a table's labels and ratings."""

import itertools
from collections.abc import Sequence

import pandas as pd

from trainer.corpora.items import BAD, GOOD, Item
from trainer.runs.job import Results
from trainer.stats.classification import auroc
from trainer.studies.design import add_correlations
from trainer.studies.statistics import count_estimates, whole_and_per_piece
from trainer.studies.units import ItemUnits


def against_labels(scores: pd.DataFrame, units: ItemUnits, items: Sequence[Item]) -> dict[str, pd.DataFrame]:
    """Returns each score's AUROC, on the labelled rows that every model has scored."""
    gold = pd.Series({(one.item_id, one.condition): one.label for one in items if one.label is not None})
    rows = []
    for method, per_piece, whole in whole_and_per_piece(scores) if len(gold) else ():
        labelled = whole[whole.index.isin(gold.index)]
        labels = gold.reindex(labelled.index)
        own = units.of_texts(labelled, apart=labels)
        wide = labelled.iloc[own.rows]
        ids, conditions = (wide.index.unique(level) for level in (0, 1))
        for model in wide:
            found = auroc(wide[model].to_numpy(), own.once(labels), own.sources)
            estimates = count_estimates(scores, method, ids, [model], list(conditions))
            rows.append({"model": model, "method": method, "per_piece": per_piece} | found | estimates)
    return {"auroc": pd.DataFrame(rows).rename(columns={"n_positive": "n_acceptable"})} if rows else {}


def correlate_ratings(
    results: Results, scores: pd.DataFrame, units: ItemUnits, items: Sequence[Item], seed: int
) -> None:
    """Adds the correlations. An item with several rows, as one for each participant, has their mean rating."""
    # Where both sides of a pair come from one row, so does its rating, which is then of their difference.
    row_of_pair = {item.item_id: item.cells for item in items if item.condition == GOOD}
    by_pair = 2 * len(row_of_pair) == len(items) and all(one.cells == row_of_pair.get(one.item_id) for one in items)
    rated = [item for item in items if not by_pair or item.condition == GOOD]
    values = pd.DataFrame([item.measures for item in rated])
    points = []
    for score, per_piece, wide in whole_and_per_piece(scores):
        method = f"{score}_per_piece" if per_piece else score
        scored = wide.reindex([(item.item_id, item.condition) for item in rated])
        if by_pair:
            bad = wide.reindex([(item.item_id, BAD) for item in rated])
            method, scored = f"{method}_margin", scored.droplevel("condition") - bad.to_numpy()
        own = units.of_items(scored, [BAD, GOOD]) if by_pair else units.of_texts(scored)
        for model, column in itertools.product(scored, values):
            key = {"model": model, "method": method, "column": column, "unit": own.sources}
            points.append(pd.DataFrame(key | {"score": own.once(scored[model]), "value": own.mean(values[column])}))
    if points:
        add_correlations(results, pd.concat(points, ignore_index=True), [item.measures for item in rated], seed)

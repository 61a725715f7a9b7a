"""Sets sentences' scores beside what a table says of them: which side of a pair is good, labels, and ratings."""

from collections.abc import Iterator

import pandas as pd

from trainer.corpora.items import BAD, GOOD, OVERALL
from trainer.pairs.margins import margins
from trainer.runs.job import Results
from trainer.stats.classification import auroc
from trainer.stats.estimates import Estimate, compare, count_estimated
from trainer.stats.inference import accuracy, credit, model_pairs
from trainer.stats.units import distinct
from trainer.studies.design import add_correlations
from trainer.studies.statistics import Row, by_model, is_sum, score_columns, shared_rows

# The accuracies by a sum that is first divided by a length, and that length.
_BY_LENGTH = {"accuracy_per_piece": "n_tokens", "accuracy_per_byte": "n_bytes"}


def judge_pairs(scores: pd.DataFrame, reference: str | None) -> tuple[pd.DataFrame, list[Row]]:
    """Returns accuracy on good and bad pairs, overall and by group; and the models' paired differences in it."""
    scores = scores.assign(n_bytes=[len(text.encode()) for text in scores["text"]])
    groups = [
        group for group in scores.loc[scores["condition"] == GOOD, "group"].unique() if group not in ("", OVERALL)
    ]
    accuracies = []
    contrasts = []
    for method in score_columns(scores):
        pairs = _judged(shared_rows(scores, method), method)
        models = list(scores.loc[scores[method].notna(), "model"].unique())
        for group in [*groups, OVERALL]:
            rows = pairs if group == OVERALL else pairs[pairs["group"] == group]
            for model in models:
                key = {"model": model, "group": group, "method": method}
                accuracies.append(key | _accuracies(rows[rows["model"] == model]))
            for first, second in model_pairs(models, reference):
                test = compare(rows, "won", "model", first, second).within(1)
                key = {"model": second, "reference": first, "method": method, "first": first, "second": second}
                contrasts.append(test.row(analysis="pair_accuracy", group=group, **key))

    table = pd.DataFrame(accuracies, columns=None if accuracies else ["model", "group", "method", "n", "accuracy"])
    last = [*_BY_LENGTH, "n_units"]
    return table.reindex(columns=[*(column for column in table if column not in last), *last]), contrasts


def against_labels(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Returns each score's AUROC, on the labelled rows that every model has scored; or no table."""
    areas = []
    for method, per_token, rows in _whole_and_per_token(scores[scores["label"].notna()]):
        for model, model_rows in by_model(rows).items():
            counted = distinct(model_rows, apart="label")
            area = auroc(counted["score"].to_numpy(), counted["label"].to_numpy(int), counted["source_id"].to_numpy())
            estimated = Estimate(n_estimated=count_estimated(counted)).estimated_cell
            areas.append({"model": model, "method": method, "per_piece": per_token} | area | estimated)
    return {"auroc": pd.DataFrame(areas).rename(columns={"n_positive": "n_acceptable"})} if areas else {}


def correlate_ratings(results: Results, items: pd.DataFrame, scores: pd.DataFrame, seed: int) -> None:
    """Adds the correlations. Where both sides of a pair come from one row, its rating is of their margin."""
    good = items[items["condition"] == GOOD]
    row_of_pair = dict(zip(good["item_id"], good["cells"], strict=True))
    is_from_that_row = [
        row_of_pair.get(key) == cells for key, cells in zip(items["item_id"], items["cells"], strict=True)
    ]
    rates_pairs = 2 * len(good) == len(items) and all(is_from_that_row)

    scored = {}
    for method, per_token, rows in _whole_and_per_token(scores):
        name = f"{method}_per_piece" if per_token else method
        if rates_pairs:
            pairs = margins(rows, "score", BAD, GOOD)
            scored[f"{name}_margin"] = pairs.assign(score=pairs["margin"])
        else:
            scored[name] = rows
    add_correlations(results, scored, good if rates_pairs else items, seed)


def _whole_and_per_token(scores: pd.DataFrame) -> Iterator[tuple[str, bool, pd.DataFrame]]:
    """Yields each method's rows with their `score`; and for a sum, which falls with length, again per token."""
    for method in score_columns(scores):
        rows = shared_rows(scores, method)
        yield method, False, rows.assign(score=rows[method])
        if is_sum(method):
            yield method, True, rows.assign(score=rows[method] / rows["n_tokens"])


def _judged(rows: pd.DataFrame, method: str) -> pd.DataFrame:
    """Returns each pair's `margin`, whether it is `won`, and for a sum whether it is won by each length."""

    def margins_of(values: pd.Series) -> pd.DataFrame:
        pairs = margins(rows.assign(value=values), "value", BAD, GOOD)
        # Sampled positions or a length could tell apart two texts that the model cannot.
        return pairs.assign(margin=pairs["margin"].mask(pairs["identical"], 0.0))

    pairs = margins_of(rows[method])
    pairs["won"] = credit(pairs["margin"])
    if is_sum(method):
        for name, length in _BY_LENGTH.items():
            pairs[name] = credit(margins_of(rows[method] / rows[length])["margin"])
    return pairs


def _accuracies(pairs: pd.DataFrame) -> Row:
    pairs = distinct(pairs)
    row = accuracy(pairs)
    row["n_identical"] = int(pairs["identical"].sum())
    row |= Estimate(n_estimated=count_estimated(pairs)).estimated_cell
    return row | {name: pairs[name].mean() for name in _BY_LENGTH if name in pairs}

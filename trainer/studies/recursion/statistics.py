"""The analyses of the recursion study: the paper's, and harder tests of its claim."""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd

from trainer.grammar.artificial import CORPORA, has_crossing_arcs, repeat_share, shape
from trainer.score_names import widest_difference
from trainer.stats.estimates import compare
from trainer.stats.inference import adjust, contrast_table, controlled_test, model_pairs, regression
from trainer.studies.statistics import (
    aligned,
    by_model,
    compare_conditions,
    count_estimates,
    in_condition,
    score_columns,
)
from trainer.studies.units import ItemUnits

BRACKETS = ("flat", "nested")
_EXTREMES = 10


def describe_rows(scores: pd.DataFrame) -> pd.DataFrame:
    """Returns, for each row of the corpora, its flat and nested text, their repeats, and what the shuffle did."""
    texts = scores.drop_duplicates(["item_id", "condition"])
    rows = texts.pivot(index="item_id", columns="condition", values="text")[list(BRACKETS)]
    flat, nested = (rows[name].map(str.split) for name in BRACKETS)
    return rows.assign(
        flat_repeats=flat.map(repeat_share),
        nested_repeats=nested.map(repeat_share),
        changed=flat != nested,
        crossing=flat.map(has_crossing_arcs),
    )


def contrasts(scores: pd.DataFrame, units: ItemUnits, rows: pd.DataFrame, reference: str | None) -> pd.DataFrame:
    steps = contrast_table(compare_conditions(scores, units, list(itertools.pairwise(CORPORA))))
    # The paper's family is a model's three steps, whether or not each can be tested.
    steps["p_adjusted"] = (steps["p"] * (len(CORPORA) - 1)).clip(upper=1)
    harder = contrast_table([row for m in score_columns(scores) for row in _harder_tests(scores, rows, m, reference)])
    return pd.concat([steps, adjust(harder, ["analysis", "method"], "bonferroni")], ignore_index=True)


def _harder_tests(
    scores: pd.DataFrame, rows: pd.DataFrame, method: str, reference: str | None
) -> Iterator[dict[str, Any]]:
    flat, nested = aligned(by_model(scores, method), *BRACKETS)
    gain, rows = nested - flat, rows.loc[flat.index]
    more_repeats = rows["nested_repeats"] - rows["flat_repeats"]
    sides = [(model, "", flat[model], nested[model]) for model in gain]
    sides += [(model, base, gain[base], gain[model]) for base, model in model_pairs(list(gain), reference)]
    for model, base, first, second in sides:
        prefix = "interaction_" if base else ""
        changed, crossing = rows.index[rows["changed"]], rows.index[rows["crossing"]]
        controlled = controlled_test((second - first)[changed].to_numpy(), more_repeats[changed].to_numpy())
        tests = {
            f"{prefix}repeats_controlled": (changed, controlled),
            f"{prefix}crossing_only": (crossing, compare(first[crossing].to_numpy(), second[crossing].to_numpy())),
        }
        if base:
            tests = {"interaction": (rows.index, compare(first.to_numpy(), second.to_numpy()))} | tests
        for analysis, (used, test) in tests.items():
            key = {"model": model, "reference": base, "method": method, "first": "flat", "second": "nested"}
            widest = widest_difference(method) * (2 if base else 1)  # between models, a difference of differences
            yield test.within(widest).row(analysis=analysis, **key) | count_estimates(
                scores, method, used, [model, base], BRACKETS
            )


def regressions(scores: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    fitted = []
    for method in score_columns(scores):
        wide = by_model(scores, method)
        for model, corpus in itertools.product(wide, BRACKETS):
            values = in_condition(wide, corpus)[model]
            fit = regression(rows.loc[values.index, f"{corpus}_repeats"].to_numpy(), values.to_numpy())
            estimates = count_estimates(scores, method, values.index, [model], [corpus])
            fitted.append({"model": model, "condition": corpus, "method": method} | fit | estimates)
    return pd.DataFrame(fitted)


def extremes(scores: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Returns, for each model, the rows where flat is furthest above nested."""
    found = []
    for method in score_columns(scores):
        flat, nested = aligned(by_model(scores, method), *BRACKETS)
        for model in flat:
            for item_id, difference in (flat[model] - nested[model]).nlargest(_EXTREMES).items():
                texts = {name: rows.at[item_id, name] for name in BRACKETS}
                shapes = {f"{name}_shape": shape(text.split()) for name, text in texts.items()}
                estimates = count_estimates(scores, method, pd.Index([item_id]), [model], BRACKETS)
                key = {"model": model, "method": method, "item_id": item_id}
                found.append(key | {"flat_minus_nested": difference} | shapes | texts | estimates)
    return pd.DataFrame(found)

"""Paired tests between two runs on the same items."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import ALL
from trainer.runs.run import Run
from trainer.score_names import widest_difference
from trainer.stats.inference import Contrast, adjust, clustered_test, contrast_table, paired_test
from trainer.studies.atlas.pull import Comparison
from trainer.studies.atlas.tilts import difference_table
from trainer.studies.statistics import by_model, count_estimates, in_condition, score_columns
from trainer.studies.units import ItemUnits
from trainer.training.classifier.statistics import correctness, without_repeats

Row = dict[str, Any]
Runs = Mapping[str, Run]  # by label


def same_data(runs: Runs) -> list[list[str]]:
    groups = defaultdict(list)
    for label, run in runs.items():
        groups[run.record.command, run.record.data_hash].append(label)
    return list(groups.values())


def paired_contrasts(runs: Runs) -> pd.DataFrame:
    rows = []
    for labels in same_data(runs):
        for first, second in itertools.combinations(labels, 2):
            one, other = runs[first], runs[second]
            if one.record.study == other.record.study == "atlas":
                tests = _pull_tests(one, other)
            elif "scores" in one.tables:
                tests = _score_tests(one.tables["scores"], other.tables["scores"], one.record.study)
            elif "predictions" in one.tables:
                split = one.record.facts["reported_split"]
                tests = _accuracy_tests(one.tables["predictions"], other.tables["predictions"], split)
            else:
                continue
            rows += [row | {"first": first, "second": second} for row in tests]
    return adjust(contrast_table(rows), ["method"])


def _score_tests(first: pd.DataFrame, second: pd.DataFrame, study: str) -> Iterator[Row]:
    units = ItemUnits.of_study(study, first)
    for method in (name for name in score_columns(first) if name in second):
        one, other = by_model(first, method).align(by_model(second, method), join="inner", axis=0)
        for condition, (base, model) in itertools.product(first["condition"].unique(), _matched(one, other)):
            before, after = in_condition(one, condition)[base], in_condition(other, condition)[model]
            if len(before):
                sides = ((first, base), (second, model))
                own = units.of_items(before.to_frame(), [condition])
                ids = before.index[own.rows]
                counts = [count_estimates(side, method, ids, [name], [condition]) for side, name in sides]
                test = paired_test(own.once(before), own.once(after), own.sources)
                test = test.within(widest_difference(method))
                row = test.row(analysis="runs", group=condition, model=model, reference=base, method=method)
                yield row | {"n_estimated": max(count.get("n_estimated", 0) for count in counts)}


def _pull_tests(first: Run, second: Run) -> Iterator[Row]:
    one, other = (dict(iter(run.tables["margins"].groupby("model", sort=False))) for run in (first, second))
    measured = (run.tables["pull"]["model"].unique() for run in (first, second))
    for base, model in _matched(*measured):
        cells = difference_table(other[model], one[base], first.config["atlas"]["min_pairs"])
        row = next(Comparison(model, base, cells[cells["pooled"]]).scopes())
        test = Contrast(row["n_cells"], row["pull"], row["ci_low"], row["ci_high"], p=row["p"])
        note = "" if np.isfinite(test.p) else "not defined: too few cells, or no difference"
        yield test.row(analysis="runs", group=ALL, model=model, reference=base, method="pull") | {"note": note}


def _accuracy_tests(first: pd.DataFrame, second: pd.DataFrame, split: str) -> Iterator[Row]:
    one, other = (correctness(without_repeats(side[side["split"] == split])) for side in (first, second))
    one, other = one.align(other, join="inner", axis=0)
    sources = one.index.get_level_values("source_id").to_numpy()
    for base, model in _matched(one, other):
        test = clustered_test((other[model] - one[base]).to_numpy(), np.zeros(len(one)), sources, seed=0)
        yield test.within(1).row(analysis="runs", group=split, model=model, reference=base, method="accuracy")


def _matched(one: Collection[Any], other: Collection[Any]) -> Sequence[tuple[str, str]]:
    """Returns the models to compare: each with itself if the two runs have the same ones, or else every pair."""
    if set(one) == set(other):
        return [(model, model) for model in one]
    return list(itertools.product(one, other))

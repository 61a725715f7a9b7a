"""Paired tests between two runs on the same items."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import ALL, BAD, ENGLISH, GOOD, OTHER
from trainer.runs.run import Run
from trainer.score_names import widest_difference
from trainer.stats.estimates import Estimate, compare, estimate
from trainer.stats.inference import adjust, contrast_table
from trainer.stats.units import find_units
from trainer.studies.atlas.pull import PooledCells
from trainer.studies.atlas.tilts import difference_table
from trainer.studies.parts.statistics import SURPRISAL
from trainer.studies.statistics import aligned, by_model, count_estimates, in_condition, score_columns
from trainer.studies.units import ItemUnits
from trainer.training.classifier.statistics import accuracy_gain, without_repeats

Row = dict[str, Any]
Runs = Mapping[str, Run]  # by label
Tables = Mapping[str, pd.DataFrame]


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
            if "scores" in one.tables:
                least = one.config.get("atlas", {}).get("min_pairs")
                tests = tests_between(one.tables, other.tables, one.record.study, least)
            elif "predictions" in one.tables:
                split = one.record.facts["reported_split"]
                tests = _accuracy_tests(one.tables["predictions"], other.tables["predictions"], split)
            else:
                continue
            rows += [row | {"first": first, "second": second} for row in tests]
    return adjust(contrast_table(rows), ["method"])


def tests_between(first: Tables, second: Tables, study: str, least_pairs: int) -> Iterator[Row]:
    """Yields the tests of the second's scores less the first's, from two sets of one study's tables."""
    if study == "atlas":
        yield from _pull_tests(first, second, least_pairs)
    elif study == "parts":
        yield from _surprisal_tests(first["parts"], second["parts"])
    else:
        scores = _with_linked_sources(first["scores"], second["scores"])
        yield from _score_tests(scores, second["scores"], study)
        yield from _margin_tests(scores, second["scores"], first.get("matched_pairs"), study)


def _with_linked_sources(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Returns the first's scores, with one source for the items that repeat each other on either side.

    Forty prompts for one pair, each set against the same other prompt, are still one pair.
    """
    items = first.drop_duplicates("item_id").set_index("item_id", drop=False)
    sources = items.get("source_id", items["item_id"]).to_numpy()
    for scores in (first, second):
        texts = scores.drop_duplicates(["item_id", "condition"]).set_index(["item_id", "condition"])
        contents = texts.filter(["text", "context"]).unstack("condition").reindex(items.index)
        units = find_units(contents, sources)
        sources = units.sources[units.of_row]
    return first.assign(source_id=first["item_id"].map(pd.Series(sources, items.index)))


def _margin_tests(first: pd.DataFrame, second: pd.DataFrame, pairs: pd.DataFrame | None, study: str) -> Iterator[Row]:
    """Tests the change in the margins of pairs. Where edits go in two directions, the two weigh the same."""
    sides = (BAD, GOOD) if pairs is None else (OTHER, ENGLISH)
    if not set(sides) <= set(first["condition"]):
        return
    units, kinds = ItemUnits.of_study(study, first), None if pairs is None else pairs.set_index("item_id")
    for method in (name for name in score_columns(first) if name in second):
        wide = by_model(first, method), by_model(second, method)
        one, other = (high - low for low, high in (aligned(each, *sides) for each in wide))
        one, other = one.align(other, join="inner", axis=0)
        groups = pd.Series(ALL, one.index) if kinds is None else kinds["construction"].reindex(one.index)
        for (base, model), (group, ids) in itertools.product(_matched(one, other), groups.groupby(groups, sort=False)):
            changes = (other[model] - one[base]).loc[ids.index]
            own = units.of_items(changes.to_frame(), sides)
            directions = np.zeros(len(ids)) if kinds is None else kinds.loc[ids.index, "direction"].to_numpy()
            test = estimate(own.once(changes), own.sources, own.once(directions))
            yield test.row(analysis="runs", group=group, model=model, reference=base, method=f"{method} margin")


def _surprisal_tests(first: pd.DataFrame, second: pd.DataFrame) -> Iterator[Row]:
    """Tests the change in each item's mean surprisal."""
    changes = (second[SURPRISAL] - first[SURPRISAL]).groupby([first["model"], first["item_id"]], sort=False).mean()
    for model, own in changes.dropna().groupby(level="model", sort=False):
        test = estimate(own)
        yield test.row(analysis="runs", group=ALL, model=model, reference=model, method=SURPRISAL)


def _score_tests(first: pd.DataFrame, second: pd.DataFrame, study: str) -> Iterator[Row]:
    units = ItemUnits.of_study(study, first)
    for method in (name for name in score_columns(first) if name in second):
        one, other = by_model(first, method).align(by_model(second, method), join="inner", axis=0)
        for condition, (base, model) in itertools.product(first["condition"].unique(), _matched(one, other)):
            before, after = in_condition(one, condition)[base], in_condition(other, condition)[model]
            if len(before):
                sides = ((first, base), (second, model))
                own = units.of_items(pd.concat([before, after], axis=1), [condition])
                ids = before.index[own.rows]
                counts = [count_estimates(side, method, ids, [name], [condition]) for side, name in sides]
                test = compare(own.once(before), own.once(after), own.sources)
                test = test.within(widest_difference(method))
                row = test.row(analysis="runs", group=condition, model=model, reference=base, method=method)
                yield row | {"n_estimated": max(count.get("n_estimated", 0) for count in counts)}


def _pull_tests(first: Tables, second: Tables, least_pairs: int) -> Iterator[Row]:
    one, other = (dict(iter(tables["margins"].groupby("model", sort=False))) for tables in (first, second))
    measured = (tables["pull"]["model"].unique() for tables in (first, second))
    for base, model in _matched(*measured):
        cells = difference_table(other[model], one[base], least_pairs)
        row = next(PooledCells(model, base, cells[cells["pooled"]]).scopes())
        test = Estimate(row["pull"], row["ci_low"], row["ci_high"], p=row["p"], n=row["n_cells"])
        note = "" if np.isfinite(test.p) else "not defined: too few cells, or no difference"
        yield test.row(analysis="runs", group=ALL, model=model, reference=base, method="pull") | {"note": note}


def _accuracy_tests(first: pd.DataFrame, second: pd.DataFrame, split: str) -> Iterator[Row]:
    first, second = (without_repeats(side[side["split"] == split]) for side in (first, second))
    for base, model in _matched(first["model"].unique(), second["model"].unique()):
        test = accuracy_gain(first[first["model"] == base], second[second["model"] == model])
        yield test.within(1).row(analysis="runs", group=split, model=model, reference=base, method="accuracy")


def _matched(one: Collection[Any], other: Collection[Any]) -> Sequence[tuple[str, str]]:
    """Returns the models to compare: each with itself if the two runs have the same ones, or else every pair."""
    if set(one) == set(other):
        return [(model, model) for model in one]
    return list(itertools.product(one, other))

"""Each model's preference for the English-like form, and how far it exceeds the reference model's."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import CONTROL, DIRECTION_OF, ENGLISH, OTHER
from trainer.pairs.sets import NATURAL_ENGLISH, NATURAL_OTHER
from trainer.stats.bootstrap import ratios_of_means
from trainer.stats.estimates import FEW, estimate
from trainer.stats.inference import accuracy, adjust, contrast_table, credit
from trainer.stats.units import count_units
from trainer.studies.statistics import aligned, by_model, count_estimates, score_columns

_STEPS = ((OTHER, ENGLISH), (OTHER, CONTROL), (CONTROL, ENGLISH))
Row = dict[str, Any]


def analyse(scores: pd.DataFrame, pairs: pd.DataFrame, reference: str, seed: int) -> dict[str, pd.DataFrame]:
    """Returns the tables of contrasts, shares and ratios. `pairs` has those that count, by item id."""
    contrasts: list[Row] = []
    shares: list[Row] = []
    for method in score_columns(scores):
        wide = by_model(scores, method)
        for sides in _STEPS:
            first, second = aligned(wide, *sides)
            margins = second - first
            for group, tier, chosen in _groups(pairs[pairs.index.isin(margins.index)]):
                key = {"group": group, "method": method, "first": sides[0], "second": sides[1], "tier": tier}
                for row in _tests(margins.loc[chosen.index], chosen, reference):
                    models = [row["model"], row["reference"]]
                    contrasts.append(row | key | count_estimates(scores, method, chosen.index, models, sides))
                if sides == (OTHER, ENGLISH):
                    shares += [row | key for row in _shares(margins.loc[chosen.index], chosen)]
    ratios, ratio_contrasts = _corpus_ratios(scores, reference, seed)
    share_columns = ["model", "group", "method", "n", "accuracy", "ties", "ci_low", "ci_high"]
    table = contrast_table(contrasts + ratio_contrasts)
    # `pll_edit` mostly repeats `pll_word_l2r`, and so must not raise the correction of the other scores.
    families = table.assign(edit=table["method"] == "pll_edit", tier=table.get("tier", ""))
    return {
        "contrasts": adjust(families, ["analysis", "tier", "edit"]).drop(columns="edit"),
        "pairs": pd.DataFrame(shares, columns=share_columns),
        "ratios": ratios,
    }


def _against(reference: str, by_model: pd.DataFrame) -> list[tuple[str, str]]:
    """Returns the reference with each other model, or nothing if it lacks this score."""
    return [(reference, str(model)) for model in by_model if model != reference and reference in by_model]


def _groups(pairs: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yields each set of pairs to report, with its tier: the family within which its p is corrected."""
    for construction, whole in pairs.groupby("construction", sort=False):
        subsets = {"": whole, "/initial": whole[whole["initial"]], "/medial": whole[~whole["initial"]]}
        subsets |= {f"/{person}": part for person, part in whole.groupby("person") if person}
        for suffix, subset in subsets.items():
            directions = {name: subset[subset["direction"] == name] for name in DIRECTION_OF.values()}
            # A model favours any original over its edit, so one direction alone would fake a preference.
            balanced = all(part["source_id"].nunique() >= FEW for part in directions.values())
            if balanced or (len(subset) and (subset["direction"] == "").all()):
                yield f"{construction}{suffix}", "breakdown" if suffix else "main", subset
            for name, part in directions.items():
                if len(part):
                    yield f"{construction}{suffix}/{name}", "breakdown" if suffix else "direction", part


def _tests(margins: pd.DataFrame, pairs: pd.DataFrame, reference: str) -> Iterator[Row]:
    def test(values: np.ndarray, **key: str) -> Row:
        return estimate(values, pairs["source_id"], pairs["direction"]).row(**key)

    for model in margins:
        yield test(margins[model].to_numpy(), analysis="preference", model=model)
    for base, model in _against(reference, margins):
        ours, theirs = margins[model].to_numpy(), margins[base].to_numpy()
        yield test(ours - theirs, analysis="accent", model=model, reference=base)
        yield test(credit(ours) - credit(theirs), analysis="accent_share", model=model, reference=base)


def _shares(margins: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[Row]:
    for model in margins:
        values = margins[model].to_numpy()
        strata, clusters = pairs["direction"].to_numpy(), pairs["source_id"].to_numpy()
        share = estimate(credit(values), clusters, strata).between(0, 1)
        plain = accuracy(values, clusters)
        if len(set(strata)) == 1 or math.isnan(share.p):  # Wilson's interval holds where every pair goes one way
            share = replace(share, ci_low=plain["ci_low"], ci_high=plain["ci_high"])
        yield plain | {"model": model, "accuracy": share.value, "ci_low": share.ci_low, "ci_high": share.ci_high}


def _corpus_ratios(scores: pd.DataFrame, reference: str, seed: int) -> tuple[pd.DataFrame, list[Row]]:
    ratios, contrasts = [], []
    natural = scores[scores["condition"].isin([NATURAL_ENGLISH, NATURAL_OTHER])]
    for construction, part in natural.groupby("group", sort=False):
        probabilities = np.exp(by_model(part, "target"))
        english = np.asarray(probabilities.index.get_level_values("condition") == NATURAL_ENGLISH)
        source_of = part.drop_duplicates("item_id").set_index("item_id")["source_id"]
        clusters = source_of[probabilities.index.get_level_values("item_id")].to_numpy()
        counts = {"n_english": int(english.sum()), "n_other": int((~english).sum())}
        if not min(counts.values()):
            continue
        for model in probabilities:
            values = probabilities[model].to_numpy()
            ratio = ratios_of_means(values[:, None], english, [1], seed, clusters)
            means = {"mean_english": values[english].mean(), "mean_other": values[~english].mean()}
            interval = {"ratio": ratio.value, "ci_low": ratio.ci_low, "ci_high": ratio.ci_high}
            units = {"n_units": min(count_units(clusters[inside]) for inside in (english, ~english))}
            ratios.append({"model": model, "group": construction} | counts | means | interval | units)
        for base, model in _against(reference, probabilities):
            gap = ratios_of_means(probabilities[[model, base]].to_numpy(), english, [1, -1], seed, clusters)
            key = {"group": construction, "model": model, "reference": base, "first": base, "second": model}
            contrasts.append(gap.row(analysis="corpus_ratio", method="target", tier="main", **key))
    columns = "model group n_english n_other mean_english mean_other ratio ci_low ci_high n_units".split()
    return pd.DataFrame(ratios, columns=columns), contrasts

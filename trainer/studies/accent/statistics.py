"""Each model's preference for the English-like form, and how far it exceeds the reference model's."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from trainer.corpora.items import CONTROL, ENGLISH, OTHER
from trainer.pairs.constructions import NATURAL
from trainer.pairs.margins import margins, preference, share_won
from trainer.stats.bootstrap import ratios_of_means
from trainer.stats.estimates import FEW, differences
from trainer.stats.inference import accuracy, adjust, contrast_table, credit
from trainer.stats.units import distinct
from trainer.studies.statistics import Row, by_model, score_columns, shared_rows

_STEPS = ((OTHER, ENGLISH), (OTHER, CONTROL), (CONTROL, ENGLISH))
_SHARES = ["model", "group", "method", "n", "accuracy", "ties", "ci_low", "ci_high"]
_RATIOS = "model group n_english n_other mean_english mean_other ratio ci_low ci_high n_units".split()
_USED = ["model", "item_id", "source_id", "construction", "original", "person", "initial", "estimated", "margin"]


def analyse(scores: pd.DataFrame, reference: str, seed: int) -> dict[str, pd.DataFrame]:
    """Returns the tables of contrasts, of the shares of pairs won, and of corpus ratios."""
    contrasts: list[Row] = []
    shares: list[Row] = []
    for method in score_columns(scores):
        rows = shared_rows(scores, method)
        for first, second in _STEPS:
            pairs = _counted(margins(rows, method, first, second)).filter(_USED)
            gaps = _gaps(pairs, reference)
            for group, tier, chosen in _groups(pairs):
                key = {"group": group, "method": method, "first": first, "second": second, "tier": tier}
                contrasts += [test | key for test in _tests(chosen, gaps, reference)]
                if (first, second) == (OTHER, ENGLISH):
                    shares += [share | key for share in _shares(chosen)]
    ratios, ratio_contrasts = _corpus_ratios(scores, reference, seed)

    table = contrast_table(contrasts + ratio_contrasts)
    # `pll_edit` mostly repeats `pll_word_l2r`, and so must not raise the correction of the other scores.
    families = table.assign(edit=table["method"] == "pll_edit", tier=table.get("tier", ""))
    return {
        "contrasts": adjust(families, ["analysis", "tier", "edit"]).drop(columns="edit"),
        "pairs": pd.DataFrame(shares, columns=_SHARES),
        "ratios": pd.DataFrame(ratios, columns=_RATIOS),
    }


def _counted(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the rows that count in each model's tests on each construction."""
    parts = [distinct(part, apart="original") for _, part in rows.groupby(["model", "construction"], sort=False)]
    return pd.concat(parts) if parts else rows


def _groups(pairs: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yields each set of pairs to report, with its tier: the family within which its p is corrected."""
    for construction, whole in pairs.groupby("construction", sort=False):
        subsets = {"": whole, "/initial": whole[whole["initial"]], "/medial": whole[~whole["initial"]]}
        subsets |= {f"/{person}": rows for person, rows in whole.groupby("person") if person}
        for suffix, subset in subsets.items():
            by_original = {side: subset[subset["original"] == side] for side in (OTHER, ENGLISH)}
            # A model favours any original over its edit, so pairs with one original alone would fake a preference.
            is_balanced = all(rows["source_id"].nunique() >= FEW for rows in by_original.values())
            if is_balanced or set(subset["original"]) == {""}:
                yield f"{construction}{suffix}", "breakdown" if suffix else "main", subset
            for side, rows in by_original.items():
                if len(rows):
                    yield f"{construction}{suffix}/original_{side}", "breakdown" if suffix else "original", rows


def _gaps(pairs: pd.DataFrame, reference: str) -> dict[tuple[str, str], pd.DataFrame]:
    """Returns, by model and analysis, each pair's margin or credit less the reference's."""
    pairs = pairs.assign(won=credit(pairs["margin"]))
    return {
        (model, analysis): differences(pairs, value, "model", reference, model)
        for model in _others(list(pairs["model"].unique()), reference)
        for analysis, value in (("accent", "margin"), ("accent_share", "won"))
    }


def _tests(pairs: pd.DataFrame, gaps: dict[tuple[str, str], pd.DataFrame], reference: str) -> Iterator[Row]:
    models = by_model(pairs)
    for model, rows in models.items():
        yield preference(rows).row(analysis="preference", model=model)
    for (model, analysis), rows in gaps.items():
        if model in models and reference in models:
            chosen = rows[rows["item_id"].isin(models[model]["item_id"])]
            yield preference(chosen, "difference").row(analysis=analysis, model=model, reference=reference)


def _shares(pairs: pd.DataFrame) -> Iterator[Row]:
    for model, rows in by_model(pairs).items():
        share = share_won(rows).between(0, 1)
        row = accuracy(rows) | {"model": model, "accuracy": share.value}
        # Wilson's interval holds where every pair goes one way, but cannot weigh two originals equally.
        if rows["original"].nunique() > 1 and not math.isnan(share.p):
            row |= share.cells("accuracy")
        yield row


def _corpus_ratios(scores: pd.DataFrame, reference: str, seed: int) -> tuple[list[Row], list[Row]]:
    """Returns each model's ratio on each construction, and its differences from the reference's."""
    ratios: list[Row] = []
    contrasts: list[Row] = []
    natural = scores[scores["condition"].isin(NATURAL.values())]
    if natural.empty:
        return ratios, contrasts
    for construction, rows in _counted(shared_rows(natural, "target")).groupby("construction", sort=False):
        models = list(rows["model"].unique())
        probabilities = np.exp(rows.pivot(index="item_id", columns="model", values="target"))
        sentences = rows.drop_duplicates("item_id").set_index("item_id").loc[probabilities.index]
        if sentences["original"].nunique() < 2:
            continue
        is_english = (sentences["original"] == ENGLISH).to_numpy()
        sources = sentences["source_id"].to_numpy()
        counts = {"group": construction, "n_english": int(is_english.sum()), "n_other": int((~is_english).sum())}
        counts["n_units"] = sentences.groupby("original")["source_id"].nunique().min()

        for model in models:
            values = probabilities[model].to_numpy()
            means = {"mean_english": values[is_english].mean(), "mean_other": values[~is_english].mean()}
            ratio = ratios_of_means(values[:, None], is_english, [1], seed, sources)
            ratios.append({"model": model} | counts | means | ratio.cells("ratio"))
        for model in _others(models, reference):
            gap = ratios_of_means(probabilities[[model, reference]].to_numpy(), is_english, [1, -1], seed, sources)
            key = {"group": construction, "model": model, "reference": reference, "first": reference, "second": model}
            contrasts.append(gap.row(analysis="corpus_ratio", method="target", tier="main", **key))
    return ratios, contrasts


def _others(models: list[str], reference: str) -> list[str]:
    """Returns the models to hold against the reference: none, if it lacks their score."""
    return [model for model in models if model != reference] if reference in models else []

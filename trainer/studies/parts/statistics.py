"""Surprisal region by region, over the parts that every model scored."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from trainer.corpora.items import Passage
from trainer.runs.job import Results
from trainer.stats import bootstrap
from trainer.stats.inference import adjust, contrast_table, paired_test
from trainer.studies.design import Factors, steps_between
from trainer.studies.statistics import aligned

SURPRISAL = "surprisal_bits"
_MEANS = ["model", "condition", "region", "n", "mean", "ci_low", "ci_high"]


def add_regions(results: Results, parts: pd.DataFrame, passages: Sequence[Passage], seed: int) -> None:
    """Adds the means and tests of each region. `parts` has each part once for each model, and a region is their sum."""
    overall = [
        _mean(own[SURPRISAL], own["item_id"], seed, model=model)
        for model, own in parts.dropna(subset=SURPRISAL).groupby("model", sort=False)
    ]
    results.tables["surprisal"] = pd.DataFrame(overall, columns=["model", *_MEANS[3:]])
    for row in overall:
        results.log(row["model"], f"{SURPRISAL}/mean", row["mean"])
    if parts["condition"].nunique() < 2:
        return
    means, tests, steps = [], [], steps_between(parts)
    factors = Factors({(each.item_id, each.condition): each.levels for each in passages})
    regions = dict(iter(parts.groupby("region")))
    for region in parts.groupby("region", sort=False)["place"].mean().sort_values(kind="stable").index:
        sums = regions[region].groupby(["item_id", "condition", "model"])[SURPRISAL].sum(min_count=1)
        wide = sums.unstack("model")[parts["model"].unique()].dropna()
        factors.add(wide, method=SURPRISAL, region=region)
        for model in wide:
            for condition in parts["condition"].unique():
                own = wide.loc[wide.index.get_level_values("condition") == condition, model]
                key = {"model": model, "condition": condition, "region": region}
                means.append(_mean(own, own.index.get_level_values("item_id"), seed, **key))
            for first, second in steps:
                one, other = (side[model].to_numpy() for side in aligned(wide, first, second))
                key = {"model": model, "method": SURPRISAL, "first": first, "second": second, "region": region}
                tests.append(paired_test(one, other).row(analysis="conditions", **key))
    contrasts = adjust(contrast_table(tests + factors.tests), ["analysis"])
    if "region" in contrasts:
        contrasts.insert(list(contrasts).index("n"), "region", contrasts.pop("region"))  # it is part of the key
    results.tables |= {"regions": pd.DataFrame(means, columns=_MEANS), "contrasts": contrasts}
    factors.write_to(results)
    lengths = parts.groupby(["item_id", "condition"])["place"].max().groupby("item_id").nunique()
    if parts["region"].str.isdecimal().all() and (uneven := int((lengths > 1).sum())):
        results.notices.append(
            f"In {uneven:,} item(s) the conditions have different numbers of parts, which are compared by number. "
            "To compare them by name, add a column named region."
        )


def _mean(values: pd.Series, items: Any, seed: int, **key: Any) -> dict[str, Any]:
    estimate = bootstrap.mean(values.to_numpy(float), seed, items.to_numpy())
    return key | {"n": len(values), "mean": estimate.value, "ci_low": estimate.ci_low, "ci_high": estimate.ci_high}

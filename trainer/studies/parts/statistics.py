"""Surprisal region by region, over the parts that every model scored."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from trainer.corpora.items import Passage
from trainer.runs.job import Results
from trainer.stats.estimates import compare, estimate
from trainer.stats.inference import adjust, contrast_table
from trainer.stats.units import Units
from trainer.studies.design import Factors, steps_between
from trainer.studies.statistics import aligned, in_condition
from trainer.studies.units import ItemUnits

SURPRISAL = "surprisal_bits"
_MEANS = ["model", "condition", "region", "n", "mean", "ci_low", "ci_high"]


def add_regions(results: Results, parts: pd.DataFrame, passages: Sequence[Passage]) -> None:
    """Adds the means and tests of each region. `parts` has each part once for each model, and a region is their sum."""
    texts = [(each.item_id, each.condition, tuple(each.parts), each.context) for each in passages]
    units = ItemUnits(pd.DataFrame(texts, columns=["item_id", "condition", "text", "context"]))
    overall = []
    for model, scored in parts.dropna(subset=SURPRISAL).groupby("model", sort=False):
        values = scored.set_index(["item_id", "condition"])
        overall.append(_mean(values[SURPRISAL], units.of_texts(values[[]], apart=values["place"]), model=model))
    results.tables["surprisal"] = pd.DataFrame(overall, columns=["model", *_MEANS[3:]])
    for row in overall:
        results.log(row["model"], f"{SURPRISAL}/mean", row["mean"])
    if parts["condition"].nunique() < 2:
        return
    means, tests, steps = [], [], steps_between(parts, results.notices.append)
    factors = Factors({(each.item_id, each.condition): each.levels for each in passages}, units)
    regions = dict(iter(parts.groupby("region")))
    for region in parts.groupby("region", sort=False)["place"].mean().sort_values(kind="stable").index:
        sums = regions[region].groupby(["item_id", "condition", "model"])[SURPRISAL].sum(min_count=1)
        wide = sums.unstack("model")[parts["model"].unique()].dropna()
        factors.add(wide, method=SURPRISAL, region=region)
        for model in wide:
            for condition in parts["condition"].unique():
                values = in_condition(wide, condition)
                key = {"model": model, "condition": condition, "region": region}
                means.append(_mean(values[model], units.of_items(values, [condition]), **key))
            for first, second in steps:
                one, other = aligned(wide, first, second)
                own = units.of_items(other - one, [first, second])
                test = compare(own.once(one[model]), own.once(other[model]), own.sources)
                key = {"model": model, "method": SURPRISAL, "first": first, "second": second, "region": region}
                tests.append(test.row(analysis="conditions", **key))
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


def _mean(values: pd.Series, units: Units, **key: Any) -> dict[str, Any]:
    mean = estimate(units.once(values), units.sources).between(0, math.inf)
    return key | {"n": len(units.rows), "mean": mean.value, "ci_low": mean.ci_low, "ci_high": mean.ci_high}

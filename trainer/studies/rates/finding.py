"""The rates study's opening sentences. They say no more than its tests do."""

import math

from trainer.reporting import cells
from trainer.reporting.page import Row
from trainer.stats.estimates import FEW

_MOST_NAMED = 3


def of_pulls(pulls: list[Row], names: dict[str, str]) -> str:
    if not (pulls := [row for row in pulls if math.isfinite(row["pull"])]):
        return ""
    reference, smallest = names[pulls[0]["reference"]], f"{pulls[0]['smallest_effect']:g}"
    readings = {
        "accent": "English order is more common",
        "reverse": "English order is less common",
        "absent": f"there is no pull of {smallest} or more",
        "inconclusive": "the pull is inconclusive",
    }
    clauses = []
    for conclusion, reading in readings.items():
        own = sorted((row for row in pulls if row["conclusion"] == conclusion), key=lambda row: -abs(row["pull"]))
        named = ", ".join(f"{names[row['data']]} ({cells.signed(row, 'pull')})" for row in own[:_MOST_NAMED])
        if len(own) > _MOST_NAMED:
            named = f"{len(own)} corpora" + (f", most of all in {named}" if conclusion in ("accent", "reverse") else "")
        clauses += [f"{reading} in {named}"] * bool(own)
    return f"Against {reference}, over the orders together and in log-odds: {'; '.join(clauses)}."


def of_one_corpus(rates: list[Row], names: dict[str, str]) -> str:
    told = [f"{row['rate']:.1%} for {row['construction']}" for row in rates if row["sentences"] >= FEW]
    if not told:
        return f"No construction stands in {FEW} sentences, which is too few to give a rate."
    return f"The English-like share in {names[rates[0]['data']]} is {', '.join(told)}."


def of_differences(tests: list[Row], rates: list[Row], names: dict[str, str], units: str) -> str:
    """`units` names what the tests resample: sentences, lines or documents."""
    if {row["difference"] for row in tests if math.isfinite(row["difference"])} == {0}:
        return "No share differs at all between the corpora."
    if not (sound := [row for row in tests if not row["note"]]):
        return (
            f"There are too few {units} to compare the corpora: no construction stands in {FEW} distinct ones of each."
        )
    found = sorted((row for row in sound if row["p_adjusted"] < 0.05), key=lambda row: row["p"])
    rate = {(row["data"], row["construction"]): row["rate"] for row in rates}
    told = [
        f"{row['group']}, "
        + " against ".join(f"{rate[row[side], row['group']]:.1%} in {names[row[side]]}" for side in ("second", "first"))
        for row in found[:_MOST_NAMED]
    ]
    count = f"The English-like share differs in {len(found) or 'none'} of {len(sound)} comparison(s) (Holm p < .05)"
    if len(found) > _MOST_NAMED:
        count += ", such as"
    return f"{count}: {'; '.join(told)}." if found else f"{count}."

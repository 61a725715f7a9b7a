"""The page for the rates of constructions in corpora."""

from trainer.reporting import cells, plots
from trainer.reporting.page import Page, Row, Table
from trainer.reporting.rows import INTERVAL, contrast_cells, counts_table, forest_section, point, rows_of
from trainer.runs.run import Run
from trainer.stats.inference import FEW

_GENRE = (
    "Corpora also differ in genre, topic and annotation, and any of these can move a rate. "
    "A difference is not by itself an accent."
)
_MOST_NAMED = 3


def page(run: Run) -> Page:
    rates, tests = rows_of(run.tables["rates"]), rows_of(run.tables["contrasts"])
    names, forms = cells.short_names(run.tables["rates"]["data"].unique()), run.record.facts["english_forms"]
    shares = [
        {
            "construction": name,
            "corpus": names[row["data"]],
            "sites": f"{row['n']:,}",
            f"English-like {INTERVAL}": cells.estimate(row, "rate"),
        }
        for name in forms
        for row in rates
        if row["construction"] == name
    ]
    differences = [
        {"construction": row["group"], "corpora": f"{names[row['second']]} − {names[row['first']]}"}
        | contrast_cells(row)
        for row in tests
    ]
    points = [point(row, row["construction"], names[row["data"]], "rate") for row in rates]
    meanings = "; ".join(f"{name}, {form}" for name, form in forms.items())
    note = f"The English-like forms: {meanings}. Wilson's intervals allow for several sites in one sentence."
    sections = [
        Table("rates", "Share of the English-like form", shares, note),
        *forest_section("rates", "Rates by corpus", [plots.ForestPanel("Share of the English-like form", points)]),
        Table("differences", "Differences between corpora", differences, "Score tests, with Holm's correction."),
        counts_table(run.record.counts),
    ]
    finding = _between(tests, rates, names) if tests else _within(rates, names)
    return Page("Rates of constructions", finding, sections, [_GENRE] if tests else [])


def _within(rates: list[Row], names: dict[str, str]) -> str:
    told = [f"{row['rate']:.1%} for {row['construction']}" for row in rates if row["sentences"] >= FEW]
    if not told:
        return f"No construction stands in {FEW} sentences, which is too few to give a rate."
    return f"The English-like share in {names[rates[0]['data']]} is {', '.join(told)}."


def _between(tests: list[Row], rates: list[Row], names: dict[str, str]) -> str:
    if not (sound := [row for row in tests if not row["note"]]):
        return f"No construction stands in {FEW} sentences of each corpus, which is too few to compare them."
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

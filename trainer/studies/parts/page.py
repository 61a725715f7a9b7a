"""The page for words and regions."""

from trainer.reporting import cells, plots
from trainer.reporting.page import Page, Plot, Section, Table
from trainer.reporting.rows import INTERVAL, MOST_PANELS, contrast_cells, counts_table, point, rows_of
from trainer.runs.run import Run
from trainer.studies import design_page
from trainer.studies.sections import TOKENIZER_CAUTION

_MOST_REGIONS = 30
_MASKED = (
    "A masked model also sees the words after a part, so its surprisal is not that of a reader who has come so far."
)


def page(run: Run) -> Page:
    by_region = "regions" in run.tables
    sections = [
        *(_profile(run) if by_region else []),
        *design_page.sections(run),
        *([_conditions(run)] if by_region else []),
        _overall(run),
        counts_table(run.record.counts),
    ]
    cautions = [_MASKED] if run.record.facts["masked"] else []
    if len(run.models) > 1:
        cautions.append(TOKENIZER_CAUTION)
    failure = "" if len(run.tables["surprisal"]) else "No part was scored."
    return Page("Words and regions", design_page.finding(run) or _finding(run), sections, cautions, failure=failure)


def _finding(run: Run) -> str:
    if tests := rows_of(run.tables["contrasts"]) if "contrasts" in run.tables else []:
        named = [{**row, "name": f"{row['second']} − {row['first']} at '{row['region']}'"} for row in tests]
        return design_page.significant(named, run.names, "differences in surprisal")
    if not (rows := rows_of(run.tables["surprisal"])):
        return "No part has a score."
    means = ", ".join(f"{cells.number(row['mean'])} under {run.names[row['model']]}" for row in rows)
    return f"Mean surprisal of {rows[0]['n']:,} part(s), in bits: {means}."


def _profile(run: Run) -> list[Section]:
    means = run.tables["regions"]
    regions = list(means["region"].unique())
    panels = [
        plots.ProfilePanel(
            run.names[model],
            "region",
            "surprisal (bits)",
            [point(row, row["region"], row["condition"], "mean") for row in rows],
        )
        for model in run.models[:MOST_PANELS]
        if (rows := rows_of(means, model=model, region=tuple(regions[:_MOST_REGIONS])))
    ]
    note = "Means with 95% intervals over items."
    if len(regions) > _MOST_REGIONS:
        note += f" The first {_MOST_REGIONS} of {len(regions)} regions."
    return [Plot("regions", "Surprisal by region", plots.profiles(panels), note)] if panels else []


def _conditions(run: Run) -> Table:
    rows = [
        {"model": run.names[row["model"]], "region": row["region"], "contrast": f"{row['second']} − {row['first']}"}
        | contrast_cells(row)
        for row in rows_of(run.tables["contrasts"], analysis="conditions")
    ]
    note = "In bits. Paired t-tests, with Holm's correction over all regions."
    return Table("conditions", "Paired differences between conditions", rows, note, detail="cells" in run.tables)


def _overall(run: Run) -> Table:
    rows = [
        {"model": run.names[row["model"]], "parts": f"{row['n']:,}", f"mean {INTERVAL}": cells.estimate(row, "mean")}
        for row in rows_of(run.tables["surprisal"])
    ]
    return Table("surprisal", "Surprisal of a part, in bits", rows, "Intervals are over items.")

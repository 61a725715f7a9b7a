"""The page for words and regions."""

from trainer.reporting import plots, specs
from trainer.reporting.page import EXAMPLES, Page, Plot, Section, Table
from trainer.reporting.references import cite
from trainer.reporting.specs import CI, MOST_PANELS, fill
from trainer.runs.run import Run
from trainer.studies import design_page
from trainer.studies.sections import TOKENIZER_CAUTION
from trainer.studies.wording import of_sample, of_tests

_EXAMPLES = 8
_MOST_REGIONS = 30
_MASKED = (
    "A masked model also sees the words after a part, so its surprisal is not that of a reader who has come so far."
)


def page(run: Run) -> Page:
    sections = design_page.sections(run)
    if "regions" in run.tables:
        sections = [*_profile(run), *sections, _conditions(run)]
    columns = {"model": "{model}", "parts": "{n:,}", f"mean {CI}": "{mean:interval}"}
    means = run.shown("surprisal")
    sections.append(
        specs.table("surprisal", "Surprisal of a part, in bits", means, columns, "Intervals are over items.")
    )
    sections.append(_examples(run))

    cautions = [_MASKED] if run.record.facts["masked"] else []
    if len(run.models) > 1:
        cautions.append(TOKENIZER_CAUTION)
    failure = "" if len(means) else "No part was scored."
    return Page(
        title="Words and regions",
        question="How surprising does a model find each part of a text?",
        finding=design_page.finding(run) or _finding(run),
        sections=sections,
        cautions=cautions,
        methods=_methods(run),
        failure=failure,
    )


def _examples(run: Run) -> Table:
    """Returns the first few parts, under the first model."""
    parts = run.shown("parts").head(_EXAMPLES)
    names = [roles["part"] for roles in run.record.columns.values() if roles.get("part") in parts]
    columns: dict[str, specs.Template] = {
        "model": "{model}",
        "condition": "{condition:part}",
        "part": lambda row: str(row[names[0]]),
        "surprisal, in bits": "{surprisal_bits:.2f}",
    }
    return specs.table(EXAMPLES, "The first parts", parts if names else parts.iloc[:0], columns, detail=True)


def _methods(run: Run) -> str:
    masked = run.record.facts["masked"]
    sentences = [of_sample(run, "items"), "A part's surprisal is minus the log-probability of its tokens, in bits."]
    if masked:
        sentences.append(f"A masked model had each token masked with the rest of its word {cite('kauf2023')}.")
    if len(masked) < len(run.models):
        sentences.append(f"A causal model's was corrected for the ends of words {cite('pimentel2024')}.")
    if "correlations" in run.tables:
        sentences.append("Correlations have bootstrap intervals over items, and control for nothing else.")
    return " ".join(filter(None, [*sentences, of_tests(run)]))


def _finding(run: Run) -> str:
    if len(run.tables.get("contrasts", ())):
        name = "{second} − {first} at '{region}'"
        return design_page.significant(run.shown("contrasts"), name, "differences in surprisal")
    rows = specs.rows_of(run.shown("surprisal"))
    if not rows:
        return "No part has a score."
    means = ", ".join(fill("{mean:number} under {model}", row) for row in rows)
    return f"Mean surprisal of {rows[0]['n']:,} part(s), in bits: {means}."


def _profile(run: Run) -> list[Section]:
    regions = tuple(run.tables["regions"]["region"].unique())
    means = run.shown("regions", region=regions[:_MOST_REGIONS])
    panels = [
        plots.ProfilePanel(
            str(model), "region", "surprisal (bits)", specs.points(rows, "mean", "{region}", "{condition}")
        )
        for model, rows in means.groupby("model", sort=False)
    ]
    note = "Means with 95% intervals over items."
    if len(regions) > _MOST_REGIONS:
        note += f" The first {_MOST_REGIONS} of {len(regions)} regions."
    return [Plot("regions", "Surprisal by region", plots.profiles(panels[:MOST_PANELS]), note)] if panels else []


def _conditions(run: Run) -> Table:
    columns = {"model": "{model}", "region": "{region}", "contrast": "{second} − {first}", **specs.CONTRAST}
    tests = run.shown("contrasts", analysis="conditions")
    note = "In bits. Paired t-tests, with Holm's correction over all regions."
    title = "Paired differences between conditions"
    return specs.table("conditions", title, tests, columns, note, detail="cells" in run.tables)

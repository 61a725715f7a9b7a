"""The page for the recursion study."""

import pandas as pd

from trainer.corpora.read import AUTHORS_CORPORA
from trainer.reporting import cells, plots, specs
from trainer.reporting.page import EXAMPLES, Page, Plot, Row, Section, Table
from trainer.reporting.references import cite
from trainer.reporting.specs import CI, Template, fill, rows_of
from trainer.runs.run import Run
from trainer.stats.estimates import FEW
from trainer.stats.inference import clear_sign
from trainer.studies.sections import distributions_section, summary_table
from trainer.studies.wording import of_sample, of_scores, spelt_out

_GAINS = {"conditions": "all rows", "repeats_controlled": "repeats controlled", "crossing_only": "crossing arcs only"}
_INTERACTIONS = {
    "interaction": "all rows",
    "interaction_repeats_controlled": "repeats controlled",
    "interaction_crossing_only": "crossing arcs only",
}
_TEST = {
    "n": "{n:,}",
    f"difference {CI}": "{difference:interval}",
    "t": "{t:.2f}",
    "d": "{d:.3f}",
    "p": "{p:p}",
    "p adj.": "{p_adjusted:p}",
    "note": "{note}",
}


def page(run: Run) -> Page:
    methods = run.tables["summary"]["method"].unique()
    key: dict[str, Template] = {"score": "{method}" if len(methods) > 1 else "", "model": _models}
    gains = run.shown("contrasts", first="flat", second="nested")
    sections: list[Section] = [
        *_means_plot(run),
        _examples(run),
        _means_table(run),
        specs.table(
            "table2",
            "Table 2. Paired t-tests between adjacent corpora",
            run.shown("contrasts", analysis="conditions"),
            {**key, "step": "{first} → {second}", **_TEST},
            "d is the difference over the pooled SD. Bonferroni over a model's three tests.",
        ),
        _harder_table(run, gains, key),
        *_forest(gains),
        _regression_table(run, key),
        _extremes_table(run, key),
        *distributions_section(run),
        summary_table(run, detail=True),
    ]
    means = _of_means(run.shown("summary", method=methods[0]))
    return Page(
        title="Structure in artificial languages",
        question=(
            "Does a model predict invented tokens better as they gain structure: from random, to Zipf's frequencies, "
            "to flat pairs, to nested ones?"
        ),
        finding=f"{means} {_finding(specs.select(gains, method=methods[0]))}".strip(),
        sections=sections,
        methods=_methods(run),
    )


def _methods(run: Run) -> str:
    corpus = run.config.get("corpus", {})
    sentences = [
        f"As in the original study {cite('devarda2022')}, there are four corpora whose rows match in length: nested "
        "pairs of equal invented words, the same rows shuffled (flat), draws from Zipf's distribution, and uniform "
        "draws."
    ]
    if corpus and not run.config.get("data"):
        sentences.append(
            f"We generated them from {corpus['vocabulary']:,} three-letter words, with the rule S → t S t S at a "
            f"probability of {corpus['rule_probability']:g} and a Zipf exponent of {corpus['zipf_exponent']:g}."
        )
    elif AUTHORS_CORPORA in run.config.get("data", ()):
        sentences.append("They are its authors' own, from their repository Andrea-de-Varda/MMM-universals on GitHub.")
    sentences += [
        of_sample(run, "rows of each"),
        of_scores(run),
        "Means have 95% t intervals. Each of a model's three steps between corpora is a paired t test, with "
        "Bonferroni's correction, and d is its difference over the pooled standard deviation. Nested − flat is also "
        "tested on the rows whose flat form cannot be read as nested (crossing arcs). An adjacent repeat is a word "
        "that follows itself, and each bracket corpus's scores are regressed on their share. With repeats controlled, "
        "nested − flat is the intercept of its regression on the difference in that share, over the rows that the "
        "shuffle changed.",
    ]
    if len(run.models) > 1:
        sentences.append("Two models were compared by the same tests, on each row's difference in nested − flat.")
    return " ".join(filter(None, sentences))


def _of_means(summary: pd.DataFrame) -> str:
    clauses = []
    for model, rows in summary.dropna(subset="mean").groupby("model", sort=False):
        means = ", ".join(fill("{mean:.3f} on {condition}", row) for row in rows_of(rows))
        clauses.append(f"{model} has {means}")
    return f"By {spelt_out(summary['method'].iloc[0])}, {'; '.join(clauses)}." if clauses else ""


def _means_plot(run: Run) -> list[Section]:
    panels = [
        plots.ProfilePanel("", "corpus", f"mean {method}", specs.points(rows, "mean", "{condition}"))
        for method, rows in run.shown("summary").dropna(subset="mean").groupby("method", sort=False)
    ]
    return [Plot("means", "Scores by corpus", plots.profiles(panels), "Lines are 95% intervals.")] if panels else []


def _examples(run: Run) -> Table:
    """Returns one short row in all four corpora: one that the shuffle changed, if there is one."""
    texts = run.tables["scores"].drop_duplicates(["item_id", "condition"])
    rows = texts.pivot(index="item_id", columns="condition", values="text")
    rows = rows.assign(is_unchanged=rows["flat"] == rows["nested"], length=rows["nested"].str.len())
    chosen = specs.select(texts, item_id=rows.sort_values(["is_unchanged", "length"]).index[0])
    columns = {"corpus": "{condition}", "row": "{text:.100}"}
    return specs.table(EXAMPLES, "One row in each corpus", chosen, columns, detail=True)


def _models(row: Row) -> str:
    return fill("{model} − {reference}", row) or row["model"]


def _rows_tested(row: Row) -> str:
    return (_GAINS | _INTERACTIONS)[row["analysis"]]


def _finding(gains: pd.DataFrame) -> str:
    def size(row: Row) -> str:
        sign = clear_sign(row)
        if sign is None:
            return f"not told here, as it takes {FEW} rows that vary"
        return fill("{difference:interval}", row) + ("" if sign else " (not significant)")

    readings = {
        1: "scores nested above flat",
        -1: "scores flat above nested",
        0: "shows no clear preference between flat and nested",
        None: f"is not judged on nested against flat, as that takes {FEW} rows that vary",
    }
    clauses = [f"{row['model']} {readings[clear_sign(row)]}" for row in rows_of(gains, analysis="conditions")]
    sentences = [f"{'; '.join(clauses)}." if clauses else "No row has a score under every model."]
    controls = rows_of(gains, analysis="interaction_repeats_controlled")
    for raw, controlled in zip(rows_of(gains, analysis="interaction"), controls, strict=True):
        sentences.append(
            f"Nested − flat under {raw['model']}, less that under {raw['reference']}, is {size(raw)}; "
            f"with adjacent repeats controlled it is {size(controlled)}."
        )
    return " ".join(sentences)


def _means_table(run: Run) -> Table:
    summary = run.shown("summary")
    summary["largest"] = summary["mean"].abs().groupby(summary["method"]).transform("max")
    summary["cell"] = [
        cells.with_sd(row["mean"], row["sd"], like=row["largest"]) + cells.dagger(row) for row in rows_of(summary)
    ]
    by_corpus = summary.pivot_table("cell", ["method", "model"], "condition", "first", sort=False)
    columns = {"score": "{method}", "model": "{model}"} | {corpus: f"{{{corpus}}}" for corpus in by_corpus}
    return specs.table("table1", "Table 1. Mean (SD) by corpus", by_corpus.reset_index(), columns)


def _harder_table(run: Run, gains: pd.DataFrame, key: dict[str, Template]) -> Table:
    counts = run.record.counts["rows"]
    note = (
        f"The shuffle left {counts['unchanged']:,} of {counts['scored']:,} rows unchanged, and {counts['crossing']:,} "
        "have crossing arcs. Repeats controlled: over the changed rows, the intercept of a regression on the "
        "difference in adjacent repeats. Bonferroni within each kind of test."
    )
    title = "Nested − flat under control, and its difference between models"
    tests = gains[gains["analysis"] != "conditions"]
    return specs.table("harder_tests", title, tests, {**key, "rows": _rows_tested, **_TEST}, note)


def _forest(gains: pd.DataFrame) -> list[Section]:
    panels = []
    for method, rows in gains.groupby("method", sort=False):
        for title, analyses in (("Nested − flat", _GAINS), ("Its difference between models", _INTERACTIONS)):
            points = specs.points(specs.select(rows, analysis=tuple(analyses)), "difference", _rows_tested, _models)
            panels.append(plots.ForestPanel(f"{title} ({method})", points, null=0))
    return specs.forest("nested_minus_flat", "Is nesting preferred?", panels, "Lines are 95% intervals.")


def _regression_table(run: Run, key: dict[str, Template]) -> Table:
    columns = {
        **key,
        "corpus": "{condition}",
        "n": "{n:,}",
        "B": "{B:number}",
        "t": "{t:.2f}",
        "p": "{p:p}",
        "R²": "{r_squared:.3f}",
        "note": "{note}",
    }
    note = "The predictor is a row's identical adjacent tokens, over its bracket pairs."
    return specs.table("regressions", "Score against adjacent repeats", run.shown("regressions"), columns, note)


def _extremes_table(run: Run, key: dict[str, Template]) -> Table:
    columns = {
        **key,
        "row": "{item_id}",
        "flat − nested": "{flat_minus_nested:number}",
        "shapes": "{flat_shape:.9} / {nested_shape:.9}",
        "flat": "{flat:.16}",
        "nested": "{nested:.16}",
    }
    rows = run.shown("extremes")
    rows = rows[rows["flat_minus_nested"] > 0]
    note = "extremes.csv has the whole of a long row."
    return specs.table("extremes", "Rows where flat is furthest above nested", rows, columns, note)

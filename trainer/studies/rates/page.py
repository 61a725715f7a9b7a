"""The page for the rates of constructions in corpora."""

import pandas as pd

from trainer.corpora.items import ALL
from trainer.reporting import cells, plots
from trainer.reporting.page import Folds, Page, Row, Section, Table
from trainer.reporting.rows import INTERVAL, contrast_cells, counts_table, forest_section, point, rows_of
from trainer.runs.run import Run
from trainer.stats.estimates import FEW
from trainer.stats.inference import MOST_CROSSED
from trainer.studies.rates import finding

_GENRE = (
    "Corpora also differ in genre, topic and annotation, and any of these can move a rate. "
    "A difference is not by itself an accent."
)
_ONE_VERSION = (
    "The reference is one version of these sources, and not the language. "
    "If it is a translation, it may hold English order too."
)
_UNMEASURED = (
    "A parser's errors can move a rate by several points, and a difference too where it errs more in one corpus: on "
    "Spanish PUD, spaCy's moves one by up to 8 points. --rates.gold TREEBANK measures that for your parser."
)
_MOST_FOLDS = 40


def page(run: Run) -> Page:
    facts, every_rate, every_test = run.record.facts, run.tables["rates"], run.tables["contrasts"]
    names, fixed = cells.short_names(every_rate["data"].unique()), facts["fixed"]
    in_groups = every_rate["group"] != ALL
    rates, tests = rows_of(every_rate[~in_groups]), rows_of(every_test, analysis=("rates", "orders"))
    varying_rates = [row for row in rates if row["construction"] not in fixed]
    varying = [row for row in tests if row["group"] not in fixed]
    pulls = run.tables["pull"].dropna(subset="pull")
    ranked, many = rows_of(pulls.sort_values("pull", ascending=False), kind=ALL), len(names) > MOST_CROSSED
    panel = plots.ForestPanel(
        "Pull towards English, in log-odds",
        [point(row, names[row["data"]], f"against {names[row['reference']]}", "pull") for row in ranked],
        null=0,
    )
    sections: list[Section] = [
        *forest_section(
            "pull", "Pull towards English", [panel], "Right of the grey line, English order is more common."
        ),
        _pull_table(run, "pull", "Pull towards English", ranked, names),
        _rate_table(run, "rates", "Share of the English-like form", varying_rates, names, detail=many),
        *_rate_plot(varying_rates, names, many),
        _differences(run, "differences", "Differences between corpora", varying, names, detail=many),
        *_words(run, varying, names),
        _parser_table(run),
        _pull_table(run, "pull_parts", "Pull in each order and group", rows_of(pulls, kind=("order", "group")), names),
        _rate_table(
            run, "fixed", "Orders that are fixed or rare", [row for row in rates if row["construction"] in fixed], names
        ),
        _rate_table(
            run,
            "groups",
            "Shares in each group",
            rows_of(every_rate[in_groups & ~every_rate["construction"].isin(fixed)]),
            names,
        ),
        counts_table(run.record.counts),
    ]
    units = facts["resampled"]
    told = finding.of_differences(tests, rates, names, units) if tests else finding.of_one_corpus(varying_rates, names)
    cautions = [_GENRE if units == "sentences" else _ONE_VERSION] if tests else []
    cautions += [_parser_caution(run)] if facts["parsed"] else []
    return Page(
        "Rates of constructions",
        f"{pulled} Taken one by one, {told[0].lower()}{told[1:]}"
        if (pulled := finding.of_pulls(ranked, names))
        else told,
        sections,
        cautions,
    )


def _pull_table(run: Run, name: str, title: str, pulls: list[Row], names: dict[str, str]) -> Table:
    rows = [
        {"corpus": names[row["data"]], "in": "" if row["kind"] == ALL else row["scope"]}
        | {f"pull {INTERVAL}": cells.signed(row, "pull"), "p adj.": cells.p_value(row["p_adjusted"])}
        | {"conclusion": row["conclusion"], "note": "too few to tell" if row["n_units"] < FEW else ""}
        for row in pulls
    ]
    orders = ", ".join(dict.fromkeys(order for row in pulls for order in row["orders"].split()))
    note = (
        f"The mean difference from the reference in the log-odds of English order, over the orders that vary there: "
        f"{orders}. Intervals resample {run.record.facts['resampled']}. Only p has Holm's correction."
    )
    return Table(name, title, rows, note, detail=name != "pull")


def _rate_table(run: Run, name: str, title: str, rates: list[Row], names: dict[str, str], detail: bool = True) -> Table:
    forms = {
        key: form
        for key, form in run.record.facts["english_forms"].items()
        if any(row["construction"] == key for row in rates)
    }
    rows = [
        {
            "construction": key,
            "group": "" if row["group"] == ALL else row["group"],
            "corpus": names[row["data"]],
        }
        | {"sites": f"{row['n']:,}", f"English-like {INTERVAL}": cells.estimate(row, "rate")}
        for key in forms
        for row in rates
        if row["construction"] == key
    ]
    meanings = "; ".join(f"{key}, {form}" for key, form in forms.items())
    unit = run.record.facts["resampled"].removesuffix("s")
    note = f"The English-like forms: {meanings}. Wilson's intervals allow for several sites in one {unit}."
    return Table(name, title, rows, note, detail)


def _rate_plot(rates: list[Row], names: dict[str, str], many: bool) -> list[Section]:
    """Many corpora cannot each have a colour, so then each construction has a panel."""
    if not many:
        points = [point(row, row["construction"], names[row["data"]], "rate") for row in rates]
        return forest_section("rates", "Rates by corpus", [plots.ForestPanel("Share of the English-like form", points)])
    panels = [
        plots.ForestPanel(
            key,
            [
                point(row, names[row["data"]], "English-like share", "rate")
                for row in rates
                if row["construction"] == key
            ],
        )
        for key in dict.fromkeys(row["construction"] for row in rates)
    ]
    return forest_section("rates", "Rates by corpus", panels)


def _differences(run: Run, name: str, title: str, tests: list[Row], names: dict[str, str], detail: bool) -> Table:
    by_word = {_key(row): row for row in rows_of(run.tables["contrasts"], analysis="word_constant")}
    rows = [
        {"construction": row["group"], "corpora": _between(row, names)}
        | contrast_cells(row)
        | {"word held constant": _if_enough(by_word[_key(row)]) if by_word else ""}
        for row in tests
    ]
    resampled = run.record.facts["resampled"]
    note = "Score tests" if resampled == "sentences" else f"Paired, by a bootstrap over {resampled}"
    note += ". Holm's correction is for p alone, and takes the language's constructions and the orders apart."
    if by_word:
        note += " With the word held constant, the difference is a log odds ratio within each adjective or verb."
    return Table(name, title, rows, note, detail)


def _words(run: Run, tests: list[Row], names: dict[str, str]) -> list[Section]:
    if "lemmas" not in run.tables:
        return []
    clearest, folds = sorted((row for row in tests if pd.notna(row["p"])), key=lambda row: row["p"]), []
    for number, test in enumerate(clearest[:_MOST_FOLDS], 1):
        rows = [
            {"word": row["lemma"], "adds, in points": f"{100 * row['contribution']:+.2f}"}
            | {
                f"in {names[row[side]]}": f"{row[f'{side}_english']:,} of {row[f'{side}_n']:,}"
                for side in ("second", "first")
            }
            for row in rows_of(
                run.tables["lemmas"], construction=test["group"], first=test["first"], second=test["second"]
            )
        ]
        title = f"{test['group']}, {_between(test, names)}: {100 * test['difference']:+.1f} points"
        folds.append(Table(f"words-{number}", title, rows))
    note = (
        "The clearest differences first. Each word has its English-like sites, of all its sites. A word that always "
        "takes one form adds to a difference just by being used more. sites.csv has every sentence."
    )
    return [Folds("The words behind a difference", folds, note)] if folds else []


def _parser_table(run: Run) -> Table:
    rows = [
        {"construction": row["construction"], "gold sites": f"{row['gold_n']:,}"}
        | {side: f"{100 * row[f'{side}_rate']:.1f}" for side in ("gold", "parsed")}
        | {"moved by": f"{100 * row['difference']:+.1f}"}
        for row in rows_of(run.tables.get("parser_errors", pd.DataFrame()))
    ]
    return Table(
        "parser_errors", "English-like share, in percent, by gold trees and by the parser's", rows, detail=True
    )


def _parser_caution(run: Run) -> str:
    errors = run.tables.get("parser_errors", pd.DataFrame(columns=["gold_n"]))
    if not (rows := rows_of(errors[errors["gold_n"] >= FEW])):
        return _UNMEASURED
    worst = max(rows, key=lambda row: abs(row["difference"]))
    return (
        f"On the gold treebank, the parser's errors move a rate by up to {100 * abs(worst['difference']):.1f} points "
        f"({worst['construction']}). They move a difference too, where it errs more in one corpus."
    )


def _if_enough(test: Row) -> str:
    return "too few" if test["note"] else cells.signed(test, "difference")


def _key(test: Row) -> tuple[str, str, str]:
    return test["group"], test["first"], test["second"]


def _between(test: Row, names: dict[str, str]) -> str:
    return f"{names[test['second']]} − {names[test['first']]}"

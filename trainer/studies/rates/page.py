"""The page for the rates of constructions in corpora. Its opening sentences say no more than the tests do."""

import pandas as pd

from trainer.corpora.items import ALL
from trainer.reporting import cells, plots, specs
from trainer.reporting.page import EXAMPLES, Folds, Page, Row, Section, Table
from trainer.reporting.specs import CI, Template, fill, rows_of, select
from trainer.runs.run import Run
from trainer.stats.estimates import ALPHA, FEW
from trainer.stats.inference import MOST_CROSSED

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
_MOST_NAMED = 3
_EXAMPLE_LENGTH = 60  # characters


def page(run: Run) -> Page:
    fixed = run.record.facts["fixed"]
    all_rates = _shown(run, "rates")
    is_whole = all_rates["group"] == ALL
    is_fixed = all_rates["construction"].isin(fixed)
    rates = all_rates[is_whole & ~is_fixed]
    tests = select(_shown(run, "contrasts"), analysis=("rates", "orders"))
    varying_tests = tests[~tests["group"].isin(fixed)]
    pulls = _shown(run, "pull").dropna(subset="pull")
    ranked = select(pulls, kind=ALL).sort_values("pull", ascending=False)
    are_many = all_rates["data"].nunique() > MOST_CROSSED

    points = specs.points(ranked, "pull", "{data}", "against {reference}")
    panel = plots.ForestPanel("Pull towards English, in log-odds", points, null=0)
    sections = [
        *specs.forest("pull", "Pull towards English", [panel], "Right of the grey line, English order is more common."),
        _pull_table(run, "pull", "Pull towards English", ranked),
        _rate_table(run, "rates", "Share of the English-like form", rates, detail=are_many),
        *_rate_plot(rates, are_many),
        _differences(run, varying_tests, detail=are_many),
        *_examples(run, list(rates["construction"].unique())),
        *_words(run, varying_tests),
        *_parser_table(run),
        _pull_table(run, "pull_parts", "Pull in each order and group", pulls[pulls["kind"] != ALL]),
        _rate_table(run, "fixed", "Orders that are fixed or rare", all_rates[is_whole & is_fixed]),
        _rate_table(run, "groups", "Shares in each group", all_rates[~is_whole & ~is_fixed]),
    ]

    units = run.record.facts["resampled"]
    cautions = []
    if len(tests):
        finding = _of_differences(tests, all_rates[is_whole], units)
        cautions.append(_GENRE if units == "sentences" else _ONE_VERSION)
    else:
        finding = _of_one_corpus(rates)
    if len(ranked):
        one_by_one = f"Taken one by one, {finding[0].lower()}{finding[1:]}"
        finding = " ".join([_of_pulls(ranked), *_of_leading_orders(pulls), one_by_one])
    if run.record.facts["parsed"]:
        cautions.append(_parser_caution(run))
    question = "How often does a text take the English-like form?"
    if len(tests):
        question = "Does one text take English-like forms more often than another?"
    methods = _methods(units, is_compared=bool(len(tests)), has_pull=bool(len(ranked)))
    return Page("Rates of constructions", finding, sections, cautions, question=question, methods=methods)


def _methods(units: str, is_compared: bool, has_pull: bool) -> str:
    sentences = [
        "We counted each site of a construction in the dependency trees. A rate is the share in the English-like form, "
        f"with Wilson's 95% interval, clustered by {units}."
    ]
    if is_compared:
        test = "a score test" if units == "sentences" else f"a paired bootstrap over {units}"
        sentences.append(f"Two corpora were compared by {test}, with Holm's correction.")
    if has_pull:
        sentences.append(
            "A text's pull towards English is its difference from the reference in the log-odds of English order, "
            f"averaged over the orders that vary there. An order with under {FEW} sites is left out, unless all are. "
            "Its interval is a bootstrap's, with Woolf's variance added for a form that is seen once or never."
        )
    return " ".join(sentences)


def _examples(run: Run, constructions: list[str]) -> list[Section]:
    """Returns a short sentence in the English-like form of each construction."""
    if "sites" not in run.tables:
        return []
    sites = select(_shown(run, "sites"), construction=tuple(constructions), form="english")
    by_length = sites.sort_values("text", key=lambda texts: (texts.str.len() - _EXAMPLE_LENGTH).abs(), kind="stable")
    columns = {"construction": "{construction}", "corpus": "{data}", "sentence": "{text}"}
    first = by_length.drop_duplicates("construction").head(_MOST_NAMED + 2)
    return [specs.table(EXAMPLES, "Some English-like sites", first, columns, detail=True)]


def _shown(run: Run, table: str) -> pd.DataFrame:
    """Returns a table with each corpus under its short name."""
    names = cells.short_names(run.tables["rates"]["data"].unique())
    return specs.renamed(run.tables[table], names, ["data", "reference", "first", "second"])


def _of_pulls(pulls: pd.DataFrame) -> str:
    readings = {
        "accent": "English order is more common",
        "reverse": "English order is less common",
        "absent": f"there is no pull of {pulls['smallest_effect'].iloc[0]:g} or more",
        "inconclusive": "the pull is inconclusive",
    }
    clauses = []
    for conclusion, reading in readings.items():
        rows = rows_of(pulls.sort_values("pull", key=abs, ascending=False, kind="stable"), conclusion=conclusion)
        named = ", ".join(fill("{data} ({pull:signed})", row) for row in rows[:_MOST_NAMED])
        if len(rows) > _MOST_NAMED:
            most = f", most of all in {named}" if conclusion in ("accent", "reverse") else ""
            named = f"{len(rows)} corpora{most}"
        if rows:
            clauses.append(f"{reading} in {named}")
    return f"Against {pulls['reference'].iloc[0]}, over the orders together and in log-odds: {'; '.join(clauses)}."


def _of_leading_orders(pulls: pd.DataFrame) -> list[str]:
    """Returns a sentence for each clear pull that is mostly one order's, as a habit of annotation could make it."""
    sentences = []
    for whole in rows_of(pulls, kind=ALL, conclusion=("accent", "reverse")):
        orders = select(pulls, kind="order", data=whole["data"], scope=tuple(whole["orders"].split()))
        shares = orders.set_index("scope")["pull"] / (whole["pull"] * whole["n_cells"])
        if whole["n_cells"] > 2 and shares.max() > 0.5:
            sentences.append(f"Over half of the pull in {whole['data']} comes from one order, {shares.idxmax()}.")
    return sentences[:_MOST_NAMED]


def _of_one_corpus(rates: pd.DataFrame) -> str:
    shares = [fill("{rate:.1%} for {construction}", row) for row in rows_of(rates[rates["sentences"] >= FEW])]
    if not shares:
        return f"No construction stands in {FEW} sentences, which is too few to give a rate."
    return f"The English-like share in {rates['data'].iloc[0]} is {', '.join(shares)}."


def _of_differences(tests: pd.DataFrame, rates: pd.DataFrame, units: str) -> str:
    """`units` names what the tests resample: sentences, lines or documents."""
    if set(tests["difference"].dropna()) == {0}:
        return "No share differs at all between the corpora."
    sound = select(tests, note="")
    if sound.empty:
        return (
            f"There are too few {units} to compare the corpora: no construction stands in {FEW} distinct ones of each."
        )

    clear = sound[sound["p_adjusted"] < ALPHA].sort_values("p", kind="stable")
    count = f"The English-like share differs in {len(clear) or 'none'} of {len(sound)} comparison(s) (Holm p < .05)"
    if clear.empty:
        return f"{count}."
    rate_of = rates.set_index(["data", "construction"])["rate"].to_dict()
    examples = []
    for row in rows_of(clear.head(_MOST_NAMED)):
        sides = [f"{rate_of[row[side], row['group']]:.1%} in {row[side]}" for side in ("second", "first")]
        shares = " against ".join(sides)
        unpaired = rate_of[row["second"], row["group"]] - rate_of[row["first"], row["group"]]
        if abs(unpaired - row["difference"]) > 0.005:  # one of them lacks some lines
            shares = (
                f"by {100 * row['difference']:+.1f} points in {row['second']}, on the lines that {row['first']} has too"
            )
        examples.append(f"{row['group']}, {shares}")
    such_as = ", such as" if len(clear) > _MOST_NAMED else ""
    return f"{count}{such_as}: {'; '.join(examples)}."


def _pull_table(run: Run, name: str, title: str, pulls: pd.DataFrame) -> Table:
    columns: dict[str, Template] = {
        "corpus": "{data}",
        "in": "{scope:part}",
        f"pull {CI}": "{pull:signed}",
        "p adj.": "{p_adjusted:p}",
        "conclusion": "{conclusion}",
        "note": lambda row: "too few to tell" if row["n_units"] < FEW else "",
    }
    orders = ", ".join(dict.fromkeys(order for row in rows_of(pulls) for order in row["orders"].split()))
    note = (
        "The mean difference from the reference in the log-odds of English order, over the orders that vary there: "
        f"{orders}. Intervals resample {run.record.facts['resampled']}. Only p has Holm's correction."
    )
    return specs.table(name, title, pulls, columns, note, detail=name != "pull")


def _rate_table(run: Run, name: str, title: str, rates: pd.DataFrame, detail: bool = True) -> Table:
    forms = {key: form for key, form in run.record.facts["english_forms"].items() if key in set(rates["construction"])}
    rates = rates.sort_values("construction", key=lambda names: names.map(list(forms).index), kind="stable")
    columns = {
        "construction": "{construction}",
        "group": "{group:part}",
        "corpus": "{data}",
        "sites": "{n:,}",
        f"English-like {CI}": "{rate:interval}",
    }
    meanings = "; ".join(f"{key}, {form}" for key, form in forms.items())
    unit = run.record.facts["resampled"].removesuffix("s")
    note = f"The English-like forms: {meanings}. Wilson's intervals allow for several sites in one {unit}."
    if unit != "sentence":
        note += " A share is of all of a corpus's lines, and a difference only of those that both corpora have."
    return specs.table(name, title, rates, columns, note, detail)


def _rate_plot(rates: pd.DataFrame, are_many: bool) -> list[Section]:
    """Many corpora cannot each have a colour, so then each construction has a panel."""
    if are_many:
        panels = [
            plots.ForestPanel(str(name), specs.points(rows, "rate", "{data}", "English-like share"))
            for name, rows in rates.groupby("construction", sort=False)
        ]
    else:
        points = specs.points(rates, "rate", "{construction}", "{data}")
        panels = [plots.ForestPanel("Share of the English-like form", points)]
    return specs.forest("rates", "Rates by corpus", panels)


def _differences(run: Run, tests: pd.DataFrame, detail: bool) -> Table:
    by_word = {
        (row["group"], row["first"], row["second"]): "too few" if row["note"] else fill("{difference:signed}", row)
        for row in rows_of(_shown(run, "contrasts"), analysis="word_constant")
    }
    columns: dict[str, Template] = {
        "construction": "{group}",
        "corpora": "{second} − {first}",
        **specs.CONTRAST,
        "word held constant": lambda row: by_word.get((row["group"], row["first"], row["second"]), ""),
    }
    resampled = run.record.facts["resampled"]
    note = "Score tests" if resampled == "sentences" else f"Paired, by a bootstrap over {resampled}"
    note += ". Holm's correction is for p alone, and takes the language's constructions and the orders apart."
    if by_word:
        note += " With the word held constant, the difference is a log odds ratio within each adjective or verb."
    return specs.table("differences", "Differences between corpora", tests, columns, note, detail)


def _words(run: Run, tests: pd.DataFrame) -> list[Section]:
    if "lemmas" not in run.tables:
        return []
    lemmas = _shown(run, "lemmas")
    clearest = tests.dropna(subset="p").sort_values("p", kind="stable").head(_MOST_FOLDS)
    folds = []
    for number, test in enumerate(rows_of(clearest), 1):
        columns: dict[str, Template] = {
            "word": "{lemma}",
            "adds, in points": lambda row: f"{100 * row['contribution']:+.2f}",
            f"in {test['second']}": "{second_english:,} of {second_n:,}",
            f"in {test['first']}": "{first_english:,} of {first_n:,}",
        }
        title = f"{test['group']}, {test['second']} − {test['first']}: {100 * test['difference']:+.1f} points"
        rows = select(lemmas, construction=test["group"], first=test["first"], second=test["second"])
        folds.append(specs.table(f"words-{number}", title, rows, columns))
    note = (
        "The clearest differences first. Each word has its English-like sites, of all its sites. A word that always "
        "takes one form adds to a difference just by being used more. sites.csv has every sentence."
    )
    return [Folds("The words behind a difference", folds, note)] if folds else []


def _parser_table(run: Run) -> list[Section]:
    if "parser_errors" not in run.tables:
        return []
    errors = run.tables["parser_errors"].copy()
    errors[["gold_rate", "parsed_rate", "difference"]] *= 100
    columns = {
        "construction": "{construction}",
        "gold sites": "{gold_n:,}",
        "gold": "{gold_rate:.1f}",
        "parsed": "{parsed_rate:.1f}",
        "moved by": "{difference:+.1f}",
    }
    title = "English-like share, in percent, by gold trees and by the parser's"
    return [specs.table("parser_errors", title, errors, columns, detail=True)]


def _parser_caution(run: Run) -> str:
    errors = run.tables.get("parser_errors", pd.DataFrame(columns=["gold_n"]))
    rows = rows_of(errors[errors["gold_n"] >= FEW])
    if not rows:
        return _UNMEASURED
    worst: Row = max(rows, key=lambda row: abs(row["difference"]))
    return (
        f"On the gold treebank, the parser's errors move a rate by up to {100 * abs(worst['difference']):.1f} points "
        f"({worst['construction']}). They move a difference too, where it errs more in one corpus."
    )

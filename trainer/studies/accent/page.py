"""The page for the accent study."""

import pandas as pd

from trainer.corpora.items import CONTROL, ENGLISH, OTHER
from trainer.pairs.margins import PAIR_SCORES
from trainer.reporting import cells, plots
from trainer.reporting.page import Page, Row, Section, Table
from trainer.reporting.rows import INTERVAL, contrast_cells, counts_table, forest_section, noted, point, rows_of
from trainer.runs.run import Run
from trainer.stats.estimates import TOO_FEW
from trainer.studies.accent.finding import finding, has_enough
from trainer.studies.accent.verdict_page import verdict_sections
from trainer.studies.sections import shaded_section

_SIDE_NAMES = {
    "pronoun": {ENGLISH: "pronoun", OTHER: "none", CONTROL: "adverb"},
    "order": {ENGLISH: "English-like", OTHER: "other", CONTROL: "control"},
}
_TESTS = "Intervals are over source sentences. Only p has Holm's correction."
_LIMITS = (
    "A difference is an English accent only if the reference has learnt no English. Two real models also differ in "
    "corpus, genre and tokenizer, and noise is only one way to be weaker."
)
_SHADED_PAIRS = 2


def page(run: Run) -> Page:
    contrasts, shares, ratios = (run.tables[name] for name in ("contrasts", "pairs", "ratios"))
    names, kinds = run.names, run.record.facts["constructions"]
    kind = contrasts["group"].map(
        lambda group: kinds[max((n for n in kinds if f"{group}/".startswith(f"{n}/")), key=len)]
    )
    of_pairs, top = contrasts["analysis"] != "corpus_ratio", contrasts["tier"] != "breakdown"
    orders, presences = (contrasts[of_pairs & top & (kind == name)] for name in ("order", "presence"))
    pairs = run.tables["matched_pairs"]
    shortest = pairs.assign(length=pairs["english"].map(lambda text: len(str(text)))).sort_values("length")
    shown = list(shortest.groupby("construction").head(_SHADED_PAIRS).sort_index()["item_id"])
    sections = [
        *verdict_sections(run),
        _directions_table(orders, names),
        *_forest(orders, presences, ratios, names),
        *shaded_section(run.tables["words"], names, run.tables["scores"], shown),
        _ratio_table(ratios, names, detail=len(shares) > 0),
        _preference_table("order", "Word order: English-like minus the other", orders, shares, names),
        _preference_table("pronoun", "The pronoun's benefit, beside a neutral adverb", presences, shares, names),
        _accent_table("accent", pd.concat([contrasts[~of_pairs], orders]), names),
        _accent_table("pronoun_accent", presences, names),
        _preference_table("breakdown", "By person and by place in the sentence", contrasts[~top], shares, names),
        _accent_table("breakdown_accent", contrasts[~top], names),
        counts_table(run.record.counts),
    ]
    cautions = [_LIMITS] if len(run.models) > 1 else []
    failure = "" if len(shares) else "No pair was scored, so there is no preference and no verdict."
    return Page("English accent", finding(run), sections, cautions, failure=failure)


def _group(row: Row) -> str:
    return str(row["group"]).replace("/", ", ").replace("_english", " English")


def _preferences(tests: pd.DataFrame) -> pd.DataFrame:
    """Returns each model's preferences for the English-like form over the other, with no control."""
    return tests[(tests["analysis"] == "preference") & (tests["first"] == OTHER) & (tests["second"] == ENGLISH)]


def _directions_table(orders: pd.DataFrame, names: dict[str, str]) -> Table:
    """Returns the preferences of the constructions whose directions are too small to be pooled."""
    tests = _preferences(orders[orders["method"].isin(PAIR_SCORES)])
    pooled = tests.loc[tests["tier"] == "main", "group"]
    rows = [
        {"pairs": _group(row), "model": names[row["model"]], "n": f"{row['n']:,}"}
        | {f"preference, in nats {INTERVAL}": cells.estimate(row, "difference")}
        for row in rows_of(tests, tier="direction")
        if row["group"].rpartition("/")[0] not in set(pooled)
    ]
    note = "A model favours any original over its edit, so one direction alone cannot show a taste for a form."
    return Table("directions", "Each direction of edit alone", rows, note)


def _forest(
    orders: pd.DataFrame, presences: pd.DataFrame, ratios: pd.DataFrame, names: dict[str, str]
) -> list[Section]:
    def points(rows: list[Row], column: str = "difference") -> list[plots.Point]:
        return [point(row, _group(row), names[row["model"]], column) for row in rows]

    benefit = rows_of(presences, analysis="preference", method="target", first=OTHER, second=ENGLISH)
    panels = [
        plots.ForestPanel("Corpus ratio in natural sentences", points(rows_of(ratios), "ratio"), null=1, log=True),
        *(
            plots.ForestPanel(f"Matched pairs: preference, in nats ({method})", points(rows_of(part)), null=0)
            for method, part in _preferences(orders).groupby("method", sort=False)
        ),
        plots.ForestPanel("Matched pairs: the pronoun's benefit to its verb, in nats", points(benefit), null=0),
    ]
    note = "Right of the grey line is English-like. Lines are 95% intervals."
    if {"main", "direction"} <= {*orders["tier"], *presences["tier"]}:
        note += " A model favours an original over its edit, so a row with no direction weighs the two equally."
    return forest_section("accent", "Preference for the English-like form", panels, note)


def _ratio_table(ratios: pd.DataFrame, names: dict[str, str], detail: bool) -> Table:
    rows = [
        {
            "construction": row["group"],
            "model": names[row["model"]],
            "English-like": f"{row['n_english']:,}",
            "other": f"{row['n_other']:,}",
            f"ratio {INTERVAL}": cells.estimate(row, "ratio"),
            "note": "" if has_enough(row) else TOO_FEW,
        }
        for row in rows_of(ratios)
    ]
    note = "The masked word's mean probability in natural English-like sentences, over its mean in the others."
    return Table("corpus_ratio", "Corpus ratio", rows, note, detail)


def _preference_table(name: str, title: str, tests: pd.DataFrame, shares: pd.DataFrame, names: dict[str, str]) -> Table:
    won = {(row["model"], row["group"], row["method"]): row["accuracy"] for row in rows_of(shares)}
    rows, sides = [], _SIDE_NAMES.get(name) if name == "pronoun" or (tests["second"] == CONTROL).any() else None
    for row in rows_of(tests, analysis="preference"):
        plain = (row["first"], row["second"]) == (OTHER, ENGLISH)
        if name == "breakdown" and not plain:
            continue
        rows.append(
            {
                "pairs": _group(row),
                "score": row["method"],
                "contrast": f"{sides[row['second']]} − {sides[row['first']]}" if sides else "",
                "model": names[row["model"]],
                "share won": cells.fixed(won[row["model"], row["group"], row["method"]], 2) if plain else "",
            }
            | contrast_cells(row, "nats")
        )
    note = _TESTS
    if name == "pronoun":
        note = f"Target is the finite verb, so it also measures skill at agreement. {note}"
    return Table(name, title, rows, noted(note, tests), detail=True)


def _accent_table(name: str, tests: pd.DataFrame, names: dict[str, str]) -> Table:
    measures = {"corpus_ratio": "corpus ratio", "accent": "mean {}", "accent_share": "share won, {}"}
    rows = [
        {
            "items": _group(row),
            "measure": measures[row["analysis"]].format(row["method"]),
            "models": f"{names[row['model']]} − {names[row['reference']]}",
        }
        | contrast_cells(row)
        for row in rows_of(tests, analysis=tuple(measures))
        if CONTROL not in (row["first"], row["second"])
    ]
    titles = {"pronoun_accent": ": the pronoun's benefit", "breakdown_accent": ", by person and by place"}
    title = f"Against the reference model{titles.get(name, '')}"
    return Table(name, title, rows, noted(_TESTS, tests), detail=True)

"""The page for the accent study."""

import pandas as pd

from trainer.reporting import cells, parts, plots
from trainer.reporting.page import Page, Section, Table
from trainer.reporting.parts import INTERVAL, Row, rows_of
from trainer.runs.run import Run
from trainer.stats.inference import FEW, TOO_FEW
from trainer.studies.accent.finding import finding
from trainer.studies.accent.material import CONTROL, ENGLISH, OTHER
from trainer.studies.accent.verdict_sections import verdict_sections

_MEASURES = {
    (OTHER, ENGLISH): "pronoun − none",
    (OTHER, CONTROL): "adverb − none",
    (CONTROL, ENGLISH): "pronoun − adverb",
}
_TESTS = "Intervals are from a bootstrap over source sentences. Only p has Holm's correction."
_LIMITS = (
    "A difference is an accent only if the reference is monolingual. Two real models also differ in corpus, genre "
    "and tokenizer, and noise is only one way to be weaker."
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
        *_forest(orders, presences, ratios, names),
        *parts.shaded(run.tables["words"], names, run.tables["scores"], shown),
        _ratio_table(ratios, names),
        _preference_table("order", "Word order: English-like minus the other", orders, shares, names),
        _preference_table("pronoun", "The pronoun's benefit, beside a neutral adverb", presences, shares, names),
        _accent_table("accent", pd.concat([contrasts[~of_pairs], orders]), names),
        _accent_table("pronoun_accent", presences, names),
        _preference_table("breakdown", "By person and by place in the sentence", contrasts[~top], shares, names),
        _accent_table("breakdown_accent", contrasts[~top], names),
        parts.counts_table(run.record.counts),
    ]
    cautions = [_LIMITS] * (len(run.models) > 1)
    return Page("English accent", finding(run), sections, cautions)


def _group(row: Row) -> str:
    return str(row["group"]).replace("/", ", ").replace("_english", " English")


def _forest(
    orders: pd.DataFrame, presences: pd.DataFrame, ratios: pd.DataFrame, names: dict[str, str]
) -> list[Section]:
    def points(rows: list[Row], column: str = "difference") -> list[plots.Point]:
        return [parts.point(row, _group(row), names[row["model"]], column) for row in rows]

    benefit = rows_of(presences, analysis="preference", method="target", first=OTHER, second=ENGLISH)
    panels = [
        plots.ForestPanel("Corpus ratio in natural sentences", points(rows_of(ratios), "ratio"), null=1, log=True),
        *(
            plots.ForestPanel(f"Matched pairs: preference, in nats ({method})", points(rows_of(part)), null=0)
            for method, part in orders[orders["analysis"] == "preference"].groupby("method", sort=False)
        ),
        plots.ForestPanel("Matched pairs: the pronoun's benefit to its verb, in nats", points(benefit), null=0),
    ]
    note = (
        "Right of the grey line is English-like. Lines are 95% intervals. A model favours an original over its "
        "edit, so a row with no direction weighs the two directions of edit equally."
    )
    return parts.forest("accent", "Preference for the English-like form", panels, note)


def _ratio_table(ratios: pd.DataFrame, names: dict[str, str]) -> Table:
    rows = [
        {
            "construction": row["group"],
            "model": names[row["model"]],
            "English-like": f"{row['n_english']:,}",
            "other": f"{row['n_other']:,}",
            f"ratio {INTERVAL}": cells.estimate(row, "ratio"),
            "note": TOO_FEW if min(row["n_english"], row["n_other"]) < FEW else "",
        }
        for row in rows_of(ratios)
    ]
    note = "The masked word's mean probability in natural English-like sentences, over its mean in the others."
    return Table("corpus_ratio", "Corpus ratio", rows, note, detail=True)


def _preference_table(name: str, title: str, tests: pd.DataFrame, shares: pd.DataFrame, names: dict[str, str]) -> Table:
    won = {(row["model"], row["group"], row["method"]): row for row in rows_of(shares)}
    rows = []
    for row in rows_of(tests, analysis="preference"):
        plain = (row["first"], row["second"]) == (OTHER, ENGLISH)
        if name == "breakdown" and not plain:
            continue
        share = won[row["model"], row["group"], row["method"]]
        rows.append(
            {
                "pairs": _group(row),
                "score": row["method"],
                "contrast": _MEASURES[row["first"], row["second"]] if name == "pronoun" else "",
                "model": names[row["model"]],
                "share won": cells.fixed(share["accuracy"], 2) if plain else "",
            }
            | parts.test_cells(row, "nats")
        )
    note = _TESTS
    if name == "pronoun":
        note = f"Target is the finite verb, so it also measures skill at agreement. {note}"
    return Table(name, title, rows, parts.noted(note, tests), detail=True)


def _accent_table(name: str, tests: pd.DataFrame, names: dict[str, str]) -> Table:
    measures = {"corpus_ratio": "corpus ratio", "accent": "mean {}", "accent_share": "share won, {}"}
    rows = [
        {
            "items": _group(row),
            "measure": measures[row["analysis"]].format(row["method"]),
            "models": f"{names[row['model']]} − {names[row['reference']]}",
        }
        | parts.test_cells(row)
        for row in rows_of(tests, analysis=tuple(measures))
        if CONTROL not in (row["first"], row["second"])
    ]
    titles = {"pronoun_accent": ": the pronoun's benefit", "breakdown_accent": ", by person and by place"}
    title = f"Against the reference model{titles.get(name, '')}"
    return Table(name, title, rows, parts.noted(_TESTS, tests), detail=True)

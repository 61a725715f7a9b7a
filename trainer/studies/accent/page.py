"""The page for the accent study."""

import math

import pandas as pd

from trainer.corpora.items import CONTROL, ENGLISH, OTHER
from trainer.reporting import cells, plots
from trainer.reporting.page import Page, Plot, Row, Section, Table
from trainer.reporting.rows import INTERVAL, contrast_cells, counts_table, forest_section, noted, point, rows_of
from trainer.runs.run import Run
from trainer.stats.inference import FEW, TOO_FEW
from trainer.studies.accent.finding import finding, form
from trainer.studies.sections import shaded_section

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
_MOST_PANELS = 6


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
        *_verdict_sections(run),
        *_forest(orders, presences, ratios, names),
        *shaded_section(run.tables["words"], names, run.tables["scores"], shown),
        _ratio_table(ratios, names),
        _preference_table("order", "Word order: English-like minus the other", orders, shares, names),
        _preference_table("pronoun", "The pronoun's benefit, beside a neutral adverb", presences, shares, names),
        _accent_table("accent", pd.concat([contrasts[~of_pairs], orders]), names),
        _accent_table("pronoun_accent", presences, names),
        _preference_table("breakdown", "By person and by place in the sentence", contrasts[~top], shares, names),
        _accent_table("breakdown_accent", contrasts[~top], names),
        counts_table(run.record.counts),
    ]
    cautions = [_LIMITS] if len(run.models) > 1 else []
    return Page("English accent", finding(run), sections, cautions)


def _group(row: Row) -> str:
    return str(row["group"]).replace("/", ", ").replace("_english", " English")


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
            for method, part in orders[orders["analysis"] == "preference"].groupby("method", sort=False)
        ),
        plots.ForestPanel("Matched pairs: the pronoun's benefit to its verb, in nats", points(benefit), null=0),
    ]
    note = (
        "Right of the grey line is English-like. Lines are 95% intervals. A model favours an original over its "
        "edit, so a row with no direction weighs the two directions of edit equally."
    )
    return forest_section("accent", "Preference for the English-like form", panels, note)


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


def _verdict_sections(run: Run) -> list[Section]:
    if "verdicts" not in run.tables:
        return []
    sections = [*_skill_plot(run), _verdict_table(run, "verdicts", "Verdicts")]
    if "origins" in run.tables:
        sections.append(_verdict_table(run, "origins", "Verdicts by the origin of the sentences"))
    return [*sections, _skill_table(run)]


def _label(run: Run, row: pd.Series | dict) -> str:
    return f"noisy copies of {run.names[row['copy_of']]}" if row["copy_of"] else run.names[row["model"]]


def _skill_plot(run: Run) -> list[Section]:
    skill = run.tables["skill"].dropna(subset=["log_prob_per_character", "preference"])
    judged = run.tables["verdicts"].query("verdict != 'too_few'")["construction"]
    panels = []
    for (name, method), part in (skill[skill["construction"].isin(judged)] if len(judged) else skill).groupby(
        ["construction", "method"], sort=False
    ):
        spots = [
            plots.Spot(
                _label(run, row),
                row["log_prob_per_character"],
                row["preference"],
                row["ci_low"],
                row["ci_high"],
                bool(row["copy_of"]),
            )
            for row in rows_of(part)
        ]
        rate, is_ratio = part["corpus_rate"].iloc[0], method == "corpus_ratio"
        level = {} if is_ratio or not 0 < rate < 1 else {f"the corpus: {rate:.0%}": math.log(rate / (1 - rate))}
        title = form(run, str(name)) + (f" (the corpus: {rate:.0%})" if is_ratio else "")
        y_label = "corpus ratio" if is_ratio else f"preference, in nats ({method})"
        panels.append(
            plots.ScatterPanel(title, "skill: log-probability per character", y_label, spots, level, is_ratio)
        )
    note = (
        "Higher is more English-like, and further right is more skilled. A model with an accent stands above the "
        "noisy copies of equal skill. A dashed line is the corpus's own share of the English-like form, as log-odds. "
        "Bars are each model's own 95% interval; the verdict rests on paired differences, which are tighter."
    )
    return [Plot("skill", "Preference against skill", plots.scatter(panels[:_MOST_PANELS]), note)] if panels else []


def _verdict_table(run: Run, name: str, title: str) -> Table:
    rows = []
    for row in rows_of(run.tables[name]):
        controlled = row["controlled"], row["controlled_ci_low"], row["controlled_ci_high"]
        tested = math.isfinite(row["p_adjusted"])
        rows.append(
            {
                "construction": row["construction"],
                "origin": row.get("origin", ""),
                "models": f"{run.names[row['model']]} − {run.names[row['reference']]}",
                "n": f"{row['n']:,}",
                f"difference {INTERVAL}": cells.estimate(row, "difference") if tested else "",
                "p adj.": cells.p_value(row["p_adjusted"]) if tested else "",
                f"controlled {INTERVAL}": cells.with_interval(*controlled) if row["control"] else "",
                "detectable": cells.number(row["detectable"]) if tested else "",
                "verdict": row["verdict"],
            }
        )
    note = (
        "Controlled: noisy copies of the better model, as weak as the other, take its place. Detectable: the smallest "
        "plain difference that this run would find four times in five."
    )
    return Table(name, title, rows, note, detail=name == "origins")


def _skill_table(run: Run) -> Table:
    rows = [
        {
            "construction": row["construction"],
            "model": f"{run.names[row['copy_of']]}, R = {row['model'].split(':')[1]}, copy {row['copy']:.0f}"
            if row["copy_of"]
            else run.names[row["model"]],
            "skill": cells.fixed(row["log_prob_per_character"], 3),
            "AUC": cells.fixed(row["auc"], 3) if math.isfinite(row["auc"]) else "",
            f"preference {INTERVAL}": cells.estimate(row, "preference"),
        }
        for row in rows_of(run.tables["skill"])
    ]
    note = (
        "Skill is the log-probability per character of the originals' windows. AUC: how well margins find the original."
    )
    return Table("skill", "Skill", rows, note, detail=len(run.models) > 1)

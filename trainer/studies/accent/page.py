"""The page for the accent study."""

import math

import pandas as pd

from trainer.corpora.items import CONTROL, ENGLISH, OTHER
from trainer.pairs.margins import PAIR_SCORES
from trainer.reporting import plots, specs
from trainer.reporting.page import Page, Plot, Row, Section, Table
from trainer.reporting.references import cite
from trainer.reporting.specs import CI, CONTRAST, Template, fill, rows_of, select
from trainer.runs.description import listed
from trainer.runs.run import Run
from trainer.stats.estimates import note_if_few
from trainer.studies.accent.finding import finding
from trainer.studies.sections import shaded_section
from trainer.studies.wording import of_scores

_TESTS = "Intervals are over source sentences. Only p has Holm's correction."
_LIMITS = (
    "A difference is an English accent only if the reference has learnt no English. Two real models also differ in "
    "corpus, genre and tokenizer, and noise is only one way to be weaker."
)
_SHADED_PAIRS = 2
_MOST_PANELS = 6


def _if_tested(template: str) -> Template:
    return lambda row: fill(template, row) if math.isfinite(row["p_adjusted"]) else ""


CONCLUSION_COLUMNS: dict[str, Template] = {
    "construction": "{construction}",
    "origin": "{origin}",
    "models": "{model} − {reference}",
    "n": "{n:,}",
    "in": lambda row: fill(_if_tested("ratio" if row["method"] == "corpus_ratio" else "nats"), row),
    f"difference {CI}": _if_tested("{difference:interval}"),
    "p adj.": "{p_adjusted:p}",
    f"controlled {CI}": lambda row: fill("{controlled:interval}", row) if row["control"] else "",
    "detectable": _if_tested("{detectable:number}"),
    "conclusion": "{conclusion}",
    "reason": "{reason}",
}


def page(run: Run) -> Page:
    tests = _tests(run)
    of_pairs = tests[(tests["analysis"] != "corpus_ratio") & (tests["tier"] != "breakdown")]
    orders = select(of_pairs, kind="order")
    pronouns = select(of_pairs, kind="presence")
    breakdown = select(tests, tier="breakdown")
    has_pairs = len(run.tables["pairs"]) > 0
    against_reference = "Against the reference model"
    sections = [
        *(_conclusion_sections(run) if "verdicts" in run.tables else []),
        _originals_table(orders),
        *_forest(orders, pronouns, run.shown("ratios")),
        *shaded_section(run, _shortest_pairs(run)),
        _ratio_table(run, detail=has_pairs),
        _preference_table("order", "Word order: English-like minus the other", orders),
        _preference_table("pronoun", "The pronoun's benefit, beside a neutral adverb", pronouns),
        _accent_table("accent", against_reference, pd.concat([select(tests, analysis="corpus_ratio"), orders])),
        _accent_table("pronoun_accent", f"{against_reference}: the pronoun's benefit", pronouns),
        _preference_table("breakdown", "By person and by place in the sentence", _plain(breakdown)),
        _accent_table("breakdown_accent", f"{against_reference}, by person and by place", breakdown),
    ]
    cautions = [_LIMITS] if len(run.models) > 1 else []
    failure = "" if has_pairs else "No pair was scored, so there is no preference and no conclusion."
    forms = listed(dict.fromkeys(run.record.facts.get("english_forms", {}).values())) or "the English-like form"
    return Page(
        title="English accent",
        question=f"Does a model favour {forms}{', more than its reference does' if len(run.models) > 1 else ''}?",
        finding=finding(run),
        sections=sections,
        cautions=cautions,
        methods=_methods(run),
        failure=failure,
    )


def _methods(run: Run) -> str:
    sentences = [
        f"We scored {len(run.tables['matched_pairs']):,} pairs, each a sentence in an English-like form and another.",
        of_scores(run),
        "A model's preference is its mean score for the English-like form less the other's, with a 95% t interval "
        "that is clustered by source sentence.",
    ]
    if "original" in run.tables["matched_pairs"]:
        sentences.append("The pairs that were written in either form weigh the same, or else are reported apart.")
    if len(run.tables["ratios"]):
        sentences.append(
            "The corpus ratio is a masked word's mean probability in natural English-like sentences, over that in the "
            f"others {cite('papadimitriou2023')}, with a bootstrap interval."
        )
    if len(run.tables.get("verdicts", ())):
        conclusions = run.tables["verdicts"]
        units = conclusions["method"].map(lambda method: "in a ratio" if method == "corpus_ratio" else "nats a pair")
        smallest = listed((conclusions["smallest_effect"].map("{:g} ".format) + units).unique())
        sentences.append(
            f"Each model was compared with {run.record.facts['reference']}, with Holm's correction. Where the two "
            "differ in skill, a significant difference was held against noisy copies of the better, made as weak as "
            f"the other. The smallest effect of interest was {smallest}."
        )
    return " ".join(sentences)


def _tests(run: Run) -> pd.DataFrame:
    """Returns contrasts.csv, with each row's `kind` of construction, its share of pairs `won`, and a `label`."""
    kinds = run.record.facts["constructions"]
    longest_first = sorted(kinds, key=len, reverse=True)

    def kind_of(group: str) -> str:
        return str(kinds[next(name for name in longest_first if f"{group}/".startswith(f"{name}/"))])

    shares = run.shown("pairs")[["model", "group", "method", "accuracy"]].assign(first=OTHER, second=ENGLISH)
    tests = run.shown("contrasts").merge(shares.rename(columns={"accuracy": "won"}), how="left")
    labels = tests["group"].str.replace("/original_english", ", English-like original")
    labels = labels.str.replace("/original_other", ", other original").str.replace("/", ", ")
    return tests.assign(kind=tests["group"].map(kind_of), label=labels)


def _plain(tests: pd.DataFrame) -> pd.DataFrame:
    """Returns each model's preferences for the English-like form over the other, with no control."""
    return select(tests, analysis="preference", first=OTHER, second=ENGLISH)


def _shortest_pairs(run: Run) -> pd.Series:
    pairs = run.tables["matched_pairs"]
    by_length = pairs.sort_values(ENGLISH, key=lambda texts: texts.str.len(), kind="stable")
    return by_length.groupby("construction").head(_SHADED_PAIRS)["item_id"]


def _conclusion_sections(run: Run) -> list[Section]:
    # A preference is shown only where both originals have enough pairs to be pooled.
    skill = run.shown("skill")
    pooled = select(run.tables["contrasts"], analysis="preference", tier="main")["group"]
    stands_alone = (skill["method"] != "corpus_ratio") & ~skill["construction"].isin(pooled)
    skill.loc[stands_alone, ["preference", "ci_low", "ci_high"]] = math.nan

    sections = [*_skill_plot(run, skill), _conclusion_table(run, "verdicts", "Conclusions")]
    if "origins" in run.tables:
        sections.append(_conclusion_table(run, "origins", "Conclusions by the origin of the sentences"))
    return [*sections, _skill_table(skill, detail=len(run.models) > 1 or stands_alone.any())]


def _conclusion_table(run: Run, name: str, title: str) -> Table:
    rows = run.shown(name)
    notes = []
    if (rows["control"] != "").any():
        notes.append("Controlled: noisy copies of the better model, as weak as the other, take its place.")
    if rows["p_adjusted"].notna().any():
        notes.append("Detectable: the smallest plain difference that this run would find four times in five.")
    return specs.table(name, title, rows, CONCLUSION_COLUMNS, " ".join(notes), detail=name == "origins")


def _skill_plot(run: Run, skill: pd.DataFrame) -> list[Section]:
    conclusions = run.tables["verdicts"]
    judged = conclusions.loc[conclusions["reason"] != "too_few", "construction"]
    drawn = skill.dropna(subset=["log_prob_per_character", "preference"])
    if len(judged):
        drawn = drawn[drawn["construction"].isin(judged)]

    panels = []
    for (name, method), rows in drawn.groupby(["construction", "method"], sort=False):
        title = run.record.facts["english_forms"][name]
        concluded = select(conclusions, construction=name, method=method)["conclusion"].unique()
        panels.append(_skill_panel(f"{concluded[0]}: {title}" if len(concluded) == 1 else title, rows))
    panels = panels[:_MOST_PANELS]

    notes = ["Higher is more English-like, and further right is more skilled."]
    if any(spot.faint for panel in panels for spot in panel.spots):
        notes.append("Noisy copies show what a loss of skill alone does to the preference.")
    if any(panel.levels for panel in panels):
        notes.append("A dashed line is the corpus's own share of the English-like form, as log-odds.")
    notes.append("Bars are each model's own 95% interval.")
    if len(judged):
        notes.append("The conclusion rests on paired differences, not on these bars.")
    return [Plot("skill", "Preference against skill", plots.scatter(panels), " ".join(notes))] if panels else []


def _skill_panel(title: str, skill: pd.DataFrame) -> plots.ScatterPanel:
    rows = rows_of(skill)
    spots = [
        plots.Spot(
            series=fill("noisy copies of {copy_of}", row) or row["model"],
            x=row["log_prob_per_character"],
            y=row["preference"],
            low=row["ci_low"],
            high=row["ci_high"],
            faint=bool(row["copy_of"]),
        )
        for row in rows
    ]
    x_label = "skill: log-probability per character"
    if rows[0]["method"] == "corpus_ratio":
        title += fill(" (the corpus: {corpus_rate:.0%})", rows[0])
        return plots.ScatterPanel(title, x_label, "corpus ratio", spots, levels={}, log=True)
    rate = rows[0]["corpus_rate"]
    levels = {f"the corpus: {rate:.0%}": math.log(rate / (1 - rate))} if 0 < rate < 1 else {}
    return plots.ScatterPanel(title, x_label, f"preference, in nats ({rows[0]['method']})", spots, levels)


def _skill_table(skill: pd.DataFrame, detail: bool) -> Table:
    def model(row: Row) -> str:
        if not row["copy_of"]:
            return str(row["model"])
        return f"{row['copy_of']}, R = {row['model'].split(':')[1]}, copy {row['copy']:.0f}"

    def preference(as_ratio: bool) -> Template:
        def cell(row: Row) -> str:
            is_shown = math.isfinite(row["preference"]) and (row["method"] == "corpus_ratio") == as_ratio
            return fill("{preference:interval}", row) if is_shown else ""

        return cell

    columns: dict[str, Template] = {
        "construction": "{construction}",
        "model": model,
        "skill": "{log_prob_per_character:.3f}",
        "AUC": "{auc:.3f}",
        f"corpus ratio {CI}": preference(as_ratio=True),
        f"preference, in nats {CI}": preference(as_ratio=False),
    }
    notes = ["Skill is the log-probability per character of the originals' windows."]
    if skill["auc"].notna().any():
        notes.append("AUC: how well margins find the original.")
    if (skill["method"] == "corpus_ratio").any():
        notes.append("A corpus ratio of 1 is no preference.")
    return specs.table("skill", "Skill", skill, columns, " ".join(notes), detail)


def _originals_table(orders: pd.DataFrame) -> Table:
    """Returns the preferences of the constructions that have too few pairs with one original to be pooled."""
    tests = select(_plain(orders), method=tuple(PAIR_SCORES.values()))
    pooled = set(select(tests, tier="main")["group"])
    alone = select(tests, tier="original")
    alone = alone.loc[[group.rpartition("/")[0] not in pooled for group in alone["group"]]]
    columns = {
        "pairs": "{label}",
        "model": "{model}",
        "n": "{n:,}",
        f"preference, in nats {CI}": "{difference:interval}",
    }
    note = "A model favours any original over its edit, so pairs with one original cannot show a taste for a form."
    return specs.table("originals", "The pairs with each original alone", alone, columns, note)


def _forest(orders: pd.DataFrame, pronouns: pd.DataFrame, ratios: pd.DataFrame) -> list[Section]:
    def panel(title: str, tests: pd.DataFrame) -> plots.ForestPanel:
        return plots.ForestPanel(f"Matched pairs: {title}", specs.points(tests, "difference", "{label}"), null=0)

    natural = specs.points(ratios, "ratio", "{group}")
    panels = [plots.ForestPanel("Corpus ratio in natural sentences", natural, null=1, log=True)]
    for method, tests in _plain(orders).groupby("method", sort=False):
        panels.append(panel(f"preference, in nats ({method})", tests))
    panels.append(panel("the pronoun's benefit to its verb, in nats", select(_plain(pronouns), method="target")))
    note = "Right of the grey line is English-like. Lines are 95% intervals."
    if {"main", "original"} <= {*orders["tier"], *pronouns["tier"]}:
        note += " A model favours an original over its edit, so a row that names none weighs the two equally."
    return specs.forest("accent", "Preference for the English-like form", panels, note)


def _ratio_table(run: Run, detail: bool) -> Table:
    columns: dict[str, Template] = {
        "construction": "{group}",
        "model": "{model}",
        "English-like": "{n_english:,}",
        "other": "{n_other:,}",
        f"ratio {CI}": "{ratio:interval}",
        "note": lambda row: note_if_few(row["n_units"]),
    }
    note = "The masked word's mean probability in natural English-like sentences, over its mean in the others."
    return specs.table("corpus_ratio", "Corpus ratio", run.shown("ratios"), columns, note, detail)


def _preference_table(name: str, title: str, tests: pd.DataFrame) -> Table:
    tests = select(tests, analysis="preference")
    sides = {ENGLISH: "English-like"}
    note = _TESTS
    if name == "pronoun":
        sides = {ENGLISH: "pronoun", OTHER: "none", CONTROL: "adverb"}
        note = f"Target is the finite verb, so it also measures skill at agreement. {_TESTS}"
    has_steps = name == "pronoun" or (tests["second"] == CONTROL).any()
    columns = {
        "pairs": "{label}",
        "score": "{method}",
        "contrast": "{second} − {first}" if has_steps else "",
        "model": "{model}",
        "share won": "{won:.2f}",
        "n": "{n:,}",
        f"nats {CI}": "{difference:interval}",
        "p adj.": "{p_adjusted:p}",
        "note": "{note}",
    }
    return specs.table(name, title, specs.renamed(tests, sides, ["first", "second"]), columns, note, detail=True)


def _accent_table(name: str, title: str, tests: pd.DataFrame) -> Table:
    measures = {"corpus_ratio": "corpus ratio", "accent": "mean {method}", "accent_share": "share won, {method}"}
    tests = select(tests, analysis=tuple(measures))
    tests = tests[(tests["first"] != CONTROL) & (tests["second"] != CONTROL)]
    columns: dict[str, Template] = {
        "items": "{label}",
        "measure": lambda row: fill(measures[row["analysis"]], row),
        "models": "{model} − {reference}",
        **CONTRAST,
    }
    return specs.table(name, title, tests, columns, _TESTS, detail=True)

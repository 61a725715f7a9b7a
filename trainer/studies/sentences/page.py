"""The page for scored sentences and minimal pairs."""

from collections.abc import Iterable

import pandas as pd

from trainer.corpora.items import OVERALL
from trainer.reporting import cells, plots, specs
from trainer.reporting.page import EXAMPLES, Page, Section, Table
from trainer.reporting.specs import CI, CONTRAST, fill, rows_of
from trainer.runs.description import of_rule
from trainer.runs.run import Run
from trainer.runs.sections import overall_first, pairs_table
from trainer.stats.estimates import FEW
from trainer.studies import design_page
from trainer.studies.sections import (
    MEAN_OF_EXP,
    TOKENIZER_CAUTION,
    distributions_section,
    sampled_first,
    shaded_section,
    subjects_kept,
    summary_table,
)
from trainer.studies.statistics import score_columns
from trainer.studies.wording import of_sample, of_scores, of_tests, spelt_out

_SHADED_ITEMS = 5
_TESTS = "Paired t-tests, with Holm's correction within each score."


def page(run: Run) -> Page:
    has_pairs = "pairs" in run.tables
    scored_ids = specs.select(run.tables["scores"], status="ok")["item_id"].unique()
    sections = [
        *(_pair_sections(run) if has_pairs else []),
        *design_page.sections(run),
        *([_labels_table(run)] if "auroc" in run.tables else []),
        summary_table(run, detail=has_pairs),
        _sampled_table(run),
        _conditions_table(run, detail=has_pairs or "cells" in run.tables),
        _models_table(run, "models", "Paired differences between models", detail=has_pairs),
        *distributions_section(run),
        *(shaded_section(run, scored_ids[:_SHADED_ITEMS]) or [_examples(run, scored_ids[:_SHADED_ITEMS])]),
    ]
    cautions = [TOKENIZER_CAUTION] if len(run.models) > 1 or not has_pairs else []
    of_design = design_page.finding(run)
    summary = run.shown("summary")
    if has_pairs:
        overall = run.shown("pairs", group=OVERALL)
        return Page(
            title="Minimal pairs",
            question="How often does a model score the good sentence of a pair above the bad one?",
            finding=f"{_pair_finding(overall)} {of_design}".strip(),
            sections=sections,
            cautions=cautions,
            methods=_methods(run, has_pairs),
            failure="" if overall["n"].any() else "No pair was scored under every model.",
        )

    subjects = subjects_kept(run)
    title = "Sentence scores"
    question = "How likely does a model find these texts?"
    if subjects:
        title = "Dropped subjects, zero-shot" if subjects == ["dropped"] else "Sentences by their subject, zero-shot"
        question = f"How likely does a model find sentences with a {' or '.join(subjects)} subject?"
        summary = sampled_first(summary)
    return Page(
        title=title,
        question=question,
        finding=of_design or _finding(summary),
        sections=sections,
        cautions=cautions,
        methods=_methods(run, has_pairs),
        failure="" if summary["n"].any() else "No text was scored under every model.",
    )


def _methods(run: Run, has_pairs: bool) -> str:
    subjects = " or ".join(subjects_kept(run))
    sentences = [of_rule(run.record, subjects)] if subjects else []
    sentences += [of_sample(run, "pairs" if has_pairs else "items"), of_scores(run)]
    if has_pairs:
        sentences.append("Accuracy is the share of pairs whose good side scores higher, with Wilson's interval.")
    if "cells" in run.tables:
        sentences.append("The effects of factors were tested within items.")
    if "correlations" in run.tables:
        sentences.append("Correlations have bootstrap intervals over items.")
    return " ".join(filter(None, [*sentences, of_tests(run)]))


def _examples(run: Run, item_ids: Iterable[str]) -> Table:
    """Returns some texts with their scores, for a run whose methods give no score to a word."""
    rows = run.shown("scores", item_id=tuple(item_ids))
    columns = {"model": "{model}", "condition": "{condition:part}", "text": "{text:.200}"}
    columns |= {method: f"{{{method}:number}}" for method in score_columns(rows)}
    return specs.table(EXAMPLES, "Some texts", rows, columns, detail=True)


def _finding(summary: pd.DataFrame) -> str:
    scored = rows_of(summary.dropna(subset="mean"))
    if not scored:
        return "No item has a score under every model. The status column of scores.csv says why."
    first = scored[0]
    rows = rows_of(summary, method=first["method"], condition=first["condition"])
    means = ", ".join(f"{cells.number(row['mean'])} under {row['model']}" for row in rows)
    texts = "1 text" if first["n"] == 1 else f"{first['n']:,} texts"
    where = fill(" in the condition '{condition:part}'", first)
    return f"On {texts}{where}, {spelt_out(first['method'])} has a mean of {means}."


def _pair_finding(overall: pd.DataFrame) -> str:
    overall = overall[overall["n"] > 0]
    if overall.empty:
        return "No pair has both its scores under every model. The status column of scores.csv says why."
    # Each model by the score that suits it best. Under plain pll, a long word looks too likely.
    best_first = overall.sort_values("method", key=lambda names: ~names.isin(["pll_word_l2r", "causal"]), kind="stable")
    chosen = best_first.drop_duplicates("model").sort_index()

    fewest = min(rows_of(chosen), key=lambda row: row["n_units"])
    if fewest["n_units"] < FEW:
        sources = f" from {fewest['n_units']:,} source(s)" if fewest["n_units"] < fewest["n"] else ""
        return f"{fewest['n']:,} pair(s){sources} are too few to tell an accuracy. The table has their intervals."
    sentences = []
    for method, rows in chosen.groupby("method", sort=False):
        shares = ", ".join(fill("{accuracy:.1%} under {model}", row) for row in rows_of(rows))
        score = spelt_out(str(method))
        sentences.append(f"Of {rows['n'].iloc[0]:,} pair(s), the good sentence is the higher by {score} in {shares}.")
    return " ".join(sentences)


def _pair_sections(run: Run) -> list[Section]:
    pairs = run.shown("pairs")
    panels = [
        plots.ForestPanel(f"Accuracy by {method}", specs.points(overall_first(rows), "accuracy", "{group}"), null=0.5)
        for method, rows in pairs.groupby("method", sort=False)
    ]
    return [
        pairs_table(pairs),
        *specs.forest("pairs", "Accuracy by group", panels, "The grey line is chance."),
        _models_table(run, "pair_accuracy", "Paired differences in accuracy", detail=False),
    ]


def _sampled_table(run: Run) -> Table:
    summary = run.shown("summary")
    columns = {
        "score": "{method}",
        "model": "{model}",
        "condition": "{condition:part}",
        "mean of exp(score)": "{mean_exp:number}",
        "mean token probability": "{mean_piece_prob:number}",
    }
    sampled = summary[summary["method"].str.startswith("sampled")]
    return specs.table("sampled", "Sampled scores between 0 and 1", sampled, columns, MEAN_OF_EXP)


def _conditions_table(run: Run, detail: bool) -> Table:
    columns = {"score": "{method}", "model": "{model}", "contrast": "{second} − {first}", **CONTRAST}
    tests = run.shown("contrasts", analysis="conditions")
    return specs.table("conditions", "Paired differences between conditions", tests, columns, _TESTS, detail)


def _models_table(run: Run, analysis: str, title: str, detail: bool) -> Table:
    columns = {"score": "{method}", "group": "{group:part}", "models": "{model} − {reference}", **CONTRAST}
    tests = overall_first(run.shown("contrasts", analysis=analysis))
    return specs.table(analysis, title, tests, columns, _TESTS, detail)


def _labels_table(run: Run) -> Table:
    columns: dict[str, specs.Template] = {
        "score": lambda row: f"{row['method']} per token" if row["per_piece"] else row["method"],
        "model": "{model}",
        "n": "{n:,}",
        f"AUROC {CI}": "{auroc:interval}",
        "note": "{note}",
    }
    note = "The chance that an acceptable row outscores an unacceptable one. Equal rows count once."
    return specs.table("auroc", "Scores against the labels", run.shown("auroc"), columns, note)

"""The pro-drop study's page: the answer, one picture, and the sentences in which a model most wants a pronoun."""

import math

import pandas as pd

from trainer.corpora.items import ALL
from trainer.reporting import cells, plots, specs
from trainer.reporting.page import EXAMPLES, Folds, Page, Plot, Row, Section, Table
from trainer.reporting.specs import CI, Template, fill, rows_of, select
from trainer.runs.run import Run
from trainer.stats.tilts import LEAST_AUC
from trainer.studies.prodrop.excess import FEWEST_WORDS
from trainer.studies.prodrop.table import CORPUS, MONOLINGUAL

_EXCESS = (
    "A slot is the word before a finite verb. The excess is how far the model favours a pronoun there, less how far it "
    "favours other frequent words, in nats: +0.7 is twice the odds."
)
_NO_REFERENCE = (
    "A treebank's genre is not the model's, and that alone can give an excess. For a conclusion, give "
    "--reference, or a monolingual model for each language with --prodrop.references."
)
_WITH_REFERENCE = (
    "An excess is an English accent only if the reference has learnt no English. Two models that read different "
    "genres can differ in their pronouns for that alone."
)
_EXAMPLES = 5


def page(run: Run) -> Page:
    rows = shown(run)
    is_pooled_row = rows["language"] == ALL
    has_reference = (rows["reference"] != CORPUS).any()
    sections: list[Section] = [
        _picture(rows),
        pronoun_table(rows),
        *_examples(run),
        _details(rows[~is_pooled_row]),
    ]
    headline = rows[is_pooled_row & (rows["reference"] != CORPUS if has_reference else True)]
    finding = " ".join(_sentence(row, select(rows, model=row["model"])) for row in rows_of(headline))
    if not has_reference:
        finding += " With no reference model, that can neither show an accent nor rule one out."
    others = "its reference does" if has_reference else "writers do"
    return Page(
        title="Subject pronouns",
        question=f"Does a model want a subject pronoun more often than {others}?",
        finding=finding,
        sections=sections,
        cautions=[_WITH_REFERENCE if has_reference else _NO_REFERENCE],
        methods=_methods(run, has_reference),
    )


def _methods(run: Run, has_reference: bool) -> str:
    counts = [run.record.counts.get(code, {}) for code in run.record.facts["languages"]]
    n_found = sum(count.get("slots", 0) for count in counts)
    n_sampled = sum(count.get("sampled", 0) for count in counts)
    sentences = [
        "A slot is the word before a finite verb and its clitics. Translated and repeated sentences were left out. We "
        f"scored {n_sampled:,} of the {n_found:,} slots, weighted to stand for all. A masked model gave its "
        "probability of a subject pronoun in the masked slot, and a causal one the odds of the verb group with a "
        "pronoun against without. The tilt is the shift in log-odds that makes the model's rate equal the corpus's. "
        "The excess is the pronouns' tilt less the median tilt of other frequent words in the same slots."
    ]
    if has_reference:
        sentences.append("Each tilt is the model's less its reference's.")
    sentences.append(
        "Its 95% interval has the error of the slots, clustered by sentence, and the spread of the other words, or "
        "between twins that of their seeds. Languages that drop subjects are pooled with random effects, less any in "
        f"which a model tells where those words were written at an area under the ROC curve (AUC) below {LEAST_AUC:g}."
    )
    return " ".join(sentences)


def shown(run: Run) -> pd.DataFrame:
    """Returns pronouns.csv with the names that a page shows."""
    rows = run.tables["pronouns"]
    models = [name for name in dict.fromkeys([*rows["model"], *rows["reference"]]) if name not in (CORPUS, MONOLINGUAL)]
    rows = specs.renamed(rows, cells.display_names(models), ["model", "reference"])
    return specs.renamed(rows, run.record.facts["languages"], ["language"])


def pronoun_table(rows: pd.DataFrame) -> Table:
    has_reference = (rows["reference"] != CORPUS).any()
    columns: dict[str, Template] = {
        "run": "{run}",
        "model": "{model}",
        "against": "{reference}" if has_reference else "",
        "language": "{language}",
        "pronouns": "{n_pronouns:,}",
        "writers": "{corpus_rate:.1%}",
        "model's": "{model_rate:.1%}",
        f"excess {CI}": "{excess:signed}",
        "conclusion": lambda row: row["conclusion"] if row["reference"] != CORPUS else "",
    }
    note = f"{_EXCESS} The row 'all' pools the languages that drop subjects."
    return specs.table("pronouns", "How often a slot holds a subject pronoun", rows, columns, note)


def _sentence(row: Row, rows: pd.DataFrame) -> str:
    """Returns what one model's pooled row shows. `rows` has all of that model's."""
    model = row["model"]
    against = {CORPUS: "the corpus", MONOLINGUAL: "monolingual models"}.get(row["reference"], row["reference"])
    if not math.isfinite(row["excess"]):
        if (rows["reason"] == "no_skill").any():
            return f"{model} has no pooled excess against {against}: a model here knows these languages too little."
        return (
            f"{model} has rates, but no excess against {against}. That takes a pronoun and {FEWEST_WORDS} other "
            "frequent words that it spells as single tokens: give more data."
        )

    pooled = rows.loc[rows["pooled"], "language"].tolist()
    where = f"in {pooled[0]}" if len(pooled) == 1 else f"over {len(pooled)} languages"
    where += f" and {row['n_seeds']} seeds" if row["n_seeds"] > 1 else ""
    size = fill("{excess:signed} nats", row)
    smallest = f"{row['smallest_effect']:g}"
    if row["reference"] == CORPUS:
        rates = fill("{model_rate:.1%} of the slots, where writers have one in {corpus_rate:.1%}", row)
        return (
            f"{model} would put a subject pronoun in {rates}, {where}. Beside other frequent words, its excess is "
            f"{size}."
        )
    if row["conclusion"] in ("accent", "reverse"):
        way = "more" if row["conclusion"] == "accent" else "less"
        return f"Against {against}, {model} wants subject pronouns {way}: its excess is {size}, {where}."
    if row["conclusion"] == "absent":
        return f"Against {against}, {model} has no excess of {smallest} or more: it is {size}, {where}."
    return (
        f"Inconclusive for {model} against {against}: its excess is {size}, {where}. "
        f"This run would detect {row['detectable']:.1f}."
    )


def _picture(rows: pd.DataFrame) -> Plot:
    rows = rows[rows["model"].isin(rows["model"].unique()[: specs.MOST_PANELS])]
    rates = [
        plots.Point(
            row["language"], row["model"], value=row["model_rate"], low=row["corpus_rate"], high=row["model_rate"]
        )
        for row in rows_of(rows.assign(corpus_rate=100 * rows["corpus_rate"], model_rate=100 * rows["model_rate"]))
    ]
    has_reference = (rows["reference"] != CORPUS).any()
    compared = rows[rows["reference"] != CORPUS] if has_reference else rows
    title = "Excess over the reference, in nats" if has_reference else "Excess over the corpus, in nats"
    figure = plots.forests_side_by_side(
        plots.ForestPanel("Slots with a pronoun, in %: writers | and the model", rates, from_low=True),
        plots.ForestPanel(title, specs.points(compared, "excess", "{language}"), null=0),
    )
    note = f"{_EXCESS} On the right, lines are 95% intervals."
    return Plot("pronouns", "Subject pronouns, by language", figure, note)


def _examples(run: Run) -> list[Section]:
    slots = run.shown("slots", has_subject=False, is_pronoun=False)
    top = slots.sort_values("p_pronoun", ascending=False).groupby(["model", "language"]).head(_EXAMPLES)
    top = specs.renamed(top, run.record.facts["languages"], ["language"])
    columns = {"as written": "{text}", "the model wants": "{form}", "any pronoun": "{p_pronoun:.0%}"}
    tables = [
        specs.table(f"slots-{number}", f"{language}, {model}", rows, columns)
        for number, ((language, model), rows) in enumerate(top.groupby(["language", "model"]), 1)
    ]
    note = "The slot is in brackets. A masked model does not see the word that stands there. slots.csv has every slot."
    title = "Where a model most wants a pronoun that the writer left out"
    # The first few are of the first model, and of as many languages as there are.
    first = top[top["model"] == run.names[run.models[0]]]
    few = first.iloc[first.groupby("language").cumcount().argsort(kind="stable")].head(_EXAMPLES)
    return [
        specs.table(EXAMPLES, title, few, {"model": "{model}", "language": "{language}"} | columns, note, detail=True),
        Folds("Such slots in each language", tables, note),
    ]


def _details(rows: pd.DataFrame) -> Table:
    columns: dict[str, Template] = {
        "model": "{model}",
        "language": "{language}",
        "slots": "{n:,}",
        "pronouns seen": "{seen:.0%}",
        "other words": "{n_words}",
        "AUC": "{auc:.2f}",
        "tilt": "{tilt:+.2f}",
        "detectable": "{detectable:.2f}",
        "pooled": "{pooled:yes}",
        "reason": "{reason}",
    }
    note = (
        "Pronouns seen is the share of the treebank's subject pronouns that stand in a slot, and that the model spells "
        "as one token. The AUC says how well it tells where each word was written. The tilt is the pronouns' own."
    )
    return specs.table("details", "What each row rests on", rows, columns, note, detail=True)

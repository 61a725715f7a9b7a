"""A study under several prompts: one set of tables for them all, and a page with the tests between them."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from trainer.corpora.items import ALL
from trainer.reporting import specs
from trainer.reporting.page import Folds, Page, Plot, Row, Section, Table
from trainer.runs.job import Results
from trainer.runs.run import Run
from trainer.stats.estimates import ALPHA
from trainer.stats.inference import clear_sign

BY_PROMPT = "by_prompt"  # in run.json: each prompt's text, facts and tables, by its label
BETWEEN = "prompts"  # the `analysis` of the tests between them
_MOST_TOLD = 6


def joined(by_prompt: Mapping[str, Results], texts: Sequence[str], tests: pd.DataFrame) -> Results:
    """Returns the results of all the prompts. Their rows are told apart by `prompt`, and by any `condition` too."""
    whole = Results({}, facts={BY_PROMPT: {}})
    parts: dict[str, list[pd.DataFrame]] = {}
    for (label, results), text in zip(by_prompt.items(), texts, strict=True):
        whole.facts[BY_PROMPT][label] = {
            "text": text,
            "facts": results.facts | {"signatures": results.signatures},
            "tables": [name.removesuffix(".parquet") for name in results.tables],
        }
        whole.counts |= results.counts
        whole.notices += results.notices
        whole.signatures += results.signatures
        whole.bars |= {f"{label}/{key}": bars for key, bars in results.bars.items()}
        for model, values in results.logged.items():
            whole.logged.setdefault(model, {}).update({f"{label}/{key}": value for key, value in values.items()})
        for model, examples in results.examples.items():
            examples = _labelled(examples.assign(condition=examples.get("condition", ALL)), label)
            whole.examples[model] = pd.concat([whole.examples.get(model), examples], ignore_index=True)
        for name, table in results.tables.items():
            parts.setdefault(name, []).append(_labelled(table, label))

    parts.setdefault("contrasts", []).append(tests)
    for name, tables in parts.items():
        whole.tables[name] = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    return whole


def by_prompt(run: Run) -> dict[str, Run]:
    """Returns the run as it would be under each of its prompts alone."""
    views = {}
    for label, stored in run.record.facts[BY_PROMPT].items():
        view = copy.copy(run)
        view.record = run.record.model_copy(update=stored["facts"])
        view.tables = {name: _unlabelled(run.tables[name], label) for name in stored["tables"]}
        views[label] = view
    return views


def page(run: Run, page_of: Callable[[Run], Page]) -> Page:
    """Returns the tests between the prompts, and then the study's own page under each."""
    pages = {label: page_of(view) for label, view in by_prompt(run).items()}
    tests = run.shown("contrasts", analysis=BETWEEN)
    # For pairs, the question is which side a prompt favours. That both sides move is a detail.
    is_main = tests["method"].str.endswith(("margin", "pull"))
    main = tests[is_main] if is_main.any() else tests

    texts = [{"prompt": label, "text": repr(stored["text"])} for label, stored in run.record.facts[BY_PROMPT].items()]
    findings = [{"prompt": label, "finding": own_page.finding} for label, own_page in pages.items()]
    sections: list[Section] = [
        _tests_table("between_prompts", "Paired differences between prompts", main, detail=False),
        Table("prompts", "Prompts", texts),
        Table("findings", "Each prompt alone", findings),
        _tests_table("sides_between_prompts", "The same, for each side", tests.drop(main.index), detail=True),
    ]
    for label, own_page in pages.items():
        sections += [_under(label, section) for section in own_page.sections]

    finding = _finding(main) or " ".join(f"Under {row['prompt']}: {row['finding']}" for row in findings)
    cautions = list(dict.fromkeys(caution for own_page in pages.values() for caution in own_page.cautions))
    failure = next((own_page.failure for own_page in pages.values() if own_page.failure), "")
    first = next(iter(pages.values()))
    question = f"{first.question} And does the prompt change that?"
    return replace(first, question=question, finding=finding, sections=sections, cautions=cautions, failure=failure)


def _labelled(table: pd.DataFrame, label: str) -> pd.DataFrame:
    if "prompt" in table and (table["prompt"] != label).any():  # the user's own
        table = table.rename(columns={"prompt": "input_prompt"})
    table = table.drop(columns="prompt", errors="ignore").assign(prompt=label)
    if "condition" in table:
        table["condition"] = [label if name == ALL else f"{name}/{label}" for name in table["condition"]]
    return table


def _unlabelled(table: pd.DataFrame, label: str) -> pd.DataFrame:
    table = table[table["prompt"] == label].drop(columns="prompt").reset_index(drop=True)
    if "condition" in table:
        table["condition"] = [ALL if name == label else name.removesuffix(f"/{label}") for name in table["condition"]]
    return table


def _finding(tests: pd.DataFrame) -> str:
    if tests.empty:
        return ""
    clear = [row for row in specs.rows_of(tests) if _is_clear(row)]
    n_untested = int((tests["note"] != "").sum())
    sentences = [f"{len(clear)} of {len(tests)} difference(s) between prompts are clear"]
    sentences[0] += f"; {n_untested} cannot be tested, or have too few items to tell." if n_untested else "."
    for row in clear[:_MOST_TOLD]:
        measure = f"the {row['method']}" + specs.fill(" of {group:part}", row)
        change = "higher" if row["difference"] > 0 else "lower"
        sides = specs.fill("with {second} than with {first}: {difference:interval}", row)
        sentences.append(f"Under {row['model']}, {measure} is {change} {sides}.")
    return " ".join(sentences)


def _is_clear(test: Row) -> bool:
    """A pull's `n` counts cells, of which a few are enough."""
    return bool(test["p_adjusted"] < ALPHA if test["method"] == "pull" else clear_sign(test))


def _tests_table(name: str, title: str, tests: pd.DataFrame, detail: bool) -> Table:
    columns = {"model": "{model}", "measure": "{method}", "of": "{group:part}", "prompts": "{second} − {first}"}
    note = "Item by item, in each score's own unit: nats, for most. Holm's correction is within each measure."
    if tests["method"].str.endswith("margin").any():
        note += " A margin is the good or the English-like side's score less the other's."
    return specs.table(name, title, tests, columns | specs.CONTRAST, note, detail)


def _under(label: str, section: Section) -> Section:
    """Returns one prompt's section, under a title, a file name and anchors of its own."""
    section = replace(section, title=f"{section.title} ({label})")
    if isinstance(section, Plot):
        links = [replace(link, anchor=f"{link.anchor}-{label}") for link in section.links]
        return replace(section, name=f"{section.name}-{label}", links=links)
    if isinstance(section, Folds):
        return replace(section, tables=[replace(table, name=f"{table.name}-{label}") for table in section.tables])
    if isinstance(section, Table):
        return replace(section, name=f"{section.name}-{label}", detail=True)
    return section

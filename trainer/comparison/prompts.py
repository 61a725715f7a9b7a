"""A study under several prompts: the same job once for each, and paired tests between them."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from trainer.comparison.contrasts import tests_between
from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.items import ALL
from trainer.inputs.reading import Inputs
from trainer.models.model import LoadedModel
from trainer.reporting import cells
from trainer.reporting.page import Folds, Page, Plot, Row, Section, Table
from trainer.reporting.rows import contrast_cells, noted, rows_of
from trainer.runs.job import Job, Results, RunContext
from trainer.runs.run import Run
from trainer.stats.estimates import ALPHA
from trainer.stats.inference import adjust, contrast_table, direction, pairs_to_compare
from trainer.studies.sections import condition_of

BY_PROMPT = "by_prompt"  # in run.json: each prompt's text and facts, by its label
_BETWEEN = "prompts"
_SENTENCES = 6


class PromptedJob(Job[EvaluateSettings, list[Any]]):
    """Each table holds the rows of every prompt, told apart by `prompt`, and by `condition` where it has one."""

    def __init__(self, kind: type[Job[Any, Any]], settings: EvaluateSettings, inputs: Inputs) -> None:
        super().__init__(settings.study, settings, inputs)
        self._jobs = {
            f"prompt{number}": kind(self.name, settings.model_copy(update={"prompt": [prompt]}), inputs)
            for number, prompt in enumerate(settings.prompt, 1)
        }
        self._first = next(iter(self._jobs.values()))
        self.uses, self.wandb_tables = kind.uses, (*kind.wandb_tables, "contrasts")
        self.interrupted_note = self._first.interrupted_note

    def read_data(self) -> None:
        for job in self._jobs.values():
            self.inputs.log.skipped.clear()  # each reads the same files
            job.read_data()

    def model_names(self) -> list[str]:
        return self._first.model_names()

    def open_model(self, name: str) -> LoadedModel:
        return self._first.open_model(name)

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        return [(label, row) for label, job in self._jobs.items() for row in job.prepare(models)]

    def facts(self) -> dict[str, Any]:
        return self._first.facts()

    def run_model(self, model: LoadedModel, context: RunContext) -> list[Any]:
        return [job.run_model(model, context) for job in self._jobs.values()]

    def collect_results(self, outputs: list[list[Any]], context: RunContext) -> Results:
        whole, tables = Results({}, facts={BY_PROMPT: {}}), {}
        for (label, job), own in zip(self._jobs.items(), zip(*outputs, strict=True), strict=True):
            results = job.collect_results(list(own), context)
            tables[label] = results.tables
            names = [name.removesuffix(".parquet") for name in results.tables]
            facts = results.facts | {"signatures": results.signatures}
            whole.facts[BY_PROMPT][label] = {"text": job.settings.prompt[0], "facts": facts, "tables": names}
            whole.counts |= results.counts
            whole.notices += results.notices
            whole.signatures += results.signatures
            whole.bars |= {f"{label}/{key}": bars for key, bars in results.bars.items()}
            for model, examples in results.examples.items():
                labelled = _labelled(examples.assign(condition=examples.get("condition", ALL)), label)
                whole.examples[model] = pd.concat([whole.examples.get(model), labelled], ignore_index=True)
            for model, values in results.logged.items():
                whole.logged.setdefault(model, {}).update({f"{label}/{key}": value for key, value in values.items()})
        for name in dict.fromkeys(name for own in tables.values() for name in own):
            parts = [_labelled(own[name], label) for label, own in tables.items() if name in own]
            whole.tables[name] = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        between = self._tests(tables)
        whole.tables["contrasts"] = pd.concat([whole.tables.get("contrasts"), between], ignore_index=True)
        return whole

    def page(self, run: Run) -> Page:  # type: ignore[override]
        return prompts_page(self._first.page, run)

    def _tests(self, tables: Mapping[str, Mapping[str, pd.DataFrame]]) -> pd.DataFrame:
        rows = [
            row | {"analysis": _BETWEEN, "first": first, "second": second, "prompt": ""}
            for first, second in pairs_to_compare(list(tables))
            for row in tests_between(tables[first], tables[second], self.name, self.settings.atlas.min_pairs)
        ]
        return adjust(contrast_table(rows), ["method"])


def _labelled(table: pd.DataFrame, label: str) -> pd.DataFrame:
    table = table.rename(columns={"prompt": "input_prompt"}).assign(prompt=label)
    if "condition" in table:
        table["condition"] = [label if one == ALL else f"{one}/{label}" for one in table["condition"]]
    return table


def by_prompt(run: Run) -> dict[str, Run]:
    """Returns the run as it would be under each of its prompts alone."""
    found = {}
    for label, stored in run.record.facts[BY_PROMPT].items():
        found[label] = view = copy.copy(run)
        view.record = run.record.model_copy(update=stored["facts"])
        view.tables = {name: _unlabelled(run.tables[name], label) for name in stored["tables"]}
    return found


def _unlabelled(table: pd.DataFrame, label: str) -> pd.DataFrame:
    own = table[table["prompt"] == label].drop(columns="prompt").reset_index(drop=True)
    if "condition" in own:
        own["condition"] = [ALL if one == label else one.removesuffix(f"/{label}") for one in own["condition"]]
    return own


def prompts_page(page_of: Callable[[Run], Page], run: Run) -> Page:
    """Returns the tests between the prompts, and then the study's own page under each."""
    pages = {label: page_of(view) for label, view in by_prompt(run).items()}
    tests = run.tables["contrasts"].loc[lambda rows: rows["analysis"] == _BETWEEN]
    # For pairs, the question is which side a prompt favours. That both sides move is a detail.
    main = tests[tests["method"].str.endswith(("margin", "pull"))]
    main = main if len(main) else tests
    texts = [{"prompt": label, "text": repr(one["text"])} for label, one in run.record.facts[BY_PROMPT].items()]
    sections: list[Section] = [
        Table("prompts", "Prompts", texts),
        _table("between_prompts", "Paired differences between prompts", main, run, detail=False),
        Table("findings", "Each prompt alone", [{"prompt": key, "finding": one.finding} for key, one in pages.items()]),
        _table("sides_between_prompts", "The same, for each side", tests.drop(main.index), run, detail=True),
        *(_under(label, section) for label, page in pages.items() for section in page.sections),
    ]
    cautions = list(dict.fromkeys(caution for page in pages.values() for caution in page.cautions))
    own = " ".join(f"Under {label}: {page.finding}" for label, page in pages.items())
    failure = next((page.failure for page in pages.values() if page.failure), "")
    return Page(next(iter(pages.values())).title, _finding(main, run) or own, sections, cautions, failure=failure)


def _finding(tests: pd.DataFrame, run: Run) -> str:
    clear = [row for row in rows_of(tests) if direction(row) or (row["method"] == "pull" and row["p_adjusted"] < ALPHA)]
    told = [
        f"Under {run.names[row['model']]}, {_measure(row)} is {'higher' if row['difference'] > 0 else 'lower'} with "
        f"{row['second']} than with {row['first']}: {cells.estimate(row, 'difference')}."
        for row in clear[:_SENTENCES]
    ]
    few = int(tests["note"].ne("").sum())
    count = f"{len(clear)} of {len(tests)} difference(s) between prompts are clear"
    count += f"; {few} cannot be tested, or have too few items to tell." if few else "."
    return " ".join([count, *told]) if len(tests) else ""


def _measure(row: Row) -> str:
    return " of ".join(filter(None, [f"the {row['method']}", condition_of(row["group"])]))


def _table(name: str, title: str, tests: pd.DataFrame, run: Run, detail: bool) -> Table:
    rows = [
        {"model": run.names[row["model"]], "measure": row["method"], "of": condition_of(row["group"])}
        | {"prompts": f"{row['second']} − {row['first']}"}
        | contrast_cells(row)
        for row in rows_of(tests)
    ]
    note = "Item by item, in each score's own unit: nats, for most. Holm's correction is within each measure."
    if tests["method"].str.endswith("margin").any():
        note += " A margin is the good or the English-like side's score less the other's."
    return Table(name, title, rows, noted(note, tests), detail)


def _under(label: str, section: Section) -> Section:
    """Returns one prompt's section, under a title, a file name and anchors of its own."""
    section = replace(section, title=f"{section.title} ({label})")
    if isinstance(section, Plot):
        links = [replace(link, anchor=f"{link.anchor}-{label}") for link in section.links]
        return replace(section, name=f"{section.name}-{label}", links=links)
    if isinstance(section, Folds):
        return replace(section, tables=[replace(one, name=f"{one.name}-{label}") for one in section.tables])
    return replace(section, name=f"{section.name}-{label}", detail=True) if isinstance(section, Table) else section

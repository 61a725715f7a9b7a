"""What any run's report says of its models, its data and its software, from its record alone."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from trainer import resources
from trainer.grammar.language import usual_names
from trainer.reporting import cells
from trainer.reporting.page import Page
from trainer.reporting.references import cite, cite_model
from trainer.runs.record import DataFile, ModelEntry, Record
from trainer.runtime.precisions import spelt_out

_MOST_NAMED = 4
_IDLE_FILTER = (
    " The last filter is meant for impersonal se, and removed nothing here, so such clauses count as dropped."
)
_CONTROLS = {
    "random:": "A model marked random: has random weights.",
    "noisy:": "In noisy:R:, each weight matrix has Gaussian noise of R times its standard deviation.",
    "layer:": "In layer:N:, the model's own head reads its Nth layer.",
}


def described(page: Page, record: Record) -> Page:
    """Returns a study's page, with what it was asked of in its title, its first lines and its methods."""
    languages = _languages(record)
    models = record.models_with_results
    names = cells.display_names(entry.model for entry in models)
    data = _data_names(record)

    where = _few(languages, "languages")
    asked = [page.question]
    if len(models) > _MOST_NAMED:
        asked.append(f"There are {len(models)} models.")
    elif models:
        heading = "Model" if len(models) == 1 else "Models"
        asked.append(f"{heading}: {listed(names[entry.model] for entry in models)}.")
    if data:
        asked.append(f"Data: {_few(data, 'sets')}.")
    methods = [_of_data(record, data, languages), _of_models(models, record), page.methods, _of_software(record)]
    return replace(
        page,
        title=f"{page.title}: {where}" if where else page.title,
        question=" ".join(filter(None, asked)),
        methods=" ".join(filter(None, methods)),
    )


def of_rule(record: Record, subjects: str) -> str:
    """Says which of a treebank's sentences a rule kept, or returns '' where none was applied."""
    if counts := record.counts.get("paper_rule"):
        idle = "" if counts.get("removed: iobj") else _IDLE_FILTER
        return (
            f"We kept sentences with a {subjects} subject, by the filters of the original study {cite('lopez')}: a "
            f"subject is dropped if the root is a verb, is not haber, and has no subject and no indirect object.{idle}"
        )
    if "strict_rule" in record.counts:
        return (
            f"We kept sentences whose finite main clause has a {subjects} subject, and is not impersonal or imperative."
        )
    return ""


def listed(names: Iterable[str]) -> str:
    """Returns names as a sentence lists them: a, b and c."""
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def _few(names: list[str], kind: str) -> str:
    return listed(names) if len(names) <= _MOST_NAMED else f"{len(names)} {kind}"


def _languages(record: Record) -> list[str]:
    names = usual_names() | record.facts.get("languages", {})
    return [names.get(code, code) for code in (record.language or "").split()]


def _data_names(record: Record) -> list[str]:
    """Returns the data as the user named it, without the folders that it is in."""
    given = record.settings.get("data") or []
    return list(dict.fromkeys(name if name.startswith("hf:") else Path(name).name or name for name in given))


def _of_data(record: Record, data: list[str], languages: list[str]) -> str:
    if not data:
        return ""
    in_languages = f", in {listed(languages)}" if languages else ""
    sentences = [f"The data was {listed(data)}{in_languages}{_kind_of_data(data)}."]
    treebanks = [file for file in record.data if re.search(r"\bUD_|-ud-", file.name)]
    if treebanks:
        sentences.append(_of_treebanks(treebanks))
    if record.settings.get("parser"):
        sentences.append(f"Text was parsed with spaCy's {Path(record.settings['parser']).name}.")
    if record.skipped_input:
        sentences.append(f"We left out {len(record.skipped_input):,} broken sentence(s) or row(s).")
    return " ".join(sentences)


def _kind_of_data(data: list[str]) -> str:
    """Returns a clause that says what the data is, for our samples and the learners' essays."""
    if set(data) <= set(resources.SAMPLES):
        return ": model-written sentences that come with the software"
    if any(name.casefold().replace("-", "") == "cowsl2h" for name in data):
        return f": essays by learners {cite('davidson2020')}"
    return ""


def _of_treebanks(files: list[DataFile]) -> str:
    """Says which files of Universal Dependencies were read, and of which release."""
    parts = [part for part in ("train", "dev", "test") if any(f"-ud-{part}" in file.name for file in files)]
    which = f"the {listed(parts)} files" if parts else "those"
    releases = sorted({file.release for file in files if file.release})
    origins = [f"release {release.removeprefix('r')}" for release in releases]
    if not all(file.release for file in files):
        origins.append("local copies of release [to be filled in]")
    return f"Treebanks were {which} of Universal Dependencies {cite('demarneffe2021')}, from {listed(origins)}."


def _of_models(models: list[ModelEntry], record: Record) -> str:
    if not models:
        return ""
    used = listed(map(_with_revision, models))
    if record.settings.get("series") is not None and len(models) > _MOST_NAMED:
        used = f"a series of {len(models)} models, from {_with_revision(models[0])} to {_with_revision(models[-1])}"
    sentences = [f"We used {used}."]
    prefixes = "".join(cells.control_and_source(entry.model)[0] for entry in models)
    sentences += [meaning for prefix, meaning in _CONTROLS.items() if prefix in prefixes]
    stripping = [entry.model for entry in models if entry.strips_accents]
    if stripping:
        whose = "Every model here" if len(stripping) == len(models) > 1 else _few(stripping, "of the models")
        sentences.append(f"{whose} read the text with its accents stripped.")
    if prompts := record.settings.get("prompt"):
        sentences.append(f"Each text followed the prompt {listed(map(repr, prompts))}, which was not scored.")
    if any(entry.chat_template for entry in models):
        sentences.append("A model with a chat template read each text as the assistant's reply.")
    return " ".join(sentences)


def _with_revision(entry: ModelEntry) -> str:
    digest = entry.revision.removeprefix("sha256:")[:8]
    is_local = entry.revision.startswith("sha256:")
    details = [f"files hashed as {digest}" if is_local else f"revision {digest}"]
    if entry.base:
        base, _, _ = entry.base.rpartition("@")
        details.append(f"an adapter on {base}")
    if entry.quantization:
        details.append(f"quantized as {entry.quantization}")
    return " ".join(filter(None, [entry.model, cite_model(entry.model), f"({', '.join(details)})"]))


def _of_software(record: Record) -> str:
    versions = record.versions
    sentence = f"All was computed with clozeprobe {versions.get('clozeprobe', '')}"
    if record.models:
        sentence += (
            f" and transformers {versions.get('transformers', '')} {cite('wolf2020')}, in {spelt_out(record.precision)}"
        )
    return f"{sentence}, with the seed {record.seeds['data']}."

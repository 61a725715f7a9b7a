"""What any run's report says of its models, its data and its software, from its record alone."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from trainer import resources
from trainer.corpora.yaml_files import read_yaml
from trainer.reporting import cells
from trainer.reporting.page import Page
from trainer.reporting.references import cite
from trainer.runs.record import ModelEntry, Record

_MOST_NAMED = 4
_PRECISIONS = {"32-true": "float32", "64-true": "float64", "bf16-true": "bfloat16", "16-true": "float16"}


def described(page: Page, record: Record) -> Page:
    """Returns a study's page, with what it was asked of in its title, its first lines and its methods."""
    languages = _languages(record)
    failed = {entry.model for entry in record.failed_models}
    models = [entry for entry in record.models if entry.model not in failed]
    names = cells.display_names(entry.model for entry in models)
    data = _data_names(record)

    where = _few(languages, "languages")
    asked = [page.question]
    if len(models) > _MOST_NAMED:
        asked.append(f"There are {len(models)} models.")
    elif models:
        asked.append(f"Model{'s' if models[1:] else ''}: {listed(names[entry.model] for entry in models)}.")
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
        idle = "" if counts.get("removed: iobj") else " The last filter, meant for impersonal se, removed nothing here."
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
    usual, _ = read_yaml(resources.LANGUAGE_NAMES, "language_names.yaml")
    names = usual | record.facts.get("languages", {})
    return [names.get(code, code) for code in (record.language or "").split()]


def _data_names(record: Record) -> list[str]:
    """Returns the data as the user named it, without the folders that it is in."""
    given = record.settings.get("data") or []
    return list(dict.fromkeys(name if name.startswith("hf:") else Path(name).name or name for name in given))


def _of_data(record: Record, data: list[str], languages: list[str]) -> str:
    if not data:
        return ""
    sentence = f"The data was {listed(data)}"
    sentence += f", in {listed(languages)}" if languages else ""
    files = [file.name for file in record.data]
    if set(data) <= set(resources.SAMPLES):
        sentence += ": model-written sentences that come with the software"
    elif any(re.search(r"\bUD_|-ud-", name) for name in files):
        parts = [part for part in ("train", "dev", "test") if any(f"-ud-{part}" in name for name in files)]
        which = f"the {listed(parts)} files of " if parts else "those of "
        sentence += f". Treebanks were {which}Universal Dependencies {cite('demarneffe2021')}"
    elif any(name.casefold().replace("-", "") == "cowsl2h" for name in data):
        sentence += f": essays by learners {cite('davidson2020')}"

    sentences = [f"{sentence}."]
    if record.settings.get("parser"):
        sentences.append(f"Text was parsed with spaCy's {Path(record.settings['parser']).name}.")
    if record.skipped_input:
        sentences.append(f"We left out {len(record.skipped_input):,} broken sentence(s) or row(s).")
    return " ".join(sentences)


def _of_models(models: list[ModelEntry], record: Record) -> str:
    if not models:
        return ""
    used = listed(map(_with_revision, models))
    if record.settings.get("series") is not None and len(models) > _MOST_NAMED:
        used = f"a series of {len(models)} models, from {_with_revision(models[0])} to {_with_revision(models[-1])}"
    sentences = [f"We used {used}."]
    controls = {
        "random:": "A model marked random: has random weights.",
        "noisy:": "In noisy:R:, each weight matrix has Gaussian noise of R times its standard deviation.",
        "layer:": "In layer:N:, the model's own head reads its Nth layer.",
    }
    prefixes = "".join(cells.control_and_source(entry.model)[0] for entry in models)
    sentences += [meaning for prefix, meaning in controls.items() if prefix in prefixes]
    if prompts := record.settings.get("prompt"):
        sentences.append(f"Each text followed the prompt {listed(map(repr, prompts))}, which was not scored.")
    if any(entry.chat_template for entry in models):
        sentences.append("A model with a chat template read each text as the assistant's reply.")
    return " ".join(sentences)


def _with_revision(entry: ModelEntry) -> str:
    is_local = entry.revision.startswith("sha256:")
    details = [f"{'files hashed as' if is_local else 'revision'} {entry.revision.removeprefix('sha256:')[:8]}"]
    details += [f"an adapter on {entry.base.rpartition('@')[0]}"] if entry.base else []
    details += [f"quantized as {entry.quantization}"] if entry.quantization else []
    return f"{entry.model} ({', '.join(details)})"


def _of_software(record: Record) -> str:
    versions = record.versions
    sentence = f"All was computed with clozeprobe {versions.get('clozeprobe', '')}"
    if record.models:
        precision = _PRECISIONS.get(record.precision, record.precision)
        sentence += f" and transformers {versions.get('transformers', '')}, in {precision}"
    return f"{sentence}, with the seed {record.seeds['data']}."

"""`clozeprobe predict`: an exported classifier, on any sentences."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from trainer.config.settings import PredictSettings
from trainer.corpora.cells import with_own_columns
from trainer.corpora.columns import TABLE_WORDS, fold
from trainer.corpora.items import BAD, GOOD
from trainer.corpora.read import read_items
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.inputs.examples import as_read
from trainer.inputs.reading import Inputs
from trainer.models.encoding import OK, encode_texts
from trainer.reporting import cells, files, specs
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal
from trainer.runs.run import read_table


def run(settings: PredictSettings) -> None:
    terminal = Terminal()
    inputs = Inputs(settings, terminal)
    out = Path(settings.out)
    sources = inputs.resolve(out=out)
    folder = _model_folder(settings.model)
    with_context = _reads_context(folder) if settings.context is None else settings.context
    items = read_items(sources, inputs.columns, inputs.log, labels=True, context=with_context)
    if with_context and (items["context"] == "").all():
        inputs.notice("The model reads the sentence before each text, and none has one. Add a `context` column.")
    texts = as_read(items) if with_context else items["text"]
    gold = items["label"].astype("Int64").fillna(items["condition"].map({GOOD: 1, BAD: 0}).astype("Int64"))
    inputs.report()

    # torch, now that the data is known to be sound
    from trainer.models.loading import load_trained_classifier
    from trainer.stats.classification import accepts
    from trainer.training.classifier.rating import rate

    model = load_trained_classifier(folder)
    acceptable = _acceptable_class(model.network.config.id2label, settings)
    with terminal.progress("Rating") as bar:
        of_class_1 = texts.map(rate(model, texts.tolist(), {}, bar)).astype(float)

    table = items[["text"]].assign(p_acceptable=of_class_1 if acceptable else 1 - of_class_1)
    table["label"] = accepts(table["p_acceptable"]).astype("Int64").mask(table["p_acceptable"].isna())
    table["status"] = [text.status for text in encode_texts(model, texts.tolist())]
    table["item_id"] = items["item_id"]
    if gold.notna().any():
        table["gold"] = gold
    files.write_table(out, with_own_columns(table, items["cells"].tolist()))

    unrated = Counter(status for status in table["status"] if status != OK)
    if unrated:
        inputs.notice(f"Rows with no rating: {', '.join(f'{n:,} {status}' for status, n in unrated.items())}.")
    labels = table["label"]
    terminal.say(f"{labels.sum():,} of {labels.count():,} sentence(s) are rated acceptable. Wrote {out}")
    if "gold" in table and len(table.dropna()):
        labelled = table.assign(read=texts, group=items["group"]).dropna()
        terminal.say(_against_gold(labelled.drop_duplicates(["read", "gold"])))
        if labelled["group"].nunique() > 1:
            terminal.table(_by_group(labelled.drop_duplicates(["group", "read", "gold"])))


def _against_gold(table: pd.DataFrame) -> str:
    from trainer.stats.classification import MEASURES, measure

    measured = measure(table["gold"].to_numpy(int), table["p_acceptable"].to_numpy())
    listed = ", ".join(f"{shown} {cells.fixed(measured[name], 3)}" for name, shown in MEASURES.items())
    return f"Against {len(table):,} distinct labelled sentence(s): {listed}."


def _by_group(table: pd.DataFrame) -> Table:
    is_right = (table["label"] == table["gold"]).astype(float)
    groups = is_right.groupby(table["group"], sort=False).agg(n="size", accuracy="mean").reset_index()
    return specs.table("groups", "By group", groups, {"group": "{group}", "n": "{n:,}", "accuracy": "{accuracy:.3f}"})


def _reads_context(folder: str) -> bool:
    """Tells whether a model of ours was trained with the sentence before each example."""
    with suppress(OSError, ValueError):
        return bool(json.loads(Path(folder, "training.json").read_bytes()).get("context"))
    return False


def _acceptable_class(names: Mapping[int, str], settings: PredictSettings) -> int:
    folded = {fold(name): number for number, name in names.items()}
    if (given := settings.acceptable) is not None:
        if (number := ({"0": 0, "1": 1} | folded).get(fold(given))) is None:
            raise ClozeprobeError(f"{settings.model} has no label '{given}'. {did_you_mean(given, names.values())}")
        return number
    acceptable = {number for name, number in folded.items() if name in TABLE_WORDS["acceptable"]}
    acceptable |= {1 - number for name, number in folded.items() if name in TABLE_WORDS["unacceptable"]}
    if len(acceptable) != 1:
        raise ClozeprobeError(
            f"The labels of {settings.model} are {names[0]} and {names[1]}, which do not say which is acceptable. "
            f"Give --acceptable {names[1]} or --acceptable {names[0]}."
        )
    return acceptable.pop()


def _model_folder(given: str) -> str:
    """Returns the model to load. A run folder stands for its only model, or for the one that its sweep chose."""
    folders = sorted({config.parent for config in Path(given).glob("models/*/*config.json")})
    if (sweep := Path(given, "sweep.csv")).is_file():
        folders = [Path(given, folder) for folder in read_table(sweep).query("chosen")["folder"]]
    if len(folders) > 1:
        raise ClozeprobeError(f"{given} holds {len(folders)} models. Give one of them: {', '.join(map(str, folders))}")
    return str(folders[0]) if folders else given

"""`clozeprobe predict`: an exported classifier, on any sentences."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from trainer.config.settings import PredictSettings
from trainer.corpora.columns import fold
from trainer.corpora.gold import gold_labels
from trainer.corpora.items import BAD, GOOD
from trainer.corpora.own_columns import with_own_columns
from trainer.corpora.read import read_items
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.reporting import cells, files
from trainer.reporting.terminal import Terminal
from trainer.runs.intake import Intake

# A model's LABEL_1, 1 or POSITIVE may mean anything.
_GOOD_NAMES = "acceptable aceptable grammatical gramatical wellformed good correct".split()
_BAD_NAMES = "unacceptable inaceptable ungrammatical agramatical illformed bad incorrect".split()


def run(settings: PredictSettings) -> None:
    terminal, out = Terminal(), Path(settings.out)
    intake = Intake(settings, terminal)
    items = read_items(intake.resolve(), intake.columns, intake.log)
    labelled = zip(items, gold_labels(items, intake.sources, intake.columns, intake.log), strict=True)
    gold = [{GOOD: 1, BAD: 0}.get(item.condition) if label is None else label for item, label in labelled]
    intake.check_output(out)
    intake.report()

    # torch, now that the data is known to be sound
    from trainer.models.encoding import OK, encode_texts
    from trainer.models.loading import load_trained_classifier
    from trainer.stats.classification import accepts
    from trainer.training.rating import rate

    model, texts = load_trained_classifier(_model_folder(settings.model)), [item.text for item in items]
    acceptable = _acceptable_class(model.network.config.id2label, settings)
    encoded = encode_texts(model, texts)
    with terminal.progress("Rating") as bar:
        of_class_1 = pd.Series(rate(model, encoded, {}, bar))
    probabilities, statuses = of_class_1 if acceptable else 1 - of_class_1, [one.status for one in encoded]
    labels = accepts(probabilities).astype("Int64").mask(probabilities.isna())
    table = pd.DataFrame({"text": texts, "p_acceptable": probabilities, "label": labels, "status": statuses})
    table["item_id"] = [item.item_id for item in items]
    if any(label is not None for label in gold):
        table["gold"] = pd.array(gold, dtype="Int64")
    files.write_table(out, with_own_columns(table, [item.cells for item in items]))
    if unrated := Counter(status for status in statuses if status != OK):
        intake.notice(f"Rows with no rating: {', '.join(f'{n:,} {status}' for status, n in unrated.items())}.")
    terminal.say(f"{labels.sum():,} of {labels.count():,} sentence(s) are rated acceptable. Wrote {out}")
    if "gold" in table and len(judged := table.dropna()):
        terminal.say(_against_gold(judged))


def _against_gold(table: pd.DataFrame) -> str:
    from trainer.stats.classification import MEASURES, measure

    measured = measure(table["gold"].to_numpy(int), table["p_acceptable"].to_numpy())
    listed = ", ".join(f"{shown} {cells.fixed(measured[name], 3)}" for name, shown in MEASURES.items())
    return f"Against {len(table):,} gold label(s): {listed}."


def _acceptable_class(names: Mapping[int, str], settings: PredictSettings) -> int:
    folded = {fold(name): number for number, name in names.items()}
    if (given := settings.acceptable) is not None:
        if (number := ({"0": 0, "1": 1} | folded).get(fold(given))) is None:
            raise ClozeprobeError(f"{settings.model} has no label '{given}'. {did_you_mean(given, names.values())}")
        return number
    said = {number for name, number in folded.items() if name in _GOOD_NAMES}
    said |= {1 - number for name, number in folded.items() if name in _BAD_NAMES}
    if len(said) != 1:
        raise ClozeprobeError(
            f"The labels of {settings.model} are {names[0]} and {names[1]}, which do not say which is acceptable. "
            f"Give --acceptable {names[1]} or --acceptable {names[0]}."
        )
    return said.pop()


def _model_folder(given: str) -> str:
    """A run folder stands for its model, if it has only one, or if its sweep chose one."""
    found = sorted(config.parent for config in Path(given).glob("models/*/config.json"))
    if (sweep := Path(given, "sweep.csv")).is_file():
        found = [Path(given, folder) for folder in files.read_table(sweep).query("chosen")["folder"]]
    if len(found) > 1:
        raise ClozeprobeError(f"{given} holds {len(found)} models. Give one of them: {', '.join(map(str, found))}")
    return str(found[0]) if found else given

"""`clozeprobe predict`: an exported classifier, on any sentences."""

from collections import Counter
from pathlib import Path

import pandas as pd

from trainer.config.settings import PredictSettings
from trainer.corpora.read import read_items
from trainer.errors import ClozeprobeError
from trainer.reporting import files
from trainer.reporting.terminal import Terminal
from trainer.runs.intake import Intake


def run(settings: PredictSettings) -> None:
    terminal, out = Terminal(), Path(settings.out)
    intake = Intake(settings, terminal)
    items = read_items(intake.resolve(), intake.columns, intake.log)
    intake.check_output(out)
    intake.report()

    # torch, now that the data is known to be sound
    from trainer.scoring.encoding import OK, encode_texts
    from trainer.scoring.loading import load_trained_classifier
    from trainer.stats.classification import accepts
    from trainer.training.rating import rate

    model, texts = load_trained_classifier(_model_folder(settings.model)), [item.text for item in items]
    encoded = encode_texts(model, texts)
    with terminal.progress("Rating") as bar:
        probabilities = pd.Series(rate(model, encoded, {}, bar))
    statuses = [one.status for one in encoded]
    labels = accepts(probabilities).astype("Int64").mask(probabilities.isna())
    columns = {"text": texts, "p_acceptable": probabilities, "label": labels, "status": statuses}
    files.write_table(out, pd.DataFrame(columns).assign(item_id=[item.item_id for item in items]))
    if unrated := Counter(status for status in statuses if status != OK):
        intake.notice(f"Rows with no rating: {', '.join(f'{n:,} {status}' for status, n in unrated.items())}.")
    terminal.say(f"{labels.sum():,} of {labels.count():,} sentence(s) are rated acceptable. Wrote {out}")


def _model_folder(given: str) -> str:
    """A run folder stands for its model, if it has only one."""
    found = sorted(str(config.parent) for config in Path(given).glob("models/*/config.json"))
    if len(found) > 1:
        raise ClozeprobeError(f"{given} holds {len(found)} models. Give one of them: {', '.join(found)}")
    return found[0] if found else given

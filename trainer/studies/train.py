"""`clozeprobe train`: fine-tune each model with each seed, and set them against the baselines."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING

import pandas as pd

from trainer.config.settings import TrainSettings
from trainer.corpora.items import Example
from trainer.corpora.splits import SPLITS
from trainer.studies.examples import check_splits, training_examples
from trainer.studies.session import Session

if TYPE_CHECKING:
    from trainer.scoring.loading import LoadedModel

_EXAMPLE_COLUMNS = ["split", "item_id", "source_id", "kind", "text", "label", "subject"]


def run(settings: TrainSettings) -> None:
    session = Session(settings, "train", "classification")
    if session.show_if_finished():
        return
    examples = training_examples(settings, session.intake)
    session.intake.report()

    # torch, now that the data is known to be sound
    from trainer.modules.classifier import LABELS
    from trainer.scoring.loading import load_classifier
    from trainer.studies import training_results
    from trainer.studies.fitting import Fitter

    models = session.admit(lambda name: load_classifier(name, LABELS, settings.seed))
    examples = _readable(examples, models, session)
    _describe(examples, settings, session)
    table = pd.DataFrame(map(asdict, examples))[_EXAMPLE_COLUMNS]
    with session.running("The run is saved up to its last step.", ["--resume"]):
        if session.leads:
            session.folder.write("examples.csv", table)
        fitter = Fitter(settings, session, examples)
        by_model = session.each_model(models, lambda model: [fitter.fit(model, seed) for seed in settings.seeds])
        fits = [fit for by_seed in by_model for fit in by_seed]
        if session.leads:
            if not session.tracker.is_open:
                fitter.replay(fits[-1])
            training_results.write(settings, session, table, fits)


def _readable(examples: list[Example], models: list["LoadedModel"], session: Session) -> list[Example]:
    """Every model gets the same examples, so one that any of them cannot read leaves with its pair."""
    from trainer.scoring.encoding import OK, accent_warning, encode_texts

    texts, unreadable = [example.text for example in examples], {}
    for model in models:
        for example, encoded in zip(examples, encode_texts(model, texts), strict=True):
            if encoded.status != OK:
                unreadable[example.source_id] = encoded.status
        if warning := accent_warning(model, texts):
            session.intake.notice(warning)
    if left_out := Counter(unreadable[e.source_id] for e in examples if e.source_id in unreadable):
        session.intake.counts["left_out"] = dict(left_out)
        listed = ", ".join(f"{count:,} {status}" for status, count in left_out.items())
        session.intake.notice(f"Examples left out for every model, as none is ever cut: {listed}.")
    kept = [example for example in examples if example.source_id not in unreadable]
    check_splits(kept)
    return kept


def _describe(examples: list[Example], settings: TrainSettings, session: Session) -> None:
    sizes = Counter(example.split for example in examples)
    classes = {example.label for example in examples if example.split == "train"}
    if classes == {0}:
        session.intake.notice("Every training example is unacceptable, so no rule can be learnt. Check the labels.")
    session.intake.counts["splits"] = {split: sizes[split] for split in SPLITS}
    session.describe_data((e.split, e.item_id, e.text, e.label) for e in examples)
    session.record["seeds"]["fits"] = settings.seeds
    session.record |= {"one_class": classes == {1}, "reported_split": "test" if sizes["test"] else "val"}
    session.terminal.status("Examples: " + ", ".join(f"{sizes[split]:,} {split}" for split in SPLITS if sizes[split]))

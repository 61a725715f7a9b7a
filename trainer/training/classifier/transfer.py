"""How a classifier does in each language: those that it was trained on, and those of --test-data."""

import math
from typing import Any

import pandas as pd

from trainer.config.train import ClassifierSettings
from trainer.corpora.splits import wording
from trainer.errors import ClozeprobeError
from trainer.inputs.examples import TrainingExamples, read_examples
from trainer.inputs.reading import Inputs
from trainer.reporting import cells, specs
from trainer.reporting.heatmap import Tile, heatmap
from trainer.reporting.page import Plot, Section
from trainer.seeding import seeded_order
from trainer.stats.classification import accepts
from trainer.training.classifier.statistics import measure_distinct

HELD_OUT = "held out"
TEST_DATA = "test data"
_KEY = ["model", "seed", "fold", "train_language", "test_language", "tested_on"]
_COLUMNS = "model seed train_language test_language n accuracy mcc dropped_rejected overt_rejected".split()


class Transfer:
    """The examples of --test-data, and its sentences with and without their pronoun. Each has its `test_language`."""

    def __init__(self, training: TrainingExamples, settings: ClassifierSettings, inputs: Inputs) -> None:
        self._languages = training.languages
        self._train_language = "+".join(filter(None, training.languages)) or _name_of(inputs)
        self.is_wanted = bool(settings.test_data) or len(training.languages) > 1
        self.examples = training.examples.iloc[:0]
        self.pronoun_pairs = training.pronoun_pairs.iloc[:0]
        self.facts: dict[str, Any] = {}
        if settings.test_data:
            self._read(training, settings, inputs)

    def with_held_out(self, held_out: pd.DataFrame, of_test_data: pd.DataFrame) -> pd.DataFrame:
        """Returns the rows of the reported split and those of --test-data together, with their languages."""
        held_out = _with_language(held_out, self._languages, self._train_language).assign(tested_on=HELD_OUT)
        both = pd.concat([held_out, of_test_data.assign(tested_on=TEST_DATA)], ignore_index=True)
        return both.assign(train_language=self._train_language).drop(columns=["split", "data"], errors="ignore")

    def _read(self, training: TrainingExamples, settings: ClassifierSettings, inputs: Inputs) -> None:
        """Reads each language by itself, with the negatives that suit it, so that every run gets the same test."""
        of_test = {"data": settings.test_data, "limit": None, "language": None, "negatives": None, "one_class": False}
        test_inputs = Inputs(settings.model_copy(update=of_test), inputs.terminal)
        sources = test_inputs.resolve(nested=True)
        groups = [sources] if test_inputs.has_tables() else [sources for _, sources in test_inputs.by_language()]
        trained_on = set(training.examples["text"].map(wording))
        examples = []
        pairs = []
        for group in groups:
            names = [str(source.path or source.name) for source in group] if len(groups) > 1 else settings.test_data
            options = settings.model_copy(update=of_test | {"data": names, "limit": settings.test_limit})
            reader = Inputs(options, inputs.terminal)
            reader.notices = inputs.notices
            reader.cautions = inputs.cautions
            found = read_examples(options, reader)
            language = "".join(found.languages) or _name_of(reader)

            is_seen = found.examples["text"].map(wording).isin(trained_on)
            seen = set(found.examples.loc[is_seen, "source_id"])
            if seen:
                inputs.notice(f"{len(seen):,} source(s) of --test-data are in --data too, and are not tested.")
            examples.append(found.examples[~found.examples["source_id"].isin(seen)].assign(test_language=language))
            unseen_pairs = found.pronoun_pairs[~found.pronoun_pairs["source_id"].isin(seen)]
            for side in ("overt", "dropped"):
                unseen_pairs = unseen_pairs[~unseen_pairs[side].map(wording).isin(trained_on)]
            sample = seeded_order(unseen_pairs["item_id"], settings.seed, "limit")[: settings.test_limit]
            pairs.append(unseen_pairs[unseen_pairs["item_id"].isin(sample)].assign(test_language=language))
            inputs.counts[f"test data: {language}"] = reader.counts.get("examples", {}) | {"tested": len(examples[-1])}
        self.examples = pd.concat(examples, ignore_index=True)
        self.pronoun_pairs = pd.concat(pairs, ignore_index=True)
        if self.examples.empty:
            raise ClozeprobeError("Every sentence of --test-data is in --data too. Give other data to test on.")
        self.facts = {"test_data": [{"name": source.name, "sha256": source.sha256()} for source in sources]}


def transfer_table(predictions: pd.DataFrame, pronouns: pd.DataFrame) -> pd.DataFrame:
    """Returns transfer.csv, from each fit's ratings of the examples, and of the pairs with and without a pronoun."""
    key = [name for name in _KEY if name in predictions]
    pairs_of = dict(iter(pronouns.groupby(key)))
    rows = []
    for values, rated in predictions.groupby(key, sort=False):
        measured = measure_distinct(rated)
        good = rated[rated["label"] == 1].drop_duplicates("text")
        pairs = pairs_of.get(values, pronouns.iloc[:0])
        row: dict[str, Any] = dict(zip(key, values, strict=True))
        row |= {name: measured[name] for name in ("n", "accuracy", "mcc", "auroc")}
        for subject in ("dropped", "overt"):
            of_subject = good.loc[good["subject"] == subject, "p_acceptable"]
            row[f"{subject}_rejected"] = _rejected(of_subject)
            row[f"n_{subject}"] = len(of_subject)
        row["n_pairs"] = len(pairs)
        row["without_pronoun_rejected"] = _rejected(pairs["p_dropped"])
        row["with_pronoun_rejected"] = _rejected(pairs["p_overt"])
        rows.append(row)
    table = pd.DataFrame(rows)
    return table[[*_COLUMNS, *(column for column in table if column not in _COLUMNS)]]


def transfer_sections(transfer: pd.DataFrame) -> list[Section]:
    """Returns a heat map and a table of transfer.csv, as means over its fits. Its rows may be of several `run`s."""
    key = [name for name in ("run", "model", "train_language", "test_language", "tested_on") if name in transfer]
    means = transfer.groupby(key, sort=False).mean(numeric_only=True).reset_index()
    tiles = {}
    for row in specs.rows_of(means):
        trained = ", ".join(str(row[name]) for name in ("train_language", "run", "model") if name in row)
        tested = row["test_language"] + ("_held out" if row["tested_on"] == HELD_OUT else "")
        tiles[trained, tested] = Tile(row["mcc"], note=specs.fill("{dropped_rejected:.0%} rejected", row) or " ")
    figure, _ = heatmap(
        tiles,
        rows=list(dict.fromkeys(trained for trained, _ in tiles)),
        columns=list(dict.fromkeys(tested for _, tested in tiles)),
        title="Trained on (rows) and tested on (columns)",
        scale="MCC",
        deepest=1.0,
    )
    columns: dict[str, specs.Template] = {
        "run": "{run}",
        "model": "{model}",
        "trained": "{train_language}",
        "tested": lambda row: row["test_language"] + (", held out" if row["tested_on"] == HELD_OUT else ""),
        "n": "{n:,.0f}",
        "MCC": lambda row: cells.fixed(row["mcc"], 3),
        "dropped": "{dropped_rejected:.0%}",
        "overt": "{overt_rejected:.0%}",
        "pairs": "{n_pairs:count}",
        "without": "{without_pronoun_rejected:.0%}",
        "with": "{with_pronoun_rejected:.0%}",
    }
    note = (
        "The shares are of good sentences that are rejected: those with a dropped or an overt subject, which differ in "
        "much else; and the same sentences without and with their pronoun."
    )
    plot_note = "Under each MCC is how often a good sentence with a dropped subject is rejected."
    return [
        Plot("transfer", "Transfer between languages", figure, plot_note),
        specs.table("transfer", "By language", means, columns, note),
    ]


def _with_language(rows: pd.DataFrame, languages: list[str], only: str) -> pd.DataFrame:
    """Where a run has several languages, each source's id begins with its code."""
    if len(languages) < 2:
        return rows.assign(test_language=only)
    return rows.assign(test_language=[source.partition(":")[0] for source in rows["source_id"]])


def _name_of(inputs: Inputs) -> str:
    """Returns the languages of some tables, or else the first one's name."""
    return inputs.language_codes().replace(" ", "+") or inputs.sources[0].stem


def _rejected(probabilities: pd.Series) -> float:
    return 1 - accepts(probabilities).mean() if len(probabilities) else math.nan

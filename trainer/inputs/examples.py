"""The classifier's examples and their splits: made from treebanks or plain text, or read from tables."""

import itertools
import math

import pandas as pd

from trainer.config.evaluate import CorruptionsSettings
from trainer.config.train import ClassifierSettings
from trainer.corpora.items import ENGLISH, OTHER, example_table, pair_table
from trainer.corpora.marks import MARK
from trainer.corpora.read import read_items, read_labelled
from trainer.corpora.splits import SPLITS, draw_splits, without_leaks
from trainer.errors import ClozeprobeError
from trainer.grammar.language import Language
from trainer.grammar.prodrop.clauses import DROPPED, LabelledSentence, label_treebanks
from trainer.grammar.prodrop.corruptions import KINDS
from trainer.grammar.prodrop.examples import GeneratedExamples, make_examples, misspelt_examples, shuffle_words
from trainer.grammar.prodrop.pronoun import SubjectPronoun
from trainer.inputs.reading import Inputs
from trainer.pairs.constructions import build_pairs
from trainer.seeding import seeded_order

Labelled = list[tuple[Language, list[LabelledSentence]]]  # the sentences of each language


def training_examples(settings: ClassifierSettings, inputs: Inputs) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the examples, and the sentences that can be written both with and without a subject pronoun."""
    labelled: Labelled = []
    kinds = {"table" if source.is_table else source.kind for source in inputs.resolve()}
    if len(kinds) > 1:
        raise ClozeprobeError("Give treebanks, or plain text, or labelled tables: they cannot be mixed in training.")
    if kinds == {"table"}:
        examples = read_labelled(inputs.sources, inputs.columns, inputs.log)
        if settings.one_class:
            inputs.notice("one_class is set, so the table's unacceptable rows are left out.")
            examples = examples[examples["label"] == 1]
        examples = _limited(examples, settings)
    elif settings.one_class:
        examples = _limited(_acceptable(settings, inputs), settings)
    else:
        examples, labelled = generated_examples(settings, inputs)
    inputs.report()

    if not settings.folds:
        examples = _split(examples, settings, inputs)
        check_splits(examples)
    elif (examples["split"] != "").any():
        inputs.notice("The data's own splits are set aside, and all its rows are dealt into the folds.")
    if settings.shuffle_words:
        examples = examples.assign(text=[shuffle_words(text, settings.seed) for text in examples["text"]])
    return examples.reset_index(drop=True), _pronoun_pairs(labelled, settings)


def generated_examples(
    settings: ClassifierSettings | CorruptionsSettings, inputs: Inputs
) -> tuple[pd.DataFrame, Labelled]:
    """Returns a good and a bad example from each source sentence, and the parsed sentences if there are any."""
    labelled: Labelled = []
    if all(source.kind == "text" for source in inputs.sources):
        inputs.notice("Plain text has no trees or labels: each line counts as acceptable, and is misspelt once.")
        made = misspelt_examples(_unmarked_lines(inputs), settings.seed, settings.limit)
        examples = _reported(made, inputs)
    else:
        kinds = KINDS if settings.negatives is None else settings.negatives
        labelled = _labelled(settings.rule or "strict", inputs)
        limit = settings.limit and math.ceil(settings.limit / len(labelled))
        tables = {}
        for language, sentences in labelled:
            made = make_examples(sentences, language, kinds, settings.seed, limit)
            tables[language.code] = _reported(made, inputs)
        examples = _of_all_languages(tables)

    if examples.empty:
        inputs.report()
        raise ClozeprobeError("No sentence could be made ungrammatical safely. Give more data, or other --negatives.")
    unused = inputs.counts["examples"]["no_safe_negative"] + inputs.counts["examples"]["duplicates"]
    if unused:
        inputs.log.notices.append(f"{unused:,} sentence(s) were passed over, as repeats or for want of a safe edit.")
    return examples, labelled


def check_splits(examples: pd.DataFrame) -> None:
    if not {"train", "val"} <= set(examples["split"]):
        raise ClozeprobeError(f"{len(examples)} usable example(s) are too few to fill the train and val splits.")


def _labelled(rule: str, inputs: Inputs) -> Labelled:
    return [
        (language, list(label_treebanks(sources, language, rule, inputs.log)))
        for language, sources in inputs.by_language()
    ]


def _reported(made: GeneratedExamples, inputs: Inputs) -> pd.DataFrame:
    inputs.log.add_counts("examples", made.counts)
    inputs.log.notices += made.warnings
    return made.examples


def _of_all_languages(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Returns each language's rows in one table. Of several, each has its code in its ids and as its `data`."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    marked = [
        rows.assign(item_id=f"{code}:" + rows["item_id"], source_id=f"{code}:" + rows["source_id"], data=code)
        for code, rows in tables.items()
    ]
    return pd.concat(marked, ignore_index=True)


def _pronoun_pairs(labelled: Labelled, settings: ClassifierSettings) -> pd.DataFrame:
    # Lopez's rule takes impersonal clauses for dropped subjects, and those allow no pronoun.
    is_wanted = settings.rule == "strict" and not settings.shuffle_words
    tables = {}
    for language, sentences in labelled:
        tables[language.code] = pair_table([])
        if is_wanted and SubjectPronoun.name in language.constructions:
            by_file = itertools.groupby(sentences, lambda labelled_sentence: labelled_sentence.file)
            files = {file: [entry.sentence for entry in entries] for file, entries in by_file}
            tables[language.code] = build_pairs(SubjectPronoun(language), files, settings.seed).pairs
    pairs = _of_all_languages(tables) if tables else pair_table([])
    edits = pairs["original"].map({OTHER: "inserted", ENGLISH: "deleted"})
    return pairs[["item_id", "source_id"]].assign(edit=edits, overt=pairs[ENGLISH], dropped=pairs[OTHER])


def _unmarked_lines(inputs: Inputs) -> pd.DataFrame:
    """Returns the lines of plain text that can count as acceptable."""
    lines = read_items(inputs.sources, inputs.columns, inputs.log)
    unmarked = lines.loc[[MARK not in cells for cells in lines["cells"]]]
    if marked := len(lines) - len(unmarked):
        inputs.notice(f"{marked:,} line(s) are marked as bad, and left out. To learn from them, give a `label` column.")
    return unmarked


def _acceptable(settings: ClassifierSettings, inputs: Inputs) -> pd.DataFrame:
    """Returns the examples of a fit on one class: the lines of plain text, or a treebank's dropped subjects."""
    if inputs.sources[0].kind == "text":
        lines = _unmarked_lines(inputs)[["item_id", "text"]]
        return example_table(lines.assign(source_id=lines["item_id"]).to_dict("records"))
    tables = {}
    for language, sentences in _labelled(settings.rule, inputs):
        dropped = [entry.sentence for entry in sentences if entry.label == DROPPED]
        tables[language.code] = example_table(
            {"item_id": sentence.sent_id, "source_id": sentence.sent_id, "text": sentence.text, "subject": DROPPED}
            for sentence in dropped
        )
    return _of_all_languages(tables)


def _limited(examples: pd.DataFrame, settings: ClassifierSettings) -> pd.DataFrame:
    """Returns a sample of source sentences, in which each given split keeps its share and none vanishes."""
    if settings.limit is None:
        return examples
    place: dict[str, float] = {}  # from 0 to 1, in its split's shuffle
    for split in ("", *SPLITS):
        order = seeded_order(examples.loc[examples["split"] == split, "source_id"], settings.seed, "limit")
        place |= {source: rank / len(order) for rank, source in enumerate(order)}
    kept = sorted(place, key=lambda source: place[source])[: settings.limit]
    return examples[examples["source_id"].isin(kept)]


def _split(examples: pd.DataFrame, settings: ClassifierSettings, inputs: Inputs) -> pd.DataFrame:
    given = set(examples["split"])
    if "train" in given or ("" in given and len(given) > 1):
        examples = _given_splits(examples, inputs)
    else:
        if inputs.sources[0].is_table:
            inputs.notice("The data has no train split, so it is split afresh.")
        fractions = {"val": settings.val_fraction, "test": settings.test_fraction}
        examples = examples.assign(split=draw_splits(examples, fractions, settings.seed))

    splits = set(examples["split"])
    if splits == {"train", "val"} and settings.needs_validation:
        inputs.notice("There is no test split, and the settings make choices on validation. So val is the test split.")
        examples = examples.assign(split=examples["split"].replace("val", "test"))
    elif splits == {"train"} and settings.test_fraction:
        examples = _carved(examples, "test", settings.test_fraction, settings.seed, inputs)
    if "val" not in set(examples["split"]):
        examples = _carved(examples, "val", settings.val_fraction, settings.seed, inputs)
    return examples


def _given_splits(examples: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Returns the examples in the splits that the data gives, with nothing held out among those to train on."""
    if unnamed := int((examples["split"] == "").sum()):
        inputs.notice(f"{unnamed:,} row(s) name no split, and are used for training.")
    examples = examples.assign(split=examples["split"].replace("", "train"))
    kept = without_leaks(examples)
    for split, leaked in examples.drop(kept.index).groupby("split"):
        later = " or ".join(SPLITS[SPLITS.index(str(split)) + 1 :])
        inputs.log.add_counts("overlap", {f"left {split}": len(leaked)})
        inputs.notice(
            f"{len(leaked):,} row(s) leave the {split} split, as their text or their item is also in {later}."
        )
    return kept


def _carved(examples: pd.DataFrame, split: str, fraction: float, seed: int, inputs: Inputs) -> pd.DataFrame:
    """Returns the examples, with a share of the training split moved to one that is missing."""
    inputs.notice(f"The data has no {split} split, so {fraction:.0%} of train is held out.")
    is_train = examples["split"] == "train"
    drawn = draw_splits(examples[is_train], {split: fraction}, seed)
    return examples.assign(split=examples["split"].mask(is_train, drawn))

"""The classifier's examples and their splits: made from a treebank or plain text, or read from tables."""

import itertools
from collections import Counter
from dataclasses import replace

import pandas as pd

from trainer.config.settings import RunSettings
from trainer.config.train import TrainSettings
from trainer.corpora.items import ENGLISH, OTHER, Example, Item
from trainer.corpora.marks import MARK
from trainer.corpora.read import read_items, read_labelled
from trainer.corpora.splits import SPLITS, split_afresh, without_leaks
from trainer.errors import ClozeprobeError
from trainer.grammar.prodrop.clauses import DROPPED, LabelledSentence
from trainer.grammar.prodrop.corruptions import KINDS
from trainer.grammar.prodrop.examples import make_examples, misspelt_examples, shuffle_words
from trainer.grammar.prodrop.pronoun import SubjectPronoun
from trainer.inputs.reading import Inputs
from trainer.pairs.read import build_pairs
from trainer.seeding import seeded_order


def training_examples(settings: TrainSettings, inputs: Inputs) -> tuple[list[Example], pd.DataFrame]:
    """Returns the examples, and the sentences that can be written both with and without a subject pronoun."""
    labelled: list[LabelledSentence] = []
    kinds = {"table" if source.is_table else source.kind for source in inputs.resolve()}
    if len(kinds) > 1:
        raise ClozeprobeError("Give treebanks, or plain text, or labelled tables: they cannot be mixed in training.")
    if kinds == {"table"}:
        inputs.use_columns("text", "label", "split", "good", "bad", "id", "group")
        examples = read_labelled(inputs.sources, inputs.columns, inputs.log)
        if settings.one_class:
            inputs.notice("one_class is set, so the table's unacceptable rows are left out.")
            examples = [example for example in examples if example.label]
        examples = _limited(examples, settings)
    elif settings.one_class:
        examples = _limited(_acceptable(settings, inputs), settings)
    else:
        examples, labelled = generated_examples(settings, inputs, settings.rule)
    inputs.report()
    if not settings.folds:
        examples = _split(examples, settings, inputs)
        check_splits(examples)
    else:
        inputs.used.add("val_fraction")
        if any(example.split for example in examples):
            inputs.notice("The data's own splits are set aside, and all its rows are dealt into the folds.")
    if settings.shuffle_words:
        examples = [replace(example, text=shuffle_words(example.text, settings.seed)) for example in examples]
    return examples, _pronoun_pairs(labelled, settings, inputs)


def generated_examples(
    settings: RunSettings, inputs: Inputs, rule: str
) -> tuple[list[Example], list[LabelledSentence]]:
    """Returns a good and a bad example from each source sentence, and the parsed sentences if there are any."""
    labelled: list[LabelledSentence] = []
    inputs.used.add("limit")
    if all(source.kind == "text" for source in inputs.sources):
        inputs.notice("Plain text has no trees or labels: each line counts as acceptable, and is misspelt once.")
        inputs.use(negatives=settings.negatives == ["spelling"])
        made = misspelt_examples(_unmarked_lines(inputs), settings.seed, settings.limit)
    else:
        language = inputs.language()
        inputs.used |= {"rule", "negatives"}
        kinds = KINDS if settings.negatives is None else settings.negatives
        labelled = list(inputs.labelled_sentences(rule))
        made = make_examples(labelled, language, kinds, settings.seed, settings.limit)
    inputs.counts["examples"] = made.counts
    inputs.log.notices += made.warnings
    if not made.examples:
        inputs.report()
        raise ClozeprobeError("No sentence could be made ungrammatical safely. Give more data, or other --negatives.")
    if unused := made.counts["no_safe_negative"] + made.counts["duplicates"]:
        inputs.log.notices.append(f"{unused:,} sentence(s) were passed over, as repeats or for want of a safe edit.")
    return made.examples, labelled


def check_splits(examples: list[Example]) -> None:
    if not {"train", "val"} <= {example.split for example in examples}:
        raise ClozeprobeError(f"{len(examples)} usable example(s) are too few to fill the train and val splits.")


def _pronoun_pairs(labelled: list[LabelledSentence], settings: TrainSettings, inputs: Inputs) -> pd.DataFrame:
    pairs = []
    # Lopez's rule takes impersonal clauses for dropped subjects, and those allow no pronoun.
    if labelled and settings.rule == "strict" and not settings.shuffle_words:
        language = inputs.language()
        if SubjectPronoun.name in language.constructions:
            files = {
                file: [one.sentence for one in own] for file, own in itertools.groupby(labelled, lambda one: one.file)
            }
            pairs = build_pairs(SubjectPronoun(language), files, settings.seed).pairs
    edits = {OTHER: "inserted", ENGLISH: "deleted"}
    rows = [(pair.item_id, pair.source_id, edits[pair.original], pair.english, pair.other) for pair in pairs]
    return pd.DataFrame(rows, columns=["item_id", "source_id", "edit", "overt", "dropped"])


def _unmarked_lines(inputs: Inputs) -> list[Item]:
    """Returns the lines of plain text that can count as acceptable."""
    lines = read_items(inputs.sources, inputs.columns, inputs.log)
    unmarked = [line for line in lines if MARK not in line.cells]
    if marked := len(lines) - len(unmarked):
        inputs.notice(f"{marked:,} line(s) are marked as bad, and left out. To learn from them, give a `label` column.")
    return unmarked


def _acceptable(settings: TrainSettings, inputs: Inputs) -> list[Example]:
    if inputs.sources[0].kind == "text":
        return [Example(item.item_id, item.item_id, item.text, 1) for item in _unmarked_lines(inputs)]
    inputs.used.add("rule")
    labelled = inputs.labelled_sentences(settings.rule)
    sentences = [each.sentence for each in labelled if each.label == DROPPED]
    return [Example(each.sent_id, each.sent_id, each.text, 1, subject=DROPPED) for each in sentences]


def _limited(examples: list[Example], settings: TrainSettings) -> list[Example]:
    """Returns a sample of source sentences, in which each given split keeps its share and none vanishes."""
    if settings.limit is None:
        return examples
    place: dict[str, float] = {}
    for split in ("", *SPLITS):
        order = seeded_order((e.source_id for e in examples if e.split == split), settings.seed, "limit")
        place |= {source: rank / len(order) for rank, source in enumerate(order)}
    kept = set(sorted(place, key=place.__getitem__)[: settings.limit])
    return [example for example in examples if example.source_id in kept]


def _split(examples: list[Example], settings: TrainSettings, inputs: Inputs) -> list[Example]:
    given = Counter(example.split for example in examples)
    if given["train"] or 0 < given[""] < len(examples):
        examples = _given_splits(examples, inputs)
    else:
        if inputs.sources[0].is_table:
            inputs.notice("The data has no train split, so it is split afresh.")
        inputs.used |= {"val_fraction", "test_fraction"}
        fractions = {"val": settings.val_fraction, "test": settings.test_fraction}
        examples = split_afresh(examples, fractions, settings.seed)

    splits = {example.split for example in examples}
    if splits == {"train", "val"} and settings.needs_validation:
        inputs.notice("There is no test split, and the settings make choices on validation. So val is the test split.")
        examples = [replace(example, split="test") if example.split == "val" else example for example in examples]
    elif splits == {"train"} and settings.test_fraction:
        inputs.used.add("test_fraction")
        examples = _carved(examples, "test", settings.test_fraction, settings.seed, inputs)
    if all(example.split != "val" for example in examples):
        inputs.used.add("val_fraction")
        examples = _carved(examples, "val", settings.val_fraction, settings.seed, inputs)
    return examples


def _given_splits(examples: list[Example], inputs: Inputs) -> list[Example]:
    """Returns the examples in the splits that the data gives, with nothing held out among those to train on."""
    if unnamed := sum(not example.split for example in examples):
        inputs.notice(f"{unnamed:,} row(s) name no split, and are used for training.")
    examples = [replace(example, split=example.split or "train") for example in examples]
    kept = without_leaks(examples)
    leaked = Counter(example.split for example in examples) - Counter(example.split for example in kept)
    for split, count in leaked.items():
        later = " or ".join(SPLITS[SPLITS.index(split) + 1 :])
        inputs.counts.setdefault("overlap", {})[f"left {split}"] = count
        inputs.notice(f"{count:,} row(s) leave the {split} split, as their text or their item is also in {later}.")
    return kept


def _carved(examples: list[Example], split: str, fraction: float, seed: int, inputs: Inputs) -> list[Example]:
    """Returns the examples, with a share of the training split moved to one that is missing."""
    inputs.notice(f"The data has no {split} split, so {fraction:.0%} of train is held out.")
    train = [example for example in examples if example.split == "train"]
    carved = iter(split_afresh(train, {split: fraction}, seed))
    return [next(carved) if example.split == "train" else example for example in examples]

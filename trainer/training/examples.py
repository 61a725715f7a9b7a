"""The classifier's examples and their splits: made from a treebank or plain text, or read from tables."""

from collections import Counter
from dataclasses import replace

import pandas as pd

from trainer.config.settings import RunSettings
from trainer.config.train import TrainSettings
from trainer.corpora.items import Example
from trainer.corpora.read import read_items, read_labelled
from trainer.corpora.splits import SPLITS, overlaps, split_afresh
from trainer.errors import ClozeprobeError
from trainer.grammar.clauses import DROPPED, Analysed
from trainer.grammar.constructions import build, constructions_of
from trainer.grammar.corruptions import KINDS
from trainer.grammar.examples import make_examples, shuffle_words
from trainer.grammar.unparsed import misspelt_examples
from trainer.runs.intake import Intake
from trainer.seeding import seeded_order


def training_examples(settings: TrainSettings, intake: Intake) -> tuple[list[Example], pd.DataFrame]:
    """With the treebank's sentences that can be written both with and without a subject pronoun."""
    analysed: list[Analysed] = []
    kinds = {"table" if source.kind == "hub" else source.kind for source in intake.resolve()}
    if len(kinds) > 1:
        raise ClozeprobeError("Give treebanks, or plain text, or labelled tables: they cannot be mixed in training.")
    if kinds == {"table"}:
        intake.use_columns("text", "label", "split", "good", "bad", "id", "group")
        examples = read_labelled(intake.sources, intake.columns, intake.log)
        if settings.one_class:
            intake.notice("one_class is set, so the table's unacceptable rows are left out.")
            examples = [example for example in examples if example.label]
        examples = _limited(examples, settings)
    elif settings.one_class:
        examples = _limited(_acceptable(settings, intake), settings)
    else:
        examples, analysed = generated_examples(settings, intake, settings.rule)
    intake.report()
    if not settings.folds:
        examples = _split(examples, settings, intake)
        check_splits(examples)
    else:
        intake.used.add("val_fraction")
        if any(example.split for example in examples):
            intake.notice("The data's own splits are set aside, and all its rows are dealt into the folds.")
    if settings.shuffle_words:
        examples = [replace(example, text=shuffle_words(example.text, settings.seed)) for example in examples]
    return examples, _pronoun_pairs(analysed, settings, intake)


def generated_examples(settings: RunSettings, intake: Intake, rule: str) -> tuple[list[Example], list[Analysed]]:
    """A good and a bad example from each source sentence, and the parsed sentences if there are any."""
    analysed: list[Analysed] = []
    intake.used.add("limit")
    if all(source.kind == "text" for source in intake.sources):
        intake.notice("Plain text has no trees or labels: each line counts as acceptable, and is misspelt once.")
        intake.use(negatives=settings.negatives == ["spelling"])
        made = misspelt_examples(read_items(intake.sources, intake.columns, intake.log), settings.seed, settings.limit)
    else:
        language = intake.language(settings.language)
        intake.used |= {"rule", "negatives"}
        kinds = KINDS if settings.negatives is None else settings.negatives
        analysed = list(intake.clauses(language, rule))
        made = make_examples(analysed, language, kinds, settings.seed, settings.limit)
    intake.counts["examples"] = made.counts
    intake.log.notices += made.warnings
    if not made.examples:
        intake.report()
        raise ClozeprobeError("No sentence could be made ungrammatical safely. Give more data, or other --negatives.")
    if unused := made.counts["no_safe_negative"] + made.counts["duplicates"]:
        intake.log.notices.append(f"{unused:,} sentence(s) were passed over, as repeats or for want of a safe edit.")
    return made.examples, analysed


def check_splits(examples: list[Example]) -> None:
    if not {"train", "val"} <= {example.split for example in examples}:
        raise ClozeprobeError(f"{len(examples)} usable example(s) are too few to fill the train and val splits.")


def _pronoun_pairs(analysed: list[Analysed], settings: TrainSettings, intake: Intake) -> pd.DataFrame:
    pairs = []
    # The report's rule takes impersonal clauses for dropped subjects, and those allow no pronoun.
    if analysed and settings.rule == "strict" and not settings.shuffle_words:
        language = intake.language(settings.language)
        if "pronoun" in constructions_of(language):
            pairs = build("pronoun", analysed, language, settings.seed).pairs
    edits = {"to_english": "inserted", "from_english": "deleted"}
    rows = [(pair.pair_id, pair.source_id, edits[pair.direction], pair.english, pair.other) for pair in pairs]
    return pd.DataFrame(rows, columns=["item_id", "source_id", "edit", "overt", "dropped"])


def _acceptable(settings: TrainSettings, intake: Intake) -> list[Example]:
    if intake.sources[0].kind == "text":
        items = read_items(intake.sources, intake.columns, intake.log)
        return [Example(item.item_id, item.item_id, item.text, 1) for item in items]
    intake.used.add("rule")
    analysed = intake.clauses(intake.language(settings.language), settings.rule)
    sentences = [each.sentence for each in analysed if each.label == DROPPED]
    return [Example(each.sent_id, each.sent_id, each.text, 1, subject=DROPPED) for each in sentences]


def _limited(examples: list[Example], settings: TrainSettings) -> list[Example]:
    """A sample of source sentences, in which each given split keeps its share and none vanishes."""
    if settings.limit is None:
        return examples
    place: dict[str, float] = {}
    for split in ("", *SPLITS):
        order = seeded_order((e.source_id for e in examples if e.split == split), settings.seed, "limit")
        place |= {source: rank / len(order) for rank, source in enumerate(order)}
    kept = set(sorted(place, key=place.__getitem__)[: settings.limit])
    return [example for example in examples if example.source_id in kept]


def _split(examples: list[Example], settings: TrainSettings, intake: Intake) -> list[Example]:
    given = Counter(example.split for example in examples)
    if set(given) == {""} or not (given["train"] or given[""]):
        if intake.sources[0].kind in ("table", "hub"):
            intake.notice("The data has no train split, so it is split afresh.")
        intake.used |= {"val_fraction", "test_fraction"}
        fractions = {"val": settings.val_fraction, "test": settings.test_fraction}
        return split_afresh(examples, fractions, settings.seed)
    if given[""]:
        intake.notice(f"{given['']:,} row(s) name no split, and are used for training.")
    examples = [replace(example, split=example.split or "train") for example in examples]
    if not given["val"]:
        intake.used.add("val_fraction")
        intake.notice(f"The data has no val split, so {settings.val_fraction:.0%} of train is held out.")
        train = [example for example in examples if example.split == "train"]
        carved = iter(split_afresh(train, {"val": settings.val_fraction}, settings.seed))
        examples = [next(carved) if example.split == "train" else example for example in examples]
    for (one, other), count in overlaps(examples).items():
        intake.counts.setdefault("overlap", {})[f"{one} and {other}"] = count
        intake.notice(f"The given {one} and {other} splits overlap in {count:,} text(s). They are used as given.")
    return examples

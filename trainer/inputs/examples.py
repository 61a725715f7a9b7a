"""The classifier's examples and their splits: made from treebanks or plain text, or read from tables."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from trainer.config.evaluate import CorruptionsSettings
from trainer.config.train import ClassifierSettings
from trainer.corpora.items import ENGLISH, OTHER, example_table, pair_table
from trainer.corpora.marks import MARK
from trainer.corpora.read import read_items, read_labelled
from trainer.corpora.splits import SPLITS
from trainer.corpora.tree import Sentence
from trainer.corpora.words import seam, trim_context
from trainer.errors import ClozeprobeError
from trainer.grammar.attested import attested_in
from trainer.grammar.language import Language
from trainer.grammar.learnt_negatives import deletable_pronouns
from trainer.grammar.prodrop.clauses import DROPPED, LabelledSentence, label_treebanks
from trainer.grammar.prodrop.examples import GeneratedExamples, make_examples, misspelt_examples, shuffle_words
from trainer.grammar.prodrop.pronoun import SubjectPronoun
from trainer.grammar.surface import Surface, Unsafe
from trainer.grammar.syntax import Tree
from trainer.inputs import learners
from trainer.inputs.reading import Inputs
from trainer.inputs.splits import check_splits, split_examples
from trainer.pairs.constructions import build_pairs
from trainer.seeding import seeded_order

Labelled = list[tuple[Language, list[LabelledSentence]]]  # the sentences of each language


class TrainingExamples(NamedTuple):
    examples: pd.DataFrame
    pronoun_pairs: pd.DataFrame  # the sentences that can be written both with and without a subject pronoun
    languages: list[str]  # those of the treebanks
    agreement: dict[str, float] | None = None  # between the two annotators of the learners' essays


def training_examples(settings: ClassifierSettings, inputs: Inputs) -> TrainingExamples:
    """Returns the examples, each with its split unless they are to be dealt into folds."""
    found = read_examples(settings, inputs)
    examples = found.examples
    if not settings.folds:
        examples = split_examples(examples, settings, inputs)
        check_splits(examples)
    elif (examples["split"] != "").any():
        inputs.notice("The data's own splits are set aside, and all its rows are dealt into the folds.")
    if settings.shuffle_words:
        examples = examples.assign(text=[shuffle_words(text, settings.seed) for text in examples["text"]])
    return found._replace(examples=examples.reset_index(drop=True))


def read_examples(settings: ClassifierSettings, inputs: Inputs) -> TrainingExamples:
    """Returns the examples of some data. They have a `context` only if the settings ask for it."""
    labelled: Labelled = []
    agreement = None
    kinds = {"table" if source.is_table else source.kind for source in inputs.resolve(nested=True)}
    if len(kinds) > 1:
        raise ClozeprobeError("Give treebanks, or plain text, or labelled tables: they cannot be mixed in training.")
    if kinds == {"table"}:
        if learners.are_essays(inputs):
            examples, agreement = learners.learner_examples(inputs)
        else:
            examples = read_labelled(inputs.sources, inputs.columns, inputs.log, context=settings.context)
        if settings.one_class:
            inputs.notice("one_class is set, so the table's unacceptable rows are left out.")
            examples = examples[examples["label"] == 1]
        examples = _limited(examples, settings)
    elif settings.one_class:
        examples = _limited(_acceptable(settings, inputs), settings)
    else:
        examples, labelled = generated_examples(settings, inputs)
    inputs.report()

    pairs = _pronoun_pairs(labelled, settings)
    if settings.context:
        examples = _with_contexts(examples, labelled)
        pairs = _with_contexts(pairs, labelled)
        if (examples["context"] == "").all():
            inputs.notice(
                "No example has a context. A table needs a `context` column, and a treebank a `# newdoc` or "
                "`# newpar` line, which shows that it is running text."
            )
    else:
        examples = examples.drop(columns="context", errors="ignore")
    return TrainingExamples(examples, pairs, [language.code for language, _ in labelled], agreement)


def as_read(rows: pd.DataFrame, column: str = "text") -> pd.Series:
    """Returns each row's text as the classifier reads it: after its context, if the rows have contexts."""
    if "context" not in rows:
        return rows[column]
    contexts = map(trim_context, rows["context"])
    texts = [before + seam(before, text) + text for before, text in zip(contexts, rows[column], strict=True)]
    return pd.Series(texts, rows.index, dtype="str")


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
        labelled = _labelled(settings.rule or "strict", inputs)
        limit = settings.limit and math.ceil(settings.limit / len(labelled))
        tables = {}
        for language, sentences in labelled:
            made = make_examples(sentences, language, settings.negatives, settings.seed, limit)
            tables[language.code] = _reported(made, inputs)
        examples = _of_all_languages(tables)

    counts = inputs.counts["examples"]
    if examples.empty:
        inputs.report()
        raise ClozeprobeError(
            f"None of {counts['sentences']:,} sentence(s) could be made ungrammatical safely, and "
            f"{counts['excluded']:,} of them have no main clause that can be used. Give more data, with lemmas and "
            "features, or other --negatives. Misspellings are no test of grammar, so they are made only if named."
        )
    if counts["excluded"]:
        inputs.log.notices.append(
            f"{counts['excluded']:,} of {counts['sentences']:,} sentence(s) have no main clause that can be used. "
            "`clozeprobe extract` gives the reasons."
        )
    if counts["duplicates"]:
        inputs.log.notices.append(f"{counts['duplicates']:,} sentence(s) repeat an earlier one, and are left out.")
    if counts["no_safe_negative"]:
        inputs.log.notices.append(f"{counts['no_safe_negative']:,} sentence(s) allow no safe edit, and are left out.")
    if set(examples.loc[examples["label"] == 0, "kind"]) == {"spelling"}:
        inputs.caution("Every bad example is a misspelling, so this measures how well typos are found, and no grammar.")
    return examples, labelled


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
        elif is_wanted:
            tables[language.code] = pair_table(_deleted_pronouns([entry.sentence for entry in sentences], language))
    pairs = _of_all_languages(tables) if tables else pair_table([])
    edits = pairs["original"].map({OTHER: "inserted", ENGLISH: "deleted"})
    return pairs[["item_id", "source_id"]].assign(edit=edits, overt=pairs[ENGLISH], dropped=pairs[OTHER])


def _deleted_pronouns(sentences: list[Sentence], language: Language) -> Iterator[dict[str, str]]:
    """Yields each sentence that has a subject pronoun, with and without the first, if its language can drop one."""
    attested = attested_in(sentences)
    for sentence in () if attested.needs_subjects else sentences:
        for pronoun, _ in itertools.islice(deletable_pronouns(Tree(sentence), attested), 1):
            with suppress(Unsafe):
                dropped = Surface(sentence, language).write([word for word in sentence.words if word is not pronoun])
                ids = {"item_id": f"{sentence.sent_id}:pronoun", "source_id": sentence.sent_id}
                yield ids | {"original": ENGLISH, ENGLISH: sentence.text, OTHER: dropped.text}


def _with_contexts(rows: pd.DataFrame, labelled: Labelled) -> pd.DataFrame:
    """Gives the rows that come from a treebank the sentence before their source. A table's keep their own."""
    if "context" in rows:
        return rows
    previous: dict[str, str] = {}
    for language, sentences in labelled:
        prefix = f"{language.code}:" if len(labelled) > 1 else ""
        previous |= {prefix + entry.sentence.sent_id: entry.sentence.previous for entry in sentences}
    return rows.assign(context=pd.array([previous.get(source, "") for source in rows["source_id"]], dtype="str"))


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

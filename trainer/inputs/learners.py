"""What each job takes from the learners' essays: labelled examples, pairs, or the essays beside their corrections."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from trainer import resources
from trainer.corpora.items import ENGLISH, OTHER, example_table, pair_table
from trainer.corpora.learners import MarkedSentence, is_learner_corpus, marked_sentences, read_essays
from trainer.corpora.sources import Source
from trainer.corpora.splits import wording
from trainer.errors import ClozeprobeError
from trainer.grammar.capitals import capitalised
from trainer.grammar.language import load_language
from trainer.inputs.reading import Inputs
from trainer.reporting import files

SPANISH = "es"
LEARNER = "learner"  # the kind of every example
CONSTRUCTION = "learners_pronoun"
_PREPOSITIONS = "a ante como con contra de desde en entre hacia hasta para por según sin sobre".split()
_WORD = re.compile(r"\w+")


def are_essays(inputs: Inputs) -> bool:
    """Tells whether --data is the learners' corpus."""
    kinds = {is_learner_corpus(source, inputs.log) for source in inputs.sources}
    if len(kinds) > 1:
        raise ClozeprobeError("The learners' essays cannot be mixed with other data. Give them alone.")
    if kinds == {True}:
        inputs.add_languages([SPANISH])
    return kinds == {True}


def learner_examples(inputs: Inputs) -> tuple[pd.DataFrame, dict[str, float]]:
    """Returns the sentences with one subject pronoun on which both annotators agree, and how far they agree on all.

    One is unacceptable if both would delete its pronoun, and acceptable if neither would. Its source is its writer.
    """
    from sklearn.metrics import matthews_corrcoef  # slow to import

    counts: Counter[str] = Counter()
    judged = pd.DataFrame(_judged_sentences(read_essays(inputs.sources, inputs.log), counts))
    if judged.empty:
        raise ClozeprobeError("None of these essays has a subject pronoun that both annotators read. Give other files.")
    agreed = judged[judged["first"] == judged["second"]]
    # A stock sentence would tie all its writers into one split.
    distinct = agreed[~agreed["text"].map(wording).duplicated()]
    counts["the annotators disagree"] = len(judged) - len(agreed)
    counts["repeats"] = len(agreed) - len(distinct)
    inputs.log.add_counts("learners", counts | Counter(examples=len(distinct)))
    inputs.notice(
        f"Of {len(judged):,} sentences with one subject pronoun, {len(judged) - len(agreed):,} are left out as the two "
        f"annotators disagree, and {counts['repeats']:,} as repeats."
    )
    examples = distinct.assign(label=distinct["first"], kind=LEARNER)
    agreement = {"n": len(judged), "mcc": float(matthews_corrcoef(judged["first"], judged["second"]))}
    return example_table(examples.to_dict("records"), context="", topic=""), agreement


def learner_pairs(inputs: Inputs) -> pd.DataFrame:
    """Returns each sentence as written, and without the pronouns that the first annotator would delete.

    The two are equal where there is none, so that a fit on either side reads whole essays' worth of Spanish.
    """
    counts: Counter[str] = Counter()
    rows = []
    for essay in read_essays(inputs.sources, inputs.log).to_dict("records"):
        for number, sentence in enumerate(marked_sentences(essay["first"]), 1):
            without = _without_pronouns(sentence)
            if sentence.is_broken or not _WORD.search(without):
                counts["broken annotation"] += 1
                continue
            ids = {"item_id": f"{essay['essay_id']}-{number}", "source_id": essay["writer"]}
            rows.append(ids | {ENGLISH: sentence.text, OTHER: without})
    pairs = pair_table(rows).assign(construction=CONSTRUCTION, original=ENGLISH)
    distinct = pairs[~pairs[OTHER].map(wording).duplicated()]
    counts["repeats"] = len(pairs) - len(distinct)
    counts["with a superfluous pronoun"] = int((distinct[ENGLISH] != distinct[OTHER]).sum())
    inputs.log.add_counts("learners", counts | Counter(sentences=len(distinct)))
    return distinct


def essays_and_corrections(inputs: Inputs) -> Source:
    """Returns a table of aligned corpora, `corrected` and `essays`. A group is a course, and a document a writer."""
    essays = read_essays(inputs.sources, inputs.log)
    corrected = essays[(essays["corrected"] != "") & (essays["essay"] != "")]
    if corrected.empty:
        raise ClozeprobeError("None of these essays has a correction. Give other files.")
    inputs.log.add_counts("learners", {"essays": len(essays), "corrected": len(corrected)})
    described = pd.DataFrame(
        {"id": corrected["essay_id"], "group": corrected["course"], "document": corrected["writer"]}
    )
    versions = {"corrected": corrected["corrected"], "essays": corrected["essay"]}
    table = pd.concat(
        described.assign(condition=name, text=texts.str.split().str.join(" ")) for name, texts in versions.items()
    )
    digest = hashlib.sha256(table.to_csv().encode()).hexdigest()[:32]
    path = resources.cache_home() / "learners" / digest / "COWS-L2H.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    files.write_table(path, table)
    return Source(path, path.stem, "table", language=SPANISH)


def _judged_sentences(essays: pd.DataFrame, counts: Counter[str]) -> Iterator[dict[str, Any]]:
    """Yields each sentence with one subject pronoun, and each annotator's label. It counts the others."""
    language = load_language(SPANISH)
    forms = {form for of_person in language.subject_pronouns.values() for form in of_person} | {"usted", "ustedes"}
    for essay in essays.to_dict("records"):
        if not (essay["first"] and essay["second"]):
            counts["essays without two annotators"] += 1
            continue
        seconds = {sentence.text: sentence for sentence in marked_sentences(essay["second"])}
        for number, first in enumerate(marked_sentences(essay["first"]), 1):
            second = seconds.get(first.text)
            pronouns = _subject_pronouns(first.text, forms)
            if second is None or first.is_broken:
                counts["broken annotation"] += 1
            elif len(pronouns) != 1 or not {*first.superfluous, *second.superfluous} <= set(pronouns):
                counts["not one subject pronoun"] += 1
            else:
                yield {
                    "item_id": f"{essay['essay_id']}-{number}",
                    "source_id": essay["writer"],
                    "text": first.text,
                    "context": first.previous,
                    "topic": essay["topic"],
                    "first": int(not first.superfluous),
                    "second": int(not second.superfluous),
                }


def _subject_pronouns(text: str, forms: set[str]) -> list[tuple[int, int]]:
    """Returns where these forms stand, unless it is after a preposition."""
    spans = []
    previous = ""
    for word in _WORD.finditer(text):
        if word[0].lower() in forms and previous not in _PREPOSITIONS:
            spans.append(word.span())
        previous = word[0].lower()
    return spans


def _without_pronouns(sentence: MarkedSentence) -> str:
    text = sentence.text
    for start, end in reversed(sentence.superfluous):
        rest = text[end:].lstrip()
        opens = text[start].isupper() and not _WORD.search(text[:start])
        text = text[:start] + (capitalised(rest, SPANISH) if opens and rest else rest)
    return text.strip()

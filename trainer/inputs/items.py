"""The texts that a frozen model scores: read as the settings say, sampled, and given their prompts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trainer.config.evaluate import RecursionSettings, ScoringSettings, SentencesSettings
from trainer.corpora.columns import Design
from trainer.corpora.items import ALL, Item, item_table
from trainer.corpora.prompts import cell, columns_in, filled
from trainer.corpora.read import read_aligned, read_items
from trainer.corpora.words import edit_windows
from trainer.errors import ClozeprobeError
from trainer.grammar.artificial import CORPORA, generate_corpora
from trainer.grammar.prodrop.clauses import label_treebanks
from trainer.inputs.reading import Inputs
from trainer.seeding import sample_evenly
from trainer.stats.units import content_of, repeats_notice


def sentence_items(settings: SentencesSettings, inputs: Inputs) -> pd.DataFrame:
    """Returns the sentences or pairs of treebanks, tables or plain text. A rule keeps a treebank's by their subject."""
    sources = inputs.resolve()
    treebanks = [source for source in sources if source.kind == "treebank"]
    with_previous = settings.context or prompts_use_context(settings)
    if settings.rule and len(treebanks) < len(sources):
        if treebanks:
            raise ClozeprobeError(f"The {settings.rule} rule needs trees, so give treebanks alone, or none.")
        inputs.notice(f"The {settings.rule} rule needs a treebank, so every sentence is scored.")

    if settings.rule and treebanks:
        items = _by_subject(settings.rule, settings.subjects, with_previous, inputs)
    else:
        design = Design(settings.pairs, settings.columns.factors, settings.correlate)
        columns = replace(inputs.columns, design=design)
        items = read_items(sources, columns, inputs.log, context=with_previous, labels=not settings.pairs)
    if with_previous and treebanks:
        check_contexts(items, inputs)
    return limited(items, settings, inputs)


def artificial_items(settings: RecursionSettings, inputs: Inputs) -> pd.DataFrame:
    """Returns the rows of the four artificial corpora: from a folder, or else generated. Each is a condition."""
    if len(settings.data) > 1:
        raise ClozeprobeError("The recursion study takes one folder after --data, with its four corpora.")
    if settings.data:
        inputs.sources, corpora = read_aligned(settings.data[0], CORPORA, inputs.log)
    else:
        corpora = generate_corpora(**dict(settings.corpus), seed=settings.seed)
    items = item_table(Item(str(row), text, name) for name in CORPORA for row, text in enumerate(corpora[name], 1))
    return limited(items, settings, inputs)


def limited(items: pd.DataFrame, settings: ScoringSettings, inputs: Inputs) -> pd.DataFrame:
    """Returns the seeded sample that --limit asks for. Rows with one id stay together, and so do repeats."""
    ids = pd.Series(items["item_id"].unique())
    contents = whole_item_contents(items).groupby(items["item_id"], sort=False).first()
    first_alike = ids.groupby(contents.to_numpy()).transform("first")
    drawn = sample_evenly([first_alike], settings.limit, settings.seed)
    kept = ids[first_alike.isin(drawn)]
    inputs.counts["items"] = {"found": len(ids), "sampled": len(kept)}
    inputs.notice(repeats_notice(len(kept) - len(drawn), "item(s)"))
    return items[items["item_id"].isin(kept)].reset_index(drop=True)


def whole_item_contents(items: pd.DataFrame) -> pd.Series:
    """Returns a number for each row, which is equal for two items if all their rows are, in any order."""
    item, ids = pd.factorize(items["item_id"])
    columns = items.filter(["condition", "context", "text", "place", "target"]).astype("str")
    rows = pd.DataFrame({"item": item, "content": content_of(columns)}).drop_duplicates()
    totals = np.zeros(len(ids), np.uint64)
    np.add.at(totals, rows["item"].to_numpy(), rows["content"].to_numpy())
    return pd.Series(totals[item], items.index)


def with_prompts(items: pd.DataFrame, settings: ScoringSettings, inputs: Inputs) -> pd.DataFrame:
    """Returns the items once for each prompt, with the context that it builds from their rows.

    Under several prompts, the column `prompt` tells them apart: prompt1, prompt2 and so on.
    """
    if not settings.prompts:
        if settings.in_chat and (items["context"] == "").all():
            inputs.notice("With no context, the user's turn in each chat is empty. --prompt gives one.")
        return items
    rows = [{"context": context, **cells} for context, cells in zip(items["context"], items["cells"], strict=True)]
    tables = []
    for number, prompt in enumerate(settings.prompts, 1):
        for column in columns_in(prompt):
            empty = sum(not cell(column, row).strip() for row in rows)
            if empty:
                inputs.notice(f"--prompt has {{{column}}}, which is empty for {empty:,} text(s).")
        label = f"prompt{number}" if len(settings.prompts) > 1 else ""
        tables.append(items.assign(context=[filled(prompt, row) for row in rows], prompt=label))
    return pd.concat(tables, ignore_index=True)


def prompts_use_context(settings: ScoringSettings) -> bool:
    return any("context" in columns_in(prompt) for prompt in settings.prompts)


def check_contexts(items: pd.DataFrame, inputs: Inputs) -> None:
    """Gives a caution if the treebanks have no sentence before to give, where one was asked for."""
    if (items["context"] == "").all():
        inputs.caution(
            "No sentence has a context. A treebank may be shuffled, so the sentence before is given only after "
            "a '# newdoc' or '# newpar' line. If yours is running text, put '# newdoc' at its start."
        )


def are_pairs(items: pd.DataFrame) -> bool:
    return bool((items["item_id"].value_counts() == 2).all())


def with_windows(items: pd.DataFrame) -> pd.DataFrame:
    """Returns the sides of pairs, each with the stretch in which it differs from the other."""
    if not are_pairs(items):
        raise ClozeprobeError(
            "pll_edit compares the two sides of a pair, and these are not all pairs. Use pll_word_l2r."
        )
    sides_of = defaultdict(list)
    for item_id, text in zip(items["item_id"], items["text"], strict=True):
        sides_of[item_id].append(text)
    windows = {item_id: iter(edit_windows(*sides)) for item_id, sides in sides_of.items()}
    return items.assign(window=[next(windows[item_id]) for item_id in items["item_id"]])


def _by_subject(rule: str, subjects: Sequence[str], with_previous: bool, inputs: Inputs) -> pd.DataFrame:
    """Returns the treebanks' sentences that have one of these subjects. Several subjects are the conditions."""
    languages = inputs.by_language()
    items = []
    for language, sources in languages:
        cells = {"language": language.code} if len(languages) > 1 else {}
        prefix = f"{language.code}:" if len(languages) > 1 else ""
        for labelled in label_treebanks(sources, language, rule, inputs.log):
            if labelled.label in subjects:
                sentence = labelled.sentence
                condition = labelled.label if len(subjects) > 1 else ALL
                context = sentence.previous if with_previous else ""
                items.append(Item(prefix + sentence.sent_id, sentence.text, condition, context, cells=cells))
    if not items:
        inputs.report()
        wanted = " or ".join(subjects)
        raise ClozeprobeError(f"The {rule} rule labels no sentence {wanted}. `clozeprobe extract` shows why.")
    return item_table(items)

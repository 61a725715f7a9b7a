"""The texts that a frozen model scores: read as the settings say, sampled, and given their prompts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.columns import Columns, Design
from trainer.corpora.items import ALL, Item, Pair, Passage
from trainer.corpora.prompts import cell, columns_in, filled
from trainer.corpora.read import read_aligned, read_items
from trainer.corpora.words import edit_windows
from trainer.errors import ClozeprobeError
from trainer.grammar.artificial import CORPORA, generate_corpora
from trainer.inputs.reading import Inputs
from trainer.pairs.sets import NaturalSentence
from trainer.seeding import sample_evenly
from trainer.stats.units import find_units, repeats_notice

Sampled = TypeVar("Sampled", Item, Passage)
Prompted = TypeVar("Prompted", Item, Passage, Pair, NaturalSentence)


def sentence_items(settings: EvaluateSettings, inputs: Inputs) -> list[Item]:
    """Returns the sentences or pairs of treebanks, tables or plain text. A rule keeps a treebank's by their subject."""
    sources = inputs.resolve()
    trees = [source for source in sources if source.kind == "treebank"]
    inputs.use(rule=True, subjects=settings.rule and trees, context=trees)
    inputs.use_columns("text", "good", "bad", "target", "context", "group", "condition", "id")
    if settings.rule and len(trees) < len(sources):
        if trees:
            raise ClozeprobeError(f"The {settings.rule} rule needs trees, so give treebanks alone, or none.")
        inputs.notice(f"The {settings.rule} rule needs a treebank, so every sentence is scored.")
    if settings.rule and trees:
        items = _by_subject(settings.rule, settings, inputs)
    else:
        inputs.used |= {"pairs", "correlate", "columns.factors"}
        inputs.use_columns("label")
        columns = design_columns(inputs.columns, settings)
        items = read_items(sources, columns, inputs.log, context=_reads_previous(settings), labels=not settings.pairs)
    check_contexts((item.context for item in items), settings, inputs)
    return prompted(limited(items, settings, inputs), settings, inputs)


def artificial_items(settings: EvaluateSettings, inputs: Inputs) -> list[Item]:
    """Returns the rows of the four artificial corpora: from a folder, or else generated. Each is a condition."""
    if len(settings.data) > 1:
        raise ClozeprobeError("The recursion study takes one folder after --data, with its four corpora.")
    if settings.data:
        inputs.sources, corpora = read_aligned(settings.data[0], CORPORA, inputs.log)
    else:
        inputs.used.add("corpus")
        corpora = generate_corpora(**dict(settings.corpus), seed=settings.seed)
    items = [Item(str(row), text, name) for name in CORPORA for row, text in enumerate(corpora[name], 1)]
    return limited(items, settings, inputs)


def design_columns(columns: Columns, settings: EvaluateSettings) -> Columns:
    design = Design(settings.pairs, tuple(settings.columns.factors), tuple(settings.correlate))
    return replace(columns, part=settings.columns.part, design=design)


def limited(entries: list[Sampled], settings: EvaluateSettings, inputs: Inputs) -> list[Sampled]:
    """Returns the seeded sample that --limit asks for. Entries with one id stay together, and so do repeats."""
    contents = defaultdict(list)
    for entry in entries:
        contents[entry.item_id].append(entry.content)
    ids = list(contents)
    units = find_units(map(frozenset, contents.values()))
    drawn = sample_evenly([[ids[row] for row in units.rows]], settings.limit, settings.seed)
    kept = {item_id for item_id, first in zip(ids, units.firsts, strict=True) if ids[first] in drawn}
    inputs.counts["items"] = {"found": len(ids), "sampled": len(kept)}
    inputs.used.add("limit")
    inputs.notice(repeats_notice(len(kept) - len(drawn), "item(s)"))
    return [entry for entry in entries if entry.item_id in kept]


def prompted(entries: Sequence[Prompted], settings: EvaluateSettings, inputs: Inputs) -> list[Prompted]:
    """Returns the entries, with the contexts that the one prompt of these settings builds from their rows."""
    if not settings.prompt:
        if settings.in_chat and not any(entry.context for entry in entries):
            inputs.notice("With no context, the user's turn in each chat is empty. --prompt gives one.")
        return list(entries)
    [prompt] = settings.prompt
    rows = [{"context": entry.context, **entry.cells} for entry in entries]
    for column in columns_in(prompt):
        if empty := sum(not cell(column, row).strip() for row in rows):
            inputs.notice(f"--prompt has {{{column}}}, which is empty for {empty:,} text(s).")
    return [replace(entry, context=filled(prompt, row)) for entry, row in zip(entries, rows, strict=True)]


def check_contexts(contexts: Iterable[str], settings: EvaluateSettings, inputs: Inputs) -> None:
    """Gives a caution if the sentence before was asked for, and the treebanks have none to give."""
    has_treebank = any(source.kind == "treebank" for source in inputs.sources)
    if _reads_previous(settings) and has_treebank and not any(contexts):
        inputs.caution(
            "No sentence has a context. A treebank may be shuffled, so the sentence before is given only after "
            "a '# newdoc' or '# newpar' line. If yours is running text, put '# newdoc' at its start."
        )


def are_pairs(items: Sequence[Item]) -> bool:
    return all(count == 2 for count in Counter(item.item_id for item in items).values())


def with_windows(items: Sequence[Item]) -> list[Item]:
    """Returns the sides of pairs, each with the stretch in which it differs from the other."""
    if not are_pairs(items):
        raise ClozeprobeError(
            "pll_edit compares the two sides of a pair, and these are not all pairs. Use pll_word_l2r."
        )
    texts = defaultdict(list)
    for item in items:
        texts[item.item_id].append(item.text)
    windows = {item_id: iter(edit_windows(*sides)) for item_id, sides in texts.items()}
    return [replace(item, window=next(windows[item.item_id])) for item in items]


def _reads_previous(settings: EvaluateSettings) -> bool:
    """Tells whether a treebank's sentence is to have the one before it, as its context or in its prompt."""
    return settings.context or any("context" in columns_in(prompt) for prompt in settings.prompt)


def _by_subject(rule: str, settings: EvaluateSettings, inputs: Inputs) -> list[Item]:
    items = [
        Item(
            item_id=labelled.sentence.sent_id,
            text=labelled.sentence.text,
            condition=labelled.label if len(settings.subjects) > 1 else ALL,
            context=labelled.sentence.previous if _reads_previous(settings) else "",
        )
        for labelled in inputs.labelled_sentences(rule)
        if labelled.label in settings.subjects
    ]
    if not items:
        inputs.report()
        wanted = " or ".join(settings.subjects)
        raise ClozeprobeError(f"The {rule} rule labels no sentence {wanted}. `clozeprobe extract` shows why.")
    return items

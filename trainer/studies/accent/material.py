"""The pairs and natural sentences of an accent study: made from treebanks, or read from the user's tables."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import TypeVar

import pandas as pd

from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.items import ContrastRow, Item
from trainer.corpora.read import read_contrasts
from trainer.corpora.sources import Source, resolve
from trainer.corpora.words import UNSPACED, edit_windows, word_spans
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.constructions import Natural, Pair, build, constructions_of
from trainer.runs.intake import Intake
from trainer.seeding import sample_evenly

T = TypeVar("T")
ENGLISH, OTHER, CONTROL = "english", "other", "control"
NATURAL_ENGLISH, NATURAL_OTHER = "natural_english", "natural_other"
DIRECTIONS = TO_ENGLISH, FROM_ENGLISH = "to_english", "from_english"
ORIGINAL_SIDE = {TO_ENGLISH: OTHER, FROM_ENGLISH: ENGLISH}
_PAIR_COLUMNS = "item_id construction source_id direction initial person english other control context origin".split()
# The id of a sentence in a Parallel UD treebank has the language in which it was first written.
_PUD_ID = re.compile(r"[nw]0([1-5])\d{6}")
_PUD_LANGUAGES = {"1": "en", "2": "de", "3": "fr", "4": "it", "5": "es"}


@dataclass
class Material:
    pairs: list[tuple[str, Pair]] = field(default_factory=list)  # each with its construction
    natural: list[tuple[str, Natural]] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)  # these three by construction
    forms: dict[str, str] = field(default_factory=dict)  # the English-like one, in words
    rates: dict[str, float] = field(default_factory=dict)  # of that form, in the whole corpus
    origins: dict[str, str] = field(default_factory=dict)  # by source id

    def table(self) -> pd.DataFrame:
        rows = [
            asdict(pair)
            | {"item_id": pair.pair_id, "construction": name, "origin": self.origins.get(pair.source_id, "")}
            for name, pair in self.pairs
        ]
        return pd.DataFrame(rows, columns=_PAIR_COLUMNS).astype({"initial": bool})

    def items(self, with_context: bool) -> list[Item]:
        items = []
        for name, pair in self.pairs:
            windows = edit_windows(pair.english, pair.other)
            sides = (
                (ENGLISH, pair.english, pair.english_target, windows[0]),
                (OTHER, pair.other, pair.other_target, windows[1]),
                (CONTROL, pair.control, pair.control_target, None),
            )
            context = pair.context * with_context
            items += [
                Item(pair.pair_id, text, side, context, target, name, pair.source_id, window=window)
                for side, text, target, window in sides
                if text
            ]
        for name, one in self.natural:
            side = NATURAL_ENGLISH if one.english_like else NATURAL_OTHER
            context = one.context * with_context
            items.append(Item(one.item_id, one.text, side, context, one.target, name, one.source_id, True))
        return items


def read_material(settings: EvaluateSettings, intake: Intake) -> Material:
    tables = [source.kind in ("table", "hub") for source in intake.resolve()]
    if any(tables) and not all(tables):
        raise ClozeprobeError("Give the accent study treebanks or tables of pairs, not both.")
    found = _from_tables(settings, intake) if all(tables) else _from_trees(settings, intake)
    options, pairs, natural = settings.accent, [], []

    def sample(entries: list[T], size: int | None, key: Callable[[T], tuple[str, object]]) -> list[T]:
        """Rare forms are the scarce evidence, so a sample takes evenly from the directions and the forms."""
        strata: dict[object, list[str]] = {}
        for item_id, stratum in map(key, entries):
            strata.setdefault(stratum, []).append(item_id)
        kept = sample_evenly((strata[name] for name in sorted(strata, key=str)), size, settings.seed)
        return [one for one in entries if key(one)[0] in kept]

    for name in found.kinds:
        own = [entry for entry in found.pairs if entry[0] == name]
        short = [entry for entry in own if not options.max_words or _length(entry[1].english) <= options.max_words]
        sites = [entry for entry in found.natural if entry[0] == name]
        pairs += sample(short, options.max_pairs, _pair_key)
        natural += sample(sites, options.max_natural, _natural_key)
        counts = {"pairs": len(own), "over_max_words": len(own) - len(short), "natural": len(sites)}
        intake.counts[name] = intake.counts.get(name, {}) | counts
    return replace(
        found, pairs=sample(pairs, settings.limit, _pair_key), natural=sample(natural, settings.limit, _natural_key)
    )


def _from_trees(settings: EvaluateSettings, intake: Intake) -> Material:
    intake.use(rule=settings.rule == "strict", context=True, accent=True)
    language, found = intake.language(settings.language), Material()
    translated = _translated_sources(settings, intake)
    analysed = []
    for source, each in intake.clauses_by_source(language, "strict"):
        analysed.append(each)
        pud = _PUD_ID.fullmatch(each.sentence.sent_id)
        foreign = source in translated or (pud and _PUD_LANGUAGES[pud[1]] != language.code)
        found.origins[each.sentence.sent_id] = "translated" if foreign else "native"
    for given in settings.accent.constructions or constructions_of(language):
        built = build(given, analysed, language, settings.seed)
        if (name := built.name) in found.kinds:
            raise ClozeprobeError(f"Two constructions are called '{name}'. Give {given} another name.")
        found.pairs += [(name, pair) for pair in built.pairs]
        found.natural += [(name, site) for site in built.natural]
        found.kinds[name], found.forms[name] = built.kind, built.english_form
        if built.natural:
            found.rates[name] = sum(site.english_like for site in built.natural) / len(built.natural)
        intake.log.notices += built.warnings
        intake.counts[name] = {f"skipped: {reason}": count for reason, count in built.skipped.items()}
    return found


def _translated_sources(settings: EvaluateSettings, intake: Intake) -> set[Source]:
    named = {source.path.resolve() for source in resolve(settings.accent.translated, settings.encoding) if source.path}
    chosen = {source for source in intake.sources if source.path and source.path.resolve() in named}
    if len(chosen) < len(named):
        raise ClozeprobeError("--accent.translated names a file that is not in --data. Give it in both.")
    return chosen


def _from_tables(settings: EvaluateSettings, intake: Intake) -> Material:
    intake.used |= {f"accent.{key}" for key in ("constructions", "max_pairs", "max_words", "noise")}
    intake.use_columns("id", "group", "context")
    rows, found = read_contrasts(intake.sources, intake.columns, intake.log), Material()
    names = list(dict.fromkeys(row.construction for row in rows))
    for name in settings.accent.constructions or names:
        if name not in names:
            raise ClozeprobeError(f"No row has the construction '{name}'. {did_you_mean(name, names)}")
        own = [row for row in rows if row.construction == name]
        directed = all(row.original for row in own)
        found.pairs += [(name, _pair(row, directed)) for row in own]
        found.kinds[name], found.forms[name] = "order", f"the English-like form of {name}"
        found.origins |= {row.source_id: row.origin for row in own}
        if 2 * sum(_length(row.english) != _length(row.other) for row in own) > len(own):
            intake.caution(
                f"{name}: the two sides of most pairs differ in length. A longer side loses nats for each extra "
                "piece, so tokenizers that cut the words differently can differ with no accent."
            )
    intake.use(context=any(row.context for row in rows))
    if not settings.context and any(row.context for row in rows):
        intake.notice("The context column is shown to the models only with --context.")
    return found


def _pair(row: ContrastRow, directed: bool) -> Pair:
    direction = (FROM_ENGLISH if row.original == ENGLISH else TO_ENGLISH) if directed else ""
    firsts = (side[slice(*spans[0])] for side in (row.english, row.other) if (spans := word_spans(side)))
    initial = len(set(firsts)) > 1 if row.initial is None else row.initial
    return Pair(row.item_id, row.source_id, row.english, row.other, direction, initial, row.person, row.context)


def _length(text: str) -> float:
    """In words. Two characters of a script with no spaces count as one."""
    return max(len(text.split()), len(UNSPACED.findall(text)) / 2)


def _pair_key(entry: tuple[str, Pair]) -> tuple[str, object]:
    return entry[1].pair_id, (entry[0], entry[1].direction)


def _natural_key(entry: tuple[str, Natural]) -> tuple[str, object]:
    return entry[1].item_id, (entry[0], entry[1].english_like)

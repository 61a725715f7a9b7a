"""Reads each construction's pairs from the user's tables, or makes them from treebanks by editing each site."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trainer.corpora.columns import Columns
from trainer.corpora.items import CONTROL, ENGLISH, OTHER, SIDES, Pair
from trainer.corpora.log import ReadLog
from trainer.corpora.read import read_pairs
from trainer.corpora.sources import Source
from trainer.corpora.translated import NATIVE, TRANSLATED, is_translated
from trainer.corpora.tree import Sentence
from trainer.corpora.treebank import read_by_file
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.catalog import load_constructions
from trainer.grammar.constructions import Construction, Site
from trainer.grammar.constructions.described import Described
from trainer.grammar.language import Language
from trainer.grammar.surface import Surface, Unsafe
from trainer.grammar.syntax import Tree
from trainer.pairs.sets import NaturalSentence, PairSet
from trainer.seeding import rng_for


def sets_from_treebanks(
    sources: Sequence[Source],
    names: Sequence[str] | None,
    language: Language,
    seed: int,
    log: ReadLog,
    translated: Collection[Source] = (),
) -> list[PairSet]:
    """Returns a set for each named construction, or else for each of the language's own."""
    constructions = load_constructions(names, language, log)
    files, origins = {}, {}
    for source, sentences in read_by_file(sources, log):
        files[source.name] = list(sentences)
        for sentence in files[source.name]:
            foreign = source in translated or is_translated(sentence.sent_id, language.code)
            origins[sentence.sent_id] = TRANSLATED if foreign else NATIVE
    log.counts["treebanks"] = {"sentences": len(origins)}
    return [_with_origins(build_pairs(construction, files, seed), origins) for construction in constructions]


def _with_origins(built: PairSet, origins: Mapping[str, str]) -> PairSet:
    """Returns the set with each sentence's origin, and with the corpus's rate among the native ones."""
    pairs = [replace(pair, origin=origins[pair.source_id]) for pair in built.pairs]
    natural = [replace(site, origin=origins[site.source_id]) for site in built.natural]
    native = [site.english_like for site in natural if site.origin == NATIVE]
    rate = sum(native) / len(native) if native else None
    return replace(built, pairs=pairs, natural=natural, corpus_rate=rate)


def sets_from_tables(
    sources: Sequence[Source], names: Sequence[str] | None, columns: Columns, log: ReadLog
) -> list[PairSet]:
    """Returns a set for each named construction, or else for each that the tables have. Languages are kept apart.

    Their pairs may have been picked evenly, so the originals tell no corpus's rate.
    """
    pairs = pairs_from_tables(sources, columns, log)
    several_languages = len({pair.language for pair in pairs}) > 1
    found = defaultdict(list)
    sets_of: dict[str, dict[str, None]] = defaultdict(dict)  # by each name that may ask for them
    for pair in pairs:
        name, suffix = pair.construction, f" ({pair.language or 'no language'})"
        if several_languages and not name.endswith(suffix):
            name += suffix
        found[name].append(replace(pair, construction=name))
        for asked in (pair.construction, name):
            sets_of[_folded(asked)][name] = None
    for name in names or ():
        if _folded(name) not in sets_of:
            raise ClozeprobeError(f"No row has the construction '{name}'. {did_you_mean(name, found)}")
    chosen = dict.fromkeys(name for asked in names for name in sets_of[_folded(asked)]) if names else found
    return [PairSet(name, f"the English-like form of {name}", found[name]) for name in chosen]


def pairs_from_tables(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Pair]:
    """Returns the pairs, with each name that sorts them, such as `Prefield` and `prefield`, as it was first written."""
    pairs = read_pairs(sources, columns, log)
    for role in ("construction", "language", "origin", "person"):
        first: dict[str, str] = {}
        written = dict.fromkeys(getattr(pair, role) for pair in pairs)
        spelling: dict[str, Any] = {name: first.setdefault(_folded(name), name) for name in written}
        for name in (name for name in written if spelling[name] != name):
            log.notices.append(f"The {role} '{name}' is taken to be '{spelling[name]}'.")
        if len(first) < len(written):
            pairs = [replace(pair, **{role: spelling[getattr(pair, role)]}) for pair in pairs]
    return pairs


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold())


def build_pairs(construction: Construction, files: Mapping[str, Sequence[Sentence]], seed: int) -> PairSet:
    """Returns every site as a natural sentence, and from each sentence one pair at most in each direction.

    `files` has the sentences of each treebank file, by its name. A text that is repeated counts once.
    """
    first_with_text: dict[str, Sentence] = {}
    for sentence in itertools.chain(*files.values()):
        first_with_text.setdefault(sentence.text, sentence)
    distinct = list(first_with_text.values())
    construction.learn(distinct)

    pairs: list[Pair] = []
    natural: list[NaturalSentence] = []
    skipped: Counter[str] = Counter()
    warnings = []
    for file, sentences in files.items():
        warnings += [f"{file}: {warning}" for warning in construction.start_file(sentences)]
        for tree in (Tree(one) for one in sentences if first_with_text[one.text] is one):
            if not (sites := list(construction.sites(tree))):
                continue
            try:
                surface = Surface(tree.sentence, construction.language)
            except Unsafe as reason:
                skipped[str(reason)] += len(sites)
                continue
            natural += (_natural(construction, tree.sentence, surface, site) for site in sites)
            rng_for(seed, construction.name, tree.sentence.text).shuffle(sites)
            pairs += _pairs_of_sentence(construction, tree, surface, sites, skipped)

    warnings += (f"{construction.name}: {problem}" for problem in _problems(construction, natural, skipped, distinct))
    return PairSet(
        construction.name,
        construction.english_form,
        pairs,
        construction.kind,
        natural,
        skipped=dict(skipped.most_common()),
        warnings=warnings,
    )


def _pairs_of_sentence(
    construction: Construction, tree: Tree, surface: Surface, sites: Sequence[Site], skipped: Counter[str]
) -> Iterable[Pair]:
    """Returns the first safe edit in each direction, and counts the other sites in `skipped`."""
    if construction.language.missing(*construction.facts):
        # Whether a language allows the other form at all is a fact too: English has no *came Ann*.
        skipped["missing_facts"] += len(sites)
        return []
    by_original: dict[str, Pair] = {}
    for site in sites:
        try:
            pair = _pair(construction, tree, surface, site)
            if by_original.setdefault(pair.original, pair) is not pair:
                skipped["sentence_already_used"] += 1
        except Unsafe as reason:
            skipped[str(reason)] += 1
    return by_original.values()


def _pair(construction: Construction, tree: Tree, surface: Surface, site: Site) -> Pair:
    change = construction.change(tree, site)
    edited, (original, other_side) = surface.write(change.edit), SIDES if site.english_like else SIDES[::-1]
    written = {original: surface.original, other_side: edited}
    if change.control:
        with suppress(Unsafe):
            written[CONTROL] = surface.write(change.control)
    has_targets = construction.kind == "presence"
    return Pair(
        item_id=_site_id(construction, tree.sentence, site),
        source_id=tree.sentence.sent_id,
        construction=construction.name,
        english=written[ENGLISH].text,
        other=written[OTHER].text,
        original=original,
        context=tree.sentence.previous,
        control=written[CONTROL].text if CONTROL in written else "",
        person=site.person,
        initial=edited.initial,
        targets={side: text.spans[site.target.id] for side, text in written.items()} if has_targets else {},
    )


def _natural(construction: Construction, sentence: Sentence, surface: Surface, site: Site) -> NaturalSentence:
    item_id, target = _site_id(construction, sentence, site), surface.original.spans[site.target.id]
    return NaturalSentence(item_id, sentence.sent_id, sentence.text, site.english_like, target, sentence.previous)


def _site_id(construction: Construction, sentence: Sentence, site: Site) -> str:
    return f"{sentence.sent_id}:{construction.name}:{site.word.id}"


def _problems(
    construction: Construction, natural: Sequence[NaturalSentence], skipped: Counter[str], sentences: Sequence[Sentence]
) -> Iterator[str]:
    if lacks := construction.language.lacks(*construction.facts):
        yield f"there are no matched pairs, only the corpus ratio. {lacks}"
    forms = {site.english_like for site in natural}
    if not forms:
        yield f"these sentences have no instance of it in either form. {construction.why_no_sites(sentences)}".strip()
    elif len(forms) == 1:
        which = "the English-like form" if True in forms else "the form that is unlike English"
        yield f"these sentences have only {which}, so there is no corpus ratio."
    if isinstance(construction, Described) and (idle := construction.idle_rules()):
        yield f"no site meets the rule(s) {', '.join(idle)}. If one should, compare its values with the treebank's."
    if isinstance(construction, Described) and natural and skipped["not_adjacent"] == len(natural):
        yield (
            "there are no matched pairs, since the phrases never stand exactly as an order says. "
            "Punctuation in an order must stand in the sentence, and ... allows words between two phrases."
        )

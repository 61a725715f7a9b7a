"""A construction's pairs: made from treebanks by editing each site, or read from the user's tables."""

import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from trainer.corpora.columns import Columns
from trainer.corpora.items import CONTROL, ENGLISH, OTHER, SIDES, Item, Span, item_table, pair_table
from trainer.corpora.log import ReadLog
from trainer.corpora.read import read_pairs
from trainer.corpora.sources import Source
from trainer.corpora.targets import occurrences
from trainer.corpora.translated import NATIVE, TRANSLATED, is_translated
from trainer.corpora.tree import Sentence
from trainer.corpora.treebank import read_by_file
from trainer.corpora.words import edit_windows
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.catalog import load_constructions
from trainer.grammar.constructions import Construction, Site
from trainer.grammar.constructions.described import Described
from trainer.grammar.language import Language
from trainer.grammar.surface import Surface, Unsafe
from trainer.grammar.syntax import Tree
from trainer.seeding import rng_for

# The conditions of unedited sentences, by their form. The corpus ratio scores one word of each.
NATURAL = {ENGLISH: "natural_english", OTHER: "natural_other"}


class FoundPairs(NamedTuple):
    """What some data gives for some constructions."""

    pairs: pd.DataFrame
    natural: pd.DataFrame  # an item for each occurrence as it was written, with its form as `original`
    constructions: pd.DataFrame  # by name: `kind`, `english_form`, `corpus_rate`, `skipped` and `warnings`

    @classmethod
    def joined(cls, parts: Sequence["FoundPairs"]) -> "FoundPairs":
        return cls(
            pd.concat([part.pairs for part in parts], ignore_index=True),
            pd.concat([part.natural for part in parts], ignore_index=True),
            pd.concat([part.constructions for part in parts]),
        )

    def in_language(self, code: str) -> "FoundPairs":
        """Returns the same under names and ids that keep it apart from other languages, as in `prefield (de)`."""
        names = {name: f"{name} ({code})" for name in self.constructions.index}

        def renamed(rows: pd.DataFrame) -> pd.DataFrame:
            construction = rows["construction"].map(names)
            return rows.assign(item_id=f"{code}:" + rows["item_id"], construction=construction, language=code)

        natural = renamed(self.natural)
        described = self.constructions.assign(english_form=self.constructions["english_form"] + f" ({code})")
        return FoundPairs(renamed(self.pairs), natural.assign(group=natural["construction"]), described.rename(names))


def pairs_from_treebanks(
    sources: Sequence[Source],
    names: Sequence[str] | None,
    language: Language,
    seed: int,
    log: ReadLog,
    translated: Collection[Source] = (),
) -> FoundPairs:
    """Returns the pairs of each named construction, or else of each of the language's own."""
    constructions = load_constructions(names, language, log)
    if not constructions:
        raise ClozeprobeError(f"'{language.code}' has no construction. Name a YAML file that describes one.")
    files = {}
    origins = {}
    for source, sentences in read_by_file(sources, log):
        files[source.name] = list(sentences)
        for sentence in files[source.name]:
            is_foreign = source in translated or is_translated(sentence.sent_id, language.code)
            origins[sentence.sent_id] = TRANSLATED if is_foreign else NATIVE
    log.add_counts("treebanks", {"sentences": len(origins)})

    built = FoundPairs.joined([build_pairs(construction, files, seed) for construction in constructions])
    for rows in (built.pairs, built.natural):
        rows["origin"] = rows["source_id"].map(origins).astype("str")
    native = built.natural[built.natural["origin"] == NATIVE]
    built.constructions["corpus_rate"] = (native["original"] == ENGLISH).groupby(native["construction"]).mean()
    return built


def pairs_from_tables(
    sources: Sequence[Source], names: Sequence[str] | None, columns: Columns, log: ReadLog
) -> FoundPairs:
    """Returns the pairs of each named construction, or else of each that the tables have. Languages are kept apart.

    The pairs may have been picked evenly, so their originals tell no corpus's rate.
    """
    pairs = read_named_pairs(sources, columns, log)
    written_names = pairs["construction"]
    if pairs["language"].nunique() > 1:
        suffixes = " (" + pairs["language"].replace("", "no language") + ")"
        pairs["construction"] = [
            name.removesuffix(end) + end for name, end in zip(written_names, suffixes, strict=True)
        ]

    chosen = [] if names else list(pairs["construction"].unique())
    for name in names or ():
        is_named = (written_names.map(_folded) == _folded(name)) | (pairs["construction"].map(_folded) == _folded(name))
        if not is_named.any():
            hint = did_you_mean(name, pairs["construction"].unique())
            raise ClozeprobeError(f"No row has the construction '{name}'. {hint}")
        chosen += list(pairs.loc[is_named, "construction"].unique())
    return FoundPairs.joined([_of_table(name, pairs[pairs["construction"] == name]) for name in dict.fromkeys(chosen)])


def read_named_pairs(sources: Sequence[Source], columns: Columns, log: ReadLog) -> pd.DataFrame:
    """Returns the pairs, with each name that sorts them, such as `Prefield` and `prefield`, as it was first written."""
    pairs = read_pairs(sources, columns, log)
    for column in ("construction", "language", "origin", "person"):
        first_spelling: dict[str, str] = {}
        spelling = {name: first_spelling.setdefault(_folded(name), name) for name in pairs[column].unique()}
        for name, taken_as in spelling.items():
            if name != taken_as:
                log.notices.append(f"The {column} '{name}' is taken to be '{taken_as}'.")
        pairs[column] = pairs[column].map(spelling)
    return pairs


def build_pairs(construction: Construction, files: Mapping[str, Sequence[Sentence]], seed: int) -> FoundPairs:
    """Returns every site as a natural sentence, and from each sentence one pair at most with each original.

    `files` has the sentences of each treebank file, by its name. A text that is repeated counts once.
    """
    first_with_text: dict[str, Sentence] = {}
    for sentence in itertools.chain(*files.values()):
        first_with_text.setdefault(sentence.text, sentence)
    distinct = list(first_with_text.values())
    construction.learn(distinct)

    pairs: list[dict[str, Any]] = []
    natural: list[Item] = []
    skipped: Counter[str] = Counter()
    warnings = []
    for file, sentences in files.items():
        warnings += [f"{file}: {warning}" for warning in construction.start_file(sentences)]
        for sentence in sentences:
            tree = Tree(sentence)
            sites = list(construction.sites(tree)) if first_with_text[sentence.text] is sentence else []
            if not sites:
                continue
            try:
                surface = Surface(sentence, construction.language)
            except Unsafe as reason:
                skipped[str(reason)] += len(sites)
                continue
            natural += [_natural_item(construction, sentence, surface, site) for site in sites]
            rng_for(seed, construction.name, sentence.text).shuffle(sites)
            pairs += _pairs_of_sentence(construction, tree, surface, sites, skipped)

    warnings += [f"{construction.name}: {problem}" for problem in _problems(construction, natural, skipped, distinct)]
    described = _described(
        construction.name, construction.kind, construction.english_form, dict(skipped.most_common()), warnings
    )
    return FoundPairs(pair_table(pairs), _natural_table(natural), described)


def _of_table(name: str, pairs: pd.DataFrame) -> FoundPairs:
    """Returns one construction of a table. If it names each ratio's word, its originals are its natural sentences."""
    has_ratio = (pairs["ratio_word"] != "").all() and (pairs["original"] != "").all()
    natural = []
    if has_ratio:
        pairs = pairs.assign(targets=[_ratio_targets(pair) for pair in pairs.to_dict("records")])
        for pair in pairs.to_dict("records"):
            original = pair["original"]
            natural.append(
                Item(
                    item_id=pair["item_id"],
                    text=pair[original],
                    condition=NATURAL[original],
                    context=pair["context"],
                    target=pair["targets"][original],
                    group=name,
                    source_id=pair["source_id"],
                    target_only=True,
                    cells=pair["cells"],
                )
            )
    origins = pairs["origin"].tolist() if has_ratio else ""
    described = _described(name, "presence" if has_ratio else "order", f"the English-like form of {name}", {}, [])
    return FoundPairs(pairs, _natural_table(natural).assign(origin=origins), described)


def _ratio_targets(pair: Mapping[Any, Any]) -> dict[str, Span]:
    """Returns the span of a pair's `ratio_word` in each side. Of several, it is the one nearest to the edit."""
    targets = {}
    for side, against in ((ENGLISH, OTHER), (OTHER, ENGLISH), (CONTROL, OTHER)):
        spans = occurrences(pair[side].lower(), pair["ratio_word"].lower())
        if spans:
            start, end = edit_windows(pair[side], pair[against])[0]
            distances = [max(start - last, first - end, 0) for first, last in spans]
            targets[side] = spans[distances.index(min(distances))]
    return targets


def _described(name: str, kind: str, english_form: str, skipped: dict[str, int], warnings: list[str]) -> pd.DataFrame:
    row = {"kind": kind, "english_form": english_form, "corpus_rate": math.nan}
    return pd.DataFrame([row | {"skipped": skipped, "warnings": warnings}], index=[name])


def _natural_table(natural: Sequence[Item]) -> pd.DataFrame:
    items = item_table(natural)
    forms = items["condition"].str.removeprefix("natural_")
    return items.assign(language="", construction=items["group"], original=forms, origin="", person="", initial=False)


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold())


def _pairs_of_sentence(
    construction: Construction, tree: Tree, surface: Surface, sites: Sequence[Site], skipped: Counter[str]
) -> Iterable[dict[str, Any]]:
    """Returns the first safe edit of each form, and counts the other sites in `skipped`."""
    if construction.language.missing(*construction.facts):
        # Whether a language allows the other form at all is a fact too: English has no *came Ann*.
        skipped["missing_facts"] += len(sites)
        return []
    by_original: dict[str, dict[str, Any]] = {}
    for site in sites:
        try:
            pair = _pair(construction, tree, surface, site)
        except Unsafe as reason:
            skipped[str(reason)] += 1
            continue
        if pair["original"] in by_original:
            skipped["sentence_already_used"] += 1
        else:
            by_original[pair["original"]] = pair
    return by_original.values()


def _pair(construction: Construction, tree: Tree, surface: Surface, site: Site) -> dict[str, Any]:
    change = construction.change(tree, site)
    edited = surface.write(change.edit)
    original, edited_side = SIDES if site.english_like else SIDES[::-1]
    sides = {original: surface.original, edited_side: edited}
    if change.control:
        with suppress(Unsafe):
            sides[CONTROL] = surface.write(change.control)

    pair: dict[str, Any] = {side: written.text for side, written in sides.items()}
    pair["item_id"] = _site_id(construction, tree.sentence, site)
    pair["source_id"] = tree.sentence.sent_id
    pair["construction"] = construction.name
    pair["original"] = original
    pair["context"] = tree.sentence.previous
    pair["person"] = site.person
    pair["initial"] = edited.initial
    if construction.kind == "presence":
        pair["targets"] = {side: written.spans[site.target.id] for side, written in sides.items()}
        start, end = pair["targets"][original]
        pair["ratio_word"] = pair[original][start:end]
    return pair


def _natural_item(construction: Construction, sentence: Sentence, surface: Surface, site: Site) -> Item:
    return Item(
        item_id=_site_id(construction, sentence, site),
        text=sentence.text,
        condition=NATURAL[ENGLISH if site.english_like else OTHER],
        context=sentence.previous,
        target=surface.original.spans[site.target.id],
        group=construction.name,
        source_id=sentence.sent_id,
        target_only=True,
    )


def _site_id(construction: Construction, sentence: Sentence, site: Site) -> str:
    return f"{sentence.sent_id}:{construction.name}:{site.word.id}"


def _problems(
    construction: Construction, natural: Sequence[Item], skipped: Counter[str], sentences: Sequence[Sentence]
) -> Iterator[str]:
    if lacks := construction.language.lacks(*construction.facts):
        yield f"there are no matched pairs, only the corpus ratio. {lacks}"
    forms = {item.condition for item in natural}
    if not forms:
        yield f"these sentences have no instance of it in either form. {construction.why_no_sites(sentences)}".strip()
    elif len(forms) == 1:
        which = "the English-like form" if NATURAL[ENGLISH] in forms else "the form that is unlike English"
        yield f"these sentences have only {which}, so there is no corpus ratio."
    if not isinstance(construction, Described):
        return
    if idle := construction.idle_rules():
        yield f"no site meets the rule(s) {', '.join(idle)}. If one should, compare its values with the treebank's."
    if natural and skipped["not_adjacent"] == len(natural):
        yield (
            "there are no matched pairs, since the phrases never stand exactly as an order says. "
            "Punctuation in an order must stand in the sentence, and ... allows words between two phrases."
        )

"""The pairs that some data gives: those of constructions, or the atlas's swaps, from treebanks or from tables."""

from collections.abc import Sequence

import pandas as pd

from trainer.corpora.sources import resolve
from trainer.corpora.translated import TRANSLATED, translated_notice
from trainer.errors import ClozeprobeError
from trainer.grammar.orders import load_orders
from trainer.inputs.reading import Inputs
from trainer.pairs.constructions import FoundPairs, pairs_from_tables, pairs_from_treebanks, read_named_pairs
from trainer.pairs.swaps import swaps_from_table, swaps_from_treebanks


def read_constructions(
    inputs: Inputs, names: Sequence[str] | None, seed: int, translated: Sequence[str] = ()
) -> FoundPairs:
    """Returns the pairs of the named constructions, or of all. `translated` names the translated treebanks."""
    if inputs.has_tables():
        built = pairs_from_tables(inputs.sources, names, inputs.columns, inputs.log)
        inputs.add_languages(built.pairs["language"].unique())
        return built

    places = {source.place for source in resolve(translated, inputs.log.encoding)}
    translations = {source for source in inputs.sources if source.place in places}
    if len(translations) < len(places):
        raise ClozeprobeError("--accent.translated names a file that is not in --data. Give it in both.")
    languages = inputs.by_language()
    parts = []
    for language, sources in languages:
        built = pairs_from_treebanks(sources, names, language, seed, inputs.log, translations)
        parts.append(built.in_language(language.code) if len(languages) > 1 else built)
    return FoundPairs.joined(parts)


def read_swaps(inputs: Inputs, orders: Sequence[str] | None, most: int | None, seed: int) -> pd.DataFrame:
    """Returns the atlas's pairs of the named orders, or of all, with at most so many in each cell."""
    if not inputs.has_tables():
        return swaps_from_treebanks(inputs.treebanks(), load_orders(orders), most, seed, inputs.log)

    pairs = read_named_pairs(inputs.sources, inputs.columns, inputs.log)
    is_translated = pairs["origin"].str.casefold() == TRANSLATED
    if is_translated.any():
        inputs.log.notices.append(translated_notice(int(is_translated.sum()), "pair(s)"))
    pairs = pairs[~is_translated]
    inputs.add_languages(pairs["language"].unique())
    if (pairs["language"] == "").any():
        pairs["language"] = pairs["language"].replace("", inputs.language().code or inputs.sources[0].stem)
    return swaps_from_table(pairs, orders, most, seed)

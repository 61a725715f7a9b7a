"""The atlas's pairs. A cell is a language and an order, and has a sample of pairs that is blind to the original."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import ENGLISH, OTHER, Item, item_rows, pair_table
from trainer.corpora.log import ReadLog, UniqueIds
from trainer.corpora.sources import Source
from trainer.corpora.translated import is_translated, translated_notice
from trainer.corpora.tree import Sentence
from trainer.corpora.treebank import read_sentences, require_trees
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.language import Language, is_file_name, load_language
from trainer.grammar.orders import Order, load_orders
from trainer.grammar.surface import Unsafe
from trainer.grammar.swaps import Swapper
from trainer.grammar.syntax import Tree
from trainer.models.encoding import Encoded, encode
from trainer.models.model import LoadedModel
from trainer.pairs.margins import PAIR_SCORES, SWAP_SCORES
from trainer.pairs.table import pair_items
from trainer.seeding import sample_evenly

CELL = ["language", "construction"]
LEAST_RATE = 0.1  # an order varies if the rarer form has this share
_FEW_PAIRS = 100
_PAIRS_AT_ONCE = 10_000


def varies(rate: Any) -> Any:
    return (rate >= LEAST_RATE - 1e-9) & (rate <= 1 - LEAST_RATE + 1e-9)


def swaps_from_treebanks(
    treebanks: Mapping[str, Sequence[Source]], orders: Mapping[str, Order], most: int | None, seed: int, log: ReadLog
) -> pd.DataFrame:
    """Returns each cell's pairs, as `sample_each_cell` does. Only those that are kept take memory."""
    tables = []
    for code, sources in treebanks.items():
        require_trees(sources)
        counts: Counter[str] = Counter()
        pairs = sample_each_cell(_swaps_in(sources, code, orders, counts, log), most, seed)
        tables.append(pairs.sort_values("construction", key=lambda names: names.map(list(orders).index), kind="stable"))

        log.counts[code] = dict(counts.most_common())
        if counts["translated"]:
            log.notice(code, translated_notice(counts["translated"], "sentence(s)"))
        if not counts["pairs"]:
            log.notice(", ".join(source.name for source in sources), f"gives no pair, so '{code}' is left out.")
        elif pairs["n_found"].max() < _FEW_PAIRS:
            skipped = [f"{n:,} {why.removeprefix('skipped: ')}" for why, n in counts.items() if "skipped" in why]
            listed = ", ".join(skipped) or "none"
            log.notice(code, f"has few pairs, {counts['pairs']:,}. Sites that cannot be swapped: {listed}.")
    return with_unique_ids(pd.concat(tables, ignore_index=True))


def swaps_from_table(pairs: pd.DataFrame, orders: Sequence[str] | None, most: int | None, seed: int) -> pd.DataFrame:
    """Returns each cell's pairs from a table's, for the named orders or all."""
    present = pairs["construction"].unique()
    wanted = [] if orders else list(present)
    for name in orders or ():
        if name not in present and not is_file_name(name):
            raise ClozeprobeError(f"No row has the construction '{name}'. {did_you_mean(name, present)}")
        wanted += [name] if name in present else list(load_orders([name]))
    chosen = pairs[pairs["construction"].isin(wanted)].assign(is_swap=True)
    return sample_each_cell(chosen.to_dict("records"), most, seed)


def sample_each_cell(pairs: Iterable[Mapping[Any, Any]], most: int | None, seed: int) -> pd.DataFrame:
    """Returns, cell by cell, the `most` pairs whose seeded hashes are highest, each once.

    A pair's `copies` says how often it came. `n_found` counts all the pairs of its cell, and `found_rate` is the share
    of them that were written in the English order.
    """
    stream = iter(pairs)
    kept = pair_table([]).assign(draw="", copies=1)
    n_swaps: Counter[tuple[str, str]] = Counter()
    found_english: Counter[tuple[str, str]] = Counter()
    while len(chunk := pair_table(itertools.islice(stream, _PAIRS_AT_ONCE))):
        n_swaps.update(_cells_of(chunk))
        found_english.update(_cells_of(chunk[chunk["original"] == ENGLISH]))
        texts = zip(chunk[ENGLISH], chunk[OTHER], strict=True)
        hashes = [hashlib.sha256(f"{seed}\x1f{english}\x1f{other}".encode()).hexdigest() for english, other in texts]
        kept = pd.concat([kept, chunk.assign(draw=hashes + chunk["original"], copies=1)], ignore_index=True)
        kept["copies"] = kept.groupby([*CELL, "draw"])["copies"].transform("sum")
        kept = kept.drop_duplicates([*CELL, "draw"])
        if most:
            kept = kept.sort_values("draw").groupby(CELL).tail(most).sort_index()

    cells = _cells_of(kept)
    kept["n_found"] = [n_swaps[cell] for cell in cells]
    kept["found_rate"] = [found_english[cell] / n_swaps[cell] for cell in cells]
    place = {cell: number for number, cell in enumerate(n_swaps)}
    order = np.argsort([place[cell] for cell in cells], kind="stable")
    return kept.iloc[order].drop(columns="draw").reset_index(drop=True)


def sample_across_cells(pairs: pd.DataFrame, size: int | None, seed: int) -> pd.DataFrame:
    """Returns a seeded sample with as many pairs from each cell as the others allow, whichever side was written."""
    cells = pairs.groupby(CELL, sort=False)["item_id"]
    return pairs[pairs["item_id"].isin(sample_evenly((ids for _, ids in cells), size, seed))]


def with_unique_ids(pairs: pd.DataFrame) -> pd.DataFrame:
    """Two treebanks may number their sentences alike."""
    ids = UniqueIds()
    return pairs.assign(item_id=pd.array([ids.claim(item_id) for item_id in pairs["item_id"]], dtype="str"))


def items_to_score(pairs: pd.DataFrame, model: LoadedModel) -> tuple[pd.DataFrame, list[str]]:
    """Returns what a model scores of any pairs, and by which methods. The atlas's are scored as that study does."""
    if pairs["is_swap"].any():
        return spelt_by(pair_items(pairs), model), SWAP_SCORES[model.kind]
    return pair_items(pairs), [PAIR_SCORES[model.kind]]


def spelt_by(items: pd.DataFrame, model: LoadedModel) -> pd.DataFrame:
    """Moves out the targets of each pair that a token crosses. A pair's two sides stand one after the other.

    To drop such a pair would favour the order whose words a tokenizer keeps apart.
    """
    if model.kind != "masked":
        return items
    rows = item_rows(items)
    encoded = encode(model, rows)
    for first in range(0, len(rows), 2):
        both = slice(first, first + 2)
        is_readable = all(side.spans is not None for side in encoded[both])
        if is_readable and not all(side.target for side in encoded[both]):
            rows[both] = _widened(rows[both], encoded[both])
    return items.assign(target=pd.Series([row.target for row in rows], items.index, dtype=object))


def _widened(sides: list[Item], encoded: list[Encoded]) -> list[Item]:
    """Moves both targets out by as much, until no token of either side crosses an edge."""

    def reach(edge: int, step: int) -> int:
        for distance in range(len(sides[0].text)):
            places = [side.target[edge] + step * distance for side in sides if side.target]
            if not any(map(_is_inside_a_token, places, encoded)):
                return distance
        return 0

    before = reach(edge=0, step=-1)
    after = reach(edge=1, step=1)
    return [replace(side, target=(side.target[0] - before, side.target[1] + after)) for side in sides if side.target]


def _is_inside_a_token(place: int, encoded: Encoded) -> bool:
    assert encoded.spans is not None
    return bool(np.any((encoded.spans[:, 0] < place) & (place < encoded.spans[:, 1])))


def _cells_of(pairs: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(pairs["language"].tolist(), pairs["construction"].tolist(), strict=True))


def _swaps_in(
    sources: Sequence[Source], code: str, orders: Mapping[str, Order], counts: Counter[str], log: ReadLog
) -> Iterator[dict[str, Any]]:
    """Yields the pairs of one language's files, and counts in `counts` what gave none."""
    language = load_language(code)
    for source in sources:
        for sentence in read_sentences(source, log, need_trees=True, skip_blanked=True):
            counts["sentences"] += 1
            if is_translated(sentence.sent_id, code):
                counts["translated"] += 1
            else:
                yield from _swaps(sentence, language, code, orders, counts)


def _swaps(
    sentence: Sentence, language: Language, code: str, orders: Mapping[str, Order], counts: Counter[str]
) -> Iterator[dict[str, Any]]:
    tree = Tree(sentence)
    swapper = None
    for name, order in orders.items():
        for dependent, head in order.sites(tree):
            try:
                swapper = swapper or Swapper(tree, language)
                written, swapped = swapper.swap(dependent, head)
            except Unsafe as reason:
                counts[f"skipped: {reason}"] += 1
                continue
            counts["pairs"] += 1
            is_english = order.is_english(dependent, head)
            yield {
                "item_id": f"{code}:{sentence.sent_id}:{name}:{dependent.id}",
                "source_id": sentence.sent_id,
                "language": code,
                "construction": name,
                "original": ENGLISH if is_english else OTHER,
                ENGLISH: written if is_english else swapped,
                OTHER: swapped if is_english else written,
                "is_swap": True,
            }

"""The atlas's pairs. A cell is a language and an order, with a sample of pairs that is blind to the original."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from trainer.corpora.items import ENGLISH, OTHER, Pair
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
from trainer.seeding import sample_evenly

LEAST_RATE = 0.1  # an order varies if the rarer form has this share
_FEW_PAIRS = 100
_COLUMNS = ["item_id", "language", "construction", "source_id", "original", ENGLISH, OTHER]


def varies(rate: float) -> bool:
    return LEAST_RATE - 1e-9 <= rate <= 1 - LEAST_RATE + 1e-9


@dataclass
class Cell:
    """Counts the pairs that it is offered, and keeps the `most` whose seeded hashes are highest, each once."""

    language: str
    order: str
    most: int | None
    seed: int
    found: int = 0
    found_english: int = 0
    _heap: list[tuple[bytes, str]] = field(default_factory=list)
    _repeated: Counter[tuple[bytes, str]] = field(default_factory=Counter)
    _kept: dict[tuple[bytes, str], Pair] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        """Returns the share of all its pairs that were written in the English order."""
        return self.found_english / self.found

    @property
    def pairs(self) -> list[Pair]:
        return list(self._kept.values())

    @property
    def repeats(self) -> int:
        """Returns how many of its pairs repeat another. Under a limit, only repeats of those that it keeps are seen."""
        return self._repeated.total()

    def offer(self, pair: Pair) -> None:
        self.found += 1
        self.found_english += pair.original == ENGLISH
        key = hashlib.sha256(f"{self.seed}\x1f{pair.english}\x1f{pair.other}".encode()).digest(), pair.original
        if key in self._kept:
            self._repeated[key] += 1
        else:
            self._kept[key] = pair
            heapq.heappush(self._heap, key)
            if self.most and len(self._heap) > self.most:
                del self._kept[dropped := heapq.heappop(self._heap)], self._repeated[dropped]


def by_language(sources: Sequence[Source], given: str | None, log: ReadLog) -> dict[str, list[Source]]:
    """Returns the files of each language, by its code. `given` overrules the files' names unless they tell several."""
    told = [load_language(source.language).code for source in sources]
    code, several, found = load_language(given).code, len(set(told) - {""}) > 1, defaultdict(list)
    for source, own in zip(sources, told, strict=True):
        if not own and not code:
            log.notice(
                source.name, f"its name tells no language, so it is called '{source.stem}'. Give --language CODE."
            )
        found[own if own and (several or not code) else code or source.stem].append(source)
    return dict(found)


def cells_from_treebanks(
    treebanks: Mapping[str, Sequence[Source]], orders: Mapping[str, Order], most: int | None, seed: int, log: ReadLog
) -> list[Cell]:
    """Returns each language's cells. The treebanks stream by, so only the pairs that are kept take memory."""
    found = []
    for code, sources in treebanks.items():
        require_trees(sources)
        language, cells = load_language(code), {name: Cell(code, name, most, seed) for name in orders}
        counts: Counter[str] = Counter()
        for source in sources:
            for sentence in read_sentences(source, log, need_trees=True, skip_blanked=True):
                counts["sentences"] += 1
                if is_translated(sentence.sent_id, code):
                    counts["translated"] += 1
                    continue
                for pair in _swaps(sentence, language, code, orders, counts):
                    cells[pair.construction].offer(pair)
        log.counts[code] = dict(counts.most_common())
        if counts["translated"]:
            log.notice(code, translated_notice(counts["translated"], "sentence(s)"))
        found += [cell for cell in cells.values() if cell.found]
        if counts["pairs"] and not any(cell.found >= _FEW_PAIRS for cell in cells.values()):
            skipped = ", ".join(
                f"{n:,} {why.removeprefix('skipped: ')}" for why, n in counts.items() if "skipped" in why
            )
            log.notice(code, f"has few pairs, {counts['pairs']:,}. Sites that cannot be swapped: {skipped or 'none'}.")
        if not counts["pairs"]:
            log.notice(", ".join(source.name for source in sources), f"gives no pair, so '{code}' is left out.")
    return found


def cells_from_pairs(
    pairs: Sequence[Pair], orders: Sequence[str] | None, language: str, most: int | None, seed: int
) -> list[Cell]:
    """Returns the cells of a table's pairs, for the named orders or all. `language` is for those that name none."""
    found = dict.fromkeys(pair.construction for pair in pairs)
    wanted = [name for given in orders or found for name in ([given] if given in found else _named_in(given, found))]
    cells: dict[tuple[str, str], Cell] = {}
    for pair in (pair for pair in pairs if pair.construction in wanted):
        key = pair.language or language, pair.construction
        cells.setdefault(key, Cell(*key, most, seed)).offer(replace(pair, language=key[0]))
    return list(cells.values())


def _named_in(given: str, found: Iterable[str]) -> Iterable[str]:
    if not is_file_name(given):
        raise ClozeprobeError(f"No row has the construction '{given}'. {did_you_mean(given, found)}")
    return load_orders([given])


def pairs_of(cells: Iterable[Cell]) -> list[Pair]:
    """Returns the cells' pairs, under ids that are unique though two treebanks number their sentences alike."""
    ids = UniqueIds()
    return [replace(pair, item_id=ids.claim(pair.item_id)) for cell in cells for pair in cell.pairs]


def sample_cells(pairs: list[Pair], size: int | None, seed: int) -> list[Pair]:
    """Returns a seeded sample with as many pairs from each cell as the others allow, whichever side was written."""
    ids = defaultdict(list)
    for pair in pairs:
        ids[pair.language, pair.construction].append(pair.item_id)
    kept = sample_evenly(ids.values(), size, seed)
    return [pair for pair in pairs if pair.item_id in kept]


def pair_table(pairs: Sequence[Pair]) -> pd.DataFrame:
    """Returns a row for each pair, in the form that is read back."""
    return pd.DataFrame([[getattr(pair, name) for name in _COLUMNS] for pair in pairs], columns=_COLUMNS)


def _swaps(
    sentence: Sentence, language: Language, code: str, orders: Mapping[str, Order], counts: Counter[str]
) -> Iterable[Pair]:
    """Yields a pair for each site that can be swapped, and counts the others by their reason."""
    tree, swapper = Tree(sentence), None
    for name, order in orders.items():
        for dependent, head in order.sites(tree):
            try:
                swapper = swapper or Swapper(tree, language)
                written, swapped = swapper.swap(dependent, head)
            except Unsafe as reason:
                counts[f"skipped: {reason}"] += 1
                continue
            counts["pairs"] += 1
            sides = (written, swapped, ENGLISH) if order.is_english(dependent, head) else (swapped, written, OTHER)
            yield Pair(
                f"{code}:{sentence.sent_id}:{name}:{dependent.id}", sentence.sent_id, name, *sides, language=code
            )

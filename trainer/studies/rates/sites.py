"""Finds the sites of constructions and orders as the trees stream by. Their texts go to disk, and only numbers stay."""

import csv
import shutil
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from trainer.corpora.cells import escape_cell
from trainer.corpora.items import ENGLISH, OTHER
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tree import Word
from trainer.corpora.treebank import read_sentences
from trainer.errors import ClozeprobeError
from trainer.grammar.constructions import Construction
from trainer.grammar.orders import Order
from trainer.grammar.syntax import VERBAL, Tree, relation
from trainer.reporting import files

_WRITTEN = "data line construction form head dependent text lemma source_id group".split()
_KEPT = ["segment", "construction", "english", "lemma", "sentence", "repeat"]
_MODIFIERS = ("amod", "nummod", "det", "nmod")


class Found(NamedTuple):
    name: str
    english: bool
    head: Word
    dependent: Word | None  # a dropped pronoun is none

    @property
    def lemma(self) -> str:
        """Returns the word that has most say in the order: a noun's modifier, or else the head."""
        word = self.dependent if self.dependent and relation(self.dependent) in _MODIFIERS else self.head
        return (word.lemma or word.form).lower()


class Counted:
    """The constructions and the orders that are counted."""

    def __init__(self, constructions: Sequence[Construction], orders: Mapping[str, Order]) -> None:
        self.constructions = {construction.name: construction for construction in constructions}
        self.orders = orders
        self.names = [*self.constructions, *self.orders]
        for name in self.constructions.keys() & orders.keys():
            raise ClozeprobeError(f"A construction and an order are both called '{name}'. Give yours another name.")

    @property
    def english_forms(self) -> dict[str, str]:
        forms = {name: construction.english_form for name, construction in self.constructions.items()}
        for name, order in self.orders.items():
            dependent = name.removesuffix("_noun").replace("_", " ")
            place = "before" if order.english == "first" else "after"
            forms[name] = f"the {dependent} anywhere {place} its {' or '.join(order.head)}"
        return forms

    def in_file(self, source: Source, log: ReadLog) -> Iterator[tuple[Tree, list[Found]]]:
        for construction in self.constructions.values():
            for warning in construction.start_file(read_sentences(source, log.again(), need_trees=True)):
                log.notice(source.name, warning)
        for tree in map(Tree, read_sentences(source, log, need_trees=True)):
            yield tree, list(self._in_tree(tree))

    def _in_tree(self, tree: Tree) -> Iterator[Found]:
        for name, construction in self.constructions.items():
            for site in construction.sites(tree):
                above = tree.at(site.word.head)
                if above and construction.kind == "order" and site.word.upos not in VERBAL:
                    yield Found(name, site.english_like, above, site.word)
                else:
                    yield Found(name, site.english_like, site.word, next(iter(tree.children(site.word, "nsubj")), None))
        for name, order in self.orders.items():
            for dependent, head in order.sites(tree):
                yield Found(name, order.is_english(dependent, head), head, dependent)


class SiteStore:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(names)
        self._numbers = array("i")  # the columns of _KEPT, row after row
        self._lemmas: dict[str, int] = {}
        self._sentences: dict[int, int] = {}  # by the hash of a corpus, a text and its sites
        self._file = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115 - it lasts for the run
        self._writer = csv.writer(self._file, lineterminator="\n")
        self._writer.writerow(_WRITTEN)
        self.repeats: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._numbers) // len(_KEPT)

    def add(self, tree: Tree, sites: Sequence[Found], segment: int, row: Mapping[str, object]) -> None:
        """Keeps one sentence's sites. `row` is that of its segment."""
        corpus = str(row["corpus"])
        text = tree.sentence.text
        key = hash((corpus, text, *(site[:2] for site in sites)))
        is_repeat = key in self._sentences
        sentence = self._sentences.setdefault(key, len(self._sentences))
        self.repeats[corpus] += is_repeat
        for site in sites:
            lemma = self._lemmas.setdefault(site.lemma, len(self._lemmas))
            self._numbers.extend((segment, self._names.index(site.name), site.english, lemma, sentence, is_repeat))
            words = site.head.form, site.dependent.form if site.dependent else "", text, site.lemma
            cells = corpus, row["line"], site.name, ENGLISH if site.english else OTHER, *words, row["id"], row["group"]
            self._writer.writerow(escape_cell(str(cell)) for cell in cells)

    def table(self) -> pd.DataFrame:
        """Returns a row for each site."""
        table = pd.DataFrame(np.asarray(self._numbers).reshape(-1, len(_KEPT)), columns=_KEPT)
        table["construction"] = pd.Categorical.from_codes(table["construction"], pd.Index(self._names))
        table["lemma"] = pd.Categorical.from_codes(table["lemma"], pd.Index(list(self._lemmas)))
        return table

    def save(self, path: Path) -> None:
        with self._file, files.whole(path) as partial, partial.open("w", encoding="utf-8", newline="") as copy:
            self._file.seek(0)
            shutil.copyfileobj(self._file, copy)

"""Reading a command's data, and telling the user what was assumed or left out."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from trainer.config.settings import ColumnSettings, DataSettings
from trainer.corpora.columns import Columns
from trainer.corpora.items import Pair
from trainer.corpora.log import ReadLog
from trainer.corpora.parser import Parser
from trainer.corpora.parses import Naming, has_trees, parsed
from trainer.corpora.sources import Source, resolve, with_inner_treebanks
from trainer.corpora.translated import TRANSLATED, translated_notice
from trainer.corpora.treebank import require_trees
from trainer.errors import ClozeprobeError
from trainer.grammar.fused import parts_of
from trainer.grammar.language import Language, is_file_name, load_language
from trainer.grammar.orders import load_orders
from trainer.grammar.prodrop.clauses import (
    LabelledSentence,
    label_treebanks,
)
from trainer.pairs.cells import Cell, by_language, cells_from_pairs, cells_from_treebanks
from trainer.pairs.read import pairs_from_tables, sets_from_tables, sets_from_treebanks
from trainer.pairs.sets import PairSet
from trainer.reporting import files
from trainer.reporting.terminal import Terminal

_SKIPPED_SHOWN = 5


class Inputs:
    """Reads what --data names, and keeps the notices and counts that the user is owed, and the settings used."""

    def __init__(self, settings: DataSettings, terminal: Terminal) -> None:
        self.log = ReadLog(settings.skip_invalid, settings.encoding)
        given = getattr(settings, "columns", None)
        self.columns = Columns(**{role: getattr(given, role, None) for role in ColumnSettings.model_fields})
        self.sources: list[Source] = []
        self.notices: list[str] = []
        self.cautions: list[str] = []  # the notices that change how the numbers are read
        self.used: set[str] = set()  # the settings that have had an effect
        self.roles: dict[str, dict[str, str]] = {}  # the columns that the user has been told of
        self.counts = self.log.counts
        self._table_languages: set[str] = set()
        self._settings, self.terminal = settings, terminal

    def resolve(self, *, out: Path | None = None, parse_trees: bool = False, nested: bool = False) -> list[Source]:
        """Returns the files that --data names, as treebanks if --parser is given.

        `out` is checked before that slow work. With `nested`, a folder may hold a folder for each treebank.
        """
        data = with_inner_treebanks(self._settings.data) if nested else self._settings.data
        self.sources = resolve(data, self._settings.encoding)
        if not self.sources:
            raise self.log.nothing_read([])
        if out:
            self._check_output(out)
        if self._settings.parser:
            self._parse(parse_trees, "by_name")
        return self.sources

    def corpora(self) -> dict[str, list[Source]]:
        """Returns the files of each name after --data, as they are before any parsing."""
        found = {given: resolve([given], self._settings.encoding) for given in self._settings.data}
        self.sources = resolve(self._settings.data, self._settings.encoding)
        if not self.sources:
            raise self.log.nothing_read([])
        return found

    def trees(self, naming: Naming) -> dict[Path | str, Source]:
        """Has the sources parsed, if --parser is given, and returns each as a treebank, by its place."""
        if self._settings.parser:
            # A parser's errors move a rate, so corpora are compared only if all their trees come from it, or none.
            is_mixed = len({has_trees(source, self.log) for source in self.sources}) > 1
            if is_mixed:
                self.notice("Some corpora have no trees, so the treebanks are parsed too, and all are treated alike.")
            self._parse(is_mixed, naming)
        require_trees(self.sources)
        return {source.place: source for source in self.sources}

    @cached_property
    def parser(self) -> Parser:
        return Parser(str(self._settings.parser), parts_of)

    def _parse(self, trees_too: bool, naming: Naming) -> None:
        self.used.add("parser")
        self.use_columns("text", "id")
        for place, source in enumerate(self.sources):
            if not trees_too and has_trees(source, self.log):
                self.notice(f"{source.name}: has trees already, so --parser leaves it as it is.")
                continue
            if source.is_table and naming == "by_name":
                self.notice(f"{source.name}: its texts are parsed, and its other columns are not used.")
            self.sources[place] = parsed(source, self.parser, self.columns, self.log, self.terminal.progress, naming)
            self.caution(f"The trees come from a parser ({self.parser.signature}), and some of them are wrong.")

    def _check_output(self, path: Path) -> None:
        files.check_writable(path)
        if path.exists() and any(source.path and path.samefile(source.path) for source in self.sources):
            raise ClozeprobeError(f"{path} is one of the inputs. Choose another --out.")
        files.check_nothing_is_lost(path, getattr(self._settings, "overwrite", False))

    def notice(self, message: str) -> None:
        if message and message not in self.notices:
            self.notices.append(message)
            self.terminal.notice(message)

    def caution(self, message: str) -> None:
        if message not in self.cautions:
            self.cautions.append(message)
            self.notice(message)

    def use(self, **settings: object) -> None:
        """Marks each setting that is given a true value as used: `use(k=True)` keeps --k from being called ignored."""
        self.used |= {key for key, applies in settings.items() if applies}

    def use_columns(self, *roles: str) -> None:
        if any(source.is_table for source in self.sources):
            self.used |= {f"columns.{role}" for role in roles}

    def report(self) -> None:
        """Passes on what the readers have logged."""
        for table, roles in self.log.columns().items():
            if table not in self.roles:
                self.roles[table] = roles
                self.terminal.status(f"Columns of {table}: {', '.join(f'{k} = {v!r}' for k, v in roles.items())}")
        for message in self.log.notices:
            self.notice(message)
        if skipped := self.log.skipped:
            self.counts["reading"] = {"skipped_invalid": len(skipped)}
            first = "".join(f"\n  {fault}" for fault in skipped[:_SKIPPED_SHOWN])
            self.notice(f"Skipped {len(skipped):,} invalid sentence(s) or row(s), starting with:{first}")

    def language(self) -> Language:
        """Returns the language that --language names, or else the one that the files' names agree on."""
        self.used.add("language")
        if given := getattr(self._settings, "language", None):
            return load_language(given)
        found = {language.code: language for language in (load_language(s.language) for s in self.sources)}
        found.pop("", None)
        if len(found) > 1:
            raise ClozeprobeError(
                f"The treebanks are in several languages ({', '.join(found)}). "
                "Give one at a time, or say --language CODE."
            )
        return next(iter(found.values()), Language())

    def language_codes(self) -> str:
        """Returns the codes of the languages that the data is known to be in, with spaces between them; or ''."""
        given = getattr(self._settings, "language", None)
        names = [given] if given else [*(source.language for source in self.sources), *self._table_languages]
        return " ".join(sorted({load_language(name).code for name in names if name}))

    def labelled_sentences(self, rule: str) -> Iterator[LabelledSentence]:
        """Yields the treebanks' sentences, with each clause labelled by its subject."""
        return label_treebanks(self.sources, self.language(), rule, self.log)

    def pair_sets(self, names: Sequence[str] | None, seed: int, translated: Sequence[str] = ()) -> list[PairSet]:
        """Returns the pairs of the named constructions, or of all. `translated` names the translated treebanks."""
        if self.has_tables():
            sets = sets_from_tables(self.sources, names, self.columns, self.log)
            self._note_languages(pair for pair_set in sets for pair in pair_set.pairs)
            return sets
        named = {source.place for source in resolve(translated, self._settings.encoding)}
        chosen = {source for source in self.sources if source.place in named}
        if len(chosen) < len(named):
            raise ClozeprobeError("--accent.translated names a file that is not in --data. Give it in both.")
        return sets_from_treebanks(self.sources, names, self.language(), seed, self.log, chosen)

    def treebanks(self) -> dict[str, list[Source]]:
        """Returns the files of each language, by its code."""
        self.used.add("language")
        return by_language(self.sources, getattr(self._settings, "language", None), self.log)

    def cells(self, orders: Sequence[str] | None, most: int | None, seed: int) -> list[Cell]:
        """Returns the atlas's cells of the named orders, or of all, with at most so many pairs in each."""
        if not self.has_tables():
            return cells_from_treebanks(self.treebanks(), load_orders(orders), most, seed, self.log)
        every_pair = pairs_from_tables(self.sources, self.columns, self.log)
        pairs = [pair for pair in every_pair if pair.origin.casefold() != TRANSLATED]
        self._note_languages(pairs)
        if len(pairs) < len(every_pair):
            self.log.notices.append(translated_notice(len(every_pair) - len(pairs), "pair(s)"))
        language = self.language().code if not all(pair.language for pair in pairs) else ""
        return cells_from_pairs(pairs, orders, language or self.sources[0].stem, most, seed)

    def _note_languages(self, pairs: Iterable[Pair]) -> None:
        self._table_languages |= {pair.language for pair in pairs if not is_file_name(pair.language)}

    def has_tables(self) -> bool:
        """Tells whether the pairs are to come from tables, and not from treebanks."""
        tables = [source.is_table for source in self.sources or self.resolve()]
        if any(tables) and not all(tables):
            raise ClozeprobeError("Give treebanks or tables of pairs, not both.")
        self.use_columns("id", "group")
        return all(tables)

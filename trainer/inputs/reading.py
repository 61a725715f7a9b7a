"""Reading a command's data, and telling the user what was assumed or left out."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from trainer.config.settings import ColumnSettings, DataSettings
from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.parser import Parser
from trainer.corpora.parses import Naming, has_trees, parsed
from trainer.corpora.sources import Source, resolve, with_inner_treebanks
from trainer.corpora.treebank import require_trees
from trainer.errors import ClozeprobeError
from trainer.grammar.fused import parts_of
from trainer.grammar.language import Language, is_file_name, load_language, usual_names
from trainer.reporting import files
from trainer.reporting.terminal import Terminal

_SKIPPED_SHOWN = 5


class Inputs:
    """Finds the files that --data names, and keeps the notices and counts that the user is owed."""

    def __init__(self, settings: DataSettings, terminal: Terminal) -> None:
        self.terminal = terminal
        self.log = ReadLog(settings.skip_invalid, settings.encoding)
        given = getattr(settings, "columns", None)
        self.columns = Columns(**{role: getattr(given, role, None) for role in ColumnSettings.model_fields})
        self.sources: list[Source] = []
        self.notices: list[str] = []
        self.cautions: list[str] = []  # the notices that change how the numbers are read
        self.roles: dict[str, dict[str, str]] = {}  # the columns that the user has been told of
        self.counts = self.log.counts
        self._settings = settings
        self._given_language: str | None = getattr(settings, "language", None)
        self._table_languages: set[str] = set()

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
        self.sources = resolve(self._settings.data, self._settings.encoding)
        if not self.sources:
            raise self.log.nothing_read([])
        return {name: resolve([name], self._settings.encoding) for name in self._settings.data}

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

    def has_tables(self) -> bool:
        """Tells whether pairs are to come from tables, and not from treebanks."""
        are_tables = [source.is_table for source in self.sources or self.resolve()]
        if any(are_tables) and not all(are_tables):
            raise ClozeprobeError("Give treebanks or tables of pairs, not both.")
        return all(are_tables)

    def by_language(self) -> list[tuple[Language, list[Source]]]:
        """Returns each language with its files. All are of one if --language names it, or no two names disagree."""
        if self._given_language:
            return [(load_language(self._given_language), self.sources)]
        sources_of = defaultdict(list)
        for source in self.sources:
            sources_of[load_language(source.language).code].append(source)
        codes = [code for code in sources_of if code]
        if len(codes) < 2:
            return [(load_language(codes[0] if codes else None), self.sources)]
        if "" in sources_of:
            raise ClozeprobeError(
                f"The treebanks are in several languages, and the name of {sources_of[''][0].name} tells none. "
                "Begin it with its language's code, as in es_mine.conllu."
            )
        return [(load_language(code), sources_of[code]) for code in codes]

    def language(self) -> Language:
        """Returns the one language of all the files, for work that sets them side by side."""
        languages = [language for language, _ in self.by_language()]
        if len(languages) > 1:
            codes = ", ".join(language.code for language in languages)
            raise ClozeprobeError(
                f"The treebanks are in several languages ({codes}). Give one at a time, or say --language CODE."
            )
        return languages[0]

    def treebanks(self) -> dict[str, list[Source]]:
        """Returns the files of each language, by its code, where each file may be a language of its own.

        --language overrules the files' names, unless they tell several.
        """
        codes = [load_language(source.language).code for source in self.sources]
        given = load_language(self._given_language).code
        has_several = len(set(codes) - {""}) > 1
        sources_of = defaultdict(list)
        for source, code in zip(self.sources, codes, strict=True):
            if given and not (code and has_several):
                code = given
            if not code:
                code = source.stem
                self.log.notice(
                    source.name, f"its name tells no language, so it is called '{code}'. Give --language CODE."
                )
            sources_of[code].append(source)
        return dict(sources_of)

    def language_names(self, codes: Iterable[str]) -> dict[str, str]:
        """Returns the name of each language, by its code: from its treebank's folder, the usual one, or the code."""
        treebanks = {} if self.has_tables() else self.treebanks()
        usual = usual_names()
        names = {}
        for code in codes:
            of_folders = [source.language_name for source in treebanks.get(code, ()) if source.language_name]
            names[code] = of_folders[0] if of_folders else usual.get(code, code)
        return {code: name if list(names.values()).count(name) == 1 else code for code, name in names.items()}

    def add_languages(self, names: Iterable[str]) -> None:
        """Records the languages that a table's rows name."""
        self._table_languages |= {name for name in names if not is_file_name(name)}

    def language_codes(self) -> str:
        """Returns the codes of the languages that the data is known to be in, with spaces between them; or ''."""
        names = [*(source.language for source in self.sources), *self._table_languages]
        names = [self._given_language] if self._given_language else names
        return " ".join(sorted({load_language(name).code for name in names if name}))

    def notice(self, message: str) -> None:
        if message and message not in self.notices:
            self.notices.append(message)
            self.terminal.notice(message)

    def caution(self, message: str) -> None:
        if message not in self.cautions:
            self.cautions.append(message)
            self.notice(message)

    def report(self) -> None:
        """Passes on what the readers have logged."""
        for table, roles in self.log.columns().items():
            if table not in self.roles:
                self.roles[table] = roles
                listed = ", ".join(f"{role} = {column!r}" for role, column in roles.items())
                self.terminal.status(f"Columns of {table}: {listed}")
        for message in self.log.notices:
            self.notice(message)
        if skipped := self.log.skipped:
            self.counts["reading"] = {"skipped_invalid": len(skipped)}
            first = "".join(f"\n  {fault}" for fault in skipped[:_SKIPPED_SHOWN])
            self.notice(f"Skipped {len(skipped):,} invalid sentence(s) or row(s), starting with:{first}")

    def _parse(self, trees_too: bool, naming: Naming) -> None:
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

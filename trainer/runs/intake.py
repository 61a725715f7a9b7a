"""Reading a command's data, and telling the user what was assumed or left out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from trainer.config.settings import ColumnSettings, DataSettings
from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.parser import Parser
from trainer.corpora.parses import has_trees, parsed
from trainer.corpora.read import report_invisible
from trainer.corpora.sources import Source, resolve
from trainer.corpora.tree import Sentence
from trainer.corpora.treebank import read_treebanks
from trainer.errors import ClozeprobeError
from trainer.grammar.clauses import DROPPED, EXCLUDED, NOUN, PAPER_FILTERS, PRONOUN, Analysed, analyse
from trainer.grammar.habits import Habits
from trainer.grammar.language import Language, load_language
from trainer.reporting import files
from trainer.reporting.terminal import Terminal

_SKIPPED_SHOWN = 5


class Intake:
    def __init__(self, settings: DataSettings, terminal: Terminal) -> None:
        self.log = ReadLog(settings.skip_invalid, settings.encoding)
        given = getattr(settings, "columns", None)
        self.columns = Columns(**{role: getattr(given, role, None) for role in ColumnSettings.model_fields})
        self.sources: list[Source] = []
        self.notices: list[str] = []
        self.cautions: list[str] = []  # the notices that change how the numbers are read
        self.used: set[str] = set()  # the settings that have had an effect
        self.counts: dict[str, dict[str, int]] = {}
        self._settings, self.terminal = settings, terminal

    def resolve(self, *, out: Path | None = None, parse_trees: bool = False) -> list[Source]:
        """With --parser, text has become treebanks. `out` is checked before that slow work."""
        self.sources = resolve(self._settings.data, self._settings.encoding)
        if not self.sources:
            raise self.log.nothing_read([])
        if out:
            self.check_output(out)
        if self._settings.parser:
            self._parse(Parser(self._settings.parser), parse_trees)
        return self.sources

    def corpora(self) -> dict[str, list[Source]]:
        """The files of each name after --data."""
        read = {_place(source): source for source in self.resolve()}
        found = {given: resolve([given], self._settings.encoding) for given in self._settings.data}
        return {given: [read[_place(source)] for source in sources] for given, sources in found.items()}

    def _parse(self, parser: Parser, trees_too: bool) -> None:
        self.used.add("parser")
        self.use_columns("text", "id")
        for place, source in enumerate(self.sources):
            if not trees_too and has_trees(source, self.log):
                self.notice(f"{source.name}: has trees already, so --parser leaves it as it is.")
                continue
            if source.kind in ("table", "hub"):
                self.notice(f"{source.name}: its texts are parsed, and its other columns are not used.")
            self.sources[place] = parsed(source, parser, self.columns, self.log, self.terminal.progress)
            self.caution(f"The trees come from a parser ({parser.signature}), and some of them are wrong.")

    def check_output(self, path: Path) -> None:
        files.check_writable(path)
        if path.exists() and any(source.path and path.samefile(source.path) for source in self.sources):
            raise ClozeprobeError(f"{path} is one of the inputs. Choose another --out.")

    def notice(self, message: str) -> None:
        if message and message not in self.notices:
            self.notices.append(message)
            self.terminal.notice(message)

    def caution(self, message: str) -> None:
        if message not in self.cautions:
            self.cautions.append(message)
            self.notice(message)

    def use(self, **settings: object) -> None:
        """Notes the settings whose condition holds as used."""
        self.used |= {key for key, applies in settings.items() if applies}

    def use_columns(self, *roles: str) -> None:
        if any(source.kind in ("table", "hub") for source in self.sources):
            self.used |= {f"columns.{role}" for role in roles}

    def report(self) -> None:
        """Passes on what the readers have logged."""
        for message in self.log.notices:
            self.notice(message)
        if skipped := self.log.skipped:
            self.counts["reading"] = {"skipped_invalid": len(skipped)}
            first = "".join(f"\n  {fault}" for fault in skipped[:_SKIPPED_SHOWN])
            self.notice(f"Skipped {len(skipped):,} invalid sentence(s) or row(s), starting with:{first}")

    def language(self, given: str | None) -> Language:
        self.used.add("language")
        if given:
            return load_language(given)
        found = {language.code: language for language in (load_language(s.language) for s in self.sources)}
        found.pop("", None)
        if len(found) > 1:
            raise ClozeprobeError(
                f"The treebanks are in several languages ({', '.join(found)}). "
                "Give one at a time, or say --language CODE."
            )
        return next(iter(found.values()), Language())

    def clauses(self, language: Language, rule: str) -> Iterator[Analysed]:
        return (analysed for _, analysed in self.clauses_by_source(language, rule))

    def clauses_by_source(self, language: Language, rule: str) -> Iterator[tuple[Source, Analysed]]:
        """Every sentence with its clauses labelled. A first reading learns each file's habits."""
        habits: dict[Source, Habits] = {}
        for source, found in groupby(read_treebanks(self.sources, self.log), key=lambda pair: pair[0]):
            habits[source] = Habits()
            report_invisible(_texts((sentence for _, sentence in found), habits[source]), source.name, self.log)
            for warning in habits[source].warnings(language, rule):
                self.log.notice(source.name, warning)
        labels: Counter[tuple[str, str]] = Counter()
        for source, sentence in read_treebanks(self.sources, self.log.again()):
            analysed = analyse(sentence, habits[source], language, rule)
            labels[analysed.label, analysed.reason] += 1
            yield source, analysed
        self.counts[f"{rule}_rule"] = tally(labels.elements(), rule, "sentences")


def _place(source: Source) -> Path | str:
    return source.path.resolve() if source.path else source.name


def _texts(sentences: Iterable[Sentence], habits: Habits) -> Iterator[tuple[str, str]]:
    """Each sentence's id and text, while `habits` learns from it."""
    for sentence in sentences:
        habits.add(sentence)
        yield sentence.sent_id, sentence.text


def tally(labels: Iterable[tuple[str, str]], rule: str, unit: str) -> dict[str, int]:
    """From (label, reason) pairs: how many there were, what each filter removed, and what is left of each class."""
    counts = Counter(reason if label == EXCLUDED else label for label, reason in labels)
    classes = [DROPPED] if rule == "paper" else [DROPPED, PRONOUN, NOUN]
    reasons = PAPER_FILTERS if rule == "paper" else [name for name, _ in counts.most_common() if name not in classes]
    removed = {f"removed: {reason}": counts[reason] for reason in reasons}
    return {unit: counts.total()} | removed | {label: counts[label] for label in classes}

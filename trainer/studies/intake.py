"""Reading a command's data, and telling the user what was assumed or left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from trainer.config.settings import ColumnSettings, DataSettings
from trainer.corpora.log import ReadLog
from trainer.corpora.read import Columns, report_invisible
from trainer.corpora.sources import Source, resolve
from trainer.corpora.treebank import read_treebanks
from trainer.errors import ClozeprobeError
from trainer.grammar.clauses import DROPPED, EXCLUDED, NOUN, PAPER_FILTERS, PRONOUN, Analysed, analyse, rule_warnings
from trainer.grammar.language import Language, load_language
from trainer.reporting import files
from trainer.reporting.terminal import Terminal

_SKIPPED_SHOWN = 5


class Intake:
    def __init__(self, settings: DataSettings, terminal: Terminal) -> None:
        self.log = ReadLog(settings.skip_invalid)
        self.columns = Columns(**asdict(getattr(settings, "columns", ColumnSettings())))
        self.sources: list[Source] = []
        self.notices: list[str] = []
        self.counts: dict[str, dict[str, int]] = {}
        self._settings, self._terminal = settings, terminal

    def resolve(self) -> list[Source]:
        self.sources = resolve(self._settings.data)
        if not self.sources:
            raise self.log.nothing_read([])
        return self.sources

    def check_output(self, path: Path) -> None:
        files.check_writable(path)
        if path.exists() and any(source.path and path.samefile(source.path) for source in self.sources):
            raise ClozeprobeError(f"{path} is one of the inputs. Choose another --out.")

    def notice(self, message: str) -> None:
        if message not in self.notices:
            self.notices.append(message)
            self._terminal.notice(message)

    def report(self) -> None:
        """Passes on what the readers have logged."""
        for message in self.log.notices:
            self.notice(message)
        if skipped := self.log.skipped:
            self.counts["reading"] = {"skipped_invalid": len(skipped)}
            first = "".join(f"\n  {fault}" for fault in skipped[:_SKIPPED_SHOWN])
            self.notice(f"Skipped {len(skipped):,} invalid sentence(s) or row(s), starting with:{first}")

    def language(self, given: str | None) -> Language:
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

    def clauses(self, sources: Sequence[Source], language: Language, rule: str) -> list[Analysed]:
        """Every sentence of some treebanks, with its clauses labelled."""
        by_file = []
        for source, found in groupby(read_treebanks(sources, self.log), key=lambda pair: pair[0]):
            by_file.append([sentence for _, sentence in found])
            report_invisible(((each.sent_id, each.text) for each in by_file[-1]), source.name, self.log)
            self.log.notices += rule_warnings(source.name, by_file[-1], language, rule)
        analysed = analyse(by_file, language, rule)
        self.counts[f"{rule}_rule"] = tally([(each.label, each.reason) for each in analysed], rule, "sentences")
        return analysed


def tally(labels: Sequence[tuple[str, str]], rule: str, unit: str) -> dict[str, int]:
    """How many there were, how many each filter removed, and how many of each class are left."""
    removed = Counter(reason for label, reason in labels if label == EXCLUDED)
    left = Counter(label for label, _ in labels)
    reasons = PAPER_FILTERS if rule == "paper" else [reason for reason, _ in removed.most_common()]
    classes = [DROPPED] if rule == "paper" else [DROPPED, PRONOUN, NOUN]
    return (
        {unit: len(labels)}
        | {f"removed: {reason}": removed[reason] for reason in reasons}
        | {label: left[label] for label in classes}
    )

"""What a reader has to tell the user beside the items themselves, such as ids that it had to change."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from trainer.errors import ClozeprobeError, InputError

T = TypeVar("T")
_INVISIBLE = re.compile("[\x01-\x08\x0b-\x1f\x7f-\xa0\xad\u200b\u202f\u2060\ufeff\ufffd]")


@dataclass
class ReadLog:
    skip_invalid: bool = False
    encoding: str | None = None  # of every text file; None leaves it to be found
    skipped: list[str] = field(default_factory=list)  # one `name:line: cause` a sentence or row
    notices: list[str] = field(default_factory=list)
    counts: dict[str, dict[str, int]] = field(default_factory=dict)  # by stage, and then by what was counted
    roles: dict[str, dict[str, str]] = field(default_factory=dict)  # by table: the column that was read for each role

    def __post_init__(self) -> None:
        try:
            "text".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise ClozeprobeError(
                f"--encoding: '{self.encoding}' is not a text encoding. "
                "Use one of Python's names, such as utf-8, cp1252, mac_roman or gb18030."
            ) from None

    def again(self) -> "ReadLog":
        """Returns a log for a second reading of the same files, whose notices have been given already."""
        return ReadLog(self.skip_invalid, self.encoding)

    def reject(self, error: InputError) -> None:
        """Stops at a bad sentence or row, or counts it if the user asked to go on."""
        if not self.skip_invalid:
            raise error
        self.skipped.append(str(error))

    @contextmanager
    def rejecting(self) -> Iterator[None]:
        """Passes an InputError from the block, which reads one row, to `reject`."""
        try:
            yield
        except InputError as error:
            self.reject(error)

    def notice(self, file: str, message: str) -> None:
        if (notice := f"{file}: {message}") not in self.notices:
            self.notices.append(notice)

    def add_counts(self, stage: str, counts: Mapping[str, int]) -> None:
        """Adds to a stage's counts, as each of several languages does."""
        totals = self.counts.setdefault(stage, {})
        for name, count in counts.items():
            totals[name] = totals.get(name, 0) + count

    def columns(self) -> dict[str, dict[str, str]]:
        """Returns the column of each role, by table. Tables that were read alike share an entry."""
        alike = defaultdict(list)
        for table, roles in self.roles.items():
            if roles:
                alike[frozenset(roles.items())].append(table)
        return {
            first + (f" and {len(more):,} more" if more else ""): self.roles[first] for first, *more in alike.values()
        }

    def notice_invisible(self, file: str, entries: Iterable[T], named: Callable[[T], tuple[str, str]]) -> Iterator[T]:
        """Yields the entries, and then tells of invisible characters. `named` gives an entry's id and its text.

        They may be meant, so they stay, but some tokenizers give them tokens of their own.
        """
        hits = []
        for entry in entries:
            name, text = named(entry)
            if match := _INVISIBLE.search(text):
                hits.append(f"U+{ord(match[0]):04X} in '{name}'")
            yield entry
        if hits:
            kept = "have a no-break space or an invisible character, which is kept"
            self.notice(file, f"{len(hits):,} text(s) {kept}, such as {hits[0]}.")

    def nothing_read(self, files: Iterable[str]) -> ClozeprobeError:
        if not (names := ", ".join(files)):
            return ClozeprobeError("No data was given. Name a file, a folder or a treebank after --data.")
        why = f" {len(self.skipped):,} were skipped, such as {self.skipped[0]}" if self.skipped else ""
        return InputError(names, None, f"found no sentences to use.{why}")


class UniqueIds:
    """Hands out each id once: a second `s1` becomes `s1#2`."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()
        self._renamed = 0
        self._example = ""

    def claim(self, wanted: str) -> str:
        given = wanted
        while given in self._uses:
            self._uses[wanted] += 1
            given = f"{wanted}#{self._uses[wanted]}"
        self._uses[given] = 1
        if given != wanted:
            self._renamed += 1
            self._example = self._example or given
        return given

    def report(self, file: str, log: ReadLog) -> None:
        """Gives a notice of the ids that were renamed since the last report."""
        if self._renamed:
            log.notice(file, f"{self._renamed:,} repeated id(s) got a suffix, as in '{self._example}'.")
        self._renamed = 0
        self._example = ""

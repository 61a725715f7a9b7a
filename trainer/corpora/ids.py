"""Ids that stay unique when several files are read together."""

from collections import Counter

from trainer.corpora.log import ReadLog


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
        """Tell of the ids renamed since the last report."""
        if self._renamed:
            log.notice(file, f"{self._renamed:,} repeated id(s) got a suffix, as in '{self._example}'.")
        self._renamed, self._example = 0, ""

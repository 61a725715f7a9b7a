"""The replies so far, beside the file that they are for, so that a stopped command goes on where it was."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from trainer.writing.replies import Reply


class Journal:
    """A line of JSON for each reply, under a hash of all that decided it. So other settings never find it."""

    def __init__(self, out: Path) -> None:
        self.path = out.with_name(f".{out.name}.replies")
        self._replies: dict[str, Reply] = {}
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else ():
            with suppress(ValueError, TypeError):  # a kill may have cut it short
                key, text, status = json.loads(line)
                self._replies[key] = Reply(text, status)

    def get(self, asked: object) -> Reply | None:
        return self._replies.get(_key(asked))

    def add(self, asked: object, reply: Reply) -> None:
        key = _key(asked)
        self._replies[key] = reply
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps([key, *reply]))


def _key(asked: object) -> str:
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:32]

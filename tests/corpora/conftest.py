from types import SimpleNamespace

import pytest

from trainer.corpora.columns import Columns, Design
from trainer.corpora.items import item_rows
from trainer.corpora.log import ReadLog
from trainer.corpora.read import read_items, read_labelled, read_pairs, read_parts
from trainer.corpora.sources import resolve


def _columns(given):
    """Naming any key of a design reads as `evaluate` does."""
    design = {key: given.pop(key) for key in ("pairs", "factors", "correlate") if key in given}
    return Columns(**given, design=Design(**design) if design else None)


class Files:
    """Writes files into a scratch working directory, and reads them as a command would."""

    def __init__(self, folder):
        self.folder = folder
        self.log = ReadLog()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def items(self, name, content=None, **columns):
        return item_rows(read_items(self._sources(name, content), _columns(columns), self.log))

    def texts(self, name, content=None, **columns):
        return [item.text for item in self.items(name, content, **columns)]

    def examples(self, name, content=None, **columns):
        return list(read_labelled(self._sources(name, content), Columns(**columns), self.log).itertuples())

    def pairs(self, name, content=None, **columns):
        return list(read_pairs(self._sources(name, content), Columns(**columns), self.log).itertuples())

    def passages(self, name, content=None, **columns):
        """Returns each text, with its `parts` in their order and its `rows` in the file's."""
        table = read_parts(self._sources(name, content), _columns(columns), self.log)
        return [
            SimpleNamespace(
                parts=rows.groupby("place")["text"].first().tolist(),
                rows=list(rows.itertuples()),
                context=rows["context"].iloc[0],
            )
            for _, rows in table.groupby(["item_id", "condition"], sort=False)
        ]

    def told(self, words):
        return any(words in notice for notice in self.log.notices)

    def _sources(self, name, content):
        return resolve([name if content is None else self.write(name, content)], self.log.encoding)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Files(tmp_path)

"""The file of --rates.documents, which has a document, and may have a group, for each line of aligned corpora."""

import unicodedata
from pathlib import Path

from trainer.corpora.columns import Columns, fold
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables.formats import read_grids
from trainer.errors import InputError

_FORM = "should have a document's id, or a group and then the id, as all lines do."


def read_documents(name: str, fewest: int, most: int, log: ReadLog) -> list[tuple[str, str]]:
    """Returns each line's group, or '', and its document. The corpora have so many lines, without and with blanks."""
    path = Path(name).expanduser()
    if not path.is_file():
        fix = "--rates.documents takes one with a line for each line of the corpora."
        raise InputError(name, None, f"no such file. {fix}")
    rows = [row for grid in read_grids(Source(path, name, "table"), Columns(), log) for row in grid.rows]
    filled = [row for row in rows if not row.is_blank]
    if not fewest <= len(filled) <= most:
        fix = "Give one for each, with no header."
        raise InputError(name, None, f"has {len(filled):,} line(s), but the corpora have {fewest:,}. {fix}")

    width = sum(map(bool, filled[0].texts))
    documents = []
    spellings: dict[str, str] = {}  # of each group, as it was first written
    for row in filled:
        cells = [cell for cell in row.texts if cell]
        if row.fault or len(cells) != width or width not in (1, 2):
            raise InputError(name, row.line, row.fault or _FORM)
        group = spellings.setdefault(fold(cells[0]) or cells[0], cells[0]) if width == 2 else ""
        documents.append((group, unicodedata.normalize("NFKC", cells[-1])))
    return documents

"""A folder of data may also hold a sheet that describes it, whose lines are no sentences to score."""

import re
from collections.abc import Sequence

from trainer.corpora.columns import Columns, header_score
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables.formats import read_grids

_SHEET_NAME = re.compile(
    r"(?<![a-z])(documentation|data[-_ ]?(sheet|card)|meta(data)?|code[-_ ]?book|info|about|description|notes|readme"
    r"|licen[cs]e|citation|stat(istic)?s|guidelines|schema|manifest)(?![a-z])",
    re.IGNORECASE,
)
_FIELD_NAME = re.compile(r"[^\W\d][\w /()-]{0,40}:?")


def without_data_sheets(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Source]:
    """Returns the sources, less the data sheets that a folder holds beside tables with a header."""
    in_folders = [source for source in sources if source.from_folder]
    has_header = set()
    sheets = set()
    for source in in_folders if len(in_folders) > 1 else ():
        rows = _rows(source, columns, log.again())
        if rows and header_score(rows[0], columns):
            has_header.add(source.from_folder)
        elif _SHEET_NAME.search(source.stem) or _lists_fields(rows):
            sheets.add(source)
    kept = []
    for source in sources:
        if source in sheets and source.from_folder in has_header:
            log.notice(source.name, "is skipped, as it describes the data beside it. To read it, name it in --data.")
        else:
            kept.append(source)
    return kept


def _rows(source: Source, columns: Columns, log: ReadLog) -> list[list[str]]:
    """Returns a table's rows, from its header on."""
    rows = []
    for grid in read_grids(source, columns, log) if source.is_table else ():
        rows += [grid.header] if grid.header else []
        rows += [row.texts for row in grid.rows if not row.is_blank]
    return rows


def _lists_fields(rows: Sequence[Sequence[str]]) -> bool:
    """Tells whether each row is a field's name, with no number in it, and its value."""
    names = {row[0] for row in rows if len(row) == 2 and _FIELD_NAME.fullmatch(row[0])}
    return len(names) == len(rows) > 2 and not any(character.isdigit() for name in names for character in name)

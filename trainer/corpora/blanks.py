"""Texts with a blank to fill, and their candidates."""

from collections.abc import Iterator, Sequence

from trainer.corpora.columns import Columns
from trainer.corpora.items import Blank
from trainer.corpora.log import ReadLog
from trainer.corpora.read import check_flags, distinct_sources, filled_lines, report_invisible
from trainer.corpora.sources import Source
from trainer.corpora.tables.formats import read_tables
from trainer.corpora.targets import TargetError, find_blank
from trainer.errors import InputError


def read_blanks(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Blank]:
    blanks = []
    for source in distinct_sources(sources, columns, log):
        rows = list(_rows(source, columns, log))
        report_invisible(((f"line {line}", blank.text) for _, line, blank in rows), source.name, log)
        for name, line, blank in rows:
            try:
                find_blank(blank.text)
                blanks.append(blank)
            except TargetError as error:
                log.reject(InputError(name, line, str(error)))
    if not blanks:
        raise log.nothing_read(source.name for source in sources)
    return blanks


def _rows(source: Source, columns: Columns, log: ReadLog) -> Iterator[tuple[str, int, Blank]]:
    check_flags(source, columns, log)
    if source.kind == "treebank":
        raise InputError(source.name, None, "has no blanks. Give plain text or a table, with ___ in each sentence.")
    if source.kind == "text":
        yield from ((source.name, line, Blank(text)) for line, text in filled_lines(source, log))
        return
    for table in read_tables(source, columns, log, ["text"]):
        table.check("candidates")
        if any(table.values("context")):
            log.notice(table.name, "the model does not see the context column. Put the context in the text.")
        for row in table.rows:
            try:
                candidates = tuple(filter(None, map(str.strip, table.get(row, "candidates").split("|"))))
                yield table.name, row.line, Blank(table.get(row, "text"), candidates, table.cells(row))
            except InputError as error:
                log.reject(error)

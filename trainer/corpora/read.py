"""The readers that commands call: any sources to items, examples or texts."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from trainer.corpora.adjacent import Side, adjacent_pairs
from trainer.corpora.checks import pooled_groups, starred_regions
from trainer.corpora.columns import Columns, Design
from trainer.corpora.data_sheets import without_data_sheets
from trainer.corpora.item_sources import with_item_sources
from trainer.corpora.items import SIDES, Blank, Example, Item, Pair, Passage
from trainer.corpora.log import ReadLog, UniqueIds
from trainer.corpora.marks import Marks, mark_cell, unmarked_examples, unmarked_items, unmarked_pairs, unmarked_passages
from trainer.corpora.sources import Source, resolve
from trainer.corpora.tables.formats import read_tables
from trainer.corpora.tables.items import table_items
from trainer.corpora.tables.labelled import label_column, table_examples
from trainer.corpora.tables.layouts import CLASS_HEADING
from trainer.corpora.tables.pairs import table_pairs
from trainer.corpora.tables.parts import table_passages
from trainer.corpora.tables.table import InputTable
from trainer.corpora.targets import TargetError, find_blank
from trainer.corpora.treebank import read_sentences
from trainer.corpora.words import joined
from trainer.errors import InputError

T = TypeVar("T")


def read_items(
    sources: Sequence[Source], columns: Columns, log: ReadLog, *, context: bool = False, labels: bool = False
) -> list[Item]:
    """Returns every sentence or pair.

    With `context`, a treebank's sentence gets the one before it. With `labels`, a table's row gets its label, if any.
    """

    def read(source: Source, ids: UniqueIds) -> Iterator[Item]:
        check_flags(source, columns, log)
        if source.kind == "treebank":
            for sentence in read_sentences(source, log, need_trees=False):
                yield Item(ids.claim(sentence.sent_id), sentence.text, context=sentence.previous if context else "")
        elif source.kind == "text" and columns.pairs:
            sides = [Side(line, Item("", text)) for line, text in filled_lines(source, log)]
            yield from adjacent_pairs(sides, columns.pairs, source.name, source.stem, ids, log)
        elif source.kind == "text":
            for number, (_, text) in enumerate(filled_lines(source, log), 1):
                yield Item(ids.claim(f"{source.stem}-{number}"), text, cells=mark_cell(text))
        else:
            for table in read_tables(source, columns, log):
                yield from table_items(table, ids, label_column(table) if labels else "")

    by_file: dict[str, list[Item]] = {}

    def read_whole(source: Source, ids: UniqueIds) -> list[Item]:
        items = list(read(source, ids))
        if source.kind != "treebank":
            items = unmarked_items(items, source.name, log)
        return by_file.setdefault(source.name, items)

    distinct = distinct_sources(sources, columns, log)
    items = _read_all(distinct, read_whole, lambda one: (one.item_id, one.context + one.text), log)
    written = (item for one in sources if one.kind != "treebank" for item in by_file.get(one.name, ()))
    log.notices += starred_regions(list(written))
    if columns.design:
        log.notices += pooled_groups(by_file)
    return items


def read_passages(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Passage]:
    """Returns the texts of tables that have one word or region a row."""
    numbers = itertools.count()

    def read(source: Source, ids: UniqueIds) -> Iterator[Passage]:
        check_flags(source, columns, log)
        for table in (tables := read_tables(source, columns, log)):
            prefix = table.stem if len(sources) + len(tables) > 2 else ""
            yield from unmarked_passages(list(table_passages(table, ids, numbers, prefix)), table.name, log)

    found = _read_all(
        distinct_sources(sources, columns, log), read, lambda one: (one.item_id, " ".join(one.parts)), log
    )
    if not any(row.text for passage in found for row in passage.rows):
        raise log.nothing_read(source.name for source in sources)
    return found


def read_labelled(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Example]:
    """Returns every labelled row. A table of pairs gives an acceptable and an unacceptable example a row."""

    def read(source: Source, ids: UniqueIds) -> Iterator[Example]:
        if not source.is_table:
            raise InputError(source.name, None, "has no labels. Give a table with text and label columns.")
        for table in read_tables(source, columns, log):
            yield from table_examples(table, ids)

    examples = _read_all(distinct_sources(sources, columns, log), read, lambda one: (one.item_id, one.text), log)
    files = ", ".join(source.name for source in sources)
    return unmarked_examples(with_item_sources(examples), files, log)


def read_pairs(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Pair]:
    """Returns every row of tables that set an English-like form beside another."""

    def read(source: Source, ids: UniqueIds) -> Iterator[Pair]:
        if not source.is_table:
            raise InputError(source.name, None, "is not a table of pairs. Give one with english and other columns.")
        for table in read_tables(source, columns, log, SIDES):
            yield from unmarked_pairs(list(table_pairs(table, ids)), table.name, log)

    return _read_all(list(sources), read, lambda pair: (pair.item_id, pair.english + pair.other), log)


def read_blanks(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Blank]:
    """Returns every text that has a blank to fill, with its candidates."""

    def read(source: Source, ids: UniqueIds) -> Iterator[Blank]:
        check_flags(source, columns, log)
        if source.kind == "treebank":
            raise InputError(source.name, None, "has no blanks. Give plain text or a table, with ___ in each sentence.")
        for line, text in filled_lines(source, log) if source.kind == "text" else ():
            with log.rejecting():
                yield _checked_blank(Blank(line, text), source.name)
        for table in read_tables(source, columns, log, ["text"]) if source.is_table else ():
            yield from _table_blanks(table)

    return _read_all(distinct_sources(sources, columns, log), read, lambda one: (f"line {one.line}", one.text), log)


def _read_all(
    sources: list[Source],
    read: Callable[[Source, UniqueIds], Iterable[T]],
    named: Callable[[T], tuple[str, str]],
    log: ReadLog,
) -> list[T]:
    """Returns what `read` finds in each source, under ids that are unique. `named` gives an entry's id and text."""
    ids, found = UniqueIds(), list[T]()
    for source in sources:
        found += log.notice_invisible(source.name, read(source, ids), named)
        ids.report(source.name, log)
    if not found:
        raise log.nothing_read(source.name for source in sources)
    return found


def stream_texts(sources: Sequence[Source], columns: Columns, log: ReadLog) -> Iterator[str]:
    """Yields the texts alone, in constant memory for plain text and treebanks."""
    for source in distinct_sources(sources, columns, log):
        if source.kind == "treebank":
            yield from (sentence.text for sentence in read_sentences(source, log, need_trees=False))
        elif source.kind == "text":
            yield from (text for _, text in filled_lines(source, log))
        else:
            for table in read_tables(source, columns, log):
                yield from (item.text for item in table_items(table, UniqueIds()))


def distinct_sources(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Source]:
    """Returns the sources, less a folder's data sheets and any table that repeats another in a second format."""

    def texts(source: Source) -> object:
        try:
            tables = read_tables(source, columns, log.again())
            return [table.values(role) for table in tables for role in ("text", "good", "bad", "part")]
        except InputError:
            return source  # which equals no other; the reader that needs it tells the fault

    first: dict[tuple[Path, str], Source] = {}
    kept = []
    for source in without_data_sheets(sources, columns, log):
        twin = source
        if source.kind == "table" and source.path:
            twin = first.setdefault((source.path.resolve().parent, source.stem), source)
        if twin is not source and texts(twin) == texts(source):
            log.notice(source.name, f"has the same sentences as {twin.name}, so they are read once.")
        else:
            kept.append(source)
    return kept


def check_flags(source: Source, columns: Columns, log: ReadLog) -> None:
    if source.is_table:
        return
    design = columns.design or Design()
    needs_table = {
        "--columns.part": columns.part,
        "--columns.factors": design.factors,
        "--correlate": design.correlate,
        f"--pairs {design.pairs}": design.pairs == "labelled" or (design.pairs and source.kind == "treebank"),
    }
    for flag, asked in needs_table.items():
        if asked:
            raise InputError(
                source.name, None, f"has no columns, and {flag} needs some. Give a table, such as a CSV file."
            )
    if columns.given and not columns.design:  # a study tells of its own unused settings
        log.notice(source.name, f"has no columns, so --columns.{next(iter(columns.given))} does not apply to it.")


def read_aligned(folder: str, names: Sequence[str], log: ReadLog) -> tuple[list[Source], dict[str, list[str]]]:
    """Reads NAME.txt for each name, and checks that their rows have the same numbers of tokens."""
    if Path(folder).is_file():
        raise InputError(folder, None, f"should be a folder with {', '.join(f'{n}.txt' for n in names)}.")
    sources = [resolve([str(Path(folder, f"{name}.txt"))], log.encoding)[0] for name in names]
    corpora = [list(filled_lines(source, log)) for source in sources]
    for source, rows in zip(sources, corpora, strict=True):
        if not rows:
            raise log.nothing_read([source.name])
        _check_alignment(source.name, rows, sources[0].name, corpora[0])
    return sources, {name: [text for _, text in rows] for name, rows in zip(names, corpora, strict=True)}


def _check_alignment(name: str, rows: list[tuple[int, str]], other: str, others: list[tuple[int, str]]) -> None:
    cure = "The corpora must match row by row."
    for (line, text), (other_line, other_text) in zip(rows, others, strict=False):
        found, wanted = len(text.split()), len(other_text.split())
        if found != wanted:
            raise InputError(name, line, f"has {found} token(s), but {other}:{other_line} has {wanted}. {cure}")
    if len(rows) != len(others):
        line = rows[min(len(rows) - 1, len(others))][0]
        raise InputError(name, line, f"has {len(rows):,} row(s), but {other} has {len(others):,}. {cure}")


def filled_lines(source: Source, log: ReadLog) -> Iterator[tuple[int, str]]:
    blank = 0
    for number, line in enumerate(source.lines(log), 1):
        if not (text := line.strip()):
            blank += 1
        elif CLASS_HEADING.fullmatch(text):
            log.notice(source.name, f"line {number} looks like a heading, and was left out.")
        else:
            yield number, text
    if blank:
        log.notice(source.name, f"{blank:,} blank line(s) were ignored.")


def _table_blanks(table: InputTable) -> Iterator[Blank]:
    table.check("candidates", "context")
    for row in table.rows:
        with table.log.rejecting():
            candidates = tuple(filter(None, map(str.strip, table.get(row, "candidates").split("|"))))
            text = joined([table.get(row, "context"), table.get(row, "text")])
            yield _checked_blank(Blank(row.line, text, candidates, table.cells(row)), table.name)


def _checked_blank(blank: Blank, file: str) -> Blank:
    try:
        find_blank(blank.text)
    except TargetError as error:
        raise InputError(file, blank.line, str(error)) from None
    return replace(blank, text=Marks().removed(blank.text))

"""The readers that commands call: any sources to a table of items, parts, examples or pairs."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from trainer.corpora.adjacent import Side, adjacent_pairs
from trainer.corpora.columns import Columns, Design
from trainer.corpora.data_sheets import without_data_sheets
from trainer.corpora.items import CONTROL, GOOD, SIDES, Item, example_table, item_table, pair_table
from trainer.corpora.log import ReadLog, UniqueIds
from trainer.corpora.marks import Marks, mark_cell, unmarked_items, without_marks
from trainer.corpora.sources import Source, resolve
from trainer.corpora.splits import with_item_sources
from trainer.corpora.tables.formats import read_tables
from trainer.corpora.tables.items import table_items
from trainer.corpora.tables.labelled import label_column, table_examples
from trainer.corpora.tables.layouts import CLASS_HEADING
from trainer.corpora.tables.pairs import table_pairs
from trainer.corpora.tables.parts import table_parts
from trainer.corpora.targets import TargetError, find_blank
from trainer.corpora.treebank import read_sentences
from trainer.corpora.words import joined
from trainer.errors import InputError

AUTHORS_CORPORA = "MMM-universals"  # the repository of the recursion paper


def read_items(
    sources: Sequence[Source], columns: Columns, log: ReadLog, *, context: bool = False, labels: bool = False
) -> pd.DataFrame:
    """Returns every sentence, or both sides of every pair.

    With `context`, a treebank's sentence gets the one before it. With `labels`, a table's row gets its label, if any.
    """
    files_of_group: dict[str, list[str]] = {}

    def read(source: Source, ids: UniqueIds) -> pd.DataFrame:
        check_flags(source, columns, log)
        if source.kind == "treebank":
            return item_table(
                Item(ids.claim(sentence.sent_id), sentence.text, context=sentence.previous if context else "")
                for sentence in read_sentences(source, log, need_trees=False)
            )
        rows = list(_written_items(source, columns, log, ids, labels))
        items = item_table(unmarked_items(rows, source.name, log))
        for group in items.loc[items["condition"] == GOOD, "group"].unique():
            files_of_group.setdefault(group, []).append(source.name)
        return items

    items = _read_all(distinct_sources(sources, columns, log), read, ["context", "text"], log)
    pooled = [group for group, files in files_of_group.items() if len(files) > 1]
    if pooled and columns.design:
        first, second = files_of_group[pooled[0]][:2]
        log.notices.append(
            f"{len(pooled):,} group(s) pool several files, as '{pooled[0]}' does {first} and {second}. "
            "For a row for each file, give --columns.group ''."
        )
    return items


def read_parts(sources: Sequence[Source], columns: Columns, log: ReadLog) -> pd.DataFrame:
    """Returns the rows of tables that have one word or region a row. Each one's `text` is that part alone."""

    def read(source: Source, ids: UniqueIds) -> pd.DataFrame:
        check_flags(source, columns, log)
        tables = read_tables(source, columns, log)
        is_alone = len(sources) == 1 and len(tables) == 1
        parts = pd.DataFrame(
            [part for table in tables for part in table_parts(table, ids, "" if is_alone else table.stem)]
        )
        # A star may stand before any part: the word at fault.
        return without_marks(parts, ["text"], source.name, log) if len(parts) else parts

    parts = _read_all(distinct_sources(sources, columns, log), read, ["text"], log)
    if (parts["text"] == "").all():
        raise log.nothing_read(source.name for source in sources)
    return parts


def read_labelled(sources: Sequence[Source], columns: Columns, log: ReadLog, *, context: bool = False) -> pd.DataFrame:
    """Returns every labelled row. A table of pairs gives an acceptable and an unacceptable example a row."""

    def read(source: Source, ids: UniqueIds) -> pd.DataFrame:
        if not source.is_table:
            raise InputError(source.name, None, "has no labels. Give a table with text and label columns.")
        tables = read_tables(source, columns, log)
        rows = [row for table in tables for row in table_examples(table, ids, context)]
        return example_table(rows, item="", context="") if context else example_table(rows, item="")

    examples = _read_all(distinct_sources(sources, columns, log), read, ["text"], log)
    files = ", ".join(source.name for source in sources)
    return without_marks(with_item_sources(examples), ["text"], files, log)


def read_pairs(sources: Sequence[Source], columns: Columns, log: ReadLog) -> pd.DataFrame:
    """Returns every row of tables that set an English-like form beside another."""

    def read(source: Source, ids: UniqueIds) -> pd.DataFrame:
        if not source.is_table:
            raise InputError(source.name, None, "is not a table of pairs. Give one with english and other columns.")
        tables = read_tables(source, columns, log, SIDES)
        pairs = pair_table(row for table in tables for row in table_pairs(table, ids))
        return without_marks(pairs, [*SIDES, CONTROL], source.name, log)

    return _read_all(sources, read, SIDES, log)


def read_blanks(sources: Sequence[Source], columns: Columns, log: ReadLog) -> pd.DataFrame:
    """Returns every text that has a blank to fill, with its `candidates`."""

    def read(source: Source, ids: UniqueIds) -> pd.DataFrame:
        check_flags(source, columns, log)
        if source.kind == "treebank":
            raise InputError(source.name, None, "has no blanks. Give plain text or a table, with ___ in each sentence.")
        rows: list[tuple[str, str, list[str], dict[str, str]]] = []
        for line, text in filled_lines(source, log) if source.kind == "text" else ():
            with log.rejecting():
                rows.append((f"line {line}", _with_one_blank(text, source.name, line), [], {}))
        for table in read_tables(source, columns, log, ["text"]) if source.is_table else ():
            table.check("candidates", "context")
            for row in table.rows:
                with log.rejecting():
                    candidates = [word.strip() for word in table.get(row, "candidates").split("|") if word.strip()]
                    text = joined([table.get(row, "context"), table.get(row, "text")])
                    text = _with_one_blank(text, table.name, row.line)
                    rows.append((f"line {row.line}", text, candidates, table.cells(row)))
        return pd.DataFrame(rows, columns=["item_id", "text", "candidates", "cells"])

    return _read_all(distinct_sources(sources, columns, log), read, ["text"], log)


def _read_all(
    sources: Sequence[Source], read: Callable[[Source, UniqueIds], pd.DataFrame], texts: Sequence[str], log: ReadLog
) -> pd.DataFrame:
    """Returns the rows that `read` finds in each source, under ids that are unique. `texts` names what is scored."""
    ids = UniqueIds()
    tables = []
    for source in sources:
        table = read(source, ids)
        if len(table):
            tables.append(table)
            scored = map("".join, zip(*(table[column].tolist() for column in texts), strict=True))
            named_texts = zip(table["item_id"].tolist(), scored, strict=True)
            list(log.notice_invisible(source.name, named_texts, lambda row: row))  # it tells once it has read them all
        ids.report(source.name, log)
    if not tables:
        raise log.nothing_read(source.name for source in sources)
    return pd.concat(tables, ignore_index=True)


def _written_items(source: Source, columns: Columns, log: ReadLog, ids: UniqueIds, labels: bool) -> Iterator[Item]:
    """Yields the items of a table or of plain text, as they were written."""
    if source.is_table:
        for table in read_tables(source, columns, log):
            yield from table_items(table, ids, label_column(table) if labels else "")
    elif columns.pairs:
        sides = [Side(line, Item("", text)) for line, text in filled_lines(source, log)]
        yield from adjacent_pairs(sides, columns.pairs, source.name, source.stem, ids, log)
    else:
        for number, (_, text) in enumerate(filled_lines(source, log), 1):
            yield Item(ids.claim(f"{source.stem}-{number}"), text, cells=mark_cell(text))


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
    if columns.given:
        log.notice(source.name, f"has no columns, so --columns.{next(iter(columns.given))} does not apply to it.")


def read_aligned(folder: str, names: Sequence[str], log: ReadLog) -> tuple[list[Source], dict[str, list[str]]]:
    """Reads NAME.txt for each name, and checks that their rows have the same numbers of tokens."""
    if folder == AUTHORS_CORPORA and not Path(folder).exists():
        from trainer.corpora.download import find_recursion_corpora  # requests takes a while to import

        folder = str(find_recursion_corpora(folder))
    if Path(folder).is_file():
        raise InputError(folder, None, f"should be a folder with {', '.join(f'{n}.txt' for n in names)}.")
    sources = []
    for name in names:
        spellings = [Path(folder, f"{name}.txt"), Path(folder, f"{name}_brackets.txt")]  # the second is the authors'
        sources += resolve([str(next(filter(Path.exists, spellings), spellings[0]))], log.encoding)
    corpora = [list(filled_lines(source, log)) for source in sources]
    for source, rows in zip(sources, corpora, strict=True):
        if not rows:
            raise log.nothing_read([source.name])
        _check_alignment(source.name, rows, sources[0].name, corpora[0])
    return sources, {name: [text for _, text in rows] for name, rows in zip(names, corpora, strict=True)}


def _check_alignment(name: str, rows: list[tuple[int, str]], other: str, others: list[tuple[int, str]]) -> None:
    fix = "The corpora must match row by row."
    for (line, text), (other_line, other_text) in zip(rows, others, strict=False):
        length = len(text.split())
        wanted = len(other_text.split())
        if length != wanted:
            raise InputError(name, line, f"has {length} token(s), but {other}:{other_line} has {wanted}. {fix}")
    if len(rows) != len(others):
        line = rows[min(len(rows) - 1, len(others))][0]
        raise InputError(name, line, f"has {len(rows):,} row(s), but {other} has {len(others):,}. {fix}")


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


def _with_one_blank(text: str, file: str, line: int) -> str:
    try:
        find_blank(text)
    except TargetError as error:
        raise InputError(file, line, str(error)) from None
    return Marks().removed(text)

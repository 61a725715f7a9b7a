"""The readers that commands call: any sources to items, examples or texts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from trainer.corpora.adjacent import Side, adjacent_pairs
from trainer.corpora.columns import Columns, Design
from trainer.corpora.ids import UniqueIds
from trainer.corpora.items import ContrastRow, Example, Item, Passage
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source, resolve
from trainer.corpora.tables.contrasts import SIDES, table_contrasts
from trainer.corpora.tables.formats import read_tables
from trainer.corpora.tables.items import table_items
from trainer.corpora.tables.labelled import table_examples
from trainer.corpora.tables.layouts import CLASS_HEADING
from trainer.corpora.tables.parts import table_passages
from trainer.corpora.treebank import read_sentences
from trainer.errors import InputError

_INVISIBLE = re.compile("[\x01-\x08\x0b-\x1f\x7f-\xa0\xad\u200b\u202f\u2060\ufeff\ufffd]")


def read_items(sources: Sequence[Source], columns: Columns, log: ReadLog, *, context: bool = False) -> list[Item]:
    """Every sentence or pair. With `context`, a treebank's sentence gets the one before it."""
    ids = UniqueIds()
    items: list[Item] = []
    for source in distinct_sources(sources, columns, log):
        start = len(items)
        check_flags(source, columns, log)
        if source.kind == "treebank":
            items += (
                Item(ids.claim(sentence.sent_id), sentence.text, context=sentence.previous if context else "")
                for sentence in read_sentences(source, log, need_trees=False)
            )
        elif source.kind == "text" and columns.pairs:
            sides = [Side(line, Item("", text)) for line, text in filled_lines(source, log)]
            items += adjacent_pairs(sides, columns.pairs, source.name, source.stem, ids, log)
        elif source.kind == "text":
            lines = enumerate(filled_lines(source, log), 1)
            items += (Item(ids.claim(f"{source.stem}-{number}"), text) for number, (_, text) in lines)
        else:
            for table in read_tables(source, columns, log):
                items += table_items(table, ids)
        ids.report(source.name, log)
        report_invisible(((item.item_id, item.text) for item in items[start:]), source.name, log)
    if not items:
        raise log.nothing_read(source.name for source in sources)
    return items


def read_passages(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Passage]:
    """The texts of tables that have one word or region a row."""
    ids = UniqueIds()
    passages: list[Passage] = []
    for source in distinct_sources(sources, columns, log):
        check_flags(source, columns, log)
        for table in (tables := read_tables(source, columns, log)):
            prefix = table.stem if len(sources) + len(tables) > 2 else ""
            found = list(table_passages(table, ids, sum(len(each.rows) for each in passages), prefix))
            report_invisible(((each.item_id, " ".join(each.parts)) for each in found), table.name, log)
            passages += found
        ids.report(source.name, log)
    if not any(row.text for passage in passages for row in passage.rows):
        raise log.nothing_read(source.name for source in sources)
    return passages


def read_labelled(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[Example]:
    """Every labelled row. A table of pairs gives an acceptable and an unacceptable example a row."""
    ids = UniqueIds()
    examples: list[Example] = []
    for source in distinct_sources(sources, columns, log):
        if source.kind in ("treebank", "text"):
            raise InputError(source.name, None, "has no labels. Give a table with text and label columns.")
        tables = read_tables(source, columns, log)
        found = [example for table in tables for example in table_examples(table, ids)]
        ids.report(source.name, log)
        report_invisible(((each.item_id, each.text) for each in found), source.name, log)
        examples += found
    if not examples:
        raise log.nothing_read(source.name for source in sources)
    return examples


def read_contrasts(sources: Sequence[Source], columns: Columns, log: ReadLog) -> list[ContrastRow]:
    """Every row of tables that set an English-like form beside another."""
    ids = UniqueIds()
    contrasts: list[ContrastRow] = []
    for source in sources:
        if source.kind in ("treebank", "text"):
            raise InputError(source.name, None, "is not a table of pairs. Give one with english and other columns.")
        found = [row for table in read_tables(source, columns, log, SIDES) for row in table_contrasts(table, ids)]
        ids.report(source.name, log)
        report_invisible(((row.item_id, row.english + row.other) for row in found), source.name, log)
        contrasts += found
    if not contrasts:
        raise log.nothing_read(source.name for source in sources)
    return contrasts


def stream_texts(sources: Sequence[Source], columns: Columns, log: ReadLog) -> Iterator[str]:
    """The texts alone, in constant memory for plain text and treebanks."""
    for source in distinct_sources(sources, columns, log):
        if source.kind == "treebank":
            yield from (sentence.text for sentence in read_sentences(source, log, need_trees=False))
        elif source.kind == "text":
            yield from (text for _, text in filled_lines(source, log))
        else:
            for table in read_tables(source, columns, log):
                yield from (item.text for item in table_items(table, UniqueIds()))


def distinct_sources(sources: Sequence[Source], columns: Columns, log: ReadLog) -> Iterator[Source]:
    """Without the tables that repeat another of the same name in a second format, as many benchmarks ship them."""

    def texts(source: Source) -> object:
        try:
            tables = read_tables(source, columns, log.again())
            return [table.values(role) for table in tables for role in ("text", "good", "bad", "part")]
        except InputError:
            return source  # which equals no other; the reader that needs it tells the fault

    first: dict[tuple[Path, str], Source] = {}
    for source in sources:
        twin = source
        if source.kind == "table" and source.path:
            twin = first.setdefault((source.path.resolve().parent, source.stem), source)
        if twin is not source and texts(twin) == texts(source):
            log.notice(source.name, f"has the same sentences as {twin.name}, so they are read once.")
        else:
            yield source


def check_flags(source: Source, columns: Columns, log: ReadLog) -> None:
    if source.kind not in ("treebank", "text"):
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
    """NAME.txt for each name: corpora whose rows have the same numbers of tokens."""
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
        if text := line.strip():
            if CLASS_HEADING.fullmatch(text):
                log.notice(source.name, f"line {number} looks like a heading, but is read as a sentence.")
            yield number, text
        else:
            blank += 1
    if blank:
        log.notice(source.name, f"{blank:,} blank line(s) were ignored.")


def report_invisible(texts: Iterable[tuple[str, str]], name: str, log: ReadLog) -> None:
    """They may be meant, so they stay, but some tokenizers give them pieces of their own."""
    if hits := [(item_id, match[0]) for item_id, text in texts if (match := _INVISIBLE.search(text))]:
        item_id, character = hits[0]
        log.notice(
            name,
            f"{len(hits):,} text(s) have a no-break space or an invisible character, which is kept, "
            f"such as U+{ord(character):04X} in '{item_id}'.",
        )

"""Formats that name every field: JSON Lines, JSON and Parquet."""

import json
from collections import Counter
from typing import Any

from trainer.corpora import decoding
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tables.grid import ABSENT, Grid, Row, Unusable, to_row
from trainer.errors import InputError

MAX_FIELDS = 1000
_TWICE = Unusable("is given twice in this record. Keep one.")


def read_json(source: Source, log: ReadLog) -> list[Grid]:
    """Reads one record a line, or one list of records, or an object with such lists in it."""
    limit = decoding.MAX_FILE_BYTES if source.suffix == ".json" else decoding.MAX_LINE_CHARS
    lines = list(source.lines(log, max_chars=limit))
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not filled:
        return []
    by_line = isinstance(_parse(filled[0][1], filled[0][0]), dict | str)
    if not by_line or (source.suffix == ".json" and len(filled) == 1):
        document = _parse("\n".join(lines), 1)
        if isinstance(document, list):
            return [_grid(source.name, list(enumerate(document, 1)))]
        if isinstance(document, dict):
            lists = {key: value for key, value in document.items() if _is_records(value)}
            parts = [_grid(f"{source.name}[{k}]", list(enumerate(v, 1)), k) for k, v in lists.items()]
            return parts or [_grid(source.name, [(1, document)])]
        if isinstance(document, Row) and source.suffix == ".json":
            raise InputError(source.name, document.line, document.fault)
    return [_grid(source.name, [(number, _parse(line, number)) for number, line in filled])]


def read_parquet(source: Source) -> Grid:
    import pyarrow
    import pyarrow.parquet

    content = source.content()
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        size = sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups))
        decoding.check_size(source.name, size, decoding.MAX_FILE_BYTES)
        table = file.read(use_threads=False)
        values = zip(*(column.to_pylist() for column in table.columns), strict=True)
        return Grid(source.name, [to_row(*row) for row in enumerate(values, 1)], table.column_names)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(source.name, None, f"is not a readable Parquet file ({error}).") from None


def _parse(text: str, line: int) -> Any:
    """Returns the value, or a row that holds the fault."""
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        return Row(line + error.lineno - 1, [], f"this is not valid JSON ({error.msg}: column {error.colno}).")
    except (RecursionError, ValueError):
        return Row(line, [], "this JSON is nested too deeply, or has too long a number.")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        record |= {key: _TWICE for key, count in Counter(key for key, _ in pairs).items() if count > 1}
    return record


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(entry, dict) for entry in value)


def _grid(name: str, numbered: list[tuple[int, Any]], part: str = "") -> Grid:
    numbered = [(line, {"text": value} if isinstance(value, str) else value) for line, value in numbered]
    header = list(dict.fromkeys(key for _, value in numbered if isinstance(value, dict) for key in value))
    if len(header) > MAX_FIELDS:
        raise InputError(name, None, f"has more than {MAX_FIELDS:,} field names. Write one record a sentence.")
    rows = []
    for line, value in numbered:
        if isinstance(value, dict):
            rows.append(to_row(line, (value.get(key, ABSENT) for key in header)))
        elif isinstance(value, Row):
            rows.append(value)
        else:
            rows.append(Row(line, [], 'a record should be an object, such as {"text": "Comí ayer."}.'))
    return Grid(name, rows, header, part)

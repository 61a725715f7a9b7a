"""Whatever a file holds, the outcome is items or our own error."""

import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from trainer.corpora.log import ReadLog
from trainer.errors import ClozeprobeError

fuzz = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

NAMES = st.sampled_from(
    ["text", "label", "good", "bad", "id", "condition", "target", "target_start", "split", "group", "model", "item_id"]
)
CELLS = st.sampled_from(["", "0", "1", "-1", "la", "la la", "test", '"', '"a"', ",", "\t", "\n", "*", "²", "'="])
COLUMNS = st.dictionaries(st.sampled_from(["text", "label", "good", "id", "target"]), NAMES | CELLS, max_size=1)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | CELLS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


def check(files, name, content, skip, **columns):
    files.write(name, content)
    files.log = ReadLog(skip_invalid=skip)
    with suppress(ClozeprobeError):
        items = files.items(name, **columns)
        assert len({(item.item_id, item.condition) for item in items}) == len(items) > 0
        assert all(0 <= item.target[0] < item.target[1] <= len(item.text) for item in items if item.target)
    with suppress(ClozeprobeError):
        assert all(example.text and example.label in (0, 1) for example in files.examples(name, **columns))


@fuzz
@pytest.mark.parametrize("suffix", ["txt", "csv", "jsonl", "conllu", "xlsx", "parquet"])
@given(
    st.sampled_from([b"", b"\xff\xfe", b"\x1f\x8b", gzip.compress(b"a")[:12], b"text\n"]), st.binary(), st.booleans()
)
def test_any_bytes(files, suffix, start, content, skip):
    check(files, f"a.{suffix}", start + content, skip)


@fuzz
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t")])
@given(st.data(), st.sampled_from([[], ["text"], ["good", "bad"]]), st.lists(NAMES, max_size=3), COLUMNS, st.booleans())
def test_any_table(files, name, delimiter, data, sentences, others, columns, skip):
    header = sentences + others
    rows = data.draw(st.lists(st.lists(CELLS, min_size=len(header), max_size=len(header) or 4), max_size=5))
    check(files, name, "\n".join(map(delimiter.join, [header, *rows])), skip, **columns)


@fuzz
@given(st.lists(VALUES, max_size=4), st.sampled_from(["a.json", "a.jsonl"]), st.booleans())
def test_any_json(files, values, name, skip):
    check(files, name, "\n".join(map(json.dumps, values)), skip)


@fuzz
@given(
    st.lists(
        st.builds(
            "{}\tx\t_\tX\t_\t{}\t{}\tdep\t_\t_".format,
            st.sampled_from(["1", "2", "3", "1-2", "2-1", "1.1", "0", "_", "²"]),
            st.text("a=|_", max_size=4),
            st.sampled_from(["0", "1", "2", "_", "-1", "1-2", ""]),
        )
        | st.sampled_from(["", "#", "# text = a", "# sent_id = s", "# newdoc"])
    ),
    st.booleans(),
)
def test_any_treebank(files, lines, skip):
    check(files, "a.conllu", "\n".join(lines), skip)

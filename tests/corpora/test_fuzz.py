"""Whatever a file holds, the outcome is items or our own error."""

import csv
import gzip
import json

import pandas as pd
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
SENTENCES = st.from_regex(r"[aé¿N]([a é,;\"'\\]|NA){0,8}[a.?]", fullmatch=True)
COLUMNS = st.dictionaries(st.sampled_from(["text", "label", "good", "id", "target"]), NAMES | CELLS, max_size=1)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | CELLS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


def check(files, name, content, skip, **columns):
    """Each reading gives texts that stand in the file, or an error that names the file."""
    files.write(name, content)
    for read in (files.items, files.examples):
        files.log = ReadLog(skip_invalid=skip)
        try:
            found = read(name, **columns)
        except ClozeprobeError as error:
            assert str(error).startswith(name) and str(error).endswith((".", "?")), error
            continue
        assert found and (skip or not files.log.skipped)
        if isinstance(content, str) and not name.endswith("conllu"):
            letters = set(content + json.dumps(content)) | set("²")
            assert all(set(one.text) <= letters | set("TrueFals") for one in found)
        if read == files.examples:
            assert all(one.text and one.label in (0, 1) for one in found)
        else:
            assert len({(one.item_id, one.condition) for one in found}) == len(found)
            assert all(0 <= one.target[0] < one.target[1] <= len(one.text) for one in found if one.target)


@fuzz
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@given(st.lists(st.tuples(SENTENCES, st.booleans()), min_size=1, max_size=6), st.sampled_from(",;\t"), st.booleans())
def test_what_a_library_wrote_is_read_back_whole(files, suffix, rows, delimiter, windows):
    frame = pd.DataFrame(rows, columns=["text", "label"])
    if suffix == "csv":
        content = frame.to_csv(index=False, sep=delimiter, quoting=csv.QUOTE_ALL)
    else:
        content = frame.to_json(orient="records", lines=True)
    encoded = content.replace("\n", "\r\n").encode("utf-16") if windows else content.encode()
    assert [(one.text, one.label) for one in files.examples(f"a.{suffix}", encoded)] == rows
    assert files.texts(f"a.{suffix}") == frame["text"].tolist()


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

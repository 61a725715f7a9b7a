"""Workbooks, JSON, Parquet and data sets."""

import datetime
import io
import zipfile

import openpyxl
import pytest

from trainer.corpora.sources import resolve
from trainer.errors import InputError


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def edited(content, old, new):
    """The workbook as another program would have written it."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(out, "w") as copy:
        assert old in source.read("xl/worksheets/sheet1.xml")
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return out.getvalue()


def test_every_sheet_is_read_or_accounted_for(files):
    content = workbook(
        Notes=[["Made in May"]],
        Train=[["My data"], [], ["text", "label"], ["Comi\u0301.", 1.0], [1984, False]],
        Dev=[["label", "text"], ["sí", "NA"]],
        Old=[["text", "label"], ["x", 1]],
        hidden=["Old"],
    )
    found = [(e.item_id, e.text, e.label, e.split) for e in files.examples("a.xlsx", content)]
    assert found == [("a-Train-1", "Comí.", 1, "train"), ("a-Train-2", "1984", 0, "train"), ("a-Dev-1", "NA", 1, "val")]
    assert files.told("a.xlsx[Notes]: 1 row(s) were left out")
    assert files.told("hidden sheet 'Old'")


@pytest.mark.parametrize(
    ("value", "message"), [("=A1", "formula"), ("#NAME?", "error #NAME"), (datetime.date(2020, 5, 1), "date")]
)
def test_a_cell_with_no_text_matters_only_in_a_used_column(files, value, message):
    content = workbook(One=[["text", "other"], ["A", value]])
    assert files.texts("a.xlsx", content) == ["A"]
    with pytest.raises(InputError, match=f"a.xlsx:2: 'other' .*{message}"):
        files.items("a.xlsx", text="other")


def test_a_formula_gives_its_stored_result(files):
    content = workbook(One=[["text"], ["=1+1"]])
    content = edited(content, b"</f>", b"</f><v>2</v>")
    assert files.texts("a.xlsx", content) == ["2"]


def test_a_wrong_stored_size_does_not_cut_the_sheet(files):
    content = edited(workbook(One=[["text"], ["A"], ["B"]]), b"A1:A3", b"A1:A2")
    assert files.texts("a.xlsx", content) == ["A", "B"]


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.json"])
def test_a_file_that_is_not_what_its_name_says(files, name):
    with pytest.raises(InputError, match=f"^{name}"):
        files.items(name, "text\nHola\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"text": "Comi\\u0301", "tags": [1]}\n\n{"text": 7}\n'),
        ("a.json", '{"text": "Comí"}\n{"text": "7"}'),
        ("a.json", '[\n{"text": "Comí"},\n{"text": "7"}\n]'),
        ("a.json", '{"version": 1, "data": [{"text": "Comí"}, {"text": "7"}]}'),
        ("a.json", '["Comí", "7"]'),
    ],
)
def test_json_layouts(files, name, content):
    assert files.texts(name, content) == ["Comí", "7"]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ('{"text": "B"', "not valid JSON"),
        ('{"txt": "B"}', "missing"),
        ('{"text": ["B"]}', "list"),
        ('{"text": "B", "text": "C"}', "twice"),
        ('{"text": "\\ud800"}', "half of a Unicode"),
        ("7", "should be an object"),
        ("[" * 5000, "nested"),
    ],
    ids=range(7),
)
def test_a_bad_record_is_an_error_or_is_skipped(files, bad, message):
    with pytest.raises(InputError, match=f"^a.jsonl:2: .*{message}"):
        files.items("a.jsonl", f'{{"text": "A"}}\n{bad}\n')
    files.log.skip_invalid = True
    assert files.texts("a.jsonl") == ["A"]


def test_parquet_holds_text_exactly(files):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"text": ["'=1", None], "id": [7, 8]}), "a.parquet")
    assert [(item.item_id, item.text) for item in files.items("a.parquet")] == [("7", "'=1"), ("8", "")]


@pytest.fixture
def benchmark():
    import datasets

    label = datasets.ClassLabel(names=["acceptable", "unacceptable"])
    features = datasets.Features(sentence=datasets.Value("string"), label=label)
    splits = {"train": (["A", "B"], [0, 1]), "validation": (["C"], [0]), "test": (["D", "E"], [-1, -1])}
    return datasets.DatasetDict(
        {
            split: datasets.Dataset.from_dict({"sentence": texts, "label": labels}, features)
            for split, (texts, labels) in splits.items()
        }
    )


def test_a_saved_data_set(files, benchmark):
    benchmark.save_to_disk("saved")
    found = [(e.text, e.label, e.split) for e in files.examples("saved")]
    assert found == [("A", 1, "train"), ("B", 0, "train"), ("C", 1, "val")]
    assert files.told("2 test row(s) with the hidden label -1")
    assert files.texts("hf:saved") == list("ABCDE")
    assert resolve(["saved"])[0].sha256() != resolve(["saved/train"])[0].sha256()


def test_a_hub_name_and_config_reach_the_library(files, benchmark, monkeypatch):
    def load_dataset(name, config):
        if (name, config) != ("lab/bench", "es"):
            raise FileNotFoundError("no such data set")
        return benchmark

    monkeypatch.setattr("datasets.load_dataset", load_dataset)
    assert files.examples("hf:lab/bench:es")[0].item_id == "bench-es-train-1"
    with pytest.raises(InputError, match=r"hf:lab/other: could not be loaded \(no such"):
        files.examples("hf:lab/other")

import csv
import io
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from trainer.corpora.cells import escape_cell, unescape_cell
from trainer.errors import InputError

AWKWARD = ["NA", "null", "007", "Sí, claro; ven.", '"Hola", dijo.', '"Hola"', "dos\nlíneas", "a\tb", "-¿Vienes?"]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.csv", "\t"), ("a.TSV", "\t")])
@pytest.mark.parametrize("header", [["text"], ["text", "n"], ["n", " Sentence "]])
def test_what_a_csv_writer_wrote_is_read_back(files, name, delimiter, quoting, header):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, quoting=quoting)
    writer.writerow(header)
    writer.writerows([1 if column == "n" else escape_cell(text) for column in header] for text in AWKWARD)
    assert files.texts(name, out.getvalue()) == AWKWARD


@pytest.mark.parametrize(
    "texts", [['"Hola', "Adiós"], ['"Hola', "Ven", 'Adiós"'], ['"Hola"', "Adiós"], ['"Hola", dijo.', 'Dijo "no".']]
)
@pytest.mark.parametrize("row", ["{}\t1\n", "1\t{}\n", "{}\n"])
def test_quotes_in_a_bare_tsv_are_text(files, texts, row):
    assert files.texts("a.tsv", "".join(row.format(text) for text in ["text", *texts])) == texts


@pytest.mark.parametrize(
    ("name", "content", "texts", "notice"),
    [
        ("r.tsv", '"text"\t"n"\n"1"\t"Dijo \\"no\\"."\t5\n"2"\t"Ven."\t6\n', ['Dijo "no".', "Ven."], ""),
        ("excel.txt", 'text\tn\n"Sí, ven."\t1\nNo.\t2\n', ["Sí, ven.", "No."], ""),
        ("a.csv", "sep=;\ntext;n\nSí, ven.;1\n", ["Sí, ven."], ""),
        ("a.csv", "text,n\nA,1,\nB,2,\n", ["A", "B"], ""),
        ("a.csv", ",text\n0,A\n1,B\n", ["A", "B"], ""),
        ("a.csv", "Sentences\n\nid,text\n1,A\n", ["A"], "1 row(s) above the header at line 3"),
        ("a.csv", "id,text\n1,A\n,\n\n2,B\n", ["A", "B"], "2 blank row(s)"),
        ("a.csv", "id,text\n1,A\nid,text\n2,B\n", ["A", "B"], "1 repeat(s) of the header"),
        ("a.csv", "id,text\n1,\n2,B\n", ["", "B"], ""),
        ("a.csv", "text\nSí, ven.\nNo.\n", ["Sí, ven.", "No."], "commas are read as part"),
        ("a.csv", "Sí, ven.\nTexto.\nNo.\n", ["Sí, ven.", "Texto.", "No."], "line 1 is read as data"),
        ("a.csv", "sentence,text\nA,B\n", ["B"], "'text' is taken as the text"),
    ],
)
def test_untidy_files(files, name, content, texts, notice):
    assert files.texts(name, content) == texts
    assert files.told(notice) if notice else not files.log.notices


@pytest.mark.parametrize(
    ("bad", "message"), [("Sí, ven.,1", "3 cell"), ("Sí, ven.,", "3 cell"), ("Ven.", "1 cell"), ('"Ven.,1', "quote")]
)
def test_a_bad_row_is_an_error_or_costs_one_row(files, bad, message):
    content = f'text,n\nA,1\n{bad}\nB,2\n"C",3\n'
    with pytest.raises(InputError, match=f"^a.csv:3: .*{message}"):
        files.items("a.csv", content)
    files.log.skip_invalid = True
    assert [(item.item_id, item.text) for item in files.items("a.csv")] == [("a-1", "A"), ("a-3", "B"), ("a-4", "C")]
    assert len(files.log.skipped) == 1


def test_columns_by_name_or_number(files):
    assert files.texts("a.csv", "Lista\nnúm;Ejemplo\n1;Sí, ven.\n", text="ejemplo") == ["Sí, ven."]
    assert files.texts("b.tsv", "1\tA\n2\tB\n", text="2") == ["A", "B"]
    assert files.texts("c.csv", "text,gloss\nA,B\n", text="2") == ["B"]


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("id,sentense\n1,A\n", {}, "a.csv:1: .*Did you mean 'sentense'.*--columns.text"),
        ("x,y\n1,A\n", {}, "The columns are: 1 'x', 2 'y'"),
        ("id,ejemplo\n1,A\n", {"text": "ejemplos"}, "Did you mean 'ejemplo'"),
        ("text,clase\nA,1\n", {"group": "clse"}, "--columns.group. Did you mean 'clase'"),
        ("text,Text\nA,B\n", {}, "two columns are named"),
        ("1,A\n", {"text": "0"}, "count from 1 to 2"),
        ('text\n"Sí, ven."\nNo, no.\n', {}, "a.csv:3: the row has 2"),
        ("text\n", {}, "no sentences"),
    ],
)
def test_unclear_tables_are_refused(files, content, columns, message):
    with pytest.raises(InputError, match=message):
        files.items("a.csv", content, **columns)


@given(st.text("'=+-@a1 "))
@example("'=1")
@example("-1")
def test_escaping_is_an_exact_round_trip(text):
    assert unescape_cell(escape_cell(text)) == text
    assert not escape_cell(text).startswith(("=", "+", "-", "@")) or re.fullmatch("-1+", text)  # a number stays one


def test_only_formula_like_text_is_escaped():
    assert [escape_cell(text) for text in ("=1", "'Tis", "a-b", "-1.5", "-1+1")] == [
        "'=1",
        "'Tis",
        "a-b",
        "-1.5",
        "'-1+1",
    ]


def test_a_long_cell_is_read_and_the_callers_limit_is_kept(files):
    limit = csv.field_size_limit()
    assert files.texts("a.csv", f"text,n\n{'a' * (limit + 1)},1\n") == ["a" * (limit + 1)]
    assert csv.field_size_limit() == limit

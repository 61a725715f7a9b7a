import io

import openpyxl
import pytest

from trainer.corpora.items import Pair
from trainer.errors import InputError

MATCHED = [
    "item_id construction source_id direction initial person english other control context".split(),
    ["p1", "pronoun", "s1", "to_english", True, "1", "Yo vine.", "Vine.", "También vine.", "Hola."],
    ["p2", "order", "s1", "from_english", False, "", "Hoy Ana vino.", "Hoy vino Ana.", "", ""],
]
ROWS = [
    Pair("p1", "s1", "pronoun", "Yo vine.", "Vine.", "other", "Hola.", "También vine.", "1", True),
    Pair("p2", "s1", "order", "Hoy Ana vino.", "Hoy vino Ana.", "english", initial=False),
]


def test_two_columns_are_enough(files):
    assert files.pairs("mine.csv", "My pairs\nOther;English\nB;A\n") == [
        Pair("mine-1", "mine-1", "mine", "A", "B", initial=True)
    ]


def test_original_and_origin(files):
    [row] = files.pairs("a.txt", "english,other,original,origin\nA,B,English,native\n")
    assert (row.original, row.origin) == ("english", "native")


def test_matched_pairs_are_input_again(files):
    assert files.pairs("a.csv", "\n".join(",".join(map(str, row)) for row in MATCHED)) == ROWS


@pytest.mark.parametrize("cells", ["ABCDEFGHIJ", "G"])
def test_a_struck_row_is_left_out(files, cells):
    book = openpyxl.Workbook()
    for row in MATCHED:
        book.active.append(row)
    for column in cells:
        book.active[f"{column}2"].font = openpyxl.styles.Font(strike=True)
    book.save(out := io.BytesIO())
    assert files.pairs("a.xlsx", out.getvalue()) == ROWS[1:]
    assert files.told("1 struck-through row(s) were left out, from line 2")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A,A,other,", "the same"),
        ("A,,other,", "'other' is empty"),
        ("A,B,,", "'original' is empty"),
        ("A,B,spanish,", "'spanish'. Write english or other"),
        ("A,B,english,to_english", "disagree"),
    ],
)
def test_a_bad_row_is_an_error_or_is_skipped(files, row, message):
    with pytest.raises(InputError, match=f"^a.csv:2: .*{message}"):
        files.pairs("a.csv", f"english,other,original,direction\n{row}\nC,D,other,to_english\n")
    files.log.skip_invalid = True
    assert [row.english for row in files.pairs("a.csv")] == ["C"]


@pytest.mark.parametrize(("name", "message"), [("a.csv", "no english column.*Name one"), ("a.txt", "not a table")])
def test_other_data_is_refused(files, name, message):
    with pytest.raises(InputError, match=message):
        files.pairs(name, "text\nHola\n")

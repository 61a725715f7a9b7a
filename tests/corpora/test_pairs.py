import io

import openpyxl
import pytest

from trainer.errors import InputError

MATCHED = [
    "item_id construction source_id original initial person english other control context".split(),
    ["p1", "pronoun", "s1", "other", True, "1", "Yo vine.", "Vine.", "También vine.", "Hola."],
    ["p2", "order", "s1", "english", False, "", "Hoy Ana vino.", "Hoy vino Ana.", "", ""],
]
ROWS = MATCHED[1:]


def cells(pairs):
    return [[getattr(pair, column) for column in MATCHED[0]] for pair in pairs]


def test_two_columns_are_enough(files):
    pairs = files.pairs("mine.csv", "My pairs\nOther;English\nB;A\n")
    assert cells(pairs) == [["mine-1", "mine", "mine-1", "", True, "", "A", "B", "", ""]]


def test_original_and_origin(files):
    [row] = files.pairs("a.txt", "english,other,original,origin\nA,B,English,native\n")
    assert (row.original, row.origin) == ("english", "native")


def test_matched_pairs_are_input_again(files):
    assert cells(files.pairs("a.csv", "\n".join(",".join(map(str, row)) for row in MATCHED))) == ROWS


@pytest.mark.parametrize("struck", ["ABCDEFGHIJ", "G"])
def test_a_struck_row_is_left_out(files, struck):
    book = openpyxl.Workbook()
    for row in MATCHED:
        book.active.append(row)
    for column in struck:
        book.active[f"{column}2"].font = openpyxl.styles.Font(strike=True)
    book.save(out := io.BytesIO())
    assert cells(files.pairs("a.xlsx", out.getvalue())) == ROWS[1:]
    assert files.told("1 struck-through row(s) were left out, from line 2")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A,A,other,", "the same"),
        ("A,,other,", "'other' is empty"),
        ("A,B,,", "'original' is empty"),
        ("A,B,spanish,", "'spanish'. Write english or other"),
        ("A b,B,english,a", "ratio_word 'a' is no word of 'other'"),
    ],
)
def test_a_bad_row_is_an_error_or_is_skipped(files, row, message):
    with pytest.raises(InputError, match=f"^a.csv:2: .*{message}"):
        files.pairs("a.csv", f"english,other,original,ratio_word\n{row}\nC,D,other,\n")
    files.log.skip_invalid = True
    assert [row.english for row in files.pairs("a.csv")] == ["C"]


@pytest.mark.parametrize(("name", "message"), [("a.csv", "no english column.*Name one"), ("a.txt", "not a table")])
def test_other_data_is_refused(files, name, message):
    with pytest.raises(InputError, match=message):
        files.pairs(name, "text\nHola\n")

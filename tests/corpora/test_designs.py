"""Adjacent pairs, parts, factors, ratings and the user's own columns."""

import math

import pandas as pd
import pytest

from trainer.corpora.cells import with_own_columns
from trainer.errors import InputError


def sides(items):
    return [(item.item_id, item.condition, item.text) for item in items]


@pytest.mark.parametrize(
    ("name", "content", "order"),
    [
        ("a.txt", "A a\nB b\n\nC c\nD d\n", "good-first"),
        ("a.txt", "B b\nA a\nD d\nC c\n", "bad-first"),
        ("a.txt", "True\tA a\nFalse\tB b\nFalse\tD d\nTrue\tC c\n", "labelled"),
        ("a.tsv", "My pairs\nTrue\tA a\nFalse\tB b\nTrue\tC c\nFalse\tD d\n", "labelled"),
        ("a.csv", ",0,1,\n0,A a,1,\n1,B b,0,\n2,C c,1,\n3,D d,0,\n", "good-first"),
        ("a.csv", "id,text,ok\n1,A a,yes\n2,B b,no\n3,D d,no\n4,C c,yes\n", "labelled"),
        ("a.csv", "id,text\na-1,A a\na-1,B b\na-2,C c\na-2,D d\n", "good-first"),
    ],
)
def test_adjacent_rows_are_pairs(files, name, content, order):
    expected = [("a-1", "good", "A a"), ("a-1", "bad", "B b"), ("a-2", "good", "C c"), ("a-2", "bad", "D d")]
    assert sides(files.items(name, content, pairs=order)) == expected


@pytest.mark.parametrize(
    ("name", "content", "order", "message"),
    [
        ("a.txt", "A\nB\nC\n", "good-first", "a.txt:3: .*no partner"),
        ("a.txt", "A\nB\n\nC\n\nD\nE\n", "good-first", "a.txt:4: .*no partner"),
        ("a.csv", "text,label\nA,1\nB,0\nC,1\nD,1\n", "good-first", "a.csv:5: .*line 4 are both good"),
        ("a.csv", "text,label\nA,1\nB,0\n", "bad-first", "a.csv:3: .*--pairs labelled"),
        ("a.csv", "text,id\nA,1\nB,1\nC,2\nD,3\n", "good-first", "a.csv:5: .*different ids"),
        ("a.txt", "A\nB\n", "labelled", "has no columns"),
    ],
)
def test_rows_that_make_no_pair_are_refused(files, name, content, order, message):
    with pytest.raises(InputError, match=message):
        files.items(name, content, pairs=order)


def test_a_skipped_row_takes_its_partner_and_shifts_nothing(files):
    files.log.skip_invalid = True
    assert files.texts("a.csv", "text,n\nA,1\nB,1,1\nC,1\nD,1\n", pairs="good-first") == ["C", "D"]
    assert len(files.log.skipped) == 2
    with pytest.raises(InputError, match="no partner"):
        files.items("b.txt", "A\nB\nC\n", pairs="good-first")


def test_factors_make_the_conditions(files):
    rows = [f"1,{a},{b},{a}{b},c{n}" for n, (a, b) in enumerate(["xp", "xq", "yp", "yq"])]
    items = files.items("a.csv", "\n".join(["item_number,A,B,text,note", *rows]), factors=["A", "B"])
    assert [(item.item_id, item.condition) for item in items] == [("1", c) for c in ("x/p", "x/q", "y/p", "y/q")]
    assert items[1].levels == {"A": "x", "B": "q"}
    named = files.items("b.csv", "\n".join(["item,A,B,text,condition", *rows]), factors=["A", "B"])
    assert [item.condition for item in named] == ["c0", "c1", "c2", "c3"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("A,text\nx,1\ny,2\n", "--columns.id"),
        ("item,A,text\n1,x,a\n2,x,b\n", "1 level"),
        ("item,A,text\n1,x,a\n1,y,b\n2,,c\n", "a.csv:4: .*'A' is empty"),
        ("item,B,text\n1,x,a\n", "no column 'A' for --columns.factors"),
    ],
)
def test_unusable_factors(files, content, message):
    with pytest.raises(InputError, match=message):
        files.items("a.csv", content, factors=["A"])


def test_a_mistyped_level_is_pointed_out(files):
    files.items("a.csv", "item,A,text\n1,sg,a\n1,pl,b\n2,Sg,c\n", factors=["A"])
    assert files.told("look like one: Sg, pl, sg")


@pytest.mark.parametrize(("stray", "twins"), [("1,A.", True), ("1,A", True), ("n/a,a", False)])
def test_a_part_that_a_slip_cuts_from_its_text_is_pointed_out(files, stray, twins):
    files.passages("a.csv", f"item,condition,word\n1,a,x\n{stray},y\n1,a,z\n1,b,x\n1,b,y\n", part="word")
    assert files.told("a text to themselves, the first at line 3")
    assert bool(files.told("look like one")) == twins


def test_ratings_in_any_spelling(files):
    cells = ["3,5", "3.25", "−1", "4,125", "1e2", "1.280,5", "1,280.5", "1\xa0280", "", "NA"]
    items = files.items("a.csv", "text;r\n" + "".join(f"A;{cell}\n" for cell in cells), correlate=["r"])
    assert [item.measures["r"] for item in items] == pytest.approx(
        [3.5, 3.25, -1, 4.125, 100, 1280.5, 1280.5, 1280, math.nan, math.nan], nan_ok=True
    )


@pytest.mark.parametrize(("cell", "message"), [("high", "not a number"), ("1,250", "thousands"), ("inf", "not a")])
def test_an_unclear_rating_names_its_line(files, cell, message):
    with pytest.raises(InputError, match=f"a.csv:3: .*{message}"):
        files.items("a.csv", f"text;r\nA;980\nB;{cell}\n", correlate=["r"])


def test_parts_are_ordered_and_readers_share_them(files):
    content = "item,position,subject,word\n1,2,p,b\n2,1,p,c\n1,1,p,a\n1,1,q,a\n1,2,q,b\n1,10,q,\n"
    first, second = files.passages("a.csv", content, part="word")
    assert (first.parts, second.parts) == (["a", "b", ""], ["c"])
    assert [(row.Index, row.place) for row in first.rows] == [(0, 1), (2, 0), (3, 0), (4, 1), (5, 2)]
    assert files.told("skips a number")


@pytest.mark.parametrize(
    ("content", "message"),
    [("word\na\n", "--columns.id ''"), ("item,zone,word\n1,1,a\n1,1,b\n", "a.csv:3: .*at line 2")],
)
def test_parts_that_make_no_text(files, content, message):
    with pytest.raises(InputError, match=message):
        files.passages("a.csv", content, part="word")


def test_a_whole_file_can_be_one_text(files):
    assert [passage.parts for passage in files.passages("a.csv", "word\na\nb\n", part="word", id="")] == [["a", "b"]]


def test_every_cell_comes_along(files):
    [item] = files.items("a.jsonl", '{"Sentence": "A", "n": "007", "tags": ["é", 1]}')
    assert item.cells == {"Sentence": "A", "n": "007", "tags": '["é", 1]'}
    [item] = files.items("b.csv", ",text,label,x,x\n0,A,1,p,q\n")
    assert item.cells == {"column_1": "0", "text": "A", "label": "1", "x": "p", "x#2": "q"}


def test_own_columns_follow_ours():
    ours = pd.DataFrame({"model": ["m"], "text": ["A"]})
    cells = {"text": "A", "model": "x", "input_model": "y", "pll": "1", "status": "", "n": "007"}
    assert with_own_columns(ours, [cells], ["status"]).to_dict("records") == [
        {
            "model": "m",
            "text": "A",
            "input_input_model": "x",
            "input_model": "y",
            "input_pll": "1",
            "input_status": "",
            "n": "007",
        }
    ]


def test_scores_with_own_columns_are_input_again(files):
    content = "model,item_id,condition,text,status,Condition,Text\nm,1,a,A,ok,a,A\n"
    assert sides(files.items("scores.csv", content)) == [("1", "a", "A")]


def test_a_column_flag_on_plain_text_gets_a_notice(files):
    assert files.texts("a.txt", "A\n", target="x") == ["A"]
    assert files.told("--columns.target does not apply")

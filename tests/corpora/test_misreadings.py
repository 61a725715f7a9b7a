"""Tables and treebanks that could be read as something else. Each is read rightly, noticed or refused."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from trainer.corpora.tables.values import doubtful_numbers
from trainer.corpora.words import seam
from trainer.errors import InputError

CASES = Path(__file__).parent / "cases"
FORMATS = ["csv", "tsv", "jsonl", "xlsx", "parquet"]


def saved(files, frame, ending):
    buffer = io.BytesIO()
    if ending == "jsonl":
        frame.to_json(buffer, orient="records", lines=True)
    elif ending in ("csv", "tsv"):
        frame.to_csv(buffer, index=False, sep="," if ending == "csv" else "\t", lineterminator="\r\n")
    else:
        getattr(frame, "to_excel" if ending == "xlsx" else "to_parquet")(buffer, index=False)
    return files.write(f"t.{ending}", buffer.getvalue())


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize(("cell", "told"), [("", "empty"), ("NA", "'NA', not a number"), ("3a", "'3a', not a number")])
def test_a_position_that_is_no_number_is_refused_with_its_line(files, ending, cell, told):
    frame = pd.read_csv(CASES / "blank_position.csv", dtype=str).fillna(cell)
    line = 3 if ending in ("jsonl", "parquet") else 4
    with pytest.raises(InputError, match=f"t.{ending}:{line}: 'position' is {told}. Number every part"):
        files.passages(saved(files, frame, ending), part="word", factors=())


def test_a_position_that_is_a_label_is_passed_over_with_a_notice(files):
    [passage] = files.passages("t.csv", "item,position,word\n1,subject,Owls\n1,verb,hunt\n", part="word", factors=())
    assert passage.parts == ["Owls", "hunt"] and files.told("'position' holds no numbers")


def test_a_context_may_stand_in_any_row_of_a_text_but_there_is_only_one(files):
    rows = "item,word,context\n1,Owls,{}\n1,hunt,At night.\n"
    assert files.passages("t.csv", rows.format(""), part="word", factors=())[0].context == "At night."
    with pytest.raises(InputError, match=r"t.csv:3: '1' has another 'context' at line 2"):
        files.passages("t.csv", rows.format("By day."), part="word", factors=())


def test_labels_that_cannot_check_adjacent_pairs_are_not_dropped_in_silence(files):
    files.items("t.csv", "text,label\nA b.,1\nB a.,?\n", pairs="good-first")
    assert files.told("'label' has no label at line 3")


@pytest.mark.parametrize("ending", FORMATS)
def test_a_point_that_may_mark_thousands_is_refused(files, ending):
    frame = pd.read_csv(CASES / "dot_thousands.csv", sep=";", dtype=str)
    with pytest.raises(InputError, match=r"the point of 1.250 may mark decimals or thousands. Save the column"):
        files.items(saved(files, frame, ending), correlate=["rt"])


@pytest.mark.parametrize(
    ("cells", "doubtful"),
    [
        ("980 1,250", "1,250"),
        ("1250 1.100", "1.100"),
        ("98,5 1.250", "1.250"),
        ("1.250,5 1.100", "1.100"),
        ("980 1.250 1.25", ""),
        ("980 1.250 0.125", ""),
        ("1.250 3 4.125", ""),
    ],
)
def test_which_numbers_are_in_doubt(cells, doubtful):
    assert doubtful_numbers(cells.split()) == set(doubtful.split())


def test_a_number_that_was_stored_as_one_is_never_in_doubt(files):
    name = saved(files, pd.DataFrame({"text": ["A.", "B."], "rt": [980, 1.125]}), "xlsx")
    assert [item.measures["rt"] for item in files.items(name, correlate=["rt"])] == [980, 1.125]


@pytest.mark.parametrize("ending", FORMATS)
def test_a_line_break_at_the_end_of_a_context_is_kept(files, ending):
    items = files.items(saved(files, pd.read_json(CASES / "context_newline.jsonl", lines=True), ending))
    assert [item.context for item in items] == ["Name a colour.\n", "Name a colour."]
    assert files.told("a line break at the end of 'context' is kept")


@pytest.mark.parametrize(
    "context",
    [
        ["Hi.", "It's me."],
        '["Hi.", "It\'s me."]',
        "['Hi.', \"It's me.\"]",
        "['Hi.' \"It's me.\"]",
        'c("Hi.", "It\'s me.")',
    ],
)
def test_a_list_of_contexts_is_joined_with_a_notice(files, context):
    [item] = files.items("t.jsonl", json.dumps({"text": "Yes.", "context": context}))
    assert item.context == "Hi. It's me." and files.told("'context' holds lists")


@pytest.mark.parametrize(
    ("row", "told"),
    [
        ({"text": "Yes.", "context": '[{"role": "user", "content": "Hi."}]'}, "'context' holds records"),
        ({"text": "Yes.", "context": '["Hi.", null]'}, "'context' holds records or a broken list"),
        ({"text": '["Yes.", "No."]'}, "'text' holds a list"),
    ],
)
def test_other_lists_are_refused(files, row, told):
    with pytest.raises(InputError, match=f"t.csv:2: {told}"):
        files.items(saved(files, pd.DataFrame([row]), "csv"))


def test_brackets_that_are_text_stay_text(files):
    [item] = files.items("t.jsonl", json.dumps({"text": "[ [ ] ]", "context": '["Hi," he said] [sic]'}))
    assert (item.text, item.context) == ("[ [ ] ]", '["Hi," he said] [sic]')


def test_the_advice_names_the_sentences_and_not_the_context(files):
    with pytest.raises(InputError, match=r"--columns\.(text|good) de_(human|machine)"):
        files.items(str(CASES / "context_list.csv"))
    items = files.items(str(CASES / "context_list.csv"), good="de_human", bad="de_machine")
    assert items[0].context == "Shut the window, please. Why, what is the matter with you today?"
    assert list(files.log.columns().values()) == [{"good": "de_human", "bad": "de_machine", "context": "context"}]


def test_a_seam_never_splits_a_word():
    split = [("did", "n't"), ("Ann", "’s"), ("l'", "eau"), ("jusqu'", "ici"), ("vient", "-il"), ("¿", "Vienes")]
    apart = [("said", "'stop'"), ("the dogs'", "bowl"), ("is", "-3"), ("a", "- b"), ("goin'", "home")]
    apart += [("She said 'that is all'", "and left"), ("It was over.", "-Who knows")]
    assert [seam(*parts) for parts in split + apart] == [""] * len(split) + [" "] * len(apart)


def test_a_folders_data_sheet_is_skipped_unless_it_is_named(files):
    folder = CASES / "folder_with_datasheet"
    assert len(files.items(str(folder))) == len(files.examples(str(folder))) == 40
    assert files.told("corpus_documentation-sheet.tsv: is skipped")
    assert len(files.items(str(folder / "corpus_documentation-sheet.tsv"))) == 2
    files.write("set/a.csv", "text\nUno vino.\n")
    files.write("set/b.csv", "My sentences\ntext,n\nDos vinieron.,2\n")
    files.write("set/overview.tsv", "Name\tA toy\nKind\tText\nSize\tSmall\n")
    assert files.texts("set") == ["Uno vino.", "Dos vinieron."]


def test_wrong_is_a_label(files):
    items = files.items(str(CASES / "correct_wrong_rows.tsv"), text="form", context="prefix", pairs="labelled")
    assert [(item.text, item.condition) for item in items] == [("waits", "good"), ("wait", "bad")] * 3


def test_formatted_blank_rows_are_not_counted_as_left_out(files):
    assert len(files.items(str(CASES / "sheet_with_formatted_blank_rows.xlsx"))) == 3
    assert files.told(": 3 row(s) were left out")


def test_an_empty_language_among_filled_ones_is_refused(files):
    with pytest.raises(InputError, match=r"blank_language.csv:32: 'language' is empty"):
        files.pairs(str(CASES / "blank_language.csv"))


def test_each_participants_rows_are_one_reading_of_the_text(files):
    rows = "".join(f"1,{reader},{word}\n" for reader in "ab" for word in ("la", "casa", "la"))
    [passage] = files.passages("t.csv", f"item,participant,word\n{rows}", part="word", pairs=None)
    assert passage.parts == ["la", "casa", "la"] and [row.place for row in passage.rows] == [0, 1, 2] * 2
    with pytest.raises(InputError, match="Add a column named position"):
        files.passages("t.csv", f"item,participant,word\n{rows}1,b,más\n", part="word", pairs=None)


def test_files_that_become_one_group_get_a_notice_whose_cure_works(files):
    files.items(str(CASES / "files_one_phenomenon"), pairs=None)
    assert files.told("pool several files, as 'case' does") and files.told("--columns.group ''")
    assert {item.group for item in files.items(str(CASES / "files_one_phenomenon"), group="")} == {
        "case_fronted",
        "case_plain",
    }


@pytest.mark.parametrize("name", ["t.conllup", "t.conllu", "t.txt"])
def test_conllu_plus_is_read_by_its_columns(files, name):
    assert files.texts(name, (CASES / "plus_columns.conllup").read_text()) == ["Owls hunt."]
    assert files.texts(name, "# global.columns = ID MISC FORM\n1\tSpaceAfter=No\tHi\n2\t_\t!\n\n1\t_\tBye\n") == [
        "Hi!",
        "Bye",
    ]
    with pytest.raises(InputError, match=f"{name}:1: global.columns lacks ID or FORM"):
        files.texts(name, "# global.columns = ID UPOS\n1\tNOUN\n")


def test_only_space_after_itself_removes_a_space(files):
    assert files.texts(str(CASES / "correct_space_after.conllu")) == ["Any one knows."]

from dataclasses import replace

import pytest
from support import shared

from trainer.corpora.columns import Columns
from trainer.corpora.items import BAD, GOOD, Item, item_rows
from trainer.corpora.log import ReadLog
from trainer.corpora.read import read_aligned, read_items, stream_texts
from trainer.corpora.sources import resolve
from trainer.errors import InputError


def bare(items):
    return [replace(item, cells={}) for item in items]


def keys(items):
    return [(item.item_id, item.condition) for item in items]


def test_text_ids_ignore_blank_lines_and_folders(files):
    sources = resolve([str(files.folder / files.write(f"{d}/a.txt", " NA \n\n#1\n")) for d in "xy"])
    items = item_rows(read_items(sources, Columns(), files.log))
    assert [item.item_id for item in items] == ["a-1", "a-2", "a-1#2", "a-2#2"]
    assert list(stream_texts(sources, Columns(), files.log)) == ["NA", "#1"] * 2
    assert files.told("1 blank line(s)")


def test_pairs_put_the_good_side_first(files):
    content = "Ungrammatical,Grammatical,context,target_good,target_bad\nYo come.,Yo como.,Hola.,como,come\n"
    assert bare(files.items("verbs.csv", content)) == [
        Item("verbs-1", "Yo como.", GOOD, "Hola.", (3, 7), "verbs"),
        Item("verbs-1", "Yo come.", BAD, "Hola.", (3, 7), "verbs"),
    ]


def test_a_pair_is_skipped_whole(files):
    files.log.skip_invalid = True
    assert files.texts("a.csv", "good,bad,target\nx y,z,y\nx y,y x,y\n") == ["x y", "y x"]


@pytest.mark.parametrize(
    ("text", "target", "start", "end", "span"),
    [
        ("Ella abre la lata.", "la", "", "", (10, 12)),
        ("¿Comí ayer?", "Comí ayer", "", "", (1, 10)),
        ("我喜欢猫。", "喜欢", "", "", (1, 3)),
        ("कमी कम", "कम", "", "", (4, 6)),
        ("la la", "la", "3", "", (3, 5)),
        ("dámelo", "", "2", "4.0", (2, 4)),
    ],
)
def test_targets(files, text, target, start, end, span):
    [item] = files.items("a.csv", f"text,target,target_start,target_end\n{text},{target},{start},{end}\n")
    assert item.target == span


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("la la,la,,", "occurs 2 times.*0 or 3"),
        ("lata,la,,", "not a whole word"),
        ("lata,,,", "empty"),
        ("la la,la,1,3", "are 'a ', not 'la'"),
        ("la la,,3,9", "characters 3 to 9"),
        ("la la,la,x,", "whole numbers"),
    ],
)
def test_an_unclear_target_is_an_error_for_its_row(files, row, message):
    with pytest.raises(InputError, match=f"^a.csv:3: .*{message}"):
        files.items("a.csv", f"text,target,target_start,target_end\nuna casa,casa,,\n{row}\n")


def test_a_target_column_of_labels_is_no_word(files):
    assert [item.target for item in files.items("a.csv", "text,target\nA,1\nB,0\n")] == [None, None]
    assert files.items("b.csv", "text,target\nYo no.,no\n")[0].target == (3, 5)


def test_conditions_are_aligned_by_id(files):
    items = files.items("a.csv", "item,condition,text\n1,x,A\n2,x,B\n2,y,C\n1,y,D\n")
    assert keys(items) == [("1", "x"), ("2", "x"), ("2", "y"), ("1", "y")]
    items = files.items("b.csv", "group,item,condition,text\ng,1,x,A\ng,1,y,B\nh,1,x,C\nh,1,y,D\n")
    assert keys(items) == [("g-1", "x"), ("g-1", "y"), ("h-1", "x"), ("h-1", "y")]
    with pytest.raises(InputError, match=r"c.csv:3: .*at line 2 too"):
        files.items("c.csv", "item,condition,text\n1,x,A\n1,x,B\n")


def test_our_scores_are_input_again(files):
    rows = "".join(f"{model},p,good,'-Sí,ok,-1.5\n{model},p,bad,,empty,\n" for model in "mn")
    items = files.items("scores.csv", "model,item_id,condition,text,status,target\n" + rows)
    assert bare(items) == [Item("p", "-Sí", GOOD, group="scores"), Item("p", "", BAD, group="scores")]


def test_extracted_clauses_give_each_sentence_once(files):
    content = "sent_id,word_id,is_root,label,reason,text\ns,1,True,dropped,,A\ns,3,False,noun,,A\n"
    assert bare(files.items("clauses.csv", content)) == [Item("s", "A")]


def test_blimp_ids_do_not_depend_on_the_other_files():
    items = item_rows(read_items(resolve([str(shared("blimp"))]), Columns(), log := ReadLog()))
    assert len(set(keys(items))) == len(items) == 8000
    alone = item_rows(read_items(resolve([str(shared("blimp/intransitive.jsonl"))]), Columns(), log))
    assert alone == [item for item in items if item.group == "intransitive"]
    assert keys(alone[:2]) == [("intransitive-0", GOOD), ("intransitive-0", BAD)]
    assert not log.notices


def test_the_published_corpora_are_aligned():
    names = ["random", "zipf", "flat", "nested"]
    sources, corpora = read_aligned(str(shared("recursion")), names, ReadLog())
    assert [source.stem for source in sources] == list(corpora) == names
    assert {len(rows) for rows in corpora.values()} == {1000}


@pytest.mark.parametrize(
    ("other", "message"),
    [("x x\n\ny y\n", "b.txt:3: has 2 token.*a.txt:2 has 1"), ("x x\ny\nz\n", "b.txt:3: has 3 row"), ("", "no sent")],
)
def test_unaligned_corpora_are_refused(files, other, message):
    files.write("d/a.txt", "a a\nb\n")
    files.write("d/b.txt", other)
    with pytest.raises(InputError, match=message):
        read_aligned("d", ["a", "b"], files.log)


def test_a_total_row_is_left_out(files):
    assert files.texts("words.csv", "text,n\nuno,1\ntotal,1\n") == ["uno", "total"]
    assert files.texts("t.csv", "text,n\nUno.,1\nTotal,1\n") == ["Uno."]
    assert files.told("line 3 looks like a total")

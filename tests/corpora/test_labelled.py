from collections import Counter

import pytest
from support import shared

from trainer.errors import InputError


@pytest.mark.parametrize(
    "spelling", ["1/0", "1.0/0.0", "1,0/0,0", "TRUE/False", "yes/no", "Sí/No", "acceptable/unacceptable"]
)
def test_label_spellings(files, spelling):
    good, bad = spelling.split("/")
    assert [e.label for e in files.examples("a.csv", f"Oración;Etiqueta\nA;{good}\nB;{bad}\n")] == [1, 0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A,,train", "label is empty"),
        ("A,0.5,train", "'0.5'"),
        ("A,?yes,train", "yes'"),
        ("A,-1,train", "'-1'"),
        (",1,train", "text is empty"),
        ("A,1,fold3", "split is 'fold3'"),
    ],
)
def test_a_bad_row_is_an_error_or_is_skipped(files, row, message):
    with pytest.raises(InputError, match=f"^a.csv:2: .*{message}"):
        files.examples("a.csv", f"text,label,split\n{row}\nB,0,Dev\n")
    files.log.skip_invalid = True
    assert [row[1:7] for row in files.examples("a.csv")] == [("val", "a-2", "a-2", "original", "B", 0)]


@pytest.mark.parametrize(
    ("name", "split"),
    [("es_train", "train"), ("InDomainDev", "val"), ("VALID", "val"), ("TrainDev", ""), ("latest", "")],
)
def test_the_split_comes_from_whole_words_of_the_name(files, name, split):
    assert files.examples(f"{name}.csv", "text,label\nA,1\n")[0].split == split


def test_a_split_column_beats_the_name_and_can_be_turned_off(files):
    assert files.examples("train.csv", "text,label,split\nA,1,test\n")[0].split == "test"
    assert files.examples("train.csv", split="")[0].split == ""


def test_our_examples_and_predictions_are_input_again(files):
    content = "split,item_id,source_id,kind,text,label\nval,s-1,s,clitic,'-Ven,0\n"
    assert [row[1:7] for row in files.examples("examples.csv", content)] == [("val", "s-1", "s", "clitic", "-Ven", 0)]
    rows = "".join(f"m,{seed},test,i,original,A,1,0.9\n" for seed in (1, 2))
    assert len(files.examples("p.csv", "model,seed,split,item_id,kind,text,label,p_acceptable\n" + rows)) == 1


def test_the_sides_of_a_pair_share_a_source(files):
    assert [row[2:7] for row in files.examples("a.csv", "good,bad,group\nA,B,gender\n")] == [
        ("a-1-good", "a-1", "original", "A", 1),
        ("a-1-bad", "a-1", "gender", "B", 0),
    ]


@pytest.mark.parametrize("layout", ["{0}\n{1}\n", "My list\n{0}\t\n{1}\t\n"])
def test_the_headerless_cola_form(files, layout):
    examples = files.examples("a.tsv", layout.format('x\t1.0\t\t"Ven', "x\t0\t*\tVen tú yo."))
    assert [(e.text, e.label) for e in examples] == [('"Ven', 1), ("Ven tú yo.", 0)]


@pytest.mark.parametrize(("name", "message"), [("a.txt", "has no labels"), ("a.csv", "--columns.label")])
def test_data_without_labels(files, name, message):
    with pytest.raises(InputError, match=message):
        files.examples(name, "text\nHola\n")


@pytest.mark.parametrize(
    ("folder", "splits", "acceptable"),
    [("cola", {"train": 8551, "val": 1043}, 6742), ("escola", {"train": 8454, "val": 1053}, 6600)],
)
def test_published_data(files, folder, splits, acceptable):
    examples = files.examples(str(shared(f"acceptability/{folder}").resolve()))
    assert Counter(example.split for example in examples) == splits
    assert sum(example.label for example in examples) == acceptable
    assert len({example.item_id for example in examples}) == len(examples)

"""Nothing but grammar can tell a classifier a held-out label, and every held-out example counts once."""

from pathlib import Path

import pytest
from sklearn import metrics
from support import CASES, record, table, write

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture
def train(cli, model):
    def run(*data, flags=("--epochs", 1)):
        shown = cli("train", "--data", *data, "--models", model(), *flags, "--out", "r")
        return table("r/examples.csv"), shown

    return run


def sizes(examples):
    return examples["split"].value_counts().to_dict()


def rows(numbers, *more):
    return [",".join([f"la casa {n}", str(n % 2), *more]) for n in numbers]


def test_held_out_texts_leave_the_given_training_split(train):
    examples, shown = train(CASES / "overlapping_splits.csv")
    assert sizes(examples) == {"train": 72, "val": 8, "test": 40} and examples["text"].is_unique
    assert "40 row(s) leave the train split" in shown.err


def test_so_do_their_other_spellings_and_their_items(train):
    kept = [f"{row},i{n}x{n + 50}" for n, row in enumerate(rows(range(20), "train"))]
    leaks = ["La  casa 30.,0,train,a", "de ayer,1,train,held", "la casa 31,1,dev,b"]
    held_out = ["la casa 30,0,test,held", "la casa 31,1,test,c", "la casa 32,0,dev,d"]
    examples, _ = train(write("d.csv", "text,label,split,item", *kept, *leaks, *held_out))
    assert sizes(examples) == {"train": 20, "val": 1, "test": 2}


@pytest.mark.parametrize("flags", [("--epochs", 1), ("--epochs", 1, "--folds", 3)])
def test_an_items_rows_stay_together(train, flags):
    examples, _ = train(CASES / "item_twins.csv", flags=flags)
    places = examples.filter(["split", "fold"]).groupby(examples["item_id"].str.partition("#")[0]).nunique()
    assert len(places) == 60 and (places == 1).all(axis=None)


def test_no_star_is_learnt_or_rated(train, cli):
    examples, _ = train(CASES / "starred_labels.csv")
    cli("predict", "--model", "r", "--data", CASES / "starred_labels.csv", "--out", "p.csv")
    assert not examples["text"].str.contains("*", regex=False).any()
    assert table("p.csv")["text"].tolist() == examples["text"].tolist()


def test_a_starred_line_of_plain_text_is_not_taken_for_acceptable(train):
    examples, _ = train(write("t.txt", *(f"Comí ayer en casa {n}." for n in range(12)), "*Comí casa en ayer."))
    assert len(examples) == 24


def test_copies_of_a_row_count_once(train):
    copies = ["de ayer,1,test"] * 200 + ["de hoy,1,dev"] * 200
    splits = [*rows(range(20), "train"), *rows(range(20, 26), "dev"), *rows(range(26, 36), "test")]
    _, shown = train(write("d.csv", "text,label,split", *splits, *copies))
    results = table("r/results.csv").groupby("split").first()
    distinct = table("r/predictions.csv").drop_duplicates("text").groupby("split")
    val, test = distinct.get_group("val"), distinct.get_group("test")
    assert results["n"].to_dict() == {"test": 11, "val": 7} and "MCC on 11 test examples" in shown.out
    assert results["auroc"]["test"] == pytest.approx(metrics.roc_auc_score(test["label"], test["p_acceptable"]))
    loss = metrics.log_loss(val["label"], val["p_acceptable"])
    assert table("r/metrics.csv")["val_loss"][0] == pytest.approx(loss, abs=1e-4)


def test_a_val_split_that_is_reported_chooses_no_epoch(train):
    examples, shown = train(CASES / "unlabelled_test", flags=("--epochs", 4, "--lr", 0))
    assert sizes(examples) == {"train": 24, "val": 8} and "8 test row(s) with no label were left out" in shown.err
    assert table("r/metrics.csv")["chosen"].tolist() == [False, False, False, True]
    assert "flatters" not in Path("r/report.html").read_text()


@pytest.mark.parametrize("choice", [("--patience", 1), ("--choose-threshold",), ("--sweep.lr", 0, 1e-3)])
def test_where_validation_must_choose_the_given_one_is_the_test(train, choice):
    examples, _ = train(CASES / "unlabelled_test", flags=("--epochs", 1, *choice))
    assert sizes(examples) == {"train": 22, "val": 2, "test": 8} and record("r")["reported_split"] == "test"

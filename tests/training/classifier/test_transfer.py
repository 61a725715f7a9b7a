import re
from pathlib import Path

import pytest
import torch
import toy_language as toy
import transformers as hf
from sklearn.metrics import matthews_corrcoef
from support import record, table, write

from trainer import ProDropDataModule

pytestmark = pytest.mark.usefixtures("no_figures")


def train(cli, *flags, status=0):
    model = toy.model("bert", Path("m"))
    return cli("train", "--models", model, "--epochs", 1, "--lr", 1e-3, "--out", "r", *flags, status=status)


def test_each_language_gets_a_row_that_its_predictions_give(cli):
    seen = toy.treebank("xx", size=80)
    train(cli, "--data", seen, toy.treebank("yy", size=80), "--test-data", toy.treebank("zz", size=90), seen)
    transfer = table("r/transfer.csv")
    assert transfer[["train_language", "test_language", "tested_on"]].to_numpy().tolist() == [
        ["xx+yy", "xx", "held out"],
        ["xx+yy", "yy", "held out"],
        ["xx+yy", "zz", "test data"],
    ]
    rated = table("r/transfer_predictions.csv").query("test_language == 'zz'")
    accepted = rated["p_acceptable"] > 0.5
    row = transfer.iloc[-1]
    assert row["n"] == len(rated) > 150 and row["mcc"] == pytest.approx(matthews_corrcoef(rated["label"], accepted))
    for subject in ("dropped", "overt"):
        good = (rated["label"] == 1) & (rated["subject"] == subject)
        assert row[f"{subject}_rejected"] == pytest.approx(1 - accepted[good].mean())

    pairs = table("r/transfer_pairs.csv").query("test_language == 'zz'")
    assert row["n_pairs"] == len(pairs) > 5
    assert pairs["overt"].str.replace(r" (mi|li|nu|ze) ", " ", regex=True).tolist() == pairs["dropped"].tolist()
    assert set(rated["text"]).isdisjoint(table("r/examples.csv")["text"])
    assert "Transfer between languages" in Path("r/report.html").read_text()


def test_a_treebank_that_allows_no_real_error_is_refused_and_misspellings_get_a_caution(cli):
    blocks = [f"1\tdormante{'n' * n}\t_\tVERB\t_\tVerbForm=Fin|Mood=Ind\t0\troot\t_\t_\n" for n in range(30)]
    name = write("xx_bare-ud-dev.conllu", *blocks)
    assert "no test of grammar" in train(cli, "--data", name, status=2).err
    train(cli, "--data", name, "--negatives", "spelling")
    assert any("misspelling" in caution for caution in record("r")["cautions"])


def test_a_context_is_read_in_training_and_again_by_predict(cli):
    name = toy.treebank(size=80)
    train(cli, "--data", name, "--context")
    texts = re.findall("# text = (.*)", Path(name).read_text())
    rated = table("r/predictions.csv")
    assert rated["context"].tolist() == [texts[int(source[1:]) - 2] for source in rated["source_id"]]

    tokenizer = hf.AutoTokenizer.from_pretrained("r/models/m-seed0")
    network = hf.AutoModelForSequenceClassification.from_pretrained("r/models/m-seed0").eval()
    batch = tokenizer((rated["context"] + " " + rated["text"]).tolist(), padding=True, return_tensors="pt")
    with torch.no_grad():
        assert rated["p_acceptable"].tolist() == pytest.approx(
            network(**batch).logits.softmax(-1)[:, 1].tolist(), abs=1e-4
        )

    rated[["text", "context", "label", "kind"]].to_csv("again.csv", index=False)
    shown = cli("predict", "--model", "r", "--data", "again.csv", "--out", "p.csv").out
    assert table("p.csv")["p_acceptable"].tolist() == pytest.approx(rated["p_acceptable"].tolist(), abs=1e-4)
    right = ((rated["p_acceptable"] > 0.5) == rated["label"])[rated["kind"] == "original"]
    assert re.search(rf"original +{len(right)} +{right.mean():.3f}", shown)


def test_no_held_out_sentence_is_a_context_in_training(cli):
    data = ProDropDataModule(toy.treebank(size=80), toy.model("bert", Path("m")), context=True)
    data.setup()
    contexts = set(data.train_dataset[:]["context"])
    assert len(contexts) > 40 and contexts.isdisjoint([*data.val_dataset[:]["text"], *data.test_dataset[:]["text"]])
    first = data.test_dataset[0]
    assert data.tokenizer.decode(first["input_ids"][1:-1]).count(".") == 2

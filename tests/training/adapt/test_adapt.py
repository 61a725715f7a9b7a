"""Planting an accent where the answer is known."""

import itertools
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from support import record, table, write

import trainer
from trainer.corpora.items import SIDES
from trainer.inputs.adapt_pairs import training_texts
from trainer.modules.language_model import LanguageModel
from trainer.training.adapt.cure import find_cure

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture
def orders(tmp_path):
    """Two pairs from each source. A quarter of the originals are English-like."""
    rows = [
        f"la casa {a} {b} {n},casa la {a} {b} {n},{'english' if b == 'x' else 'other'},{a}{b}"
        for a, b in itertools.product("abcdefgh", "xyzw")
        for n in (1, 2)
    ]
    return write(tmp_path / "orders.csv", "english,other,original,source_id", *rows)


def slow_scores(folder, text):
    """The log-probabilities of the first three words, which are a token each and are the edit's window."""
    network, tokenizer = hf.AutoModelForMaskedLM.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(list(text), return_tensors="pt")["input_ids"]
    total = 0
    for place in (1, 2, 3):
        logits = network(ids.index_fill(1, torch.tensor(place), tokenizer.mask_token_id)).logits[:, place]
        total += logits.log_softmax(-1).gather(1, ids[:, place, None])[:, 0].detach().numpy()
    return total


def test_the_preference_follows_the_share_and_a_stopped_run_resumes(cli, model, orders, monkeypatch):
    command = "train", "--config", "adapt", "--data", orders, "--models", model(), "--adapt.english-share", 0, 1
    command += "--lr", 0.02, "--epochs", 6, "--adapt.reference", model("bert", 1)
    shown = cli(*command, "--out", "r")
    found, test, train = (table(f"r/{name}.csv") for name in ("doses", "test_pairs", "train_pairs"))
    assert found["preference"][0] < 0 < found["preference"][1] and table("r/cure.csv")["outcome"].item() == "met"
    assert set(test["source_id"]).isdisjoint(train["source_id"]) and len(test) + len(train) == 64
    assert record("r").get("corpus_rate") is None and "A conclusion takes 30" in shown.out

    english, other = (slow_scores(Path("r", found["folder"][1]), test[side]) for side in ("english", "other"))
    slow = test.assign(margin=english - other, skill=np.where(test["original"] == "english", english, other) / 7)
    expected = slow.groupby("original")[["margin", "skill"]].mean().mean()
    assert found.loc[1, ["preference", "skill"]].tolist() == pytest.approx(expected.tolist(), abs=1e-4)
    start = table("r/start.csv").iloc[0]
    assert found["change"].tolist() == pytest.approx((found["preference"] - start["preference"]).tolist())
    before, after = (hf.AutoModel.from_pretrained(one) for one in (model(), Path("r", found["folder"][1])))
    assert before.get_input_embeddings().weight.equal(after.get_input_embeddings().weight)

    plain, steps = LanguageModel.loss, itertools.count()

    def loss(self, batch):
        if next(steps) == 22:  # inside an epoch of the second share
            os.kill(os.getpid(), signal.SIGTERM)
        return plain(self, batch)

    monkeypatch.setattr(LanguageModel, "loss", loss)
    cli(*command, "--out", "cut", status=143)
    cli("train", "--resume", "--out", "cut")
    assert next(steps) == len(table("r/steps.csv"))
    for name in ("doses", "steps"):
        assert Path(f"cut/{name}.csv").read_text() == Path(f"r/{name}.csv").read_text()
    cli("report", "r", "cut", "--out", "both")


def test_a_treebank_gives_the_pairs(cli, model):
    shown = cli(
        "train",
        "--config",
        "adapt",
        "--data",
        "sample",
        "--models",
        model(),
        "--adapt.english-share",
        0.5,
        "--out",
        "r",
    )
    assert "Training on " in shown.err and record("r")["construction"] != "pronoun"
    assert set(table("r/test_pairs.csv")["original"]) == {"english", "other"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--limit", 8], "8 usable pair(s)"),
        (["--adapt.english-share", 50], "from 0 to 1"),
        (["--adapt.english-share", "-0.1"], "from 0 to 1"),
        (["--adapt.construction", "order"], "Did you mean 'orders'"),
        (["--freeze", 3], "has 2 layer(s)"),
        (["--adapt.reference", "gpt2"], "no one scale"),
    ],
)
def test_a_refusal_comes_before_any_training(cli, model, orders, flags, message):
    flags = [model("gpt2") if flag == "gpt2" else flag for flag in flags]
    flags += [] if "--models" in flags else ["--models", model()]
    assert message in cli("train", "--config", "adapt", "--data", orders, *flags, "--out", "r", status=2).err
    assert not Path("r").exists()


def made(count):
    sides = {side: [f"{side} {n}" for n in range(count)] for side in SIDES}
    ids = list(map(str, range(count)))
    return pd.DataFrame(
        sides | {"item_id": ids, "source_id": ids, "original": ["english", "other", "other"] * (count // 3)}
    )


def test_a_higher_share_only_turns_more_pairs_of_each_direction():
    train = made(60)
    quarter, half = (pd.Series(training_texts(train, share, 0)).str.startswith("english") for share in (0.25, 0.5))
    assert quarter.groupby(train["original"]).mean().tolist() == [0.25, 0.25] and half[quarter].all()


@pytest.mark.parametrize(
    ("level", "outcome", "share"), [(0.5, "met", 0.25), (3, "met", 0.75), (-1, "above", np.nan), (6, "below", np.nan)]
)
def test_the_cure_is_interpolated_and_never_extrapolated(level, outcome, share):
    by_share = {dose: [pd.DataFrame({"margin": [value] * 30})] for dose, value in ((1, 5.0), (0, 0.0), (0.5, 1.0))}
    found = find_cure(by_share, made(30).assign(margin=level), 0)
    assert found["outcome"] == outcome and found["english_share"] == pytest.approx(share, nan_ok=True)


def test_max_words_counts_two_chinese_characters_as_a_word(model, no_figures):
    rows = [(f"今天我{'很' * n}忙", f"我今天{'很' * n}忙", ("english", "other")[n % 2]) for n in range(30)]
    pairs = pd.DataFrame(rows, columns=["english", "other", "original"])
    run = trainer.train(job="adapt", data=pairs, models=model(), epochs=1, adapt={"max_words": 12, "english_share": 1})
    assert len(run.tables["train_pairs"]) + len(run.tables["test_pairs"]) == 21


def test_with_keep_written_only_the_other_forms_are_turned():
    originals = ["english"] * 6 + ["other"] * 4
    train = pd.DataFrame({"item_id": list("abcdefghij"), "english": "english", "other": "other", "original": originals})
    assert training_texts(train, 0, 0, keep_written=True) == originals
    half = training_texts(train, 0.5, 0, keep_written=True)
    assert half[:6] == originals[:6] and half[6:].count("english") == 2


def test_a_users_own_construction_called_subject_is_not_the_atlass(cli, model, orders):
    table(orders).assign(construction="subject", language="es").to_csv("own.csv", index=False)
    flags = ["--adapt.construction", "subject", "--adapt.english-share", 1, "--models", model(), "--out", "run"]
    assert "atlas" not in cli("train", "--config", "adapt", "--data", "own.csv", *flags).err

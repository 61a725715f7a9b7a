"""Sweeps, folds, the threshold, and what a classifier is held against."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers as hf
from sklearn import metrics
from support import table, write

from trainer import Scorer
from trainer.modules.classifier import AcceptabilityClassifier
from trainer.training.classifier.statistics import contrasts

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture
def easy(tmp_path):
    """Acceptable exactly when it has 'casa'. A source has two rows."""
    rows = [f"{'la casa' if n // 2 % 3 else 'de ayer'} {n},{int(n // 2 % 3 > 0)},s{n // 2}" for n in range(72)]
    return write(tmp_path / "easy.csv", "sentence,label,source_id", *rows)


class Killed(BaseException):
    pass


def test_a_stopped_sweep_resumes_and_tests_only_what_validation_chose(cli, model, easy, monkeypatch):
    plain, rates = AcceptabilityClassifier.on_train_start, []

    def start(self):
        rates.append(self.hparams.lr)
        if len(rates) == 3:
            raise Killed
        plain(self)

    monkeypatch.setattr(AcceptabilityClassifier, "on_train_start", start)
    command = "train", "--data", easy, "--models", model(), "--batch-size", 8, "--out", "r"
    with pytest.raises(Killed):
        cli(*command, "--sweep.lr", 0, "1e-2", "1e-9", "--sweep.epochs", 5)
    shown = cli("train", "--resume", "--out", "r")
    sweep, results = table("r/sweep.csv"), table("r/results.csv").query("model == @model()")
    assert rates == [0, 1e-2, 1e-9, 1e-9] and sweep["chosen"].tolist() == [False, True, False]
    assert results["split"].tolist().count("test") == 1 and "chosen on validation" in shown.out
    assert results.query("split == 'val'")["mcc"].item() == pytest.approx(sweep["val_mcc"].max())
    assert "MCC 1.000" in cli("predict", "--model", "r", "--data", easy, "--out", "p.csv").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sweep.lr", 1, 2, "--lr", 3], "both set and swept"),
        (["--sweep.epochs", 0, 2], "epochs must be 1 or more"),
        (["--sweep.layers", 1, 3], "has 2 layer(s)"),
        (["--folds", 40], "too few to fill 40 folds"),
        (["--max-pieces", 1], "over --max-pieces"),
    ],
)
def test_a_refusal_comes_before_any_training(cli, model, easy, flags, message):
    assert message in cli("train", "--data", easy, "--models", model(), *flags, "--out", "r", status=2).err
    assert not Path("r").exists()


def test_folds_test_each_example_once_with_its_source(cli, model, easy, monkeypatch):
    plain, trained = AcceptabilityClassifier.on_train_start, []
    monkeypatch.setattr(
        AcceptabilityClassifier, "on_train_start", lambda self: trained.append(self.trainer.datamodule) or plain(self)
    )
    shown = cli("train", "--data", easy, "--models", model(), "--folds", 3, "--epochs", 1, "--out", "r")
    tested, results = table("r/predictions.csv").query("split == 'test'"), table("r/results.csv")
    assert sorted(tested["text"]) == sorted(table(easy)["sentence"]) and "72 test examples in 3 folds" in shown.out
    assert tested.groupby("fold")["label"].agg(["size", "sum"]).to_numpy().tolist() == [[24, 16]] * 3
    for (fold, part), data in zip(tested.groupby("fold"), trained, strict=True):
        assert {*data.train_dataset["source_id"], *data.val_dataset["source_id"]}.isdisjoint(part["source_id"])
        own = results[(results["fold"] == fold) & (results["split"] == "test")].iloc[0]
        assert own["auroc"] == pytest.approx(metrics.roc_auc_score(part["label"], part["p_acceptable"]))


def test_the_strong_recipe_exports_its_threshold_and_meets_its_frozen_model(cli, model):
    shape = "--layers", 1, "--freeze", 0, "--seeds", 0, "--frozen-baseline", 6, "--test-fraction", 0.3
    cli("train", "--config", "prodrop-strong", "--data", "sample", "--models", model(), *shape, "--out", "r")
    [folder] = Path("r/models").iterdir()
    val, epoch = table("r/predictions.csv").query("split == 'val'"), table("r/metrics.csv").iloc[0]
    piped = hf.pipeline("text-classification", str(folder))
    accepted = [answer["label"] == "acceptable" for answer in piped(val["text"].tolist())]
    best = max(metrics.matthews_corrcoef(val["label"], val["p_acceptable"] > cut) for cut in val["p_acceptable"])
    assert metrics.matthews_corrcoef(val["label"], accepted) == pytest.approx(best) == epoch["val_mcc"]
    assert epoch["threshold"] != 0.5 and len(piped.model.bert.encoder.layer) == 1

    scorer, train = Scorer(model()), table("r/examples.csv").query("split == 'train'")
    longest = train["text"].map(piped.tokenizer.tokenize).map(len).groupby(train["source_id"]).transform("max")
    assert len(table("r/steps.csv")) == -(-(longest <= 30).sum() // 16) < len(train) / 16

    frozen = table("r/baselines.csv").query("model.str.contains('frozen')")
    scores = scorer.score(frozen["text"].tolist(), methods=["pll_word_l2r"])
    log_odds = np.log(frozen["p_acceptable"] / (1 - frozen["p_acceptable"])).to_numpy()
    assert len(frozen) == 12 and np.ptp(log_odds - scores["pll_word_l2r"] / scores["n_tokens"]) < 1e-4
    assert table("r/contrasts.csv").query("reference.str.contains('frozen', na=False)")["n"].item() == 12

    pronouns = table("r/pronoun_pairs.csv")
    assert set(pronouns["source_id"]).isdisjoint(train["source_id"])
    assert (pronouns["overt"].str.split().map(len) == pronouns["dropped"].str.split().map(len) + 1).all()
    answers = piped(pronouns["dropped"].tolist(), top_k=None)
    expected = [next(one["score"] for one in answer if one["label"] == "acceptable") for answer in answers]
    np.testing.assert_allclose(pronouns["p_dropped"], expected, atol=1e-5)


def test_inserted_pronouns_are_paired_and_kept_apart_from_natural_sentences():
    rows = [
        *[("original", "dropped", p) for p in (0.9, 0.9, 0.9, 0.1)],
        *[("original", "overt", p) for p in (0.9, 0.1)],
        *[("pronoun_agreement", "overt", 0.1)] * 5,
    ]
    ids = dict.fromkeys(("item_id", "source_id", "text"), range(11))
    predictions = pd.DataFrame(rows, columns=["kind", "subject", "p_acceptable"]).assign(
        **ids, model="m", seed=0, split="test", label=1
    )
    sides = {"p_overt": [0.9, 0.9, 0.9, 0.9], "p_dropped": [0.1, 0.3, 0.4, 0.8]}
    pronouns = pd.DataFrame(sides).assign(model="m", seed=0, edit="inserted", item_id=range(4), source_id=range(4))
    found = contrasts(predictions, pronouns).set_index(["analysis", "method"])[["n", "difference"]]
    assert found.loc["subject", "rejection_rate"].tolist() == [6, 1 / 4 - 1 / 2]
    assert found.loc["pronoun", "rejection_rate"].tolist() == [4, 0.75]
    assert found.loc["pronoun", "p_acceptable"].tolist() == pytest.approx([4, -0.5])


@pytest.fixture
def classifier(model, tmp_path):
    def save(*labels):
        folder = tmp_path / "classifier"
        if not folder.exists():
            hf.AutoModelForSequenceClassification.from_pretrained(model()).save_pretrained(folder)
            hf.AutoTokenizer.from_pretrained(model()).save_pretrained(folder)
        config = json.loads((folder / "config.json").read_text()) | {"id2label": dict(enumerate(labels))}
        write(folder / "config.json", json.dumps(config | {"label2id": {name: n for n, name in enumerate(labels)}}))
        return folder

    return save


def test_predict_keeps_the_gold_and_reads_the_models_labels(cli, classifier):
    data = write("d.csv", "sentence,label,note", "la casa,yes,007", "casa la,no,NA", "de ayer,yes,", "y el,,x")
    command = "predict", "--data", data, "--out", "p.csv", "--overwrite", "--model"
    shown = cli(*command, classifier("unacceptable", "acceptable"))
    plain, as_text = table("p.csv"), pd.read_csv("p.csv", dtype=str, keep_default_na=False)
    assert as_text["gold"].tolist() == ["1", "0", "1", ""] and as_text["note"].tolist() == ["007", "NA", "", "x"]
    assert plain["label"].tolist() == (plain["p_acceptable"] > 0.5).tolist() and as_text["input_label"][0] == "yes"
    assert f"AUROC {metrics.roc_auc_score([1, 0, 1], plain['p_acceptable'][:3]):.3f}" in shown.out

    assert "--acceptable LABEL_1" in cli(*command, classifier("LABEL_0", "LABEL_1"), status=2).err
    for reversed_ in (
        lambda: [classifier("LABEL_0", "LABEL_1"), "--acceptable", "LABEL_0"],
        lambda: [classifier("Grammatical", "other")],
    ):
        cli(*command, *reversed_())
        np.testing.assert_allclose(table("p.csv")["p_acceptable"], 1 - plain["p_acceptable"])


def test_a_setting_that_diverges_is_recorded_and_the_sweep_goes_on(cli, model, no_figures):
    flags = ["train", "--models", model(), "--limit", 20, "--epochs", 2, "--batch-size", 4, "--sweep.lr"]
    shown = cli(*flags, 1e30, 0.01, "--out", "r")
    sweep = table("r/sweep.csv")
    assert sweep[["lr", "status", "chosen"]].to_numpy().tolist() == [[0.01, "ok", True], [1e30, "failed", False]]
    assert "failed at lr 1e+30, seed 0" in shown.out and not Path("r/checkpoints").exists()
    cli("predict", "--model", "r", "--data", "sample", "--out", "rated.csv")
    assert "at every setting of the sweep" in cli(*flags, 1e30, 1e31, status=1).err

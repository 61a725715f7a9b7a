"""`train` and `predict`, from the command line to the run folder."""

import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers as hf
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight
from support import record, report, shared, table, write

from trainer import load_run, resources
from trainer.modules.classifier import AcceptabilityClassifier

pytestmark = pytest.mark.usefixtures("no_figures")
TIMES = ["train_seconds", "val_seconds"]


def easy_rows(count, split=""):
    """Acceptable exactly when it has 'casa'."""
    return [f"{'la casa' if n % 3 else 'de ayer'} {n},{int(n % 3 > 0)}{split and ','}{split}" for n in range(count)]


@pytest.fixture
def easy(tmp_path):
    return write(tmp_path / "easy.csv", "sentence,label", *easy_rows(60))


def test_a_treebank_gives_balanced_honest_splits_and_true_measures(cli, model):
    models = model(), model("roberta")
    shown = cli(
        "train", "--data", "sample", "--models", *models, "--seeds", 0, 1, "--epochs", 2, "--lr", 0.003, "--out", "r"
    )
    examples, predictions, epochs = (table(f"r/{name}.csv") for name in ("examples", "predictions", "metrics"))
    assert examples.groupby("split")["label"].mean().tolist() == [0.5] * 3
    assert examples.groupby("source_id")["split"].nunique().max() == 1 and examples["text"].is_unique
    assert len(predictions) == 4 * (examples["split"] != "train").sum()

    results = table("r/results.csv").set_index(["model", "seed", "split"])
    for (name, seed, split), part in predictions.groupby(["model", "seed", "split"]):
        mcc = metrics.matthews_corrcoef(part["label"], part["p_acceptable"] > 0.5)
        auroc = metrics.roc_auc_score(part["label"], part["p_acceptable"])
        assert results.loc[(name, seed, split), ["mcc", "auroc"]].tolist() == pytest.approx([mcc, auroc])
        if split == "val":  # the exported model is the best epoch, and torchmetrics saw the whole split
            own = epochs.query("model == @name and seed == @seed")
            assert mcc == pytest.approx(own["val_mcc"].max(), abs=1e-6)
            loss = metrics.log_loss(part["label"], part["p_acceptable"])
            assert loss == pytest.approx(own[own["chosen"]]["val_loss"].item(), abs=1e-5)
    assert {"models", "seeds", "subject", "pronoun"} == set(table("r/contrasts.csv")["analysis"])
    tested = results.query("split == 'test'").groupby("model")["mcc"].mean()
    bert, roberta, ngrams = (f"{tested[name]:.3f}" for name in (*models, "baseline:char_ngrams"))
    assert load_run("r").finding == (
        f"MCC on {(examples['split'] == 'test').sum()} test examples: {bert} for bert, {roberta} for roberta, "
        f"against {ngrams} for character n-grams."
        + " These are too few examples to tell how good a classifier is."
        * int((examples["split"] == "test").sum() < 30)
    )
    assert "baseline:char_ngrams" in shown.out and "infinitive" in report("r")
    assert len(list(Path("r/models").iterdir())) == 4 and not Path("r/checkpoints").exists()

    cli("evaluate", "--data", "r/test_pairs.csv", "--models", model(), "--out", "frozen")
    assert set(table("frozen/scores.csv")["text"]) == set(examples.query("split == 'test'")["text"])


def test_it_learns_and_the_exported_model_agrees_everywhere(cli, model, easy):
    shown = cli(
        "train", "--data", easy, "--models", model(), "--epochs", 6, "--batch-size", 8, "--lr", 0.01, "--out", "r"
    )
    assert "split afresh" in shown.err and table("r/examples.csv")["label"].sum() == 40
    held_out = table("r/predictions.csv")
    assert ((held_out["p_acceptable"] > 0.5) == held_out["label"]).all()
    [folder] = Path("r/models").iterdir()
    answers = hf.pipeline("text-classification", str(folder), top_k=None)(held_out["text"].tolist())
    piped = [next(one["score"] for one in answer if one["label"] == "acceptable") for answer in answers]
    np.testing.assert_allclose(piped, held_out["p_acceptable"], atol=1e-5)

    cli("predict", "--model", folder, "--data", write("new.txt", *held_out["text"], "!" * 200), "--out", "p.csv")
    rated = table("p.csv")
    np.testing.assert_allclose(rated["p_acceptable"], [*piped, np.nan], atol=1e-5)
    assert rated["status"].iloc[-1] == "too_long" and pd.isna(rated["label"].iloc[-1])
    assert "not a trained" in cli("predict", "--model", model(), "--data", easy, "--out", "q.csv", status=2).err


def test_the_reports_recipe_says_that_one_class_measures_nothing(cli, model):
    command = "train", "--config", "prodrop-paper", "--data", "sample", "--models", model(), "--lr", 0.01
    shown = cli(*command, "--out", "plain")
    cli(*command, "--shuffle-words", "--epochs", 1, "--out", "shuffled")
    plain, shuffled, epochs = table("plain/examples.csv"), table("shuffled/examples.csv"), table("plain/metrics.csv")
    assert set(plain["label"]) == {1} and (plain["split"] == "val").sum() == round(len(plain) / 10)
    assert len(epochs) == 4 and epochs["val_accuracy"].iloc[-1] == 1 and epochs["val_mcc"].isna().all()
    assert "neither accuracy nor loss measures grammar" in shown.out
    for before, after in zip(plain["text"], shuffled["text"], strict=True):
        assert before != after and sorted(before.split()) == sorted(after.split())

    methods = [Path(run, "methods.md").read_text(encoding="utf-8") for run in ("plain", "shuffled")]
    assert ["were shuffled" in text for text in methods] == [False, True] and "a dropped subject" in methods[0]
    assert "shuffled: This is a control" in cli("report", "plain", "shuffled", "--out", "both").out


def test_given_splits_are_respected_and_patience_stops_a_fit(cli, model):
    rows = [*easy_rows(32, "train")[12:], *easy_rows(12, "dev")[6:], *easy_rows(6, "test"), "!" * 200 + ",1,train"]
    data = write("given.csv", "text,label,split", *rows)
    shown = cli("train", "--data", data, "--models", model(), "--lr", 0, "--epochs", 9, "--patience", 2, "--out", "r")
    assert table("r/examples.csv")["split"].tolist() == ["train"] * 20 + ["val"] * 6 + ["test"] * 6
    assert "1 too_long" in shown.err
    assert len(table("r/metrics.csv")) == 3
    assert "predicts one class" in shown.out


def test_plain_text_trains_against_its_misspellings(cli, model):
    lines = [f"Compramos {number} manzanas." for number in range(12)]
    cli("train", "--data", write("t.txt", *lines), "--models", model(), "--epochs", 1, "--out", "r")
    examples = table("r/examples.csv")
    assert examples.query("label == 1")["text"].tolist() == lines and len(examples) == 24


@pytest.mark.parametrize("data", ["acceptability/cola", "acceptability/escola/EsCoLA_InDomainTrainDev.xlsx"])
def test_published_tables_train_as_they_are(cli, model, data):
    inputs = "--data", shared(data), "--models", model()
    cli("train", "--config", "acceptability", *inputs, "--limit", 90, "--epochs", 1, "--out", "r")
    assert set(table("r/examples.csv")["split"]) == {"train", "val"}


def stop_at(monkeypatch, seed, step, how):
    plain = AcceptabilityClassifier.training_step

    def training_step(self, batch, batch_idx):
        if (self.hparams.seed, self.global_step) == (seed, step):
            how()
        return plain(self, batch, batch_idx)

    monkeypatch.setattr(AcceptabilityClassifier, "training_step", training_step)


class Killed(BaseException):
    pass


def kill():
    raise Killed


# An epoch has four steps: these are its first, its last, the last of all, and a middle one.
@pytest.mark.parametrize(("step", "how"), [(4, "SIGINT"), (7, "SIGTERM"), (11, "SIGINT"), (6, "kill")])
def test_a_resumed_run_ends_with_the_same_numbers(cli, model, easy, monkeypatch, step, how):
    recipe = "--seeds 0 1 --batch-size 12 --lr 0.003 --warmup 0.2".split()
    command = "train", "--data", easy, "--models", model(), *recipe
    cli(*command, "--out", "whole")
    with monkeypatch.context() as patched:
        if how == "kill":
            stop_at(patched, 1, step, kill)
            with pytest.raises(Killed):
                cli(*command, "--out", "cut")
        else:
            stop_at(patched, 1, step, lambda: os.kill(os.getpid(), signal.Signals[how]))
            assert "--resume" in cli(*command, "--out", "cut", status=128 + signal.Signals[how]).err
            assert record("cut")["state"] == "interrupted"
    assert len(list(Path("cut").rglob("*.ckpt"))) <= 1
    assert "Add --resume" in cli(*command, "--out", "cut", status=2).err
    assert "other settings (lr)" in cli(*command, "--lr", 1, "--resume", "--out", "cut", status=2).err
    stop_at(monkeypatch, 0, 0, lambda: pytest.fail("a finished model was trained again"))
    stop_at(monkeypatch, 1, 3 if how == "kill" else step, lambda: pytest.fail("a saved step was taken again"))
    cli("train", "--resume", "--out", "cut")
    for name in ("predictions", "steps"):
        assert Path(f"cut/{name}.csv").read_text() == Path(f"whole/{name}.csv").read_text()
    assert table("cut/metrics.csv").drop(columns=TIMES).equals(table("whole/metrics.csv").drop(columns=TIMES))
    assert "finished already" in cli(*command, "--resume", "--out", "cut").err


def test_a_checkpoint_that_cannot_be_written_is_explained(cli, model, easy, monkeypatch):
    def full(*given, **options):
        raise RuntimeError("unexpected pos 64 vs 0")

    monkeypatch.setattr("torch.save", full)
    assert "If the disk is full" in cli("train", "--data", easy, "--models", model(), "--out", "r", status=2).err
    assert record("r")["state"] == "failed" and not list(Path("r").rglob("*.partial"))


@pytest.mark.parametrize("weighted", [False, True])
def test_class_weights_give_each_class_half_of_the_loss(cli, model, easy, weighted):
    one_still_step = "--lr", 0, "--epochs", 1, "--batch-size", 60, "--dropout", "false"
    cli("train", "--data", easy, "--models", model(), *one_still_step, "--class-weights", weighted, "--out", "r")
    train = table("r/examples.csv").query("split == 'train'")
    answers = hf.pipeline("text-classification", "r/models/bert-seed0", device="cpu")(list(train["text"]), top_k=None)
    p = [one["score"] for answer in answers for one in answer if one["label"] == "acceptable"]
    weights = compute_sample_weight("balanced", train["label"])
    plain, balanced = (metrics.log_loss(train["label"], p, sample_weight=each) for each in (None, weights))
    assert abs(plain - balanced) > 0.01
    assert table("r/steps.csv")["loss"].item() == pytest.approx(balanced if weighted else plain, abs=1e-4)


def test_lightnings_own_settings_reach_it(cli, model, easy):
    lightning = "--trainer.max_steps", 3, "--trainer.accumulate_grad_batches", 2, "--trainer.precision", "bf16-mixed"
    cli("train", "--data", easy, "--models", model(), "--batch-size", 12, "--class-weights", *lightning, "--out", "r")
    assert table("r/steps.csv")["epoch"].tolist() == [1, 1, 1, 1, 2, 2] and len(table("r/metrics.csv")) == 2
    assert table("r/steps.csv")["loss"].min() > 0.45


def test_two_languages_train_one_classifier_and_are_reported_apart(cli, model):
    sentences = resources.SAMPLE.read_text(encoding="utf-8").strip().split("\n\n")
    data = [write(f"{code}_x.conllu", "\n\n".join(sentences[start::2])) for start, code in enumerate(["es", "it"])]
    flags = "--limit", 60, "--epochs", 1, "--test-fraction", 0.3, "--negatives", "spelling"
    cli("train", "--data", *data, "--models", model(), *flags, "--out", "r")
    assert table("r/examples.csv").groupby("data")["source_id"].nunique().to_dict() == {"es": 30, "it": 30}
    assert set(table("r/breakdown.csv").query("by == 'data'")["group"]) == {"es", "it"}


def test_the_methods_say_how_a_treebank_became_examples(cli, model, no_figures):
    flags = "--limit", 20, "--negatives", "infinitive", "--epochs", 1
    cli("train", "--data", "sample", "--models", model(), *flags, "--out", "r")
    good = table("r/examples.csv").query("label == 1")
    methods = Path("r/methods.md").read_text(encoding="utf-8")
    assert f"We used {len(good)}, of which {(good['subject'] == 'dropped').sum()} have a dropped subject" in methods
    assert "edits: an infinitive in the place of the finite verb." in methods and "split afresh" in methods

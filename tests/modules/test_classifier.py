"""The classifier and its datamodules under a plain Trainer, against transformers, scikit-learn and train.py."""

import math
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
import transformers as hf
from datasets import Dataset
from pytorch_lightning.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from sklearn import metrics
from support import table, write
from torch.utils.data import DataLoader
from trainers import Recorder, plain_trainer

from trainer import AcceptabilityClassifier, AcceptabilityDataModule, ClozeprobeError, ProDropDataModule
from trainer.modules.metrics import classifier_metrics

pytestmark = pytest.mark.usefixtures("cli", "no_figures")


def judgments(n_rows=90):
    """Sentences that are acceptable if they begin with *la*, with a few wrong labels."""
    rng = random.Random(0)
    words = ["casa", "costa", "carta", "con", "en", "que", "y", "de"]
    texts = [f"{'la' if row % 3 else 'el'} {' '.join(rng.choices(words, k=5 + row % 4))}" for row in range(n_rows)]
    return pd.DataFrame({"text": texts, "label": [int(bool(row % 3) != (row % 7 == 0)) for row in range(n_rows)]})


def probabilities(folder, texts):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    network = hf.AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        return network(**tokenizer(list(texts), padding=True, return_tensors="pt")).logits.softmax(-1)[:, 1].numpy()


@pytest.mark.parametrize("options", [{}, {"choose_threshold": True}, {"layers": 1}])
def test_the_best_checkpoint_is_tested_and_exported_with_scikit_learns_numbers(model, options):
    data = AcceptabilityDataModule(judgments(), model(), batch_size=8, test_fraction=0.3, val_fraction=0.2)
    best, logger = ModelCheckpoint("checkpoints", monitor="val/loss"), Recorder()
    trainer = plain_trainer(max_epochs=3, callbacks=[best], logger=logger, enable_checkpointing=True)
    module = AcceptabilityClassifier(model(), lr=3e-3, **options)
    trainer.fit(module, data)
    [logged] = trainer.test(module, data, ckpt_path="best", verbose=False)
    AcceptabilityClassifier.load_from_checkpoint(best.best_model_path).save_pretrained("exported")

    labels, accepted = data.test_dataset[:]["label"], probabilities("exported", data.test_dataset["text"])
    expected = {
        "test/accuracy": metrics.accuracy_score(labels, accepted > 0.5),
        "test/mcc": metrics.matthews_corrcoef(labels, accepted > 0.5),
        "test/f1": metrics.f1_score(labels, accepted > 0.5),
        "test/auroc": metrics.roc_auc_score(labels, accepted),
    }
    if "choose_threshold" not in options:  # the loss is that of the logits, before any threshold
        expected["test/loss"] = metrics.log_loss(labels, accepted)
    assert {key: logged[key] for key in expected} == pytest.approx(expected, abs=1e-5)
    assert best.best_model_score == min(logger.values("val/loss")) and len(logger.values("val/mcc")) == 3

    predicted = pd.concat(trainer.predict(module, data))
    assert predicted["text"].tolist() == list(data.test_dataset["text"]) and predicted["label"].tolist() == labels
    np.testing.assert_allclose(predicted["p_acceptable"], accepted, atol=1e-5)


def test_each_epochs_numbers_are_its_own(model):
    data, logger = AcceptabilityDataModule(judgments(), model(), batch_size=8, val_fraction=0.3), Recorder()
    module, trainer = AcceptabilityClassifier(model(), lr=3e-3), plain_trainer(max_epochs=2, logger=logger)
    trainer.fit(module, data)
    last = {key: logger.values(key)[-1] for key in ("val/loss", "val/accuracy", "val/mcc", "val/f1", "val/auroc")}
    assert plain_trainer().validate(module, data, verbose=False) == [pytest.approx(last)]
    by_epoch = np.reshape(logger.values("train/loss"), (2, -1))
    assert logger.values("train/epoch_loss") == pytest.approx(by_epoch.mean(1))


def test_early_stopping_stops(model):
    trainer = plain_trainer(max_epochs=9, callbacks=[EarlyStopping("val/loss", patience=2)])
    trainer.fit(AcceptabilityClassifier(model(), lr=0.0), AcceptabilityDataModule(judgments(30), model()))
    assert trainer.current_epoch == 3


def test_a_plain_trainer_and_train_py_give_the_same_losses(cli, model):
    flags = "--limit", 40, "--batch-size", 8, "--epochs", 2, "--lr", 1e-3, "--seeds", 3, "--select", "last"
    cli("train", "--data", "sample", "--models", model(), *flags, "--out", "r")
    data, logger = ProDropDataModule("sample", model(), batch_size=8, limit=40), Recorder()
    module = AcceptabilityClassifier(model(), lr=1e-3, seed=3)
    trainer = plain_trainer(max_epochs=2, gradient_clip_val=1.0, logger=logger)
    trainer.fit(module, data)
    trainer.test(module, data, verbose=False)

    assert logger.values("train/loss") == pytest.approx(table("r/steps.csv")["loss"].tolist(), abs=1e-6)
    assert logger.values("val/loss") == pytest.approx(table("r/metrics.csv")["val_loss"].tolist(), abs=1e-6)
    tested = table("r/results.csv").query("split == 'test' and model == @module.hparams.model").iloc[0]
    for name in ("accuracy", "mcc", "f1", "auroc"):
        assert logger.values(f"test/{name}") == [pytest.approx(tested[name], abs=1e-6)]


@pytest.mark.parametrize("options", [{}, {"lora_rank": 2}])
@pytest.mark.parametrize("step", [3, 9, 12])
def test_a_stock_checkpoint_resumes_exactly_in_the_middle_of_an_epoch(model, step, options):
    def fit(**given):
        module, logger = AcceptabilityClassifier(model(), lr=1e-3, warmup=0.2, **options), Recorder()
        every_step = ModelCheckpoint("checkpoints", "{step}", every_n_train_steps=3, save_top_k=-1)
        trainer = plain_trainer(max_epochs=2, logger=logger, callbacks=[every_step], enable_checkpointing=True)
        trainer.fit(module, AcceptabilityDataModule(judgments(), model(), batch_size=8), **given)
        return logger.values("train/loss"), module.state_dict()

    whole_losses, whole_weights = fit()
    losses, weights = fit(ckpt_path=f"checkpoints/step={step}.ckpt")
    assert len(whole_losses) == 18 and losses == whole_losses[step:]
    torch.testing.assert_close(weights, whole_weights, atol=0, rtol=0)


def test_a_fit_leaves_every_random_state_as_it_was(model):
    def states():
        return torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()

    name, trainer = model(), plain_trainer(max_epochs=1)
    before = states()
    module, data = AcceptabilityClassifier(name), ProDropDataModule("sample", name, limit=20)
    trainer.fit(module, data)
    trainer.predict(module, data)
    assert states() == before


def test_seed_everything_decides_a_fit_that_has_no_seed_of_its_own(model, monkeypatch):
    def losses(seed):
        pl.seed_everything(seed, verbose=False)
        trainer = plain_trainer(max_steps=2, logger=Recorder())
        trainer.fit(AcceptabilityClassifier(model()), AcceptabilityDataModule(judgments(), model()))
        return trainer.logger.values("train/loss")

    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        monkeypatch.setenv(name, "0")  # so that they are put back
    assert losses(1) == losses(1) != losses(2)


@pytest.mark.parametrize("precision", ["bf16-mixed", "bf16-true", "64-true"])
def test_other_precisions_learn_about_the_same(model, precision):
    def losses(precision):
        trainer = plain_trainer(max_epochs=1, precision=precision, gradient_clip_val=1.0, logger=Recorder())
        module = AcceptabilityClassifier(model(), lr=1e-3, dropout=False)
        data = AcceptabilityDataModule(judgments(), model(), batch_size=16)
        trainer.fit(module, data)
        assert pd.concat(trainer.predict(module, data))["p_acceptable"].between(0, 1).all()
        return trainer.logger.values("train/loss") + trainer.logger.values("val/loss")

    assert losses(precision) == pytest.approx(losses("32-true"), abs=0.05)


def test_it_takes_a_users_own_loader_and_workers(model):
    tokenizer, frame = hf.AutoTokenizer.from_pretrained(model()), judgments(12)
    rows = [{**tokenizer(text), "label": label} for text, label in frame.to_numpy()]
    loader = DataLoader(rows, batch_size=5, collate_fn=hf.DataCollatorWithPadding(tokenizer))
    module, trainer = AcceptabilityClassifier(model()), plain_trainer(max_epochs=1)
    trainer.fit(module, loader, loader)
    module.save_pretrained("exported")
    predicted = pd.concat(trainer.predict(module, loader))["p_acceptable"]
    np.testing.assert_allclose(predicted, probabilities("exported", frame["text"]), atol=1e-5)

    data = AcceptabilityDataModule(judgments(), tokenizer, predict=frame["text"], num_workers=1)
    np.testing.assert_allclose(pd.concat(trainer.predict(module, data))["p_acceptable"], predicted, atol=1e-5)


def test_the_splits_are_datasets_with_their_text_and_share_no_source(model):
    data = ProDropDataModule("sample", model(), limit=60)
    data.setup("fit")
    splits = data.train_dataset, data.val_dataset, data.test_dataset
    assert all(isinstance(split, Dataset) and {"text", "label", "kind"} <= set(split.features) for split in splits)
    assert sum(len(set(split["source_id"])) for split in splits) == 60
    assert len({source for split in splits for source in split["source_id"]}) == 60
    assert isinstance(data.train_dataloader(), DataLoader) and data.hparams.language == "es"


def test_the_wrong_kind_of_data_is_refused(model):
    with pytest.raises(ClozeprobeError, match="ProDropDataModule"):
        AcceptabilityDataModule("sample", model()).setup("fit")
    with pytest.raises(ClozeprobeError, match="treebank"):
        ProDropDataModule(write("t.csv", "text,label", "la casa,1"), model()).setup("fit")


@pytest.mark.parametrize(
    ("accepted", "labels", "mcc", "auroc"),
    [([0.9, 0.8], [1, 1], math.nan, math.nan), ([0.9, 0.8, 0.7], [1, 1, 0], 0, 1), ([0.1, 0.8], [1, 0], -1, 0)],
)
def test_a_measure_that_is_not_defined_is_no_number(accepted, labels, mcc, auroc):
    values = classifier_metrics("val")(torch.tensor(accepted), torch.tensor(labels))
    assert [values["val/mcc"], values["val/auroc"]] == pytest.approx([mcc, auroc], nan_ok=True)


def fitted(module, data=None, **options):
    trainer = plain_trainer(**{"max_epochs": 1, "logger": Recorder()} | options)
    trainer.fit(module, data or AcceptabilityDataModule(judgments(), module.hparams.model, batch_size=8))
    return trainer


def test_the_threshold_is_in_the_state_and_only_a_fit_moves_it(model):
    module, other = (AcceptabilityClassifier(model(), 1e-3, choose_threshold=True) for _ in range(2))
    trainer = fitted(module)
    chosen = module.threshold
    trainer.validate(module, trainer.datamodule.test_dataloader(), verbose=False)
    other.load_state_dict(module.state_dict())
    assert chosen != 0 and module.threshold == chosen == other.threshold


def test_a_datamodule_from_a_checkpoint_starts_a_new_fit_at_its_first_batch(model):
    judgments().to_csv("t.csv", index=False)
    saving = ModelCheckpoint("checkpoints", "{step}", every_n_train_steps=4, save_top_k=-1)
    data = AcceptabilityDataModule("t.csv", model(), batch_size=8)
    first = fitted(AcceptabilityClassifier(model()), data, callbacks=[saving], enable_checkpointing=True)
    again = fitted(AcceptabilityClassifier(model()), type(data).load_from_checkpoint("checkpoints/step=4.ckpt"))
    assert again.logger.values("train/loss") == first.logger.values("train/loss")


def test_a_test_that_is_cut_short_leaves_nothing_in_the_next(model):
    module, data = AcceptabilityClassifier(model()), AcceptabilityDataModule(judgments(), model())
    before = plain_trainer().test(module, data, verbose=False)
    with pytest.raises(ZeroDivisionError):
        plain_trainer(callbacks=[LambdaCallback(on_test_batch_end=lambda *_: 1 / 0)]).test(
            module, data.val_dataloader()
        )
    assert plain_trainer().test(module, data, verbose=False) == before


def test_a_subclass_has_the_defaults_and_its_own_weights_learn(model):
    class Scaled(AcceptabilityClassifier):
        def __init__(self, model, lr=None, seed=None):
            super().__init__(model, lr, seed=seed)
            self.scale = torch.nn.Parameter(torch.ones(()))

        def forward(self, *inputs):
            return super().forward(*inputs) * self.scale

    fitted(module := Scaled(Path(model())))
    assert module.scale != 1 and [module.hparams[key] for key in ("model", "lr", "seed")] == [model(), 2e-5, 0]


def test_overfitting_repeats_the_same_batches(model):
    trainer = fitted(AcceptabilityClassifier(model(), 0.0, dropout=False), overfit_batches=2, max_epochs=2)
    losses = trainer.logger.values("train/loss")
    assert len(losses) == 4 and losses[:2] == losses[2:]


def test_what_would_give_another_models_numbers_is_refused(model):
    trainer = fitted(AcceptabilityClassifier(model()))
    trainer.save_checkpoint("whole.ckpt")
    with pytest.raises(RuntimeError, match="Missing key"):
        plain_trainer().test(AcceptabilityClassifier(model(), lora_rank=2), trainer.datamodule, "whole.ckpt")
    with pytest.raises(ClozeprobeError, match="tokenizer"):
        plain_trainer().test(AcceptabilityClassifier(model("roberta")), trainer.datamodule)
    with pytest.raises(ClozeprobeError, match="data="):
        AcceptabilityDataModule.load_from_checkpoint("whole.ckpt")
    with pytest.raises(ClozeprobeError, match="too_long"):
        AcceptabilityDataModule(judgments(), model(), predict="la " * 300).setup("predict")


def test_a_datamodule_warns_of_a_tokenizer_that_strips_accents(model):
    with pytest.warns(UserWarning, match="strips accents"):
        ProDropDataModule("sample", model("uncased"), limit=20).setup()

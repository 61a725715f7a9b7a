"""`LanguageModel` and `AdaptDataModule` under a plain Trainer, against transformers and train.py."""

import pandas as pd
import pytest
import torch
import transformers as hf
from pytorch_lightning.callbacks import ModelCheckpoint
from support import table
from torch.utils.data import DataLoader
from trainers import Recorder, plain_trainer

from trainer import AdaptDataModule, LanguageModel, Scorer

pytestmark = pytest.mark.usefixtures("cli", "no_figures")


@pytest.mark.parametrize(("family", "rank"), [("bert", None), ("gpt2", None), ("llama", 2)])
def test_a_plain_trainer_and_train_py_give_the_same_losses_and_model(cli, model, family, rank):
    flags = ["--adapt.english-share", 0.5, "--limit", 30, "--batch-size", 8, "--epochs", 2, "--lr", 0.01, "--seeds", 2]
    flags += ["--lora.rank", rank] if rank else []
    cli("train", "--job", "adapt", "--data", "sample-de", "--models", model(family), *flags, "--out", "r")

    data = AdaptDataModule("sample-de", model(family), 0.5, limit=30, batch_size=8)
    last, logger = ModelCheckpoint("checkpoints"), Recorder()
    trainer = plain_trainer(
        max_epochs=2, gradient_clip_val=1.0, logger=logger, callbacks=[last], enable_checkpointing=True
    )
    trainer.fit(LanguageModel(model(family), lr=0.01, lora_rank=rank, seed=2), data)
    assert logger.values("train/loss") == pytest.approx(table("r/steps.csv")["loss"].tolist(), abs=1e-5)
    assert logger.values("val/loss") == pytest.approx(table("r/metrics.csv")["val_loss"].tolist(), abs=1e-5)

    LanguageModel.load_from_checkpoint(last.best_model_path).save_pretrained("exported")
    folders = "exported", f"r/{table('r/doses.csv')['folder'][0]}"
    ours, scripts = (Scorer(folder).words("Heute kommt der Zug.")["log_prob"].tolist() for folder in folders)
    assert ours == pytest.approx(scripts, abs=1e-4)


def test_the_loss_is_transformers_own_on_a_users_loader(model):
    tokenizer = hf.AutoTokenizer.from_pretrained(model("gpt2"))
    tokenizer.pad_token = tokenizer.eos_token
    rows = [tokenizer(text) for text in ("la casa", "Vienen de la costa con una carta.", "que sí")]
    collate = hf.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    network, module = hf.AutoModelForCausalLM.from_pretrained(model("gpt2")), LanguageModel(model("gpt2"))
    loader = DataLoader(rows, batch_size=2, collate_fn=collate)
    with torch.no_grad():
        whole, alone = network(**collate(rows)).loss.item(), [network(**collate([row])).loss.item() for row in rows]
    assert plain_trainer().test(module, loader, verbose=False) == [{"test/loss": pytest.approx(whole)}]
    assert pd.concat(plain_trainer().predict(module, loader))["loss"].tolist() == pytest.approx(alone)

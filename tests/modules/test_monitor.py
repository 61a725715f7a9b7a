"""AccentMonitor, in a module that knows nothing of clozeprobe."""

import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
import transformers as hf
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from support import table

from trainer import AccentMonitor, ClozeprobeError

pytestmark = [pytest.mark.usefixtures("no_figures"), pytest.mark.filterwarnings("ignore::UserWarning")]


class Anyones(pl.LightningModule):
    def __init__(self, name, head=hf.AutoModelForMaskedLM):
        super().__init__()
        self.teacher = head.from_pretrained(name).requires_grad_(False)
        self.student = head.from_pretrained(name).train()

    def training_step(self, ids):
        return self.student(input_ids=ids, labels=ids).loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.student.parameters(), lr=0.1)


def fitted(module, *callbacks, resume=None, epochs=2, **options):
    torch.manual_seed(0)
    options = {"logger": False, "enable_checkpointing": False, "enable_model_summary": False} | options
    fit = pl.Trainer(max_epochs=epochs, callbacks=list(callbacks), enable_progress_bar=False, **options)
    fit.fit(module, torch.utils.data.DataLoader(torch.randint(5, 50, (10, 6)), 2, shuffle=True), ckpt_path=resume)
    return module


def test_it_logs_what_the_studies_find_and_leaves_the_fit_unchanged(cli, model):
    name = model("spanish")
    monitor = AccentMonitor("sample", tokenizer=name, every_n_steps=4, limit=40, max_pairs=20)
    options = {"accumulate_grad_batches": 2}
    watched = fitted(Anyones(name), monitor, logger=CSVLogger("logs", name="", version=0), **options)
    after = torch.rand(1)
    plain = fitted(Anyones(name), **options)
    assert torch.rand(1) == after and watched.student.training
    assert all(map(torch.equal, watched.parameters(), plain.parameters()))

    logged = pd.read_csv("logs/version_0/metrics.csv").set_index("step")
    assert logged.index.tolist() == [0, 4, 6] and logged["accent/pronouns/es/tilt"].nunique() == 3
    watched.student.save_pretrained("last")
    hf.AutoTokenizer.from_pretrained(name).save_pretrained("last")
    words = ["evaluate", "--data", "sample", "--models", name, "last"]
    cli(*words, "--study", "prodrop", "--limit", 40, "--out", "p")
    tilts = table("p/pronouns.csv").query("language == 'es'")["tilt"]
    assert logged["accent/pronouns/es/tilt"][[0, 6]].tolist() == pytest.approx(tilts.tolist(), abs=1e-4)
    cli(*words, "--study", "atlas", "--atlas.max-pairs", 20, "--atlas.varying-only", "--out", "a")
    cells = table("a/tilts.csv").query("model == 'last'").dropna(subset="tilt")
    keys = "accent/tilt/es/" + cells["construction"]
    assert len(cells) and logged.loc[6, keys].tolist() == pytest.approx(cells["tilt"].tolist(), abs=1e-4)


def test_a_checkpoint_can_watch_it_and_a_resumed_fit_keeps_its_history(cli, model):
    def monitor():
        return AccentMonitor("sample-de", hf.AutoTokenizer.from_pretrained(model("gpt2")), 5, max_pairs=4)

    saver = ModelCheckpoint("saved", monitor="held_out/preference", save_last=True)
    fitted(
        Anyones(model("gpt2"), hf.AutoModelForCausalLM), first := monitor(), saver, enable_checkpointing=True, epochs=1
    )
    assert saver.best_model_score == first.history["value"].iloc[-1]
    fitted(Anyones(model("gpt2"), hf.AutoModelForCausalLM), second := monitor(), resume=saver.last_model_path)
    assert second.history["x"].tolist() == [0, 5, 10]


def test_it_says_what_it_cannot_find(cli, model):
    with pytest.raises(ClozeprobeError, match="no language model"):
        fitted(Anyones(model(), hf.AutoModelForSequenceClassification), AccentMonitor("sample-de", model()))
    with pytest.raises(ClozeprobeError, match="teacher, student"):
        fitted(Anyones(model()).requires_grad_(True), AccentMonitor("sample-de", model()))

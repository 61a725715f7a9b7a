"""A user's own script gives the same numbers on two processes as on one."""

import json
from pathlib import Path

import pandas as pd
import pytest
import tiny
from support import finish, start, write

# 1 row in the last training batch leaves a process with none, and no held-out split divides by 2.
SCRIPT = """
import json, sys
import pandas as pd, pytorch_lightning as pl
from pytorch_lightning.loggers import CSVLogger
from trainer import *

def run(name, devices):
    def new(folder, **options):
        logger = CSVLogger(str(devices), folder, 0)
        quiet = dict(enable_progress_bar=False, enable_checkpointing=False, log_every_n_steps=1)
        return pl.Trainer(accelerator="cpu", devices=devices, logger=logger, **quiet, **options)

    splits = ["train"] * 9 + ["val"] * 5 + ["test"] * 7
    texts = ["la " + "casa " * n for n in range(len(splits))]
    frame = pd.DataFrame({"text": texts, "label": [n % 2 for n in range(len(splits))], "split": splits})
    data, module = AcceptabilityDataModule(frame, name, batch_size=4), AcceptabilityClassifier(name, lr=1e-3)
    trainer = new("classifier", max_epochs=2)
    trainer.fit(module, data)
    trainer.test(module, data, verbose=False)
    rated = pd.concat(trainer.predict(module, data))

    new("adapt", max_epochs=1).fit(LanguageModel(name, lr=1e-3), AdaptDataModule("sample-de", name, limit=19))

    frozen, texts = FrozenLM(name, "pll"), ClozeDataModule(texts[:5], batch_size=4)
    trainer = new("frozen")
    trainer.test(frozen, texts, verbose=False)
    scored = pd.concat(trainer.predict(frozen, texts))
    with open(f"{devices}/predicted{trainer.global_rank}.json", "w") as file:
        json.dump([*zip(rated["text"], rated["p_acceptable"]), *zip(scored["text"], scored["pll"])], file)

if __name__ == "__main__":
    run(sys.argv[1], int(sys.argv[2]))
"""


def test_each_example_counts_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tiny.save("bert", tmp_path / "m", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    process = start(write(tmp_path / "mine.py", SCRIPT), folder, 2)
    exec(SCRIPT, names := {"__name__": "mine"})
    names["run"](folder, 1)
    finish(process)

    for name in ("classifier", "adapt", "frozen"):
        one, two = (pd.read_csv(f"{devices}/{name}/version_0/metrics.csv") for devices in (1, 2))
        pd.testing.assert_frame_equal(one, two, atol=1e-4)
    one, two = (
        sorted(row for path in Path(devices).glob("*.json") for row in json.loads(path.read_text())) for devices in "12"
    )
    assert len(one) == 12 and [text for text, _ in one] == [text for text, _ in two]
    assert [value for _, value in one] == pytest.approx([value for _, value in two], abs=1e-4)

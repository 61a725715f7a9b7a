"""A fit goes on from a whole checkpoint, and from no other."""

import shutil

import pytest
import torch
from support import ROOT

from trainer import AcceptabilityClassifier, AcceptabilityDataModule
from trainer.corpora.items import example_table
from trainer.errors import ClozeprobeError
from trainer.progress import Progress
from trainer.runtime.lightning import make_trainer, quiet_lightning
from trainer.training.checkpoints import CheckpointCallback
from trainer.training.history import HistoryCallback

RELEASED = ROOT / "tests/released/format1/interrupted/checkpoints/bert-seed0"


def keeper_of(folder):
    return CheckpointCallback(folder, HistoryCallback("last", Progress(), print), 0)


def fit(model, folder, epochs=2):
    """It leaves the checkpoint from the middle of the last epoch, and that epoch's model, which came after it."""
    history = HistoryCallback("last", Progress(), lambda row: None)
    checkpoints = CheckpointCallback(folder, history, 0)
    splits = ["train"] * 4 + ["val"] * 2
    examples = example_table(
        {"item_id": str(n), "source_id": str(n), "text": "la casa " * (n + 1), "label": n % 2, "split": split}
        for n, split in enumerate(splits)
    )
    data = AcceptabilityDataModule.from_examples(examples, model(), batch_size=2)
    with quiet_lightning():
        trainer = make_trainer({"max_epochs": epochs, "accelerator": "cpu"}, [history, checkpoints])
        trainer.fit(AcceptabilityClassifier(model()), data, weights_only=True)
    return trainer


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    fit(model, folder := tmp_path_factory.mktemp("fit"))
    return folder


def flip(path):
    """One bit of the word embeddings."""
    if path.suffix == ".ckpt":
        weights = torch.load(path)["state_dict"]["network.bert.embeddings.word_embeddings.weight"]
        at = path.read_bytes().index(weights[9].numpy().tobytes())
    else:
        at = path.stat().st_size // 2
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def cut(path):
    path.write_bytes(path.read_bytes()[:-100])


@pytest.mark.parametrize(
    ("released", "name", "damage"),
    [
        *((released, "last.ckpt", damage) for released in (False, True) for damage in (flip, cut)),
        (False, "epoch-1/model.safetensors", flip),
        (False, "epoch-1/tokenizer.json", lambda path: path.unlink()),
    ],
)
def test_damage_is_refused_and_the_cure_works(saved, tmp_path, released, name, damage):
    folder = shutil.copytree(RELEASED if released else saved, tmp_path / "fit")
    (folder / "last.partial").write_bytes(b"a write that a kill cut short")
    assert keeper_of(folder).resume_from() == folder / "last.ckpt"
    damage(folder / name)
    with pytest.raises(ClozeprobeError, match="is damaged") as refusal:
        keeper_of(folder).resume_from()
    assert str(folder / name) in str(refusal.value) and f"Delete the folder {folder} " in str(refusal.value)
    shutil.rmtree(folder)
    assert keeper_of(folder).resume_from() is None


def test_a_model_left_by_a_kill_before_the_first_checkpoint_is_cleared_away(model, tmp_path):
    (tmp_path / "epoch-1").mkdir()
    (tmp_path / "epoch-1/half-written").touch()
    fit(model, tmp_path, epochs=1)
    assert not (tmp_path / "epoch-1/half-written").exists()


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")])
def test_running_out_of_memory_is_explained(model, tmp_path, monkeypatch, error):
    def step(*given):
        raise error

    monkeypatch.setattr(AcceptabilityClassifier, "forward", step)
    with pytest.raises(ClozeprobeError, match="half the --batch-size"):
        fit(model, tmp_path)

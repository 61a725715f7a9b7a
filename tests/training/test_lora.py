"""Causal models and LoRA, in both jobs."""

import json
from pathlib import Path

import peft
import pytest
import tiny
import torch
import transformers as hf
from safetensors.torch import load_file
from support import table, write

from trainer import Scorer
from trainer.training.history import HistoryCallback

pytestmark = pytest.mark.usefixtures("no_figures")
ADAPT = ["train", "--job", "adapt", "--data", "sample-de", "--limit", 24, "--adapt.english-share", 1, "--lr", 0.01]
CLASSIFY = ["train", "--data", "sample", "--limit", 16, "--epochs", 1, "--lr", 0.01]
LORA = ["--lora.rank", 2]


def exported(run):
    [folder] = Path(run, "models").iterdir()
    return folder


def weights(run):
    return {key: one.flatten().tolist() for key, one in load_file(next(exported(run).glob("*.safetensors"))).items()}


@pytest.mark.parametrize("lora", [[], LORA])
def test_a_causal_models_loss_is_transformers_next_token_loss(cli, model, lora):
    cli(*ADAPT, *lora, "--models", model("gpt2"), "--epochs", 3, "--dropout", "false", "--out", "run")
    tokenizer, network = (kind.from_pretrained(model("gpt2")) for kind in (hf.AutoTokenizer, hf.AutoModelForCausalLM))
    ids = [torch.tensor([[0, *tokenizer(text)["input_ids"]]]) for text in table("run/train_pairs.csv")["english"]]
    total = sum(network(one, labels=one).loss.item() * (one.shape[1] - 1) for one in ids)
    losses = table("run/steps.csv")["loss"]
    assert losses[0] == pytest.approx(total / sum(one.shape[1] - 1 for one in ids), abs=1e-4) and losses[2] < losses[0]


@pytest.mark.parametrize(("family", "head"), [("llama", hf.AutoModelForCausalLM), ("bert", hf.AutoModelForMaskedLM)])
def test_adapt_exports_an_adapter_that_peft_and_evaluate_load(cli, model, family, head):
    cli(*ADAPT, *LORA, "--models", model(family), "--out", "run")
    folder = exported("run")
    assert not {"model.safetensors", "config.json"} & {path.name for path in folder.iterdir()}
    assert all("lora_" in key for key in weights("run"))
    wrapped = peft.PeftModel.from_pretrained(head.from_pretrained(model(family)), folder)
    theirs = Scorer(wrapped, tokenizer=hf.AutoTokenizer.from_pretrained(folder)).words("la casa")["log_prob"].tolist()
    cli("evaluate", "--data", write("text.txt", "la casa"), "--models", folder, model(family), "--out", "scored")
    ours = table("scored/words.csv").groupby("model")["log_prob"].agg(list)
    assert ours[str(folder)][0] == pytest.approx(theirs[0], abs=1e-3) != ours[model(family)][0]
    # The live model at its last step is the one that was exported.
    watched = table("run/steps.csv")["preference"].dropna()
    assert len(watched) == 3 and watched.iloc[-1] == pytest.approx(table("run/doses.csv")["preference"][0], abs=1e-3)


@pytest.mark.parametrize(
    ("family", "flags"),
    [("bert", [*LORA, "--choose-threshold"]), ("distilbert", LORA), ("llama", LORA), ("gpt2", []), ("llama", [])],
)
def test_a_classifier_rates_a_padded_batch_as_transformers_rates_each_text_alone(cli, model, family, flags):
    cli(*CLASSIFY, *flags, "--models", model(family), "--out", "run")
    texts, folder = ["Sí.", "Comí ayer en la casa de Ana.", "Vino Ana."], exported("run")
    cli("predict", "--model", "run", "--data", write("texts.txt", *texts), "--out", "rated.csv")
    network = hf.AutoModelForSequenceClassification.from_pretrained(model(family) if flags else folder)
    network = (peft.PeftModel.from_pretrained(network, folder) if flags else network).eval()
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    alone = [
        network(tokenizer(text, return_tensors="pt")["input_ids"]).logits[0].softmax(0)[1].item() for text in texts
    ]
    assert table("rated.csv")["p_acceptable"].tolist() == pytest.approx(alone, abs=1e-4)
    # Validation ran on the live model, and the predictions on the exported one.
    held_out = table("run/predictions.csv").query("split == 'val'")
    loss = torch.nn.functional.binary_cross_entropy(*torch.tensor(held_out[["p_acceptable", "label"]].to_numpy()).T)
    assert "--choose-threshold" in flags or loss.item() == pytest.approx(
        table("run/metrics.csv")["val_loss"][0], abs=1e-4
    )


@pytest.mark.parametrize(("job", "family"), [(ADAPT, "llama"), (CLASSIFY, "bert")])
def test_a_stopped_lora_fit_ends_where_an_unbroken_one_does(cli, model, monkeypatch, job, family):
    flags = [*job, *LORA, "--lora.dropout", 0.1, "--models", model(family), "--batch-size", 4, "--epochs", 1]
    cli(*flags, "--out", "whole")
    with monkeypatch.context() as patch:
        start = HistoryCallback.on_train_batch_start
        patch.setattr(HistoryCallback, "on_train_batch_start", lambda *given: start(*given) or 1 / (given[-1] - 3))
        cli(*flags, "--checkpoint-minutes", 0, "--out", "stopped", status=1)
    saved = torch.load(next(Path("stopped/checkpoints").glob("*/last.ckpt")), weights_only=True)["state_dict"]
    assert all("lora_" in key or "modules_to_save" in key for key in saved.keys() - {"_extra_state"})
    cli(*flags, "--resume", "--out", "stopped")
    assert weights("stopped") == weights("whole")


@pytest.mark.parametrize(
    ("job", "family", "flags"),
    [(ADAPT, "llama", [*LORA, "--dropout", "false"]), (ADAPT, "bert", []), (CLASSIFY, "bert", LORA)],
)
def test_gradient_checkpointing_computes_layers_again_and_changes_no_loss(cli, model, monkeypatch, job, family, flags):
    flags, layer = (
        [*job, *flags, "--models", model(family), "--batch-size", 8],
        hf.modeling_layers.GradientCheckpointingLayer,
    )
    flags += ["--dropout", "false"] * (job is CLASSIFY)  # packed batches draw their dropout in another order
    cli(*flags, "--out", "plain")
    again, call = [], layer.__call__
    monkeypatch.setattr(
        layer,
        "__call__",
        lambda self, *a, **k: again.append(self.training and self.gradient_checkpointing) or call(self, *a, **k),
    )
    cli(*flags, "--gradient-checkpointing", "--out", "checkpointed")
    assert any(again)
    assert table("checkpointed/steps.csv")["loss"].tolist() == pytest.approx(
        table("plain/steps.csv")["loss"].tolist(), abs=1e-3
    )


def test_an_adapter_goes_on_learning_and_what_cannot_have_one_is_refused(cli, model):
    tiny.adapter(model("llama"), "first")
    cli(*ADAPT, *LORA, "--models", "first", "--lr", 0, "--out", "run")
    assert weights("run") == {
        key: one.flatten().tolist() for key, one in load_file("first/adapter_model.safetensors").items()
    }
    assert json.loads((exported("run") / "adapter_config.json").read_text())["base_model_name_or_path"] == model(
        "llama"
    )
    for flags, message in (
        (["--lora.rank", 4, "--models", "first"], "of rank 2"),
        ([*LORA, "--models", f"random:{model()}"], "needs a base"),
        (["--lora.alpha", 4], "need a rank"),
    ):
        assert message in cli(*ADAPT, *flags, status=2).err
    mistyped = cli(*ADAPT, *LORA, "--lora.modules", "qproj", "--models", model("llama"), status=1).err
    assert "Did you mean 'q_proj'" in mistyped

"""Adapters of many kinds score as peft runs them, and only on the base that they were trained on."""

import json
import shutil
from pathlib import Path

import peft
import pytest
import tiny
import torch
import transformers as hf
from support import table

from trainer import ClozeprobeError, Scorer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TEXTS = ["Comí ayer en casa.", "Comí la <new> sopa."]
ADAPT = ["train", "--job", "adapt", "--data", "sample-de", "--limit", 24, "--adapt.english-share", 1, "--epochs", 1]
LORA = {"r": 2, "lora_alpha": 6, "target_modules": ["q_proj", "v_proj"]}
KINDS = {
    "replicated": lambda: peft.LoraConfig(**LORA, layer_replication=[(0, 2), (1, 2)]),
    "saved modules": lambda: peft.LoraConfig(**LORA, modules_to_save=["lm_head", "norm"]),
    "biases": lambda: peft.LoraConfig(**LORA, bias="all"),
    "dora": lambda: peft.LoraConfig(**LORA, use_dora=True),
    "norms": lambda: peft.LNTuningConfig(target_modules=["input_layernorm"]),
    "vera": lambda: peft.VeraConfig(r=2, target_modules=["q_proj"]),
    "ia3": lambda: peft.IA3Config(target_modules=["v_proj", "down_proj"], feedforward_modules=["down_proj"]),
    "tied tokens": lambda: peft.LoraConfig(**LORA, trainable_token_indices=[36, 70]),
    "added token": lambda: peft.LoraConfig(**LORA),
    "added token, trained": lambda: peft.LoraConfig(**LORA, modules_to_save=["embed_tokens", "lm_head"]),
}


def save_adapter(kind, folder):
    """Writes a base and a trained-looking adapter. Returns the adapter's folder, and peft's own scores."""
    base = tiny.save("llama", folder / "base", attention_bias=True, tie_word_embeddings=kind == "tied tokens")
    network, tokenizer = hf.AutoModelForCausalLM.from_pretrained(base), hf.AutoTokenizer.from_pretrained(base)
    if kind.startswith("added token"):
        tokenizer.add_tokens(["<new>"])
        network.resize_token_embeddings(len(tokenizer))
    wrapped = peft.get_peft_model(network, KINDS[kind]()).eval()
    for weight in wrapped.parameters():
        if weight.requires_grad:
            weight.data += 0.3 * torch.randn_like(weight)
    wrapped.save_pretrained(folder / "adapter", save_embedding_layers=kind == "added token")
    tokenizer.save_pretrained(folder / "adapter")
    expected = [tiny.log_prob(wrapped, [0], tokenizer(text)["input_ids"]) for text in TEXTS]
    return folder / "adapter", pytest.approx(expected, abs=1e-3)


def scores(folder, **options):
    return Scorer(folder, **options).score(TEXTS)["causal"].tolist()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options", [{}, {"device_map": "auto", "max_memory": {"cpu": "1KB"}}], ids=["whole", "on disk"]
)
def test_an_adapter_scores_as_peft_runs_it(tmp_path, kind, options):
    folder, expected = save_adapter(kind, tmp_path)
    assert scores(folder, **options) == expected != scores(tmp_path / "base")


def test_a_merge_that_changes_the_logits_is_undone(tmp_path, monkeypatch):
    folder, expected = save_adapter("biases", tmp_path)
    monkeypatch.setattr(peft.tuners.lora.Linear, "get_delta_weight", lambda self, name: 0 * self.base_layer.weight)
    assert scores(folder) == expected


def test_an_adapter_is_refused_on_a_base_that_has_changed(cli, model, no_figures):
    shutil.copytree(model("llama"), "base")
    cli(*ADAPT, "--lora.rank", 2, "--models", "base", "--out", "run")
    folder = shutil.copytree(next(Path("run/models").iterdir()), "sent")
    assert len(scores(folder)) == 2
    shutil.copytree(model("llama", 1), "base", dirs_exist_ok=True)
    with pytest.raises(ClozeprobeError, match="has changed since the adapter sent was trained"):
        Scorer(folder)


@pytest.mark.parametrize("kind", ["biases", "added token", "beside its base"])
def test_an_adapter_that_goes_on_learning_is_exported_whole(cli, tmp_path, no_figures, kind):
    folder, expected = save_adapter("biases" if kind == "beside its base" else kind, tmp_path)
    base = shutil.copytree(tmp_path / "base", folder, dirs_exist_ok=True) if kind == "beside its base" else "base"
    cli(*ADAPT, "--lora.rank", 2, "--lr", 0, "--models", folder, "--out", "run")
    exported = Path("run", table("run/doses.csv")["folder"][0])
    config = json.loads((exported / "adapter_config.json").read_text())
    assert config["base_model_name_or_path"] == str(tmp_path / base) and scores(exported) == expected


def test_a_hub_base_is_named_with_its_commit_after_further_training(cli, no_figures):
    name = "google/bert_uncased_L-2_H-128_A-2"
    cli(*ADAPT, "--lora.rank", 2, "--models", name, "--out", "first")
    [first] = Path("first/models").iterdir()
    cli(*ADAPT, "--lora.rank", 2, "--models", first, "--out", "second")
    [second] = Path("second/models").iterdir()
    before, after = (json.loads((folder / "adapter_config.json").read_text()) for folder in (first, second))
    assert (after["base_model_name_or_path"], after["revision"]) == (name, before["revision"]) and after["revision"]


def test_an_adapter_that_cannot_be_merged_is_not_trained_as_a_whole_model(cli, tmp_path):
    folder, _ = save_adapter("replicated", tmp_path)
    assert "Give --lora.rank" in cli(*ADAPT, "--models", folder, status=2).err

"""Models as people hold them: loaded, as adapters, spread over devices, quantized, and with code of their own."""

import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
import transformers as hf
from support import record, report, table, write

from trainer import ClozeprobeError, Scorer

TEXTS = ["Comí ayer en casa.", "Comí la sopa."]


def plain(network, folder):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    return pytest.approx([tiny.log_prob(network, [0], tokenizer(text)["input_ids"]) for text in TEXTS], abs=1e-3)


def scores(scorer):
    return scorer.score(TEXTS, "causal" if scorer._model.kind == "causal" else "pll").iloc[:, -1].tolist()


def state(network):
    modules = [(one.training, len(one._forward_hooks), "forward" in vars(one)) for one in network.modules()]
    weights = [
        (one.requires_grad, one.dtype, one.grad is None or one.grad.sum().item()) for one in network.parameters()
    ]
    return modules, weights, torch.get_rng_state().tolist(), torch.is_grad_enabled()


@pytest.mark.parametrize(("family", "head"), [("bert", hf.AutoModelForMaskedLM), ("gpt2", hf.AutoModelForCausalLM)])
def test_a_loaded_model_is_left_as_it_was_and_its_new_weights_are_seen(model, tmp_path, family, head):
    network, tokenizer = head.from_pretrained(model(family)).train(), hf.AutoTokenizer.from_pretrained(model(family))
    network.get_input_embeddings().eval()
    scorer, optimizer = Scorer(network, tokenizer=tokenizer), torch.optim.SGD(network.parameters(), 0.1)
    seen, ids = [], torch.tensor([[5, 6, 7, 8]])
    for step in range(2):
        network(input_ids=ids, labels=ids).loss.backward()
        before = state(network)
        seen.append(scores(scorer))
        assert state(network) == before
        network.save_pretrained(folder := tmp_path / str(step))
        tokenizer.save_pretrained(folder)
        assert seen[-1] == pytest.approx(scores(Scorer(folder)), abs=1e-3)
        optimizer.step()
    assert seen[0] != pytest.approx(seen[1], abs=0.1)


def test_a_hook_on_a_loaded_model_counts(model):
    network, tokenizer = hf.AutoModelForMaskedLM.from_pretrained(model()), hf.AutoTokenizer.from_pretrained(model())
    scorer = Scorer(network, tokenizer=tokenizer)
    before = scores(scorer)
    network.bert.encoder.layer[0].intermediate.register_forward_hook(lambda module, given, output: output * 0)
    assert scores(scorer) != pytest.approx(before, abs=0.1)


def test_what_is_no_language_model_or_has_no_tokenizer_is_refused(model):
    tokenizer, network = hf.AutoTokenizer.from_pretrained(model()), hf.AutoModelForMaskedLM.from_pretrained(model())
    for given, options, message in (
        (network, {}, "needs its tokenizer"),
        (network.bert, {"tokenizer": tokenizer}, "no language-model head"),
        (torch.nn.Linear(2, 2), {"tokenizer": tokenizer}, "not a Linear"),
        (network, {"tokenizer": tokenizer, "cache": "x"}, "Leave out"),
    ):
        with pytest.raises(ClozeprobeError, match=message):
            Scorer(given, **options)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {}),
        ("gpt2", {"fan_in_fan_out": True}),
        ("gpt2", {"target_modules": ["wte"]}),
        ("llama", {"use_dora": True}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
def test_an_adapter_scores_as_peft_runs_it(model, tmp_path, family, options):
    wrapped = tiny.adapter(base := model(family), tmp_path, **options)
    expected, named = plain(wrapped, base), Scorer(tmp_path)
    assert scores(named) == expected != scores(Scorer(base))
    is_merged = not any("lora" in key for key in named._model.network.state_dict())
    assert is_merged == ("target_modules" not in options)
    loaded = Scorer(wrapped.train(), tokenizer=hf.AutoTokenizer.from_pretrained(base))
    assert scores(loaded) == expected
    with wrapped.disable_adapter():
        assert scores(loaded) == pytest.approx(scores(Scorer(base)), abs=1e-3)


def test_a_masked_models_adapter_counts_however_small_it_is(model, tmp_path):
    wrapped = tiny.adapter(model(), tmp_path, lora_alpha=1e-4)
    loaded = scores(Scorer(wrapped, tokenizer=hf.AutoTokenizer.from_pretrained(model())))
    merged, base = scores(Scorer(tmp_path)), scores(Scorer(model()))
    assert np.abs(np.subtract(loaded, merged)).max() < np.abs(np.subtract(loaded, base)).max() / 3


def test_an_adapter_beside_weights_is_applied_once_and_said_to_be(model, tmp_path):
    expected = plain(tiny.adapter(model("llama"), folder := tmp_path / "both"), model("llama"))
    shutil.copytree(model("llama"), folder, dirs_exist_ok=True)
    with pytest.warns(UserWarning, match="is scored with it"):
        assert scores(Scorer(folder)) == expected


def test_a_run_records_an_adapter_and_its_base_and_its_scale_is_in_the_caches_key(cli, model, no_figures):
    tiny.adapter(model("llama"), "tuned")
    flags = ["evaluate", "--data", write("texts.txt", *TEXTS), "--trainer.precision", "bf16-true"]
    cli(*flags, "--models", "tuned", model("llama"), "--out", "run")
    tuned, base = record("run")["models"]
    assert tuned["base"] == f"{base['model']}@{base['revision']}" and "|base:" in record("run")["signatures"][0]
    config = Path("tuned/adapter_config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"lora_alpha": 1}))
    cli(*flags, "--models", "tuned", "--out", "scaled")
    assert table("scaled/scores.csv")["causal"][0] != pytest.approx(table("run/scores.csv")["causal"][0], abs=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"base_model_name_or_path": "./gone"}, "no such model folder. That is the base of the adapter"),
        ({"base_model_name_or_path": None}, "names no base model"),
        ({"r": 3}, "does not fit its base"),
        ({"target_modules": ["q_proj"]}, "does not fit its base"),
        ({"target_modules": ["q_proj", "k_proj", "v_proj"]}, "does not fit its base"),
    ],
)
def test_an_adapter_that_does_not_fit_is_refused(model, tmp_path, change, message):
    tiny.adapter(model("llama"), tmp_path)
    config = tmp_path / "adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ClozeprobeError, match=message):
        Scorer(tmp_path)


def test_a_missing_package_gets_one_line(model, tmp_path, monkeypatch):
    tiny.adapter(model("llama"), tmp_path / "adapter")
    quantized = tiny.save("llama", tmp_path / "quantized", quantization_config={"load_in_4bit": True})
    find = importlib.util.find_spec
    absent = {"peft": tmp_path / "adapter", "bitsandbytes": quantized, "gguf": tmp_path / "model.gguf"}
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *more: None if name in absent else find(name, *more))
    for package, name in absent.items():
        with pytest.raises(ClozeprobeError, match=f"^[^\n]*Run: pip install {package}$"):
            Scorer(name)


def test_a_plain_model_imports_no_peft_and_an_adapter_fetches_no_kernel(model, tmp_path):
    tiny.adapter(model(), tmp_path)
    code = f"""
import sys, kernels, trainer
kernels.get_kernel = lambda *given, **options: print("a kernel was asked for")
trainer.Scorer({model()!r}).score("a")
assert "peft" not in sys.modules
trainer.Scorer({str(tmp_path)!r}).score("a")
assert "bitsandbytes" in sys.modules and sys.modules["kernels"] is kernels
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("family", ["llama", "bert"])
def test_a_model_that_lies_partly_on_disk_scores_the_same(model, tmp_path, family):
    spread = Scorer(model(family), device_map="auto", max_memory={"cpu": "30KB"}, cache=tmp_path)
    assert any(weight.is_meta for weight in spread._model.network.parameters())
    assert scores(spread) == pytest.approx(scores(Scorer(model(family))), abs=1e-3)
    other = Scorer(model(family, 1), device_map="auto", max_memory={"cpu": "1KB"}, cache=tmp_path)
    assert scores(other) == pytest.approx(scores(Scorer(model(family, 1))), abs=1e-3)


def test_the_command_spreads_an_adapters_base(cli, model, no_figures):
    expected = plain(tiny.adapter(model("llama"), "tuned"), model("llama"))
    flags = ["--device-map", "auto", "--max-memory", "cpu=30KB", "--out", "run"]
    cli("evaluate", "--data", write("texts.txt", *TEXTS), "--models", "tuned", *flags)
    assert table("run/scores.csv")["causal"].tolist() == expected


def test_a_quantized_checkpoint_is_scored_as_transformers_runs_it_and_is_marked(cli, no_figures):
    base, options = (
        tiny.save("llama", "base", hidden_size=64, head_dim=32, intermediate_size=64),
        {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"},
    )
    network = hf.AutoModelForCausalLM.from_pretrained(base, quantization_config=hf.BitsAndBytesConfig(**options))
    network.save_pretrained("small")
    hf.AutoTokenizer.from_pretrained(base).save_pretrained("small")
    said = cli("evaluate", "--data", write("texts.txt", *TEXTS), "--models", "small", "--out", "run").out
    assert table("run/scores.csv")["causal"].tolist() == plain(network, base) != scores(Scorer(base))
    assert "|quantized:bitsandbytes-nf4" in report("run") and "is quantized" in said


def save_as_gguf(folder, path):
    """Returns the network with its weights rounded as the file has them."""
    import gguf

    network, tokenizer = hf.AutoModelForCausalLM.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)
    config, writer = network.config, gguf.GGUFWriter(path, "llama")
    sizes = {"block_count": 2, "context_length": tiny.LIMIT, "embedding_length": 32, "feed_forward_length": 32}
    sizes |= {"head_count": 2, "head_count_kv": 1, "rope_dimension_count": 16, "vocab_size": config.vocab_size}
    sizes |= {
        "layer_norm_rms_eps": config.rms_norm_eps,
        "tokenizer_model": "gpt2",
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    sizes |= {
        "token_list": tokenizer.convert_ids_to_tokens(range(len(tokenizer))),
        "token_merges": [*map(" ".join, merges)],
    }
    for key, value in (sizes | {"token_types": [3] + [1] * (len(tokenizer) - 1), "tokenizer_pre": "gpt-2"}).items():
        getattr(writer, f"add_{key}")(value)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 2)
    for key, weight in network.state_dict().items():
        kind = gguf.GGMLQuantizationType.Q8_0 if weight.dim() == 2 else gguf.GGMLQuantizationType.F32
        weight.copy_(torch.tensor(gguf.dequantize(gguf.quantize(weight.numpy(), kind), kind)))
        if "q_proj" in key or "k_proj" in key:  # the format has each head's two halves interleaved
            weight = weight.reshape(-1, 2, 8, 32).transpose(1, 2).reshape(-1, 32)
        writer.add_tensor(names.get_name(key, (".weight",)), gguf.quantize(weight.numpy(), kind), raw_dtype=kind)
    for step in ("write_header_to_file", "write_kv_data_to_file", "write_tensors_to_file", "close"):
        getattr(writer, step)()
    return network


def test_a_gguf_file_scores_as_its_rounded_weights_do_and_is_marked(cli, no_figures):
    rounded = save_as_gguf(base := tiny.save("llama", "base", hidden_size=32, head_dim=16), "tiny.gguf")
    flags = ["evaluate", "--data", write("texts.txt", *TEXTS), "--out", "run", "--models"]
    assert "no such file" in cli(*flags, "other.gguf", status=2).err
    assert "is quantized (gguf)" in cli(*flags, "tiny.gguf").out
    assert table("run/scores.csv")["causal"].tolist() == plain(rounded, base) != scores(Scorer(base))


def test_a_models_own_code_runs_only_under_the_flag_and_that_is_recorded(cli, model, no_figures, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(Path("modules").absolute()))
    monkeypatch.setattr(sys, "path", [*sys.path])
    shutil.copytree(model("llama"), "own")
    write(
        "own/own_model.py",
        "from transformers import LlamaConfig, LlamaForCausalLM",
        "open('ran', 'w').close()",
        "class OwnConfig(LlamaConfig):\n    model_type = 'own'",
        "class OwnModel(LlamaForCausalLM):\n    config_class = OwnConfig",
    )
    classes = {"AutoConfig": "own_model.OwnConfig", "AutoModelForCausalLM": "own_model.OwnModel"}
    config = Path("own/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"model_type": "own", "auto_map": classes}))
    flags = ["evaluate", "--data", write("texts.txt", *TEXTS), "--models", "own"]
    assert "--trust-remote-code" in cli(*flags, status=2).err
    in_file = cli(*flags, "--config", write("mine.yaml", "seed: 0", "trust_remote_code: true"), status=2).err
    assert "mine.yaml:2: trust_remote_code is never read from a file" in in_file and not Path("ran").exists()

    cli(*flags, "--trust-remote-code", "--out", "run")
    assert "|code:remote" in report("run")
    assert table("run/scores.csv")["causal"].tolist() == pytest.approx(scores(Scorer(model("llama"))), abs=1e-3)
    assert record("run")["trust_remote_code"] and "trust" not in Path("run/config.yaml").read_text()


def test_int8_whose_rounding_depends_on_the_whole_input_is_still_left_to_right(tmp_path):
    base, config = (
        tiny.save("llama", tmp_path / "base"),
        hf.BitsAndBytesConfig(load_in_8bit=True, llm_int8_threshold=2.0),
    )
    hf.AutoModelForCausalLM.from_pretrained(base, quantization_config=config).save_pretrained(tmp_path / "small")
    hf.AutoTokenizer.from_pretrained(base).save_pretrained(tmp_path / "small")
    assert scores(Scorer(tmp_path / "small")) == pytest.approx(scores(Scorer(base)), rel=0.02)

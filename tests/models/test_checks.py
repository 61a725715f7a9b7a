"""A model is scored as what it is, or is refused."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from tokenizers.processors import TemplateProcessing

from trainer import ClozeprobeError, Scorer
from trainer.models.loading import load_language_model, open_language_model

pytestmark = pytest.mark.filterwarnings("ignore:.*hardly knows")
SHAPE = tiny.SIZE | {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
HEADS = {"num_key_value_heads": 1, "head_dim": 8}


def causal(folder, family, tokenizer=None, **shape):
    tokenizer = tokenizer or tiny.byte_level(hf.GPT2Tokenizer, ["<|endoftext|>"])
    torch.manual_seed(0)
    config = hf.AutoConfig.for_model(family, vocab_size=len(tokenizer), **shape)
    hf.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def configured(folder, **changes):
    path = Path(folder, "config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return folder


@torch.no_grad()
def whole_pass(folder, text, start=(0,)):
    tokenizer, network = (kind.from_pretrained(folder) for kind in (hf.AutoTokenizer, hf.AutoModelForCausalLM))
    ids = torch.tensor([*start, *tokenizer.encode(text, add_special_tokens=False)])
    log_probs = network(ids[None], use_cache=False).logits[0, :-1].log_softmax(-1)
    return log_probs.gather(1, ids[1:, None])[len(start) - 1 :].sum().item()


@pytest.mark.parametrize(
    ("family", "shape", "precision"),
    [
        ("xlnet", {"d_model": 16, "n_layer": 2, "n_head": 2, "d_inner": 32, "initializer_range": 0.3}, "float32"),
        ("bert-generation", SHAPE, "float32"),
        ("bert-generation", SHAPE, "bfloat16"),
        ("gemma3_text", SHAPE | HEADS | {"use_bidirectional_attention": True}, "float32"),
    ],
)
def test_a_model_that_sees_later_tokens_is_not_scored_as_causal(tmp_path, family, shape, precision):
    with pytest.raises(ClozeprobeError, match="no left-to-right model"):
        Scorer(causal(tmp_path, family, **shape), precision=precision)


def test_such_a_model_is_refused_by_the_command_and_spares_the_others(cli, model, tmp_path, no_figures):
    both_ways = causal(tmp_path / "m", "bert-generation", **SHAPE)
    assert "no left-to-right" in cli("evaluate", "--models", both_ways, "--limit", 2, status=2).err
    assert "other results" in cli("evaluate", "--models", both_ways, model("gpt2"), "--limit", 2, status=1).err


def test_an_xlm_that_is_causal_is_scored_so(tmp_path):
    folder = causal(tmp_path, "xlm", emb_dim=16, n_layers=2, n_heads=2, causal=True, init_std=0.3)
    assert Scorer(folder).score(["la casa"])["causal"][0] == pytest.approx(whole_pass(folder, "la casa"), abs=1e-3)


@pytest.mark.parametrize("settings", [{"quant_method": "modelopt"}, {"quant_method": "exl2"}, {"bits": 4}])
def test_an_unknown_quantization_is_refused_before_any_weight_is_read(tmp_path, settings):
    with pytest.raises(ClozeprobeError, match=f"quant_method '{settings.get('quant_method')}'"):
        open_language_model(configured(tiny.save("llama", tmp_path), quantization_config=settings))


def test_a_scale_beside_a_matrix_is_refused_and_a_layer_too_many_gets_a_notice(tmp_path):
    folder = configured(tiny.save("llama", tmp_path), num_hidden_layers=1)
    with pytest.warns(UserWarning, match=r"9 weight\(s\) that its config.json has no place for"):
        Scorer(folder)
    path = tmp_path / "model.safetensors"
    save_file(load_file(path) | {"model.layers.0.mlp.up_proj.weight_scale": torch.ones(1)}, path, {"format": "pt"})
    with pytest.raises(ClozeprobeError, match=r"layers do not take, such as .*weight_scale"):
        open_language_model(folder)


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
@pytest.mark.parametrize("kernel", ["flash_attention_2", "someone/kernel"])
def test_a_config_cannot_ask_for_a_kernel(tmp_path, model, monkeypatch, key, kernel):
    expected = whole_pass(model("llama"), "la")
    monkeypatch.setitem(sys.modules, "kernels", None)  # so that asking for one fails here, and fetches nothing
    folder = configured(tiny.save("llama", tmp_path), **{key: kernel})
    assert load_language_model(folder).network.config._attn_implementation == "sdpa"
    assert Scorer(folder).score(["la"])["causal"][0] == pytest.approx(expected, abs=1e-4)


def test_every_token_that_a_tokenizer_puts_first_is_read(tmp_path):
    plain = tiny.byte_level(hf.GPT2Tokenizer, ["<|endoftext|>", "[gMASK]", "<sop>"]).backend_tokenizer
    plain.post_processor = TemplateProcessing("[gMASK] <sop> $A", special_tokens=[("[gMASK]", 1), ("<sop>", 2)])
    folder = causal(tmp_path, "llama", hf.PreTrainedTokenizerFast(tokenizer_object=plain), **SHAPE)
    assert open_language_model(folder).start_token == "[gMASK]<sop>"
    assert Scorer(folder).score(["la"])["causal"][0] == pytest.approx(whole_pass(folder, "la", (1, 2)), abs=1e-4)


def test_under_long_rope_a_text_scores_as_it_does_alone(tmp_path):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [8.0] * 4, "rope_theta": 10000.0}
    limits = {"max_position_embeddings": 64, "original_max_position_embeddings": 16}
    folder = causal(tmp_path / "m", "phi3", **SHAPE, **limits, rope_parameters=rope)
    texts = ["xyzwvutsqpnmkjhgfbxyzwvu"[:length] for length in (24, 17, 16, 15, 14, 8)]  # a token for each letter
    expected = [whole_pass(folder, text) for text in texts]
    scorer = Scorer(folder, cache=tmp_path / "cache")
    np.testing.assert_allclose(scorer.score(texts[:1])["causal"], expected[:1], atol=1e-3)
    np.testing.assert_allclose(scorer.score(texts)["causal"], expected, atol=1e-3)


def test_limits_under_other_names_and_in_nested_configs(tmp_path, model):
    assert open_language_model(model("mpt")).max_length == tiny.LIMIT
    text = SHAPE | HEADS | {"max_position_embeddings": 20, "vocab_size": 300}
    vision = tiny.SIZE | {"image_size": 8, "patch_size": 4}
    config = hf.Gemma3Config(text_config=text, vision_config=vision, mm_tokens_per_image=4)
    hf.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    tiny.byte_level(hf.GPT2Tokenizer, ["<|endoftext|>"]).save_pretrained(tmp_path)
    assert Scorer(tmp_path).score(["x" * 19, "x" * 20])["status"].tolist() == ["ok", "too_long"]


@pytest.mark.parametrize(
    ("family", "shape", "spared"),
    [
        ("gpt_oss", SHAPE | HEADS | {"num_local_experts": 4, "num_experts_per_tok": 2}, "gate_up_proj_bias"),
        ("cohere", SHAPE | {"use_qk_norm": True}, "q_norm"),
        ("mamba", SHAPE | {"state_size": 4}, "A_log"),
    ],
)
def test_noise_touches_weight_matrices_alone(tmp_path, family, shape, spared):
    path = Path(causal(tmp_path, family, **shape), "model.safetensors")
    save_file({key: one + 0.01 * torch.randn_like(one) for key, one in load_file(path).items()}, path, {"format": "pt"})
    plain, noisy = (load_language_model(name).network.state_dict() for name in (str(tmp_path), f"noisy:0.5:{tmp_path}"))
    changed = [key for key in plain if not torch.equal(plain[key], noisy[key])]
    assert any(spared in key and plain[key].dim() > 1 for key in plain)
    assert changed and not any(word in key for key in changed for word in ("bias", "norm", "A_log"))

"""Causal models: shared prefixes, the fall-backs, start tokens and precision."""

import json

import numpy as np
import pytest
import tiny
import torch
import transformers as hf
from tokenizers.processors import TemplateProcessing

from trainer import ClozeprobeError, Scorer
from trainer.models.loading import load_language_model, open_language_model
from trainer.scoring.blocks import BlockRunner
from trainer.scoring.fast import fastest_path

pytestmark = pytest.mark.filterwarnings("ignore:.*hardly knows")
# Several rows' worth: shared beginnings, a text that is another's prefix, a repeat, and texts beyond a window of 24.
STARTS = ["la casa de", "la casa", "el", "Hoy vino a la casa de los Pérez y"]
TEXTS = [f"{start} {end}".strip() for start in STARTS for end in ("", "ayer.", "ayer, no.", "Ana canta bien.", "")]


@torch.no_grad()
def slow(folder, texts, start=0):
    tokenizer, network = (kind.from_pretrained(folder) for kind in (hf.AutoTokenizer, hf.AutoModelForCausalLM))
    sequences = (torch.tensor([start, *tokenizer(text, add_special_tokens=False)["input_ids"]]) for text in texts)
    return [
        network(ids[None]).logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None]).sum().item() for ids in sequences
    ]


@pytest.mark.parametrize("family", tiny.CAUSAL)
def test_a_tree_gives_the_plain_scores_and_is_used_only_where_it_suits(model, family):
    reach = {"mistral": 24, "gpt_neo": 24, "bloom": 0, "mpt": 0, "mamba": 0}.get(family, tiny.LIMIT)
    scorer = Scorer(model(family))
    assert scorer._frozen._engine._runner.path.reach == reach
    np.testing.assert_allclose(scorer.score(TEXTS)["causal"], slow(model(family), TEXTS), rtol=0, atol=3e-4)
    assert fastest_path(load_language_model(model(family), dtype=torch.bfloat16)).reach == reach


def test_each_distinct_prefix_is_computed_once_and_cached(model, monkeypatch, tmp_path):
    scorer, sizes, body = Scorer(model("gpt2"), cache=tmp_path), [], BlockRunner._body
    monkeypatch.setattr(
        BlockRunner, "_body", lambda self, block: sizes.append(block.input_ids.numel()) or body(self, block)
    )
    texts, encode = TEXTS[:10], scorer._frozen._engine.model.tokenizer.encode
    scorer.score(texts)
    assert sum(sizes) == len({tuple(encode(text)[:end]) for text in texts for end in range(len(encode(text)))})
    sizes.clear()
    scorer.score(["la casa de ay"])
    assert not sizes
    after = scorer.score(["ayer, sí.", "Ana."], contexts=["la casa de"] * 2)["causal"]
    whole = slow(model("gpt2"), ["la casa de ayer, sí.", "la casa de Ana.", "la casa de"])
    np.testing.assert_allclose(after, np.subtract(whole[:2], whole[2]), atol=2e-4)


def like(family, folder):
    """Stand-ins for three families whose tokenizer's bos_token or eos_token is the wrong start."""
    specials = ["<s>", "<pad>", "</s>", "<|endoftext|>", "<|im_end|>"]
    tokenizer = tiny.byte_level(hf.GPT2Tokenizer, specials[:3] if family == "german-gpt2" else specials)
    backend, size = tokenizer.backend_tokenizer, tokenizer.vocab_size
    tiny.save("gpt2", folder, vocab_size=size, bos_token_id={"qwen": 3, "xglm": 0}.get(family, 99), eos_token_id=99)
    if family == "xglm":
        backend.post_processor = TemplateProcessing(single="</s> $A", special_tokens=[("</s>", 2)])
        tokenizer = hf.TokenizersBackend(tokenizer_object=backend, bos_token="<s>", eos_token="</s>")
    if family == "qwen":
        tokenizer = hf.TokenizersBackend(tokenizer_object=backend, eos_token="<|im_end|>")
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("family", "token", "number"), [("xglm", "</s>", 2), ("qwen", "<|endoftext|>", 3), ("german-gpt2", "<s>", 0)]
)
def test_a_causal_model_starts_with_the_token_it_was_trained_with(tmp_path, family, token, number):
    scorer = Scorer(like(family, tmp_path))
    assert scorer._frozen._engine.model.start_token == token
    assert scorer.score("la casa")["causal"][0] == pytest.approx(slow(tmp_path, ["la casa"], number)[0], abs=1e-4)


def test_a_model_with_no_start_token_is_refused_with_a_cure_that_works(tmp_path):
    tokenizer = tiny.byte_level(hf.GPT2Tokenizer, [])
    tiny.save("gpt2", tmp_path, vocab_size=tokenizer.vocab_size)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(ClozeprobeError, match="set bos_token in tokenizer_config"):
        open_language_model(str(tmp_path))
    settings = tmp_path / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"bos_token": "Ċ"}))
    assert open_language_model(str(tmp_path)).start_token == "Ċ"


@pytest.mark.parametrize("precision", ["bfloat16", "bf16-mixed"])
def test_half_precision_keeps_rotary_frequencies_and_has_its_own_cache(model, tmp_path, monkeypatch, precision):
    exact = Scorer(model("llama"), cache=tmp_path).score(TEXTS)["causal"]
    scorer = Scorer(model("llama"), precision=precision, cache=tmp_path)
    network = scorer._frozen._engine.model.network
    monkeypatch.setattr(network, "_apply", pytest.fail)  # any move or cast
    rough = scorer.score(TEXTS)["causal"]
    assert network.dtype == (torch.bfloat16 if precision == "bfloat16" else torch.float32)
    assert network.model.rotary_emb.inv_freq.dtype == torch.float32
    assert not np.allclose(rough, exact, rtol=0, atol=1e-4) and np.allclose(rough, exact, rtol=0.01)

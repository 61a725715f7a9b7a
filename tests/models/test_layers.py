"""`layer:N:NAME`, against the hidden states of the whole model."""

import pytest
import torch
import transformers as hf

from trainer import ClozeprobeError, Scorer

TEXT = "la casa de ayer"


@pytest.mark.parametrize("layer", [0, 1])
@torch.no_grad()
def test_a_masked_layer_is_read_through_the_head(model, layer):
    network = hf.AutoModelForMaskedLM.from_pretrained(model()).eval()
    tokenizer = hf.AutoTokenizer.from_pretrained(model())
    ids = torch.tensor(tokenizer(TEXT)["input_ids"])
    expected = 0
    for place in range(1, len(ids) - 1):
        masked = ids.index_fill(0, torch.tensor(place), tokenizer.mask_token_id)
        hidden = network(masked[None], output_hidden_states=True).hidden_states[layer]
        expected += network.cls(hidden)[0, place].log_softmax(-1)[ids[place]].item()
    assert Scorer(f"layer:{layer}:{model()}").score(TEXT)["pll"].item() == pytest.approx(expected, abs=1e-3)


@torch.no_grad()
def test_a_causal_layer_goes_through_the_last_norm(model):
    network = hf.AutoModelForCausalLM.from_pretrained(model("llama")).eval()
    ids = torch.tensor([0, *hf.AutoTokenizer.from_pretrained(model("llama"))(TEXT)["input_ids"]])
    hidden = network(ids[None], output_hidden_states=True).hidden_states[1]
    expected = network.lm_head(network.model.norm(hidden))[0, :-1].log_softmax(-1).gather(1, ids[1:, None]).sum()
    assert Scorer(f"layer:1:{model('llama')}").score(TEXT)["causal"].item() == pytest.approx(expected.item(), abs=1e-3)


@pytest.mark.parametrize("family", ["distilbert", "modernbert", "gpt2", "gemma2", "t5", "nllb"])
def test_the_last_layer_is_the_model_and_the_first_is_not(model, family, tmp_path):
    def score(name):
        return Scorer(name, cache=tmp_path).words(TEXT, contexts="el")["log_prob"].sum()

    assert score(f"layer:1:{model(family)}") != pytest.approx(score(model(family)))
    assert Scorer(f"layer:2:{model(family)}").words(TEXT, contexts="el")["log_prob"].sum() == score(model(family))


@pytest.mark.parametrize(("prefix", "message"), [("layer:3:", "only 2 layer"), ("layer:x:", "write layer:N:NAME")])
def test_a_layer_that_is_not_there_is_refused(model, prefix, message):
    with pytest.raises(ClozeprobeError, match=message):
        Scorer(prefix + model())

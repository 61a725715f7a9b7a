"""A loaded model with code of its owner's gives each text the score of its own plain pass."""

import pytest
import tiny
import torch
import transformers as hf

from trainer import Scorer
from trainer.models.hooks import has_own_code

# Longer than any probe, with a shared start and with equal lengths.
TEXTS = ["Comí ayer en la casa de Ana.", "Comí ayer en la casa de Eva.", "Comí ayer en la casa de Ana y de Eva."]
PLACES = {"late position": (slice(None), slice(12, 13)), "last position": (slice(None), -1), "first row": 0}


def steering(place):
    def steer(output):
        output = output.clone()
        output[place] += torch.linspace(-3, 3, output.shape[-1])
        return output

    return steer


@torch.no_grad()
def plain(network, tokenizer, text):
    ids = tokenizer(text)["input_ids"]
    if tokenizer.mask_token_id is None:
        return tiny.log_prob(network, [0], ids)
    total = 0
    for place in range(1, len(ids) - 1):
        masked = torch.tensor([[*ids[:place], tokenizer.mask_token_id, *ids[place + 1 :]]])
        total += network(masked).logits[0, place].log_softmax(-1)[ids[place]].item()
    return total


@pytest.mark.parametrize("family", ["bert", "llama"])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("way", ["hook", "forward"])
def test_a_score_does_not_depend_on_the_other_texts(model, family, place, way):
    head = hf.AutoModelForMaskedLM if family == "bert" else hf.AutoModelForCausalLM
    network, tokenizer = head.from_pretrained(model(family)), hf.AutoTokenizer.from_pretrained(model(family))
    layer = network.bert.encoder.layer[0].output if family == "bert" else network.model.layers[0].mlp
    steer, forward = steering(PLACES[place]), layer.forward
    assert not has_own_code(network)
    if way == "hook":
        layer.register_forward_hook(lambda module, given, output: steer(output))
    else:
        layer.forward = lambda *given: steer(forward(*given))
    method = "pll" if family == "bert" else "causal"
    together = Scorer(network, tokenizer=tokenizer).score(TEXTS, method)[method].tolist()
    assert together == pytest.approx([plain(network, tokenizer, text) for text in TEXTS], abs=1e-3)

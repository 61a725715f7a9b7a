"""Every score against its definition: one plain forward pass for each mask."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers as hf
from trainers import plain_trainer

from trainer import ClozeDataModule, FrozenLM, Scorer
from trainer.models import linear
from trainer.models.loading import load_language_model
from trainer.scoring import forward
from trainer.scoring.fast import fastest_path
from trainer.scoring.fast.bert import BertPath

FAMILIES = ["bert", "roberta", "xlm-roberta", "distilbert", "albert", "modernbert", "beto"]
TEXTS = ["Comí ayer.", "¿Vienes a la casa de los Pérez?", "y", "Cantamos 5 % más"]
WHOLE = ["itct", "pll", "pll_word_l2r", "pll_whole_word"]


class Slow:
    def __init__(self, folder):
        self.tokenizer = hf.AutoTokenizer.from_pretrained(folder)
        self.network = hf.AutoModelForMaskedLM.from_pretrained(folder).eval()

    @torch.no_grad()
    def log_prob(self, ids, position, hidden):
        masked = [self.tokenizer.mask_token_id if place in hidden else one for place, one in enumerate(ids)]
        return self.network(torch.tensor([masked])).logits[0, position].double().log_softmax(-1)[ids[position]].item()

    def tokens(self, text, masking="single"):
        encoding = self.tokenizer(text)
        words = encoding.word_ids()
        hides = {
            "single": lambda i, j: j == i,
            "l2r": lambda i, j: words[j] == words[i] and j >= i,
            "whole": lambda i, j: words[j] == words[i],
        }[masking]
        places = range(1, len(words) - 1)
        return np.array([self.log_prob(encoding["input_ids"], i, {j for j in places if hides(i, j)}) for i in places])


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_equal_their_definitions(model, family):
    slow, scores = Slow(model(family)), Scorer(model(family)).score(TEXTS, WHOLE)
    for text, row in zip(TEXTS, scores.itertuples(), strict=True):
        single = slow.tokens(text)
        assert (row.status, row.n_tokens) == ("ok", len(single))
        assert row.itct == pytest.approx(np.exp(single).mean(), rel=1e-4)
        assert row.pll == pytest.approx(single.sum(), abs=2e-4)
        assert row.pll_word_l2r == pytest.approx(slow.tokens(text, "l2r").sum(), abs=2e-4)
        assert row.pll_whole_word == pytest.approx(slow.tokens(text, "whole").sum(), abs=2e-4)
    assert scores[WHOLE[1:]].iloc[1].round(2).nunique() == 3


@pytest.mark.parametrize("name", pd.read_csv(Path(__file__).with_name("reference_scores.csv"))["model"].unique())
def test_real_models_match_the_reference_scores(name):
    reference = pd.read_csv(Path(__file__).with_name("reference_scores.csv")).query("model == @name")
    frozen = FrozenLM(name, ["itct", "pll", "pll_word_l2r"])
    scores = pd.concat(plain_trainer().predict(frozen, ClozeDataModule(reference["text"])))
    assert type(frozen._engine._runner.path) is BertPath
    assert scores["n_tokens"].tolist() == reference["n_tokens"].tolist()
    for column, tolerance in (("itct", 0.0002), ("pll", 0.002), ("pll_word_l2r", 0.002)):
        np.testing.assert_allclose(scores[column], reference[column], rtol=0, atol=tolerance)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_takes_a_fast_path(model, family):
    expected = forward.SplitPath if family in ("albert", "modernbert") else BertPath
    assert type(fastest_path(load_language_model(model(family)))) is expected


@pytest.mark.parametrize("family", ["bert", "xlm-roberta"])
def test_the_short_cuts_hold_with_biases_more_layers_and_a_sliced_vocabulary(tmp_path, family, monkeypatch):
    monkeypatch.setattr(forward, "slice_shape", lambda device: (7, 50))
    folder = tiny.save(family, tmp_path, num_hidden_layers=3)
    network = load_language_model(folder).network
    for name, weight in network.named_parameters():
        if name.endswith("bias"):  # they start at zero
            weight.normal_()
    network.save_pretrained(folder)
    scorer, slow = Scorer(folder), Slow(folder)
    assert type(scorer._frozen._engine._runner.path) is BertPath
    expected = [slow.tokens(text).sum() for text in TEXTS]
    np.testing.assert_allclose(scorer.score(TEXTS, "pll")["pll"], expected, rtol=0, atol=2e-4)


def test_a_special_path_that_gives_other_numbers_is_not_used(model):
    loaded = load_language_model(model())
    loaded.network.bert.encoder.layer[0].register_forward_hook(lambda module, given, hidden: hidden * 2)
    assert type(fastest_path(loaded)) is forward.SplitPath


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this build of torch has no oneDNN")
@pytest.mark.parametrize("family", ["bert", "distilbert"])
@pytest.mark.parametrize("onednn", [True, False])
def test_both_matrix_libraries_give_the_definition(model, family, onednn, monkeypatch):
    monkeypatch.setattr(linear, "onednn_works", lambda: onednn)
    scorer = Scorer(model(family))
    assert type(scorer._frozen._engine._runner.path) is not forward.PlainPath
    assert scorer.score(TEXTS[1], "pll")["pll"][0] == pytest.approx(
        Slow(model(family)).tokens(TEXTS[1]).sum(), abs=2e-4
    )


def test_sampled_is_a_sum_over_k_distinct_tokens_whatever_the_order(model):
    scorer, single = Scorer(model()), Slow(model()).tokens(TEXTS[0])
    scores = scorer.score(TEXTS, "sampled", k=[3, len(single)])
    assert min(abs(sum(chosen) - scores["sampled_k3"][0]) for chosen in itertools.combinations(single, 3)) < 1e-4
    assert scores[f"sampled_k{len(single)}"][0] == pytest.approx(single.sum(), abs=1e-4)
    assert math.isnan(scores["sampled_k3"][2])
    backwards = scorer.score(TEXTS[::-1], ["sampled", "pll"], k=3)["sampled_k3"][::-1]
    np.testing.assert_allclose(backwards, scores["sampled_k3"], atol=1e-4)
    assert Scorer(model(), seed=1).score(TEXTS, "sampled", k=3)["sampled_k3"][1] != scores["sampled_k3"][1]


def test_max_positions_is_unbiased_with_a_true_standard_error(model):
    scorer = Scorer(model())
    exact, rows = scorer.score(TEXTS[1], "pll")["pll"][0], []
    for seed in range(60):
        scorer._frozen._engine._seed = seed
        rows.append(scorer.score(TEXTS[1], "pll", max_positions=6))
    estimates = pd.concat(rows)
    spread = estimates["pll"].std()
    assert estimates["estimated"].all() and spread > 0
    assert abs(estimates["pll"].mean() - exact) < 3 * spread / math.sqrt(60)
    assert np.sqrt((estimates["pll_se"] ** 2).mean()) == pytest.approx(spread, rel=0.25)
    short = scorer.score(TEXTS[0], "pll", max_positions=6).iloc[0]
    assert (short["estimated"], short["pll_se"]) == (False, 0)
    assert short["pll"] == pytest.approx(Slow(model()).tokens(TEXTS[0]).sum(), abs=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_a_target_is_masked_left_to_right_after_its_context(model, family):
    slow, context, text = Slow(model(family)), "Ana vino.", "Hoy canta y canta bien."
    encoding = slow.tokenizer(f"{context} {text}")
    ids, before = encoding["input_ids"], len(slow.tokenizer(f"{context} Hoy canta y")["input_ids"]) - 1
    after = len(slow.tokenizer(f"{context} Hoy canta y canta")["input_ids"]) - 1
    expected = sum(slow.log_prob(ids, place, set(range(place, after))) for place in range(before, after))
    row = Scorer(model(family)).score([text], ["target", "pll"], contexts=[context], targets=[(12, 17)]).iloc[0]
    assert row["target"] == pytest.approx(expected, abs=1e-4)
    skipped = len(slow.tokenizer(context)["input_ids"]) - 2
    assert row["pll"] == pytest.approx(slow.tokens(f"{context} {text}")[skipped:].sum(), abs=2e-4)


def test_causal_is_the_models_own_loss_after_its_start_token(model):
    tokenizer, network = (kind.from_pretrained(model("gpt2")) for kind in (hf.AutoTokenizer, hf.AutoModelForCausalLM))
    for text, got in zip(TEXTS, Scorer(model("gpt2")).score(TEXTS)["causal"], strict=True):
        ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text)["input_ids"]]])
        assert got == pytest.approx(-network(ids, labels=ids).loss.item() * (ids.shape[1] - 1), abs=2e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "gpt2"])
def test_words_are_the_same_under_every_model_and_add_up(model, family):
    scorer, method = Scorer(model(family)), "causal" if family == "gpt2" else "pll_word_l2r"
    words = scorer.words(TEXTS[1])
    assert words["word"].tolist() == ["¿", "Vienes", "a", "la", "casa", "de", "los", "Pérez", "?"]
    assert words["log_prob_sum"].sum() == pytest.approx(scorer.score(TEXTS[1], method)[method][0], abs=1e-4)

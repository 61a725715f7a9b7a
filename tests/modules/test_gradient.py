"""A batch, packed or in length-sorted parts, against the plain padded batch."""

import itertools

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytorch_lightning import Callback
from sklearn.metrics import matthews_corrcoef

from trainer import AcceptabilityClassifier, AcceptabilityDataModule, AdaptDataModule, LanguageModel
from trainer.corpora.items import example_table, pair_table
from trainer.datamodules.batches import training_order
from trainer.models import linear
from trainer.models.encoding import encode_texts
from trainer.models.length_parts import _PART_COST, LengthParts, split_by_length
from trainer.models.loading import load_classifier, load_language_model
from trainer.models.packed import Padded, can_be_packed, packed_logits
from trainer.modules.classifier import LABELS
from trainer.runtime.lightning import make_trainer, quiet_lightning
from trainer.stats.classification import best_threshold

TEXTS = ["la casa", "Vienen de la costa con una carta.", "y", "en " * 25, "que sí", "el que"]
CLASSES = [1, 0, 1, 0, 1, 1]


class Spy(Callback):
    def on_before_optimizer_step(self, trainer, module, optimizer):
        weights = module.network.named_parameters()
        self.gradients = {name: weight.grad.clone() for name, weight in weights if weight.grad is not None}
        self.dropout_on = all(part.training for part in module.network.modules())

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.parts, self.batch = len(LengthParts.of(batch["attention_mask"]).rows), batch


def without_dropout(folder):
    loaded = load_classifier(folder, LABELS)
    for part in loaded.network.modules():
        if isinstance(part, torch.nn.Dropout):
            part.p = 0.0
    return loaded


@pytest.mark.parametrize("weights", [(1.0, 1.0), (2.0, 1.0)])
@pytest.mark.parametrize(
    ("family", "onednn"), [("bert", True), *((name, False) for name in ("bert", "roberta", "beto", "distilbert"))]
)
def test_the_gradient_equals_the_plain_one(model, family, onednn, weights, monkeypatch):
    monkeypatch.setattr(linear, "onednn_works", lambda: onednn and torch.backends.mkldnn.is_available())
    monkeypatch.setitem(_PART_COST, "cpu", 8)
    ours, plain, spy = without_dropout(model(family)), without_dropout(model(family)), Spy()
    examples = example_table(
        {"item_id": f"{split}{row}", "source_id": f"{split}{row}", "text": text, "label": CLASSES[row], "split": split}
        for split in ("train", "val")
        for row, text in enumerate(TEXTS)
    )
    data = AcceptabilityDataModule.from_examples(examples, ours, class_weights=weights[0] > 1)
    with quiet_lightning():
        # The weights stay put, so the second step must give the first one's gradient and keep nothing of it.
        make_trainer({"max_epochs": 2, "accelerator": "cpu"}, [spy]).fit(AcceptabilityClassifier(ours, lr=0.0), data)
    logits = plain.network(**plain.tokenizer(TEXTS, padding=True, return_tensors="pt")).logits
    torch.nn.functional.cross_entropy(logits, torch.tensor(CLASSES), torch.tensor(weights)).backward()
    assert spy.parts > 1 and spy.dropout_on
    for name, weight in plain.network.named_parameters():
        torch.testing.assert_close(spy.gradients[name], weight.grad, atol=2e-5, rtol=1e-4)


def one_step(module, data):
    with quiet_lightning():
        make_trainer({"max_epochs": 1, "accelerator": "cpu"}, [spy := Spy()]).fit(module, data)
    return spy


@pytest.mark.parametrize("family", ["bert", "beto", "xlm-roberta", "distilbert", "albert", "modernbert"])
def test_the_head_at_masked_tokens_alone_has_the_plain_gradient(model, family, monkeypatch):
    monkeypatch.setitem(_PART_COST, "cpu", 8)
    ours, plain = LanguageModel(model(family), lr=0.0, dropout=False), load_language_model(model(family))
    encoded, tokenizer = encode_texts(plain, TEXTS), plain.tokenizer
    pairs = pair_table({"item_id": str(row), "english": text, "other": text} for row, text in enumerate(TEXTS))
    both_splits = pd.concat([pairs.assign(split="train"), pairs.assign(split="test")])
    spy = one_step(ours, AdaptDataModule.from_pairs(both_splits, ours.loaded))

    seen = [ids[mask.bool()] for ids, mask in zip(spy.batch["input_ids"], spy.batch["attention_mask"], strict=True)]
    count = sum(max(1, round(one.n_tokens / 4)) for one in encoded)
    plain.network.requires_grad_(True)
    for ids in seen:
        shown = ids != tokenizer.mask_token_id
        whole = (torch.tensor(one.ids).long() for one in encoded if len(one.ids) == len(ids))
        [labels] = [one.masked_fill(shown, -100) for one in whole if one[shown].equal(ids[shown])]
        assert shown[0] and shown[-1]
        (plain.network(input_ids=ids[None], labels=labels[None]).loss * (~shown).sum() / count).backward()
    assert spy.parts > 1 and len(seen) == len(TEXTS) and (spy.batch["labels"] != -100).sum() == count
    expected = {name: weight.grad for name, weight in plain.network.named_parameters()}
    torch.testing.assert_close(spy.gradients, expected, atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_no_threshold_has_a_higher_mcc(seed):
    labels = np.random.default_rng(seed).integers(0, 2, 25)
    scores = np.random.default_rng(seed + 9).integers(0, 5, 25) + 2.0 * labels
    best = max(matthews_corrcoef(labels, scores > cut) for cut in set(scores))
    assert matthews_corrcoef(labels, scores > best_threshold(scores, labels)) == pytest.approx(best)


@pytest.mark.parametrize("family", ["bert", "beto", "roberta", "xlm-roberta", "distilbert", "albert"])
def test_the_bert_family_is_packed(model, family):
    assert can_be_packed(load_classifier(model(family), LABELS).network) == (family not in ("distilbert", "albert"))


def test_a_bert_that_attends_otherwise_is_not_packed(tmp_path):
    assert not can_be_packed(load_classifier(tiny.save("bert", tmp_path, is_decoder=True), LABELS).network)


def test_packing_keeps_the_dropout_of_attention(model):
    network = without_dropout(model("bert")).network.train()
    parts = [Padded(torch.arange(5, 25)[None], torch.ones(1, 20, dtype=torch.long))]
    assert torch.equal(packed_logits(network, parts), packed_logits(network, parts))
    network.bert.encoder.layer[0].attention.self.dropout.p = 0.5
    assert not torch.equal(packed_logits(network, parts), packed_logits(network, parts))


@given(st.lists(st.integers(1, 90), min_size=1, max_size=8).map(sorted), st.integers(0, 60))
def test_no_other_cuts_cost_less(lengths, part_cost):
    def cost(bounds):
        return sum((end - start) * lengths[end - 1] + part_cost for start, end in itertools.pairwise(bounds))

    parts, inner = split_by_length(lengths, part_cost), range(1, len(lengths))
    assert [place for part in parts for place in part] == list(range(len(lengths)))
    every = (cuts for size in range(len(lengths)) for cuts in itertools.combinations(inner, size))
    assert cost([0, *(part.stop for part in parts)]) == min(cost([0, *cuts, len(lengths)]) for cuts in every)


@given(st.lists(st.integers(0, 4), max_size=8), st.integers(0, 3))
def test_an_epoch_has_every_row_once_and_keeps_a_sources_rows_together(sources, epoch):
    order = training_order(sources, 0, epoch)
    assert sorted(order) == list(range(len(sources)))
    assert len(list(itertools.groupby(sources[row] for row in order))) == len(set(sources))


def test_a_large_source_is_spread_over_the_epoch():
    sources = [0] * 400 + [1] * 400
    assert {sources[row] for row in training_order(sources, 0, 0)[:200]} == {0, 1}


def test_each_seed_and_epoch_has_its_own_order():
    assert len({tuple(training_order(range(20), seed, epoch)) for seed in (0, 1) for epoch in (0, 1)}) == 4

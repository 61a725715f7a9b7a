"""The edit's window, and noisy copies."""

import math
import os
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from trainer import ClozeprobeError, Scorer
from trainer.corpora.items import Item
from trainer.corpora.words import edit_windows
from trainer.models.loading import load_language_model, open_language_model
from trainer.models.model import ModelName, parse_name
from trainer.scoring.engine import Engine


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Hoy dijo, Ana vino, y se fue.", "Hoy dijo, vino Ana, y se fue.", ["dijo, Ana vino, y", "dijo, vino Ana, y"]),
        ("Sé que vino ayer.", "Sé que él vino ayer.", ["que vino", "que él vino"]),
        ("Comí pan ayer.", "Yo comí pan ayer.", ["Comí pan", "Yo comí pan"]),
        ("la la casa", "la casa", ["la la casa", "la casa"]),
        ("他昨天买了书。", "昨天他买了书。", ["他昨天买", "昨天他买"]),
        ("他 昨天 买了 书 。", "昨天 他 买了 书 。", ["他 昨天 买了", "昨天 他 买了"]),
        ("Sí.", "Sí.", ["", ""]),
    ],
)
def test_a_window_is_the_edit_and_one_word_more_each_way(first, second, expected):
    windows = edit_windows(first, second)
    assert [text[slice(*window)] for text, window in zip((first, second), windows, strict=True)] == expected


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_pll_edit_is_the_windows_words_without_punctuation(model, family):
    text = "Hoy dijo, «Ana d'Ors vino», y se fue."
    window = edit_windows(text, "Hoy dijo, «vino Ana d'Ors», y se fue.")[0]
    items = [Item("0", text, window=window), Item("1", text), Item("2", text, window=window, target_only=True)]
    engine = Engine(load_language_model(model(family)), pytest.fail)
    scored = engine.score(items, ["pll_edit", "pll_word_l2r"], Mock())
    words = scored.words().query("item_id == '0'").set_index("word")["log_prob"]
    got = scored.scores()["pll_edit"]
    assert got[0] == pytest.approx(words[["dijo", "Ana", "d'Ors", "vino", "y"]].sum())
    assert math.isnan(got[1]) and math.isnan(got[2])
    assert len(scored.token_table().query("item_id == '0'")) == scored.scores()["n_tokens"][0]


@pytest.mark.parametrize(("family", "layers"), [("bert", "encoder.layer"), ("gpt2", "transformer.h")])
def test_noise_has_the_stated_size_and_one_direction_for_a_seed(model, family, layers):
    plain, weak, strong, other = (
        dict(load_language_model(prefix + model(family), seed).network.named_parameters())
        for prefix, seed in (("", 0), ("noisy:0.1:", 0), ("noisy:.4:", 0), ("noisy:0.1:", 1))
    )
    standardised = []
    for name, weight in plain.items():
        if layers in name and weight.dim() == 2:
            torch.testing.assert_close(strong[name] - weight, 4 * (weak[name] - weight))
            assert not torch.equal(weak[name], other[name])
            standardised += ((strong[name] - weight) / weight.std()).ravel().tolist()
        else:
            assert torch.equal(strong[name], weight)
    assert np.std(standardised) == pytest.approx(0.4, rel=0.05) and abs(np.mean(standardised)) < 0.02


def test_a_noisy_copy_shares_no_cached_score_with_its_source(model, tmp_path):
    scores = [Scorer(name + model(), cache=tmp_path).score("la casa", "pll")["pll"][0] for name in ("", "noisy:0.3:")]
    assert scores[0] != scores[1] == Scorer(f"noisy:0.3:{model()}").score("la casa", "pll")["pll"][0]


def test_prefixes_are_stripped_and_a_bad_one_is_refused():
    assert parse_name("noisy:0.3:random:org/name@step10") == ModelName("org/name", "step10", True, ((0.3, ""),))
    for name in ("noisy:org/name", "noisy:-1:org/name", "noisy:nan:org/name", "noisy:0.3"):
        with pytest.raises(ClozeprobeError, match="write noisy:R:NAME"):
            open_language_model(name)


def test_an_opened_model_has_no_weights_and_the_environment_is_left_alone(model):
    folder, before = model("gpt2"), dict(os.environ)
    opened = open_language_model(folder)
    assert (opened.network, opened.kind, opened.max_length, opened.start_token) == (
        None,
        "causal",
        128,
        "<|endoftext|>",
    )
    Scorer(folder).score("la casa")
    assert dict(os.environ) == before


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_a_random_model_is_the_same_in_every_precision(model, family):
    exact, rough = (load_language_model(f"random:{model(family)}", 0, kind) for kind in (torch.float32, torch.bfloat16))
    for one, other in zip(exact.network.parameters(), rough.network.parameters(), strict=True):
        assert torch.equal(one.bfloat16(), other)

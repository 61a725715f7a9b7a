"""Nothing is computed twice, and how the work is cut up changes no score."""

import signal
import sqlite3
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tiny
import torch

from trainer import ClozeprobeError, FrozenLM, Scorer
from trainer.scoring.blocks import BlockRunner
from trainer.scoring.cache import ScoreCache

TEXTS = ["la casa de ayer", "Cantamos en la casa.", "el de la casa"]


@pytest.fixture
def inputs(monkeypatch):
    """The masked inputs that reach the network."""
    seen, body = [], BlockRunner._body
    monkeypatch.setattr(
        BlockRunner, "_body", lambda self, block: seen.extend(block.input_ids.tolist()) or body(self, block)
    )
    return seen


def test_one_pass_serves_every_score_and_nothing_is_padded(model, inputs):
    scores = Scorer(model()).score(
        [TEXTS[0], TEXTS[0]], ["itct", "pll", "pll_word_l2r", "pll_whole_word", "sampled"], k=2
    )
    assert len(inputs) == scores["n_tokens"][0] == 4
    assert all(0 not in ids for ids in inputs)


def test_sampled_alone_runs_only_its_positions(model, inputs):
    Scorer(model()).score(TEXTS[1], "sampled", k=[2, 3])
    assert len(inputs) == 3


@pytest.mark.parametrize("budget", [1, 30, 5000])
def test_batch_size_and_order_change_nothing(model, budget):
    scorer = Scorer(model())
    expected = scorer.score(TEXTS, "pll_whole_word")["pll_whole_word"]
    scorer._frozen._engine._batch_tokens = budget
    np.testing.assert_allclose(scorer.score(TEXTS[::-1], "pll_whole_word")["pll_whole_word"][::-1], expected, atol=1e-4)


def test_the_cache_leaves_only_what_is_new(model, tmp_path, inputs):
    first = Scorer(model(), cache=tmp_path).score(TEXTS[:2], "pll")
    inputs.clear()
    again = Scorer(model(), cache=tmp_path).score(TEXTS, ["itct", "pll"])
    assert len(inputs) == again["n_tokens"][2]
    assert again["pll"][:2].tolist() == first["pll"].tolist()


def test_changed_weights_in_the_same_folder_get_fresh_scores(tmp_path):
    scores = [Scorer(tiny.save("bert", tmp_path / "m", seed), cache=tmp_path).score(TEXTS, "pll") for seed in (0, 1)]
    assert scores[1].equals(Scorer(tmp_path / "m").score(TEXTS, "pll"))
    assert not np.allclose(scores[0]["pll"], scores[1]["pll"])


@pytest.mark.parametrize("damage", ["garbage", "one value"])
def test_a_damaged_cache_is_set_aside(model, tmp_path, damage):
    expected = Scorer(model(), cache=tmp_path).score(TEXTS, "pll")
    [path] = tmp_path.glob("*.sqlite")
    if damage == "garbage":
        path.write_bytes(b"not a database" * 999)
    else:
        with sqlite3.connect(path) as database:
            database.execute("UPDATE log_probs SET value = -1 WHERE key = (SELECT min(key) FROM log_probs)")
    with pytest.warns(UserWarning, match="damaged"):
        assert Scorer(model(), cache=tmp_path).score(TEXTS, "pll").equals(expected)
    assert len(list(tmp_path.glob("*.damaged-*"))) == 1


def test_writers_can_share_a_cache(tmp_path):
    def fill(start):
        cache = ScoreCache(tmp_path, "w", "32", pytest.fail)
        for number in range(start, start + 30):
            cache.put([b"%d" % number], [-number / 7])
            cache.save()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fill, (0, 20, 40)))
    stored = ScoreCache(tmp_path, "w", "32", pytest.fail).get([b"%d" % number for number in range(70)])
    assert stored.tolist() == [-number / 7 for number in range(70)]


@pytest.mark.parametrize(
    ("family", "room", "error"),
    [
        ("bert", 2, torch.OutOfMemoryError()),
        ("gpt2", 1, RuntimeError("MPS backend out of memory (MPS allocated: 17.8 GB)")),
        ("bert", 0, torch.OutOfMemoryError()),
    ],
)
def test_running_out_of_memory_halves_the_batch(model, monkeypatch, family, room, error):
    scorer, body = Scorer(model(family)), BlockRunner._body
    texts, method = [f"{n} {text}" for n in range(20) for text in TEXTS], "causal" if family == "gpt2" else "pll"
    expected, refused = scorer.score(texts, method)[method], []

    def cramped(self, block):
        if len(block.input_ids) > room:
            refused.append(block)
            raise error
        return body(self, block)

    monkeypatch.setattr(BlockRunner, "_body", cramped)
    if room:
        np.testing.assert_allclose(scorer.score(texts, method)[method], expected, atol=1e-4)
    else:
        with pytest.raises(ClozeprobeError, match="out of memory even on the smallest batch"):
            scorer.score(texts, method)
    assert refused


def test_scoring_from_python_leaves_sigterm_to_the_caller(model, monkeypatch):
    handlers, body = [], BlockRunner._body
    monkeypatch.setattr(BlockRunner, "_body", lambda *given: handlers.append(signal.getsignal(15)) or body(*given))
    Scorer(model()).score(TEXTS[0], "pll")
    assert handlers == [signal.getsignal(15)]


@pytest.mark.parametrize("family", ["bert", "distilbert", "gpt2"])
def test_unloading_frees_the_weights_at_once(model, family):
    frozen = FrozenLM(model(family))
    frozen(["la casa"])
    weight = weakref.ref(frozen.model.network.get_input_embeddings())
    frozen.unload()
    assert weight() is None

"""`FrozenLM` and `ClozeDataModule` under a plain Trainer, against evaluate.py."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from support import table, write
from torch.utils.data import DataLoader
from trainers import plain_trainer

from trainer import ClozeDataModule, ClozeprobeError, FrozenLM, Scorer

pytestmark = pytest.mark.usefixtures("cli", "no_figures")
TEXTS = ["la casa", "Vienen de la costa con una carta.", "que sí", "la casa"]


def predict(frozen, data, **options):
    return pd.concat(plain_trainer(**options).predict(frozen, data), ignore_index=True)


@pytest.mark.parametrize(
    ("data", "options", "flags"),
    [
        ("sample", {"rule": "paper", "limit": 9}, "--data sample --rule paper --limit 9"),
        ("pairs.csv", {}, "--data pairs.csv"),
        ("pairs.csv", {"prompt": "{topic}:"}, "--data pairs.csv --prompt {topic}:"),
        ("artificial", {"corpus": {"size": 5}}, "--study recursion --corpus.size 5"),
    ],
)
def test_predict_gives_the_rows_of_scores_csv_and_test_their_means(cli, model, data, options, flags):
    write("pairs.csv", "good,bad,topic", "la casa,el casa,a", "una carta,una cartas,b", "que sí,sí que,a")
    cli("evaluate", "--models", model(), "--methods", "itct", "sampled", *flags.split(), "--out", "r")
    frozen, texts = FrozenLM(model(), ["itct", "sampled"]), ClozeDataModule(data, batch_size=4, **options)

    predict(frozen, texts).to_csv("predicted.csv", index=False)
    written = table("r/scores.csv")
    pd.testing.assert_frame_equal(table("predicted.csv"), written, atol=1e-4, check_dtype=False)

    [logged] = plain_trainer().test(frozen, texts, verbose=False)
    expected = {}
    for condition, rows in written.groupby("condition"):
        middle = "" if condition == "all" else f"{condition}/"
        expected |= {f"{score}/{middle}mean": rows[score].mean() for score in ("itct", "sampled_k5", "sampled_k10")}
    assert logged == pytest.approx(expected, rel=1e-5, nan_ok=True)


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_texts_come_as_a_list_a_frame_or_a_users_own_loader(model, family):
    frozen, expected = FrozenLM(model(family)), Scorer(model(family)).score(TEXTS)
    score = "pll" if family == "bert" else "causal"
    ours = map(ClozeDataModule, (TEXTS, np.array(TEXTS), pd.DataFrame({"text": TEXTS})))
    for data in (*ours, DataLoader(TEXTS, 3), DataLoader([{"text": text, "id": 1} for text in TEXTS], 3)):
        scores = predict(frozen, data)
        assert scores["text"].tolist() == TEXTS and scores["item_id"].is_unique
        np.testing.assert_allclose(scores[score], expected[score], atol=1e-4)
    np.testing.assert_allclose(FrozenLM(model(family))(TEXTS)[score], expected[score], atol=1e-4)


def test_a_repeated_text_counts_once_in_a_mean(model):
    [logged] = plain_trainer().test(FrozenLM(model(), "pll"), ClozeDataModule(TEXTS), verbose=False)
    assert logged == {"pll/mean": pytest.approx(Scorer(model()).score(TEXTS[:3])["pll"].mean())}


def test_the_sides_of_a_pair_are_scored_by_their_edit_in_any_batches(cli, model):
    write("pairs.csv", "good,bad", "y la casa es de Ana,y el casa es de Ana", "con una carta,con carta una", "sí,no")
    cli("evaluate", "--models", model(), "--data", "pairs.csv", "--methods", "pll_edit", "--out", "r")
    for batch_size in (2, 3):
        scores = predict(FrozenLM(model(), "pll_edit"), ClozeDataModule("pairs.csv", batch_size=batch_size))
        np.testing.assert_allclose(scores["pll_edit"], table("r/scores.csv")["pll_edit"], atol=1e-4)


@pytest.mark.parametrize("precision", ["bf16-mixed", "bf16-true"])
def test_the_trainers_precision_is_used(model, precision):
    frozen, texts = FrozenLM(model(), "pll"), ClozeDataModule(TEXTS)
    rounded, exact = predict(frozen, texts, precision=precision)["pll"], predict(frozen, texts)["pll"]
    assert 0 < (rounded - exact).abs().max() < 0.5
    np.testing.assert_allclose(exact, Scorer(model()).score(TEXTS)["pll"], atol=1e-4)


def test_a_loaded_model_is_scored_as_it_stands_and_left_as_it_was(model):
    network = hf.AutoModelForMaskedLM.from_pretrained(model()).train()
    frozen = FrozenLM(network, "pll", tokenizer=hf.AutoTokenizer.from_pretrained(model()))
    state = torch.get_rng_state()
    before = predict(frozen, ClozeDataModule(TEXTS))["pll"]
    assert network.training and torch.equal(state, torch.get_rng_state())
    network.load_state_dict(hf.AutoModelForMaskedLM.from_pretrained(model("bert", 1)).state_dict())
    after = predict(frozen, ClozeDataModule(TEXTS))["pll"]
    for scores, seed in ((before, 0), (after, 1)):
        np.testing.assert_allclose(scores, Scorer(model("bert", seed)).score(TEXTS)["pll"], atol=1e-4)


@pytest.mark.parametrize("name", ["my senteces.txt", "data/senteces", "UD_Spanish-GSD.conllu"])
def test_a_mistyped_file_is_not_scored_as_a_text(name):
    with pytest.raises(ClozeprobeError):
        ClozeDataModule(name).setup("predict")


def test_a_score_that_the_model_lacks_is_refused(model):
    with pytest.raises(ClozeprobeError, match="no itct score"):
        predict(FrozenLM(model("gpt2"), "itct"), ClozeDataModule(TEXTS))


def test_among_sentences_a_word_like_a_name_is_a_text():
    data = ClozeDataModule(["Vino ayer.", "y/o", "flat"])
    data.setup("predict")
    assert data.items["text"].tolist() == ["Vino ayer.", "y/o", "flat"]

"""The words and regions of a text, blanks, and a researcher's own table."""

import math
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from support import shared

import trainer
from trainer import ClozeprobeError, Scorer
from trainer.models.loading import load_language_model
from trainer.scoring.engine import Engine


def parts(name, texts):
    return Engine(load_language_model(name), pytest.fail).score_parts(texts, Mock())


def test_gpt2_gives_the_published_surprisals_of_provo():
    table = pd.read_csv(shared("humans/provo-gpt2-small.tsv"), sep="\t", keep_default_na=False).query("text_id <= 2")
    found = parts("openai-community/gpt2", table.groupby("text_id")["word"].agg(list).tolist())
    np.testing.assert_allclose(-np.concatenate(found), table["surprisal"], rtol=0, atol=0.01)


def test_a_causal_word_has_the_published_surprisal_in_every_table():
    table = pd.read_csv(shared("humans/provo-gpt2-small.tsv"), sep="\t", keep_default_na=False).query("text_id == 1")
    text, name = " ".join(table["word"]), "openai-community/gpt2"
    of_run = trainer.evaluate(data=pd.Series([text]), models=name).tables["words"]
    for words in (Scorer(name).words(text), of_run):
        # The corpus keeps punctuation with its word.
        sums = words.groupby([text[:start].count(" ") for start in words["start"]])[["log_prob", "log_prob_sum"]].sum()
        np.testing.assert_allclose(-sums, table[["surprisal", "surprisal_buggy"]], rtol=0, atol=0.01)


def test_a_masked_models_words_are_the_same_in_a_run_and_from_the_scorer(model):
    run = trainer.evaluate(data=pd.Series(["Comí cantando."]), models=model())
    expected = Scorer(model()).words("Comí cantando.", "pll_word_l2r")["log_prob"]
    np.testing.assert_allclose(run.tables["words"]["log_prob"], expected, atol=1e-4)


@pytest.mark.parametrize("family", ["bert", "xlm-roberta"])
def test_a_masked_models_parts_are_the_words_of_the_joined_text(model, family):
    [got], [none], [] = (parts(model(family), given) for given in ([["Hoy vino", "", " Ana", ",", "sí."]], [[""]], []))
    words = Scorer(model(family)).words("Hoy vino Ana, sí.")["log_prob"]
    np.testing.assert_allclose(got, [words[:2].sum(), math.nan, words[2], words[3], words[4:].sum()], atol=1e-4)
    assert np.isnan(none).all()


@torch.no_grad()
def test_a_causal_word_pays_for_its_end_and_not_for_its_start(model):
    tokenizer, network = (kind.from_pretrained(model("gpt2")) for kind in (hf.AutoTokenizer, hf.AutoModelForCausalLM))
    ids = torch.tensor([0, *tokenizer.encode("Yo la vi, sí")])
    following = network(ids[None]).logits[0].softmax(-1)
    spaced = torch.tensor([token.startswith("Ġ") for token in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))])
    own, ended = following[:-1].gather(1, ids[1:, None])[:, 0], following[:, spaced].sum(1) + following[:, 0]
    expected = [
        own[:2].prod() * ended[2] / following[0, ~spaced].sum(),
        own[2] * ended[3] / ended[2],
        own[3:6].prod() / ended[3],  # no space follows, so the comma says that the word has ended
        own[6] * ended[7],
        own[7:].prod() * ended[-1] / ended[7],
    ]
    np.testing.assert_allclose(parts(model("gpt2"), [["Yo", "la", "vi", ",", "sí"]])[0], np.log(expected), atol=1e-4)


def test_a_long_text_is_scored_in_windows_and_each_token_counts_once(model):
    words = np.random.default_rng(0).choice(["de", "la"], 170).tolist()  # a token each
    [masked] = parts(model("bert"), [words])
    first, middle, last = parts(model("bert"), [words[:126], words[32:158], words[44:]])
    np.testing.assert_allclose(masked, [*first[:79], *middle[47:79], *last[67:]], atol=1e-4)
    [causal], [start] = parts(model("gpt2"), [words]), parts(model("gpt2"), [words[:120]])
    np.testing.assert_allclose(causal[:120], start, atol=1e-4)
    assert np.isfinite(causal).all() and len(causal) == 170


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "gpt2"])
def test_the_best_fillers_score_as_they_would_as_candidates(model, family):
    scorer, text = Scorer(model(family)), "Vino ___."
    best = scorer.fill(text, top=3)
    assert best.columns.tolist() == ["model", "text", "rank", "filler", "log_prob"]
    ranked = scorer.fill(text, candidates=["cantando mucho", *best["filler"][::-1]])
    pd.testing.assert_frame_equal(ranked[:3], best, atol=1e-4)
    scored = "cantando mucho." if family == "gpt2" else "cantando mucho"
    target = scorer.score("Vino cantando mucho.", "target", targets=scored)["target"][0]
    assert (ranked["rank"][3], ranked["log_prob"][3]) == (4, pytest.approx(target, abs=1e-4))


def test_fillers_are_those_of_the_fill_mask_pipeline_that_are_words(model):
    theirs = hf.pipeline("fill-mask", model("bert"), top_k=60)("la [MASK] de ayer")
    theirs = [one for one in theirs if len(one["token_str"]) == 1 or one["token_str"].isalpha()][:5]
    ours = Scorer(model()).fill(["la ___ de ayer"])
    assert ours["filler"].tolist() == [one["token_str"] for one in theirs]
    np.testing.assert_allclose(np.exp(ours["log_prob"]), [one["score"] for one in theirs], rtol=1e-4)


def test_fill_takes_a_table_and_says_what_it_cannot_do(model):
    frame = pd.DataFrame({"s": ["la ___ vino", "el ___", "!" * 200 + " ___"], "c": ["casa| de", None, None]}, [7, 3, 5])
    scorer = Scorer(model("gpt2"))
    with pytest.warns(match="1 row.* no log_prob"):
        found = scorer.fill(frame, 1, text="s", candidates="c")
    assert found.index.tolist() == [7, 7, 3, 5] and set(found["filler"][7]) == {"casa", "de"}
    with pytest.raises(ClozeprobeError, match="Text 1: it has 2 blanks"):
        scorer.fill(["a ___", "___ ___"])
    with pytest.warns(UserWarning, match="cannot spell 1 candidate"):
        unspelt = Scorer(model()).fill("la ___", candidates=["casa", "ξ"])
    assert unspelt["log_prob"].isna().tolist() == [False, True]


def test_a_causal_model_ranks_fillers_as_their_whole_sentences():
    scorer, fillers = Scorer("distilbert/distilgpt2"), ["dog", "dogs", "man", "puppies"]
    ranked = scorer.fill("The ___ are barking.", candidates=fillers).set_index("filler")["log_prob"]
    whole = scorer.score([f"The {filler} are barking." for filler in fillers])["causal"]
    assert ranked.index[0] == "dogs" and np.ptp(whole.to_numpy() - ranked[fillers].to_numpy()) < 1e-3
    # With no candidates too, the words after the blank have their say.
    plural, singular = (scorer.fill(f"The ___ {verb} barking.")["filler"].tolist() for verb in ("are", "is"))
    assert "police" in plural and "police" not in singular


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("blank", ["[MASK]", "<mask>"])
def test_a_mask_token_is_a_blank(model, blank):
    scorer = Scorer(model())
    assert scorer.fill(f"la {blank} vino").drop(columns="text").equals(scorer.fill("la ___ vino").drop(columns="text"))


def test_a_series_keeps_its_index_and_a_table_its_columns_too(model):
    frame = pd.DataFrame({"Sentence": ["la casa", "el de"], "pll": [1, 2], "before": [None, "Sí."]}, index=[9, 9])
    scorer, untouched = Scorer(model()), frame.copy()
    plain = scorer.score(["la casa", "el de"], "pll", contexts=["", "Sí."])
    series = scorer.score(frame["Sentence"], "pll", contexts=frame["before"])
    pd.testing.assert_frame_equal(series, plain.set_axis([9, 9]))
    got = scorer.score(frame, text="Sentence", methods=["pll"], contexts="before")
    pd.testing.assert_frame_equal(got.iloc[:, :3], untouched.rename(columns={"pll": "input_pll"}))
    assert got["pll"].tolist() == plain["pll"].tolist() and frame.equals(untouched)
    with pytest.raises(ClozeprobeError, match="Did you mean 'Sentence'"):
        scorer.score(frame, text="sentence")

"""Encoder-decoders, against their own loss."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import tiny
import torch
import transformers as hf
from support import table, write

from trainer import ClozeprobeError, Scorer

pytestmark = [pytest.mark.usefixtures("no_figures"), pytest.mark.filterwarnings("ignore:.*sacremoses")]
SOURCES = ["she came", "she came", "the house, the house and the house", "the house, the house and the house", "x"]
TEXTS = ["ella vino ayer", "ella ayer vino", "la casa", "la casa de los que", "ella vino ayer"]


def loaded(folder):
    return hf.AutoModelForSeq2SeqLM.from_pretrained(folder).eval(), hf.AutoTokenizer.from_pretrained(folder)


@torch.no_grad()
def own_loss(network, tokenizer, source, text):
    """The log-probability of each label but the language's, from the pass that training makes."""
    batch = tokenizer(source, text_target=text, return_tensors="pt")
    output = network(**batch)
    labels = batch["labels"][0]
    log_probs = output.logits[0].log_softmax(-1).gather(1, labels[:, None])[:, 0]
    assert -log_probs.mean().item() == pytest.approx(output.loss.item(), abs=1e-4)
    return log_probs[labels != tokenizer.convert_tokens_to_ids(getattr(tokenizer, "tgt_lang", "<pad>"))]


@pytest.mark.parametrize("family", tiny.TRANSLATORS)
def test_a_score_is_the_models_own_loss_and_a_pair_shares_its_source(model, family):
    network, tokenizer = loaded(model(family))
    expected = [own_loss(network, tokenizer, *pair) for pair in zip(SOURCES, TEXTS, strict=True)]
    scorer = Scorer(model(family))
    read = []
    encoder = scorer._model.network.get_encoder()
    encoder.register_forward_hook(lambda module, args, output: read.append(len(output.last_hidden_state)))

    scores = scorer.score(TEXTS, contexts=SOURCES)
    assert scores["causal"].tolist() == pytest.approx([float(each.sum()) for each in expected], abs=1e-3)
    assert scores["n_tokens"].tolist() == list(map(len, expected))
    assert sum(read) == len(set(SOURCES))


def test_a_loaded_model_with_a_hook_is_scored_plainly_in_the_tokenizers_present_language(model):
    network, tokenizer = loaded(model("nllb"))
    network.get_decoder().layers[0].fc1.register_forward_hook(lambda module, args, output: output.roll(1, -1))
    scorer = Scorer(network, tokenizer=tokenizer)
    for language in ("spa_Latn", "fra_Latn"):
        tokenizer.tgt_lang = language
        expected = [float(own_loss(network, tokenizer, *pair).sum()) for pair in zip(SOURCES, TEXTS, strict=True)]
        assert scorer.score(TEXTS, contexts=SOURCES)["causal"].tolist() == pytest.approx(expected, abs=1e-3)


def test_languages_come_from_the_name_and_are_never_guessed(model, tmp_path):
    folder = shutil.copytree(model("nllb"), tmp_path / "nllb")
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    (folder / "tokenizer_config.json").write_text(json.dumps(settings | {"tgt_lang": None}))
    network, tokenizer = loaded(folder)
    tokenizer.src_lang = "deu_Latn"
    tokenizer.tgt_lang = "ita_Latn"
    score = Scorer(f"translate:deu_Latn:ita_Latn:{folder}").score("la casa", contexts="Haus")["causal"].item()
    assert score == pytest.approx(float(own_loss(network, tokenizer, "Haus", "la casa").sum()), abs=1e-3)

    for name, message in {
        folder: "translate:FROM:TO:NAME",
        f"translate:eng_Latn:spa:{folder}": "no language 'spa'. It has spa_Latn",
        f"translate:en:es:{model('t5')}": "no tokens for languages",
        f"translate:en:es:{model('gpt2')}": "no tokens for languages",
    }.items():
        with pytest.raises(ClozeprobeError, match=message):
            Scorer(name)


def test_the_cache_tells_sources_apart_and_a_text_needs_one(model, tmp_path):
    scorer = Scorer(model("t5"), cache=tmp_path)
    first = scorer.score("la casa", contexts="a b")["causal"].item()
    second = scorer.score("la casa", contexts="b a")["causal"].item()
    assert first != second and second == pytest.approx(
        Scorer(model("t5")).score("la casa", contexts="b a")["causal"][0]
    )

    statuses = scorer.score(["la"] * 3, contexts=["a", " ", "a " * 99])["status"]
    assert statuses.tolist() == ["ok", "no_source", "too_long"]
    with pytest.raises(ClozeprobeError, match="given its source"):
        scorer.score("la casa")
    with pytest.raises(ClozeprobeError, match="encoder-decoder"):
        scorer.fill("la ___")


def test_words_add_up_and_have_the_surprisal_that_parts_give(cli, model):
    scorer = Scorer(model("t5"))
    words = scorer.words("la casa de", contexts="the house")
    assert words["log_prob_sum"].sum() == pytest.approx(scorer.score("la casa de", contexts="the house")["causal"][0])

    write("parts.csv", "item,word,context", *(f"1,{word},the house" for word in ("la", "casa", "de")))
    cli("evaluate", "--data", "parts.csv", "--columns.part", "word", "--models", model("t5"), "--out", "r")
    assert table("r/parts.csv")["log_prob"].tolist() == pytest.approx(words["log_prob"].tolist(), abs=1e-4)


def test_a_study_gives_it_the_prompt_beside_a_causal_model(cli, model):
    pd.DataFrame({"good": TEXTS[0:3:2], "bad": TEXTS[1:4:2], "english": SOURCES[0:3:2]}).to_csv("p.csv", index=False)
    words = ["evaluate", "--data", "p.csv", "--models", model("gpt2"), model("marian")]
    assert "given its source" in cli(*words, status=2).err and not Path("runs").exists()
    cli(*words, "--prompt", "{english}", "--out", "r")
    rows = table("r/scores.csv").query("model == @model('marian')")
    network, tokenizer = loaded(model("marian"))
    expected = [float(own_loss(network, tokenizer, row.context, row.text).sum()) for row in rows.itertuples()]
    assert len(rows) == 4 and rows["causal"].tolist() == pytest.approx(expected, abs=1e-3)
    assert "encoder-decoder" in cli("evaluate", "--study", "prodrop", "--data", "sample", *words[3:], status=2).err


def test_an_adapter_is_scored_with_its_base(model, tmp_path):
    import peft

    network, tokenizer = loaded(model("t5"))
    wrapped = peft.get_peft_model(network, peft.LoraConfig(r=2, init_lora_weights=False, task_type="SEQ_2_SEQ_LM"))
    wrapped.save_pretrained(tmp_path)
    expected = float(own_loss(wrapped.eval(), tokenizer, "a", "la casa").sum())
    assert Scorer(tmp_path).score("la casa", contexts="a")["causal"].item() == pytest.approx(expected, abs=1e-3)

"""Models and texts that must be refused or marked, where a plausible number would be wrong."""

import shutil
import unicodedata

import pytest
import tiny
import torch
import transformers as hf

from trainer import ClozeprobeError, Scorer
from trainer.models.loading import load_language_model


def test_a_model_with_no_trained_head_is_refused(model, tmp_path):
    shutil.copytree(model(), tmp_path / "encoder")
    hf.AutoModel.from_pretrained(model()).save_pretrained(tmp_path / "encoder")
    with pytest.raises(ClozeprobeError, match="encoder has no trained language-model head"):
        Scorer(tmp_path / "encoder")


def test_a_model_with_no_tokenizer_is_refused(model, tmp_path):
    shutil.copytree(model(), tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*", "vocab*"))
    with pytest.raises(ClozeprobeError, match=r"bare.*tokenizer"):
        Scorer(tmp_path / "bare")


def test_pickled_code_is_not_run(model, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    shutil.copytree(model("beto"), tmp_path / "m")
    torch.save({"weight": Touch()}, tmp_path / "m" / "pytorch_model.bin")
    with pytest.raises(ClozeprobeError, match="cannot load its weights"):
        Scorer(tmp_path / "m")
    assert not (tmp_path / "touched").exists()


def test_half_precision_weights_are_run_in_float32(model, tmp_path):
    shutil.copytree(model(), tmp_path / "half")
    hf.AutoModelForMaskedLM.from_pretrained(model()).half().save_pretrained(tmp_path / "half")
    assert load_language_model(str(tmp_path / "half")).network.dtype == torch.float32


@pytest.mark.parametrize(("family", "room"), [("bert", 2), ("modernbert", 2), ("roberta", 4), ("gpt2", 1)])
def test_the_longest_text_is_scored_and_one_token_more_is_not(model, family, room):
    fits = tiny.LIMIT - room
    method = "causal" if family == "gpt2" else "sampled"
    scores = Scorer(model(family)).score(["!" * fits, "!" * (fits + 1)], method, k=2)
    assert scores["status"].tolist() == ["ok", "too_long"]
    assert scores["n_tokens"].tolist() == [fits, fits + 1]
    assert scores.iloc[:, 7].isna().tolist() == [False, True]


def test_users_text_never_becomes_a_special_token(model):
    bert = Scorer(model()).score(["a [MASK]", "a [ MASK ]", "", " "], "pll")
    assert bert["status"].tolist() == ["ok", "ok", "empty", "empty"]
    assert bert["pll"][0] == bert["pll"][1]
    xlmr = Scorer(model("xlm-roberta")).score(["a <mask>", "<s> a", "a <unk>"], "pll")
    assert set(xlmr["status"]) == {"reserved_token"} and xlmr["pll"].isna().all()


def test_unknown_tokens_are_scored_and_counted(model):
    row = Scorer(model("beto")).score("la % de /", "pll").iloc[0]
    assert (row["status"], row["n_tokens"], row["n_unknown"]) == ("ok", 4, 2)


def test_only_a_tokenizer_that_strips_accents_gets_a_warning(model, recwarn):
    kept = Scorer(model("beto")).score(["habló", "hablo"], "pll")["pll"]
    assert kept[0] != kept[1] and not [each for each in recwarn if "accents" in str(each.message)]
    with pytest.warns(UserWarning, match="strips accents"):
        Scorer(model("uncased")).score(["habló"], "pll")


def test_decomposed_accents_score_as_composed_ones(model):
    scorer, text = Scorer(model()), "Él comió allí"
    plain = scorer.score([text], ["pll", "target"], targets=["comió"])
    decomposed = scorer.score([" " + unicodedata.normalize("NFD", text)], ["pll", "target"], targets=[(5, 11)])
    assert plain.equals(decomposed)


def test_random_weights_follow_the_seed(model):
    first, again, other = (
        Scorer(f"random:{model()}", seed=seed).score("la casa", "pll")["pll"][0] for seed in (5, 5, 6)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("family", "arguments", "message"),
    [
        ("gpt2", {"methods": "pll"}, "is a causal language model, so it has no pll score"),
        ("bert", {"methods": "causal"}, "is a masked language model"),
        ("bert", {"methods": "plll"}, "Did you mean 'pll'"),
        ("bert", {"methods": "target"}, "needs `targets`"),
        ("bert", {"targets": ["la"]}, "occurs 2 times"),
        ("bert", {"contexts": ["a", "b"]}, "as many entries"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(model, family, arguments, message):
    with pytest.raises(ClozeprobeError, match=message):
        Scorer(model(family)).score(["la vi en la casa"], **arguments)


def test_the_python_interface_prints_and_writes_nothing(model, tmp_path, monkeypatch, capfd):
    folder = model()
    (tmp_path / "cache").mkdir()
    monkeypatch.chdir(tmp_path / "cache")
    monkeypatch.setenv("CLOZEPROBE_CACHE_DIR", str(tmp_path / "cache"))
    capfd.readouterr()
    assert len(Scorer(folder).score(["la casa"])) == 1 and Scorer(folder).score([]).empty
    assert capfd.readouterr() == ("", "") and not list((tmp_path / "cache").iterdir())

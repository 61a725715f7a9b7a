"""Scripts without spaces, the seam, and the findings about a model that misleads."""

import warnings

import pytest
import tiny
import transformers as hf

from trainer import Scorer
from trainer.corpora.words import seam, word_spans
from trainer.models.encoding import encode_texts
from trainer.models.loading import load_language_model
from trainer.models.model import LoadedModel

SPANISH = ["La casa de ayer, no.", "El de la casa.", "Cantamos en la casa.", "¿Vienes, Ana?"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        *(
            (before, after, "")
            for before, after in [("天黑了。", "他很累。"), ("他说：", "“3个人。”"), ("コーヒー", "が好き")]
        ),
        *(
            (before, after, "")
            for before, after in [("ฉันชอบ", "แมว"), ("late", ", she said."), ('"No', '"'), ("", "a")]
        ),
        *((before, after, "") for before, after in [("(a", ")"), ("„Nein", "“, sagte er"), ("a", "?")]),
        *(
            (before, after, " ")
            for before, after in [("Sí.", "¿Y tú?"), ("said", '"No."'), ("said", '"'), ("is", ".5")]
        ),
        *(
            (before, after, " ")
            for before, after in [("나는", "간다"), ("他说。", "Hello"), ("我们 喜欢", "猫"), ("a", "(b)")]
        ),
    ],
)
def test_the_seam_is_a_space_except_before_closing_marks_and_between_unspaced_scripts(before, after, expected):
    assert seam(before, after) == expected


@pytest.mark.parametrize(
    ("text", "words", "masked_together"),
    [
        ("我们喜欢猫。", "我 们 喜 欢 猫 。", "▁ 我们 喜 欢 猫 。"),
        ("我们 喜欢 猫 。", "我们 喜欢 猫 。", "▁我们 ▁喜欢 ▁猫 ▁。"),
        ("我们 喜欢猫。", "我们 喜欢猫 。", "▁我们 ▁喜欢猫 。"),
        ("猫喜欢iPad。 no.", "猫 喜 欢 iPad 。 no .", "▁ 猫 喜 欢 iPad 。 ▁no."),
        ("ฉัน ชอบแมว", "ฉัน ชอบแมว", "▁ฉัน ▁ชอบแมว"),
        ("ฉันชอบแมว ฉันชอบแมว", "ฉั น ช อ บ แ ม ว " * 2, "▁ ฉัน ชอบ แมว " * 2),  # these spaces part clauses
    ],
)
def test_in_an_unspaced_script_a_token_is_a_word_unless_the_writer_has_marked_words(text, words, masked_together):
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "我们", "ฉัน", "ชอบ", "แมว", *"▁喜欢猫。iPadno."]
    tokenizer = hf.XLMRobertaTokenizer(vocab=[(token, -1.0) for token in tokens])
    [one] = encode_texts(LoadedModel("", None, tokenizer, "masked", 99, ""), [text])
    together = {}
    for word, token in zip(one.word_ids, tokenizer.tokenize(text), strict=True):
        together[word] = together.get(word, "") + token
    assert list(together.values()) == masked_together.split()
    assert [text[start:end] for start, end in word_spans(text)] == words.split()


def test_no_space_is_scored_at_a_seam_that_has_none(model):
    scorer = Scorer(model("gpt2"))
    with pytest.warns(UserWarning, match="hardly knows the Han script: its tokenizer cuts 100% of its letters into"):
        after = scorer.score(["他很累。", ", she said."], contexts=["天黑了。", "It is late"])["causal"]
        whole = scorer.score(["天黑了。他很累。", "It is late, she said.", "天黑了。", "It is late"])[
            "causal"
        ].to_numpy()
    assert after.tolist() == pytest.approx(whole[:2] - whole[2:], abs=1e-4)


def found(scorer, texts, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scorer.score(texts, **options)
    return " ".join(str(one.message) for one in caught if one.category is UserWarning)


def test_a_model_that_is_blind_to_punctuation_is_found_from_its_scores(tmp_path):
    healthy = load_language_model(tiny.save("bert", tmp_path))
    assert not found(Scorer(tmp_path), SPANISH)
    healthy.network.get_output_embeddings().bias[healthy.tokenizer.convert_tokens_to_ids([".", ","])] -= 20
    healthy.network.save_pretrained(tmp_path)
    finding = found(Scorer(tmp_path), SPANISH)
    assert "is blind to '.', ','" in finding and "Use pll_edit" in finding


@pytest.mark.parametrize(
    ("family", "text", "finding"),
    [
        ("bert", "Η γάτα κοιμάται.", "hardly knows the Greek script: its tokenizer reads 100% of its letters as"),
        ("bert", "la % de la %", "reads 40% of the tokens as unknown, such as '%'"),
        ("bert", "la [MASK] de", "spell out a special token: '[MASK]'"),
        ("gpt2", "<|endoftext|>Dogs bark.", "spell out a special token: '<|endoftext|>'"),
        ("xlm-roberta", "la <mask>", "so 1 get no score"),
    ],
)
def test_what_a_tokenizer_makes_of_the_data_is_said(model, family, text, finding):
    scorer = Scorer(model(family))
    assert finding in found(scorer, [text]) and not found(scorer, SPANISH)

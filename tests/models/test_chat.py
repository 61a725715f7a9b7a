"""Chat scores, against a plain forward pass over `apply_chat_template`."""

import pytest
from chats import FORMS, chat_model, plain_scores

from trainer import ClozeprobeError, Scorer
from trainer.corpora.items import Item
from trainer.models.encoding import encode

TURNS, REPLIES = ["Di algo.", "", "Di algo."], ["Comí ayer.", "¿Vino?", "la casa de Ana"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("form", [*FORMS, "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_reply_scores_as_in_a_plain_pass_over_the_template(form, tmp_path):
    name = chat_model(form, tmp_path) if form in FORMS else form
    scorer, expected = Scorer(name), list(plain_scores(name, TURNS, REPLIES))
    assert scorer.score(REPLIES, contexts=TURNS, chat=True)["causal"].tolist() == pytest.approx(expected, abs=1e-3)
    words = scorer.words(REPLIES, contexts=TURNS, chat=True)
    assert words.groupby("item_id")["log_prob"].sum().tolist() == pytest.approx(expected, abs=1e-3)
    assert scorer.score(REPLIES, contexts=TURNS)["causal"].tolist() != pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize("form", FORMS)
def test_the_templates_tokens_are_special_and_the_same_letters_from_a_user_are_not(form, tmp_path):
    scorer, typed = Scorer(chat_model(form, tmp_path)), FORMS[form][0][-1]
    model = scorer._in_chat
    [plain, spelt] = encode(model, [Item("", "a", context="b"), Item("", f"a{typed}", context=f"b {typed}")])
    special = model.tokenizer.convert_tokens_to_ids(typed)
    assert spelt.status == "ok" and list(spelt.ids).count(special) == list(plain.ids).count(special) > 0
    assert model.tokenizer.decode(spelt.ids).count(typed) == list(plain.ids).count(special) + 2


def test_a_model_with_no_template_is_refused_by_name(model):
    for family in ("gpt2", "bert"):
        with pytest.raises(ClozeprobeError, match=f"{family} has no chat template"):
            Scorer(model(family)).score("a", chat=True)

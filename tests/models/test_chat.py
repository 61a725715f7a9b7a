"""Chat scores, against a plain forward pass over `apply_chat_template`."""

import pandas as pd
import pytest
import torch
import transformers as hf
from chats import FORMS, chat_model, plain_score, plain_scores

import trainer
from trainer import ClozeprobeError, Scorer
from trainer.corpora.items import Item
from trainer.models.chat import in_chat
from trainer.models.encoding import encode

TURNS, REPLIES = ["Di algo.", "", "Di algo."], ["Comí ayer.", "¿Vino?", "la casa de Ana"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("form", [*FORMS, "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_reply_scores_as_in_a_plain_pass_over_the_template(form, tmp_path):
    name = chat_model(form, tmp_path) if form in FORMS else form
    scorer, expected = Scorer(name), list(plain_scores(name, TURNS, REPLIES))
    assert scorer.score(REPLIES, contexts=TURNS, chat=True)["causal"].tolist() == pytest.approx(expected, abs=1e-3)
    words = scorer.words(REPLIES, contexts=TURNS, chat=True)
    assert words.groupby("item_id")["log_prob_sum"].sum().tolist() == pytest.approx(expected, abs=1e-3)
    assert scorer.score(REPLIES, contexts=TURNS)["causal"].tolist() != pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize("form", FORMS)
def test_the_templates_tokens_are_special_and_the_same_letters_from_a_user_are_not(form, tmp_path):
    scorer, typed = Scorer(chat_model(form, tmp_path)), FORMS[form][0][-1]
    model = in_chat(scorer._model)
    [plain, spelt] = encode(model, [Item("", "a", context="b"), Item("", f"a{typed}", context=f"b {typed}")])
    special = model.tokenizer.convert_tokens_to_ids(typed)
    assert spelt.status == "ok" and list(spelt.ids).count(special) == list(plain.ids).count(special) > 0
    assert model.tokenizer.decode(spelt.ids).count(typed) == list(plain.ids).count(special) + 2


def test_a_model_with_no_template_is_refused_by_name(model):
    for family in ("gpt2", "bert"):
        with pytest.raises(ClozeprobeError, match=f"{family} has no chat template"):
            Scorer(model(family)).score("a", chat=True)


def loaded(folder):
    return hf.AutoModelForCausalLM.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(
    ("form", "system", "before"),
    [
        ("thinking", None, "<|im_start|>user\nDi.<|im_end|><|im_start|>assistant\n<think></think>"),
        ("mistral", None, "[INST] Di.[/INST] "),
        ("mistral", "Habla.", "[INST] Habla.\nDi.[/INST] "),
        (
            "gemma",
            "Habla.",
            "<s><start_of_turn>system\nHabla.<end_of_turn>\n<start_of_turn>user\nDi.<end_of_turn>\n<start_of_turn>model\n",
        ),
    ],
)
def test_a_reply_stands_where_a_finished_one_does(tmp_path, form, system, before):
    name = chat_model(form, tmp_path)
    score = Scorer(name).score("la casa", contexts="Di.", chat=True, system=system)["causal"][0]
    assert score == pytest.approx(plain_score(*loaded(name), before, "la casa"), abs=1e-3)


def test_a_changed_template_is_seen_and_one_that_drops_a_system_prompt_is_refused(tmp_path):
    network, tokenizer = loaded(chat_model("qwen", tmp_path))
    scorer = Scorer(network, tokenizer=tokenizer)
    scorer.score("la casa", contexts="Di.", chat=True)
    tokenizer.chat_template = "{% for m in messages if m.role != 'system' %}<|im_start|>{{ m.content }}{% endfor %}"
    expected = plain_score(network, tokenizer, "<|im_start|>Di.<|im_start|>", "la casa")
    assert scorer.score("la casa", contexts="Di.", chat=True)["causal"][0] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ClozeprobeError, match="drops a system prompt"):
        scorer.score("la casa", system="Habla.")


@torch.no_grad()
def test_the_end_of_the_turn_ends_a_replys_last_word(tmp_path):
    network, tokenizer = loaded(name := chat_model("thinking", tmp_path))
    [word] = Scorer(name).words("a", contexts="Di.", chat=True).itertuples()
    ids = tokenizer("<|im_start|>user\nDi.<|im_end|><|im_start|>assistant\n<think></think>a", return_tensors="pt")
    before, after = network(**ids).logits[0, -2:].softmax(-1)
    names = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    spaced = torch.tensor([name.startswith("Ġ") for name in names])
    ends = spaced | torch.tensor([name in ("<|endoftext|>", "<|im_end|>") for name in names])
    assert word.log_prob - word.log_prob_sum == pytest.approx(
        (after[ends].sum() / before[~spaced].sum()).log().item(), abs=1e-4
    )


def test_a_prompt_uses_the_template_of_a_model_that_has_one(model, tmp_path, no_figures):
    name, options = chat_model("qwen", tmp_path / "qwen"), {"data": pd.Series(["la casa"]), "prompt": "Di."}
    run = trainer.evaluate(models=[name, model("gpt2")], **options)
    plain = trainer.evaluate(models=name, chat=False, **options)
    expected = [
        *plain_scores(name, ["Di."], ["la casa"]),
        *(Scorer(folder).score("la casa", contexts="Di.")["causal"][0] for folder in (model("gpt2"), name)),
    ]
    assert [*run.tables["scores"]["causal"], *plain.tables["scores"]["causal"]] == pytest.approx(expected, abs=1e-3)
    assert "system\\nHelp." in run._repr_html_() and "What each model read" not in plain._repr_html_()


def test_a_system_prompt_takes_the_place_of_the_templates_own(cli, no_figures):
    flags = "--data", "sample", "--limit", 1, "--models", "HuggingFaceTB/SmolLM2-135M-Instruct", "--prompt", "Di algo."
    cli("evaluate", *flags, "--system", "Hablas español.", "--out", "r")
    [entry] = trainer.load_run("r").record.models
    assert entry.chat_input.startswith("<|im_start|>system\nHablas español.<|im_end|>\n<|im_start|>user\n{prompt}")

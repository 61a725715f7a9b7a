"""`clozeprobe write` with a model on this machine, against a plain loop over its logits."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import tiny
import torch
import transformers as hf
from chats import chat_model
from support import write

from trainer.runtime.interrupts import Interrupted
from trainer.writing import local
from trainer.writing.generation import SeededSampling
from trainer.writing.replies import without_thought

pytestmark = pytest.mark.filterwarnings("ignore:.*sacremoses")
LINES = ["la casa", "", "ella vino ayer con los de la casa", "de", "la casa"]
NEW = 6


def written(cli, name, *flags, lines=LINES, out="out.csv"):
    words = ["--data", write("in.txt", *lines), "--models", name, "--out", out, "--overwrite"]
    cli("write", *words, "--max-new-tokens", NEW, *flags)
    return pd.read_csv(out, keep_default_na=False, dtype={"text": str})


@torch.no_grad()
def greedy(network, tokenizer, start, source=None, ends=()):
    ids = list(start)
    for _ in range(NEW):
        given = torch.tensor([ids])
        inputs = {"input_ids": given} if source is None else {"input_ids": source, "decoder_input_ids": given}
        token_id = int(network(**inputs).logits[0, -1].argmax())
        if token_id in (tokenizer.eos_token_id, *ends):
            break
        ids.append(token_id)
    return tokenizer.decode(ids[len(start) :], skip_special_tokens=True).strip()


@pytest.mark.parametrize(
    "family", ["gpt2", "gpt_neo", "gemma2", "bloom", "mamba", "t5", "marian", "nllb", "mbart", "chat", "adapter"]
)
def test_a_reply_is_the_greedy_one_whatever_the_publisher_set(cli, model, family):
    name = chat_model("qwen", Path("m")) if family == "chat" else "m"
    if family != "chat":
        shutil.copytree(model("gpt2" if family == "adapter" else family), "m")
    hf.GenerationConfig(num_beams=3, repetition_penalty=9.0, forced_eos_token_id=2).save_pretrained("m")
    tokenizer = hf.AutoTokenizer.from_pretrained("m")
    head = hf.AutoModelForSeq2SeqLM if family in tiny.TRANSLATORS else hf.AutoModelForCausalLM
    network = head.from_pretrained("m").eval()
    if family == "adapter":
        name = "adapter"
        network = tiny.adapter("m", name, fan_in_fan_out=True)

    expected = []
    for line in filter(None, LINES):
        ids = tokenizer(f"Di: {line}")["input_ids"]
        if family == "chat":
            ids = tokenizer.apply_chat_template(
                [{"role": "user", "content": f"Di: {line}"}], add_generation_prompt=True
            )
            expected.append(greedy(network, tokenizer, ids["input_ids"], ends=tokenizer.encode("<|im_end|>")))
        elif family in tiny.TRANSLATORS:
            start = {"t5": ["<pad>"], "marian": ["<pad>"], "nllb": ["</s>", "spa_Latn"], "mbart": ["es_XX"]}[family]
            expected.append(greedy(network, tokenizer, tokenizer.convert_tokens_to_ids(start), torch.tensor([ids])))
        else:
            expected.append(greedy(network, tokenizer, ids).partition("\n")[0].strip())
    table = written(cli, name, "--prompt", "Di: {text}")
    assert [text.removeprefix("'") for text in table["text"].drop(1)] == [text.removeprefix("'") for text in expected]
    assert table["status"][1] == "not_asked" and "cut_off" in set(table["status"])


def test_a_sample_depends_on_its_seed_and_not_on_the_batch_or_the_order(cli, model):
    def texts(*flags, lines=LINES):
        return written(cli, model("gpt2"), "--temperature", 1, *flags, lines=lines)["text"].tolist()

    together = texts()
    assert together == texts("--batch-size", 1) != texts("--seed", 1)
    assert together[0] != together[4] and texts(lines=LINES[2:4]) == together[2:4]


def test_sampling_follows_the_softmax_at_that_temperature():
    logits = torch.tensor([2.0, 0.0, -1.0, -torch.inf]).expand(4000, -1)
    chosen = SeededSampling(2.0, range(4000))(None, logits).argmax(1)
    assert (chosen.bincount(minlength=4) / 4000).tolist() == pytest.approx(
        (logits[0] / 2).softmax(0).tolist(), abs=0.025
    )


def test_a_model_with_no_chat_ends_with_its_line_or_its_room(cli, model, monkeypatch):
    tokenizer = hf.AutoTokenizer.from_pretrained(model("gpt2"))
    script = iter(tokenizer.encode("\nsi\nno"))
    forced = lambda self, ids, scores: scores.index_fill(1, torch.tensor([next(script)]), 1e9)  # noqa: E731
    with monkeypatch.context() as patch:
        patch.setattr(SeededSampling, "__call__", forced)
        assert written(cli, model("gpt2"), "--temperature", 1, lines=["a"]).iloc[0][["text", "status"]].tolist() == [
            "si",
            "ok",
        ]
    assert list(script) == tokenizer.encode("no")

    table = written(cli, model("gpt2"), lines=["x" * (tiny.LIMIT - 2), "x" * tiny.LIMIT, "x"])
    assert table["status"].tolist() == ["cut_off", "too_long", "cut_off"]


def test_a_stopped_command_goes_on_and_keeps_each_line_in_its_place(cli, model, monkeypatch):
    words = ["write", "--data", write("in.txt", *LINES), "--models", model("gpt2"), "--max-new-tokens", NEW]
    words += ["--batch-size", 1]
    cli(*words, "--out", "whole.txt")
    generate = local.LocalWriter._generate
    calls = []

    def stopping(*args):
        calls.append(args)
        if len(calls) == 2:
            raise Interrupted(2)
        return generate(*args)

    monkeypatch.setattr(local.LocalWriter, "_generate", stopping)
    assert "replies so far are kept" in cli(*words, "--out", "out.txt", status=130).err
    assert "cut off" in cli(*words, "--out", "out.txt").out
    assert len(calls) == 4 and Path("out.txt").read_bytes() == Path("whole.txt").read_bytes()
    assert [bool(line) for line in Path("out.txt").read_text(encoding="utf-8").splitlines()] == list(map(bool, LINES))
    assert pd.read_csv("out.txt.marked.csv")["line"].tolist() == [1, 3, 4, 5] and not list(Path().glob(".out*"))
    assert "exists already" in cli(*words, "--out", "out.txt", status=2).err


def test_a_tables_cells_fill_the_prompt_and_a_limit_leaves_lines_empty(cli, model):
    write("in.csv", "english,to", "a,es", ",", "b,fr", "c,it")
    words = ["write", "--data", "in.csv", "--columns.text", "english", "--max-new-tokens", NEW]
    cli(*words, "--prompt", "{to}: {text}", "--models", model("t5"), model("gpt2"), "--limit", 2, "--out", "o.csv")
    table = pd.read_csv("o.csv")
    assert table["line"].tolist() == [1, 2, 3, 4] * 2 and table["to"].fillna("").tolist() == ["es", "", "fr", "it"] * 2
    assert (table["status"] != "not_asked").sum() == 4
    for flags, message in {
        ("--models", model()): "cannot write",
        ("--models", "a", "b"): "one model's replies",
        ("--models", "a", "--prompt", "Translate"): "Put {text} in it",
    }.items():
        assert message in cli(*words, *flags, "--out", "o.txt", status=2).err


@pytest.mark.parametrize(
    ("before", "text", "reply"),
    [
        ("", "<think>hm</think> Sí", " Sí"),
        ("<think>\n", "hm</think>Sí", "Sí"),
        ("<think>\n", "hm and hm", ""),
        ("", "\n<think>hm", ""),
        ("<think></think>", "Sí", "Sí"),
        ("", "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Sí", "Sí"),
    ],
)
def test_a_thought_is_no_part_of_a_reply(before, text, reply):
    assert without_thought(text, before) == reply

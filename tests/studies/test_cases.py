"""Small inputs whose scores could be plausible and wrong, run as a user would."""

import json
import math
from pathlib import Path

import pandas as pd
import pytest
import tiny
import torch
import transformers as hf
from support import CASES, record, table, write

import trainer

GPT = "distilbert/distilgpt2"
pytestmark = pytest.mark.usefixtures("no_figures")


def test_a_line_break_after_a_context_is_scored_as_written(cli):
    shown = cli("evaluate", "--data", CASES / "context_newline.jsonl", "--models", GPT, "--out", "r")
    scores = table("r/scores.csv")
    assert scores["causal"].tolist() == pytest.approx([-17.75, -10.97], abs=0.01) and "input_context" not in scores
    assert "text = 'text', context = 'context'" in shown.err and "the model reads 'context'" in shown.err
    assert "The part that each column plays" in Path("r/report.html").read_text()
    assert list(record("r")["columns"].values()) == [{"text": "text", "context": "context"}]


def test_a_line_break_is_kept_for_parts_and_for_the_scorer(model):
    tokenizer, network = (kind.from_pretrained(model("gpt2")) for kind in (hf.AutoTokenizer, hf.AutoModelForCausalLM))
    ids = torch.tensor([0, *tokenizer.encode("la\nX")])
    expected = network(ids[None]).logits[0, -2].log_softmax(-1)[ids[-1]].item()
    assert trainer.Scorer(model("gpt2")).score(["X"], contexts=["la\r\n"])["causal"][0] == pytest.approx(expected)
    rows = pd.DataFrame({"item": [1, 2], "word": "X", "context": ["la\n", "la"]})
    parts = trainer.evaluate(data=rows, columns={"part": "word"}, models=model("gpt2")).tables["parts"]
    assert parts["log_prob"].nunique() == 2


def test_clitics_are_joined_unless_the_user_says_not():
    options = {"data": CASES / "clitic_rows.csv", "columns": {"part": "word"}, "models": GPT}
    apart, joined = trainer.evaluate(**options, join_clitics=False), trainer.evaluate(**options)
    bits = [run.tables["parts"]["surprisal_bits"][2:4].sum() for run in (apart, joined)]
    assert bits == pytest.approx([32.3, 9.6], abs=0.05)


def test_accuracy_is_also_given_per_token_and_per_byte():
    run = trainer.evaluate(data=CASES / "pairs_unequal_length.csv", models=GPT)
    scores, row = run.tables["scores"], run.tables["pairs"].iloc[-1]
    per_byte = (scores["causal"] / scores["text"].map(lambda text: len(text.encode()))).to_numpy()
    assert (row["accuracy"], row["accuracy_per_piece"]) == pytest.approx((1 / 3, 1))
    assert row["accuracy_per_byte"] == (per_byte[::2] > per_byte[1::2]).mean()


def test_bytes_are_those_of_utf8_and_a_mean_has_no_accuracy_by_length(model):
    pairs = pd.DataFrame({"good": [f"él más {'ñ' * n}" for n in range(1, 9)], "bad": "el mas nnnn", "context": "ayer"})
    run = trainer.evaluate(data=pairs, models=model(), methods=["pll", "itct"])
    scores, rows = run.tables["scores"], run.tables["pairs"].query("group == 'overall'").set_index("method")
    by_byte, by_letter = (scores["pll"] / scores["text"].map(size) for size in (lambda text: len(text.encode()), len))
    won = [(each.to_numpy()[::2] > each.to_numpy()[1::2]).mean() for each in (by_byte, by_letter)]
    assert rows.loc["pll", "accuracy_per_byte"] == won[0] != won[1] and math.isnan(
        rows.loc["itct", "accuracy_per_byte"]
    )


def test_each_experiments_conditions_are_tested_against_each_other(model):
    tests = trainer.evaluate(data=CASES / "conditions_by_experiment.csv", models=model("gpt2")).tables["contrasts"]
    assert tests[["first", "second", "n"]].to_numpy().tolist() == [[f"{n}a", f"{n}b", 3] for n in range(1, 7)]


def test_many_conditions_of_one_item_are_tested_against_the_first_with_a_notice(model):
    rows = pd.DataFrame(
        {"item": item, "condition": f"c{n}", "text": f"la {item} {n}"} for item in "ab" for n in range(8)
    )
    run = trainer.evaluate(data=rows, models=model("gpt2"))
    assert run.tables["contrasts"]["first"].tolist() == ["c0"] * 7 and "only against the first" in str(run.notices)


def test_stripped_vowel_signs_get_a_notice():
    run = trainer.evaluate(data=CASES / "hi_vowel_signs.csv", models="google/bert_uncased_L-2_H-128_A-2")
    assert set(run.tables["pairs"]["ties"]) == {2} and "strips accents and other marks" in str(run.notices)


@pytest.mark.parametrize("row", [{"text": "la " * 200}, {"good": "la", "bad": "la " * 200}])
def test_a_run_that_scores_nothing_keeps_its_folder_and_exits_with_an_error(cli, model, row):
    shown = cli("evaluate", "--data", write("t.jsonl", json.dumps(row)), "--models", model(), "--out", "r", status=2)
    assert "was scored under every model" in shown.err and "too_long" in set(table("r/scores.csv")["status"])


@pytest.mark.parametrize("flags", [("--columns.context", "source"), ("--prompt", "{source}", "a")])
def test_pairs_that_are_all_too_long_get_a_message(cli, model, flags):
    shown = cli("evaluate", "--data", CASES / "too_long.csv", "--models", model("gpt2"), *flags, status=2)
    assert "No pair was scored" in shown.err and "1.0 pair" not in shown.out


def test_the_headline_of_pairs_has_each_models_own_score(model):
    pairs = pd.DataFrame({"good": [f"cantamos {n}" for n in range(30)], "bad": [f"{n} cantar" for n in range(30)]})
    run = trainer.evaluate(data=pairs, models=[model(), model("gpt2")], methods=["pll", "pll_word_l2r", "causal"])
    accuracy = run.tables["pairs"].query("group == 'overall'").set_index("method")["accuracy"]
    assert f"(pll_word_l2r) in {accuracy['pll_word_l2r']:.1%} under bert." in run.finding
    assert f"(causal) in {accuracy['causal']:.1%} under gpt2." in run.finding


@pytest.mark.parametrize("n_rows", [24, 23])
def test_a_cell_with_several_rows_is_at_their_mean(model, n_rows):
    rows = pd.read_csv(CASES / "two_rows_a_cell.csv")[:n_rows]
    run = trainer.evaluate(data=rows, models=model("gpt2"), columns={"factors": ["verb", "number"]})
    scored = trainer.Scorer(model("gpt2")).score(rows, text="sent")
    expected = scored.groupby(["verb", "number", "item"], sort=False)["causal"].mean().unstack("item").mean(axis=1)
    cells = run.tables["cells"].set_index(["level", "other_levels"])
    assert cells["mean"].to_dict() == pytest.approx(expected.to_dict(), abs=1e-3) and set(cells["n"]) == {3}


@pytest.mark.parametrize("prompts", [["Translate.", "{source}"], ["{source}", "Translate."]])
def test_one_pair_under_forty_prompts_is_one_pair(model, prompts):
    run = trainer.evaluate(data=CASES / "one_pair_40_sources.csv", models=model("gpt2"), prompt=prompts)
    assert run.finding.startswith("0 of 1 difference(s) between prompts are clear; 1 cannot be tested")
    assert run.tables["contrasts"].query("analysis == 'prompts'")["p"].isna().all()


def test_a_tokenizer_with_no_offsets_gets_advice_that_works(cli):
    tiny.save("gpt2", "bytes", vocab_size=384)
    Path("bytes/tokenizer.json").unlink()
    hf.ByT5Tokenizer().save_pretrained("bytes")
    command = "evaluate", "--data", write("t.csv", "text,target", "la casa,casa"), "--models", "bytes"
    advice = cli(*command, "--methods", "target", status=2).err.partition(" with --")[2].strip(".\n")
    assert advice == "study sentences --methods causal"
    cli(*command, *f"--{advice}".split(), "--out", "r")
    assert table("r/scores.csv")["causal"].notna().all()

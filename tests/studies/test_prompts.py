from pathlib import Path

import pandas as pd
import pytest
import treebanks
from chats import chat_model, plain_scores
from scipy import stats
from support import record, table, write

import trainer
from trainer import Scorer
from trainer.corpora.prompts import filled

pytestmark = pytest.mark.usefixtures("no_figures")
PROMPTS = ["Di: {source}", "Di {{algo}}"]
ROWS = [(f"la casa {n}", f"casa la {n}", f"the house {n % 7}") for n in range(12)]


def test_a_prompt_is_plain_substitution():
    assert filled("{a} {{a}} {b c}", {"a": "{b c}", "b c": "%s"}) == "{b c} {a} %s"
    assert filled("{source}", {"SOURCE ": "a"}) == "a"
    for code in ("{a.__class__}", "{a!r}", "{a:>9}", "{}"):
        with pytest.raises(trainer.ClozeprobeError, match="no such column"):
            filled(code, {"a": ""})


def test_each_prompt_is_a_condition_with_paired_tests_between_them(cli, tmp_path):
    name = chat_model("qwen", tmp_path / "qwen")
    write("pairs.csv", "good,bad,source", *map(",".join, ROWS))
    said = cli("evaluate", "--data", "pairs.csv", "--models", name, "--chat", "--prompt", *PROMPTS, "--out", "run")
    scores = table("run/scores.csv").groupby("condition")["causal"].agg(list)
    good, bad, sources = zip(*ROWS, strict=True)
    for label, turns in (("prompt1", [f"Di: {source}" for source in sources]), ("prompt2", ["Di {algo}"] * 12)):
        for side, texts in (("good", good), ("bad", bad)):
            assert scores[f"{side}/{label}"] == pytest.approx(list(plain_scores(name, turns, texts)), abs=1e-3)
    first, second = (pd.Series(scores[f"good/prompt{n}"]) - scores[f"bad/prompt{n}"] for n in (1, 2))
    [test] = table("run/contrasts.csv").query("analysis == 'prompts' and method == 'causal margin'").itertuples()
    assert (test.difference, test.p) == pytest.approx(((second - first).mean(), stats.ttest_rel(second, first).pvalue))
    assert (test.ci_low, test.ci_high) == pytest.approx(stats.ttest_rel(second, first).confidence_interval())
    assert table("run/pairs.csv").query("group == 'overall'")["prompt"].tolist() == ["prompt1", "prompt2"]

    one, other = record("run")["signatures"]
    assert one != other and "|prompt:" in one and "|chat:" in one
    assert "0 of 1 difference(s) between prompts" in said.out
    assert trainer.load_run("run").finding in " ".join(said.out.split())
    assert "run, prompt2" in cli("report", "run", "--out", "report").out


def test_another_template_is_another_signature_and_misses_the_cache(cli, tmp_path):
    name = chat_model("qwen", tmp_path / "qwen")
    flags = ["--data", write("texts.txt", "la casa"), "--models", name, "--chat", "--prompt", "Di"]
    cli("evaluate", *flags, "--out", "before")
    template = Path(name, "chat_template.jinja")
    template.write_text(template.read_text().replace("Help", "Obey"))
    cli("evaluate", *flags, "--out", "after")
    assert record("before")["signatures"] != record("after")["signatures"]
    assert table("before/scores.csv")["causal"][0] != table("after/scores.csv")["causal"][0]


def test_between_prompts_the_accent_studys_directions_weigh_the_same(cli, model):
    rows = [f"{','.join(row)},{'english' if number < 3 else 'other'}" for number, row in enumerate(ROWS)]
    write("pairs.csv", "english,other,source,original", *rows)
    flags = ["--study", "accent", "--data", "pairs.csv", "--models", model("gpt2"), "--out", "run"]
    assert "Did you mean 'source'" in cli("evaluate", *flags, "--prompt", "{sorce}", status=2).err
    cli("evaluate", *flags, "--prompt", "", "{source}\n")
    scorer, (english, other, sources) = Scorer(model("gpt2")), zip(*ROWS, strict=True)
    plain, shown = (
        scorer.score(english, contexts=contexts)["causal"] - scorer.score(other, contexts=contexts)["causal"]
        for contexts in (None, [f"{source}\n" for source in sources])
    )
    [test] = table("run/contrasts.csv").query("analysis == 'prompts' and method == 'causal margin'").itertuples()
    assert test.difference == pytest.approx(((shown - plain)[:3].mean() + (shown - plain)[3:].mean()) / 2, abs=1e-3)
    assert test.note == "too few items to tell"


def test_parts_are_scored_as_a_reply(cli, tmp_path):
    name = chat_model("llama3", tmp_path / "chat")
    write("words.csv", "id,word,topic", "1,la,x", "1,casa,x", "2,de,y", "2,Ana,y")
    flags = ["--data", "words.csv", "--columns.part", "word", "--models", name, "--chat"]
    cli("evaluate", *flags, "--prompt", "{topic}", "Di", "--out", "run")
    parts = table("run/parts.csv")
    assert parts["prompt"].tolist() == ["prompt1"] * 4 + ["prompt2"] * 4 and parts["log_prob"].nunique() == 8
    cli("evaluate", *flags, "--prompt", "Di", "--out", "alone")
    assert table("alone/parts.csv")["log_prob"].tolist() == pytest.approx(parts["log_prob"][4:].tolist(), abs=1e-4)
    [test] = table("run/contrasts.csv").itertuples()
    assert test.difference == pytest.approx(parts.groupby("prompt")["surprisal_bits"].mean().diff().iloc[1])


def test_an_atlas_gives_the_pull_of_one_prompt_against_another(cli, model):
    cli("pairs", "--data", treebanks.save(), "--out", "pairs.csv")
    flags = ["--study", "atlas", "--data", "pairs.csv", "--atlas.min-pairs", 20, "--models", model("gpt2")]
    cli("evaluate", *flags, "--prompt", "", "{language}:", "--out", "run")
    [test] = table("run/contrasts.csv").itertuples()
    assert (test.method, test.n) == ("pull", 11) and test.ci_low < test.difference < test.ci_high
    assert set(table("run/tilts.csv")["prompt"]) == {"prompt1", "prompt2"}

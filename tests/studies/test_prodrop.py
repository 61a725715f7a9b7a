import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import toy_language as toy
import transformers as hf
from scipy import special, stats
from support import record, table

import trainer
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import resolve
from trainer.inputs.slots import read_slots
from trainer.stats.estimates import Estimate
from trainer.stats.tilts import find_tilt
from trainer.studies.prodrop.excess import Excess, SlotScores, pooled
from trainer.studies.prodrop.table import pronoun_tables, sides

pytestmark = pytest.mark.usefixtures("cli")


def slots_of(name, size=10_000):
    return read_slots(name[:2], resolve([name]), size, 0, ReadLog())


def run(*data, **settings):
    return trainer.evaluate("prodrop", data=list(data), progress=False, **settings)


def test_the_slot_is_before_the_negation_and_a_sample_keeps_the_corpuss_rate():
    name = toy.treebank(size=600)
    texts = re.findall("# text = (.*)", Path(name).read_text())
    written = np.mean([not set(text.split()).isdisjoint(toy.PRONOUNS) for text in texts])
    for size in (10_000, 120):
        language = slots_of(name, size)
        slots = language.slots
        assert language.pronouns == sorted(toy.PRONOUNS) and language.attested.leaners == {"ne"}
        assert len(slots) <= size and slots["weight"].sum() == pytest.approx(600)
        assert np.average(slots["word"].isin(toy.PRONOUNS), weights=slots["weight"]) == pytest.approx(written)


@pytest.mark.parametrize("options", [{"past": True}, {"features": False}])
def test_verbs_that_are_not_marked_finite_have_their_slots(options):
    assert slots_of(toy.treebank(**options)).n_slots == 300


@pytest.mark.parametrize("family", ["bert", "xlm-roberta"])
def test_a_masked_models_probability_is_that_of_one_plain_pass(family, no_figures):
    folder = toy.model(family, Path(family))
    slots = run(toy.treebank(size=40), models=folder).tables["slots"]
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    network = hf.AutoModelForMaskedLM.from_pretrained(folder).eval()
    mark = "▁" * (family != "bert")
    words = {*toy.WORDS, *([] if mark else [*tiny.WORDS, *filter(str.isalpha, tiny.LETTERS)])} - {"ne"}
    allowed = tokenizer.convert_tokens_to_ids([mark + word for word in words])
    pronouns = tokenizer.convert_tokens_to_ids([mark + word for word in slots_of(toy.treebank(size=40)).pronouns])

    assert len(slots) == 40
    for text, p_pronoun in zip(slots["text"], slots["p_pronoun"], strict=True):
        ids = tokenizer(re.sub(r"[][]", "", text))["input_ids"]
        place = 1 + len(tokenizer.tokenize(text.partition("[")[0].strip()))
        ids[place] = tokenizer.mask_token_id
        with torch.no_grad():
            probabilities = network(torch.tensor([ids])).logits[0, place].softmax(-1)
        assert p_pronoun == pytest.approx(float(probabilities[pronouns].sum() / probabilities[allowed].sum()), rel=1e-3)


def test_a_causal_model_of_goldfishs_layout_gives_the_odds_of_a_pronoun_before_the_verb(no_figures):
    folder = toy.model("goldfish", Path("goldfish"))
    slots = run(toy.treebank(size=20), models=folder).tables["slots"]
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    network = hf.AutoModelForCausalLM.from_pretrained(folder).eval()

    def log_prob(text):
        return tiny.log_prob(network, [tokenizer.cls_token_id], tokenizer(text, add_special_tokens=False)["input_ids"])

    assert len(slots) == 20 and slots["is_pronoun"].any()
    forms = slots_of(toy.treebank(size=20)).pronouns
    for text, p_pronoun in zip(slots["text"], slots["p_pronoun"], strict=True):
        before, verb_group = re.fullmatch(r"(.*)\[\w*\] (.*) en .*", text).groups()
        with_pronoun = special.logsumexp([log_prob(f"{before}{form} {verb_group}") for form in forms])
        assert special.logit(p_pronoun) == pytest.approx(with_pronoun - log_prob(before + verb_group), abs=1e-3)


def test_a_bias_on_the_pronouns_is_the_tilt_and_a_model_with_no_skill_gets_no_accent(cli):
    plain = toy.model("bert", Path("plain"))
    biased = toy.model("bert", Path("biased"), pronoun_bias=1.0)
    goldfish = toy.model("goldfish", Path("goldfish"))
    data = [toy.treebank("xx"), toy.treebank("yy", size=60)]
    flags = ["--models", plain, biased, "--reference", plain, "--prodrop.references", f"yy={goldfish}"]
    cli("evaluate", "--config", "prodrop", "--data", *data, *flags, "--out", "r")

    rows = table("r/pronouns.csv").set_index(["model", "language"])
    assert rows.loc[(biased, "xx"), "tilt"] == pytest.approx(1.0, abs=1e-3)
    assert rows.loc[(biased, "xx"), "reason"] == "no_skill"
    assert rows["reference"].to_dict() == {
        (plain, "xx"): "corpus",
        (plain, "yy"): goldfish,
        (plain, "all"): goldfish,
        (biased, "xx"): plain,
        (biased, "yy"): goldfish,
        (biased, "all"): "monolingual",
        (goldfish, "yy"): "corpus",
    }
    assert set(rows["conclusion"]) == {"inconclusive"}
    assert "the writer left out" in Path("r/report.html").read_text() and Path("r/figures/pronouns.pdf").exists()
    cli("report", "r", "--out", "again")


def test_two_models_are_compared_on_the_pronouns_that_both_spell(no_figures):
    whole = toy.model("bert", Path("whole"))
    poorer = toy.model("bert", Path("poorer"), without=["mi"])
    rows = run(toy.treebank(), models=[whole, poorer], reference=poorer).tables["pronouns"].query("language == 'xx'")
    written = slots_of(toy.treebank()).slots["word"]
    n_spelt = written.isin(["li", "nu", "ze"]).sum()
    assert rows["n_pronouns"].tolist() == [n_spelt] * 2
    assert rows["seen"].tolist() == pytest.approx([n_spelt / written.isin(toy.PRONOUNS).sum()] * 2)


def test_a_language_with_nothing_to_ask_is_named_and_the_others_go_on(cli, no_figures):
    data = [toy.treebank("xx", size=30), toy.treebank("yy", size=30, pronoun_rate=0)]
    cli("evaluate", "--config", "prodrop", "--data", *data, "--models", toy.model("bert", Path("m")), "--out", "r")
    assert set(table("r/pronouns.csv")["language"]) == {"xx", "all"}
    assert any("'yy' has no personal subject pronoun" in caution for caution in record("r")["cautions"])


def test_a_weighted_sample_gives_the_tilt_of_the_whole_within_its_error():
    rng = np.random.default_rng(0)
    true_log_odds = rng.normal(-4, 2, 40_000)
    is_written = rng.random(40_000) < special.expit(true_log_odds)
    kept = is_written | (rng.random(40_000) < 0.05)
    weights = np.where(is_written, 1.0, 20.0)[kept]
    tilt, _ = find_tilt(true_log_odds[kept] + 0.7, is_written[kept], np.flatnonzero(kept), weights)
    assert tilt.se < 0.1 and abs(tilt.value - 0.7) < 2 * tilt.se


def knowing(language, shift=0.0, spread=0.0, seed=0):
    """A causal model that knows the slots. Its pronouns are shifted, and then all its words by a random amount."""
    rng = np.random.default_rng(seed)
    written = language.slots["word"]
    noise = np.random.default_rng(99).normal(size=(len(written), len(language.words)))
    scores = pd.DataFrame({word: 3.0 * (written == word) - 4 for word in language.words}) + noise
    scores[language.other_words] += rng.normal(0, spread, len(language.other_words))
    scores[language.pronouns] += shift + rng.normal(0, spread)
    return {language.code: SlotScores("causal", scores)}


def pooled_row(language, scored, reference):
    rows = pronoun_tables([language], scored, list(scored), reference, {}, 0.2)["pronouns"]
    return rows[(rows["language"] == "all") & (rows["reference"] != "corpus")].squeeze()


@pytest.mark.parametrize(
    ("shift", "spread", "conclusion"),
    [(1, 0.1, "accent"), (-1, 0.1, "reverse"), (1, 1, "inconclusive"), (0, 0.02, "absent")],
)
def test_the_other_words_spread_is_in_the_error(shift, spread, conclusion):
    language = slots_of(toy.treebank())
    row = pooled_row(language, {"a": knowing(language), "b": knowing(language, shift, spread)}, "a")
    assert row["conclusion"] == conclusion and row["ci_low"] < shift < row["ci_high"]


def test_twins_are_compared_by_a_paired_t_over_their_seeds():
    language = slots_of(toy.treebank())
    shifts = [0.5, 0.9, 0.6, 0.8]
    scored = {f"a-seed{seed}": knowing(language, seed / 10) for seed in range(4)}
    scored |= {f"b-seed{seed}": knowing(language, seed / 10 + shift) for seed, shift in enumerate(shifts)}
    row = pooled_row(language, scored, "a-seed0")
    assert (row["model"], row["reference"], row["n_seeds"], row["conclusion"]) == ("b-seed*", "a-seed*", 4, "accent")
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(
        stats.ttest_1samp(shifts, 0).confidence_interval(), abs=1e-4
    )


def test_seeds_with_no_twins_are_each_held_against_the_reference():
    names = [f"a-seed{seed}" for seed in range(3)]
    models, reference = sides(names, "a-seed0")
    assert [side.name for side in models] == names and reference.members == ("a-seed0",)


def test_a_pooled_interval_holds_where_languages_err_together():
    rng = np.random.default_rng(0)
    called = 0
    for _ in range(400):
        errors = rng.uniform(0.3, 1, 8)
        values = errors * (math.sqrt(0.1) * rng.normal() + math.sqrt(0.9) * rng.normal(size=8))
        excesses = [
            Excess(estimate=Estimate(value).with_error(se, 20)) for value, se in zip(values, errors, strict=True)
        ]
        called += pooled(excesses).p < 0.05
    assert 4 <= called <= 28


def test_a_treebank_of_translations_is_refused_as_that(cli, model):
    path = Path(toy.treebank(size=40))
    path.write_text(re.sub(r"sent_id = s(\d+)", lambda found: f"sent_id = n01{found[1]:0>6}", path.read_text()))
    said = cli("evaluate", "--config", "prodrop", "--data", path, "--models", model(), status=2).err
    assert "every sentence of it here is a translation" in said and "has no finite clause in this data" not in said

import re
from pathlib import Path

import pandas as pd
import pytest
import torch
import transformers
import treebanks
from scipy.special import expit
from support import CASES, report, shared, table, write

import trainer
from trainer.corpora.items import item_rows, pair_table
from trainer.models.encoding import encode
from trainer.models.loading import open_language_model
from trainer.pairs.swaps import spelt_by
from trainer.pairs.table import pair_items

SMALL = ("--atlas.min-pairs", 20)


@pytest.fixture
def atlas(cli, model, no_figures):
    treebanks.save()

    def run(*flags, data=("ud",), models=("bert",), out="run", status=0):
        names = [model(one) if isinstance(one, str) else model(*one) for one in models]
        return cli(
            "evaluate", "--study", "atlas", "--data", *data, "--models", *names, "--out", out, *flags, status=status
        )

    return run


@torch.inference_mode()
def slow_score(folder, text, causal):
    """The last two words are the swap. They are revealed from the left, and again from the right."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if causal:
        ids = torch.tensor([[0, *tokenizer(text)["input_ids"]]])
        logits = transformers.AutoModelForCausalLM.from_pretrained(folder)(ids).logits[0, :-1]
        return logits.log_softmax(-1).gather(1, ids[0, 1:, None]).sum().item()
    network, ids = transformers.AutoModelForMaskedLM.from_pretrained(folder), torch.tensor(tokenizer(text)["input_ids"])
    first, second = (1 + len(tokenizer.tokenize(" ".join(text.split()[:count]))) for count in (1, 2))
    last = len(ids) - 1
    total = 0
    for order in (list(range(first, last)), [*range(second, last), *range(first, second)]):
        for step, place in enumerate(order):
            masked = ids.index_fill(0, torch.tensor(order[step:]), tokenizer.mask_token_id)
            total += network(masked[None]).logits[0, place].log_softmax(-1)[ids[place]].item() / 2
    return total


def test_a_folder_of_treebanks_gives_the_tilts_and_pulls_of_both_kinds_of_model(atlas, model):
    said = atlas(
        *SMALL, "--reference", model(), "--atlas.references", f"aa={model('bert', 1)}", models=["bert", "gpt2"]
    )
    assert "To score: 240 pairs in 12 cell(s) of 4 language(s)." in said.err
    assert said.err.index("To score:") < said.err.index("Scoring with")
    tilts, margins, pull, pairs = (table(f"run/{name}.csv") for name in ("tilts", "margins", "pull", "matched_pairs"))

    for name, causal in ((model(), False), (model("gpt2"), True)):
        own = tilts[tilts["model"] == name]
        assert own["corpus_rate"].tolist() == [rate for rates in treebanks.RATES.values() for rate in rates]
        assert own["pooled"].tolist() == (own["corpus_rate"] < 1).tolist()
        for row in margins[margins["model"] == name].merge(pairs).iloc[::110].itertuples():
            expected = slow_score(name, row.english, causal) - slow_score(name, row.other, causal)
            assert row.margin == pytest.approx(expected, abs=1e-3)
    for row in tilts.dropna(subset="tilt").itertuples():
        cell = margins.query("model == @row.model and language == @row.language and construction == @row.construction")
        assert expit(cell["margin"] - row.tilt).mean() == pytest.approx(row.corpus_rate)
        assert expit(cell["margin"]).mean() == pytest.approx(row.model_rate)

    assert set(tilts.loc[tilts["model"] == model("bert", 1), "language"]) == {"aa"}
    scopes = pull.groupby(["model", "reference"], sort=False)["scope"].agg(list).to_dict()
    every = ["all", *treebanks.ORDERS, *treebanks.RATES]
    assert scopes == {
        (model(), "corpus"): every,
        (model("gpt2"), "corpus"): every,
        (model("gpt2"), model()): every,
        (model(), model("bert", 1)): ["aa"],
        (model("gpt2"), model("bert", 1)): ["aa"],
    }
    assert (pull["ci_low"] < pull["pull"]).all() and set(pull.query("scope == 'all'")["n_cells"]) == {11}

    html = Path("run/report.html").read_text(encoding="utf-8")
    links = re.findall(r'href="#(.*?)" title="(.*?)"', html)
    assert len(links) == 22 and all(f'<summary>{label}</summary><div id="{anchor}">' in html for anchor, label in links)
    best = margins.merge(pairs).query("original == 'other'").nlargest(1, "margin").iloc[0]
    assert f""">{best["other"]}</td><td dir="auto">{best["english"]}</td>""" in html
    assert "need not be grammatical" in html


def test_the_pairs_are_written_with_no_model_and_scored_as_they_stand(atlas, cli):
    assert "Wrote 240 pairs" in cli("pairs", "--data", "ud", "--out", "pairs.csv").out
    atlas("--atlas.max-pairs", 12, out="trees")
    atlas("--atlas.max-pairs", 12, data=["pairs.csv"], out="table")
    pd.testing.assert_frame_equal(table("trees/tilts.csv"), table("table/tilts.csv"))

    edited = table("pairs.csv").query("language == 'aa'").drop(columns="item_id").assign(reader="=x")
    edited.loc[0, ["english", "other"]] = "la casa de", "la de casa"
    pd.concat([edited, edited.tail(1)]).to_csv("edited.csv", index=False, sep=";")
    assert "1 pair(s) repeat" in atlas(data=["edited.csv"]).err
    scores = trainer.load_run("run").tables["scores"]
    assert scores["text"].tolist() == edited[["english", "other"]].to_numpy().ravel().tolist()
    assert set(scores["reader"]) == {"'=x"}

    edited.drop(columns="original").to_csv("bare.csv", index=False)
    assert "bare.csv: needs an `original` column" in atlas(data=["bare.csv"], out="bare", status=2).err


def test_pairs_of_a_construction_with_rules_are_the_accent_studys(cli, model, no_figures):
    cli("pairs", "--data", "sample", "--constructions", "subject_order", "object", "--out", "pairs.csv")
    flags = ["--accent.constructions", "subject_order", "--accent.max-natural", 2, "--methods", "pll_edit"]
    cli("evaluate", "--study", "accent", "--data", "sample", "--models", model(), *flags, "--out", "run")
    written = table("pairs.csv")
    assert set(written["construction"]) == {"subject_order", "object"} and set(written["language"]) == {"es"}
    assert set(written.query("construction != 'object'")["english"]) == set(table("run/matched_pairs.csv")["english"])


def test_a_sample_keeps_the_corpus_rate_and_never_evens_it_out(cli):
    treebanks.save(count=1500, rates={"aa": (0.15, 0.5, 0.85)})
    cli("pairs", "--data", "ud", "--max-pairs", 400, "--out", "pairs.csv")
    english = (
        table("pairs.csv").groupby("construction", sort=False)["original"].agg(lambda own: (own == "english").sum())
    )
    assert (english / 400).tolist() == pytest.approx([0.15, 0.5, 0.85], abs=0.05)


def test_one_language_gives_its_cells_and_says_what_a_pull_would_take(atlas):
    said = atlas(*SMALL, data=["ud/UD_Aaish-Test"]).out
    assert "takes 8 cells of 20 pairs" in said and "there are 3. Add treebanks" in said and "Aaish" in said
    [row] = table("run/pull.csv").to_dict("records")
    assert pd.isna(row["pull"]) and row["conclusion"] == "inconclusive"
    assert "Raise --atlas.max-pairs" in atlas(*SMALL, "--limit", 60, out="cut").out


def test_what_cannot_be_used_is_named_and_the_rest_goes_on(atlas):
    treebanks.save(rates={"el": (0.5, 0.5, 0.5)}, letters="αβγδεζ")
    treebanks.save(rates={"ff": (1, 0, 1)})
    write("gg_blank-ud-dev.conllu", "1\t_\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_", "2\t_\t_\tVERB\t_\t_\t0\troot\t_\t_")
    said = atlas("--atlas.varying-only", data=["ud", "gg_blank-ud-dev.conllu"]).err
    assert "cannot spell Elish" in said and "'ff' has no pair to score" in said and "have no text" in said
    assert set(table("run/tilts.csv").query("n > 0")["language"]) == set(treebanks.RATES)
    assert "gives no pair" in atlas(data=["gg_blank-ud-dev.conllu"], out="none", status=2).err
    assert "Did you mean 'aa'" in atlas("--atlas.references", "aaa=x", out="none", status=2).err
    assert "as in de=NAME" in atlas("--atlas.references", "x", out="none", status=2).err


def test_a_token_across_the_edge_of_a_swap_widens_both_sides():
    xlmr = open_language_model("random:FacebookAI/xlm-roberta-base")
    pairs = pair_table([{"english": "我们喜欢中国的文化", "other": "我们中国喜欢的文化", "is_swap": True}])
    items = item_rows(spelt_by(pair_items(pairs), xlmr))
    assert "中国的" in xlmr.tokenizer.tokenize(items[0].text)
    assert [item.text[slice(*item.target)] for item in items] == ["喜欢中国的文化", "中国喜欢的文化"]
    assert all(one.target for one in encode(xlmr, items))


def test_runs_from_python_are_compared_by_their_pull(cli, model, no_figures):
    options = {"study": "atlas", "data": treebanks.save(), "atlas": {"min_pairs": 20, "references": {}}}
    for seed in (0, 1):
        trainer.evaluate(models=model("gpt2", seed), out=f"run{seed}", **options)
    both = trainer.evaluate(models=[model("gpt2"), model("gpt2", 1)], reference=model("gpt2"), **options)
    cli("report", "run0", "run1", "--out", "both")
    assert "Pull towards English" in report("both")
    [across] = table("both/contrasts.csv").to_dict("records")
    within = both.tables["pull"].query("scope == 'all'").iloc[-1]
    assert (across["difference"], across["ci_low"]) == pytest.approx((within["pull"], within["ci_low"]))


def test_the_picture_is_drawn_and_a_published_treebank_has_the_known_rates(cli, model):
    flags = ["--data", shared("ud/UD_Polish-LFG"), "--models", model("gpt2"), "--atlas.max-pairs", 6, "--out", "run"]
    cli("evaluate", "--config", "atlas", *flags)
    rates = table("run/tilts.csv").set_index("construction")["found_rate"]
    assert rates[["adjective_noun", "subject", "object", "oblique"]].tolist() == pytest.approx(
        [0.71, 0.78, 0.83, 0.69], abs=0.02
    )
    assert "Polish" in Path("run/figures/atlas.svg").read_text(encoding="utf-8")


def test_adapt_trains_on_several_languages_and_its_held_out_pairs_make_an_atlas(atlas, cli, model):
    flags = ["--adapt.keep-written", "--adapt.english-share", 0, 1, "--test-fraction", 0.5, "--epochs", 1]
    cli("train", "--job", "adapt", "--data", "ud", "--models", model(), *flags, "--out", "fit")
    train, test = table("fit/train_pairs.csv"), table("fit/test_pairs.csv")
    assert len(train) + len(test) == 240 and set(test["language"]) == set(train["language"]) == set(treebanks.RATES)
    tuned = f"fit/{table('fit/doses.csv')['folder'][1]}"
    said = cli("evaluate", "--study", "atlas", "--data", "fit/test_pairs.csv", "--models", tuned, "--out", "run")
    assert "nothing new to compute" in said.err
    expected = table("fit/margins.csv").query("english_share == 1").set_index("item_id")["margin"]
    assert table("run/margins.csv").set_index("item_id")["margin"].to_dict() == pytest.approx(expected.to_dict())


def test_translated_sentences_are_no_part_of_a_cell(cli):
    native = "\n".join(treebanks.sentences("de", (0, 0, 0), 4))
    translated = "\n".join(treebanks.sentences("xx", (1, 1, 1), 4))
    numbers = iter(range(100000, 200000))
    pud = [
        re.sub(r"(?<=sent_id = ).*", lambda _, to=to: f"n0{to}{next(numbers)}", text)
        for to, text in ((2, native), (1, translated))
    ]
    shown = cli("pairs", "--data", write("de_pud-ud-test.conllu", *pud), "--out", "pairs.csv")
    assert table("pairs.csv")["original"].tolist() == ["other"] * 12 and "12 translated sentence(s)" in shown.err


def test_a_tables_translated_pairs_are_left_out_too(atlas):
    rows = table(CASES / "one_source.csv").assign(source_id=range(40), origin=["native"] * 30 + ["Translated"] * 10)
    rows.to_csv("pairs.csv", index=False)
    atlas(data=["pairs.csv"])
    [cell] = table("run/tilts.csv").itertuples()
    assert (cell.n_found, cell.corpus_rate) == (30, pytest.approx((rows["original"][:30] == "english").mean()))


def test_pairs_from_one_source_get_no_interval(atlas, model):
    shown = atlas("--reference", model(), *SMALL, data=[CASES / "one_source.csv"], models=["bert", "gpt2"])
    cells = pd.concat([table("run/tilts.csv"), table("run/differences.csv")])
    assert len(cells) == 3 and cells["ci_low"].isna().all() and not cells["pooled"].any()
    assert "too few sources" in shown.out

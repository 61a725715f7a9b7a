"""Evidence counts once, however often its rows are given."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats
from support import ROOT, record, table, write

import trainer
from trainer import resources

CASES = ROOT / "tests/corpora/cases"
GERMAN = pd.read_csv(resources.SAMPLES["sample-de"], dtype=str)
NOUNS = ["casa", "mesa", "luna", "rosa", "tos", "sal", "red", "mar", "pan", "sol", "voz", "luz"]
WORDS = [("la", noun, verb) for noun in NOUNS for verb in ("era", "eran")]
FACTORIAL = pd.DataFrame(
    {
        "item": noun,
        "article": article,
        "verb": verb,
        "text": f"{article} {noun} {verb}.",
        "rating": len(noun + verb) + n % 3,
    }
    for n, (noun, article, verb) in enumerate((n, a, v) for n in NOUNS for a in ("la", "los") for v in ("era", "eran"))
)
# Each kind of table, and the settings that read it.
KINDS = {
    "pairs": (
        pd.DataFrame(
            {"good": f"la {n} era.", "bad": f"la {n} eran.", "source_id": n[0], "group": len(n)} for n in NOUNS
        ),
        {},
    ),
    "labels": (
        pd.DataFrame(
            {"text": " ".join(each), "label": int(each[2] == "era"), "time": n % 5} for n, each in enumerate(WORDS)
        ),
        {"correlate": "time"},
    ),
    "factors": (FACTORIAL, {"columns": {"factors": ["article", "verb"]}, "correlate": "rating"}),
    "parts": (
        pd.DataFrame(
            {"item": each[1], "condition": each[2], "position": place, "word": word, "time": len(word) + n % 3}
            for n, each in enumerate(WORDS)
            for place, word in enumerate(each)
        ),
        {"columns": {"part": "word"}, "correlate": "time"},
    ),
    "accent": (GERMAN.filter(["english", "other", "original"]), {"study": "accent", "accent": {"noise": 0.3}}),
    "atlas": (
        pd.read_csv(resources.SAMPLES["sample-atlas"], dtype=str),
        {"study": "atlas", "atlas": {"min_pairs": 10}},
    ),
    "prompts": (
        pd.DataFrame({"good": f"la {noun} era.", "bad": f"la {noun} eran."} for noun in NOUNS),
        {"prompt": ["Y", "Sí"]},
    ),
}
RAW = {"scores", "tokens", "words", "parts", "points", "matched_pairs", "predictions", "baselines", "examples"}


def evaluate(model, frame, **options):
    methods = {} if "part" in options.get("columns", {}) or "study" in options else {"methods": "causal"}
    models = [model("gpt2"), model("gpt2", 1)]
    return trainer.evaluate(data=frame, models=models, progress=False, **methods, **options)


def inferences(run):
    """Every count, interval and p of every table of results."""
    wanted = "^(n|n_units|p|p_adjusted|reason|conclusion)$|ci_low|ci_high"
    return {name: frame.filter(regex=wanted) for name, frame in run.tables.items() if name not in RAW}


def assert_same_evidence(once, again):
    assert once.keys() == again.keys() and any(
        frame.filter(like="ci_low").notna().any(axis=None) for frame in once.values()
    )
    for name, frame in once.items():
        pd.testing.assert_frame_equal(again[name], frame, rtol=1e-4, atol=1e-5, obj=name)


@pytest.mark.parametrize("kind", KINDS)
def test_repeating_any_rows_never_narrows_an_interval_or_lowers_a_p(model, no_figures, kind):
    frame, options = KINDS[kind]
    once = inferences(evaluate(model, frame, **options))

    @settings(max_examples=2, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 99), st.integers(2, 3))
    def check(seed, pastes):
        rows = np.random.default_rng(seed).integers(0, len(frame), 40)
        repeated = pd.concat([frame] * pastes + [frame.iloc[rows]])
        assert_same_evidence(once, inferences(evaluate(model, repeated, **options)))

    check()


def repeat(lines, seed):
    return [*lines, *np.random.default_rng(seed).choice(lines, 2 * len(lines))]


def test_repeated_rows_of_the_artificial_corpora_add_nothing(cli, model, no_figures):
    cli("generate", "--size", 40, "--out", "once")
    Path("again").mkdir()
    for path in Path("once").iterdir():
        write(f"again/{path.name}", *repeat(path.read_text().splitlines(), seed=0))
    runs = (evaluate(model, folder, study="recursion") for folder in ("once", "again"))
    assert_same_evidence(*map(inferences, runs))


def test_repeated_sentences_add_nothing_to_corruptions_or_to_a_classifier(cli, model, no_figures):
    sentences = resources.SAMPLE.read_text(encoding="utf-8").strip().split("\n\n")[:60]
    treebanks = [write(f"es_{n}.conllu", "\n\n".join(rows)) for n, rows in enumerate([sentences, repeat(sentences, 0)])]
    options = {"negatives": "spelling", "progress": False, "models": model()}
    scored = [trainer.evaluate(study="corruptions", data=data, methods="pll", **options) for data in treebanks]
    trained = [trainer.train(data=data, epochs=1, test_fraction=0.3, **options) for data in treebanks]
    for once, again in (scored, trained):  # an edit draws on the words' frequencies, so only the counts are equal
        for name in ("pairs", "contrasts"):
            assert again.tables[name][["n", "n_units"]].equals(once.tables[name][["n", "n_units"]])


@pytest.mark.parametrize("kind", ["pairs", "parts", "accent"])
def test_a_copy_under_other_ids_adds_nothing_even_to_a_sample(model, no_figures, kind):
    frame, options = KINDS[kind]
    copy = frame.assign(**{name: "other " + frame[name] for name in ("item", "source_id") if name in frame})
    limit = 80 if kind == "accent" else 10
    once, twice = (evaluate(model, each, limit=limit, **options) for each in (frame, pd.concat([frame, copy])))
    assert_same_evidence(inferences(once), inferences(twice))
    rows = "parts" if kind == "parts" else "scores"
    assert len(twice.tables[rows]) == 2 * len(once.tables[rows])
    assert any("repeat an earlier one" in notice for notice in twice.notices)
    assert not any("repeat an earlier one" in notice for notice in once.notices)


def test_the_same_pairs_in_two_files_are_two_pairs(cli, model, no_figures):
    shown = cli("evaluate", "--data", CASES / "same_pairs_twice", "--models", model("gpt2"), "--out", "r")
    assert set(table("r/pairs.csv")["n"]) == {2} and len(table("r/scores.csv")) == 8
    assert "2 item(s) repeat an earlier one" in shown.err
    shutil.copytree("r", "again")
    cli("report", "r", "again", "--out", "both")
    assert set(table("both/contrasts.csv")["n"]) == {2}


def test_a_row_for_each_participant_gives_each_item_its_mean_rating(model, no_figures):
    run = trainer.evaluate(data=CASES / "ratings_by_participant.csv", correlate="rating", models=model("gpt2"))
    items = run.tables["scores"].astype({"rating": float}).groupby("text")[["causal", "rating"]].mean()
    row = run.tables["correlations"].iloc[0]
    assert row["n"] == len(items) == 8 and row["note"] == "too few items to tell"
    expected = stats.pearsonr(items["causal"], items["rating"])
    low, high = expected.confidence_interval()
    assert row["pearson"] == pytest.approx(expected.statistic)
    assert row["ci_low"] <= low + 1e-9 and high - 1e-9 <= row["ci_high"]


def test_two_pairs_forty_times_and_one_source_are_too_few(model, no_figures):
    two = pd.concat([GERMAN.groupby("original").head(1).filter(["english", "other", "original"])] * 40)
    for frame in (two, GERMAN.assign(source_id="one")):
        run = evaluate(model, frame, study="accent")
        assert run.tables["verdicts"][["reason", "conclusion"]].to_numpy().tolist() == [["too_few", "inconclusive"]]
        assert "not defined" not in run.finding and "too few items to tell" in run.finding


def test_the_floor_of_minimal_pairs_counts_sources(model, no_figures):
    pairs = pd.DataFrame({"good": f"la casa {n}", "bad": f"casa la {n}", "source_id": n % 2} for n in range(40))
    assert "40 pair(s) from 2 source(s) are too few" in evaluate(model, pairs).finding


def test_items_from_one_source_are_one_unit_in_a_factorial_test(model, no_figures):
    frame = FACTORIAL.assign(source_id=FACTORIAL["item"].str[0])
    run = evaluate(model, frame, columns={"factors": ["article", "verb"]})
    scores = run.tables["scores"].query("model == model.iloc[0]")
    means = scores.pivot_table("causal", "source_id", "verb")
    row = run.tables["contrasts"].query("group == 'verb'").iloc[0]
    assert row["n"] == len(means) < len(NOUNS)
    assert row["p"] == pytest.approx(stats.ttest_rel(means["eran"], means["era"]).pvalue)


def test_a_corpus_pasted_twice_has_the_rates_of_one(cli, no_figures, tmp_path):
    text = resources.SAMPLES["sample"].read_text(encoding="utf-8")
    (tmp_path / "twice.conllu").write_text(f"{text}\n{text}", encoding="utf-8")
    cli("evaluate", "--config", "rates", "--data", "sample", "twice.conllu", "--language", "es", "--out", "r")
    once, twice = (part[["rate", "ci_low", "ci_high", "sentences"]] for _, part in table("r/rates.csv").groupby("data"))
    np.testing.assert_allclose(once, twice)
    assert any("of twice.conllu repeat an earlier one" in notice for notice in record("r")["notices"])

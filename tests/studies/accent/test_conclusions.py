"""What the accent study tells a reader, and what it makes of a table's other columns."""

import math
import re
from pathlib import Path

import pandas as pd
import pytest

import trainer
from trainer import resources
from trainer.stats.inference import conclude, items_needed
from trainer.studies.accent.conclusions import concluded
from trainer.studies.accent.finding import sentence

GERMAN = pd.read_csv(resources.SAMPLES["sample-de"], dtype=str)
ROW = {"model": "m", "reference": "r", "construction": "x", "method": "pll_edit", "n": 320, "n_units": 160}
ROW |= {"n_english": 160, "n_other": 160, "control": "", "p": 0.01, "p_adjusted": 0.01}
ROW |= dict.fromkeys(("controlled", "controlled_ci_low", "controlled_ci_high"), math.nan)
pytestmark = pytest.mark.usefixtures("no_figures")


def judged(doubt, difference, se, smallest=0.2, **more):
    row = ROW | {"difference": difference, "detectable": 2.8 * se} | more
    for name, z in (("ci", 1.96), ("ci90", 1.645)):
        row |= {f"{name}_low": difference - z * se, f"{name}_high": difference + z * se}
    if not doubt:
        row |= {"controlled": difference, "controlled_ci_low": row["ci_low"], "controlled_ci_high": row["ci_high"]}
    return row | concluded(row, doubt, smallest)


@pytest.mark.parametrize(
    ("doubt", "difference", "se", "conclusion", "reason", "words"),
    [
        ("not_significant", 0.22, 0.25, "inconclusive", "not_significant", "about 3,900 pairs"),
        ("not_significant", 0.0, 0.05, "absent", "equivalent", "no accent of 0.2 or more"),
        ("shares_disagree", 0.6, 0.2, "inconclusive", "shares_disagree", "pairs won points the other way"),
        ("skill", 0.6, 0.2, "inconclusive", "skill", "may be an accent or a gap in skill"),
        ("", 0.6, 0.2, "accent", "confirmed", "an English accent only if r has learnt no English"),
        ("", -0.6, 0.2, "reverse", "confirmed", "the reverse of an English accent only if"),
        ("", 0.15, 0.06, "inconclusive", "small", "under the smallest effect of interest"),
        ("", 0.05, 0.01, "absent", "equivalent", "no accent of 0.2 or more"),
        ("no_original", 0.0, 0.01, "inconclusive", "no_original", "with no `original` column"),
    ],
)
def test_the_sentence_follows_the_conclusion(doubt, difference, se, conclusion, reason, words):
    row = judged(doubt, difference, se)
    told = sentence(row, "x")
    assert (row["conclusion"], row["reason"]) == (conclusion, reason)
    assert words in told and ("no accent" in told) == (conclusion == "absent")


def test_too_few_sources_are_never_absent_and_need_enough_to_pass_the_floor():
    row = judged("too_few", 0.0, 0.01, n_units=20)
    assert (row["conclusion"], row["reason"], row["n_needed"]) == ("inconclusive", "too_few", 320 * 30 / 20)


def test_a_model_has_no_accent_against_itself_and_the_smallest_effect_is_a_setting(model):
    def run(noise, **accent):
        models = [model("gpt2"), f"noisy:{noise}:{model('gpt2')}"]
        return trainer.evaluate(study="accent", data="sample-de", models=models, accent=accent)

    assert run(0).tables["verdicts"]["conclusion"].tolist() == ["absent"]
    loose, strict = run(0.01, smallest_effect=5), run(0.01, smallest_effect=0.001)
    assert loose.tables["verdicts"]["conclusion"][0] == "absent" != strict.tables["verdicts"]["conclusion"][0]


def test_one_estimate_has_one_interval_and_captions_tell_of_nothing_absent(model):
    run = trainer.evaluate(study="accent", data="sample-de", models=model("gpt2"))
    test = run.tables["contrasts"].query("tier == 'main'").iloc[0]
    assert run.tables["skill"].iloc[0][["ci_low", "ci_high"]].tolist() == pytest.approx([test.ci_low, test.ci_high])
    notes = " ".join(section.note for section in [*run.page.tables, *run.page.plots])
    assert not re.search("copies|verdict|conclusion|dashed", notes)


def test_originals_that_stand_alone_are_not_pooled_in_the_terminal(cli, model):
    english = GERMAN["original"] == "english"
    pd.concat([GERMAN[english].head(22), GERMAN[~english]]).to_csv("t.csv", index=False)
    shown = cli("evaluate", "--study", "accent", "--data", "t.csv", "--models", model("gpt2"), "--out", "r")
    assert "stands alone" in shown.err and "English-like original" in shown.out and "other original" in shown.out
    assert "preference" not in Path("r/tables/skill.md").read_text()


def test_a_ratio_is_not_shown_under_the_heading_for_nats(model):
    run = trainer.evaluate(study="accent", data="sample", models=model(), methods="pll_edit", limit=30)
    [skill] = (one for one in run.page.tables if one.name == "skill")
    [pronoun] = (row for row in skill.rows if row["construction"] == "pronoun")
    assert pronoun["corpus ratio [95% CI]"] and not pronoun["preference, in nats [95% CI]"]


def test_a_tables_control_is_scored_its_languages_are_kept_apart_and_its_notes_are_carried(model):
    rows = GERMAN.head(8).assign(
        language=["de", "DE", "nl", "nl"] * 2, note="=mine", control=lambda t: "Ja " + t["other"]
    )
    rows["construction"] = ["Prefield", "prefield"] * 4
    run = trainer.evaluate(study="accent", data=rows, models=model(), accent={"constructions": "prefield"})
    pairs, scores = run.tables["matched_pairs"], run.tables["scores"]
    assert pairs["construction"].value_counts().to_dict() == {"Prefield (de)": 4, "Prefield (nl)": 4}
    assert set(pairs["note"]) == set(scores["note"]) == {"=mine"} and "'prefield' is taken to be" in str(run.notices)
    assert scores.query("condition == 'control'")["pll_word_l2r"].count() == 8
    assert "control − other" in {row.get("contrast") for one in run.page.tables for row in one.rows}
    again = trainer.evaluate(study="accent", data=pairs, models=model()).tables["matched_pairs"]
    assert again["construction"].equals(pairs["construction"])


@pytest.mark.parametrize(
    ("confirmed", "difference", "ci90", "expected"),
    [
        (True, 0.5, (0.3, 0.7), "accent"),
        (True, -0.2, (-0.3, -0.1), "reverse"),
        (True, 0.15, (0.05, 0.25), "inconclusive"),
        (True, 0.1, (0.05, 0.15), "absent"),
        (False, 0.5, (0.3, 0.7), "inconclusive"),
        (False, 0.0, (-0.19, 0.19), "absent"),
        (False, 0.0, (-0.21, 0.1), "inconclusive"),
        (False, math.nan, (math.nan, math.nan), "inconclusive"),
    ],
)
def test_the_conclusion(confirmed, difference, ci90, expected):
    assert conclude(confirmed, difference, ci90, 0.2) == expected


def test_half_the_effect_takes_four_times_the_items():
    assert items_needed(100, 0.4, 0.2) == 400 and items_needed(320, 0.7, 0.2) == 3900

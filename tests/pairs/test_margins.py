"""Margins, preference and skill, worked by hand; and the accent study and `adapt` on the same pairs."""

import pandas as pd
import pytest
from support import table, write

from trainer.corpora.items import pair_table
from trainer.pairs import margins
from trainer.pairs.table import at_most_words, count_sources, pair_items, sample_pairs

PAIRS = pair_table(
    {"item_id": name, "source_id": name, "english": english, "other": other, "original": original}
    for name, english, other, original in [
        ("a", "aa bb cc dd ee", "aa bb cc ee dd", "english"),
        ("b", "f gg.", "gg f.", "other"),
        ("c", "hhh i.", "i hhh.", "other"),
    ]
)


def test_the_two_originals_weigh_the_same():
    scores = pair_items(PAIRS).assign(pll_edit=[-3, -8, -9, -7, -4, -8])
    pairs = margins.margins(scores, "pll_edit")
    windows = margins.original_windows(scores, None, "pll_edit")
    assert pairs["margin"].tolist() == [5, -2, 4]
    assert windows[["log_prob", "characters"]].to_numpy().tolist() == [[-3, 6], [-7, 3], [-8, 4]]
    assert margins.preference(pairs).value == (5 + 1) / 2 and margins.share_won(pairs).value == (1 + 0.5) / 2
    assert margins.skill(windows) == pytest.approx((-3 / 6 - 15 / 7) / 2) and margins.auc(pairs) == 1


def test_a_sample_takes_evenly_from_the_originals():
    assert count_sources(sample_pairs(PAIRS, 2, seed=0)) == {"english": 1, "other": 1}


def test_two_characters_of_an_unspaced_script_are_a_word():
    chinese = pair_table({"english": text} for text in ("昨天他来了。", "昨天老师来了学校。"))
    assert at_most_words(chinese, 3)["english"].tolist() == ["昨天他来了。"]


def test_the_accent_study_and_adapt_keep_and_measure_the_same_pairs(cli, model, no_figures):
    rows = [
        f"la casa {'de ' * (n % 5)}{n},casa la {'de ' * (n % 5)}{n},{('english', 'other')[n % 2]}" for n in range(40)
    ]
    common = "--data", write("pairs.csv", "english,other,original", *rows), "--models", model(), "--limit", 20
    cli("train", "--config", "adapt", *common, "--adapt.max-words", 5, "--adapt.english-share", 1, "--out", "t")
    cli("evaluate", "--study", "accent", *common, "--accent.max-words", 5, "--out", "e")
    trained = pd.concat([table("t/train_pairs.csv"), table("t/test_pairs.csv")])
    assert sorted(trained["item_id"]) == sorted(table("e/matched_pairs.csv")["item_id"]) and len(trained) == 20

    cli("evaluate", "--study", "accent", "--data", "t/test_pairs.csv", "--models", model(), "--out", "held")
    ours, theirs = table("t/start.csv")[["preference", "skill"]], table("held/skill.csv")
    assert ours.iloc[0].tolist() == pytest.approx(theirs.loc[0, ["preference", "log_prob_per_character"]].tolist())

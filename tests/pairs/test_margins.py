"""Margins, preference and skill, worked by hand; and the accent study and `adapt` on the same pairs."""

import pandas as pd
import pytest
from support import table, write

from trainer.corpora.items import Pair
from trainer.pairs import margins
from trainer.pairs.sets import PairSet, sample_sets

PAIRS = [
    Pair("a", "a", "x", "aa bb cc dd ee", "aa bb cc ee dd", "english"),
    Pair("b", "b", "x", "f gg.", "gg f.", "other"),
    Pair("c", "c", "x", "hhh i.", "i hhh.", "other"),
]


def scores(english, other):
    sides = {"english": english, "other": other}
    return pd.concat(
        pd.DataFrame({"item_id": list("abc"), "condition": side, "pll_edit": sides[side]}) for side in sides
    )


def test_the_two_directions_weigh_the_same():
    found = margins.measure_margins(PairSet("x", "", PAIRS), scores([-3, -9, -4], [-8, -7, -8]), "pll_edit")
    assert found[["margin", "log_prob", "characters"]].to_numpy().tolist() == [[5, -3, 6], [-2, -7, 3], [4, -8, 4]]
    assert margins.preference(found).value == (5 + 1) / 2 and margins.share_won(found) == (1 + 0.5) / 2
    assert margins.skill(found) == pytest.approx((-3 / 6 - 15 / 7) / 2) and margins.auc(found) == 1


def test_a_sample_takes_evenly_from_the_directions():
    [kept] = sample_sets([PairSet("x", "", PAIRS)], 2, None, seed=0)
    assert (kept.count("english"), kept.count("other")) == (1, 1)


def test_two_characters_of_an_unspaced_script_are_a_word():
    chinese = [
        Pair("a", "a", "x", "昨天他来了。", "他昨天来了。"),
        Pair("b", "b", "x", "昨天老师来了学校。", "老师昨天来了学校。"),
    ]
    assert [pair.item_id for pair in PairSet("x", "", chinese).at_most_words(3).pairs] == ["a"]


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

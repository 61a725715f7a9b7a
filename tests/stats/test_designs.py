"""Factorial tests, correlations and rates, against SciPy and statsmodels."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from trainer.stats.correlation import correlate
from trainer.stats.factorial import complete_items, factorial_tests
from trainer.stats.rates import Tally, compare_rates


def design(levels):
    frame = pd.DataFrame(itertools.product(range(8), *levels.values()), columns=["item", *levels])
    frame["y"] = np.random.default_rng(0).normal(size=len(frame)) + (frame["A"] == "a")
    return frame.sample(frac=1, random_state=0)


def effects(frame, levels):
    cells = complete_items(frame.set_index(["item", *levels])["y"], levels)
    return {row["group"]: row for row in factorial_tests(cells.to_numpy(), levels)}


@pytest.mark.parametrize("levels", [{"A": "za"}, {"A": "za", "B": "pq"}, {"A": "za", "B": "rpq", "D": "xy"}])
def test_every_effect_is_that_of_a_repeated_measures_anova(levels):
    levels = {name: list(each) for name, each in levels.items()}
    frame = design(levels)
    theirs = AnovaRM(frame, "y", "item", list(levels)).fit().anova_table
    ours = effects(frame, levels)
    assert {name: row["p"] for name, row in ours.items()} == pytest.approx(theirs["Pr > F"].to_dict())


def test_an_interaction_is_a_difference_of_differences_over_whole_items():
    levels = {"A": ["z", "a"], "B": ["p", "q"]}
    frame = design(levels).iloc[1:]
    y = frame.pivot(index="item", columns=["A", "B"], values="y").dropna()
    ours = effects(frame, levels)
    assert ours["A"]["difference"] == pytest.approx((y["a"] - y["z"]).mean(axis=None))
    assert ours["A:B"]["difference"] == pytest.approx((y["a", "q"] - y["z", "q"] - y["a", "p"] + y["z", "p"]).mean())
    assert (ours["A:B"]["n"], ours["A:B"]["second"]) == (7, "(a − z) in q")


def test_correlations_are_scipys_and_copies_of_an_item_add_no_certainty():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    y, items = np.round(x + noise), np.arange(200)
    ours, theirs = correlate(x, y, items, 0), stats.pearsonr(x, y)
    assert (ours["pearson"], ours["spearman"]) == pytest.approx((theirs.statistic, stats.spearmanr(x, y).statistic))
    assert (ours["ci_low"], ours["ci_high"]) == pytest.approx(theirs.confidence_interval(), abs=0.02)
    assert correlate(*(np.repeat(each, 4) for each in (x, y, items)), 0)["ci_low"] == pytest.approx(ours["ci_low"])


def test_a_constant_rating_has_no_correlation():
    ours = correlate(np.arange(5.0), np.array([1, 1, 1, 1, np.nan]), np.arange(5), 0)
    assert np.isnan(ours["pearson"])
    assert (ours["n"], ours["n_left_out"]) == (4, 1)


def tally(hits, total, copies=1):
    sentences = np.repeat(np.arange(total), copies)
    return Tally.of(sentences < hits, sentences, total * copies)


@pytest.mark.parametrize("copies", [1, 5])
def test_rates_count_sentences_where_their_sites_all_agree(copies):
    first, second = tally(120, 400, copies), tally(240, 600, copies)
    assert first.interval == pytest.approx(proportion_confint(120, 400, method="wilson"), abs=2e-4)
    test = compare_rates(first, second)
    assert (test.ci_low, test.ci_high) == pytest.approx(confint_proportions_2indep(240, 600, 120, 400), abs=2e-4)
    assert test.p == pytest.approx(stats.chi2_contingency([[120, 280], [240, 360]], correction=False).pvalue, rel=0.02)


def test_rates_at_the_ends_of_their_range():
    assert tally(0, 3).interval[0] == 0
    assert compare_rates(tally(3, 3), tally(5, 5)).p == 1
    assert np.isnan(compare_rates(tally(0, 0), tally(1, 2)).p)

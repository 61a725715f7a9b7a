"""Estimates against SciPy, statsmodels and simulation; and every interval against its own p."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trainer.stats.bootstrap import bootstrap, ratios_of_means
from trainer.stats.estimates import TOO_FEW, compare, differences, estimate
from trainer.stats.inference import unpaired_test
from trainer.training.classifier.statistics import accuracy_gain

NOISE = np.random.default_rng(0).normal(size=400)


def rows(values, **columns):
    return pd.DataFrame({"value": values} | columns)


def numbers(result):
    return result.t, result.p, result.ci_low, result.ci_high


def scipys(test):
    return pytest.approx((test.statistic, test.pvalue, *test.confidence_interval()))


@pytest.mark.parametrize("n", [2, 7, 200])
def test_independent_values_get_scipys_tests(n):
    first, second = NOISE[:n], 3 * NOISE[200 : 200 + n]
    both = rows([*first, *second], item_id=[*range(n)] * 2, model=["a"] * n + ["b"] * n)
    assert numbers(estimate(rows(first), "value")) == scipys(stats.ttest_1samp(first, 0))
    shuffled = both.sample(frac=1, random_state=0)
    assert numbers(compare(shuffled, "value", "model", "a", "b")) == scipys(stats.ttest_rel(second, first))
    welch = stats.ttest_ind(NOISE[300:], first, equal_var=False)
    assert numbers(unpaired_test(rows(first), rows(NOISE[300:]), "value")) == scipys(welch)


def test_a_pair_repeats_another_only_if_both_its_sides_do_and_needs_both_to_count():
    sides = rows(
        [1, 2, 1, 2, 1, 5, 1, math.nan], item_id=list("aabbccdd"), condition=list("xy" * 4), content=list("pqpqprps")
    )
    assert differences(sides, "value", "condition", "x", "y")["difference"].tolist() == [1, 1, 4]
    result = compare(sides, "value", "condition", "x", "y")
    assert (result.n, result.value) == (2, 2.5)


def test_clusters_get_statsmodels_robust_t():
    units = np.random.default_rng(1).integers(0, 25, 400)
    values = NOISE + NOISE[units]
    fit = sm.OLS(values, np.ones(400)).fit(cov_type="cluster", cov_kwds={"groups": units}, use_t=True)
    assert numbers(estimate(rows(values, source_id=units), "value")) == pytest.approx(
        (fit.tvalues[0], fit.pvalues[0], *fit.conf_int()[0])
    )


def test_two_strata_get_welchs_test_so_that_a_small_one_is_too_few():
    large, small = NOISE[:300], NOISE[300:304]
    result = estimate(rows([*large, *small], side=["a"] * 300 + ["b"] * 4), "value", strata="side")
    assert numbers(result) == scipys(stats.ttest_ind(large / 2, -small / 2, equal_var=False))
    assert result.note == TOO_FEW and math.isnan(estimate(rows(NOISE[:9], side=[0] * 8 + [1]), "value", "side").p)


def test_copies_of_a_source_add_no_evidence():
    copied = estimate(rows(NOISE[:40].repeat(10), source_id=np.arange(40).repeat(10)), "value")
    assert numbers(copied) == scipys(stats.ttest_1samp(NOISE[:40], 0)) and copied.n_units == 40


@given(st.integers(0, 10**6), st.integers(2, 90), st.floats(0, 1))
def test_an_interval_leaves_out_zero_exactly_where_p_is_small(seed, n, shift):
    rng = np.random.default_rng(seed)
    on_top, units = np.arange(n) % 2 == 0, rng.integers(0, 3 * n, n)
    values = np.exp(rng.normal(size=(n, 2)) + shift * np.c_[on_top, ~on_top])
    mean = estimate(rows(values[:, 0] - values[:, 1] + shift, source_id=units, side=on_top), "value", "side")
    for result in (mean, mean.over_seeds(rng.normal(size=3) / 9), ratios_of_means(values, on_top, [1, -1], 0, units)):
        assert math.isnan(result.p) == math.isnan(result.ci_low)
        assert (result.p < 0.05) == (result.ci_low > 0 or result.ci_high < 0)


@pytest.mark.parametrize("n", [3, 8])
def test_a_bootstrap_of_a_few_units_is_the_t_interval(n):
    result = bootstrap(NOISE[:n, None], lambda sums: sums[0] / n, 0, np.arange(n))
    low, high = stats.ttest_1samp(NOISE[:n], 0).confidence_interval()
    assert result.ci_high - result.ci_low == pytest.approx(high - low, rel=0.05)


def test_a_bootstrap_of_very_many_units_is_the_normal_interval_in_any_order():
    values = np.random.default_rng(0).exponential(size=(35_000, 1))
    forwards, backwards = (
        bootstrap(terms, lambda sums: sums[0] / 35_000, 0, np.arange(35_000)) for terms in (values, values[::-1])
    )
    assert forwards.ci_high - forwards.ci_low == pytest.approx(2 * 1.96 * stats.sem(values[:, 0]), rel=0.06)
    assert forwards.ci_low == backwards.ci_low


def test_two_equal_recipes_are_seldom_told_apart_though_their_seeds_differ():
    """Each fit's accuracy is drawn around .75, with an SD of .05. Over the examples alone, a third would be called."""
    rng = np.random.default_rng(0)

    def fits():
        right = rng.uniform(size=(3, 1000)) < rng.normal(0.75, 0.05, (3, 1))
        ids = np.tile(np.arange(1000), 3)
        columns = {"item_id": ids, "source_id": ids, "seed": np.arange(3).repeat(1000), "label": 1}
        return pd.DataFrame(columns | {"p_acceptable": right.ravel().astype(float)})

    assert sum(accuracy_gain(fits(), fits()).p < 0.05 for _ in range(100)) <= 10

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from trainer.stats.estimates import Estimate
from trainer.stats.meta import MetaRegression


def simulated(rng, languages=16, cells=56, between_cells=0.4, between_languages=0.3, pull=0.3):
    groups = np.r_[np.arange(languages), rng.integers(0, languages, cells - languages)]
    x, errors = rng.uniform(-2, 1.5, cells), rng.uniform(0.25, 0.7, cells)
    terms, own = np.c_[x, x * rng.uniform(0, 0.5, cells)], rng.normal(0, between_languages, languages)
    values = pull + terms @ [0.1, 0.8] + own[groups] + rng.normal(0, between_cells, cells) + rng.normal(0, errors)
    return (values, errors, terms, groups), own


@pytest.mark.parametrize(
    ("languages", "cells", "between_cells", "between_languages"), [(16, 56, 0.5, 0), (7, 23, 0.4, 0.3)]
)
def test_intervals_cover_a_known_pull_95_times_in_100(languages, cells, between_cells, between_languages):
    rng, covered = np.random.default_rng(0), []
    for _ in range(3000):
        data, own = simulated(rng, languages, cells, between_cells, between_languages)
        fit = MetaRegression(*data)
        (low, high), (first, last) = interval(fit.intercept()), interval(fit.intercept(data[3] == 0, is_group=True))
        covered.append([low < 0.3 < high, first < 0.3 + own[0] < last])
    assert np.mean(covered, 0) == pytest.approx([0.95, 0.95], abs=0.02)


def test_with_no_groups_it_is_weighted_least_squares_at_the_restricted_likelihoods_variance():
    (values, errors, terms, _), _ = simulated(np.random.default_rng(1))
    design = sm.add_constant(terms)

    def weighted(variance):
        return sm.WLS(values, design, weights=1 / (errors**2 + variance)).fit()

    def deviance(variance):
        weights = 1 / (errors**2 + variance)
        return weighted(variance).ssr - np.log(weights).sum() + np.linalg.slogdet(design.T * weights @ design)[1]

    variance = optimize.minimize_scalar(deviance, bounds=(0, 5), options={"xatol": 1e-9}).x
    expected = weighted(variance)  # its scale is estimated, which is Knapp and Hartung's adjustment
    for groups in (np.arange(56), np.zeros(56)):
        fit = MetaRegression(values, errors, terms, groups)
        assert fit.variances == pytest.approx([variance], rel=1e-3)
        assert [fit.intercept().value, *fit.slopes] == pytest.approx(expected.params, abs=1e-4)
        assert interval(fit.intercept()) == pytest.approx(expected.conf_int()[0], abs=2e-3)


def test_with_exact_values_in_equal_groups_it_is_a_t_test_of_the_groups_means():
    rng, groups = np.random.default_rng(2), np.repeat(np.arange(6), 4)
    values = rng.normal(0, 1, 6)[groups] + rng.normal(0, 0.3, 24)
    pull = MetaRegression(values, np.zeros(24), np.empty((24, 0)), groups).intercept()
    expected = stats.ttest_1samp(values.reshape(6, 4).mean(1), 0)
    assert (pull.df, pull.p) == pytest.approx((5, expected.pvalue), rel=1e-3)


def test_further_rows_borrow_the_slopes():
    rng = np.random.default_rng(3)
    fit = MetaRegression(*simulated(rng, cells=200, between_cells=0.01, between_languages=0)[0])
    terms = rng.uniform(-1, 1, (5, 2))
    pull = fit.intercept_of_others(1.5 + terms @ fit.slopes, np.full(5, 0.5), terms)
    assert pull.value == pytest.approx(1.5) and pull.se == pytest.approx(0.5 / 5**0.5, rel=0.2)


def test_the_detectable_value_is_found_four_times_in_five():
    pull = Estimate(0).with_error(0.1, 15)
    assert stats.nct.sf(stats.t.isf(0.025, 15), 15, pull.detectable / 0.1) == pytest.approx(0.8, abs=0.005)


def interval(estimate):
    return estimate.ci_low, estimate.ci_high

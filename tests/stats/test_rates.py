import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from statsmodels.stats.contingency_tables import StratifiedTable, Table2x2

from trainer.stats.rates import common_odds_ratio, log_odds_shift, paired_rates


def test_the_common_odds_ratio_is_statsmodels_and_copies_of_a_site_add_no_certainty():
    rng = np.random.default_rng(0)
    word, in_second = rng.integers(0, 40, 4000), rng.random(4000) < 0.5
    hit = (rng.random(4000) < expit(rng.normal(0, 1.5, 40)[word] + 0.4 * in_second)).astype(int)
    expected = StratifiedTable.from_data(0, 1, 2, np.column_stack([in_second, hit, word]))
    test = common_odds_ratio(hit, in_second, word, np.arange(4000))
    assert test.value == pytest.approx(expected.logodds_pooled)
    assert (test.ci_low, test.ci_high) == pytest.approx(expected.logodds_pooled_confint(), abs=0.005)
    thrice = common_odds_ratio(*(np.tile(one, 3) for one in (hit, in_second, word, np.arange(4000))))
    assert thrice.ci_low == pytest.approx(test.ci_low)


def test_intervals_over_documents_cover_a_known_difference():
    rng, covered = np.random.default_rng(1), []
    document = np.repeat(np.arange(60), 8)
    for seed in range(150):
        base, shift = rng.uniform(0.2, 0.7, 60)[document], rng.normal(0.05, 0.08, 60)[document]
        draws, word = rng.random(480), rng.integers(0, 5, 480)
        first, second = (draws < base).astype(int), (draws < base + shift).astype(int)
        test = paired_rates(*(np.column_stack([one, np.ones(480)]) for one in (first, second)), document, seed)
        null = (draws < base + shift - 0.05).astype(int)
        by_word = common_odds_ratio(np.r_[first, null], np.arange(960) >= 480, np.tile(word, 2), np.tile(document, 2))
        covered.append([test.ci_low < 0.05 < test.ci_high, by_word.ci_low < 0 < by_word.ci_high])
    assert np.mean(covered, 0) == pytest.approx([0.95, 0.95], abs=0.045)


def test_a_few_documents_of_one_size_get_the_paired_t_test():
    first, second = np.array([[5, 6, 4, 7, 5, 6, 5, 4], [7, 7, 6, 8, 6, 9, 6, 6]])
    test = paired_rates(*(np.column_stack([one, np.full(8, 20)]) for one in (first, second)), np.arange(8), 0)
    expected = stats.ttest_rel(second / 20, first / 20)
    assert (test.ci_low, test.ci_high) == pytest.approx(expected.confidence_interval(), abs=0.002)
    assert test.p == pytest.approx(expected.pvalue, rel=0.3) and test.note


def shift_between(first, second):
    """Each is (hits, sites) of one order, with a site to a source."""
    counts = np.zeros((2, first[1] + second[1], 1, 2))
    counts[0, : first[1], 0, 1] = counts[0, : first[0], 0, 0] = 1
    counts[1, first[1] :, 0, 1] = counts[1, first[1] : first[1] + second[0], 0, 0] = 1
    return log_odds_shift(*counts, np.arange(counts.shape[1]), seed=0)


def test_a_form_that_is_never_seen_gets_woolfs_interval():
    shift = shift_between((382, 449), (164, 164))
    expected = Table2x2(np.array([[164, 0], [382, 67]]), shift_zeros=True)
    assert shift.value == pytest.approx(expected.log_oddsratio)
    assert (shift.ci_low, shift.ci_high) == pytest.approx(expected.log_oddsratio_confint(), abs=0.02)


@pytest.mark.parametrize("rate", [0.97, 0.99, 0.998])
def test_a_shift_in_a_rare_form_is_covered(rate):
    rng = np.random.default_rng(0)
    shifts = [shift_between((rng.binomial(60, 0.7), 60), (rng.binomial(60, rate), 60)) for _ in range(60)]
    truth = logit(rate) - logit(0.7)
    assert np.mean([shift.ci_low < truth < shift.ci_high for shift in shifts]) > 0.9

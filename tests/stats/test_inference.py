"""Statistics against SciPy, simulation and closed forms; and no p where there can be none."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from trainer.stats import inference
from trainer.stats.classification import measure
from trainer.stats.estimates import estimate, paired_test
from trainer.studies.accent import statistics as accent
from trainer.studies.statistics import compare_conditions
from trainer.training.classifier.statistics import summarise

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=400)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([], []),
        ([1.0], [2.0]),
        ([1.0, 2.0, 3.0], [1.0, 2.0, 3.0]),
        ([0.1, 0.2, 0.7], [0.1 + 0.3, 0.2 + 0.3, 0.7 + 0.3]),
    ],
    ids=["no rows", "one row", "identical", "constant but for rounding"],
)
def test_degenerate_data_gives_no_p(first, second):
    pairs = pd.DataFrame({"first": first, "second": second}, dtype=float).eval("difference = second - first")
    tests = [paired_test(pairs), inference.controlled_test(pairs, "difference", "first"), estimate(pairs, "difference")]
    assert all(math.isnan(test.p) and test.note.startswith("not defined") for test in tests)
    assert math.isnan(inference.regression(pairs, "first", "difference")["p"])


def test_holm_is_applied_within_a_family():
    tests = pd.DataFrame({"family": list("aaaab"), "p": [0.01, 0.04, 0.03, math.nan, 0.04]})
    adjusted = inference.adjust(tests, ["family"])["p_adjusted"]
    assert adjusted.tolist() == pytest.approx([0.03, 0.06, 0.06, math.nan, 0.04], nan_ok=True)


def test_pair_accuracy_has_wilsons_interval():
    result = inference.accuracy(pd.DataFrame({"margin": [1.0] * 19 + [-1.0]}))
    assert [result["ci_low"], result["ci_high"]] == pytest.approx(
        stats.binomtest(19, 20).proportion_ci(method="wilson")
    )


def test_mcc_is_not_defined_for_one_class_and_zero_for_one_answer():
    assert math.isnan(measure(np.array([1, 1]), np.array([0.9, 0.8]))["mcc"])
    result = measure(np.array([1, 0]), np.array([0.9, 0.8]))
    assert (result["mcc"], result["auroc"], result["one_class"]) == (0, 1, True)


def test_a_planted_accent_is_found_and_a_taste_for_originals_is_not():
    """Both models add 5 nats to any original, and one form is four times as often the original."""
    originals = np.array(["other"] * 160 + ["english"] * 40)
    ids, for_original = [str(n) for n in range(200)], np.where(originals == "english", 5.0, -5.0)
    margins = {"mono": for_original + NOISE[:200] / 4, "multi": for_original + 1 + NOISE[200:] / 4}
    pairs = pd.DataFrame({"item_id": ids, "source_id": ids, "text": ids, "original": originals})
    scores = pd.concat(
        pairs.assign(model=name, condition=side, pll_word_l2r=value, construction="adjective", initial=False, person="")
        for name, margin in margins.items()
        for side, value in (("english", margin - 50), ("other", -50.0))
    )
    tables = accent.analyse(scores.reset_index(drop=True), "mono", 0)
    main = tables["contrasts"].query("group == 'adjective'").set_index(["analysis", "model"])
    assert main.loc[("preference", "mono"), "difference"] == pytest.approx(0, abs=0.1)
    found = main.loc["accent", "multi"]
    assert found["ci_low"] < 1 < found["ci_high"] and found["p_adjusted"] < 1e-6
    assert tables["pairs"].query("group == 'adjective'")["accuracy"].tolist() == [0.5, 0.5]


def test_an_interval_over_seeds_stays_within_its_measures_range():
    wide, narrow = [0.1, 0.6, 0.9], [0.70, 0.71, 0.73]
    results = pd.DataFrame(
        {"model": "m", "split": "test", "accuracy": wide, "mcc": wide, "f1": narrow, "auroc": narrow}
    )
    bounds = summarise(results).set_index("method")[["ci_low", "ci_high"]]
    assert bounds.loc["accuracy"].tolist() == [0, 1]
    assert bounds.loc["mcc"].tolist() == pytest.approx([stats.ttest_1samp(wide, 0).confidence_interval().low, 1])
    assert bounds.loc["f1"].tolist() == pytest.approx(stats.ttest_1samp(narrow, 0).confidence_interval())


def test_copies_of_an_item_from_one_source_add_no_evidence():
    first, second = np.random.default_rng(0).normal(size=(2, 40))
    sources = np.arange(40).repeat(5)
    copies = pd.DataFrame({"first": first.repeat(5), "second": second.repeat(5), "source_id": sources})
    test = paired_test(copies)
    expected = stats.ttest_rel(second, first)
    assert (test.t, test.p, test.ci_low) == pytest.approx((*expected[:2], expected.confidence_interval().low))
    repeated = inference.accuracy(copies.assign(margin=copies["first"]))
    once = inference.accuracy(pd.DataFrame({"margin": first}))
    assert (repeated["ci_low"], repeated["ci_high"]) == pytest.approx((once["ci_low"], once["ci_high"]), abs=0.003)
    assert repeated["ci_low"] <= once["ci_low"]  # the variance between clusters costs one degree of freedom


def test_an_interval_stays_within_its_measures_range():
    scores = pd.DataFrame(
        {"model": "m", "item_id": list("aabb"), "condition": list("xyxy"), "itct": [0.9, 0.1, 0.2, 0.2]}
    )
    scores = scores.assign(source_id=scores["item_id"], text=list("abcd"), pll=scores["itct"])
    itct, pll = compare_conditions(scores, [("x", "y")])
    assert (itct["ci_low"], itct["ci_high"]) == (-1, 1) and pll["ci_low"] < -5


@pytest.mark.parametrize("method", ["holm", "bonferroni"])
def test_corrections_are_those_of_statsmodels(method):
    p = np.round(np.random.default_rng(0).uniform(size=40) ** 4, 3)  # with ties
    adjusted = inference.adjust(pd.DataFrame({"p": [*p, np.nan], "family": 0}), ["family"], method)["p_adjusted"]
    np.testing.assert_allclose(adjusted, [*multipletests(p, method=method)[1], np.nan])

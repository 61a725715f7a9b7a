"""Finding the independent units, and the statistics that have no twin in SciPy."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from trainer.stats import bootstrap
from trainer.stats.classification import auroc
from trainer.stats.factorial import factorial_tests
from trainer.stats.inference import adjust, contrast_table
from trainer.stats.units import content_of, distinct


def test_repeats_count_once_and_join_their_sources():
    rows = distinct(pd.DataFrame({"content": list("abacd"), "source_id": ["s1", "s2", "s2", "s3", "s3"]}))
    assert rows["source_id"].to_dict() == {0: "s1", 1: "s1", 3: "s3", 4: "s3"}


def test_equal_rows_that_are_kept_apart_share_a_source():
    rows = pd.DataFrame({"text": list("aaab"), "score": math.nan, "label": [1, 0, 1, 1], "source_id": range(4)})
    counted = distinct(rows.assign(content=content_of(rows[["text", "score"]])), apart="label")
    assert counted["source_id"].to_dict() == {0: 0, 1: 0, 3: 3}


def test_a_clustered_auroc_has_the_spread_of_a_cluster_bootstrap():
    rng = np.random.default_rng(0)
    sources, labels = np.repeat(np.arange(150), 4), np.repeat(np.arange(150) % 2, 4)
    scores = labels + rng.normal(size=150)[sources] + rng.normal(0, 0.2, 600)
    draws = []
    for _ in range(600):
        rows = (4 * rng.integers(0, 150, 150)[:, None] + np.arange(4)).ravel()
        good, bad = (scores[rows][labels[rows] == side] for side in (1, 0))
        draws.append(stats.mannwhitneyu(good, bad).statistic / len(good) / len(bad))
    clustered, naive = (auroc(scores, labels, each) for each in (sources, None))
    width = special.logit(clustered["ci_high"]) - special.logit(clustered["ci_low"])
    assert width == pytest.approx(2 * 1.96 * special.logit(draws).std(), rel=0.1)
    assert naive["ci_high"] - naive["ci_low"] < 0.6 * (clustered["ci_high"] - clustered["ci_low"])


def test_a_bootstraps_p_goes_on_past_its_last_draw_and_can_pass_holm():
    values = stats.zscore(np.random.default_rng(0).normal(size=400)) + 0.25  # z = 5
    estimate = bootstrap.bootstrap(values[:, None], lambda sums: sums[0] / 400, 0, np.arange(400))
    assert stats.norm.isf(estimate.p / 2) == pytest.approx(5, rel=0.1)
    rows = [estimate.row(group=str(n)) for n in range(200)]
    assert adjust(contrast_table(rows), ["analysis"])["p_adjusted"].max() < 0.05


def test_an_interaction_of_probabilities_may_pass_one():
    cells = np.array([[0.9, 0.1, 0.1, 0.9], [0.8, 0.1, 0.1, 0.9], [0.9, 0.2, 0.1, 0.7]])
    *_, row = factorial_tests(cells, {"a": "xy", "b": "xy"}, widest=1)
    assert 1 < row["ci_high"] <= 2 and row["ci_low"] < row["difference"] < row["ci_high"]

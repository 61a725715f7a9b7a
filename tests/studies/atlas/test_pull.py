"""Tilts and pulls, from margins whose truth is known."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

from trainer.monitor import probes
from trainer.studies.atlas.pull import CORPUS, PooledCells, pull_table
from trainer.studies.atlas.tilts import cell_tilt, difference_table, tilt_table


def world(rng, languages=12, orders=4, pairs=300):
    """Each pair's true log-odds of English order, and what was written."""
    cells = []
    for language in range(languages):
        for order in range(orders):
            truth = rng.normal(rng.uniform(-2.2, 1.5), 2, pairs)
            original = np.where(rng.random(pairs) < expit(truth), "english", "other")
            key = {"language": f"l{language}", "construction": f"o{order}"}
            cells.append(pd.DataFrame(key | {"truth": truth, "original": original}))
    table = pd.concat(cells, ignore_index=True)
    return table.assign(item_id=table.index, source_id=table.index)


def pulls(margins, reference=None):
    cells = tilt_table(margins, 100) if reference is None else difference_table(margins, reference, 100)
    comparison = PooledCells("m", CORPUS if reference is None else "r", cells)
    return pull_table(list(comparison.scopes()), 0.2).set_index("scope"), comparison


def test_a_tilt_is_the_intercept_of_a_logistic_regression_with_clustered_errors():
    cell = world(np.random.default_rng(0), 1, 1).assign(margin=lambda rows: 0.7 * rows["truth"] + 1)
    cell["source_id"] //= 3
    written, options = cell["original"] == "english", {"groups": cell["source_id"], "use_correction": False}
    model = sm.GLM(written, np.ones(300), sm.families.Binomial(), offset=cell["margin"])
    expected = model.fit(cov_type="cluster", cov_kwds=options)
    tilt, _ = cell_tilt(cell)
    assert (tilt.value, tilt.se) == pytest.approx((-expected.params.iloc[0], expected.bse.iloc[0]), rel=1e-5)


def test_a_model_that_is_never_wrong_does_not_get_a_sure_tilt():
    cell = pd.DataFrame({"margin": [12.0] * 50 + [-10.0] * 50, "original": ["english"] * 50 + ["other"] * 50})
    assert cell_tilt(cell.assign(source_id=range(100)))[0].se > 10


def test_a_fixed_order_has_no_tilt_and_is_not_pooled():
    cell = world(np.random.default_rng(0), 1, 1).assign(model="m", margin=1.0, original="english")
    [row] = tilt_table(cell, 100).to_dict("records")
    assert np.isnan(row["tilt"]) and row["corpus_rate"] == 1 and not row["pooled"]


def test_a_model_that_always_says_half_has_all_drift_and_no_pull():
    margins = world(np.random.default_rng(1)).assign(model="m", margin=0.0)
    table, comparison = pulls(margins)
    assert comparison.cells["tilt"].to_numpy() == pytest.approx(-logit(comparison.cells["corpus_rate"].to_numpy()))
    assert comparison.cells["tilt"].mean() > 0.15  # which a plain mean would call an accent
    assert table.loc["all", ["pull", "drift"]].tolist() == pytest.approx([0, 1], abs=1e-6)
    assert set(table["conclusion"]) == {"absent"}


@pytest.mark.parametrize(("pull", "conclusion"), [(0.5, "accent"), (0, "absent"), (-0.5, "reverse")])
def test_a_planted_pull_is_found_under_a_lack_of_skill(pull, conclusion):
    rng = np.random.default_rng(2)
    truth = world(rng)
    skill = truth["language"].map({f"l{n}": rng.uniform(0.3, 0.9) for n in range(12)})
    weak = truth.assign(model="m", margin=skill * (truth["truth"] + rng.normal(0, 1, len(truth))) + pull)
    for reference in (None, truth.assign(model="r", margin=truth["truth"])):
        row = pulls(weak, reference)[0].loc["all"]
        assert row["conclusion"] == conclusion and row["ci_low"] < pull < row["ci_high"] and row["drift"] > 0.1


def test_a_pull_in_one_order_or_one_language_is_laid_at_its_door():
    truth = world(np.random.default_rng(3))
    in_order, comparison = pulls(truth.assign(model="m", margin=truth["truth"] + 1.5 * (truth["construction"] == "o1")))
    assert in_order.query("kind == 'order' and conclusion == 'accent'").index.tolist() == ["o1"]
    without = pull_table(list(comparison.without_each_order()), 0.2).set_index("scope")["conclusion"]
    assert without.to_dict() == {"o0": "accent", "o1": "absent", "o2": "accent", "o3": "accent"}
    in_language, _ = pulls(truth.assign(model="m", margin=truth["truth"] + 1.5 * (truth["language"] == "l5")))
    assert in_language.query("conclusion == 'accent'").index.tolist() == ["l5"]


def test_the_error_of_a_difference_is_the_spread_over_fresh_samples():
    rng, rows = np.random.default_rng(4), []
    for _ in range(200):
        truth = rng.normal(0.5, 2, 200)
        cell = pd.DataFrame({"item_id": range(200), "source_id": range(200), "language": "l", "construction": "o"})
        cell["original"] = np.where(rng.random(200) < expit(truth), "english", "other")
        ours = cell.assign(model="m", margin=0.8 * truth + rng.normal(0, 0.5, 200))
        rows.append(difference_table(ours, cell.assign(model="r", margin=truth), 100))
    found = pd.concat(rows)
    assert found["se"].mean() == pytest.approx(found["tilt"].std(), rel=0.15)


def test_equal_models_have_no_pull_and_rates_on_one_side_give_none_at_all():
    truth = world(np.random.default_rng(5), 4).assign(model="m", margin=lambda rows: rows["truth"])
    table, comparison = pulls(truth, truth.assign(model="r"))
    assert table.loc["all", ["pull", "conclusion"]].tolist() == [0, "absent"]
    lopsided = PooledCells("m", "r", comparison.cells.assign(corpus_rate=np.linspace(0.55, 0.9, len(comparison.cells))))
    [row] = pull_table(list(lopsided.scopes()), 0.2).to_dict("records")
    assert np.isnan(row["pull"]) and row["conclusion"] == "inconclusive"


def test_a_models_monolingual_references_share_holms_correction():
    key = {"model": "m", "kind": "monolingual", "pull": 1.0, "se": 0.47, "df": 40}
    table = pull_table([key | {"reference": "de", "p": 0.04}, key | {"reference": "zh", "p": 0.5}], 0.2)
    assert table["p_adjusted"].tolist() == [0.08, 0.5] and set(table["conclusion"]) == {"inconclusive"}


def test_a_model_that_cannot_tell_a_languages_orders_apart_has_no_accent_in_it():
    rng = np.random.default_rng(2)
    pairs = world(rng).assign(model="m")
    ignorant = rng.normal(1, 0.3, len(pairs))
    table, _ = pulls(pairs.assign(margin=ignorant))
    assert table.loc["all", "ci_low"] > 0.5 and set(table["conclusion"]) == {"inconclusive"}

    is_unknown = pairs["language"].isin(["l0", "l1", "l2"])
    cells = tilt_table(pairs.assign(margin=np.where(is_unknown, ignorant, pairs["truth"])), 100)
    assert set(cells.loc[cells["pooled"], "language"]) == set(pairs.loc[~is_unknown, "language"])


def test_what_is_beyond_the_drift_is_the_pull():
    pairs = world(np.random.default_rng(3), pairs=1000)
    _, comparison = pulls(pairs.assign(model="m", margin=0.3 * pairs["truth"] + 0.5))
    cells = comparison.with_drift_taken_out()
    assert cells["tilt"].std() > 3 * cells["beyond_drift"].std()
    assert cells["beyond_drift"].mean() == pytest.approx(0.5, abs=0.05)


def test_the_monitors_pull_leaves_out_a_language_that_the_model_does_not_know(monkeypatch):
    rng = np.random.default_rng(4)
    pairs = world(rng, pairs=1000).assign(model="m")
    is_unknown = pairs["language"].isin(["l0", "l1", "l2"])
    margins = pairs.assign(margin=np.where(is_unknown, rng.normal(4, 1, len(pairs)), pairs["truth"] + 0.5))
    monkeypatch.setattr(probes, "_margins", lambda *_: margins)
    frozen = SimpleNamespace(model=SimpleNamespace(name="m"))
    assert probes.orders(pairs, 100, frozen)["accent/pull"].value == pytest.approx(0.5, abs=0.05)

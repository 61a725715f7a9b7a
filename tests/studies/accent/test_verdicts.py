"""The verdict, on made-up models whose skill and accent are known."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trainer.config.evaluate import AccentSettings
from trainer.corpora.items import Pair
from trainer.pairs.sets import PairSet
from trainer.studies.accent.conclusions import with_conclusions
from trainer.studies.accent.controls import Controls
from trainer.studies.accent.finding import finding
from trainer.studies.accent.preferences import ConstructionScores
from trainer.studies.accent.verdicts import Comparison, measure_differences, verdict_table
from trainer.studies.scores import Scores

CHARACTERS = len("aabbcc")
NO_WORDS = pd.DataFrame({"model": []})


class World:
    """A model is its skill and its accent. A weaker one has a weaker preference, and noise of R costs 2R of skill."""

    def __init__(self, models, size=(60, 90), spread_of_copies=0.0):
        originals = ["english"] * size[0] + ["other"] * size[1]
        pairs = [Pair(str(n), str(n), "x", "aa bb cc", "aa cc bb", side) for n, side in enumerate(originals)]
        self.pairs = PairSet("x", "x first", pairs)
        self.models, self.spread, self.asked = models, spread_of_copies, []
        self.english = np.array(originals) == "english"
        table = pd.concat([self.score(name, self.pairs.pair_items(), None).table for name in models])
        self.scores = ConstructionScores(self.pairs, "pll_edit", list(models), Scores(table, None, NO_WORDS), 0)

    def margins(self, name):
        skill, accent = self.traits(name)
        scatter = np.random.default_rng(list(name.encode())).normal(0, 0.5, len(self.english))
        return (1 + np.where(self.english, 0.5, -0.5)) / -skill + accent + scatter

    def traits(self, name):
        if not (copy := re.fullmatch(r"noisy:(.*)#(\d):(.*)", name)):
            return self.models[name]
        skill, accent = self.models[copy[3]]
        return skill - 2 * float(copy[1]), accent + (int(copy[2]) - 2) * self.spread

    def score(self, name, items, methods):
        self.asked.append(name)
        margins, rows = self.margins(name), []
        for item in items:
            row = int(item.item_id)
            edit = 0 if (item.condition == "english") == self.english[row] else -1 if self.english[row] else 1
            score = self.traits(name)[0] * CHARACTERS + edit * margins[row]
            rows.append((name, item.item_id, item.condition, "x", score))
        return Scores(
            pd.DataFrame(rows, columns=["model", "item_id", "condition", "group", "pll_edit"]), None, NO_WORDS
        )

    def verdict(self, levels=()):
        measure_differences([one := Comparison(self.scores, "model", "reference")])
        if one.needs_control:
            one.copies = Controls(self.scores, self.score).matching(*one.better_and_weaker, levels)
        return verdict_table([one]).iloc[0]

    def balanced(self, values):
        parts = values[self.english], values[~self.english]
        return np.mean([part.mean() for part in parts]), sum(stats.sem(part) ** 2 for part in parts) / 4


@pytest.mark.parametrize(
    ("reference", "model", "verdict", "copies_of"),
    [
        ((-0.7, 0), (-0.7, 0), "none", None),
        ((-0.7, 0), (-0.72, 0.5), "accent", None),
        ((-0.7, 0), (-1.4, 0), "skill", "reference"),
        ((-1.4, 0), (-0.7, 0), "skill", "model"),
        ((-0.7, 0), (-1.4, 1.5), "accent", "reference"),
        ((-0.7, 0), (-1.4, -1), "reverse", "reference"),
        ((-1.4, 0), (-0.7, 1), "accent", "model"),
        ((-0.7, 0), (-1.4, 0.25), "skill", "reference"),  # the controlled difference has the other sign
    ],
)
def test_the_verdict_tells_an_accent_from_skill(reference, model, verdict, copies_of):
    world = World({"reference": reference, "model": model})
    row = world.verdict()
    difference, variance = world.balanced(world.margins("model") - world.margins("reference"))
    assert row["verdict"] == verdict and row["difference"] == pytest.approx(difference)
    assert row["detectable"] == pytest.approx(2.8 * variance**0.5, rel=0.06)
    assert {name.rpartition(":")[2] for name in world.asked[2:]} == {copies_of} - {None}
    if copies_of:
        assert float(row["control"].split(":")[1]) == pytest.approx(0.35, abs=0.015)
        assert row["controlled"] == pytest.approx(model[1], abs=0.15)


def test_copies_that_disagree_widen_the_controlled_interval():
    world = World({"reference": (-0.7, 0), "model": (-1.4, 1.5)}, spread_of_copies=0.6)
    row = world.verdict([0.1, 0.35, 0.9])
    copies = [world.margins(f"noisy:0.35#{number}:reference") for number in (1, 2, 3)]
    controlled, sampling = world.balanced(world.margins("model") - np.mean(copies, axis=0))
    between = np.var([world.balanced(copy)[0] for copy in copies], ddof=1) * 4 / 3
    assert (row["verdict"], row["control"]) == ("skill", "noisy:0.35:reference")
    assert row["controlled_ci_high"] - controlled == pytest.approx(
        stats.t.isf(0.025, 2) * (sampling + between) ** 0.5, rel=0.02
    )


def test_twenty_nine_pairs_in_a_direction_are_too_few():
    verdicts = [World({"reference": (-1, 0), "model": (-1, 2)}, (n, 90)).verdict()["verdict"] for n in (29, 30)]
    assert verdicts == ["too_few", "accent"]


def test_a_mean_that_the_share_of_pairs_contradicts_is_none(monkeypatch):
    def margins(self, name):
        return np.full(150, 0.1) if name == "reference" else np.where(np.arange(150) % 3, -0.1, 9.0)

    monkeypatch.setattr(World, "margins", margins)
    row = World({"reference": (-1, 0), "model": (-1, 0)}).verdict()
    assert row["p_adjusted"] < 0.001 and row["difference"] > 0 and row["verdict"] == "none"


@pytest.mark.parametrize(
    ("traits", "opening"),
    [
        ((-0.7, 0), "Against A, B has no accent of 0.2 or more on x first: the difference is {} ["),
        ((-1.4, 0), "Against A, B has no accent of 0.2 or more on x first: the difference is {} ["),
        ((-1.4, 0.25), "Inconclusive on x first: B less A is {} ["),
        ((-1.4, 1.5), "B favours x first more than A does: by {} ["),
        ((-1.4, -1), "B favours x first less than A does: by {} ["),
    ],
)
def test_the_opening_sentence_says_what_the_conclusion_does(traits, opening):
    row = World({"reference": (-0.7, 0), "model": traits}).verdict()
    run = SimpleNamespace(
        models=["reference", "model"],
        names={"reference": "A", "model": "B"},
        tables={"verdicts": with_conclusions(pd.DataFrame([row]), AccentSettings())},
        record=SimpleNamespace(facts={"reference": "reference", "english_forms": {"x": "x first"}}),
    )
    before, after = map(re.escape, opening.split("{}"))
    assert float(re.match(f"{before}(.+?){after}", finding(run))[1]) == pytest.approx(row["difference"], abs=1e-3)

"""The conclusion, on made-up models whose skill and accent are known."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trainer.config.evaluate import AccentOptions
from trainer.corpora.items import pair_table
from trainer.pairs.table import pair_items
from trainer.studies.accent.conclusions import Comparison, conclusion_table
from trainer.studies.accent.controls import Controls
from trainer.studies.accent.finding import sentence
from trainer.studies.accent.preferences import Preferences
from trainer.studies.scores import Scores

CHARACTERS = len("aabbcc")
NO_WORDS = pd.DataFrame({"model": []})


class World:
    """A model is its skill and its accent. A weaker one has a weaker preference, and noise of R costs 2R of skill."""

    def __init__(self, models, size=(60, 90), spread_of_copies=0.0):
        originals = ["english"] * size[0] + ["other"] * size[1]
        pairs = pair_table(
            {"item_id": str(n), "source_id": str(n), "construction": "x", "original": side, "context": str(n)}
            | {"english": "aa bb cc", "other": "aa cc bb"}
            for n, side in enumerate(originals)
        )
        self.models, self.spread, self.asked = models, spread_of_copies, []
        self.english = np.array(originals) == "english"
        items = pair_items(pairs)
        scores = Scores.joined([self.score(name, items, None) for name in models])
        self.preferences = Preferences("x", items, scores, "pll_edit", is_ratio=False, seed=0)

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
        margins = self.margins(name)[items["item_id"].astype(int)]
        edit = np.where(items["condition"] == items["original"], 0, np.where(items["original"] == "english", -1, 1))
        table = items.assign(model=name, pll_edit=self.traits(name)[0] * CHARACTERS + edit * margins)
        return Scores(table, NO_WORDS, NO_WORDS)

    def conclusion(self, levels=(), smallest=0.2):
        comparison = Comparison(Controls(self.preferences, self.score, levels), "model", "reference")
        return conclusion_table([comparison], AccentOptions(smallest_effect=smallest)).iloc[0]

    def balanced(self, values):
        parts = values[self.english], values[~self.english]
        return np.mean([part.mean() for part in parts]), sum(stats.sem(part) ** 2 for part in parts) / 4


@pytest.mark.parametrize(
    ("reference", "model", "reason", "copies_of"),
    [
        ((-0.7, 0), (-0.7, 0), "not_significant", None),
        ((-0.7, 0), (-0.72, 0.5), "confirmed", None),
        ((-0.7, 0), (-1.4, 0), "skill", "reference"),
        ((-1.4, 0), (-0.7, 0), "skill", "model"),
        ((-0.7, 0), (-1.4, 1.5), "confirmed", "reference"),
        ((-0.7, 0), (-1.4, -1), "confirmed", "reference"),
        ((-1.4, 0), (-0.7, 1), "confirmed", "model"),
        ((-0.7, 0), (-1.4, 0.25), "skill", "reference"),  # the controlled difference has the other sign
    ],
)
def test_the_control_tells_an_accent_from_skill(reference, model, reason, copies_of):
    world = World({"reference": reference, "model": model})
    row = world.conclusion(smallest=0.001)
    difference, variance = world.balanced(world.margins("model") - world.margins("reference"))
    assert row["reason"] == reason and row["difference"] == pytest.approx(difference)
    assert row["detectable"] == pytest.approx(2.8 * variance**0.5, rel=0.06)
    assert {name.rpartition(":")[2] for name in world.asked[2:]} == {copies_of} - {None}
    if copies_of:
        assert float(row["control"].split(":")[1]) == pytest.approx(0.35, abs=0.015)
        assert row["controlled"] == pytest.approx(model[1], abs=0.15)


def test_copies_that_disagree_widen_the_controlled_interval():
    world = World({"reference": (-0.7, 0), "model": (-1.4, 1.5)}, spread_of_copies=0.6)
    row = world.conclusion([0.1, 0.35, 0.9])
    copies = [world.margins(f"noisy:0.35#{number}:reference") for number in (1, 2, 3)]
    controlled, sampling = world.balanced(world.margins("model") - np.mean(copies, axis=0))
    between = np.var([world.balanced(copy)[0] for copy in copies], ddof=1) * 4 / 3
    assert (row["reason"], row["control"]) == ("skill", "noisy:0.35:reference")
    assert row["controlled_ci_high"] - controlled == pytest.approx(
        stats.t.isf(0.025, 2) * (sampling + between) ** 0.5, rel=0.02
    )


def test_twenty_nine_pairs_with_one_original_are_too_few():
    reasons = [World({"reference": (-1, 0), "model": (-1, 2)}, (n, 90)).conclusion()["reason"] for n in (29, 30)]
    assert reasons == ["too_few", "confirmed"]


def test_a_mean_that_the_share_of_pairs_contradicts_is_no_accent(monkeypatch):
    def margins(self, name):
        return np.full(150, 0.1) if name == "reference" else np.where(np.arange(150) % 3, -0.1, 9.0)

    monkeypatch.setattr(World, "margins", margins)
    row = World({"reference": (-1, 0), "model": (-1, 0)}).conclusion()
    assert row["p_adjusted"] < 0.001 and row["difference"] > 0 and row["reason"] == "shares_disagree"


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
    row = World({"reference": (-0.7, 0), "model": traits}).conclusion()
    told = sentence(dict(row) | {"model": "B", "reference": "A"}, "x first")
    before, after = map(re.escape, opening.split("{}"))
    assert float(re.match(f"{before}(.+?){after}", told)[1]) == pytest.approx(row["difference"], abs=1e-3)

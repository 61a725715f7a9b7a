from pathlib import Path

import pytest
from essays import corpus
from sklearn.metrics import matthews_corrcoef
from support import record, shared, table

from trainer.config.settings import DataSettings
from trainer.corpora.learners import marked_sentences
from trainer.inputs import learners
from trainer.inputs.reading import Inputs
from trainer.reporting.terminal import Terminal

pytestmark = pytest.mark.usefixtures("cli", "no_figures")


def inputs_of(name):
    inputs = Inputs(DataSettings(data=[str(name)]), Terminal(quiet=True))
    inputs.resolve()
    return inputs


def test_annotations_are_undone_and_a_mistyped_one_costs_its_sentence():
    essay = (
        "[Yo]{}<pr:su:pron> tengo [un]{una}<ga:det> casa<gat:noun> y [ella]{}<pr:su:pron> no. Es [el]{pr:det> sol. Sí."
    )
    first, second, third = marked_sentences(essay)
    assert first.text == "Yo tengo un casa y ella no."
    assert [first.text[start:end] for start, end in first.superfluous] == ["Yo", "ella"]
    assert (first.is_broken, second.is_broken, second.previous, third.previous) == (False, True, first.text, "")


def test_the_classifier_learns_the_agreed_labels_split_by_writer(cli, model):
    flags = ["--models", model(), "--seeds", 0, "--epochs", 1, "--out", "r"]
    shown = cli("train", "--config", "prodrop-learners", "--data", corpus(), *flags).out
    examples = table("r/examples.csv")
    assert examples["label"].tolist() == examples["text"].str.startswith("Pero yo").astype(int).tolist()
    assert len(examples) == 96 and examples.groupby("source_id")["split"].nunique().max() == 1
    assert examples.query("label == 0")["context"].str.startswith("Veo").all()
    expected = matthews_corrcoef([0, 1, 0, 0, 1, 1], [0, 1, 1, 0, 1, 0])
    assert record("r")["annotators"] == {"n": 144, "mcc": pytest.approx(expected)}
    assert "baseline:topic" in set(table("r/results.csv")["model"]) and "topic alone" in shown
    assert not Path("r/test_pairs.csv").exists()


def test_adapt_trains_on_whole_essays_and_tests_on_the_sentences_that_differ(cli, model):
    pairs = learners.learner_pairs(inputs_of(corpus())).set_index("item_id")
    assert pairs.loc["famous.F17.1-2", ["english", "other"]].tolist() == ["Ella canta fa 1.", "Canta fa 1."]
    assert pairs.loc["famous.F17.1-4", "other"] == "Ayer comimos fa 1."
    flags = ["--models", model(), "--adapt.english-share", 1, "--out", "r"]
    cli("train", "--config", "adapt", "--data", "cows/csv/famous.F17.csv", *flags)
    tested = table("r/test_pairs.csv")
    assert (tested["english"] != tested["other"]).all()
    assert record("r")["counts"]["splits"]["train"] > 2 * len(table("r/train_pairs.csv"))


def test_rates_sets_the_essays_against_their_corrections_in_each_course(cli):
    pytest.importorskip("es_core_news_md")
    cli("evaluate", "--config", "rates", "--data", corpus(), "--parser", "es_core_news_md", "--out", "r")
    rates = table("r/rates.csv").query("construction == 'pronoun'").set_index(["data", "group"])["rate"]
    assert set(rates["essays"].index) == {"all", "SPA 1", "SPA 2"} and (rates["essays"] > rates["corrected"]).all()
    assert record("r")["resampled"] == "documents"


def test_the_published_annotators_agree_as_little_as_is_known():
    _, agreement = learners.learner_examples(inputs_of(shared("cowsl2h")))
    assert agreement["mcc"] == pytest.approx(0.25, abs=0.02)

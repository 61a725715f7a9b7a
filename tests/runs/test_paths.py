"""A saved config repeats its run from any folder, and a DataFrame serves as a file does."""

import math
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support import record, table

import trainer
from trainer import ClozeprobeError, resources

pytestmark = pytest.mark.usefixtures("no_figures")


def test_models_and_the_cache_are_found_from_another_folder(cli, model, tmp_path, monkeypatch):
    shutil.copytree(model("gpt2"), "m")
    cli("evaluate", "--models", "m", "noisy:0.1:m", "--reference", "m", "--cache", "c", "--limit", 3, "--out", "r")
    (tmp_path / "other").mkdir()
    monkeypatch.chdir("other")
    cli("evaluate", "--config", "../r/config.yaml", "--out", "r")
    assert table("r/scores.csv")["causal"].equals(table("../r/scores.csv")["causal"]) and not Path("c").exists()


def test_the_construction_of_adapt_is_found_from_another_folder(cli, model, tmp_path, monkeypatch):
    from trainer.config.files import as_saved, load_run_settings

    shutil.copy(resources.CONSTRUCTIONS / "prefield.yaml", "my.yaml")
    shutil.copytree(model(), "m")
    given = {"job": "adapt", "data": "sample", "adapt.construction": "my.yaml", "adapt.reference": "m"}
    Path("saved.yaml").write_text(yaml.safe_dump(as_saved(load_run_settings("train", None, given))))
    (tmp_path / "other").mkdir()
    monkeypatch.chdir("other")
    settings = load_run_settings("train", "../saved.yaml", {})
    assert Path(settings.adapt.construction).is_file() and Path(settings.adapt.reference, "config.json").is_file()


def test_a_dataframe_is_evaluated_and_its_config_repeats_the_run(cli, model):
    frame = pd.DataFrame({"text": ["NA", "la casa"], "n": [1.5, None]}, index=pd.Index(["007", "b"], name="item"))
    run = trainer.evaluate(data=frame, models=model("gpt2"), out="r")
    assert run.tables["scores"][["item_id", "text", "n"]].to_numpy().tolist() == [
        ["007", "NA", "1.5"],
        ["b", "la casa", ""],
    ]
    cli("evaluate", "--config", "r/config.yaml", "--out", "again")
    assert record("again")["data_hash"] == record("r")["data_hash"]
    with pytest.raises(ClozeprobeError, match=r"DataFrame.jsonl:2: 'rt' is 'x', not a number"):
        trainer.evaluate(data=frame.assign(rt=[1, "x"]), correlate="rt", models=model("gpt2"))


def test_a_dataframe_is_trained_on(model):
    frame = pd.DataFrame({"text": [f"la casa {n}" for n in range(40)], "label": [True, False] * 20})
    examples = trainer.train(data=frame, models=model(), epochs=1).tables["examples"]
    assert dict(zip(examples["text"], examples["label"], strict=True)) == dict(frame.to_numpy().tolist())


def test_a_missing_target_in_a_list_is_no_target(model):
    scorer = trainer.Scorer(model())
    scores = scorer.score(["la casa", "el"], "target", targets=["casa", math.nan], contexts=[None, "la"])
    assert scores["target"].isna().tolist() == [False, True]
    with pytest.raises(ClozeprobeError, match="Text 0: the target 3 is neither a word nor"):
        scorer.score(["la casa"], "target", targets=[3])

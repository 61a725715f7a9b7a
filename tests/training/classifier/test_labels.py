"""Frozen scores against a label column."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from support import report, table, write

from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.read import read_items
from trainer.corpora.sources import resolve
from trainer.errors import InputError
from trainer.stats.classification import auroc


def test_the_interval_is_delongs_by_the_slow_definition():
    labels = np.arange(40) % 3 > 0
    scores = np.random.default_rng(0).integers(0, 4, 40) + labels
    wins = (np.sign(scores[labels, None] - scores[~labels]) + 1) / 2
    area = roc_auc_score(labels, scores)
    error = np.sqrt(sum(side.var(ddof=1) / len(side) for side in (wins.mean(0), wins.mean(1)))) / (area * (1 - area))
    expected = [area, *expit(logit(area) + np.array([-1.959964, 1.959964]) * error)]
    assert [auroc(scores, labels)[name] for name in ("auroc", "ci_low", "ci_high")] == pytest.approx(expected)


def test_evaluate_gives_each_scores_auroc(cli, model, no_figures):
    rows = [f"{'la casa ' * (n % 4)}de {n},{n % 3 and 1}" for n in range(12)]
    data = write("d.csv", "sentence,label", *rows, "y el,")
    cli("evaluate", "--data", data, "--models", model(), "--methods", "pll", "--out", "r")
    scores, labels = table("r/scores.csv")[:12], table(data)["label"][:12]
    expected = [roc_auc_score(labels, scores["pll"] / tokens) for tokens in (1, scores["n_tokens"])]
    assert table("r/auroc.csv")["auroc"].tolist() == pytest.approx(expected) and "pll per token" in report("r")


@pytest.mark.parametrize(
    ("lines", "expected", "notice"),
    [
        (["text,acceptable", "a b,yes", "b a,-1"], [1, None], "'acceptable' is taken"),
        (["text,judgment", "a b,1", "b a,7"], [None, None], "d.csv:3: 'judgment' is '7'"),
        (["text,label,label", "a b,1,0"], [None], "two columns"),
        (["text,target", "a b,b"], [None], ""),
        (["text,p_acceptable,label,status,gold", "a b,0.9,1,ok,0"], [0], ""),
    ],
)
def test_only_labels_are_read_as_labels(tmp_path, lines, expected, notice):
    sources, log = resolve([write(tmp_path / "d.csv", *lines)]), ReadLog()
    assert read_items(sources, Columns(), log, labels=True)["label"].tolist() == expected
    assert notice in "".join(log.notices) and bool(notice) == bool(log.notices)
    if "judgment" in notice:
        with pytest.raises(InputError, match=notice):
            read_items(sources, Columns(label="judgment"), log, labels=True)

"""Classifiers that know no grammar. A model has learnt something only if it beats them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

MAJORITY = "baseline:majority"
LENGTH = "baseline:length"
NGRAMS = "baseline:char_ngrams"
TOPIC = "baseline:topic"
FROZEN = "baseline:frozen:"  # and then a model's name


def is_baseline(model: str) -> bool:
    return model.startswith("baseline:")


def predict_baselines(texts: Sequence[str], labels: Sequence[int], held_out: Sequence[str]) -> dict[str, np.ndarray]:
    """Returns each baseline's probability that a held-out text is acceptable."""
    # Slow to import, and `evaluate` needs only the names above.
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    predictions = {MAJORITY: np.full(len(held_out), np.mean(labels))}
    if len(set(labels)) == 2:
        features = {
            LENGTH: [FunctionTransformer(_lengths), StandardScaler()],
            NGRAMS: [TfidfVectorizer(analyzer="char", ngram_range=(1, 5), lowercase=False, sublinear_tf=True)],
        }
        for name, steps in features.items():
            # Unweighted, both fall back on the majority class of a skewed table, and are no rival.
            model = make_pipeline(*steps, LogisticRegression(max_iter=1000, class_weight="balanced"))
            predictions[name] = model.fit(list(texts), labels).predict_proba(list(held_out))[:, 1]
    return predictions


def predict_by_topic(train: pd.DataFrame, held_out: pd.DataFrame) -> np.ndarray:
    """Returns the probability from an essay's topic alone, with the classes weighed equally as in the others."""
    by_topic = pd.crosstab(train["topic"], train["label"], normalize="columns").reindex(columns=[0, 1], fill_value=0)
    return held_out["topic"].map(by_topic[1] / by_topic.sum(axis=1)).fillna(0.5).to_numpy(float)


def _lengths(texts: Sequence[str]) -> np.ndarray:
    return np.array([(len(text), len(text.split())) for text in texts], float)

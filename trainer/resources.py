"""Where shipped files and caches live, whatever the working directory."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent
# A wheel has configs/ and data/ inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent

CONFIGS = _ROOT / "configs"
CONSTRUCTIONS = _ROOT / "data" / "constructions"
LANGUAGES = _ROOT / "data" / "languages"
LANGUAGE_NAMES = _ROOT / "data" / "language_names.yaml"
ORDERS = _ROOT / "data" / "orders.yaml"
PAPER_RULE = _ROOT / "data" / "paper_rule.yaml"
REFERENCES = _ROOT / "data" / "references.yaml"
TABLE_WORDS = _ROOT / "data" / "tables.yaml"
SAMPLE = _ROOT / "data" / "samples" / "es_sample.conllu"
SAMPLES = {
    "sample": SAMPLE,
    "sample-short": SAMPLE.with_name("es_short.conllu"),
    "sample-de": SAMPLE.with_name("de_pairs.csv"),
    "sample-atlas": SAMPLE.with_name("atlas_pairs.csv"),
}  # by their names after --data


def cache_home() -> Path:
    """Returns the folder for downloaded treebanks and cached scores."""
    return Path(os.environ.get("CLOZEPROBE_CACHE_DIR") or platformdirs.user_cache_dir("clozeprobe"))


def treebank_cache() -> Path:
    """Returns the folder in which a downloaded treebank is RELEASE/NAME."""
    return cache_home() / "ud"

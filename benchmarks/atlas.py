"""Whether the atlas's pull finds what is there, and nothing else: nulls, planted accents, and English that leaks."""

import argparse
import random
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import trainer
from benchmarks.harness import SMALL_BERT, show
from benchmarks.null import GPT, MULTILINGUAL, weakened
from trainer.config.settings import DataSettings
from trainer.inputs.pairs import read_swaps
from trainer.inputs.reading import Inputs
from trainer.pairs.swaps import CELL, varies
from trainer.reporting import cells, files
from trainer.reporting.terminal import Terminal
from trainer.studies.atlas.pull import CORPUS, PooledCells, pull_table
from trainer.studies.atlas.tilts import in_known_languages

Row = dict[Any, Any]

# The languages here that an English tokenizer spells in few tokens, so that English-only models can be nulls.
TREEBANKS = (
    "UD_Basque-BDT UD_Dutch-Alpino UD_French-GSD UD_German-GSD UD_German-PUD UD_Italian-ISDT UD_Portuguese-Bosque "
    "UD_Spanish-AnCora UD_Spanish-GSD UD_Spanish-PUD"
).split()
ENGLISH = ["UD_English-EWT", "UD_English-PUD"]
# With those, the preset's languages in the Latin alphabet.
MORE_TREEBANKS = (
    "UD_Croatian-SET UD_Estonian-EDT UD_Finnish-TDT UD_Hungarian-Szeged UD_Lithuanian-ALKSNIS UD_Polish-LFG "
    "UD_Romanian-RRT UD_Slovak-SNK UD_Turkish-BOUN"
).split()
COPIES = [f"noisy:0.1#1:{MULTILINGUAL}", f"noisy:0.3#3:{MULTILINGUAL}"]
PRUNED = ["prune:0.2", "prune:0.4"]
IGNORANT = [GPT, SMALL_BERT, f"random:{GPT}", f"random:{SMALL_BERT}"]
DOSES = [0, 0.1, 0.25, 0.5, 1]
PAIRS_A_CELL = 50
SETS = 10


def varying_pairs(treebanks: Sequence[str], most: int) -> pd.DataFrame:
    """Returns a sample of each cell whose order varies."""
    inputs = Inputs(DataSettings(data=list(treebanks)), Terminal(quiet=True))
    inputs.resolve(nested=True)
    pairs = read_swaps(inputs, None, most, seed=0)
    return pairs[varies(pairs["found_rate"])]


def pooled_pairs(treebanks: Sequence[str], most: int, least: int, path: Path) -> Path:
    """Writes a sample of each cell that varies and has at least so many pairs."""
    pairs = varying_pairs(treebanks, most)
    pairs = pairs[pairs.groupby(CELL)["item_id"].transform("size") >= least]
    files.write_table(path, pairs[["item_id", *CELL, "source_id", "original", "english", "other"]])
    return path


def pulls(data: Path, models: Sequence[str], reference: str | None = None) -> list[Row]:
    everyone = [reference, *models] if reference else models
    atlas = {"min_pairs": PAIRS_A_CELL}
    run = trainer.evaluate(study="atlas", data=data, models=everyone, reference=reference, atlas=atlas)
    return run.tables["pull"].query("kind == 'all'").to_dict("records")


def nulls(scratch: Path) -> Iterator[Row]:
    """Models that only lack skill: weakened copies against their original, and ignorant ones against the corpus."""
    data = pooled_pairs(TREEBANKS, PAIRS_A_CELL, PAIRS_A_CELL, scratch / "pairs.csv")
    pruned = [weakened(MULTILINGUAL, way, scratch / way.replace(":", "-")) for way in PRUNED]
    yield from (row for row in pulls(data, [*COPIES, *pruned], MULTILINGUAL) if row["reference"] != "corpus")
    yield from pulls(data, IGNORANT)


def subsets(scratch: Path) -> Iterator[Row]:
    """Ignorant models against the corpus, on seeded random sets of six languages."""
    atlas = {"max_pairs": PAIRS_A_CELL, "min_pairs": PAIRS_A_CELL}
    run = trainer.evaluate("atlas", data=[*TREEBANKS, *MORE_TREEBANKS], models=IGNORANT[:2], atlas=atlas)
    tilts = run.tables["tilts"]
    rng = random.Random(0)
    for _ in range(SETS):
        languages = rng.sample(sorted(set(tilts.loc[tilts["pooled"], "language"])), 6)
        for model, of_model in tilts[tilts["language"].isin(languages)].groupby("model", sort=False):
            whole = next(PooledCells(str(model), CORPUS, in_known_languages(of_model)).scopes())
            yield from pull_table([whole], smallest=0.2).to_dict("records")


def planted(scratch: Path) -> Iterator[Row]:
    """Twins tuned on several languages, with a share of their other orders turned English. Dose 0 is as written."""
    data = pooled_pairs(TREEBANKS, 330, 330, scratch / "pairs.csv")
    dosed = {"english_share": DOSES, "keep_written": True, "watch_pairs": 0}
    twin, *others = tuned(scratch / "planted", data=data, adapt=dosed, test_fraction=0.36)
    yield from pulls(scratch / "planted" / "test_pairs.csv", others, twin)


def leak(scratch: Path) -> Iterator[Row]:
    """Twins tuned on English alone, as written and swapped, and measured in the other languages. One pair a seed."""
    data = pooled_pairs(TREEBANKS, PAIRS_A_CELL, PAIRS_A_CELL, scratch / "pairs.csv")
    orders = {"construction": "atlas", "english_share": [0, 1], "max_pairs": 100, "watch_pairs": 0}
    models = tuned(scratch / "leak", data=ENGLISH, adapt=orders, seeds=[0, 1, 2], test_fraction=0.05)
    for swapped, written in zip(models[:3], models[3:], strict=True):
        yield from (row for row in pulls(data, [written], swapped) if row["reference"] != "corpus")


def tuned(out: Path, **settings: Any) -> list[str]:
    run = trainer.train("adapt", models=MULTILINGUAL, out=out, resume=out.exists(), **settings)
    return [str(out / folder) for folder in run.tables["doses"]["folder"]]


def main() -> None:
    checks = {check.__name__: check for check in (nulls, subsets, planted, leak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--keep", type=Path, help="a folder for the tuned models, from which a stopped run goes on")
    options = parser.parse_args()
    for name in options.checks:
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(checks[name](options.keep or Path(scratch)))
        names = cells.display_names({row[key] for row in rows for key in ("model", "reference")})
        names = {model: name.rpartition("-english_")[2] for model, name in names.items()}  # a fit is its share and seed
        shown = [
            {"model": names[row["model"]], "against": names[row["reference"]], "cells": str(row["n_cells"])}
            | {
                "pull": cells.signed(row["pull"], row["ci_low"], row["ci_high"]),
                "drift": cells.fixed(row["drift"], 2),
                "conclusion": row["conclusion"],
            }
            for row in rows
        ]
        calls = sum(row["conclusion"] in ("accent", "reverse") for row in rows)
        show(f"{name}: {calls} of {len(rows)} get accent or reverse", shown)


if __name__ == "__main__":
    main()

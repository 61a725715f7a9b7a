"""Whether the pronouns' excess finds an accent that is there, and nothing else: learners' twins, and nulls."""

import argparse
import math
import re
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

import trainer
from benchmarks.harness import SMALL_BERT, show
from benchmarks.null import MULTILINGUAL, weakened
from trainer.config.settings import DataSettings
from trainer.config.train import AdaptSettings
from trainer.inputs.adapt_pairs import choose_pairs, split_pairs
from trainer.inputs.reading import Inputs
from trainer.reporting import cells
from trainer.reporting.terminal import Terminal

SPANISH = ["UD_Spanish-AnCora", "UD_Spanish-GSD"]
SEEDS = [0, 1, 2, 3, 4]
SLOTS = 400  # in each of the preset's languages, for a null
# None of these copies, and none of the preset's languages, had a part in choosing the method.
WEAKENED = (
    "noise:0.05#1 noise:0.1#2 noise:0.1#3 noise:0.15#4 noise:0.2#5 noise:0.2#6 noise:0.25#7 noise:0.3#8 "
    "prune:0.1 prune:0.2 prune:0.3 prune:0.4 prune:0.5 drop:1 drop:4"
).split()
IGNORANT = [f"random:{MULTILINGUAL}", SMALL_BERT]
_PRONOUN = re.compile(r"\b(yo|tú|él|ella|usted|nosotros|ellos|ustedes)\b", re.IGNORECASE)


def tuned_twins(essays: str, out: Path) -> tuple[list[str], list[str], float]:
    """Returns the fits without the superfluous pronouns, those as written, and how far their texts differ."""
    settings: dict[str, Any] = {"data": essays, "limit": 1300, "test_fraction": 0.08, "seeds": SEEDS}
    settings["adapt"] = {"english_share": [0, 1], "max_words": 25, "watch_pairs": 0}
    run = trainer.train("adapt", models=MULTILINGUAL, out=out, resume=out.exists(), **settings)
    doses = run.tables["doses"]
    without = [str(out / name) for name in doses.query("english_share == 0")["folder"]]
    written = [str(out / name) for name in doses.query("english_share == 1")["folder"]]

    adapt = AdaptSettings(**settings)
    pairs, _ = choose_pairs(adapt, Inputs(DataSettings(data=[essays]), Terminal(quiet=True)))
    train = split_pairs(pairs, (), adapt).query("split == 'train'")
    counts = {side: train[side].str.count(_PRONOUN).sum() for side in ("english", "other")}
    print(f"{len(train):,} sentences have {counts['english']} pronouns as written, and {counts['other']} without.")
    return without, written, math.log(counts["english"] / counts["other"])


def excesses(models: list[str], reference: str, **settings: Any) -> pd.DataFrame:
    """Returns the rows of pronouns.csv that are against the reference."""
    run = trainer.evaluate("prodrop", models=models, reference=reference, progress=False, **settings)
    return run.tables["pronouns"].query("reference != 'corpus'")


def twins(essays: str, folder: Path) -> pd.DataFrame:
    without, written, ratio = tuned_twins(essays, folder / "twins")
    print(f"The texts differ by {ratio:+.2f} nats.")
    return excesses([*without, *written], without[0], data=SPANISH).query("language == 'all'")


def nulls(essays: str, folder: Path) -> pd.DataFrame:
    """Each comparison is a run of its own. Twins by seed alone were tuned on Spanish, and are measured in it."""
    rows = []
    for way in WEAKENED:
        with tempfile.TemporaryDirectory() as scratch:
            copy = weakened(MULTILINGUAL, way, Path(scratch))
            rows.append(excesses([MULTILINGUAL, copy], MULTILINGUAL, limit=SLOTS).assign(model=way))
    rows += [excesses([MULTILINGUAL, name], MULTILINGUAL, limit=SLOTS) for name in IGNORANT]
    for fits in tuned_twins(essays, folder / "twins")[:2]:
        rows += [excesses([fits[0], fit], fits[0], data=SPANISH) for fit in fits[1:]]
    table = pd.concat(rows)

    languages = table[table["language"] != "all"]
    called = languages[languages["conclusion"].isin(["accent", "reverse"])]
    print(f"Of {languages['excess'].count()} single languages, {len(called)} get accent or reverse.")
    return table[table["language"] == "all"]


def main() -> None:
    checks = {"twins": twins, "nulls": nulls}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--essays", default="COWS-L2H", help="the learners' corpus, by name or as a folder")
    parser.add_argument("--keep", type=Path, help="a folder for the tuned models, from which a stopped run goes on")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.checks:
            rows = checks[name](options.essays, options.keep or Path(scratch)).to_dict("records")
            shown = [
                {
                    "model": cells.display_name(row["model"]).rpartition("-english_")[2],
                    "against": cells.display_name(row["reference"]).rpartition("-english_")[2],
                    "tilt": cells.fixed(row["tilt"], 2),
                    "excess": cells.signed(row["excess"], row["ci_low"], row["ci_high"]),
                    "conclusion": row["conclusion"],
                    "reason": row["reason"],
                }
                for row in rows
            ]
            calls = sum(row["conclusion"] in ("accent", "reverse") for row in rows)
            show(f"{name}: {calls} of {len(rows)} get accent or reverse", shown)


if __name__ == "__main__":
    main()

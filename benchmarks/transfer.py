"""Does a classifier that has learnt English acceptability reject dropped subjects in languages that allow them?

Its twin has the same recipe and as many examples, but no English negative with a deleted pronoun.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

import trainer
from benchmarks.harness import show
from benchmarks.null import MULTILINGUAL
from trainer.reporting import cells
from trainer.runs.run import Run
from trainer.stats.classification import accepts
from trainer.stats.estimates import estimate

TESTED = ["UD_Spanish-AnCora", "UD_Spanish-GSD", "UD_Italian-ISDT", "UD_Polish-LFG"]
OTHER_ERRORS = ["verb_disagreement", "modifier_disagreement", "fixed_order"]
RECIPE: dict[str, Any] = {
    "epochs": 2,
    "batch_size": 16,
    "lr": 1e-4,
    "warmup": 0.1,
    "freeze": 2,
    "dropout": False,
    "select": "last",
}


def trained(negatives: list[str], out: Path) -> Run:
    return trainer.train(
        data=["UD_English-EWT", "UD_English-PUD"],
        test_data=TESTED,
        test_limit=120,
        models=MULTILINGUAL,
        negatives=negatives,
        limit=500,
        seeds=[0, 1, 2],
        out=out,
        resume=out.exists(),
        **RECIPE,
    )


def penalties(run: Run) -> pd.Series:
    """Returns, for each pair and seed: 1 if it is rejected only without its pronoun, -1 if only with it, or 0."""
    pairs = run.tables["transfer_pairs"].set_index(["test_language", "source_id", "item_id", "seed"])
    return accepts(pairs["p_overt"]).astype(int) - accepts(pairs["p_dropped"]).astype(int)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the two runs, from which a stopped one goes on")
    with tempfile.TemporaryDirectory() as scratch:
        folder = parser.parse_args().keep or Path(scratch)
        english = trained([*OTHER_ERRORS, "pronoun_deletion"], folder / "english")
        twin = trained(OTHER_ERRORS, folder / "twin")
        both = pd.DataFrame({"english": penalties(english), "twin": penalties(twin)})
        mcc = {"english": english.tables["transfer"], "twin": twin.tables["transfer"]}

    both["difference"] = both["english"] - both["twin"]
    rows = []
    for language, ratings in both.groupby("test_language"):
        by_pair = ratings.groupby(["source_id", "item_id"]).mean().reset_index()
        difference = estimate(by_pair, "difference").over_seeds(ratings.groupby("seed")["difference"].mean()).within(2)
        row = {"language": str(language), "pairs": str(len(by_pair))}
        row |= {f"penalty, {name}": cells.fixed(by_pair[name].mean(), 2) for name in mcc}
        row["difference"] = cells.signed(difference.value, difference.ci_low, difference.ci_high)
        rows.append(row)
    show("How much more often a good sentence is rejected without its pronoun than with it", rows)
    for name, table in mcc.items():
        print(name, table.groupby("test_language")["mcc"].mean().round(2).to_dict())


if __name__ == "__main__":
    main()

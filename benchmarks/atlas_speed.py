"""The atlas's speed: making its pairs from ten times the trees, and its scores beside the same from minicons."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.atlas import varying_pairs
from benchmarks.growth import tenfold
from benchmarks.harness import MBERT, MINICONS, Measured, beside, measure, show
from trainer.corpora.items import item_rows
from trainer.corpora.sources import resolve
from trainer.models.encoding import encode
from trainer.models.loading import open_language_model
from trainer.pairs.swaps import spelt_by
from trainer.pairs.table import pair_items


def growth(data: str) -> None:
    """The copies' words are respelt, so that their pairs are new ones."""
    with tempfile.TemporaryDirectory() as scratch:

        def pairs(copies: int) -> Measured:
            folder = Path(scratch, str(copies))
            folder.mkdir()
            for source in resolve([data]):
                text = source.content().decode()
                respelt = (
                    text.replace("ó", "o" * number + "ó").replace("é", "e" * number + "é") for number in range(copies)
                )
                (folder / f"{source.stem}.conllu").write_text("".join(respelt), encoding="utf-8")
            return measure(
                "command", words=["pairs", "--data", str(folder), "--max-pairs", "100", "--out", f"{folder}.csv"]
            )

        show("Making pairs, 100 a cell", list(tenfold(f"copies of {Path(data).name}", 1, pairs)))


def scores(data: list[str], batches: list[int]) -> None:
    """One pair from each cell that varies."""
    model = open_language_model(MBERT)
    items = item_rows(spelt_by(pair_items(varying_pairs(data, 1)), model))
    ours = measure(
        "clozeprobe",
        model=MBERT,
        texts=[one.text for one in items],
        methods=["target"],
        targets=[one.target for one in items],
    )
    inputs = [(one.ids.tolist(), [one.first + token for token in one.target or ()]) for one in encode(model, items)]
    job: dict[str, Any] = {"model": MBERT, "inputs": inputs}
    theirs = {size: measure("minicons_targets", MINICONS, batch=size, **job) for size in batches}
    show(f"mBERT on {len(items) // 2} pairs", beside("minicons", ours, theirs, "target"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", required=True, help="treebanks, or a folder of them")
    parser.add_argument("--grown", default="UD_Spanish-GSD", help="the treebank that is taken ten times")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 2], help="minicons gets the best of these")
    options = parser.parse_args()
    growth(options.grown)
    scores(options.data, options.batches)


if __name__ == "__main__":
    main()

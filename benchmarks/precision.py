"""How far bfloat16 moves sentence scores and BLiMP accuracy, and the memory of loading a model in each precision."""

import argparse

import numpy as np

from benchmarks.harness import SMOLLM, measure, minimal_pairs, show
from trainer import Scorer

MASKED = "distilbert/distilbert-base-uncased"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blimp", required=True, help="a folder of BLiMP's files")
    parser.add_argument("--masked", default=MASKED)
    parser.add_argument("--causal", default=SMOLLM)
    parser.add_argument("--pairs", type=int, nargs=2, default=[40, 100], help="for the masked and the causal model")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    rows = []
    for model, method, count in zip((options.masked, options.causal), ("pll", "causal"), options.pairs, strict=True):
        texts = [text for pair in minimal_pairs(options.blimp, count) for text in pair]
        exact, rough = (
            Scorer(model, device=options.device, precision=precision).score(texts, method)[method].to_numpy()
            for precision in ("float32", "bfloat16")
        )
        wins, moved = [scores[::2] > scores[1::2] for scores in (exact, rough)], np.abs(rough - exact)
        rows.append(
            {"model": model, "pairs": str(len(texts) // 2), "mean change": f"{moved.mean():.3f}"}
            | {"largest": f"{moved.max():.3f}", "float32": f"{wins[0].mean():.3f}", "bfloat16": f"{wins[1].mean():.3f}"}
            | {"pairs that flip": str((wins[0] != wins[1]).sum())}
        )
    show("bfloat16 against float32: a sentence's score in nats, and accuracy", rows)
    rows = []
    for precision in ("float32", "bfloat16", "float16"):
        loaded = measure("loading", model=options.causal, precision=precision)
        added = loaded.gigabytes - loaded.answer / 1e9
        rows.append(
            {"precision": precision, "peak GB": f"{loaded.gigabytes:.2f}", "over the libraries": f"{added:.2f}"}
        )
    show(f"Loading {options.causal} on the CPU", rows)


if __name__ == "__main__":
    main()

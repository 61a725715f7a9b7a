"""The modules under a plain Trainer, beside the scripts on the same work."""

import os
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import MBERT, TOLERANCE, arguments, measure, show

METHODS = ["itct", "sampled"]


def fitting(data: str, limit: int, out: Path) -> dict[str, str]:
    """Compares the training steps alone, as the script also exports the model, fits baselines and writes a report."""
    flags = f"--limit {limit} --epochs 1 --models {MBERT}".split()
    measure("command", words=["train", "--data", data, *flags, "--out", str(out)])
    plain = measure("plain_fit", model=MBERT, data=data, limit=limit).answer
    gap = (pd.read_csv(out / "steps.csv")["loss"] - plain["losses"]).abs().max()
    return _row("training steps", pd.read_csv(out / "metrics.csv")["train_seconds"].sum(), plain["seconds"], gap)


def scoring(data: str, limit: int, out: Path) -> dict[str, str]:
    flags = [*f"--limit {limit} --no-cache --models {MBERT} --methods".split(), *METHODS]
    script = measure("command", words=["evaluate", "--data", data, *flags, "--out", str(out)])
    plain = measure("plain_predict", model=MBERT, data=data, limit=limit, methods=METHODS)
    gap = (pd.read_csv(out / "scores.csv")["itct"] - plain.answer).abs().max()
    return _row("reading, loading and scoring", script.seconds, plain.seconds, gap)


def _row(work: str, script: float, plain: float, gap: float) -> dict[str, str]:
    if not gap <= TOLERANCE:
        raise SystemExit(f"{work}: the numbers differ by {gap:.4f}.")
    times = {"script, s": f"{script:.1f}", "plain Trainer, s": f"{plain:.1f}", "ratio": f"{plain / script:.2f}"}
    return {"work": work} | times | {"largest gap": f"{gap:.1e}"}


def main() -> None:
    data = arguments(__doc__).parse_args().data
    os.environ["WANDB_MODE"] = "disabled"
    with tempfile.TemporaryDirectory() as scratch:
        show("mBERT", [fitting(data, 200, Path(scratch, "fit")), scoring(data, 60, Path(scratch, "scored"))])


if __name__ == "__main__":
    main()

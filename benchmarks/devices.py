"""A GPU beside the CPU: the same scores, the same fits, and how much sooner."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import trainer
from benchmarks.harness import GPT2, MBERT, SMALL_BERT, sentences, show

_SUMS = ["pll", "pll_word_l2r", "causal"]
_FITS: dict[str, dict[str, Any]] = {
    "classifier": {"config": "prodrop", "data": "sample", "seeds": 0},
    "adapt": {"config": "adapt", "data": "sample-de", "adapt": {"english_share": 1}},
}


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def scoring(model: str, texts: list[str], device: str) -> list[dict[str, str]]:
    rows = []
    found = []
    for place, precision in (("cpu", "float32"), (device, "float32"), (device, "bfloat16"), (device, "float16")):
        scorer = trainer.Scorer(model, device=place, precision=precision)
        methods = _SUMS[2:] if "causal" in scorer.score(texts[:1]) else _SUMS[:2]
        scores, seconds = timed(partial(scorer.score, texts, methods))
        found.append(scores[methods].to_numpy())
        key = {"model": model, "device": place, "precision": precision}
        rows.append(key | {"seconds": f"{seconds:.2f}", "largest gap": f"{np.abs(found[-1] - found[0]).max():.1e}"})
    return rows


def fitting(job: str, model: str, device: str) -> list[dict[str, str]]:
    """With no dropout, as each device draws its own."""
    rows = []
    found = []
    for place, precision in (("cpu", "32-true"), (device, "32-true"), (device, "bf16-mixed")):
        options = {"accelerator": place, "precision": precision}
        run = trainer.train(**_FITS[job], models=model, dropout=False, trainer=options, progress=False)
        found.append(run.tables["steps"]["loss"].to_numpy())
        key = {"job": job, "device": place, "precision": precision, "steps": str(len(found[-1]))}
        rows.append(key | {"largest gap": f"{np.abs(found[-1] - found[0]).max():.1e}"})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--models", nargs="+", default=[SMALL_BERT, f"random:{MBERT}", f"random:{GPT2}"])
    options = parser.parse_args()
    texts = sentences("sample")
    rows = [row for model in options.models for row in scoring(model, texts, options.device)]
    show(f"Scores of {len(texts)} sentences, in nats from the CPU's", rows)
    rows = [row for job in _FITS for row in fitting(job, options.models[0], options.device)]
    show(f"The loss at each step of a fit of {options.models[0]}, from the CPU's", rows)


if __name__ == "__main__":
    main()

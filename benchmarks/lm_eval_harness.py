"""SmolLM2 beside lm-evaluation-harness, on the same BLiMP pairs: alone, and after one shared prompt."""

import argparse
from typing import Any

from transformers import AutoTokenizer

from benchmarks.harness import LM_EVAL, SMOLLM, beside, measure, minimal_pairs, show

PROMPT_TOKENS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blimp", required=True, help="a folder of BLiMP's files")
    parser.add_argument("--pairs", type=int, nargs=2, default=[200, 50], help="with no prompt, and with one")
    parser.add_argument("--batches", type=int, nargs="+", default=[8, 32], help="the harness gets the best of these")
    options = parser.parse_args()
    pairs = minimal_pairs(options.blimp, None)
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM)
    prompt = tokenizer.decode(tokenizer.encode(" ".join(good for good, _ in pairs[-PROMPT_TOKENS:]))[:PROMPT_TOKENS])
    for count, context in zip(options.pairs, ("", prompt), strict=True):
        texts = [text for pair in pairs[:count] for text in pair]
        job: dict[str, Any] = {"model": SMOLLM, "texts": texts, "contexts": [context] * len(texts)}
        ours = measure("clozeprobe", methods=["causal"], **job)
        theirs = {size: measure("lm_eval_harness", LM_EVAL, batch=size, **job) for size in options.batches}
        title = f"{count} BLiMP pairs" + (f" after a prompt of {PROMPT_TOKENS} tokens" if context else "")
        show(title, beside("lm-evaluation-harness", ours, theirs, "causal"))


if __name__ == "__main__":
    main()

"""Causal models beside minicons: minimal pairs, and many continuations of one long context."""

import argparse
from typing import Any

from transformers import AutoTokenizer

from benchmarks.harness import GPT2, MINICONS, SMOLLM, beside, measure, minimal_pairs, show

CONTEXT_TOKENS = 200
CONTINUATIONS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blimp", required=True, help="a folder of BLiMP's files")
    parser.add_argument("--jobs", nargs="+", choices=["pairs", "contexts"], default=["pairs", "contexts"])
    parser.add_argument("--models", nargs="+", default=[GPT2, SMOLLM], help="contexts take the first alone")
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--contexts", type=int, default=3)
    parser.add_argument("--batches", type=int, nargs="+", help="minicons gets the best of these")
    options = parser.parse_args()

    def compare(title: str, model: str, batches: list[int], texts: list[str], contexts: list[str] | None) -> None:
        job: dict[str, Any] = {"model": model, "texts": texts, "contexts": contexts}
        ours = measure("clozeprobe", methods=["causal"], **job)
        theirs = {size: measure("minicons_causal", MINICONS, batch=size, **job) for size in options.batches or batches}
        show(f"{model}: {title} ({sum(ours.answer['n_tokens']):,} tokens)", beside("minicons", ours, theirs, "causal"))

    if "pairs" in options.jobs:
        texts = [text for pair in minimal_pairs(options.blimp, options.pairs) for text in pair]
        for model in options.models:
            compare(f"{len(texts) // 2} BLiMP pairs", model, [8, 16, 32], texts, None)
    if "contexts" in options.jobs:
        tokenizer = AutoTokenizer.from_pretrained(options.models[0])
        pool = (good for good, _ in minimal_pairs(options.blimp, None))
        texts = []
        contexts = []
        for _ in range(options.contexts):
            ids = tokenizer.encode(" ".join(next(pool) for _ in range(CONTEXT_TOKENS // 3)), add_special_tokens=False)
            contexts += [tokenizer.decode(ids[:CONTEXT_TOKENS])] * CONTINUATIONS
            texts += [next(pool) for _ in range(CONTINUATIONS)]
        title = f"{CONTINUATIONS} continuations of each of {options.contexts} contexts of {CONTEXT_TOKENS} tokens"
        compare(title, options.models[0], [1, 5, 20], texts, contexts)


if __name__ == "__main__":
    main()

"""`clozeprobe write` beside transformers' pipeline. Both write greedily, and must write the same."""

import argparse

from benchmarks.harness import beside, measure, sentences, show


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="UD_English-PUD")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--lines", type=int, default=64)
    parser.add_argument("--max-new-tokens", type=int, default=24)
    parser.add_argument("--batches", type=int, nargs="+", default=[32, 64], help="pipeline gets the best of these")
    options = parser.parse_args()

    prompts = [f"Translate into Spanish: {text}" for text in sentences(options.data)[: options.lines]]
    job = {"model": options.model, "prompts": prompts, "max_new_tokens": options.max_new_tokens}
    ours = measure("clozeprobe_writes", **job)
    theirs = {size: measure("pipeline", batch=size, **job) for size in options.batches}
    for size, measured in theirs.items():
        if different := sum(own != other for own, other in zip(ours.answer, measured.answer, strict=True)):
            raise SystemExit(f"{different} replies differ from the pipeline's at batch {size}.")
    show(f"{options.model}: {len(prompts)} replies, all the same", beside("pipeline", ours, theirs, None))


if __name__ == "__main__":
    main()

"""LoRA on SmolLM2 beside transformers' Trainer with peft: the same adapter and batches, so the same losses."""

import numpy as np

from benchmarks.harness import SMOLLM, TOLERANCE, arguments, measure, sentences, show

BATCH = 16


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--steps", type=int, default=6)
    options = parser.parse_args()
    texts = sentences(options.data)[: options.steps * BATCH]
    ours, theirs = (measure(name, model=SMOLLM, texts=texts, batch=BATCH) for name in ("clozeprobe_lora", "peft_lora"))
    if not (gap := np.abs(np.subtract(ours.answer, theirs.answer)).max()) <= TOLERANCE:
        raise SystemExit(f"The losses differ by {gap:.4f}.")
    rows = [
        {"contender": name, "last loss": f"{each.answer[-1]:.4f}"} | each.cells()
        for name, each in (("clozeprobe", ours), ("transformers' Trainer with peft", theirs))
    ]
    ratio = theirs.seconds / ours.seconds
    show(f"{options.steps} steps of {BATCH} sentences: {ratio:.2f} times as fast, with losses within {gap:.1e}", rows)


if __name__ == "__main__":
    main()

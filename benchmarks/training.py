"""Fine-tuning beside transformers' Trainer with dynamic padding, on the same batches."""

from benchmarks.harness import MBERT, arguments, measure, sentences, show

BATCH = 32


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--steps", type=int, default=6)
    options = parser.parse_args()
    texts = sentences(options.data)[: options.steps * BATCH]
    ours, theirs = (
        measure(name, model=MBERT, texts=texts, batch=BATCH)
        for name in ("clozeprobe_training", "transformers_training")
    )
    rows = [
        {"contender": name, "examples/s": f"{len(texts) / each.seconds:.2f}"} | each.cells()
        for name, each in (("clozeprobe", ours), ("transformers' Trainer", theirs))
    ]
    show(f"mBERT, {options.steps} steps of {BATCH} sentences: {theirs.seconds / ours.seconds:.2f} times as fast", rows)


if __name__ == "__main__":
    main()

"""Exact PLL beside minicons and the one-mask-at-a-time loop, and against the machine's matrix-multiply rate."""

from typing import Any

import numpy as np
from transformers import AutoConfig, AutoTokenizer

from benchmarks.harness import MBERT, ROOT, Measured, arguments, measure, sentences, show

XLMR = "FacebookAI/xlm-roberta-base"
MINICONS = ROOT / ".venv-minicons" / "bin" / "python"
TOLERANCE = 0.002


def useful_operations(config: Any, pieces: list[int]) -> float:
    """The multiplications and additions that exact PLL needs. The last layer and the head need one row alone."""
    width, total = config.hidden_size, 0.0
    for count in pieces:
        length = count + 2
        keys_and_values = 4 * width**2
        rest = 4 * width**2 + 4 * width * config.intermediate_size + 4 * length * width
        body = (config.num_hidden_layers - 1) * length * (keys_and_values + rest) + length * keys_and_values + rest
        total += count * (body + 2 * width * (width + config.vocab_size))
    return total


def compared(label: str, ours: Measured, theirs: Measured, method: str = "pll") -> dict[str, str]:
    gap = np.abs(np.subtract(ours.answer[method], theirs.answer)).max()
    if not gap <= TOLERANCE:
        raise SystemExit(f"{label}: the scores differ by {gap:.4f}.")
    ratio = {"times ours": f"{theirs.seconds / ours.seconds:.2f}", "largest gap": f"{gap:.1e}"}
    return {"contender": label} | theirs.cells() | ratio


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sentences", type=int, default=16)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 4], help="minicons gets the best of these")
    options = parser.parse_args()
    pool = sentences(options.data)
    texts, rows = pool[: options.sentences], []

    def own(label: str, model: str, methods: list[str]) -> Measured:
        ours = measure("clozeprobe", model=model, texts=texts, methods=methods)
        rows.append({"contender": label} | ours.cells())
        return ours

    def minicons(model: str, metric: str, batch: int) -> Measured:
        return measure("minicons", MINICONS, model=model, texts=texts, metric=metric, batch=batch)

    limit = measure("matrix_rate").answer
    ours = own("mBERT: clozeprobe", MBERT, ["pll"])
    by_batch = {batch: minicons(MBERT, "original", batch) for batch in options.batches}
    best = min(by_batch, key=lambda batch: by_batch[batch].seconds)
    rows += [compared(f"mBERT: minicons, batch {batch}", ours, theirs) for batch, theirs in by_batch.items()]
    rows.append(compared("mBERT: one mask at a time", ours, measure("loop", model=MBERT, texts=texts)))

    four = own("mBERT, four scores: clozeprobe", MBERT, ["itct", "pll", "pll_word_l2r", "sampled"])
    first, second = by_batch[best], minicons(MBERT, "within_word_l2r", best)
    both = Measured(first.seconds + second.seconds, max(first.gigabytes, second.gigabytes), second.answer)
    rows.append(compared("mBERT, four scores: minicons' two passes", four, both, "pll_word_l2r"))

    xlmr = own("XLM-R: clozeprobe", XLMR, ["pll"])
    rows.append(compared(f"XLM-R: minicons, batch {best}", xlmr, minicons(XLMR, "original", best)))

    tokenizer = AutoTokenizer.from_pretrained(XLMR)
    long_text = tokenizer.convert_tokens_to_string(tokenizer.tokenize(" ".join(pool[:40]), verbose=False)[:400])
    long = measure("clozeprobe", model=XLMR, texts=[long_text], methods=["pll"])
    rows.append({"contender": f"XLM-R, one text of {long.answer['n_tokens'][0]} pieces: clozeprobe"} | long.cells())

    show(f"PLL of {len(texts)} sentences ({sum(ours.answer['n_tokens'])} pieces under mBERT)", rows)
    rate = useful_operations(AutoConfig.from_pretrained(MBERT), ours.answer["n_tokens"]) / ours.seconds
    print(f"\nUseful work under mBERT: {rate / 1e9:.0f} GFLOP/s, {rate / limit:.0%} of {limit / 1e9:.0f} GFLOP/s.")


if __name__ == "__main__":
    main()

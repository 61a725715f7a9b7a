"""Exact PLL beside minicons and the one-mask-at-a-time loop, and against the machine's matrix-multiply rate."""

from typing import Any

from transformers import AutoConfig, AutoTokenizer

from benchmarks.harness import MBERT, MINICONS, Measured, arguments, compared, measure, sentences, show

XLMR = "FacebookAI/xlm-roberta-base"


def useful_operations(config: Any, tokens: list[int]) -> float:
    """The multiplications and additions that exact PLL needs, after every short cut that we take."""
    width = config.hidden_size
    heads = config.num_attention_heads
    total = 0.0
    projections = 6 * width**2
    rest = 2 * width**2 + 4 * width * config.intermediate_size
    for count in tokens:
        length = count + 2
        layer = length * (projections + 4 * length * width + rest)
        last_layer = projections + 4 * heads * length * width + rest
        head = 2 * width * (width + config.vocab_size)
        total += count * ((config.num_hidden_layers - 1) * layer + last_layer + head)
        total -= (count * length - length - count) * projections  # the first layer's, which the copies share
    return total


def share_of_the_limit(ours: Measured) -> str:
    limit = measure("matrix_rate").answer
    rate = useful_operations(AutoConfig.from_pretrained(MBERT), ours.answer["n_tokens"]) / ours.seconds
    return f"Useful work under mBERT is {rate / limit:.0%} of the matrix-multiply rate, {limit / 1e9:.0f} GFLOP/s."


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sentences", type=int, default=8)
    parser.add_argument("--batches", type=int, nargs="+", default=[1], help="minicons gets the best of these")
    options = parser.parse_args()
    pool = sentences(options.data)
    texts = pool[: options.sentences]
    rows = []

    def own(label: str, model: str, methods: list[str]) -> Measured:
        ours = measure("clozeprobe", model=model, texts=texts, methods=methods)
        rows.append({"contender": label} | ours.cells())
        return ours

    def minicons(model: str, metric: str, batch: int) -> Measured:
        return measure("minicons", MINICONS, model=model, texts=texts, metric=metric, batch=batch)

    ours = own("mBERT: clozeprobe", MBERT, ["pll"])
    share = share_of_the_limit(ours)  # at once, as a machine's speed can drift
    by_batch = {batch: minicons(MBERT, "original", batch) for batch in options.batches}
    best = min(by_batch, key=lambda batch: by_batch[batch].seconds)
    rows += [compared(f"mBERT: minicons, batch {batch}", ours, theirs) for batch, theirs in by_batch.items()]
    rows.append(compared("mBERT: one mask at a time", ours, measure("loop", model=MBERT, texts=texts)))

    four = own("mBERT, four scores: clozeprobe", MBERT, ["itct", "pll", "pll_word_l2r", "sampled"])
    first = by_batch[best]
    second = minicons(MBERT, "within_word_l2r", best)
    both = Measured(first.seconds + second.seconds, max(first.gigabytes, second.gigabytes), second.answer)
    rows.append(compared("mBERT, four scores: minicons' two passes", four, both, "pll_word_l2r"))

    xlmr = own("XLM-R: clozeprobe", XLMR, ["pll"])
    rows.append(compared(f"XLM-R: minicons, batch {best}", xlmr, minicons(XLMR, "original", best)))

    tokenizer = AutoTokenizer.from_pretrained(XLMR)
    long_text = tokenizer.convert_tokens_to_string(tokenizer.tokenize(" ".join(pool[:40]), verbose=False)[:250])
    long = measure("clozeprobe", model=XLMR, texts=[long_text], methods=["pll"])
    rows.append({"contender": f"XLM-R, one text of {long.answer['n_tokens'][0]} tokens: clozeprobe"} | long.cells())

    show(f"PLL of {len(texts)} sentences ({sum(ours.answer['n_tokens'])} tokens under mBERT)", rows)
    print(f"\n{share}")


if __name__ == "__main__":
    main()

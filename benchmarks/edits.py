"""An accent study's pairs under pll_edit, beside minicons' pll_word_l2r of the whole sentences: a cheaper score."""

import trainer
from benchmarks.harness import MBERT, MINICONS, SMALL_BERT, arguments, beside, measure, show


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", default=MBERT)
    parser.add_argument("--pairs", type=int, default=16)
    parser.add_argument("--batches", type=int, nargs="+", default=[1], help="minicons gets the best of these")
    options = parser.parse_args()
    study = trainer.evaluate("accent", data=[options.data], models=[SMALL_BERT], limit=options.pairs, no_cache=True)
    pairs = study.tables["matched_pairs"][["english", "other"]].to_numpy().tolist()
    job = {"model": options.model, "texts": [text for pair in pairs for text in pair], "metric": "within_word_l2r"}
    ours = measure("clozeprobe_edits", model=options.model, pairs=pairs)
    theirs = {size: measure("minicons", MINICONS, batch=size, **job) for size in options.batches}
    scored, tokens = ours.answer
    title = f"{options.model}: {len(pairs)} pairs. pll_edit scores {scored} of their {tokens} tokens, and minicons all"
    show(title, beside("minicons", ours, theirs, None))


if __name__ == "__main__":
    main()

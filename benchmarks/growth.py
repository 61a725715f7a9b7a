"""How time and memory grow with ten times the input: scoring, extraction, and parsing and counting."""

import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import SMALL_BERT, Measured, arguments, measure, sentences, show
from trainer.corpora.sources import resolve
from trainer.seeding import seeded_order

WORDS_A_TEXT = 12


def tenfold(job: str, size: int, run: Callable[[int], Measured]) -> Iterator[dict[str, str]]:
    small = run(size)
    large = run(10 * size)
    yield {"job": job, "size": f"{size:,}"} | small.cells()
    yield {"job": job, "size": f"{10 * size:,}"} | large.cells() | {"time grew": f"{large.seconds / small.seconds:.1f}"}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--parser", help="a spaCy pipeline; with it, only parsing and counting are measured")
    data = (options := parser.parse_args()).data
    pipeline = options.parser
    # A repeated text would be scored once, so these are distinct stretches of the treebank's sentences.
    split = [text.split() for text in sentences(data)]
    stretches = (words[at : at + WORDS_A_TEXT] for words in split for at in range(len(words) - WORDS_A_TEXT + 1))
    texts = seeded_order((" ".join(words).lower() for words in stretches), 0, "growth")
    blocks = [block for source in resolve([data]) for block in source.content().decode().strip().split("\n\n")]

    with tempfile.TemporaryDirectory() as scratch:

        def scoring(count: int) -> Measured:
            if len(texts) < count:
                raise SystemExit(f"{data} gives only {len(texts):,} distinct texts. Use a larger treebank.")
            path = Path(scratch, f"{count}.txt")
            path.write_text("\n".join(texts[:count]), encoding="utf-8")
            places = ["--data", str(path), "--out", f"{path}.run", "--cache", f"{path}.cache"]
            flags = ["--models", SMALL_BERT, "--wandb.mode", "disabled", "--trainer.accelerator", "cpu"]
            return measure("command", words=["evaluate", *places, *flags])

        def treebank(words: int) -> str:
            path = Path(scratch, f"es_{words}.conllu")
            with path.open("w", encoding="utf-8") as file:
                for block in itertools.cycle(blocks):
                    file.write(f"{block}\n\n")
                    words -= sum(line.partition("\t")[0].isdigit() for line in block.splitlines())
                    if words <= 0:
                        break
            return str(path)

        def extraction(words: int) -> Measured:
            return measure("command", words=["extract", "--data", treebank(words), "--out", f"{scratch}/{words}.csv"])

        def counting(words: int) -> Measured:
            lines = itertools.islice(itertools.cycle(split), words * len(split) // sum(map(len, split)))
            (path := Path(scratch, f"{words}.txt")).write_text("\n\n".join(map(" ".join, lines)), encoding="utf-8")
            flags = ["--config", "rates", "--parser", pipeline, "--wandb.mode", "disabled"]
            return measure("command", words=["evaluate", "--data", str(path), "--out", f"{path}.run", *flags])

        os.environ["CLOZEPROBE_CACHE_DIR"] = scratch
        if pipeline:
            rows = [*tenfold("rates from text, words", 100_000, counting)]
        else:
            rows = [*tenfold("evaluate, texts", 1_000, scoring), *tenfold("extract, words", 100_000, extraction)]
    show("Growth", rows)


if __name__ == "__main__":
    main()

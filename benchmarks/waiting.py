"""How long a run goes on after its scoring, and its longest silence. Also parts, beside the texts that they make."""

import argparse
import csv
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import transformers as hf

from benchmarks.harness import GPT2, ROOT, SMALL_BERT, measure, sentences, show
from trainer.seeding import rng_for

WORDS_A_TEXT = 6


def save_tiny_model(folder: Path, words: list[str]) -> None:
    """So small that scoring hides nothing of the rest."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    hf.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}, strip_accents=False).save_pretrained(folder)
    sizes = {"vocab_size": len(tokens), "hidden_size": 32, "intermediate_size": 64}
    hf.BertForMaskedLM(hf.AutoConfig.from_pretrained(SMALL_BERT, **sizes)).save_pretrained(folder)


def waiting(count: int, scratch: Path) -> dict[str, str]:
    words = sorted({word for text in sentences("sample") for word in text.lower().split() if word.isalpha()})
    rng = rng_for(0, "waiting")
    texts = (" ".join(rng.choices(words, k=WORDS_A_TEXT)) for _ in range(count))
    (scratch / "texts.txt").write_text("\n".join(texts), encoding="utf-8")
    save_tiny_model(scratch / "tiny", words)
    command = [sys.executable, str(ROOT / "evaluate.py"), "--data", "texts.txt", "--models", "tiny", "--out", "run"]
    with subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        lines = [(time.perf_counter(), line) for line in process.stdout or ()]
    if process.returncode:
        raise SystemExit("".join(line for _, line in lines))
    began, *_, ended = (when for when, line in lines if line.startswith("Scoring with"))
    after = [when for when, _ in lines if when >= ended] + [time.perf_counter()]
    return {
        "texts": f"{count:,}",
        "scoring": f"{ended - began:.0f}",
        "after it": f"{after[-1] - ended:.0f}",
        "longest silence": f"{max(later - earlier for earlier, later in itertools.pairwise(after)):.0f}",
    }


def parts_and_texts(count: int, scratch: Path) -> list[dict[str, str]]:
    texts = sentences("sample")[:count]
    rows = []
    tables = {
        "text": list(enumerate(texts)),
        "part": [(number, word) for number, text in enumerate(texts) for word in text.split()],
    }
    for role, table in tables.items():
        with (path := scratch / f"{role}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("item", "content"), *table])
        flags = [f"--columns.{role}", "content", "--models", GPT2, "--no-cache", "--out", f"{path}.run"]
        rows.append({"a row is a": role} | measure("command", words=["evaluate", "--data", str(path), *flags]).cells())
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=150_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"CLOZEPROBE_CACHE_DIR": scratch, "WANDB_MODE": "offline", "PYTHONUNBUFFERED": "1"}
        show("A tiny masked model, in seconds", [waiting(options.texts, Path(scratch))])
        show(f"The sample under {GPT2}", parts_and_texts(150, Path(scratch)))


if __name__ == "__main__":
    main()

"""Whether a causal model of 7 billion weights fits a GPU of 24 GB. It has Llama 2's shape, and random weights."""

import argparse
import random
import tempfile

import torch
import transformers as hf
from tokenizers.pre_tokenizers import ByteLevel

from benchmarks.harness import measure, show

TEXTS = 1000
TOKENS = 100
LONGEST = 4000


def save(folder: str) -> None:
    """A token is a byte, so that nothing has to be downloaded."""
    vocabulary = ["<|endoftext|>", *sorted(ByteLevel.alphabet())]
    hf.GPT2Tokenizer(vocab={token: n for n, token in enumerate(vocabulary)}, merges=[]).save_pretrained(folder)
    with torch.device("cuda"):
        network = hf.AutoModelForCausalLM.from_config(hf.LlamaConfig(max_position_embeddings=4096), dtype="bfloat16")
    network.save_pretrained(folder, max_shard_size="5GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[24], help="caps on torch's share of the GPU")
    options = parser.parse_args()
    rng = random.Random(0)
    rows = []
    texts = ["".join(rng.choices("abcdefghij", k=size)) for size in [LONGEST, *[TOKENS] * TEXTS]]
    with tempfile.TemporaryDirectory() as folder:
        save(folder)
        torch.cuda.empty_cache()
        for cap in options.gigabytes:
            run = measure("capped_gpu", model=folder, texts=texts, gigabytes=cap)
            rows.append({"cap GB": f"{cap:g}"} | run.answer | {"seconds": f"{run.seconds:.1f}"})
            rows[-1]["host GB"] = f"{run.gigabytes:.1f}"
    show(f"{torch.cuda.get_device_name()}, bfloat16: {TEXTS} texts of {TOKENS} tokens and one of {LONGEST}", rows)


if __name__ == "__main__":
    main()

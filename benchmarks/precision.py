"""How far bfloat16 and quantization move scores and BLiMP accuracy, and the memory of loading in each precision."""

import argparse
import tempfile

import numpy as np
import transformers

from benchmarks.harness import SMOLLM, measure, minimal_pairs, show
from trainer import Scorer
from trainer.models.quantization import import_bitsandbytes

MASKED = "distilbert/distilbert-base-uncased"


def drift(exact: np.ndarray, rough: np.ndarray) -> dict[str, str]:
    wins = [scores[::2] > scores[1::2] for scores in (exact, rough)]
    moved = np.abs(rough - exact)
    sizes = {"mean change": moved.mean(), "largest": moved.max(), "float32": wins[0].mean(), "rough": wins[1].mean()}
    counts = {"pairs": len(wins[0]), "pairs that flip": (wins[0] != wins[1]).sum()}
    return {name: f"{size:.3f}" for name, size in sizes.items()} | {name: str(n) for name, n in counts.items()}


def quantized(model: str, texts: list[str]) -> None:
    import_bitsandbytes()
    exact = Scorer(model).score(texts)["causal"].to_numpy()
    rows = []
    for name, options in (
        ("int8", {"load_in_8bit": True}),
        ("nf4", {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"}),
    ):
        with tempfile.TemporaryDirectory() as folder:
            config = transformers.BitsAndBytesConfig(**options)
            transformers.AutoModelForCausalLM.from_pretrained(model, quantization_config=config).save_pretrained(folder)
            transformers.AutoTokenizer.from_pretrained(model).save_pretrained(folder)
            rows.append({"bitsandbytes": name} | drift(exact, Scorer(folder).score(texts)["causal"].to_numpy()))
    show(f"{model}, quantized, against float32", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blimp", required=True, help="a folder of BLiMP's files")
    parser.add_argument("--masked", default=MASKED)
    parser.add_argument("--causal", default=SMOLLM)
    parser.add_argument("--pairs", type=int, nargs=2, default=[40, 100], help="for the masked and the causal model")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    rows = []
    for model, method, count in zip((options.masked, options.causal), ("pll", "causal"), options.pairs, strict=True):
        texts = [text for pair in minimal_pairs(options.blimp, count) for text in pair]
        exact, rough = (
            Scorer(model, device=options.device, precision=precision).score(texts, method)[method].to_numpy()
            for precision in ("float32", "bfloat16")
        )
        rows.append({"model": model} | drift(exact, rough))
    show("bfloat16 against float32: a sentence's score in nats, and accuracy", rows)
    quantized(options.causal, [text for pair in minimal_pairs(options.blimp, options.pairs[1]) for text in pair])
    rows = []
    for precision in ("float32", "bfloat16", "float16"):
        loaded = measure("loading", model=options.causal, precision=precision)
        added = loaded.gigabytes - loaded.answer / 1e9
        rows.append(
            {"precision": precision, "peak GB": f"{loaded.gigabytes:.2f}", "over the libraries": f"{added:.2f}"}
        )
    show(f"Loading {options.causal} on the CPU", rows)


if __name__ == "__main__":
    main()

"""What is timed. Each function loads what it needs, and returns the work as a function to time.

Imports are inside the functions because minicons' environment has neither clozeprobe nor its transformers.
"""

import json
import pkgutil
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Work = Callable[[], Any]
_WARM_UP = "Una frase corta."


def clozeprobe(model: str, texts: list[str], methods: list[str], **given: Any) -> Work:
    from trainer import Scorer

    scorer = Scorer(model, device="cpu")
    scorer.score([_WARM_UP], methods, contexts=["A phrase."], targets=["frase"])
    return lambda: scorer.score(texts, methods, **given).select_dtypes("number").to_dict("list")


def plain_predict(model: str, data: str, limit: int, methods: list[str]) -> Work:
    """Its answer is the first method's scores."""
    import pandas as pd
    import pytorch_lightning as pl

    from trainer import ClozeDataModule, FrozenLM

    frozen = FrozenLM(model, methods)
    texts = ClozeDataModule(data, limit=limit)
    return lambda: pd.concat(pl.Trainer(accelerator="cpu", logger=False).predict(frozen, texts))[methods[0]].tolist()


def clozeprobe_edits(model: str, pairs: list[list[str]]) -> Work:
    """Its answer is the count of tokens scored, and that of all tokens."""
    from trainer import FrozenLM
    from trainer.corpora.items import Item
    from trainer.corpora.words import edit_windows

    frozen = FrozenLM(model, "pll_edit")

    def score(pairs: list[list[str]]) -> tuple[int, int]:
        sides = (side for pair in pairs for side in zip(pair, edit_windows(*pair), strict=True))
        scored = frozen.score([Item("", text, window=window) for text, window in sides])
        return len(scored.token_table()), int(scored.scores()["n_tokens"].sum())

    score([[_WARM_UP, _WARM_UP.upper()]])
    return lambda: score(pairs)


def loading(model: str, precision: str) -> Work:
    """Its answer is the peak memory before the model is loaded."""
    from trainer import Scorer

    before = _peak_bytes()
    return lambda: Scorer(model, device="cpu", precision=precision) and before


def capped_gpu(model: str, texts: list[str], gigabytes: float) -> Work:
    import torch

    from trainer import Scorer

    torch.cuda.set_per_process_memory_fraction(gigabytes * 1e9 / torch.cuda.get_device_properties().total_memory)
    scorer = Scorer(model, device="cuda", precision="bfloat16")
    return lambda: {
        "mean score": f"{scorer.score(texts)['causal'].mean(skipna=False):.2f}",
        "batch halvings": str(scorer._frozen._loaded_engine()._runner._halvings),
        "GPU GB": f"{torch.cuda.max_memory_reserved() / 1e9:.1f}",
    }


def minicons_causal(model: str, texts: list[str], contexts: list[str] | None, batch: int) -> Work:
    from minicons.scorer import IncrementalLMScorer

    scorer = IncrementalLMScorer(model, "cpu")
    options = {"reduction": lambda x: x.sum(0).item(), "bos_token": True}

    def score(part: slice) -> list[float]:
        if contexts is None:
            return scorer.sequence_score(texts[part], **options)
        return scorer.conditional_score(contexts[part], texts[part], **options)

    scorer.sequence_score([_WARM_UP])
    return lambda: [value for start in range(0, len(texts), batch) for value in score(slice(start, start + batch))]


def minicons(model: str, texts: list[str], metric: str, batch: int) -> Work:
    from minicons.scorer import MaskedLMScorer

    scorer = MaskedLMScorer(model, "cpu")

    def score(part: list[str]) -> list[float]:
        return scorer.sequence_score(part, reduction=lambda x: x.sum(0).item(), PLL_metric=metric)

    score([_WARM_UP])
    return lambda: [value for start in range(0, len(texts), batch) for value in score(texts[start : start + batch])]


def minicons_targets(model: str, inputs: list[tuple[list[int], list[int]]], batch: int) -> Work:
    """minicons has no such masking of its own, so it is given the masked copies. Each input is ids and their target."""
    import torch
    from minicons.scorer import MaskedLMScorer

    scorer = MaskedLMScorer(model, "cpu")

    def copies(ids: list[int], target: list[int], width: int) -> tuple[Any, ...]:
        rows = torch.tensor(ids + [0] * (width - len(ids))).repeat(len(target), 1)
        places = torch.tensor(target)
        for row, place in enumerate(target):
            rows[row, place : target[-1] + 1] = scorer.tokenizer.mask_token_id
        return rows, (rows != 0).long(), torch.tensor(ids)[places], places

    def score(part: list[tuple[list[int], list[int]]]) -> list[float]:
        width = max(len(ids) for ids, _ in part)
        return list(map(sum, scorer.compute_stats([copies(*one, width) for one in part])))

    score(inputs[:1])
    return lambda: [value for start in range(0, len(inputs), batch) for value in score(inputs[start : start + batch])]


def lm_eval_harness(model: str, texts: list[str], contexts: list[str], batch: int) -> Work:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    scorer = HFLM(model, device="cpu", dtype="float32", batch_size=batch)

    def score(contexts: list[str], texts: list[str]) -> list[float]:
        # It puts the start token before a text only where there is no context.
        joined = (
            (scorer.tokenizer.bos_token + one, f" {text}") if one else ("", text)
            for one, text in zip(contexts, texts, strict=True)
        )
        return [value for value, _ in scorer.loglikelihood([Instance("loglikelihood", {}, one, 0) for one in joined])]

    score([""], [_WARM_UP])
    return lambda: score(contexts, texts)


def loop(model: str, texts: list[str]) -> Work:
    """The papers' way: one forward pass for each mask."""
    import torch
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModelForMaskedLM.from_pretrained(model).eval()

    @torch.inference_mode()
    def score(text: str) -> float:
        ids = torch.tensor(tokenizer(text)["input_ids"])
        total = 0.0
        for position in range(1, len(ids) - 1):
            masked = ids.index_fill(0, torch.tensor(position), tokenizer.mask_token_id)
            total += network(masked[None]).logits[0, position].log_softmax(-1)[ids[position]].item()
        return total

    score(_WARM_UP)
    return lambda: [score(text) for text in texts]


def own_loss(model: str, texts: list[str], contexts: list[str], batch: int) -> Work:
    """An encoder-decoder's loss on each text, from padded batches in the order given."""
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModelForSeq2SeqLM.from_pretrained(model).eval()

    @torch.inference_mode()
    def score(part: slice) -> list[float]:
        given = tokenizer(contexts[part], text_target=texts[part], padding=True, return_tensors="pt")
        labels = given["labels"]
        log_probs = network(**given, use_cache=False).logits.log_softmax(-1).gather(2, labels[..., None])[..., 0]
        return (log_probs * (labels != tokenizer.pad_token_id)).sum(1).tolist()

    score(slice(1))
    return lambda: [value for start in range(0, len(texts), batch) for value in score(slice(start, start + batch))]


def minicons_translation(model: str, texts: list[str], contexts: list[str], batch: int) -> Work:
    from minicons.scorer import Seq2SeqScorer

    scorer = Seq2SeqScorer(model, "cpu")

    def score(part: slice) -> list[float]:
        return scorer.conditional_score(contexts[part], texts[part], reduction=lambda x: x.sum(0).item())

    score(slice(1))
    return lambda: [value for start in range(0, len(texts), batch) for value in score(slice(start, start + batch))]


def clozeprobe_writes(model: str, prompts: list[str], max_new_tokens: int) -> Work:
    """Unlike the others', this time includes loading the weights."""
    from trainer.config.settings import WriteSettings
    from trainer.writing.local import LocalWriter
    from trainer.writing.replies import Request

    writer = LocalWriter(model, WriteSettings(max_new_tokens=max_new_tokens, device="cpu"))
    requests = [Request(prompt, 0) for prompt in prompts]

    def write() -> list[str]:
        replies = {request: reply for batch in writer.replies(requests) for request, reply in batch.items()}
        return [replies[request].text for request in requests]

    return write


def pipeline(model: str, prompts: list[str], max_new_tokens: int, batch: int) -> Work:
    import transformers

    generator = transformers.pipeline("text-generation", model, device="cpu", dtype="float32")
    generator.tokenizer.padding_side = "left"
    chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
    options = {"max_new_tokens": max_new_tokens, "do_sample": False, "batch_size": batch, "return_full_text": False}
    return lambda: [replies[0]["generated_text"].strip() for replies in generator(chats, **options)]


def matrix_rate() -> Work:
    """The best sustained FLOP/s of either library, on the shapes of a BERT layer."""
    import torch

    from trainer.models.linear import FrozenLinear

    def rate(multiply: Callable[[Any], Any], rows: Any, columns: int) -> float:
        multiply(rows)
        started = time.perf_counter()
        repeats = 0
        while (elapsed := time.perf_counter() - started) < 1.5:
            multiply(rows)
            repeats += 1
        return 2 * rows.numel() * columns * repeats / elapsed

    layers = [torch.nn.Linear(*shape).requires_grad_(False) for shape in ((768, 3072), (3072, 768), (768, 768))]
    return lambda: max(
        rate(multiply, torch.randn(1536, layer.in_features), layer.out_features)
        for layer in layers
        for multiply in (layer, FrozenLinear(layer))
    )


def command(words: list[str]) -> Work:
    """A whole command, less the time to import its libraries."""
    import importlib

    from trainer.cli import main

    is_run = words[0] in ("evaluate", "train")
    for module in ("commands.run", "runs.predicting") if is_run else [f"commands.{words[0]}"]:
        importlib.import_module(f"trainer.{module}")
    return lambda: main(words) and sys.exit(1)


def _peak_bytes() -> int:
    if sys.platform == "linux":  # there, ru_maxrss starts at the peak of the parent
        return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    contender = globals().get(sys.argv[1]) or pkgutil.resolve_name(f"benchmarks.training_contenders:{sys.argv[1]}")
    work = contender(**json.load(sys.stdin))
    began = time.perf_counter()
    answer = work()
    print(
        "\n" + json.dumps({"seconds": time.perf_counter() - began, "gigabytes": _peak_bytes() / 1e9, "answer": answer})
    )

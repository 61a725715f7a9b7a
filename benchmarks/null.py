"""The conclusion where the truth is no accent: each model against weakened copies of itself, one comparison a run."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils import prune

import trainer
from benchmarks.harness import show
from trainer.models.loading import export, load_language_model
from trainer.reporting import cells
from trainer.stats.estimates import ALPHA

ENGLISH = {"data": "UD_English-PUD", "accent": {"constructions": "adverbial", "max_words": 25, "max_natural": 2}}
GERMAN = {"data": "sample-de"}
SPANISH = {
    "data": ["UD_Spanish-GSD", "UD_Spanish-AnCora", "UD_Spanish-PUD"],
    "accent": {"constructions": "subject_order", "max_words": 25, "max_pairs": 80, "max_natural": 2},
}
TINY = "google/bert_uncased_L-2_H-128_A-2"
GPT = "distilbert/distilgpt2"
MULTILINGUAL = "distilbert/distilbert-base-multilingual-cased"
# A model, its pairs, and the ways to weaken it: noise of that R, that share of weights pruned, that layer dropped.
CASES: dict[str, tuple[str, dict[str, Any], str]] = {
    "tiny-en": (
        TINY,
        ENGLISH,
        "noise:0.05 noise:0.1 noise:0.2 noise:0.3 noise:0.6 prune:0.2 prune:0.3 prune:0.4 prune:0.6 drop:0 drop:1",
    ),
    "gpt-en": (GPT, ENGLISH, "noise:0.1 noise:0.25 prune:0.2 prune:0.4 drop:2 drop:4"),
    "multilingual-de": (MULTILINGUAL, GERMAN, "noise:0.2 prune:0.3 prune:0.5 drop:2 drop:4"),
    "multilingual-es": (MULTILINGUAL, SPANISH, "noise:0.25 noise:0.4 prune:0.5 prune:0.6 drop:1"),
}


def weakened(name: str, way: str, folder: Path) -> str:
    how, amount = way.split(":")
    if how == "noise":
        return f"noisy:{amount}:{name}"
    model = load_language_model(name)
    layers = next(module for module in model.network.modules() if isinstance(module, torch.nn.ModuleList))
    if how == "drop":
        del layers[int(amount)]
        model.network.config.num_hidden_layers = len(layers)
    for module in layers.modules() if how == "prune" else ():
        if getattr(module, "weight", torch.empty(0)).dim() == 2:
            prune.remove(prune.l1_unstructured(module, "weight", float(amount)), "weight")
    export(model, folder)
    return str(folder)


def compared(name: str, way: str, pairs: dict[str, Any], seed: int) -> dict[Any, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        models = [name, weakened(name, way, Path(scratch))]
        run = trainer.evaluate(study="accent", models=models, methods="pll_edit", seed=seed, progress=False, **pairs)
    [row] = run.tables["verdicts"].to_dict("records")
    print(f"{name}, {way}: {row['conclusion']}, {row['reason']}", flush=True)
    return row | {"model": name, "way": way}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    chosen = (CASES[case] for case in parser.parse_args().cases)
    rows = [compared(name, way, pairs, seed) for name, pairs, ways in chosen for seed, way in enumerate(ways.split())]
    shown = [
        {
            "model": cells.short_names([row["model"]])[row["model"]],
            "pairs": f"{row['n']} {row['construction']}",
            "weakened by": row["way"],
            "skill gap": cells.fixed(row["skill_gap"], 3),
            "difference": cells.with_interval(row["difference"], row["ci_low"], row["ci_high"]),
            "p": cells.p_value(row["p"]),
            "controlled": cells.with_interval(row["controlled"], row["controlled_ci_low"], row["controlled_ci_high"]),
            "conclusion": row["conclusion"],
            "reason": row["reason"],
        }
        for row in rows
    ]
    plain = sum(row["p"] < ALPHA for row in rows)
    controlled = sum(row["controlled_p"] < ALPHA and row["controlled"] * row["difference"] > 0 for row in rows)
    concluded = sum(row["conclusion"] in ("accent", "reverse") for row in rows)
    calls = f"the plain test calls {plain}, the controlled one {controlled} and the conclusion {concluded}"
    show(f"Of {len(rows)} comparisons, {calls}", shown)


if __name__ == "__main__":
    main()

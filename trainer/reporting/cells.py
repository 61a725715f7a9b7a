"""Numbers and names as people read them. The CSV files keep full precision."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trainer.corpora.words import count_shared

UNDEFINED = "not defined"
DAGGER = " †"
ESTIMATED = "† rests on estimates from sampled positions (--max-positions), whose noise weakens a test."
_USUAL_NAMES = {
    "google-bert/bert-base-cased": "BERT",
    "google-bert/bert-base-uncased": "BERT uncased",
    "google-bert/bert-base-multilingual-cased": "mBERT",
    "google-bert/bert-base-multilingual-uncased": "mBERT uncased",
    "dccuchile/bert-base-spanish-wwm-cased": "BETO",
    "dccuchile/bert-base-spanish-wwm-uncased": "BETO uncased",
    "google-bert/bert-base-german-cased": "German BERT",
    "google-bert/bert-base-chinese": "Chinese BERT",
    "distilbert/distilbert-base-multilingual-cased": "distilled mBERT",
    "FacebookAI/xlm-roberta-base": "XLM-R",
}


def number(value: float, like: float | None = None) -> str:
    """Formats a number with about four digits, or with as many decimals as `like` would have."""
    if not math.isfinite(value):
        return UNDEFINED
    size = abs(value if like is None else like)
    if 0 < size < 0.001:
        return f"{value:.2e}"
    decimals = 4 - sum(size >= bound for bound in (1, 10, 100))
    return f"{value:z.{decimals}f}"


def fixed(value: float, decimals: int) -> str:
    return f"{value:.{decimals}f}" if math.isfinite(value) else UNDEFINED


def with_interval(value: float, low: float, high: float, like: float | None = None) -> str:
    """Formats an estimate with the decimals that its wider bound would have, or else that `like` would."""
    # Equal sides can differ by 1e-17 once they are summed, which would read as a finding.
    value, low, high = (round(figure, 14) + 0.0 for figure in (value, low, high))
    if not (math.isfinite(value) and math.isfinite(low) and math.isfinite(high)):
        return number(value)
    like = like or max(abs(low), abs(high))
    return f"{number(value, like)} [{number(low, like)}, {number(high, like)}]"


def signed(value: float, low: float, high: float) -> str:
    """Formats a shift and its interval with signs and two decimals. Where there is none, it is empty."""
    if not math.isfinite(value):
        return ""
    interval = f" [{low:+z.2f}, {high:+z.2f}]" if math.isfinite(low) else ""
    return f"{value:+z.2f}{interval}"


def with_sd(mean: float, sd: float, like: float) -> str:
    """Formats a mean and its SD with as many decimals as `like` would have."""
    return f"{number(mean, like)} ({number(sd, like)})" if math.isfinite(sd) else number(mean, like)


def p_value(p: float) -> str:
    if not math.isfinite(p):
        return UNDEFINED
    if p < 1e-300:
        return "<1e-300"
    return f"{p:.1e}" if p < 0.0001 else f"{p:.4f}"


def dagger(row: Mapping[Any, Any]) -> str:
    return DAGGER if row.get("n_estimated", 0) > 0 else ""


def display_name(model: str) -> str:
    return display_names([model])[model]


def display_names(models: Iterable[str]) -> dict[str, str]:
    """Returns each model's name for tables and plots: the one that papers use, if there is one."""
    short = short_names(models)
    usual = {}
    for model, name in short.items():
        control, source = control_and_source(model)
        usual[model] = control + _USUAL_NAMES[source] if source in _USUAL_NAMES else name
    return usual if len(set(usual.values())) == len(usual) else short


def curve_names(curves: Iterable[str]) -> dict[str, str]:
    """Returns a name for each curve of a series: what its models' names do not share with the others'. One has none."""
    names = {curve: name for curve, name in display_names(curves).items() if curve}
    parts = [re.split(r"(?<=[/:-])", name) for name in names.values()]
    start = count_shared(parts)
    end = count_shared([words[start:][::-1] for words in parts])
    own = ["".join(words[start : len(words) - end]).strip("/:-") for words in parts]
    return dict(zip(names, own, strict=True)) if all(own) or len(own) == 1 else names


def short_names(models: Iterable[str]) -> dict[str, str]:
    """Returns names without their owner or folder, unless two would then look alike."""
    short = {}
    for model in models:
        control, source = control_and_source(model)
        short[model] = control + (re.sub(r"^[^@]*/(?=[^/])", "", source.rstrip("/")) or source)
    names = list(short.values())
    return {model: name if names.count(name) == 1 else model for model, name in short.items()} | {"": ""}


def control_and_source(model: str) -> tuple[str, str]:
    """Splits a model's name into its prefixes, such as `random:` and `noisy:R:`, and the rest."""
    source = re.sub(r"^(random:|(noisy|layer|translate:[^:]*):[^:]*:)+", "", model)
    return model.removesuffix(source), source


def folder_names(models: Sequence[str]) -> dict[str, str]:
    """Returns a safe name for each model's folder, and no two alike."""
    names = [
        re.sub(r"[^\w.-]+", "-", short_names([model])[model], flags=re.ASCII).strip(".-")[-80:] or "model"
        for model in models
    ]
    folded = [name.casefold() for name in names]
    distinct = len(set(folded)) == len(folded)
    return {
        model: name if distinct else f"{place}-{name}"
        for place, (model, name) in enumerate(zip(models, names, strict=True), 1)
    }

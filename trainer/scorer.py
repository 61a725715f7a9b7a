"""Scoring from Python."""

import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from os import PathLike, fspath
from pathlib import Path

import numpy as np
import pandas as pd

from trainer.corpora.items import Item, Span
from trainer.corpora.targets import TargetError, locate
from trainer.errors import ClozeprobeError
from trainer.modules.engine import Engine
from trainer.reporting.terminal import Terminal
from trainer.score_names import DEFAULT_METHODS, SCORES
from trainer.scoring.methods import check_methods, define_scores, why_unsuited
from trainer.scoring.tables import Scored


class Scorer:
    """A frozen language model: a Hugging Face name, a local folder, or `random:NAME`.

    It writes nothing and prints nothing, unless given a `cache` folder or `progress=True`. `device` is
    "auto", "cpu", "cuda" or "mps". `seed` decides sampled positions and random weights.
    """

    def __init__(
        self,
        model: str | PathLike[str],
        *,
        seed: int = 0,
        device: str = "auto",
        cache: str | PathLike[str] | None = None,
        progress: bool = False,
    ) -> None:
        folder = None if cache is None else Path(cache).expanduser()
        self._engine = Engine(fspath(model), seed, {"accelerator": device}, folder, None, warnings.warn)
        self._seed, self._progress = seed, progress

    def score(
        self,
        texts: str | Iterable[str],
        methods: str | Sequence[str] | None = None,
        *,
        k: int | Sequence[int] = (5, 10),
        max_positions: int | None = None,
        contexts: Iterable[str] | None = None,
        targets: Iterable[str | Span] | None = None,
    ) -> pd.DataFrame:
        """A row for each text, in order, with the columns of scores.csv.

        A context is seen and not scored. A target is a word that stands once in its text, or (start, end).
        """
        if methods is None:
            suited = [name for name in DEFAULT_METHODS if not why_unsuited(name, self._engine.model)]
            methods = suited if targets is None else [*suited, "target"]
        names = [methods] if isinstance(methods, str) else list(methods)
        if "target" in names and targets is None:
            raise ClozeprobeError("The target score needs `targets`: one word or span for each text.")
        sizes = np.atleast_1d(k).tolist()
        return self._run(_items(texts, contexts, targets), names, sizes, max_positions).scores()

    def words(
        self, texts: str | Iterable[str], method: str | None = None, *, contexts: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """A row for each word, with the columns of words.csv. The default is `pll_word_l2r`, or `causal`."""
        method = method or ("pll_word_l2r" if self._engine.model.kind == "masked" else "causal")
        if method in SCORES and not SCORES[method].adds_up_by_word:
            raise ClozeprobeError(f"{method} is no sum over words. Use pll, pll_word_l2r, pll_whole_word or causal.")
        return self._run(_items(texts, contexts, None), [method], [], None).words()

    def _run(self, items: list[Item], methods: list[str], k: list[int], max_positions: int | None) -> Scored:
        model = self._engine.model
        check_methods(methods, k, max_positions)
        for method in methods:
            if reason := why_unsuited(method, model):
                raise ClozeprobeError(reason)
        with Terminal(quiet=not self._progress).progress(model.name) as bar:
            return self._engine.score(items, define_scores(methods, model.kind, k, self._seed, max_positions), bar)


def _items(
    texts: str | Iterable[str], contexts: Iterable[str] | None, targets: Iterable[str | Span] | None
) -> list[Item]:
    given = [texts] if isinstance(texts, str) else list(texts)
    before = [""] * len(given) if contexts is None else [contexts] if isinstance(contexts, str) else list(contexts)
    aims = [None] * len(given) if targets is None else [targets] if isinstance(targets, str) else list(targets)
    if not len(given) == len(before) == len(aims):
        raise ClozeprobeError(f"There are {len(given)} text(s), so `contexts` and `targets` need as many entries.")
    items = []
    for row, (text, context, target) in enumerate(zip(given, before, aims, strict=True)):
        if not isinstance(text, str) or not isinstance(context, str):
            raise ClozeprobeError(f"Text {row} or its context is not a string. Drop or fill missing values first.")
        try:
            span = None if target is None else _span(text, target)
        except TargetError as error:
            raise ClozeprobeError(f"Text {row}: {error}") from None
        items.append(Item(str(row), _composed(text).strip(), context=_composed(context), target=span))
    return items


def _span(text: str, target: str | Span) -> Span:
    """Offsets into the text as it is scored: composed, and with no space around it."""
    scored = _composed(text).strip()
    if isinstance(target, str):
        return locate(scored, _composed(target), "", "")
    if not 0 <= target[0] < target[1] <= len(text):
        raise TargetError(f"the target {target} is not a span of its {len(text)} characters.")
    start, end = (min(len(_composed(text[:offset]).lstrip()), len(scored)) for offset in target)
    return locate(scored, "", str(start), str(end))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
